"""Simple kriging: a Gaussian field of covariance C, given noisy values in a few cells.

With H picking those cells and the gain K = C Hᵀ (H C Hᵀ + errors²)⁻¹, the values v shift the mean by K v, and
leave the covariance (I − K H) C. C is only ever multiplied, so no array has the size of cells times values.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, StationaryField
from seismatch_plugins.maths.tiles import serial_blas


def correlations_among(source: StationaryField, mask: Array, chosen: Array) -> Array:
    """Of these among the cells that `mask` marks. Two corners of the box show every lag between them."""
    corners = np.zeros((2, *mask.shape))
    corners[0, 0, 0, 0] = corners[1, 0, 0, -1] = 1
    with serial_blas():
        ahead, behind = source.covariance_product(corners)
    by_lag, cells = np.dstack([ahead, behind[..., :-1]]), np.argwhere(mask)[chosen]
    found = np.empty((len(cells), len(cells)))
    for row, cell in zip(found, cells, strict=True):
        k, j, i = (cells - cell).T
        row[:] = by_lag[np.abs(k), np.abs(j), np.where(j < 0, -i, i)]
    return found


@dataclass(frozen=True, eq=False)
class Kriging:
    """Its methods take and give a vector in each row. Terms cancel near the cells, so they use float64."""

    unconditioned: Callable[[Array], Array]
    """The product with C."""
    size: int
    known: Array
    """The positions of the values among the field's cells."""
    error: float
    inverse: Array
    """(H C Hᵀ + errors²)⁻¹."""

    def interpolated(self, values: Array) -> Array:
        """K v."""
        # Runs are stored by their inputs, down to the last bit.
        with serial_blas():
            return self.unconditioned(self._weights(values))

    def freed(self, vectors: Array) -> Array:
        """(I − K H) v."""
        return vectors - self.interpolated(vectors[:, self.known])

    def freed_adjoint(self, vectors: Array) -> Array:
        return vectors - self._weights(self.unconditioned(vectors.astype(float))[:, self.known])

    def product(self, vectors: Array) -> Array:
        """With the covariance that is left."""
        return self.freed(self.unconditioned(vectors.astype(float))).astype(vectors.dtype)

    def conditioned(self, draw: Array, rng: Generator) -> Array:
        """From one draw with the covariance C, one with the covariance that is left."""
        seen = draw[self.known] + self.error * rng.standard_normal(len(self.known))
        return draw - self.interpolated(seen[None])[0]

    def _weights(self, values: Array) -> Array:
        weights = np.zeros((len(values), self.size))
        weights[:, self.known] = values @ self.inverse
        return weights
