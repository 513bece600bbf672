"""The study loop: the prior, then one accepted step after another, each stored before the next begins."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from seismatch.api import (
    Array,
    Arrays,
    Ensemble,
    Geometry,
    Inputs,
    Member,
    Request,
    Result,
    Series,
    State,
    Step,
    StudyError,
    Updater,
)
from seismatch.api.localization import as_taper
from seismatch.api.upgrades import ThetaNames
from seismatch.data.randomness import stream
from seismatch.data.sets import Data
from seismatch.forward.chain import ForwardChain
from seismatch.forward.covariance import JointPrior
from seismatch.forward.evidence import set_up_residual
from seismatch.forward.parameters import member_rows
from seismatch.forward.theta import ResidualSetup, ThetaGroup
from seismatch.runs.repeating import changed_quantity
from seismatch.runs.tasks import Failure
from seismatch.store.files import DamagedFileError, is_intact
from seismatch.store.study import HELD, Study
from seismatch.store.writer import StudyWriter
from seismatch.study import statistics
from seismatch.study.conflicts import screen_series, survey_flags
from seismatch.study.effects import idle_scalars
from seismatch.study.evaluation import Evaluator
from seismatch.study.facies import facies_summary
from seismatch.study.plan import Plan
from seismatch.study.problem import StudyProblem
from seismatch.study.remapping import check_same_mapping
from seismatch.study.simulators import TWIN, Simulators, member_inputs
from seismatch.study.state_units import unit_flags
from seismatch.study.truth import Truth
from seismatch.study.wrong_physics import wrong_physics

RECHECKED_MEMBERS = 3
SAME_MISFIT = 1e-3  # In errors, and relative.


class Loop:
    def __init__(self, plan: Plan, simulators: Simulators, study: Study, iterations: int) -> None:
        """It goes on from the first so many `iterations` of the study."""
        self._plan, self._simulators, self._study = plan, simulators, study
        self._case, self._space, self._settings = plan.case, plan.space, plan.case.settings
        self._writer = StudyWriter(study.folder)
        self._records = [study.record(iteration) for iteration in range(iterations)]
        self._simulations = simulators.simulations()
        self._evaluator: Evaluator | None = None
        self._truth: Truth | None = None
        self._set_aside: Arrays = {}
        self._continuation: dict[str, Any] = {}
        self._started = time.monotonic()

    def summarize(self, status: str, reason: str = "") -> None:
        stored = self._records[-1]["failures"] if self._records else []
        failures = [each for each in self._failures() if each not in stored]
        reason = self._case.environment.masked(reason)
        self._writer.summary(self._records, status, reason, failures, self._continuation)

    def _failures(self) -> list[dict[str, Any]]:
        """Those of the current step, as they may be stored."""
        failures, masked = self._evaluator.failures if self._evaluator else [], self._case.environment.masked
        return [each | {"reason": masked(each["reason"])} for each in failures]

    def unnoticed_change(self, of_method_too: bool) -> str | None:
        """How the case's answers now differ from the stored ones, although its fingerprint is the same."""
        twin = self._settings.twin
        if twin and (TWIN in self._case.choices or not self._study.folder.count("simulations", "reused")):
            _, inputs, simulations = self._simulators.true_run()
            if change := simulations.unnoticed_change(
                simulations.stored(["truth"], lambda _: inputs), lambda _: inputs
            ):
                return f"twin: {change}"
        last = len(self._records) - 1
        if last < 0:
            runs = self._simulations.stored(range(self._settings.ensemble_size), self._prior_inputs)
            change = self._simulations.unnoticed_change(runs, self._prior_inputs)
        else:
            inputs_of = member_inputs(self._study, last, self._space)
            change = self._simulations.unnoticed_change(self._study.runs(last), inputs_of)
            if not self._simulations.can_check(self._study.runs(last)):
                change = self._changed_without_runs(last)
        if change:
            return f"simulator: {change}. Something that it reads or calls has changed, or else the prior"
        if last < 0 or not of_method_too:
            return None
        check_same_mapping(self._study, last, self._space)
        return self._changed_misfit(last)

    def _prior_inputs(self, member: Member) -> Inputs:
        drawn = self._space.draw_ensemble(self._settings.seed, [int(member)])
        return self._space.inputs(self._space.physical(next(member_rows(drawn, 1))))

    def _changed_without_runs(self, iteration: int) -> str | None:
        """Where all of an ensemble's runs are lost, its misfit is left to compare a repeated one with."""
        folder = self._study.folder
        kept = set(folder.keys("simulations"))
        chain, ensemble = self._stored_chain(self._start()[0].chain), self._study.accepted(iteration)
        (member, path), row = next(self._study.runs(iteration)), next(member_rows(ensemble.parameters, 1))
        inputs = member_inputs(self._study, iteration, self._space)(member)

        def as_result(misfit: Array) -> Result:
            return Result({"misfit": Series(np.arange(len(misfit)).astype("datetime64[s]"), misfit)})

        def repeat() -> Result:
            if isinstance(result := self._simulations.trial(member, path, inputs, iteration), Failure):
                raise StudyError(
                    f"the lost run of member {member} now fails: {result.reason} (see {result.log})"
                )
            return as_result(chain.predict(result, row)[1])

        stored, other = map(as_result, ensemble.misfit[:2])
        if changed_quantity(stored, other, repeat(), repeat, Request({})):
            # A twin's true run may just have been made again, by the changed simulator.
            for key in set(folder.keys("simulations")) - kept:
                folder.ran(key).unlink()
            return f"the lost run of member {member} was repeated, and now gives another misfit"
        return None

    def _changed_misfit(self, iteration: int) -> str | None:
        """From stored runs, so it costs none. Most must differ, since a lost one may have been made again."""
        chain, ensemble = self._stored_chain(self._start()[0].chain), self._study.accepted(iteration)
        rows = member_rows(ensemble.parameters, len(ensemble.members))
        stored = zip(self._records[iteration]["simulations"].values(), rows, ensemble.misfit, strict=True)
        agree = []
        for key, row, before in islice(stored, RECHECKED_MEMBERS):
            with suppress(DamagedFileError):
                now = chain.predict(self._simulations.result(key), row)[1]
                agree.append(now.shape == before.shape and np.allclose(now, before, SAME_MISFIT, SAME_MISFIT))
        if 2 * sum(agree) >= len(agree):
            return None
        return (
            "a resumed study gets another misfit from the stored runs, so something has changed in the "
            "data, the rock physics or the residual"
        )

    def _start(self) -> tuple[Evaluator, Data]:
        self._truth, data = self._simulators.truth_and_data()
        sizes = self._settings.ensemble_size, self._settings.minimum_share
        return Evaluator(self._plan.forward_chain(data), self._space, self._simulations, *sizes), data

    def run(self) -> str:
        """Says why the updater stopped."""
        evaluator, data = self._start()
        self._evaluator = evaluator
        self._restore_runs()
        if not self._records:
            self._new_prior(evaluator, data)
        prior = self._stored_prior(evaluator)
        problem, updater = self._problem(evaluator, prior), self._case.component("updater")
        while True:
            done = len(self._records) - 1
            # Always as stored, so that a resumed step gets the same types, order in memory and bits.
            ensemble, state = problem.ensemble(done), self._study.updater_state(done)
            evaluator.begin_step(ensemble, done + 1)
            with self._case.blaming("updater"):
                step = updater.step(problem, ensemble, state, done)
                if not isinstance(step, Step):
                    self._continuation = _continuation(
                        updater, updater.continuation(problem, ensemble, state, done)
                    )
                    return str(step)
                left = _numeric(step.state)
            evaluator.require_enough(step.ensemble)
            self._accept(evaluator, step.ensemble, left, {})
            del step

    def _restore_runs(self) -> None:
        """Makes those of the accepted ensembles again that are lost."""
        for iteration in range(len(self._records)):
            if lost := [member for member, path in self._study.runs(iteration) if not is_intact(path)]:
                inputs_of = member_inputs(self._study, iteration, self._space)
                keys, failures = self._simulations.ensure(lost, inputs_of, iteration)
                for member in failures:
                    self._simulations.forget_failure(keys[member])
                if failures:
                    member, failure = next(iter(failures.items()))
                    raise StudyError(
                        f"the stored run of member {member} in iteration {iteration} is lost, and making it "
                        f"again failed: {failure.reason} (see {failure.log})"
                    )

    def _problem(self, evaluator: Evaluator, prior: Ensemble) -> StudyProblem:
        with self._case.blaming("reduction"):
            columns = evaluator.chain.columns()
        cells = {field.name: np.asarray(field.cells) for field in self._space.fields}
        prior = replace(prior, geometry=Geometry(self._plan.model.grid, cells, columns.locations))
        groups, seed = evaluator.chain.setup.groups, self._settings.seed
        theta, held = ThetaNames(g.key for g in groups), frozenset(g.key for g in groups if g.held)
        with self._case.blaming("localization"):
            taper = as_taper(self._plan.localization.built.prepare(prior, theta, stream(seed, "taper")))
        with self._case.blaming("parameters"):
            gaussian_prior = JointPrior(self._space, seed)
        scalable = evaluator.chain.scalable() if self._case.component("updater").learns_sizes else {}
        held = (held - scalable.keys()) | (prior.parameters.keys() & {HELD})
        described = (columns.data_sets, columns.quantities, theta, held, scalable)
        stored = partial(self._accepted, evaluator)
        return StudyProblem(prior, gaussian_prior, taper, *described, stored, evaluator, seed)

    def _stored_chain(self, chain: ForwardChain) -> ForwardChain:
        """With the residual as the prior set it up, and without the data that it set aside."""
        groups = tuple(ThetaGroup(**group) for group in self._records[0]["theta"])
        series = [replace(s, withheld=self._study.well_data(s.name, 0).withheld) for s in chain.series]
        return replace(chain, series=series, setup=ResidualSetup(self._study.residual_arrays(), groups))

    def _stored_prior(self, evaluator: Evaluator) -> Ensemble:
        evaluator.chain = self._stored_chain(evaluator.chain)
        self._set_aside = {
            name: self._study.well_data(name, 0).set_aside for name in self._study.series_names
        }
        return self._accepted(evaluator, 0)

    def _accepted(self, evaluator: Evaluator, iteration: int) -> Ensemble:
        ensemble, keys = self._study.accepted(iteration), self._records[iteration]["simulations"]
        run = self._study.folder.simulation
        evaluator.note_runs(ensemble, {int(member): key for member, key in keys.items() if run(key).exists()})
        return ensemble

    def _new_prior(self, evaluator: Evaluator, data: Data) -> None:
        idle = idle_scalars(self._simulators)
        everyone = range(self._settings.ensemble_size)
        prior = evaluator.predict(everyone, self._space.draw_ensemble(self._settings.seed, everyone))
        first = evaluator.simulations.result(evaluator.evaluated(prior)[0].key)
        other_units = unit_flags(first, self._plan.rock_states)
        prior = self._with_residual(evaluator, prior)
        chain, set_aside = evaluator.chain, self._settings.conflicting_data == "set_aside"
        predictions = statistics.prediction_arrays([each.prediction for each in evaluator.evaluated(prior)])
        screened = screen_series(chain.series, predictions, set_aside, any(s.blocks for s in chain.surveys))
        if screened.set_aside:
            evaluator.chain = chain = replace(chain, series=screened.series)
            prior = evaluator.predict(prior.members, prior.parameters)
        self._set_aside = screened.masks
        self._writer.residual(chain.setup.fixed)
        truth = self._truth.physical if self._truth else {}
        parameters = self._space.parameters
        self._writer.data(
            self._plan.model,
            parameters,
            truth,
            chain.series,
            screened.masks,
            chain.surveys,
            self._plan.pending,
        )
        flagged = [flag for surveys in chain.surveys for flag in survey_flags(surveys, predictions)]
        about = {
            "set_aside": [*self._case.environment.masked(data.set_aside), *screened.set_aside],
            "flagged": [*idle, *other_units, *screened.flagged, *flagged],
            "theta": [asdict(group) for group in chain.setup.groups],
        }
        self._accept(evaluator, prior, {}, about)

    def _with_residual(self, evaluator: Evaluator, prior: Ensemble) -> Ensemble:
        """The prior with θ among its groups, and the correction in its misfit."""
        chain, members = evaluator.chain, [int(member) for member in prior.members]
        rows = dict(zip(members, member_rows(prior.parameters, len(members)), strict=True))
        keys = dict(zip(members, (each.key for each in evaluator.evaluated(prior)), strict=True))

        def tables(member: int) -> dict[str, dict[str, Array]]:
            return chain.tables(evaluator.simulations.result(keys[member]), rows[member])

        physics = chain.rock_physics(rows[members[0]])
        setup, theta = set_up_residual(chain, members, tables, physics, self._settings.seed)
        evaluator.chain = replace(chain, setup=setup)
        if theta or any(map(setup.corrects, chain.attributes)):
            prior = evaluator.predict(prior.members, {**prior.parameters, **theta})
            evaluator.require_enough(prior)
        return prior

    def _accept(
        self, evaluator: Evaluator, ensemble: Ensemble, state: State, more: Mapping[str, Any]
    ) -> None:
        chain, iteration = evaluator.chain, len(self._records)
        evaluated = evaluator.evaluated(ensemble)
        predictions = statistics.prediction_arrays([each.prediction for each in evaluated])
        gaussian = self._space.by_parameter(ensemble.parameters)
        summary = {
            **facies_summary(self._space, ensemble, self._truth.physical if self._truth else None),
            "members": len(ensemble.members),
            **statistics.mismatches(chain.series, self._set_aside, chain.surveys, predictions),
            **wrong_physics(chain.surveys, [each.prediction for each in evaluated]),
            "weighted_mismatch": float(np.mean([np.mean(row**2) for row in ensemble.misfit])),
            "spread": statistics.spreads(gaussian),
        }
        if shortened := sum(each.step_share < 1 for each in evaluated):
            summary["shortened"] = shortened
        about: dict[str, Any] = {
            "summary": summary,
            "simulations": {str(m): each.key for m, each in zip(ensemble.members, evaluated, strict=True)},
            "failures": self._failures(),
            "truth": self._truth and statistics.truth_scores(gaussian, self._truth.gaussian),
            "runs": self._study.folder.count("simulations", "failures", "reused"),
            "seconds": time.monotonic() - self._started,
            **more,
        }

        def physical(names: Sequence[str], row: int) -> Array:
            member = {name: group[row] for name, group in ensemble.parameters.items()}
            return np.hstack(list(self._space.physical(member, names).values()))

        self._writer.iteration(
            iteration, ensemble, self._space.parameters, physical, predictions, state, evaluator.trials, about
        )
        self._records.append(about)
        self._started = time.monotonic()
        self.summarize("running")
        self._case.registry.notify("iteration_finished", iteration=iteration, summary=summary)


def _continuation(updater: Updater, settings: Mapping[str, Any]) -> dict[str, Any]:
    """As summary.json holds it."""
    resumes = settings.keys() <= updater.extendable | updater.relaxable
    return (
        {"set": {f"updater.{name}": value for name, value in settings.items()}, "resumes": resumes}
        if settings
        else {}
    )


def _numeric(state: State) -> State:
    arrays = {name: np.asarray(value) for name, value in state.items()}
    if odd := [name for name, array in arrays.items() if array.dtype.kind not in "biuf"]:
        raise TypeError(f"its state may hold only numbers and numeric arrays, and {odd[0]} is neither")
    for name, array in arrays.items():
        too_large = array.dtype.kind in "iu" and ((array > 2**53) | (array < -(2**53))).any()
        if too_large or (array.dtype.kind == "f" and array.itemsize not in (4, 8)):
            raise TypeError(
                f"{name} in its state cannot be stored: use float32, float64 or integers up to 2**53"
            )
    return arrays
