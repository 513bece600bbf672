"""The posterior of the few unknowns that are sampled, with all others integrated out.

They are u = (f(z), ξ): the features of the scalars z, and the whitened weights ξ of the model error. Member j
sees the data through exp(−½ uᵀ H u − g_jᵀ u). The weights' prior is N(0, s² I), and their size s is unknown.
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


@dataclass(frozen=True, eq=False)
class Marginal:
    H: Array
    g: Array
    """(members, unknowns)."""
    features: Features
    precision: Array
    """Of the scalars' prior."""

    def sample(self, start: Array, rng: Generator) -> tuple[Array, float]:
        """Each member's u, and s. `start` holds the members' current scalars."""
        f, xi = slice(count := sum(self.features.blocks)), slice(count, None)
        size = self._size(start, f, xi)
        curvatures, axes = np.linalg.eigh(self.H[xi, xi])
        root = axes / np.sqrt(curvatures.clip(0) + size**-2)
        covariance, sampled = root @ root.T, np.zeros((len(start), 0))
        if start.shape[1]:
            gain = covariance @ self.H[xi, f]
            H, g = self.H[f, f] - self.H[f, xi] @ gain, self.g[:, f] - self.g[:, xi] @ gain
            z = scalars.sample(start, self.features, self.precision, H, g, rng)
            sampled = self.features.at(z)
        noise = rng.standard_normal((len(start), len(root)))
        weights = (noise - noise.mean(axis=0)) @ (root @ axes.T) - (
            self.g[:, xi] + sampled @ self.H[f, xi]
        ) @ covariance
        return np.hstack([sampled, weights]), size

    def _size(self, start: Array, f: slice, xi: slice) -> float:
        """The root of the posterior mean of s². For this, the features are taken as linear in the scalars."""
        jacobian = self.features.mean_jacobian(start).T
        at_zero = self.features.at(start).mean(axis=0) - jacobian @ start.mean(axis=0)
        g = self.g.mean(axis=0) + at_zero @ self.H[f]
        coupling = jacobian.T @ self.H[f, xi]
        gain = np.linalg.solve(self.precision + jacobian.T @ self.H[f, f] @ jacobian, coupling)
        curvatures, axes = np.linalg.eigh(self.H[xi, xi] - coupling.T @ gain)
        pull, spread = (g[xi] - g[f] @ jacobian @ gain) @ axes, 1 + np.outer(SIZES**2, curvatures.clip(0))
        logs = LOG_PRIOR + np.sum(np.outer(SIZES, pull) ** 2 / spread - np.log(spread), axis=1) / 2
        return float(np.sqrt(np.average(SIZES**2, weights=np.exp(logs - logs.max()))))
