"""A sparse inverse Cholesky factor of a correlation matrix P.

Vecchia (1988), Journal of the Royal Statistical Society B 50. Each point is
regressed on m earlier neighbours N(i):

    b_i = P[N, N]⁻¹ P[N, i],    d_i = 1 − b_i · P[N, i],    (W x)_i = (x_i − b_i · x[N]) / √d_i

Then W P Wᵀ ≈ I. It is exact where the neighbours screen off all other earlier points, as the previous one
does under an exponential correlation along a line. For n points it costs n m³ operations and n m numbers.
The points keep their own order. For a survey that is row by row, which makes W nearly the same filter
everywhere, so that a smooth signal stays smooth and a reduction can still compress it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from seismatch_plugins.maths.tiles import serial_blas, spans

Array = NDArray[Any]
ABSENT = -1
TILE_ENTRIES = 2**18
THINNING = 4  # One in so many of the farther points is a neighbour.
NEGLIGIBLE = 1e-12  # Smaller correlations would multiply to denormal numbers, which are slow.


@dataclass(frozen=True, eq=False)
class InverseCholesky:
    factor: sparse.csr_array
    """W, lower triangular."""

    def apply(self, values: Array) -> Array:
        """W times (n,) values."""
        return self.factor @ values

    def restore(self, whitened: Array) -> Array:
        """W⁻¹ times (n,) values."""
        from scipy.sparse.linalg import spsolve_triangular

        return spsolve_triangular(self.factor, whitened)


def inverse_cholesky(
    points: Array, neighbours: Array, correlation: Callable[[Array], Array], nugget: float
) -> InverseCholesky:
    """For P = (1 − nugget) · correlation(distance) + nugget · I.

    `points` is (n, axes), in units of the ranges. `neighbours` is (n, m), and holds for each point the
    indices of earlier ones, or ABSENT. Raises numpy.linalg.LinAlgError if P is singular to rounding.
    """
    from scipy.linalg.lapack import dposv
    from scipy.spatial.distance import cdist

    columns = np.column_stack([neighbours, np.arange(len(points))]).astype(np.int32)
    present, weights, last = columns != ABSENT, np.zeros(columns.shape), np.eye(columns.shape[1])[-1]
    with serial_blas():
        for row, (own, used) in enumerate(zip(columns, present, strict=True)):
            near = points[own[used]]
            P = (1 - nugget) * correlation(cdist(near, near))
            P[P < NEGLIGIBLE] = 0
            np.fill_diagonal(P, 1)
            # The last column of P⁻¹ is (−b, 1) / d.
            _, column, failed = dposv(P.T, last[-len(near) :], overwrite_a=True)
            if failed or column[-1] > 1 / NEGLIGIBLE:
                raise np.linalg.LinAlgError(f"the neighbours of point {row} determine it")
            weights[row, used] = column / np.sqrt(column[-1])
    present &= weights != 0
    starts = np.append(0, np.cumsum(present.sum(axis=1))).astype(np.int32)
    factor = sparse.csr_array((weights[present], columns[present], starts), shape=(len(points),) * 2)
    factor.sort_indices()
    return InverseCholesky(factor)


def previous_in_series(series: Array, count: int) -> Array:
    """For sorted data, each one's `count` predecessors that have the same label in `series`: (n, count)."""
    previous = np.arange(len(series))[:, None] - np.arange(count, 0, -1)
    numbers = np.cumsum(np.append(False, series[1:] != series[:-1]))
    return np.where((previous >= 0) & (numbers[previous.clip(0)] == numbers[:, None]), previous, ABSENT)


def earlier_neighbours(points: Array, count: int) -> Array:
    """For each point, `count` of those before it, the nearest first, or ABSENT: (n, count).

    Half are the nearest, and the others are thinned out from farther away. Without those a smooth
    correlation is cut short, and large patterns are trusted too much (Stein, Chi and Welty 2004, Journal
    of the Royal Statistical Society B 66).
    """
    from scipy.spatial import KDTree

    found, start, slots = np.full((len(points), count), ABSENT, np.int32), 1, np.arange(count)
    near, far = (count + 1) // 2, count // 2
    candidates = near + THINNING * far
    while start < len(points):
        # The tree holds few later points, which would all have to be passed over.
        stop = min(start + start // 2 + 1, len(points))
        tree, waiting, asked = KDTree(points[:stop]), np.arange(start, stop), 5 * candidates // 2
        while len(waiting):
            asked, unfinished = min(asked, stop), []
            for rows in spans(len(waiting), max(1, TILE_ENTRIES // asked)):
                own = waiting[rows, None]
                nearest, wanted = tree.query(points[own[:, 0]], asked)[1], np.minimum(own, candidates)
                earlier_first = np.argsort(nearest >= own, axis=1, kind="stable")
                stride = np.maximum((wanted - near) / max(far, 1), 1)
                ranks = np.where(slots < near, slots, near + (slots - near) * stride).astype(int)
                chosen = np.take_along_axis(earlier_first, ranks.clip(max=asked - 1), axis=1)
                found[own[:, 0]] = np.where(ranks < wanted, np.take_along_axis(nearest, chosen, 1), ABSENT)
                unfinished.append(own[np.sum(nearest < own, axis=1, keepdims=True) < wanted])
            waiting, asked = np.concatenate(unfinished), 2 * asked
        start = stop
    return found
