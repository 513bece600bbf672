"""A normal-score transform for each cell, from the values that the cell has in the files of an ensemble.

The k-th lowest of a cell's n values gets the k-th of n fixed scores. Between two scores the value is
interpolated, unless the two values lie on either side of a gap in the cell's histogram: then it jumps.
Since each cell has its own transform, trends and the local share of each facies are kept.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seismatch.api import Array

# In a smooth histogram the slopes between neighbouring values are about exponentially distributed, so
# one in 2**GAP passes GAP times their median. A false gap only makes a small step of a ramp.
GAP = 8.0
TAIL = 1.0  # How far beyond its first and last score a cell's value still changes.
NEIGHBOURHOODS = (3, 9, 27)  # Widths in cells.
BLOCK = 2**21  # Values that are sorted at a time.


@dataclass(frozen=True, eq=False)
class NormalScores:
    values: Array
    """(files, cells), as read."""
    logarithmic: bool
    """Slopes are those of the values' logarithm."""
    ranks: Array
    """(files, cells): each file's place among the cell's values, from 0."""
    order: Array
    """(files, cells): the file at each place."""
    gaps: Array
    """(files − 1, cells): whether the value jumps from each place to the next."""
    tails: Array
    """(2, cells): the slope below the first score, and above the last."""
    whole: bool
    """All values are whole numbers, which are never interpolated."""

    @classmethod
    def of(cls, values: Array, ijk: Array, logarithmic: bool) -> "NormalScores":
        count, cells = values.shape
        ranks, order = np.empty((2, count, cells), np.min_scalar_type(count))
        gaps, tails = np.empty((count - 1, cells), bool), np.empty((2, cells))
        surroundings, rng = _surroundings(values, ijk), np.random.default_rng(0)
        codes, steps = all((row == row.round()).all() for row in values), np.diff(_scores(count))[:, None]
        outer = max(3, count // 5)
        for start in range(0, cells, width := max(1, BLOCK // count)):
            some = np.s_[:, start : start + width]
            order[some] = np.lexsort((rng.random(values[some].shape), surroundings[some], values[some]), 0)
            ranks[some] = np.argsort(order[some], axis=0)
            ascending = np.take_along_axis(values[some], order[some], 0)
            slopes = rise(ascending[:-1], ascending[1:], logarithmic) / steps
            typical = 0.0 if codes else np.quantile(slopes, 0.5, axis=0, method="lower")
            gaps[some] = (slopes > GAP * typical) | np.isinf(slopes)
            slopes[gaps[some]] = 0
            tails[some] = slopes[:outer].mean(axis=0), slopes[-outer:].mean(axis=0)
        return cls(values, logarithmic, ranks, order, gaps, tails, codes)

    @cached_property
    def scores(self) -> Array:
        return _scores(len(self.values))

    @cached_property
    def varies(self) -> Array:
        return self._at(0) != self._at(len(self.values) - 1)

    def of_file(self, row: int) -> Array:
        """(cells,). `physical` maps it back to the file's values, to the last bit."""
        return np.where(self.varies, self.scores[self.ranks[row]], 0.0)

    def physical(self, gaussian: Array) -> Array:
        """From (..., cells) to the same shape."""
        scores = self.scores
        z = np.clip(np.asarray(gaussian, float), scores[0] - TAIL, scores[-1] + TAIL)
        place = np.searchsorted((scores[:-1] + scores[1:]) / 2, z)
        offset = z - scores[place]
        shift = self._slope(place - (offset < 0)) * offset
        return self._at(place) * np.exp(shift) if self.logarithmic else self._at(place) + shift

    def gaussian(self, physical: Array) -> Array:
        """From (..., cells). A value that several files share gets the middle of their scores."""
        below, up_to = np.zeros((2, *physical.shape), int)
        for row in self.values:
            below += row < physical
            up_to += row <= physical
        place = np.maximum(up_to - 1, 0)
        slope, scores = self._slope(up_to - 1), self.scores
        with np.errstate(divide="ignore", invalid="ignore"):
            offset = np.where(slope > 0, rise(self._at(place), physical, self.logarithmic) / slope, 0.0)
        z = np.where(up_to > below, scores[(below + place) // 2], scores[place] + np.nan_to_num(offset))
        return np.where(self.varies, np.clip(z, scores[0] - TAIL, scores[-1] + TAIL), 0.0)

    def _at(self, place: Array | int) -> Array:
        cells = np.arange(self.values.shape[1])
        return self.values[self.order[place, cells], cells]

    def _slope(self, place: Array) -> Array:
        """From each place to the next, where −1 and the last place stand for the tails."""
        inner = np.clip(place, 0, len(self.gaps) - 1)
        slope = rise(self._at(inner), self._at(inner + 1), self.logarithmic) / np.diff(self.scores)[inner]
        slope[self.gaps[inner, np.arange(self.values.shape[1])]] = 0
        return np.where(place == inner, slope, np.where(place < 0, *self.tails))


def _scores(count: int) -> Array:
    """With mean 0 and variance 1. They are rounded as members are stored, so that a member hits them."""
    from scipy.special import ndtri

    quantiles = ndtri((np.arange(count) + 0.5) / count)
    return (quantiles / quantiles.std(ddof=1)).astype(np.float32).astype(float)


def rise(low: Array, high: Array, logarithmic: bool) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(low == high, 0.0, np.log(high / low) if logarithmic else high - low)


def _surroundings(values: Array, ijk: Array) -> Array:
    """How high each file is around each cell, within the layer. It orders equal values (Verly's despiking).

    So the middle of a channel scores higher than its edge, and an update moves the edges first.
    """
    from scipy.ndimage import uniform_filter

    at = tuple((ijk - ijk.min(axis=0)).T[::-1])
    box, mean = np.zeros([index.max() + 1 for index in at]), values.mean(axis=0)
    around = np.empty(values.shape, np.float32)
    for row, own in zip(around, values, strict=True):
        box[at] = own - mean
        row[:] = sum(uniform_filter(box, (1, n, n), mode="constant")[at] for n in NEIGHBOURHOODS)
    return around
