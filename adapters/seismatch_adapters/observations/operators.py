"""Sparse matrices that turn cell values into what a survey sees.

A resolution is the full width at half maximum of a Gaussian, which is cut at three standard deviations.
"""

from typing import Any

import numpy as np

from seismatch.api import Array, Grid, InputError

WIDTH_PER_STD = 2 * np.sqrt(2 * np.log(2))
REACH = 3.0
MAX_WEIGHTS = 50_000_000


def _normalized(weights: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
    from scipy import sparse

    totals = np.bincount(rows, weights, shape[0])
    return sparse.csr_array((weights / totals[rows], (rows, columns)), shape)


def _check_size(weights: float, setting: str) -> None:
    if weights > MAX_WEIGHTS:
        message = f"smoothing this widely takes more than the limit of {MAX_WEIGHTS:,} weights"
        raise InputError(f"{message}. Resolutions are in the model's unit of length", setting=setting)


def _thickness(grid: Grid) -> Array:
    """A collapsed cell still has to see itself."""
    return np.maximum(grid.thickness, 1e-6)


def selection(cells: Array, size: int) -> Any:
    return _normalized(np.ones(len(cells)), np.arange(len(cells)), cells, (len(cells), size))


def column_means(grid: Grid, first: int, last: int) -> tuple[Array, Any]:
    """The columns that have cells in these layers, counted from 1, and their thickness-weighted means."""
    i, j, k = grid.ijk.T
    cells = np.flatnonzero((k >= first - 1) & (k < last))
    points = grid.active[first - 1 : last].max(axis=0, keepdims=True)
    rows = (np.cumsum(points) - 1).reshape(points.shape)[0, j[cells], i[cells]]
    return points, _normalized(_thickness(grid)[cells], rows, cells, (points.sum(), grid.size))


def vertical_smoothing(grid: Grid, resolution: float, zero_outside: bool = False) -> Any:
    """Along each column, with the Gaussian integrated over each cell's thickness.

    Rock outside the active cells counts as 0 if `zero_outside`, and otherwise as like the cells near it.
    """
    from scipy import sparse
    from scipy.special import ndtr

    std, depth, half = resolution / WIDTH_PER_STD, grid.centres[:, 2], _thickness(grid) / 2
    i, j, _ = grid.ijk.T
    column = j * grid.shape[0] + i
    order = np.lexsort((depth, column))
    rows, columns = [order], [order]
    for step in range(1, grid.shape[2]):
        upper, lower = order[:-step], order[step:]
        gap = np.where(column[upper] == column[lower], depth[lower] - depth[upper], np.inf)
        down, up = gap - half[lower] < REACH * std, gap - half[upper] < REACH * std
        if not (down.any() or up.any()):
            break
        rows += [upper[down], lower[up]]
        columns += [lower[down], upper[up]]
        _check_size(sum(map(len, rows)), "vertical_resolution")
    seeing, seen = np.concatenate(rows), np.concatenate(columns)
    offset = depth[seen] - depth[seeing]
    weights = ndtr((offset + half[seen]) / std) - ndtr((offset - half[seen]) / std)
    if zero_outside:
        return sparse.csr_array((weights, (seeing, seen)), (grid.size, grid.size))
    return _normalized(weights, seeing, seen, (grid.size, grid.size))


def lateral_smoothing(positions: Array, layers: Array, resolution: float) -> Any:
    """Among the points of each layer, by their horizontal distance."""
    from scipy.spatial import KDTree

    std = resolution / WIDTH_PER_STD
    tree = KDTree(np.column_stack([positions[:, :2] / std, 2 * REACH * layers]))
    some = tree.data[:: max(1, len(layers) // 200)]
    _check_size(tree.query_ball_point(some, REACH, return_length=True).mean() * tree.n, "lateral_resolution")
    pairs = tree.sparse_distance_matrix(tree, REACH, output_type="ndarray")
    return _normalized(np.exp(-(pairs["v"] ** 2) / 2), pairs["i"], pairs["j"], (tree.n, tree.n))


def chained(after: Any, before: Any) -> Any:
    _check_size(
        min(np.diff(before.indptr)[after.indices].sum(), after.shape[0] * before.shape[1]),
        "lateral_resolution",
    )
    return after @ before
