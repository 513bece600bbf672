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
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg.lapack import dposv
from scipy.spatial import KDTree

from seismatch_plugins.maths.layered_points import NEGLIGIBLE
from seismatch_plugins.maths.tiles import spans

Array = NDArray[Any]
ABSENT = -1
TILE_ENTRIES = 2**18
THINNING = 4  # One in so many of the farther points is a neighbour.


def inverse_cholesky(points: Array, neighbours: Array, matrix: Callable[[Array], Array]) -> sparse.csr_array:
    """W, lower triangular. `matrix` gives P between any of the `points`, which are (n, axes).

    `neighbours` is (n, m), and holds for each point the indices of earlier ones, or ABSENT. Raises
    numpy.linalg.LinAlgError if P is singular to rounding.
    """
    columns = np.column_stack([neighbours, np.arange(len(points))]).astype(np.int32)
    present, weights, last = columns != ABSENT, np.zeros(columns.shape), np.eye(columns.shape[1])[-1]
    for row, (own, used) in enumerate(zip(columns, present, strict=True)):
        P = matrix(points[own[used]])
        # The last column of P⁻¹ is (−b, 1) / d.
        _, column, failed = dposv(P.T, last[-len(P) :], overwrite_a=True)
        if failed or column[-1] > 1 / NEGLIGIBLE:
            raise np.linalg.LinAlgError(f"the neighbours of point {row} determine it")
        weights[row, used] = column / np.sqrt(column[-1])
    present &= weights != 0
    starts = np.append(0, np.cumsum(present.sum(axis=1))).astype(np.int32)
    factor = sparse.csr_array((weights[present], columns[present], starts), shape=(len(points),) * 2)
    factor.sort_indices()
    return factor


def earlier_neighbours(points: Array, count: int) -> Array:
    """For each point, `count` of those before it, the nearest first, or ABSENT: (n, count).

    Half are the nearest, and the others are thinned out from farther away. Without those a smooth
    correlation is cut short, and large patterns are trusted too much (Stein, Chi and Welty 2004, Journal
    of the Royal Statistical Society B 66).
    """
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
