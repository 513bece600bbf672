"""Gaussian mixtures by expectation-maximization. Points are standardized, (points, inputs)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seismatch_plugins.maths.kernel_layout import k_means, nearest

Array = NDArray[Any]
ROUNDS, STARTS, LEAST_VARIANCE = 30, 3, 1e-6
LEAST_POINTS = 20  # Distinct ones in a mode. A few, or one repeated, always look like a sharp mode.


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: Array
    means: Array
    covariances: Array

    @classmethod
    def weighted(cls, points: Array, membership: Array) -> "Mixture":
        sizes = membership.sum(axis=0) + 1e-9
        means = membership.T @ points / sizes[:, None]
        offsets = points[:, None] - means
        covariances = np.einsum("nk,nki,nkj->kij", membership, offsets, offsets) / sizes[:, None, None]
        return cls(sizes / len(points), means, covariances + LEAST_VARIANCE * np.eye(points.shape[1]))

    def log_densities(self, points: Array) -> Array:
        """Of each point and component together, up to a constant."""
        offsets = points[:, None] - self.means
        distances = np.einsum("nki,kij,nkj->nk", offsets, np.linalg.inv(self.covariances), offsets)
        return np.log(self.shares) - (distances + np.linalg.slogdet(self.covariances)[1]) / 2

    def membership(self, points: Array) -> Array:
        logs = self.log_densities(points)
        return np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))

    def bic(self, points: Array) -> float:
        count, inputs = self.means.shape
        parameters = count * (1 + inputs + inputs * (inputs + 1) / 2)
        likelihood = np.logaddexp.reduce(self.log_densities(points), axis=1).sum()
        return float(parameters * np.log(len(points)) - 2 * likelihood)


def fit_mixture(points: Array, counts: range, rng: Generator) -> Mixture:
    """The best by the Bayesian information criterion, among these numbers of components."""

    def fitted(count: int) -> Mixture:
        centres = k_means(points, count, rng)
        mixture = Mixture.weighted(points, np.eye(len(centres))[nearest(points, centres)[:, 0]])
        for _ in range(ROUNDS):
            mixture = Mixture.weighted(points, mixture.membership(points))
        return mixture

    def credible(mixture: Mixture) -> bool:
        labels = mixture.membership(distinct).argmax(axis=1)
        return bool(np.bincount(labels, minlength=len(mixture.shares)).min() >= LEAST_POINTS)

    distinct = np.unique(points, axis=0)
    mixtures = [fitted(count) for count in counts for _ in range(STARTS)]
    return min([*mixtures[:STARTS], *filter(credible, mixtures[STARTS:])], key=lambda each: each.bic(points))
