"""Sampling the scalars' posterior, when the data are linear in their features f(z).

Member j's scalars have the density

    exp(−½ zᵀ C⁻¹ z − ½ fᵀ H f − g_jᵀ f)

which follows bounds, skew and bends that a Gaussian cannot. It is sampled by Hamiltonian Monte Carlo (Neal
2011, arXiv:1206.1901), which costs no simulation.
"""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seismatch_plugins.maths.regression.features import Features

Array = NDArray[Any]

CHAINS = 8  # For each member. One of them is picked.
TRAJECTORIES, LEAPS = 40, 5
# Each chain draws its own size, since the curvature varies from a bound to the middle.
SHORTEST_LEAP, LONGEST_LEAP = 0.03, 1.2


def sample(start: Array, features: Features, precision: Array, H: Array, g: Array, rng: Generator) -> Array:
    """One draw for each member, from chains that begin at `start`, (members, scalars). `precision` is C⁻¹."""
    z, g = np.repeat(start, CHAINS, axis=0), np.repeat(g, CHAINS, axis=0)

    def potential(z: Array) -> tuple[Array, Array]:
        f, pull = features.at(z), z @ precision
        force = f @ H + g
        energy = (np.sum(z * pull, axis=1) + np.sum(f * (force + g), axis=1)) / 2
        return energy, pull + features.gradient(z, force)

    energy, gradient = potential(z)
    # Within one mode, energies differ by about the root of the number of scalars.
    margin = 4 + 3 * np.sqrt(start.shape[1])
    for trajectory in range(TRAJECTORIES):
        if 2 * trajectory < TRAJECTORIES:
            # A chain that is caught in a hollow far above the others starts again from one of them.
            others = rng.permutation(z)
            z = np.where((potential(others)[0] < energy - margin)[:, None], others, z)
            energy, gradient = potential(z)
        # The difference of two other chains leads from one mode to another (ter Braak 2006).
        trial = z + rng.permutation(z) - rng.permutation(z)
        z = np.where((np.log(rng.random(len(z))) < energy - potential(trial)[0])[:, None], trial, z)
        energy, gradient = potential(z)
        jacobian = features.mean_jacobian(z)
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
    values = features.at(z)[:, : sum(features.blocks[:2])]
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
