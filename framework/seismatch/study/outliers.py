"""Telling a broken run from a member that is merely far from the others."""

from dataclasses import dataclass

import numpy as np

from seismatch.api import Array
from seismatch.study.statistics import by_columns


@dataclass(frozen=True, eq=False)
class OutlierRule:
    """Where the misfits of most members lie.

    A heavy tail thins out gradually, while a broken run lies beyond a gap. So a member is an outlier if it is
    many times farther from the median than every member inside it, and fits the data worse for it.
    """

    centre: Array
    radius: float
    gap: float

    @classmethod
    def of(cls, misfit: Array) -> "OutlierRule":
        members, data = misfit.shape
        centre = by_columns(misfit, np.median)
        # Among few members, wide gaps arise by chance.
        gap = 10.0 if members >= 20 else 30.0 if members >= 8 else 1000.0
        # Within the noise, nobody is far from anybody.
        distances = np.maximum(np.sort([np.linalg.norm(row - centre) for row in misfit]), np.sqrt(data))
        outer = distances[members // 2 :]
        breaks = np.flatnonzero(outer[1:] > gap * outer[:-1])
        return cls(centre, float(outer[breaks[0] if len(breaks) else -1]), gap)

    def objection(self, misfit: Array) -> str | None:
        ratio = np.linalg.norm(misfit - self.centre) / self.radius
        if ratio > self.gap and np.linalg.norm(misfit) > np.linalg.norm(self.centre):
            return f"outlier: its responses lie {ratio:.3g} times farther from the median than the others'"
        return None
