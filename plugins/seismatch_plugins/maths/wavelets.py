"""Daubechies wavelets that stay orthonormal on any mask.

One level of dbN along one axis is N layers of plane rotations between neighbours (its lattice form).
Here a rotation acts only where both points exist, which keeps the whole orthonormal with no fill. The
last layer takes its angle from a reference vector, so that the reference has no detail. Away from the
outline, and for a constant reference, this is the ordinary transform; db1 is the unbalanced Haar.

There are as many coefficients as points, and each takes the position of a point nearby. The cost is
linear in the points.
"""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]

# By vanishing moments, the angles of all layers but the last, in radians.
ANGLES = {1: (), 2: (-0.5235987755982989,), 3: (-0.3910531923721998, -1.0709550585931078)}
ABSENT = -1


@dataclass(frozen=True, eq=False)
class Band:
    level: int
    """1 is the finest."""
    high: tuple[int, ...]
    """Of the axes that were split at this level, those of which this is the high-pass half."""
    smoothings: Array
    """How many low-pass filters it has been through, along each axis."""
    positions: Array
    """Of its coefficients, among all."""


@dataclass(frozen=True, eq=False)
class Transform:
    stages: list[sparse.csr_array]
    details: list[Band]
    approximation: Band
    mask: Array
    """The points, in the smallest box that holds them."""

    @property
    def bands(self) -> list[Band]:
        return [*self.details, self.approximation]

    def by_band(self, values: Array) -> Array:
        """From one value per band to one per coefficient."""
        spread = np.empty(self.mask.sum())
        for band, value in zip(self.bands, values, strict=True):
            spread[band.positions] = value
        return spread

    def forward(self, values: Array) -> Array:
        for stage in self.stages:
            values = stage @ values
        return values

    def inverse(self, coefficients: Array) -> Array:
        for stage in reversed(self.stages):
            coefficients = stage.T @ coefficients
        return coefficients


def masked_transform(mask: Array, reference: Array, moments: int, levels: int) -> Transform:
    """The transform of values at the Trues of `mask`. `reference` is positive, one value for each.

    An axis is left alone from the level at which it is shorter than the filter.
    """
    mask = mask[tuple(slice(along.min(), along.max() + 1) for along in np.nonzero(mask))]
    low = np.full(mask.shape, ABSENT)
    low[mask] = np.arange(len(reference))
    every = np.arange(mask.ndim)
    stages, details, smoothings, deepest = [], [], np.zeros(mask.ndim), 0
    for level in range(1, levels + 1):
        axes = [axis for axis in range(low.ndim) if low.shape[axis] >= 2 * moments]
        if not axes:
            break
        boxes: dict[tuple[bool, ...], Array] = {(): low}
        for axis in reversed(axes):
            stage, boxes, reference = _split(boxes, axis, reference, ANGLES[moments])
            stages.append(stage)
        low = boxes.pop((False,) * len(axes))
        for halves, box in boxes.items():
            highs = tuple(compress(reversed(axes), halves))
            lows = tuple(axis for axis in axes if axis not in highs)
            details.append(Band(level, highs, smoothings + np.isin(every, lows), box[box != ABSENT]))
        smoothings, deepest = smoothings + np.isin(every, axes), level
    return Transform(stages, details, Band(deepest, (), smoothings, low[low != ABSENT]), mask)


def _split(
    boxes: dict[tuple[bool, ...], Array], axis: int, reference: Array, angles: tuple[float, ...]
) -> tuple[sparse.csr_array, dict[tuple[bool, ...], Array], Array]:
    """Halve boxes of positions along an axis. Gives the matrix, the halves and the next reference."""
    lines = np.moveaxis(np.stack(list(boxes.values())), axis + 1, -1)
    lines = np.pad(lines, [(0, 0)] * (lines.ndim - 1) + [(0, lines.shape[-1] % 2)], constant_values=ABSENT)
    size = len(reference)
    matrix = sparse.eye_array(size, format="csr")
    for layer, angle in enumerate(angles):
        # Layers alternate between odd and even pairs, and the last one takes the even.
        start = (len(angles) - layer) % 2
        a, b = _complete_pairs(lines[..., start:-1:2], lines[..., start + 1 :: 2])
        matrix = _rotations(size, a, b, np.full(len(a), angle)) @ matrix

    even, odd = lines[..., ::2], lines[..., 1::2]
    a, b = _complete_pairs(even, odd)
    reference = matrix @ reference
    last = _rotations(size, a, b, np.arctan2(reference[b], reference[a]))
    reference = last @ reference
    # A high-pass half has no reference left, so along the next axis it borrows its partner's.
    reference[b] = reference[a]

    lows = np.moveaxis(np.where(even == ABSENT, odd, even), -1, axis + 1)
    highs = np.moveaxis(np.where(even == ABSENT, ABSENT, odd), -1, axis + 1)
    halves = {}
    for key, low, high in zip(boxes, lows, highs, strict=True):
        halves[(*key, False)], halves[(*key, True)] = low, high
    return last @ matrix, halves, reference


def _complete_pairs(left: Array, right: Array) -> tuple[Array, Array]:
    both = (left != ABSENT) & (right != ABSENT)
    return left[both], right[both]


def _rotations(size: int, a: Array, b: Array, angles: Array) -> sparse.csr_array:
    """Turns each pair (a, b) by its angle, and leaves the rest."""
    diagonal = np.ones(size)
    diagonal[a] = diagonal[b] = np.cos(angles)
    sines, every = np.sin(angles), np.arange(size)
    rows, columns = np.r_[every, a, b].astype(np.int32), np.r_[every, b, a].astype(np.int32)
    return sparse.csr_array((np.r_[diagonal, sines, -sines], (rows, columns)), shape=(size, size))
