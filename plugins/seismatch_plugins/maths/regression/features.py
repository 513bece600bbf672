"""The functions of the scalars z on which the data are regressed.

They come in four blocks, and the runs decide how much each counts: the scores, the physical values, waves
along single scores, and waves across several. A score is z, except that all z with the same physical value,
as of a discrete scalar, have their mean as their score. The waves cos(ω · score + φ) are random Fourier
features (Rahimi and Recht 2007), whose sums can follow any smooth bend.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

GRID = np.linspace(-8, 8, 641)
SPACING, DENSITY = GRID[1] - GRID[0], np.exp(-(GRID**2) / 2)
JOINED = 3  # The most scalars in one wave.


@dataclass(frozen=True, eq=False)
class Features:
    tables: Array
    """Each scalar's score and its standardized physical value on GRID: (2, scalars, points)."""
    jumps: Array
    """For each interval of GRID, how far into it the value jumps, or NaN: (scalars, points − 1)."""
    frequencies: Array
    """ω, of shape (scalars, waves)."""
    phases: Array

    @classmethod
    def of(cls, physical: Callable[[Array], Array], count: int, waves: int, length: float) -> "Features":
        """`waves` is the number of each kind. `length` is that of their bends, in the Gaussian space."""
        if not count:
            return cls(
                np.zeros((2, 0, len(GRID))), np.zeros((0, len(GRID) - 1)), np.zeros((0, 0)), np.zeros(0)
            )
        values = physical(np.tile(GRID[:, None], count)).T
        levels = np.cumsum(np.diff(values, prepend=values[:, :1]) != 0, axis=1)
        scores = [(np.bincount(each, DENSITY * GRID) / np.bincount(each, DENSITY))[each] for each in levels]
        jumps = _jumps(physical, values)
        # A wide lognormal's far tail would otherwise make up all of its variance.
        values = values.clip(*np.quantile(values[:, np.abs(GRID) <= 5], (0, 1), axis=1, keepdims=True))
        values = values - np.average(values, axis=1, weights=DENSITY, keepdims=True)
        spread = np.sqrt(np.average(values**2, axis=1, weights=DENSITY, keepdims=True))

        rng = np.random.default_rng(0)
        alone = np.arange(count)[:, None] == np.arange(waves) % count
        together = rng.random((count, waves)).argsort(axis=0) < JOINED
        frequencies = np.hstack([alone, together]) * rng.standard_normal((count, 2 * waves)) / length
        tables = np.array([scores, values / np.where(spread > 0, spread, 1.0)])
        return cls(tables, jumps, frequencies, rng.uniform(0, 2 * np.pi, 2 * waves))

    @property
    def blocks(self) -> tuple[int, int, int, int]:
        """The size of each."""
        return len(self.jumps), len(self.jumps), len(self.phases) // 2, len(self.phases) // 2

    @property
    def is_discrete(self) -> bool:
        """Whether any scalar is, within 5 standard deviations."""
        return bool(np.isfinite(self.jumps[:, np.abs(GRID[1:]) < 5]).any())

    def at(self, z: Array) -> Array:
        """From (n, scalars) to (n, features)."""
        scores, physical = self._looked_up(z)[0]
        return np.hstack([scores, physical, np.cos(scores @ self.frequencies + self.phases)])

    def gradient(self, z: Array, weights: Array) -> Array:
        """Of each row's sum of features under its `weights`, (n, features). The shape is that of z."""
        own, physical, waves = np.hsplit(weights, np.cumsum(self.blocks[:2]))
        (scores, _), slopes = self._looked_up(z)
        sines = np.sin(scores @ self.frequencies + self.phases)
        return (own - (waves * sines) @ self.frequencies.T) * slopes[0] + physical * slopes[1]

    def mean_jacobian(self, z: Array) -> Array:
        """(scalars, features)."""
        (scores, _), slopes = self._looked_up(z)
        waves = -self.frequencies * (slopes[0].T @ np.sin(scores @ self.frequencies + self.phases)) / len(z)
        return np.hstack([*map(np.diag, slopes.mean(axis=1)), waves])

    def _looked_up(self, z: Array) -> tuple[Array, Array]:
        """Both tables' values, and their slopes: (2, n, scalars) each."""
        position, scalars = ((z - GRID[0]) / SPACING).clip(0, len(GRID) - 1.001), np.arange(len(self.jumps))
        below = position.astype(int)
        low, jumps = self.tables[:, scalars, below], self.jumps[scalars, below]
        rise, smooth = self.tables[:, scalars, below + 1] - low, np.isnan(jumps)
        return low + rise * np.where(
            smooth, position - below, position - below >= jumps
        ), rise * smooth / SPACING


def _jumps(physical: Callable[[Array], Array], values: Array) -> Array:
    """A jump is a change between two flat intervals. Bisection finds its place."""
    changes = np.pad(np.diff(values) != 0, ((0, 0), (1, 1)))
    isolated = changes[:, 1:-1] & ~changes[:, :-2] & ~changes[:, 2:]
    shares = np.zeros(isolated.shape)
    for step in 0.5 ** np.arange(1, 31) if isolated.any() else ():
        shares += step * (values[:, :-1] == physical((GRID[:-1] + (shares + step) * SPACING).T).T)
    return np.where(isolated, shares, np.nan)
