"""The cell of a corner-point grid in which a point lies."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seismatch.api import Array, CornerPoints

NEWTON_STEPS = 12
SLACK = 1e-6  # Of a column's width.
DEPTH_SLACK = 1e-3  # Metres. Grid files hold depths in single precision.


class Crossing(NamedTuple):
    """A column that a point lies in."""

    i: int
    j: int
    faces: Array
    """The top and the bottom of each layer at the point, in metres: (nz, 2)."""

    def layers(self, depth: float) -> list[int]:
        """Those that hold this depth, from 0. On a face, the lower cell comes first."""
        top, bottom = self.faces.T
        holds = (top - DEPTH_SLACK <= depth) & (depth <= bottom + DEPTH_SLACK) & (bottom > top)
        return sorted(np.flatnonzero(holds).tolist(), key=lambda k: not top[k] <= depth < bottom[k])


@dataclass(frozen=True, eq=False)
class CellFinder:
    """Positions are in metres on the map, and indices count from 0."""

    corners: CornerPoints

    @cached_property
    def pillars(self) -> Array:
        """(ny + 1, nx + 1, 2, 3)."""
        pillars = np.asarray(self.corners.pillars, float) * self.corners.metres_per_unit
        if self.corners.map_axes is not None:
            on_y, origin, on_x = self.corners.map_axes
            axes = np.array([on_x - origin, on_y - origin])
            pillars[..., :2] = origin + pillars[..., :2] @ (
                axes / np.linalg.norm(axes, axis=1, keepdims=True)
            )
        return pillars

    def corner_depths(self, i: int, j: int) -> Array:
        """Of a column's cells: (nz, 2, 2, 2), with i running fastest."""
        depths = self.corners.depths[:, 2 * j : 2 * j + 2, 2 * i : 2 * i + 2]
        return np.reshape(depths, (-1, 2, 2, 2)).astype(float) * self.corners.metres_per_unit

    def crossings(self, x: float, y: float, depth: float) -> list[Crossing]:
        """Pillars may lean, so the columns are cut at the point's own depth. On an edge there are two."""
        top, along = self.pillars[:, :, 0], self.pillars[:, :, 1] - self.pillars[:, :, 0]
        share = (depth - top[..., 2:]) / np.where(along[..., 2:], along[..., 2:], np.inf)
        nodes = top[..., :2] + share * along[..., :2] - (x, y)
        quads = np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]])
        low, high = quads.min(axis=0), quads.max(axis=0)
        near = (np.maximum(low, -high) <= SLACK * (high - low)).all(axis=-1)
        found = []
        for j, i in np.argwhere(near).tolist():
            if (weights := _weights(quads[:, j, i])) is not None:
                faces = self.corner_depths(i, j).reshape(-1, 2, 4) @ weights
                found.append(Crossing(i, j, np.sort(faces, axis=1)))
        return found


def _weights(quad: Array) -> Array | None:
    """The bilinear weights of four corners, (4, 2), that give the origin. None if it lies outside them."""
    u = v = 0.5
    for _ in range(NEWTON_STEPS):
        weights = np.outer((1 - v, v), (1 - u, u)).ravel()
        slopes = np.array([(v - 1, 1 - v, -v, v), (u - 1, -u, 1 - u, u)]) @ quad
        u, v = np.clip((u, v) - np.linalg.lstsq(slopes.T, weights @ quad)[0], -1, 2)
    inside = weights.min() >= -SLACK and np.abs(weights @ quad).max() <= SLACK * np.ptp(quad, axis=0).max()
    return weights if inside else None
