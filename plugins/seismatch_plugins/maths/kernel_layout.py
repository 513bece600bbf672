"""Where kernels stand, and how their weights may vary. Inputs are standardized, (points, inputs)."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seismatch_plugins.maths.kernels import kernel_matrix
from seismatch_plugins.maths.tiles import serial_blas, spans

Array = NDArray[Any]
ROUNDS = 10
NEGLIGIBLE = 1e-4  # Of the variance.


def nearest(points: Array, centres: Array, count: int = 1) -> Array:
    """For each point, the indices of the closest centres: (points, count)."""
    from scipy.spatial import KDTree

    return KDTree(centres).query(points, list(range(1, min(count, len(centres)) + 1)))[1]


@contextmanager
def serial_scikit_learn() -> Iterator[None]:
    """Its threads would add up their sums in any order. A fit need not converge to be of use here."""
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


def k_means(points: Array, count: int, rng: Generator) -> Array:
    """At most `count` centres, and no more than there are distinct points: (centres, inputs)."""
    from sklearn.cluster import KMeans

    distinct = np.unique(points, axis=0)
    start = distinct[rng.permutation(len(distinct))[:count]]
    with serial_scikit_learn():
        return KMeans(len(start), init=start, n_init=1, max_iter=ROUNDS, tol=0).fit(points).cluster_centers_


def along_one_input(points: Array, axis: int, count: int) -> tuple[Array, Array]:
    """Centres and precisions of evenly spaced kernels that depend on that input alone."""
    low, high = np.percentile(points[:, axis], (1, 99))
    low, high = (low, high) if low < high else (points[:, axis].min(), points[:, axis].max())
    centres, precisions = np.zeros((2, count, points.shape[1]))
    centres[:, axis], spacing = np.linspace(low, high, count, retstep=True)
    precisions[:, axis] = 0.5 / spacing**2
    return centres, precisions


def main_effects(points: Array, averaged: Array, centres: Array, precisions: Array) -> Array:
    """Each kernel at each point, with the inputs marked `averaged` taken from all points in turn."""

    def along(axes: Array) -> Array:
        return kernel_matrix(points[:, axes], centres[:, axes], precisions[:, axes]).astype(float)

    return along(~averaged) * along(averaged).mean(axis=0)


def anchored_root(
    scales: Array, centres: Array, precisions: Array, anchors: Array, slack: float, points: Array
) -> Array:
    """For a constant and the kernels' weights, given that their sum is within `slack` of 0 at `anchors`.

    `anchors` holds the kernels' values there, (anchors, kernels). Unanchored, the weights are independent
    with these `scales`. The result is their `principal_root` over `points`.
    """

    def products(kernels: Array) -> Array:
        basis = np.insert(kernels.astype(float), 0, 1.0, axis=1)
        return basis.T @ basis

    with serial_blas():
        lower = np.linalg.cholesky(np.diag(scales**-2.0) + products(anchors) / len(anchors) / slack**2)
        tiles = (kernel_matrix(points[rows], centres, precisions) for rows in spans(len(points), 1024))
        return principal_root(
            np.linalg.inv(lower.T), np.sum(list(map(products, tiles)), axis=0) / len(points)
        )


def principal_root(root: Array, gram: Array) -> Array:
    """A root of the same covariance of weights, scaled so that the kernels' sum has a mean square of 1.

    `gram` holds the kernels' mean products. The columns' sums are orthogonal, and none is negligible.
    """
    squares, axes = np.linalg.eigh(root.T @ gram @ root)
    return root @ axes[:, squares > NEGLIGIBLE * squares.sum()] / np.sqrt(squares.sum())
