"""The correlation matrix P of points that lie in vertical columns and flat layers, and its products.

    P = (1 − nugget) · ρ(distance) + nugget · I

A product spreads the columns onto a lattice, convolves there by FFT, and interpolates back, as in Wilson and
Nickisch (2015), Proceedings of Machine Learning Research 37. Layers are coupled exactly. What the
interpolation loses between a column and its nearest ones is added back. Where the columns lie on the
lattice, nothing is lost.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

Array = NDArray[Any]

NEGLIGIBLE = 1e-12  # Smaller correlations would multiply to denormal numbers, which are slow.
NO_REACH = 1e-6  # The FFT may wrap around where the correlation is below this.
ON_A_NODE = 1e-4  # Of a step.
# Where the columns lie between the nodes, the lattice is finer than their steps.
NODES_PER_STEP, NODES_PER_RANGE, MOST_NODES_PER_STEP = (2, 4), 8, 16
CHEAP_NODES = 2**17
MOST_NODES_PER_POINT = 32
NEAREST_COLUMNS = 8


@dataclass(frozen=True, eq=False)
class LayeredPoints:
    """Lengths are in units of the ranges. A series in time is one layer, with a column for each datum."""

    positions: Array
    """Of the columns, (columns, 2)."""
    depths: Array
    """Of the layers."""
    mask: Array
    """Which are points, (layers, columns)."""
    steps: Array
    """Rows: the usual step from a column to the next along each of two directions, (2, 2)."""
    correlation: Callable[[Array], Array]
    nugget: float

    @property
    def coordinates(self) -> Array:
        """Of the points, (n, 3)."""
        layer, column = np.nonzero(self.mask)
        return np.column_stack([self.positions[column], self.depths[layer]])

    def matrix(self, coordinates: Array) -> Array:
        """P between these points."""
        P = (1 - self.nugget) * self.correlation(cdist(coordinates, coordinates))
        P[P < NEGLIGIBLE] = 0
        np.fill_diagonal(P, 1)
        return P

    def between_layers(self, distances: Array) -> Array:
        """P less the nugget, between two columns at each of these distances: (..., layers, layers)."""
        gaps = self.depths[:, None] - self.depths
        return (1 - self.nugget) * self.correlation(np.sqrt(distances[..., None, None] ** 2 + gaps**2))


class CorrelationProduct:
    """P times a vector, in single precision."""

    def __init__(self, points: LayeredPoints) -> None:
        self._mask, self._nugget, layers = points.mask, points.nugget, len(points.depths)
        indices, steps = _on_lattice(points)
        (rows, row_weights), (columns, column_weights) = stencils = [_stencil(axis) for axis in indices.T]
        self._shape = _periods(points, steps, np.array([rows.max(), columns.max()]) + 1)
        nodes = rows[:, :, None] * self._shape[1] + columns[:, None]
        weights = (row_weights[:, :, None] * column_weights[:, None]).astype(np.float32)
        self._interpolation = sparse.csr_array(
            (weights.ravel(), nodes.ravel(), np.arange(0, nodes.size + 1, nodes[0].size)),
            shape=(len(nodes), np.prod(self._shape)),
        )
        distances = _distances(steps, *(fft.fftfreq(n, 1 / n) for n in self._shape))
        self._spectra = np.empty((self._shape[0], self._shape[1] // 2 + 1, layers, layers), np.float32)
        gaps = np.abs(points.depths[:, None] - points.depths)
        for gap in np.unique(gaps):
            kernel = (1 - points.nugget) * points.correlation(np.sqrt(distances**2 + gap**2))
            self._spectra[:, :, gaps == gap] = fft.rfft2(kernel).real[..., None]
        self._nearby = _lost_nearby(points, steps, stencils)

    def __call__(self, values: Array) -> Array:
        box = np.zeros(self._mask.shape[::-1], np.float32)
        box.T[self._mask] = values
        waves = fft.rfft2((self._interpolation.T @ box).reshape(*self._shape, -1), axes=(0, 1))
        waves = (self._spectra @ waves[..., None].view(np.float32)).view(np.complex64)[..., 0]
        nodes = fft.irfft2(waves, self._shape, axes=(0, 1)).reshape(-1, len(self._mask))
        nearby = (self._nearby @ box.ravel()).reshape(box.shape)
        return (self._interpolation @ nodes + nearby).T[self._mask] + self._nugget * values


def _on_lattice(points: LayeredPoints) -> tuple[Array, Array]:
    """The columns' places in steps of the lattice, (columns, 2), and those steps, (2, 2)."""
    indices = (points.positions - points.positions[0]) @ np.linalg.inv(points.steps)
    between = np.abs(indices - indices.round()).max(axis=0) > ON_A_NODE
    indices = np.where(between, indices, indices.round())
    nodes = np.prod(np.ptp(indices, axis=0) + 1) * len(points.depths)
    needed = np.clip(np.ceil(NODES_PER_RANGE * np.linalg.norm(points.steps, axis=1)), *NODES_PER_STEP)
    cheap = min(int((CHEAP_NODES / nodes) ** (1 / max(between.sum(), 1))), MOST_NODES_PER_STEP)
    finer = np.where(between, np.maximum(needed, cheap), 1)
    excess = nodes * finer.prod() / max(CHEAP_NODES, MOST_NODES_PER_POINT * points.mask.size)
    spans = np.ptp(indices, axis=0) > 0
    finer = finer / np.where(spans, max(excess, 1) ** (1 / max(spans.sum(), 1)), 1)
    return indices * finer, points.steps / finer[:, None]


def _stencil(indices: Array) -> tuple[Array, Array]:
    """Along one axis, each column's nodes, from 0, and their weights in cubic Lagrange interpolation."""
    first = np.floor(indices).astype(int)[:, None]
    t, first = indices[:, None] - first, first - first.min()
    if not t.any():
        return first, np.ones_like(t)
    weights = [-t * (t - 1) * (t - 2) / 6, (t * t - 1) * (t - 2) / 2, -t * (t + 1) * (t - 2) / 2]
    return first + np.arange(4), np.hstack([*weights, t * (t * t - 1) / 6])


def _periods(points: LayeredPoints, steps: Array, sizes: Array) -> tuple[int, ...]:
    """The lattice, padded so that nothing reaches around it."""
    lengths = np.arange(1, 200) / 4
    reach = lengths[np.argmax(points.correlation(lengths) < NO_REACH)]
    padding = np.minimum(sizes - 1, np.ceil(reach * np.linalg.norm(np.linalg.inv(steps), axis=0)))
    return tuple(fft.next_fast_len(int(n), real=True) for n in np.maximum(sizes, padding + 1) + padding)


def _distances(steps: Array, along: Array, across: Array) -> Array:
    return np.linalg.norm(along[:, None, None] * steps[0] + across[:, None] * steps[1], axis=2)


def _lost_nearby(points: LayeredPoints, steps: Array, stencils: list[tuple[Array, Array]]) -> Any:
    """P less its interpolated form, between each column and its nearest, in blocks of (layers, layers)."""
    positions, layers = points.positions, len(points.depths)
    size = len(positions) * layers
    if all(nodes.shape[1] == 1 for nodes, _ in stencils):
        return sparse.csr_array((size, size), dtype=np.float32)
    nearest = KDTree(positions).query(positions, min(NEAREST_COLUMNS + 1, len(positions)))[1]
    own = np.repeat(np.arange(len(positions)), nearest.shape[1])
    one, other = np.unique([np.r_[own, own, nearest.ravel()], np.r_[own, nearest.ravel(), own]], axis=1)
    a, b = (_by_lag(weights[one], weights[other]) for _, weights in stencils)
    offsets = np.column_stack([nodes[other, 0] - nodes[one, 0] for nodes, _ in stencils])
    distinct, kinds = np.unique(offsets, axis=0, return_inverse=True)
    blocks = np.empty((len(one), layers, layers), np.float32)
    for kind, offset in enumerate(distinct):
        pairs = np.flatnonzero(kinds.ravel() == kind)
        lags = (o + np.arange(w.shape[1]) - w.shape[1] // 2 for o, w in zip(offset, (a, b), strict=True))
        on_nodes = points.between_layers(_distances(steps, *lags))
        exact = points.between_layers(np.linalg.norm(positions[other[pairs]] - positions[one[pairs]], axis=1))
        blocks[pairs] = exact - np.tensordot(a[pairs, :, None] * b[pairs, None], on_nodes)
    starts = np.searchsorted(one, np.arange(len(positions) + 1))
    return sparse.bsr_array((blocks, other, starts), shape=(size, size))


def _by_lag(first: Array, second: Array) -> Array:
    """Row by row, the sum of first[i] · second[i + lag] for each lag: from (n, m) to (n, 2m − 1)."""
    products, width = first[:, :, None] * second[:, None], first.shape[1]
    return np.column_stack([np.trace(products, lag, 1, 2) for lag in range(1 - width, width)])
