"""A taper from the distance between cells and data.

A cell or a datum is a box, with a centre x and half-widths w along the axes of the ranges c. Then

    gap = max(|x_cell − x_datum| − w_cell − w_datum, 0),    T = Gaspari-Cohn(‖gap / c‖)

So T is 1 throughout the region that a datum averages over, 5/24 one range away, and 0 from two ranges.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.tapers import gaspari_cohn

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Boxes:
    """Each array is (3, n), in float32 and with its origin inside the model."""

    centres: Array
    half_widths: Array

    def __getitem__(self, chosen: slice | Array) -> "Boxes":
        return Boxes(self.centres[:, chosen], self.half_widths[:, chosen])

    def bounding(self) -> "Boxes":
        """The one box that holds them all."""
        low = (self.centres - self.half_widths).min(axis=1, keepdims=True)
        high = (self.centres + self.half_widths).max(axis=1, keepdims=True)
        return Boxes((low + high) / 2, (high - low) / 2)


def scaled_distances(data: Boxes, inverse_ranges: Array, cells: Boxes) -> Array:
    """‖gap / c‖, (data, cells). `inverse_ranges` is 1 / c, (3, data), and 0 along an axis that is ignored."""
    total = np.zeros((data.centres.shape[1], cells.centres.shape[1]), np.float32)
    for axis in np.flatnonzero(inverse_ranges.any(axis=1)):
        gap = np.subtract.outer(data.centres[axis], cells.centres[axis])
        np.abs(gap, out=gap)
        for half_widths in data.half_widths[axis, :, None], cells.half_widths[axis]:
            if half_widths.any():
                gap -= half_widths
        np.maximum(gap, 0, out=gap)
        gap *= inverse_ranges[axis, :, None]
        total += np.square(gap, out=gap)
    return np.sqrt(total, out=total)


def distance_taper(data: Boxes, inverse_ranges: Array, cells: Boxes) -> Array:
    """T, (data, cells)."""
    return gaspari_cohn(scaled_distances(data, inverse_ranges, cells))


def within_reach(data: Boxes, inverse_ranges: Array, cells: Boxes) -> Array:
    """The indices of the data whose T may be above 0 for some of these cells."""
    return np.flatnonzero(scaled_distances(data, inverse_ranges, cells.bounding()) < 2)


def compact_tiles(points: Array, most: int) -> list[Array]:
    """The indices of points, (axes, n), in tiles of at most so many, by halving along the longest axis."""

    def halved(own: Array) -> list[Array]:
        if len(own) <= most:
            return [np.sort(own)]
        along = points[np.argmax(np.ptp(points[:, own], axis=1)), own]
        return [
            tile for half in np.array_split(own[np.argsort(along, kind="stable")], 2) for tile in halved(half)
        ]

    return halved(np.arange(points.shape[1]))
