"""Daubechies wavelets that stay orthonormal on any mask.

One level of dbN along one axis is N layers of plane rotations between neighbours (its lattice form).
Here a rotation acts only where both points exist, which keeps the whole orthonormal with no fill. The
last layer takes its angle from a reference vector, so that the reference has no detail. Away from the
outline, and for a constant reference, this is the ordinary transform; db1 is the unbalanced Haar.

There are as many coefficients as points, and each takes the position of a point nearby. The cost is
linear in the points.
"""

from dataclasses import dataclass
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
    high: tuple[bool, ...]
    """For each axis that was split at this level, whether this is its high-pass half."""
    smoothings: int
    """How many low-pass filters it has been through."""
    positions: Array
    """Of its coefficients, among all."""


@dataclass(frozen=True, eq=False)
class Transform:
    stages: list[sparse.csr_array]
    details: list[Band]
    approximation: Band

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
    extent = tuple(slice(along.min(), along.max() + 1) for along in np.nonzero(mask))
    low = np.full(mask[extent].shape, ABSENT)
    low[mask[extent]] = np.arange(len(reference))
    stages, details, smoothings, deepest = [], [], 0, 0
    for level in range(1, levels + 1):
        axes = [axis for axis, length in enumerate(low.shape) if length >= 2 * moments]
        if not axes:
            break
        boxes: dict[tuple[bool, ...], Array] = {(): low}
        for axis in reversed(axes):
            stage, boxes, reference = _split(boxes, axis, reference, ANGLES[moments])
            stages.append(stage)
        low = boxes.pop((False,) * len(axes))
        for high, box in boxes.items():
            details.append(Band(level, high, smoothings + high.count(False), box[box != ABSENT]))
        smoothings, deepest = smoothings + len(axes), level
    return Transform(stages, details, Band(deepest, (), smoothings, low[low != ABSENT]))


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
