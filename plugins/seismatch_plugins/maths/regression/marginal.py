"""The posterior of the few unknowns that are sampled, with all others integrated out.

They are u = (f(z), ξ): the features of the scalars z, and the whitened weights ξ of the model error. Member j
sees the data through exp(−½ uᵀ H u − g_jᵀ u). Each group of weights has the prior N(0, s² I), with its own
unknown size s.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seismatch_plugins.maths.regression import scalars
from seismatch_plugins.maths.regression.features import Features

Array = NDArray[Any]

SIZES = np.geomspace(0.02, 20, 61)
# Every order of magnitude below the guess is as likely as any other. Above it, the tail is Cauchy's.
LOG_PRIOR = -np.log1p(SIZES**2)
SWEEPS = 5


@dataclass(frozen=True, eq=False)
class Marginal:
    H: Array
    g: Array
    """(members, unknowns)."""
    features: Features
    precision: Array
    """Of the scalars' prior."""
    groups: Array
    """For each weight, the number of its group."""

    def sample(self, start: Array, rng: Generator) -> tuple[Array, Array, Array]:
        """The members' z and u, and each group's median s. `start` holds their current z."""
        f, xi = slice(count := sum(self.features.blocks)), slice(count, None)
        chances = self._size_posteriors(start, f, xi)
        sizes, z = np.sqrt(chances @ SIZES**2), start
        if start.shape[1]:
            gain = np.linalg.solve(self.H[xi, xi] + np.diag(sizes[self.groups] ** -2.0), self.H[xi, f])
            H, g = self.H[f, f] - self.H[f, xi] @ gain, self.g[:, f] - self.g[:, xi] @ gain
            z = scalars.sample(start, self.features, self.precision, H, g, rng)
        sampled = self.features.at(z)

        # Each member draws its own sizes, spread evenly over their posteriors.
        drawn = np.empty((len(start), len(sizes)))
        for own, chance in zip(drawn.T, chances, strict=True):
            own[:] = np.interp(
                (rng.permutation(len(own)) + 0.5) / len(own), np.cumsum(chance) - chance / 2, SIZES
            )
        weights = rng.standard_normal((len(start), len(self.groups)))
        weights -= weights.mean(axis=0)
        for row, own, pull in zip(weights, drawn, self.g[:, xi] + sampled @ self.H[f, xi], strict=True):
            curvatures, axes = np.linalg.eigh(self.H[xi, xi] + np.diag(own[self.groups] ** -2.0))
            curvatures = curvatures.clip(SIZES[-1] ** -2)
            row[:] = axes @ (row @ axes / np.sqrt(curvatures) - pull @ axes / curvatures)
        return z, np.hstack([sampled, weights]), np.median(drawn, axis=0)

    def _size_posteriors(self, start: Array, f: slice, xi: slice) -> Array:
        """Of shape (groups, SIZES). For this, the features are taken as linear in the scalars."""
        jacobian = self.features.mean_jacobian(start).T
        at_zero = self.features.at(start).mean(axis=0) - jacobian @ start.mean(axis=0)
        g = self.g.mean(axis=0) + at_zero @ self.H[f]
        coupling = jacobian.T @ self.H[f, xi]
        gain = np.linalg.solve(self.precision + jacobian.T @ self.H[f, f] @ jacobian, coupling)
        H, g = self.H[xi, xi] - coupling.T @ gain, g[xi] - g[f] @ jacobian @ gain
        sizes = np.ones(self.groups.max(initial=-1) + 1)
        chances = np.zeros((len(sizes), len(SIZES)))
        # Each group in turn, with the others integrated out at their sizes so far.
        for group in np.tile(np.arange(len(sizes)), SWEEPS):
            own, others = self.groups == group, self.groups != group
            precision = H[others][:, others] + np.diag(sizes[self.groups[others]] ** -2.0)
            gain = np.linalg.solve(precision, H[others][:, own])
            chances[group] = _posterior(H[own][:, own] - H[own][:, others] @ gain, g[own] - g[others] @ gain)
            sizes[group] = np.sqrt(chances[group] @ SIZES**2)
        return chances


def _posterior(H: Array, g: Array) -> Array:
    curvatures, axes = np.linalg.eigh(H)
    spread = 1 + np.outer(SIZES**2, curvatures.clip(0))
    logs = LOG_PRIOR + np.sum(np.outer(SIZES, g @ axes) ** 2 / spread - np.log(spread), axis=1) / 2
    chances = np.exp(logs - logs.max())
    return chances / chances.sum()
