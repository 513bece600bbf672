"""θ as the regression smoother takes it: whitened, and with sensitivities that are probed, not regressed."""

from dataclasses import dataclass

import numpy as np

from seismatch.api import Array, Ensemble, Problem, ScalablePrior
from seismatch_plugins.maths.regression.marginal import Sizes

PROBES, FEWEST_PROBES = 6, 24  # Members on which each axis is probed, and each group.
PROBE_SIZE = 0.1  # In prior standard deviations.


@dataclass(frozen=True, eq=False)
class Axes:
    """A group of θ as mean + root ξ, where ξ is standard normal times the size that `prior` describes."""

    mean: Array
    prior: ScalablePrior
    inverse: Array

    @classmethod
    def of(cls, problem: Problem, name: str) -> "Axes":
        first = problem.prior.parameters[name]
        if prior := problem.scalable.get(name):
            return cls(np.zeros(first.shape[1]), prior, np.linalg.pinv(prior.root))
        # θ comes in the residual's own units, which may differ within a group.
        spread = np.where(np.ptp(first, axis=0) > 0, first.std(axis=0, ddof=1), np.inf)
        _, s, V = np.linalg.svd((first - first.mean(axis=0)) / spread / np.sqrt(len(first) - 1), False)
        s, V = s[s > 1e-5], V[s > 1e-5]
        root = (V * s[:, None] * np.where(np.isfinite(spread), spread, 0)).T
        return cls(first.mean(axis=0), ScalablePrior(root, doubt=0, least=1), V / s[:, None] / spread)

    @property
    def rank(self) -> int:
        return len(self.inverse)

    def whitened(self, values: Array) -> Array:
        return (values - self.mean) @ self.inverse.T

    def values(self, whitened: Array) -> Array:
        return self.mean + whitened @ self.prior.root.T


def size_priors(groups: dict[str, Axes]) -> list[Sizes]:
    return [
        Sizes.of(
            each.rank,
            each.prior.doubt,
            each.prior.least,
            np.array([each.prior.along_with.get(name, 0.0) for name in groups]),
        )
        for each in groups.values()
    ]


def probed(
    problem: Problem, ensemble: Ensemble, axes: dict[str, Axes], labels: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """For each axis, the members' mean sensitivity, (axes, data), and its gain, (axes, PROBES, labels).

    The gain is the slope of the logarithm of the members' spread, in the data that share a label. It is how
    fast the axis makes those data more sensitive to everything else. Each probe gives its own estimate. That
    of a held group is 0, since it only undoes the gain of the geology that the group stands in for.
    """
    count, misfit = len(ensemble.members), ensemble.misfit
    variances = np.bincount(labels, misfit.var(axis=0, ddof=1))
    total, turn, order = sum(each.rank for each in axes.values()), 0, rng.permutation(count)
    sensitivities, gains = (
        np.zeros((total, misfit.shape[1]), np.float32),
        np.zeros((total, PROBES, len(variances))),
    )
    steps = (
        (name, step, each.rank) for name, each in axes.items() for step in PROBE_SIZE * each.prior.root.T
    )
    for row, (name, step, rank) in enumerate(steps):
        size = min(max(PROBES, FEWEST_PROBES // rank), count)
        chosen, turn = np.sort(order[(turn + np.arange(size)) % count]), turn + size
        some = ensemble.only([ensemble.members[index] for index in chosen])
        slopes = (problem.probe(some, {name: some.parameters[name] + step}) - some.misfit) / PROBE_SIZE
        sensitivities[row] = mean = slopes.mean(axis=0)
        products = (slopes - mean) * (some.misfit - some.misfit.mean(axis=0)) * size / (size - 1)
        for number, own in enumerate(() if name in problem.held else gains[row]):
            covariances = np.bincount(labels, products[number % size :: PROBES].mean(axis=0))
            np.divide(covariances, variances, out=own, where=variances > 0)
    return sensitivities, gains
