"""Kernel ridge regression of several responses on the same runs, each with its own ridge.

A response b over the runs is taken as N(0, s (K + ρ I)), where K is the Gram matrix of the runs under the
prior of the sensitivities. s and ρ maximize that likelihood, the evidence (MacKay 1992, Neural Computation 4,
doi:10.1162/neco.1992.4.3.415). The runs are those of several ensembles of the same members, and each run
has a weight. An ensemble is centred on its own mean under the squares of those weights.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Relative to K's mean diagonal. Below the first, the rounding of a float32 Gram matrix would be fitted.
RIDGES = 10.0 ** np.arange(-6, 3.1, 0.25)
FITTING = 3.0  # A misfit within this many errors is never far.
TINY = 1e-200


@dataclass(frozen=True, eq=False)
class Ridge:
    basis: Array
    """The eigenvectors of the weighted K, times the weights of the runs: (runs, rank)."""
    inverses: Array
    """1 / (eigenvalue + ρ), of shape (rank, responses)."""
    duals: Array
    """α = (K + ρ I)⁻¹ b, of shape (runs, responses). The fit is K α."""
    scales: Array
    """s, for each response."""
    ensembles: int

    @classmethod
    def fit(cls, gram: Array, responses: Array, weights: Array) -> "Ridge":
        """`gram` is (runs, runs), `responses` (runs, responses), and `weights` (ensembles, members)."""
        (ensembles, members), by_run = weights.shape, weights.reshape(-1, 1)
        weighted = gram * by_run * by_run.T
        size = np.trace(weighted) / len(gram) or 1.0
        weighted /= size
        # Centring leaves each ensemble's mean as a null vector, which is no evidence. This sorts them first.
        for start, own in zip(range(0, len(gram), members), weights, strict=True):
            weighted[start : start + members, start : start + members] -= np.outer(own, own) / (own @ own)
        values, vectors = np.linalg.eigh(weighted)
        basis = vectors[:, ensembles:] * by_run
        seen, inverses = basis.T @ responses, 1 / (values[ensembles:].clip(0) + RIDGES[:, None])
        scales = inverses @ seen**2 / len(seen) + TINY
        best = np.argmin(np.log(scales) - np.log(inverses).mean(axis=1, keepdims=True), axis=0)
        chosen = inverses[best].T / size
        return cls(
            basis, chosen, basis @ (chosen * seen), scales[best, np.arange(len(best))] / size, ensembles
        )

    def left_out(self) -> Array:
        """How far the fit misses each member's latest run, when made without any run of that member.

        The shape is (members, responses).
        """
        basis = self.basis.reshape(self.ensembles, -1, self.basis.shape[1])
        precisions = ((basis[:, None] * basis) @ self.inverses).transpose(3, 2, 0, 1)
        duals = self.duals.reshape(*basis.shape[:2], -1).T
        return np.linalg.solve(precisions, duals[..., None])[..., -1, 0].T

    def evidence_terms(self, grams: Array, shares: Array) -> Array:
        """For each part K_c of K, the sums over the responses of αᵀ K_c α / s and of tr((K + ρ I)⁻¹ K_c).

        The evidence rises with a part's weight while the first is the larger. `grams` is (parts, runs²), and
        `shares` weighs the responses.
        """
        duals = self.duals * np.sqrt(shares / self.scales)
        matrices = duals @ duals.T, (self.basis * (self.inverses @ shares)) @ self.basis.T
        return np.array([grams @ matrix.ravel().astype(grams.dtype) for matrix in matrices], float)


def run_weights(misfit: Array) -> Array:
    """For each member 1, or the square of the median distance from the data over its own, if that is less.

    A heavy tail of poor fits says nothing of the posterior, and would make up most of what is unexplained.
    """
    distances = np.sqrt(np.einsum("jd,jd->j", misfit, misfit) / misfit.shape[1])
    return 1 / np.maximum(distances / max(np.median(distances), FITTING), 1) ** 2


def centred(vectors: Array) -> Array:
    """Less their mean over axis 1."""
    return vectors - vectors.mean(axis=1, keepdims=True, dtype=float).astype(vectors.dtype)


def weighted_mean(values: Array, weights: Array) -> Array:
    """Over axis 0, under the squares of the weights."""
    return (weights**2 / (weights @ weights)).astype(values.dtype) @ values
