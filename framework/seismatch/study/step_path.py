"""The way from the last accepted ensemble to a proposed one, along which a step that fails is shortened."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from seismatch.api import Array, Arrays, Ensemble, Member
from seismatch.forward.parameters import member_rows

FEWEST_MEMBERS = 5  # Fewer do not show a spread.


class StepPath:
    """The ensemble's mean and its spread both change linearly along it.

    Straight lines alone would narrow it, most of all where the proposed members are new draws: halfway
    between two independent draws, half of the variance is gone.
    """

    def __init__(self, accepted: Ensemble | None, proposed: Mapping[Member, Arrays]) -> None:
        self._proposed = proposed
        members, groups = (accepted.members, accepted.parameters) if accepted else ((), {})
        self._starts = dict(zip(members, member_rows(groups, len(members)), strict=True))

    def at(self, member: Member, share: float) -> dict[str, Array]:
        """That member's groups, after that share of the step."""
        groups = {}
        for name, end in self._proposed[member].items():
            start = self._starts.get(member, {}).get(name, end)
            point = start + share * (end - start)
            if member in self._starts and name in self._moments:
                means, spreads, correlation = self._moments[name]
                mean, (old, new) = means[0] + share * (means[1] - means[0]), spreads * [[1 - share], [share]]
                straight = np.sqrt(old**2 + new**2 + 2 * correlation * old * new)
                point = mean + (point - mean) * np.divide(
                    old + new, straight, out=np.ones(len(mean)), where=straight > 0
                )
            groups[name] = point.astype(end.dtype)
        return groups

    @cached_property
    def _moments(self) -> dict[str, tuple[Array, Array, float]]:
        """By group that moves: the means and spreads at both ends, and the correlation between the ends."""
        members, found = [member for member in self._proposed if member in self._starts], {}
        for name in self._starts[members[0]] if len(members) >= FEWEST_MEMBERS else ():
            ends = np.array(
                [[rows[member][name] for member in members] for rows in (self._starts, self._proposed)]
            )
            means, spreads = ends.mean(axis=1, dtype=float), ends.std(axis=1, dtype=float)
            if (scale := spreads[0] @ spreads[1]) and not np.array_equal(*ends):
                covariance = np.vdot(*(ends - means[:, None])) / len(members)
                found[name] = means, spreads, float(np.clip(covariance / scale, 0, 1))
        return found
