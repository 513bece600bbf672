"""A normal-score transform for each facies in each cell, from the files that have that facies there.

A score then says how high a value is for its facies, and nothing of which facies it is. Where the files have
their own means in a facies, the values are compared as if all files had the same.
"""

from collections.abc import Sequence

import numpy as np

from seismatch.api import Array
from seismatch_adapters.grid_files.facies_means import FaciesMean
from seismatch_adapters.grid_files.normal_scores import BLOCK, GAP, NormalScores, rise

NEAR = 1e-3  # In places. Members are stored in single precision, and must still hit their file's value.


class ScoresWithinFacies:
    def __init__(self, table: NormalScores, facies: Array, means: Sequence[FaciesMean]) -> None:
        """`facies` holds the numbers, (files, cells), with 0 where there is none."""
        self._values, self._logarithmic = table.values, table.logarithmic
        self._facies, self._means, self._varies = facies, means, table.varies
        masks = [facies == number for number in range(facies.max() + 1)]
        self._counts = np.array([mask.sum(axis=0) for mask in masks])
        self._starts = np.cumsum(self._counts, axis=0) - self._counts
        self._lowest = np.array([table.values.min(where=mask, initial=np.inf) for mask in masks])
        self._highest = np.array([table.values.max(where=mask, initial=-np.inf) for mask in masks])

        count, cells = facies.shape
        self._order, self._ranks = np.empty((2, count, cells), table.order.dtype)
        self._gaps = np.ones((count, cells), bool)
        files, typical = np.arange(count)[:, None], [np.median(each.files.values) for each in means]
        for start in range(0, cells, width := max(1, BLOCK // count)):
            some = np.arange(start, min(start + width, cells))
            rest = self._moved(files, some, typical)
            self._order[:, some] = order = np.lexsort((table.ranks[:, some], rest, facies[:, some]), 0)
            self._ranks[:, some] = np.argsort(order, axis=0)
            if not table.whole:
                self._gaps[:-1, some] = self._jumps(np.take_along_axis(rest, order, 0), order, some)

    def of_files(self, rows: Array | int) -> Array:
        """The scores of one file, or of one in each cell. `physical` maps them back to the last bit."""
        return np.where(self._varies, self._scores(rows, np.arange(len(self._varies))), 0.0)

    def physical(self, gaussian: Array, facies: Array, means: Sequence[float]) -> Array:
        """One member's values, (cells,), with these facies and these values of the means."""
        from scipy.special import ndtr

        cells = np.arange(len(facies))
        count, start = self._counts[facies, cells], self._starts[facies, cells]
        position = start + np.clip(count * ndtr(np.asarray(gaussian, float)) - 0.5, 0, count - 1)
        place = position.round().astype(int)
        share, other = np.abs(position - place), place + np.sign(position - place).astype(int)
        share[(share < NEAR) | self._gaps[np.minimum(place, other), cells]] = 0
        own, neighbour = (self._moved(self._order[each, cells], cells, means) for each in (place, other))
        values = self._raised(own, share * rise(own, np.where(share > 0, neighbour, own), self._logarithmic))
        return np.clip(values, self._lowest[facies], self._highest[facies])

    def _scores(self, files: Array | int, cells: Array) -> Array:
        from scipy.special import ndtri

        facies = self._facies[files, cells]
        place = self._ranks[files, cells] - self._starts[facies, cells]
        return ndtri((place + 0.5) / self._counts[facies, cells])

    def _moved(self, files: Array, cells: Array, means: Sequence[float]) -> Array:
        """The values that these files would have with those means."""
        facies = self._facies[files, cells]
        change = np.zeros(facies.shape)
        for each, mean in zip(self._means, means, strict=True):
            # Files past the last one with facies have no mean, and no facies either.
            rises = np.resize(rise(each.files.values, np.asarray(mean), self._logarithmic), len(self._values))
            change += (facies == each.number) * each.files.reach[cells] * rises[files]
        return self._raised(self._values[files, cells], change)

    def _raised(self, values: Array, change: Array) -> Array:
        return values * np.exp(change) if self._logarithmic else values + change

    def _jumps(self, ascending: Array, order: Array, cells: Array) -> Array:
        """From each place to the next: into another facies, or over a gap in the facies' own histogram."""
        facies, steps = self._facies[order, cells], np.diff(self._scores(order, cells), axis=0)
        jumps = np.ones(steps.shape, bool)
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = rise(ascending[:-1], ascending[1:], self._logarithmic) / steps
        for number, counts in enumerate(self._counts[:, cells]):
            inside = (facies[:-1] == number) & (facies[1:] == number) & np.isfinite(slopes)
            middle = (counts.clip(min=2) - 2) // 2
            typical = np.sort(np.where(inside, slopes, np.inf), axis=0)[middle, np.arange(len(cells))]
            jumps &= ~(inside & (slopes <= GAP * typical))
        return jumps
