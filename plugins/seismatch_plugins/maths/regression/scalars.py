"""Sampling the scalars' posterior, when the data are linear in their Gaussian and their physical values.

With the features f(z) = (z, the standardized physical values), member j's scalars have the density

    exp(−½ zᵀ C⁻¹ z − ½ fᵀ H f − g_jᵀ f)

which follows bounds and skew that a Gaussian cannot. It is sampled by Hamiltonian Monte Carlo (Neal 2011,
arXiv:1206.1901), which costs no simulation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]

GRID = np.linspace(-8, 8, 641)
CHAINS = 8  # For each member. One of them is picked.
TRAJECTORIES, LEAPS = 40, 5
# Each chain draws its own size, since the curvature varies from a bound to the middle.
SHORTEST_LEAP, LONGEST_LEAP = 0.03, 1.2


@dataclass(frozen=True, eq=False)
class Features:
    table: Array
    """Each scalar's standardized physical value on GRID: (scalars, points)."""

    @classmethod
    def of(cls, physical: Callable[[Array], Array], count: int) -> "Features":
        values, density = physical(np.tile(GRID[:, None], count)).T, np.exp(-(GRID**2) / 2)
        # A wide lognormal's far tail would otherwise make up all of its variance.
        values = values.clip(*np.quantile(values[:, np.abs(GRID) <= 5], (0, 1), axis=1, keepdims=True))
        values = values - np.average(values, axis=1, weights=density, keepdims=True)
        spread = np.sqrt(np.average(values**2, axis=1, weights=density, keepdims=True))
        return cls(values / np.where(spread > 0, spread, 1.0))

    def at(self, z: Array) -> tuple[Array, Array]:
        """The physical features and their slopes, at z of shape (n, scalars)."""
        spacing, scalars = GRID[1] - GRID[0], np.arange(len(self.table))
        position = ((z - GRID[0]) / spacing).clip(0, len(GRID) - 1.001)
        below = position.astype(int)
        low = self.table[scalars, below]
        rise = self.table[scalars, below + 1] - low
        return low + rise * (position - below), rise / spacing


def sample(start: Array, features: Features, precision: Array, H: Array, g: Array, rng: Generator) -> Array:
    """One draw for each member, from chains that begin at `start`, (members, scalars). `precision` is C⁻¹."""
    count = start.shape[1]
    z, g = np.repeat(start, CHAINS, axis=0), np.repeat(g, CHAINS, axis=0)

    def potential(z: Array) -> tuple[Array, Array]:
        physical, slopes = features.at(z)
        f, pull = np.hstack([z, physical]), z @ precision
        force = f @ H + g
        energy = (np.sum(z * pull, axis=1) + np.sum(f * (force + g), axis=1)) / 2
        return energy, pull + force[:, :count] + force[:, count:] * slopes

    energy, gradient = potential(z)
    for _ in range(TRAJECTORIES):
        jacobian = np.hstack([np.eye(count), np.diag(features.at(z)[1].mean(axis=0))])
        curvatures, axes = np.linalg.eigh(precision + jacobian @ H @ jacobian.T)
        root = axes / np.sqrt(curvatures) @ axes.T
        size = SHORTEST_LEAP * (LONGEST_LEAP / SHORTEST_LEAP) ** rng.random((len(z), 1))
        momentum = rng.standard_normal(z.shape)
        before, trial, trial_gradient = energy + np.sum(momentum**2, axis=1) / 2, z, gradient
        for _ in range(LEAPS):
            momentum = momentum - size / 2 * trial_gradient @ root
            trial = trial + size * momentum @ root
            trial_energy, trial_gradient = potential(trial)
            momentum = momentum - size / 2 * trial_gradient @ root
        accepted = np.log(rng.random(len(z))) < before - trial_energy - np.sum(momentum**2, axis=1) / 2
        z[accepted], energy[accepted] = trial[accepted], trial_energy[accepted]
        gradient[accepted] = trial_gradient[accepted]
    return _balanced(z, features)


def _balanced(z: Array, features: Features) -> Array:
    """One chain of each member, picked so that means and variances stay near those of all chains."""
    values = np.hstack([z, features.at(z)[0]])
    moments = _standardized(np.hstack([values, _standardized(values) ** 2])).reshape(
        -1, CHAINS, 2 * values.shape[1]
    )
    chosen, members = np.zeros(len(moments), int), np.arange(len(moments))
    for member in members:
        others = moments[members, chosen].sum(axis=0) - moments[member, chosen[member]]
        chosen[member] = np.argmin(np.sum((others + moments[member]) ** 2, axis=1))
    return z[members * CHAINS + chosen]


def _standardized(values: Array) -> Array:
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
