"""From members' parameters to their misfits, and what becomes of members that fail on the way."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seismatch.api import Array, Arrays, Ensemble, Inputs, Member, SimulationError, StudyError
from seismatch.forward.chain import ForwardChain, Prediction
from seismatch.forward.parameters import ParameterSpace, member_rows
from seismatch.runs.simulations import Simulations
from seismatch.runs.tasks import Failure
from seismatch.store.datasets import Trials
from seismatch.study.failure_trends import trials_of
from seismatch.study.outliers import OutlierRule
from seismatch.study.step_path import StepPath

# The shares of a step that are tried in turn. They fall quickly, since each costs a round of runs.
WHOLE_STEP_SHARES = (1 / 2, 1 / 4, 1 / 16, 1 / 64)
MEMBER_STEP_SHARES = (1 / 2, 1 / 4, 1 / 16)


@dataclass(frozen=True, eq=False)
class Evaluated:
    key: str
    checksum: int
    prediction: Prediction
    step_share: float
    """How much of its proposed step the member took."""


@dataclass(eq=False)
class StepFailures:
    """What has failed since the last accepted ensemble."""

    listed: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By key, a member's first failure at each proposal, as summary.json lists it."""
    keys: set[str] = field(default_factory=set)
    """Those of the shorter tries too."""
    trials: Trials | None = None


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
        self._keys: dict[tuple[Member, int], str] = {}
        self._accepted: Ensemble | None = None
        self._outliers: OutlierRule | None = None
        self._iteration, self._failed = 0, StepFailures()

    @property
    def failures(self) -> list[dict[str, Any]]:
        """Of the current step, in an order that does not depend on when they happened."""
        listed = self._failed.listed
        return [listed[key] for key in sorted(listed, key=lambda key: (len(key), key))]

    @property
    def trials(self) -> Trials | None:
        """The last whole ensemble of the current step in which some members failed and others did not."""
        return self._failed.trials

    def begin_step(self, ensemble: Ensemble, iteration: int) -> None:
        self._accepted, self._iteration, self._failed = ensemble, iteration, StepFailures()
        self._outliers = OutlierRule.of(ensemble.misfit)

    def inputs(self, member: Arrays) -> Inputs:
        return self._space.inputs(self._space.physical(member))

    def predict(self, members: Sequence[Member], parameters: Mapping[str, Array]) -> Ensemble:
        """Where members fail during a step, the step is shortened: for all if most do, and then for those."""
        members = [member if isinstance(member, str) else int(member) for member in members]
        proposed = dict(zip(members, member_rows(parameters, len(members)), strict=True))
        if not all(np.isfinite(values).all() for row in proposed.values() for values in row.values()):
            raise StudyError("the update gave NaN or infinity; nothing was simulated with it")
        accepted = self._accepted.members if self._accepted else ()
        whole = len(members) >= (len(accepted) or self._size)
        listed: set[Member] = set()
        path = StepPath(self._accepted, proposed)
        share, misfits = 1.0, self._evaluate(proposed, 1.0, whole, listed)
        for shorter in WHOLE_STEP_SHARES if whole and accepted else ():
            if 2 * len(misfits) < len(members):
                rows = {member: path.at(member, shorter) for member in members}
                share, misfits = shorter, self._evaluate(rows, shorter, whole, listed)
        for shorter in MEMBER_STEP_SHARES if not whole or 2 * len(misfits) >= len(members) else ():
            if rows := {
                m: path.at(m, share * shorter) for m in members if m not in misfits and m in accepted
            }:
                misfits |= self._evaluate(rows, share * shorter, False, listed, retried=False)
        ensemble = self._as_run(
            Ensemble(tuple(members), parameters, np.empty((len(members), 0))), path, misfits
        )
        if whole:
            self.require_enough(ensemble)
        return ensemble

    def require_enough(self, ensemble: Ensemble) -> None:
        size, share, left = self._size, self._minimum_share, len(ensemble.members)
        if left >= max(2, share * size):
            return
        # Whatever made so many fail may be mended by the time the study resumes.
        for key in self._failed.keys:
            self.simulations.forget_failure(key)
        reasons = [
            f"  member {failure['member']}: {failure['reason']}"
            + (f" (see {failure['log']})" * bool(failure["log"]))
            for failure in [each for each in self.failures if each["member"] not in ensemble.members][:5]
        ]
        head = f"only {left} of {size} members are left, too few for minimum_share {share:g}"
        raise StudyError(
            "\n".join([head + ", although shorter steps were tried" * bool(self._accepted), *reasons])
        )

    def evaluated(self, ensemble: Ensemble) -> list[Evaluated]:
        """The keys and the unreduced predictions behind an ensemble that `predict` gave."""
        rows = member_rows(ensemble.parameters, len(ensemble.members))
        for member, row in zip(ensemble.members, rows, strict=True):
            if member not in self._latest or self._latest[member].checksum != _checksum(row):
                self._recall(member, row)
        return [self._latest[member] for member in ensemble.members]

    def misfit(self, runs: Ensemble, theta: Arrays) -> Array:
        """What an ensemble of this step or an earlier one would give with these groups of θ."""
        misfit, latest = np.empty(runs.misfit.shape, runs.misfit.dtype), None
        rows = member_rows({**runs.parameters, **theta}, len(misfit))
        for own, member, row in zip(misfit, runs.members, rows, strict=True):
            if (run := self._run(member, row)) not in self._keys:
                self._keys[run] = self._key(member, row)
            if run != latest:
                result, latest = self.simulations.result(self._keys[run]), run
                tables = self.chain.tables(result, row)
            own[:] = self.chain.misfit(result, tables, row)
        return misfit

    def note_runs(self, ensemble: Ensemble, keys: Mapping[Member, str]) -> None:
        """A probe then reads these very runs. Keys found anew would differ with an input's last bit."""
        rows = zip(ensemble.members, member_rows(ensemble.parameters, len(ensemble.members)), strict=True)
        self._keys |= {self._run(member, row): keys[member] for member, row in rows if member in keys}

    def _run(self, member: Member, row: Arrays) -> tuple[Member, int]:
        return member, _checksum({name: row[name] for name in self._space.sizes})

    def _key(self, member: Member, row: Arrays) -> str:
        return self.simulations.ensure([member], lambda _: self.inputs(row), self._iteration)[0][member]

    def _recall(self, member: Member, row: Arrays) -> None:
        """A trial that the updater has gone back to."""
        key = self._key(member, row)
        prediction = self.chain.predict(self.simulations.result(key), row)[0]
        self._latest[member] = Evaluated(key, _checksum(row), prediction, 1.0)

    def _as_run(self, proposal: Ensemble, path: StepPath, misfits: dict[Member, Array]) -> Ensemble:
        kept = proposal.only([member for member in proposal.members if member in misfits])
        width = self._accepted.misfit.shape[1] if self._accepted else 0
        misfit = np.empty((len(misfits), len(next(iter(misfits.values()))) if misfits else width))
        parameters = kept.parameters
        for row, member in enumerate(kept.members):
            misfit[row] = misfits.pop(member)
            if (share := self._latest[member].step_share) < 1:
                if parameters is kept.parameters:
                    parameters = {name: group.copy() for name, group in parameters.items()}
                for name, values in path.at(member, share).items():
                    parameters[name][row] = values
        return Ensemble(kept.members, parameters, misfit)

    def _evaluate(
        self,
        rows: Mapping[Member, Arrays],
        share: float,
        whole: bool,
        listed: set[Member],
        retried: bool = True,
    ) -> dict[Member, Array]:
        """The misfit of each member that does not fail. The others are listed, unless they are `listed`."""
        keys, failures = self.simulations.ensure(
            list(rows), lambda m: self.inputs(rows[m]), self._iteration, retried
        )
        # A probe of θ on a run that has passed is never an outlier.
        passed = {m for m in rows if not whole and m in self._latest and self._latest[m].key == keys[m]}
        misfits = {}
        for member in (member for member in rows if member not in failures):
            try:
                prediction, misfits[member] = self.chain.predict(
                    self.simulations.result(keys[member]), rows[member]
                )
                self._latest[member] = Evaluated(keys[member], _checksum(rows[member]), prediction, share)
                self._keys[self._run(member, rows[member])] = keys[member]
            except SimulationError as error:
                failures[member] = Failure(str(error), self.simulations.restore_log(keys[member]))
        rule = OutlierRule.of(np.array(list(misfits.values()))) if whole and misfits else self._outliers
        for member in [member for member in misfits if member not in passed]:
            if rule and (objection := rule.objection(misfits[member])):
                failures[member] = Failure(objection, self.simulations.restore_log(keys[member]))
                del misfits[member], self._latest[member]
        for member, failure in failures.items():
            self._failed.keys.add(keys[member])
            if member not in listed:
                listed.add(member)
                entry = {
                    "member": member,
                    "iteration": self._iteration,
                    "reason": failure.reason,
                    "log": failure.log,
                }
                self._failed.listed[keys[member]] = entry
        if whole and failures:
            groups = {name: np.array([row[name] for row in rows.values()]) for name in self._space.sizes}
            failed = np.array([member in failures for member in rows])
            self._failed.trials = trials_of(self._space.by_parameter(groups), failed) or self._failed.trials
        return misfits


def _checksum(member: Arrays) -> int:
    checksum = 0
    for name in sorted(member):
        checksum = zlib.crc32(member[name].tobytes(), checksum)
    return checksum
