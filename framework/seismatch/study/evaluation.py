"""From members' parameters to their misfits, and what becomes of members that fail on the way."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seismatch.api import Array, Arrays, Ensemble, Inputs, Member, SimulationError, StudyError
from seismatch.forward.chain import ForwardChain, Prediction
from seismatch.forward.parameters import ParameterSpace, member_rows
from seismatch.runs.simulations import Simulations
from seismatch.runs.tasks import Failure
from seismatch.study.outliers import OutlierRule


@dataclass(frozen=True, eq=False)
class Evaluated:
    key: str
    checksum: int
    prediction: Prediction


class Evaluator:
    def __init__(
        self,
        chain: ForwardChain,
        space: ParameterSpace,
        simulations: Simulations,
        size: int,
        minimum_share: float,
    ) -> None:
        """`size` is that of the whole ensemble, of which `minimum_share` must be left."""
        self.chain, self.simulations, self._space = chain, simulations, space
        self._size, self._minimum_share = size, minimum_share
        self._latest: dict[Member, Evaluated] = {}
        self._outliers: OutlierRule | None = None
        self._members, self._data, self._iteration = size, 0, 0
        self._failures: dict[str, dict[str, Any]] = {}

    @property
    def failures(self) -> list[dict[str, Any]]:
        """Of the current step, in an order that does not depend on when they happened."""
        return [self._failures[key] for key in sorted(self._failures, key=lambda key: (len(key), key))]

    def begin_step(self, ensemble: Ensemble, iteration: int) -> None:
        self._members, self._data = ensemble.misfit.shape
        self._iteration, self._failures = iteration, {}
        self._outliers = OutlierRule.of(ensemble.misfit)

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
                prediction, row = self.chain.predict(self.simulations.result(keys[member]), rows[member])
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
        rule = OutlierRule.of(ensemble.misfit) if whole and kept else self._outliers
        for member, row in zip(kept, ensemble.misfit, strict=True):
            # A probe of θ on a run that has passed is never an outlier.
            if rule and (whole or member not in known) and (objection := rule.objection(row)):
                failures[member] = Failure(objection, self.simulations.restore_log(keys[member]))
        for member, failure in failures.items():
            self._failures[keys[member]] = {"member": member, "iteration": self._iteration, **vars(failure)}
        ensemble = ensemble.only([member for member in kept if member not in failures])
        if whole:
            self.require_enough(ensemble)
        return ensemble

    def require_enough(self, ensemble: Ensemble) -> None:
        size, share, left = self._size, self._minimum_share, len(ensemble.members)
        if left >= max(2, share * size):
            return
        # Whatever made so many fail may be mended by the time the study resumes.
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


def _checksum(member: Arrays) -> int:
    checksum = 0
    for name in sorted(member):
        checksum = zlib.crc32(member[name].tobytes(), checksum)
    return checksum
