"""The posterior of the few unknowns that are sampled, with all others integrated out.

They are u = (f(z), ξ): the features of the scalars z, and the whitened weights ξ of the model error. Member j
sees the data through exp(−½ uᵀ H u − g_jᵀ u). Each group of weights has the prior N(0, s² I), with its own
unknown size s.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seismatch_plugins.maths.regression import scalars
from seismatch_plugins.maths.regression.features import Features

Array = NDArray[Any]

SIZES = np.geomspace(0.02, 200, 81)
NEGLIGIBLE = 1e-4
SWEEPS = 5


@dataclass(frozen=True, eq=False)
class Sizes:
    """The prior of a group's size s."""

    weights: int
    """How many the group has."""
    values: Array
    chances: Array
    along_with: Array
    """For each group, the factor with which its size, up to 1, adds to this one's in squares."""

    @classmethod
    def of(cls, weights: int, doubt: float, least: float, along_with: Array) -> "Sizes":
        # Every order of magnitude below the guess is as likely as any other. Larger ones are ever rarer.
        chances = 1 / (1 + SIZES**2)
        values, chances = np.r_[NEGLIGIBLE, SIZES], np.r_[1 - doubt, doubt * chances / chances.sum()]
        return cls(weights, np.hypot(values, least)[chances > 0], chances[chances > 0], along_with)

    def given(self, H: Array, g: Array, others: Array) -> "Sizes":
        """The posterior under the likelihood exp(−½ ξᵀ H ξ − gᵀ ξ), with a row of chances for each row of g.

        `others` holds all groups' sizes.
        """
        values = np.hypot(self.values, np.linalg.norm(self.along_with * others.clip(max=1)))
        curvatures, axes = np.linalg.eigh(H)
        spread = 1 + np.outer(curvatures.clip(0), values**2)
        logs = ((g @ axes) ** 2 @ (values**2 / spread) - np.log(spread).sum(axis=0)) / 2
        chances = self.chances * np.exp(logs - logs.max(axis=-1, keepdims=True))
        return replace(self, values=values, chances=chances / chances.sum(axis=-1, keepdims=True))

    @property
    def typical(self) -> float:
        return float(np.sqrt(self.chances @ self.values**2))

    def drawn(self, rng: Generator) -> Array:
        """One size for each row of chances, from evenly spaced quantiles."""
        quantiles = (rng.permutation(len(self.chances)) + 0.5) / len(self.chances)
        return self.values[np.sum(np.cumsum(self.chances, axis=1) < quantiles[:, None], axis=1)]


@dataclass(frozen=True, eq=False)
class Marginal:
    H: Array
    g: Array
    """(members, unknowns)."""
    features: Features
    precision: Array
    """Of the scalars' prior."""
    sizes: Sequence[Sizes]
    """For each group of weights, in their order."""

    def sample(self, start: Array, rng: Generator) -> tuple[Array, Array]:
        """The members' z and u. `start` holds their current z."""
        f, xi = slice(count := sum(self.features.blocks)), slice(count, None)
        groups, typical, z = self._groups, self._typical_sizes(start, f, xi), start
        if start.shape[1]:
            gain = np.linalg.solve(self.H[xi, xi] + np.diag(typical[groups] ** -2.0), self.H[xi, f])
            H, g = self.H[f, f] - self.H[f, xi] @ gain, self.g[:, f] - self.g[:, xi] @ gain
            z = scalars.sample(start, self.features, self.precision, H, g, rng)
        sampled = self.features.at(z)

        # A member's sizes must suit its scalars, whose effect its weights may have to make up for.
        g = self.g[:, xi].mean(axis=0) + sampled @ self.H[f, xi]
        sizes = [self._posterior(n, self.H[xi, xi], g, typical).drawn(rng) for n in range(len(self.sizes))]
        drawn = np.reshape(sizes, (-1, len(start))).T
        weights = rng.standard_normal((len(start), len(groups)))
        weights -= weights.mean(axis=0)
        pulls = self.g[:, xi] + sampled @ self.H[f, xi]
        for row, own, pull in zip(weights, drawn[:, groups], pulls, strict=True):
            curvatures, axes = np.linalg.eigh(self.H[xi, xi] * np.outer(own, own))
            curvatures = 1 + curvatures.clip(0)
            row[:] = own * (axes @ (row @ axes / np.sqrt(curvatures) - (own * pull) @ axes / curvatures))
        return z, np.hstack([sampled, weights])

    @property
    def _groups(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), np.array([each.weights for each in self.sizes], int))

    def _typical_sizes(self, start: Array, f: slice, xi: slice) -> Array:
        """For this, the features are taken as linear in the scalars."""
        jacobian = self.features.mean_jacobian(start).T
        at_zero = self.features.at(start).mean(axis=0) - jacobian @ start.mean(axis=0)
        g = self.g.mean(axis=0) + at_zero @ self.H[f]
        coupling = jacobian.T @ self.H[f, xi]
        gain = np.linalg.solve(self.precision + jacobian.T @ self.H[f, f] @ jacobian, coupling)
        H, g = self.H[xi, xi] - coupling.T @ gain, g[xi] - g[f] @ jacobian @ gain
        typical = np.array([each.typical for each in self.sizes])
        for group in list(range(len(self.sizes))) * SWEEPS:
            typical[group] = self._posterior(group, H, g, typical).typical
        return typical

    def _posterior(self, group: int, H: Array, g: Array, typical: Array) -> Sizes:
        """Of one group's size, with the other groups integrated out at their typical sizes."""
        own, others = self._groups == group, self._groups != group
        precision = H[others][:, others] + np.diag(typical[self._groups[others]] ** -2.0)
        gain = np.linalg.solve(precision, H[others][:, own])
        H, g = H[own][:, own] - H[own][:, others] @ gain, g[..., own] - g[..., others] @ gain
        return self.sizes[group].given(H, g, typical)
