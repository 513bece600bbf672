"""The facies of an imported ensemble, found from the gaps in each cell's histogram."""

import numpy as np

from seismatch.api import Array
from seismatch_adapters.grid_files.normal_scores import NormalScores, rise

WIDTH = 0.2  # Of a gap between facies, as a share of the cell's range. Gaps by chance are narrower.
OUTSTANDING = 6.0  # Times the cell's next widest step.
RARE_FACIES_CELLS = 0.4
COMMON = 0.05  # The least share of cells in which so many facies must meet.
CHANCE = 4.0  # With n files, a histogram with one peak shows a wide gap in under CHANCE / n of the cells.
MOST = 12


def facies_in(table: NormalScores) -> Array | None:
    """Each file's facies, (files, cells), from 1 for the lowest values. None if the field shows none."""
    ascending = np.take_along_axis(table.values, table.order, 0)
    steps = rise(ascending[:-1], ascending[1:], table.logarithmic)
    second_widest = np.sort(steps, axis=0)[-2:][0]
    steps[~table.gaps] = 0
    if len(np.unique(ascending)) > MOST:
        steps[steps < WIDTH * rise(ascending[0], ascending[-1], table.logarithmic)] = 0
    # A long tail sets its last few values apart, and those are no evidence of a facies.
    margin = min(2, len(ascending) // 5) + len(ascending) // 50
    counts = 1 + np.count_nonzero(steps[margin : len(steps) - margin], axis=0)[table.varies]
    count = int(np.quantile(counts, max(0, 1 - max(COMMON, CHANCE / len(ascending))), method="lower"))
    # A rare facies lies in the tails, but stands out there in many more cells than chance allows.
    if np.mean((steps.max(axis=0) > OUTSTANDING * second_widest)[table.varies]) > RARE_FACIES_CELLS:
        count = max(count, 2)
    if not 2 <= count <= MOST:
        return None
    widest = np.argsort(np.argsort(-steps, axis=0, kind="stable"), axis=0) < count - 1
    groups = np.cumsum(np.insert(widest & (steps > 0), 0, False, axis=0), axis=0, dtype=np.int8)
    numbers = np.take_along_axis(_numbered(ascending, groups, count, table.logarithmic), groups, 0)
    return np.take_along_axis(numbers, table.ranks, 0)


def _numbered(ascending: Array, groups: Array, count: int, logarithmic: bool) -> Array:
    """The facies of each cell's groups, (count, cells). Cells that have all facies show what each is like."""
    members = np.array([(groups == group).sum(axis=0) for group in range(count)])
    middles = np.take_along_axis(ascending, np.cumsum(members, axis=0) - members // 2 - 1, 0)
    present = np.count_nonzero(members, axis=0)
    typical = np.median(middles[:, present == count], axis=1)
    numbers, previous = np.empty(middles.shape, np.int8), 0
    for group, middle in enumerate(middles):
        nearest = 1 + np.abs(rise(typical[:, None], middle, logarithmic)).argmin(axis=0)
        numbers[group] = previous = np.clip(nearest, previous + 1, count - (present - 1 - group))
    return numbers


def merged(known: Array, found: Array) -> Array:
    """The facies that two fields show on the same cells. The second may see gaps where the first has none."""
    if found.max() != known.max() or found.shape != known.shape:
        return found if found.max() > known.max() else known
    # One property may fall where the other rises.
    found = max(found, found.max() + 1 - found, key=lambda each: np.mean(each == known))
    return np.where(_distinct(found) > _distinct(known), found, known)


def _distinct(facies: Array) -> Array:
    return np.count_nonzero(np.diff(np.sort(facies, axis=0), axis=0), axis=0)
