"""Simple kriging: a Gaussian field of covariance C, given noisy values in a few cells.

With H picking those cells and A = H C Hᵀ + errors², the values v shift the mean by C Hᵀ A⁻¹ v, and leave the
covariance C − C Hᵀ A⁻¹ H C. C is only ever multiplied, so no array has the size of cells times values.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from seismatch.api import Array

AT_A_TIME = 32


@dataclass(frozen=True, eq=False)
class Kriging:
    unconditioned: Callable[[Array], Array]
    """C times each row."""
    size: int
    known: Array
    """The positions of the values among the field's cells."""
    errors: Array
    inverse: Array
    """A⁻¹."""

    @classmethod
    def of(cls, unconditioned: Callable[[Array], Array], size: int, known: Array, errors: Array) -> "Kriging":
        parts = np.array_split(known, -(-len(known) // AT_A_TIME))
        units = (np.equal.outer(part, np.arange(size)).astype(float) for part in parts)
        A = np.vstack([unconditioned(each)[:, known] for each in units]) + np.diag(errors**2)
        return cls(unconditioned, size, known, errors, np.linalg.inv(A))

    def interpolated(self, values: Array) -> Array:
        """C Hᵀ A⁻¹ times each row."""
        weights = np.zeros((len(values), self.size))
        weights[:, self.known] = values @ self.inverse
        return self.unconditioned(weights)

    def surprises(self, values: Array) -> Array:
        """How far each value lies from what the others predict of it, in standard deviations."""
        return self.inverse @ values / np.sqrt(self.inverse.diagonal())

    def conditioned(self, draw: Array, rng: Generator) -> Array:
        """From a draw with the covariance C, one with the covariance that is left."""
        seen = draw[self.known] + self.errors * rng.standard_normal(len(self.known))
        return draw - self.interpolated(seen[None])[0]

    def product(self, vectors: Array) -> Array:
        """With the covariance that is left. Near the cells its terms cancel, so this is in float64."""
        whole = self.unconditioned(vectors.astype(float))
        return (whole - self.interpolated(whole[:, self.known])).astype(vectors.dtype)
