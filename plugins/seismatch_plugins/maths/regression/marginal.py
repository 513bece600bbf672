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

SIZES = np.geomspace(0.02, 20, 61)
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
    """For each group, the factor with which its size adds to this one's, in squares."""

    @classmethod
    def of(cls, weights: int, doubt: float, least: float, along_with: Array) -> "Sizes":
        # Every order of magnitude below the guess is as likely as any other. Above it, the tail is Cauchy's.
        chances = 1 / (1 + SIZES**2)
        values, chances = np.r_[NEGLIGIBLE, SIZES], np.r_[1 - doubt, doubt * chances / chances.sum()]
        return cls(weights, np.hypot(values, least)[chances > 0], chances[chances > 0], along_with)

    def given(self, H: Array, g: Array, others: Array) -> "Sizes":
        """The posterior under the likelihood exp(−½ ξᵀ H ξ − gᵀ ξ). `others` holds all groups' sizes."""
        values = np.hypot(self.values, np.linalg.norm(self.along_with * others))
        curvatures, axes = np.linalg.eigh(H)
        spread = 1 + np.outer(values**2, curvatures.clip(0))
        logs = np.sum(np.outer(values, g @ axes) ** 2 / spread - np.log(spread), axis=1) / 2
        chances = self.chances * np.exp(logs - logs.max())
        return replace(self, values=values, chances=chances / chances.sum())

    @property
    def typical(self) -> float:
        return float(np.sqrt(self.chances @ self.values**2))

    def spread_over(self, members: int, rng: Generator) -> Array:
        """A draw for each, from evenly spaced quantiles."""
        return self.values[
            np.searchsorted(np.cumsum(self.chances), (rng.permutation(members) + 0.5) / members)
        ]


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
        groups = np.repeat(np.arange(len(self.sizes)), np.array([each.weights for each in self.sizes], int))
        sizes, z = self._size_posteriors(start, groups, f, xi), start
        if start.shape[1]:
            typical = np.array([each.typical for each in sizes])[groups]
            gain = np.linalg.solve(self.H[xi, xi] + np.diag(typical**-2.0), self.H[xi, f])
            H, g = self.H[f, f] - self.H[f, xi] @ gain, self.g[:, f] - self.g[:, xi] @ gain
            z = scalars.sample(start, self.features, self.precision, H, g, rng)
        sampled = self.features.at(z)

        drawn = np.reshape([each.spread_over(len(start), rng) for each in sizes], (-1, len(start))).T
        weights = rng.standard_normal((len(start), len(groups)))
        weights -= weights.mean(axis=0)
        pulls = self.g[:, xi] + sampled @ self.H[f, xi]
        for row, own, pull in zip(weights, drawn[:, groups], pulls, strict=True):
            curvatures, axes = np.linalg.eigh(self.H[xi, xi] * np.outer(own, own))
            curvatures = 1 + curvatures.clip(0)
            row[:] = own * (axes @ (row @ axes / np.sqrt(curvatures) - (own * pull) @ axes / curvatures))
        return z, np.hstack([sampled, weights])

    def _size_posteriors(self, start: Array, groups: Array, f: slice, xi: slice) -> list[Sizes]:
        """For this, the features are taken as linear in the scalars."""
        jacobian = self.features.mean_jacobian(start).T
        at_zero = self.features.at(start).mean(axis=0) - jacobian @ start.mean(axis=0)
        g = self.g.mean(axis=0) + at_zero @ self.H[f]
        coupling = jacobian.T @ self.H[f, xi]
        gain = np.linalg.solve(self.precision + jacobian.T @ self.H[f, f] @ jacobian, coupling)
        H, g = self.H[xi, xi] - coupling.T @ gain, g[xi] - g[f] @ jacobian @ gain
        found, typical = list(self.sizes), np.array([each.typical for each in self.sizes])
        # Each group in turn, with the others integrated out at their sizes so far.
        for group in [
            n for n, each in enumerate(self.sizes) if len(each.values) > 1 or each.along_with.any()
        ] * SWEEPS:
            own, others = groups == group, groups != group
            precision = H[others][:, others] + np.diag(typical[groups[others]] ** -2.0)
            gain = np.linalg.solve(precision, H[others][:, own])
            found[group] = self.sizes[group].given(
                H[own][:, own] - H[own][:, others] @ gain, g[own] - g[others] @ gain, typical
            )
            typical[group] = found[group].typical
        return found
