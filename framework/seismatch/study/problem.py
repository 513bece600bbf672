"""The study as an updater sees it."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from seismatch.api import Array, Arrays, Ensemble, Gain, Inputs, Member, SimulationError, StudyError, Taper
from seismatch.runs.simulations import Simulations
from seismatch.runs.tasks import Failure
from seismatch.study.forward import THETA, Forward, Prediction
from seismatch.study.randomness import stream
from seismatch.study.screening import Crowd


@dataclass(frozen=True, eq=False)
class Evaluated:
    key: str
    checksum: int
    prediction: Prediction


@dataclass(frozen=True)
class Holding:
    taper: Taper
    held: frozenset[str]

    def increment(self, group: str, parameters: Array, gain: Gain) -> Array:
        return (
            np.zeros_like(parameters) if group in self.held else self.taper.increment(group, parameters, gain)
        )


class StudyProblem:
    taper: Taper
    theta: dict[str, Array]
    data_sets: Sequence[slice]
    held: frozenset[str]

    def __init__(self, forward: Forward, simulations: Simulations) -> None:
        self.forward, self.simulations = forward, simulations
        self._layout, self._space = forward.plan.case.layout, forward.plan.space
        self.localized = forward.plan.localization.localizes
        self._latest: dict[Member, Evaluated] = {}
        self._crowd: Crowd | None = None
        self._members, self._data, self._iteration = self._layout.ensemble_size, 0, 0
        self._failures: dict[str, dict[str, Any]] = {}

    @property
    def failures(self) -> list[dict[str, Any]]:
        """Of the current step, in an order that does not depend on when they happened."""
        return [self._failures[key] for key in sorted(self._failures, key=lambda key: (len(key), key))]

    def begin(self, prior: Ensemble) -> None:
        groups = {name: values for name, values in prior.parameters.items() if name.startswith(THETA)}
        self.held = held = frozenset(
            name for name in groups if name.rpartition("/")[2] in self.forward.residual.held
        )
        self.theta = {}
        for name in (name for name in groups if name not in held):
            self.theta[name] = np.full((self._layout.ensemble_size, groups[name].shape[1]), np.nan)
            self.theta[name][np.array(prior.members)] = groups[name]
        sizes = [int(np.sum(~each.withheld)) for each in self.forward.data.series]
        sizes += [sum(len(fit.errors) for fit in each.reduced) for each in self.forward.surveys]
        self.data_sets = [slice(a, b) for a, b in pairwise(accumulate(sizes, initial=0)) if a < b]
        rng = stream(self._layout.seed, "taper")
        self.taper = Holding(self.forward.plan.localization.prepare(prior, frozenset(groups), rng), held)

    def begin_step(self, ensemble: Ensemble, iteration: int) -> None:
        self._members, self._data = ensemble.misfit.shape
        self._iteration, self._failures = iteration, {}
        self._crowd = Crowd.of(ensemble.misfit)

    def noise(self, members: Sequence[Member], draw: int) -> Array:
        noise = np.empty((len(members), self._data))
        for member, row in zip(members, noise, strict=True):
            stream(self._layout.seed, "perturbation", member, draw).standard_normal(out=row)
        return noise

    def predict(self, members: Sequence[Member], parameters: Mapping[str, Array]) -> Ensemble:
        members = [member if isinstance(member, str) else int(member) for member in members]
        rows = dict(zip(members, member_rows(parameters, len(members)), strict=True))
        if not all(np.isfinite(values).all() for row in rows.values() for values in row.values()):
            raise StudyError("the update gave NaN or infinity; nothing was simulated with it")

        def inputs(member: Member) -> Inputs:
            return self._space.inputs(self._space.physical(rows[member]))

        keys, failures = self.simulations.ensure(members, inputs, self._iteration)
        known = {
            member
            for member in members
            if member in self._latest and self._latest[member].key == keys[member]
        }
        misfit, kept = np.empty((0, self._data)), list[Member]()
        for member in (member for member in members if member not in failures):
            try:
                prediction, row = self.forward.predict(self.simulations.result(keys[member]), rows[member])
            except SimulationError as error:
                failures[member] = Failure(str(error), self.simulations.restore_log(keys[member]))
                continue
            if not kept:
                misfit = np.empty((len(members), len(row)))
            misfit[len(kept)] = row
            kept.append(member)
            self._latest[member] = Evaluated(keys[member], _checksum(rows[member]), prediction)
        ensemble = Ensemble(tuple(members), parameters, np.empty((len(members), 0))).only(kept)
        ensemble = Ensemble(ensemble.members, ensemble.parameters, misfit[: len(kept)])

        whole = len(members) >= self._members
        crowd = Crowd.of(ensemble.misfit) if whole and kept else self._crowd
        for member, row in zip(kept, ensemble.misfit, strict=True):
            # A probe of θ on a run that has passed may stray as far as it likes.
            if crowd and (whole or member not in known) and (objection := crowd.objection(row)):
                failures[member] = Failure(objection, self.simulations.restore_log(keys[member]))
        for member, failure in failures.items():
            self._failures[keys[member]] = {"member": member, "iteration": self._iteration, **vars(failure)}
        ensemble = ensemble.only([member for member in kept if member not in failures])
        if whole:
            self.require_enough(ensemble)
        return ensemble

    def require_enough(self, ensemble: Ensemble) -> None:
        size, share, left = self._layout.ensemble_size, self._layout.minimum_share, len(ensemble.members)
        if left >= max(2, share * size):
            return
        # Whatever felled so many may be mended by the time the study resumes.
        for key in self._failures:
            self.simulations.forget_failure(key)
        reasons = [
            f"  member {failure['member']}: {failure['reason']}"
            + (f" (see {failure['log']})" * bool(failure["log"]))
            for failure in self.failures[:5]
        ]
        head = f"only {left} of {size} members are left, too few for minimum_share {share:g}"
        raise StudyError("\n".join([head, *reasons]))

    def evaluated(self, ensemble: Ensemble) -> list[Evaluated]:
        """The keys and the unreduced predictions behind an ensemble that `predict` gave."""
        rows = member_rows(ensemble.parameters, len(ensemble.members))
        for member, row in zip(ensemble.members, rows, strict=True):
            if member not in self._latest or self._latest[member].checksum != _checksum(row):
                self.predict([member], {name: values[None] for name, values in row.items()})
        return [self._latest[member] for member in ensemble.members]


def member_rows(parameters: Arrays, count: int) -> Iterator[dict[str, Array]]:
    return ({name: group[row] for name, group in parameters.items()} for row in range(count))


def _checksum(member: Arrays) -> int:
    checksum = 0
    for name in sorted(member):
        checksum = zlib.crc32(member[name].tobytes(), checksum)
    return checksum
