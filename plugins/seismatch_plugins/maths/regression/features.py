"""The functions f(z) of the scalars z on which the data are regressed.

They come in four blocks, and the runs decide how much each counts: z itself, the physical values, waves along
single scalars, and waves across several. The waves cos(ω · z + φ) are random Fourier features (Rahimi and
Recht 2007), whose sums can follow any smooth bend.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

GRID = np.linspace(-8, 8, 641)
JOINED = 3  # The most scalars in one wave.


@dataclass(frozen=True, eq=False)
class Features:
    table: Array
    """Each scalar's standardized physical value on GRID: (scalars, points)."""
    frequencies: Array
    """ω, of shape (scalars, waves)."""
    phases: Array

    @classmethod
    def of(cls, physical: Callable[[Array], Array], count: int, waves: int, length: float) -> "Features":
        """`waves` is the number of each kind. `length` is that of their bends, in the Gaussian space."""
        if not count:
            return cls(np.zeros((0, len(GRID))), np.zeros((0, 0)), np.zeros(0))
        values, density = physical(np.tile(GRID[:, None], count)).T, np.exp(-(GRID**2) / 2)
        # A wide lognormal's far tail would otherwise make up all of its variance.
        values = values.clip(*np.quantile(values[:, np.abs(GRID) <= 5], (0, 1), axis=1, keepdims=True))
        values = values - np.average(values, axis=1, weights=density, keepdims=True)
        spread = np.sqrt(np.average(values**2, axis=1, weights=density, keepdims=True))

        rng = np.random.default_rng(0)
        alone = np.arange(count)[:, None] == np.arange(waves) % count
        together = rng.random((count, waves)).argsort(axis=0) < JOINED
        frequencies = np.hstack([alone, together]) * rng.standard_normal((count, 2 * waves)) / length
        return cls(
            values / np.where(spread > 0, spread, 1.0), frequencies, rng.uniform(0, 2 * np.pi, 2 * waves)
        )

    @property
    def blocks(self) -> tuple[int, int, int, int]:
        """The size of each."""
        return len(self.table), len(self.table), len(self.phases) // 2, len(self.phases) // 2

    def at(self, z: Array) -> Array:
        """From (n, scalars) to (n, features)."""
        return np.hstack([z, self._physical(z)[0], np.cos(z @ self.frequencies + self.phases)])

    def gradient(self, z: Array, weights: Array) -> Array:
        """Of each row's sum of features under its `weights`, (n, features). The shape is that of z."""
        own, physical, waves = np.hsplit(weights, np.cumsum(self.blocks[:2]))
        sines = np.sin(z @ self.frequencies + self.phases)
        return own + physical * self._physical(z)[1] - (waves * sines) @ self.frequencies.T

    def mean_jacobian(self, z: Array) -> Array:
        """(scalars, features)."""
        slopes, sines = self._physical(z)[1].mean(axis=0), np.sin(z @ self.frequencies + self.phases)
        return np.hstack([np.eye(len(slopes)), np.diag(slopes), -self.frequencies * sines.mean(axis=0)])

    def _physical(self, z: Array) -> tuple[Array, Array]:
        """With their slopes."""
        spacing, scalars = GRID[1] - GRID[0], np.arange(len(self.table))
        position = ((z - GRID[0]) / spacing).clip(0, len(GRID) - 1.001)
        below = position.astype(int)
        low = self.table[scalars, below]
        rise = self.table[scalars, below + 1] - low
        return low + rise * (position - below), rise / spacing
