"""The study loop: the prior, then one accepted step after another, each stored before the next begins."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from seismatch.api import Array, Arrays, Ensemble, Step, StudyError
from seismatch.store.files import read_arrays, write_arrays
from seismatch.study import records, scores
from seismatch.study.evidence import PriorEvidence
from seismatch.study.forward import THETA, Forward
from seismatch.study.problem import StudyProblem, member_rows
from seismatch.study.screening import conflicts, series_flags, survey_flags
from seismatch.study.workshop import Workshop


class Loop:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop, self._folder, self._plan = workshop, workshop.folder, workshop.plan
        self._case, self._space = workshop.plan.case, workshop.plan.space
        done = range(self._folder.iterations())
        self._records = [read_arrays(self._folder.ensemble(iteration), ())[1] for iteration in done]
        self._problem: StudyProblem | None = None
        self._started = time.monotonic()

    def summarize(self, status: str, reason: str = "") -> None:
        stored = self._records[-1]["failures"] if self._records else []
        since = (
            [failure for failure in self._problem.failures if failure not in stored] if self._problem else []
        )
        records.write_summary(self._folder, self._records, status, reason, since)

    def run(self) -> str:
        """Says why the updater stopped."""
        self._truth, data = self._workshop.truth_and_data()
        self._problem = problem = StudyProblem(Forward(self._plan, data), self._workshop.simulations())
        if self._records:
            ensemble = self._resume(problem)
        else:
            ensemble = self._prior(problem)
            self._accept(problem, ensemble, {})
        with self._case.blaming("localization"):
            problem.begin(ensemble)
        if len(self._records) > 1:
            ensemble = records.read_iteration(self._folder, len(self._records) - 1, self._space)
        while True:
            problem.begin_step(ensemble, len(self._records))
            with self._case.blaming("updater"):
                state, done = self._records[-1]["state"], len(self._records) - 1
                step = self._case.component("updater").step(problem, ensemble, dict(state), done)
                if not isinstance(step, Step):
                    return str(step)
                ensemble, state = step.ensemble, {name: float(value) for name, value in step.state.items()}
            problem.require_enough(ensemble)
            self._accept(problem, ensemble, state)

    def _resume(self, problem: StudyProblem) -> Ensemble:
        arrays, about = read_arrays(self._folder.residual)
        problem.forward.fixed = {
            attribute: {name: arrays[f"{attribute}/{name}"] for name in names}
            for attribute, names in about.items()
        }
        names = [f"series/{each.name}" for each in problem.forward.data.series]
        self._judge_well_data(problem.forward, read_arrays(self._folder.ensemble(0), names)[0])
        return records.read_iteration(self._folder, 0, self._space)

    def _prior(self, problem: StudyProblem) -> Ensemble:
        forward, layout = problem.forward, self._case.layout
        groups = self._space.draw_ensemble(layout.seed, layout.ensemble_size)
        ensemble = problem.predict(range(layout.ensemble_size), groups)
        theta = self._initialize_residual(problem, ensemble)
        if theta or any(forward.fixed.values()):
            ensemble = problem.predict(ensemble.members, {**ensemble.parameters, **theta})
            problem.require_enough(ensemble)
        evaluated = problem.evaluated(ensemble)
        series = {
            f"series/{each.name}": np.array([member.prediction.series[each.name] for member in evaluated])
            for each in forward.data.series
        }
        if self._judge_well_data(forward, series):
            ensemble = problem.predict(ensemble.members, ensemble.parameters)
        fixed = {
            f"{owner}/{name}": array
            for owner, arrays in forward.fixed.items()
            for name, array in arrays.items()
        }
        write_arrays(
            self._folder.residual, fixed, {owner: list(arrays) for owner, arrays in forward.fixed.items()}
        )
        records.write_data(self._folder, forward, self._truth)
        return ensemble

    def _initialize_residual(self, problem: StudyProblem, prior: Ensemble) -> dict[str, Array]:
        forward, members = problem.forward, [int(member) for member in prior.members]
        rows = dict(zip(members, member_rows(prior.parameters, len(members)), strict=True))
        keys = dict(zip(members, (each.key for each in problem.evaluated(prior)), strict=True))
        groups: dict[str, Array] = {}
        for attribute in forward.attributes:

            def inputs(member: int, attribute: str = attribute) -> Arrays:
                return forward.tables(problem.simulations.result(keys[member]), rows[member])[attribute]

            evidence = PriorEvidence(forward, attribute, members, inputs)
            if evidence.observed:
                with self._case.blaming("residual"):
                    forward.residual.check(frozenset(inputs(members[0])))
                    fixed, theta = forward.residual.initialize(evidence)
                forward.fixed[attribute] = {name: np.asarray(array) for name, array in fixed.items()}
                groups |= {
                    f"{THETA} {attribute}/{name}": np.asarray(array, float) for name, array in theta.items()
                }
        return groups

    def _judge_well_data(self, forward: Forward, prior: Arrays) -> bool:
        """Flags data against the prior, and says whether any were set aside."""
        data = forward.data
        self._flagged = [
            flag for each in data.series for flag in series_flags(each, prior[f"series/{each.name}"])
        ]
        if self._case.layout.conflicting_data == "keep":
            return False
        data.set_aside += [flag for flag in self._flagged if "conflicts" in flag["reason"]]
        self._flagged = [flag for flag in self._flagged if "conflicts" not in flag["reason"]]
        data.series = [
            replace(each, withheld=each.withheld | conflicts(each, prior[f"series/{each.name}"]))
            for each in data.series
        ]
        if all(each.withheld.all() for each in data.series) and not any(s.blocks for s in forward.surveys):
            raise StudyError("every datum conflicts with the prior, so none is left")
        return True

    def _accept(self, problem: StudyProblem, ensemble: Ensemble, state: dict[str, float]) -> None:
        forward, iteration = problem.forward, len(self._records)
        evaluated = problem.evaluated(ensemble)
        predictions = scores.prediction_arrays([each.prediction for each in evaluated])
        gaussian = self._space.by_parameter(ensemble.parameters)
        summary = {"members": len(ensemble.members), **scores.mismatches(forward, predictions)}
        summary["spread"] = scores.spreads(gaussian)
        about: dict[str, Any] = {
            "summary": summary,
            "state": state,
            "simulations": {str(m): each.key for m, each in zip(ensemble.members, evaluated, strict=True)},
            "failures": problem.failures,
            "truth": self._truth and scores.truth_scores(gaussian, self._truth.gaussian),
            "runs": self._folder.count("simulations", "failures", "reused"),
            "seconds": time.monotonic() - self._started,
        }
        if iteration == 0:
            flags = (flag for surveys in forward.surveys for flag in survey_flags(surveys, predictions))
            about |= {"set_aside": forward.data.set_aside, "flagged": [*self._flagged, *flags]}
        records.write_iteration(self._folder, iteration, self._space, ensemble, predictions, about)
        self._records.append(about)
        self._started = time.monotonic()
        self.summarize("running")
        self._case.registry.notify("iteration_finished", iteration=iteration, summary=summary)
