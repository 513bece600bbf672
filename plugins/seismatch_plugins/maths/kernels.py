"""Gaussian kernels k(x) = exp(−Σ_i p_ki (x_i − c_ki)²), for n points and K centres in M standardized inputs.

The exponent is linear in [x², x, 1], so a tile of points against a block of centres is one matrix product
and one exp, in float32. A kernel value is right to about 1e-7 · (1 + Σ_i p_ki c_ki²). Centres so narrow or
so far out that this would pass 1e-4 switch the product to float64.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.tiles import map_tiles, spans, usable_threads

Array = NDArray[Any]

TILE = 2**18  # Pairs. With fewer, threads wait on each other for the interpreter; more leave the cache.
BLOCK = 128  # Centres per tile.
TASK = 2**20  # Pairs that are worth a thread.
FLOAT32_EXPONENT = 500.0
# Denormal numbers take many times longer. These two keep every value, and its weighted term, above them.
LOWEST_EXPONENT = -50.0
LEAST_WEIGHT = 1e-15


def kernel_sum(
    points: Array, centres: Array, precisions: Array, weights: Array, threads: int | None = None
) -> Array:
    """Σ_k w_k k(x) at each point, in float64, with the same bits for any number of threads.

    `points` is (n, M), `centres` and `precisions` are (K, M), and `weights` is (K,).
    """
    scale = float(np.abs(weights).max(initial=0)) or 1.0
    relative = np.asarray(weights) / scale
    relative = np.where(np.abs(relative) < LEAST_WEIGHT, 0, relative).astype(np.float32)
    coefficients = _coefficients(centres, precisions)
    total = np.zeros(len(points))

    def add(task: slice) -> None:
        part = total[task]
        for rows, columns, values in _tiles(points[task], coefficients):
            part[columns] += relative[rows] @ values

    _by_tasks(add, len(points), len(centres), threads)
    return total * scale


def kernel_matrix(points: Array, centres: Array, precisions: Array) -> Array:
    """Every kernel at every point: (n, K), in float32. Values under 1e-15 are zero."""
    coefficients = _coefficients(centres, precisions)
    matrix = np.empty((len(points), len(centres)), np.float32)

    def fill(task: slice) -> None:
        part = matrix[task]
        for rows, columns, values in _tiles(points[task], coefficients):
            # The product of two values must not be denormal either.
            values *= values >= LEAST_WEIGHT
            part[columns, rows] = values.T

    _by_tasks(fill, len(points), len(centres), None)
    return matrix


def _coefficients(centres: Array, precisions: Array) -> Array:
    """Of [x², x, 1] in each centre's exponent: (K, 2M + 1)."""
    c = np.asarray(centres, np.float64)
    p = np.broadcast_to(precisions, c.shape)
    constant = (p * c * c).sum(axis=1, keepdims=True)
    dtype = np.float32 if constant.max(initial=0) <= FLOAT32_EXPONENT else np.float64
    return np.concatenate([-p, 2 * p * c, -constant], axis=1, dtype=dtype)


def _tile_width(centres: int) -> int:
    return TILE // min(max(centres, 16), BLOCK) // 16 * 16


def _by_tasks(work: Callable[[slice], None], points: int, centres: int, threads: int | None) -> None:
    width = _tile_width(centres)
    tasks = spans(points, width * max(1, TASK // (width * max(centres, 16))))
    map_tiles(work, tasks, 1 if len(tasks) < 2 else threads or usable_threads())


def _tiles(points: Array, coefficients: Array) -> Iterator[tuple[slice, slice, Array]]:
    """Centres, points, and the kernel values between them, which the next tile overwrites."""
    size, inputs = points.shape
    features = np.empty((2 * inputs + 1, size), coefficients.dtype)
    features[inputs:-1] = points.T
    np.square(features[inputs:-1], out=features[:inputs])
    features[-1] = 1
    buffer = np.empty(min(TILE, size * len(coefficients)), np.float32)
    for columns in spans(size, _tile_width(len(coefficients))):
        tile = features[:, columns]
        for rows in spans(len(coefficients), BLOCK):
            block = coefficients[rows]
            values = buffer[: len(block) * tile.shape[1]].reshape(len(block), -1)
            np.matmul(block, tile, out=values)
            values.clip(LOWEST_EXPONENT, 0, out=values)
            yield rows, columns, np.exp(values, out=values)
