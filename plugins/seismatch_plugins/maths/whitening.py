"""A matrix W with W P Wᵀ = I, for the correlation matrix P of some points.

For few points, W is the inverse of P's Cholesky factor. For many it starts from Vecchia's sparse
approximation V of that. M = V P Vᵀ is then near I, yet is far off for some patterns, with any
affordable number of neighbours. So

    W = q(M) V,    q(x) ≈ 1 / √x over the spectrum of M,

where the Chebyshev polynomial q takes one product with P for each degree.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg, spsolve_triangular

from seismatch_plugins.maths import vecchia
from seismatch_plugins.maths.layered_points import NEGLIGIBLE, CorrelationProduct, LayeredPoints
from seismatch_plugins.maths.tiles import serial_blas

Array = NDArray[Any]

DENSE_ENTRIES = 2500**2  # In all the Cholesky factors of one whitening.
ALWAYS_DENSE = 100  # Points, whose factor is no larger than a sparse one.
NEIGHBOURS = 60
TOLERANCE = 0.015  # Of the standard deviation of any combination of the whitened values.
SPECTRUM_MARGIN = 0.02
LANCZOS_STEPS = (30, 400)
HIGHEST_DEGREE = 200


@dataclass(frozen=True, eq=False)
class Cholesky:
    lower: Array

    @classmethod
    def of(cls, points: LayeredPoints) -> "Cholesky":
        lower = linalg.cholesky(points.matrix(points.coordinates).T, lower=True, overwrite_a=True)
        if lower.diagonal().min() ** 2 < NEGLIGIBLE:
            raise np.linalg.LinAlgError("some points determine another")
        lower[np.abs(lower) < NEGLIGIBLE**2] = 0
        return cls(lower)

    def apply(self, values: Array) -> Array:
        return linalg.solve_triangular(self.lower, values, lower=True, check_finite=False)

    def restore(self, whitened: Array) -> Array:
        return self.lower @ whitened


class RefinedVecchia:
    def __init__(self, points: LayeredPoints) -> None:
        coordinates = points.coordinates
        neighbours = vecchia.earlier_neighbours(coordinates, NEIGHBOURS)
        self.V: sparse.csr_array = vecchia.inverse_cholesky(coordinates, neighbours, points.matrix)
        self._product = CorrelationProduct(points)
        self.q = _inverse_root(*_spectrum(self._M, len(coordinates)))

    def apply(self, values: Array) -> Array:
        return self._refined(self.V @ values)

    def restore(self, whitened: Array) -> Array:
        refinement = LinearOperator(self.V.shape, self._refined, dtype=float)
        return spsolve_triangular(self.V, cg(refinement, whitened, rtol=1e-6)[0])

    def _M(self, values: Array) -> Array:
        return self.V @ self._product(self.V.T @ values)

    def _refined(self, values: Array) -> Array:
        """q(M) times the values, by the recurrence of Chebyshev's polynomials."""
        offset, scale = self.q.mapparms()
        total, before, term = self.q.coef[0] * values, np.zeros(len(values)), values
        for degree, coefficient in enumerate(self.q.coef[1:], 1):
            before, term = term, min(degree, 2) * (offset * term + scale * self._M(term)) - before
            total += coefficient * term
        return total


def _spectrum(product: Callable[[Array], Array], size: int) -> tuple[float, float]:
    """The least and the greatest eigenvalue of a symmetric matrix, by Lanczos's method.

    ARPACK gives no answer until it has told the least from its close neighbours, which is not needed here.
    """
    start = np.random.default_rng(0).standard_normal(size)
    before, vector, diagonal, beside = np.zeros(size), start / np.linalg.norm(start), [], [0.0]
    for steps in range(1, LANCZOS_STEPS[1]):
        rest = product(vector) - beside[-1] * before
        diagonal.append(rest @ vector)
        rest -= diagonal[-1] * vector
        low, high = linalg.eigvalsh_tridiagonal(diagonal, beside[1:])[[0, -1]]
        beside.append(float(np.linalg.norm(rest)))
        # The error of `low` falls as high / steps².
        if beside[-1] < 1e-6 or (steps >= LANCZOS_STEPS[0] and high / steps**2 < SPECTRUM_MARGIN * low):
            break
        before, vector = vector, rest / beside[-1]
    return low, high


def _inverse_root(low: float, high: float) -> Chebyshev:
    """Of the lowest degree that comes within the tolerance of 1 / √x between these two."""
    if low <= 0:
        raise np.linalg.LinAlgError("the correlation matrix is singular to rounding")
    if max(1 - low, high - 1) < 2 * TOLERANCE:
        return Chebyshev([1.0])
    low, high = low * (1 - SPECTRUM_MARGIN), high * (1 + SPECTRUM_MARGIN)
    x = low + (high - low) * np.sin(np.linspace(0, np.pi / 2, 4 * HIGHEST_DEGREE)) ** 2
    for degree in np.unique(np.geomspace(1, HIGHEST_DEGREE, 60).astype(int)):
        q = Chebyshev.fit(x, x**-0.5, degree, w=x**0.5)
        if np.abs(q(x) * x**0.5 - 1).max() < TOLERANCE:
            return q
    raise np.linalg.LinAlgError("the correlation matrix is nearly singular")


@dataclass(frozen=True, eq=False)
class IndependentSets:
    """W for sets of points that follow each other in the data, and share no error."""

    whitenings: Sequence[Cholesky | RefinedVecchia]
    ends: Array

    @classmethod
    def of(cls, sets: Sequence[LayeredPoints]) -> "IndependentSets":
        """Raises numpy.linalg.LinAlgError if P is singular to rounding. Equal sets share their W."""
        sizes, left = np.array([np.count_nonzero(each.mask) for each in sets]), DENSE_ENTRIES
        distinct: dict[bytes, Cholesky | RefinedVecchia] = {}
        keys = [each.coordinates.tobytes() for each in sets]
        with serial_blas():
            for size, key, points in zip(sizes, keys, sets, strict=True):
                if key in distinct:
                    continue
                if size <= ALWAYS_DENSE or size**2 <= left:
                    distinct[key], left = Cholesky.of(points), left - size**2
                else:
                    distinct[key] = RefinedVecchia(points)
        return cls([distinct[key] for key in keys], np.cumsum(sizes))

    def apply(self, values: Array) -> Array:
        with serial_blas():
            return np.concatenate([each.apply(own) for each, own in self._split(values)])

    def restore(self, whitened: Array) -> Array:
        with serial_blas():
            return np.concatenate([each.restore(own) for each, own in self._split(whitened)])

    def _split(self, values: Array) -> list[tuple[Cholesky | RefinedVecchia, Array]]:
        return list(zip(self.whitenings, np.split(values, self.ends[:-1]), strict=True))
