"""Whether the members that failed differ from the others in some parameter.

The test is van der Waerden's (1952): the sum of the failed members' normal scores, against its distribution
were they a random choice. The sums of several ensembles add up, and so do their variances. It is made on the
values, for failures on one side, and on their distance from the median, for failures on both.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from seismatch.api import Array, Arrays
from seismatch.store.datasets import Trials
from seismatch.study.statistics import by_columns

IN_CELLS = "high or low in some cells"
FALSE_ALARMS = 0.01  # The share of studies with failures at random that are taken for biased.


@dataclass(frozen=True)
class FailureTrend:
    parameter: str
    where: str
    """Completes "members fail where the parameter is"."""
    chance: float
    """That failures at random would show a trend as clear, in any parameter."""

    @property
    def local(self) -> bool:
        """Whether it shows in single cells of a field only, and not in the field's mean."""
        return self.where == IN_CELLS


def trials_of(gaussian: Arrays, failed: Array) -> Trials | None:
    """`gaussian` holds (members, size) by parameter. None unless some members failed and some did not."""
    if failed.all() or not failed.any():
        return None
    means = np.column_stack([values.mean(axis=1, dtype=float) for values in gaussian.values()])
    chances = {name: _cell_chance(values, failed) for name, values in gaussian.items() if values.shape[1] > 1}
    return Trials(list(gaussian), means, failed, chances)


def failure_trends(ensembles: Sequence[Trials]) -> list[FailureTrend]:
    """The clearest first. A parameter that only goes along with a much clearer one is left out."""
    if not ensembles:
        return []
    names, fields = ensembles[0].names, ensembles[0].cell_chances
    tests = 2 * len(names) + len(fields)
    side = _pooled([(each.values, each.failed) for each in ensembles])
    distance = _pooled([(np.abs(e.values - np.median(e.values, axis=0)), e.failed) for e in ensembles])
    found = []
    for name, signed, far in zip(names, side, distance, strict=True):
        chances: Mapping[str, float] = {
            "high" if signed > 0 else "low": 2 * ndtr(-abs(signed)),
            "far from the ensemble's middle": ndtr(-far),
            IN_CELLS: len(ensembles) * min(e.cell_chances.get(name, 1) for e in ensembles),
        }
        if clear := [where for where, chance in chances.items() if tests * chance < FALSE_ALARMS]:
            found.append(FailureTrend(name, clear[0], tests * min(chances.values())))
    found.sort(key=lambda trend: trend.chance)
    return [trend for trend in found if trend.chance <= np.sqrt(found[0].chance)]


def _pooled(ensembles: Sequence[tuple[Array, Array]]) -> Array:
    """The standard score of each column."""
    total, variance = np.zeros((2, ensembles[0][0].shape[1]))
    for values, failed in ensembles:
        count, chosen = len(failed), failed.sum()
        ranks = values.argsort(axis=0, kind="stable").argsort(axis=0) + 1
        scores = ndtri(ranks / (count + 1)) * (np.ptp(values, axis=0) > 0)
        total += scores[failed].sum(axis=0)
        variance += chosen * (count - chosen) / count * scores.var(axis=0, ddof=1)
    return total / np.sqrt(np.where(variance > 0, variance, 1))


def _cell_chance(values: Array, failed: Array) -> float:
    """With Bonferroni's bound over the cells."""
    scores = by_columns(values, lambda block, axis: _pooled([(block, failed)]))
    return float(min(1, 2 * values.shape[1] * ndtr(-np.abs(scores).max())))
