"""An error of a survey that varies smoothly from place to place: whether there is one, and draws of it.

The error is a sum of kernels Φ w over the cells' positions, with w ~ N(0, c² S_ℓ). It shows as more variance
in the survey's smooth patterns than the prior's members have. With t the survey's projections on the patterns
that Φ spans, t_j member j's, V their covariance over the members, and A the projections of Φ,

    t ~ N(t̄, V + c² A S_ℓ Aᵀ)                                   gives the posterior of c and ℓ
    w_j = v_j + c² S_ℓ Aᵀ (V + c² A S_ℓ Aᵀ)⁻¹ (t − t_j − A v_j)    with v_j from the prior of w
"""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]

SIZES = np.geomspace(0.25, 4, 13)  # In the prior's standard deviations. All are equally likely.
LENGTHS = (0.5, 1.0, 2.0)  # In spacings of the kernels.
FEWEST_MEMBERS = 10  # Fewer cannot say how much variance is too much.


def lateral_weights(
    kernels: Array, distances: Array, misses: Array, doubt: float, least: float, rng: Generator
) -> Array | None:
    """w_j, of shape (members, kernels), or None if it is 0 for all. Each member draws its own c and ℓ.

    `kernels` is Φ at the points, and `distances` lie between its centres, in spacings. `misses` holds the
    survey less each member's noisy prediction. `doubt` is the prior probability of an error, and `least` is a
    size that it is known to have.
    """
    U, s, _ = np.linalg.svd(kernels - kernels.mean(axis=0), full_matrices=False)
    patterns, members = U[:, s > 1e-3 * s[0]], len(misses)
    if members < FEWEST_MEMBERS or not 0 < 2 * patterns.shape[1] < len(patterns):
        return None
    roots = [_root(kernels, np.exp(-((distances / length) ** 2) / 2)) for length in LENGTHS]
    sizes = np.r_[0, SIZES * np.sqrt(misses.var(axis=0).mean())]
    logs = _log_likelihoods([kernels @ root for root in roots], sizes, patterns, misses)
    with np.errstate(divide="ignore"):
        logs += np.log([1 - doubt, *[doubt / len(SIZES)] * len(SIZES)])[:, None]
    below = np.cumsum(np.exp(logs - logs.max()))
    drawn = np.searchsorted(below, (rng.permutation(members) + 0.5) / members * below[-1])

    # The level is no evidence of such an error, but it does tell of its mean.
    patterns = np.column_stack([patterns, np.full(len(patterns), len(patterns) ** -0.5)])
    t, weights = misses @ patterns, rng.standard_normal((members, len(distances)))
    V, seen = _covariance(t), patterns.T @ kernels
    for choice in np.unique(drawn):
        root = np.hypot(sizes[choice // len(roots)], least) * roots[choice % len(roots)]
        own, A = drawn == choice, seen @ root
        weights[own] = (weights[own] + (t[own] - weights[own] @ A.T) @ np.linalg.solve(V + A @ A.T, A)) @ root
    return weights if weights.any() else None


def _log_likelihoods(errors: list[Array], sizes: Array, patterns: Array, misses: Array) -> Array:
    """(sizes, lengths), up to a constant. `errors` holds Φ √S_ℓ for each length."""
    miss = misses.mean(axis=0)

    def roughness(values: Array) -> float:
        return float(np.mean(np.var(values - values @ patterns @ patterns.T, axis=-1)))

    # A survey that is too strong in its fine detail as well has the wrong contrast.
    V = _covariance(misses @ patterns) * max(1.0, roughness(miss) / roughness(misses - miss))
    whitened, found = np.linalg.solve(np.linalg.cholesky(V), patterns.T), []
    for error in errors:
        axes, gains, _ = np.linalg.svd(whitened @ error, full_matrices=False)
        spread = 1 + np.outer(sizes, gains) ** 2
        found.append(np.sum((whitened @ miss @ axes) ** 2 * (1 - 1 / spread) - np.log(spread), axis=1) / 2)
    return np.column_stack(found)


def _root(kernels: Array, covariance: Array) -> Array:
    """Scaled so that the error's mean square is 1."""
    values, vectors = np.linalg.eigh(covariance)
    root = vectors * np.sqrt(values.clip(0)) @ vectors.T
    return root / np.sqrt(np.mean(np.sum((kernels @ root) ** 2, axis=1)))


def _covariance(samples: Array) -> Array:
    """Of a new draw about their mean. The correlations are shrunk as Ledoit and Wolf (2004) say."""
    from sklearn.covariance import ledoit_wolf

    members, spread = len(samples), samples.std(axis=0, ddof=1)
    correlation = ledoit_wolf(samples / spread)[0] + 0.01 * np.eye(len(spread))
    return correlation * np.outer(spread, spread) * (members + 1) / (members - 3)
