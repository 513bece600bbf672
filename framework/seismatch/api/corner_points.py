"""Corner points for a simulator that gives only the centres and thicknesses of its cells."""

import numpy as np

from seismatch.api.component import Array
from seismatch.api.grid import CornerPoints, Grid


def around_centres(grid: Grid) -> CornerPoints:
    """Flat cells between upright pillars. They are exact for a regular grid, however it is turned."""
    nx, ny, nz = grid.shape
    unit = grid.metres_per_unit
    centres, thickness = grid.box(grid.centres.T / unit), grid.box(grid.thickness / unit)
    origin, steps = _lattice(grid.ijk[:, :2], grid.centres[:, :2] / unit)
    counts = grid.active.sum(axis=0)[..., None]
    columns = np.moveaxis(np.nansum(centres[:2], axis=1), 0, -1)
    regular = origin + np.moveaxis(np.indices((ny, nx))[::-1], 0, -1) @ steps
    bends = np.pad((columns - counts * regular) / np.maximum(counts, 1), ((1, 1), (1, 1), (0, 0)), "edge")
    nodes = origin + (np.moveaxis(np.indices((ny + 1, nx + 1))[::-1], 0, -1) - 0.5) @ steps
    nodes += (bends[1:, 1:] + bends[1:, :-1] + bends[:-1, 1:] + bends[:-1, :-1]) / 4

    faces = np.stack([centres[2] - thickness / 2, centres[2] + thickness / 2], axis=1).reshape(2 * nz, ny, nx)
    top, bottom = np.nanmin(faces), np.nanmax(faces)
    # An inactive cell is flat, and lies on the cell above it.
    faces = np.where(np.isnan(faces), np.fmax(np.fmax.accumulate(faces), top), faces)
    # Pillars count from the first one, since files hold them in single precision.
    corner = nodes[0, 0].copy()
    ends = [np.dstack([nodes - corner, np.full((ny + 1, nx + 1), depth)]) for depth in (top, bottom)]
    far = corner + 1000 * np.array([(0, 1), (0, 0), (1, 0)])
    return CornerPoints(np.stack(ends, axis=2), faces.repeat(2, axis=1).repeat(2, axis=2), unit, far * unit)


def _lattice(indices: Array, points: Array) -> tuple[Array, Array]:
    """The centre of the first column, and the steps along i and j, that fit the points best."""
    steps = np.linalg.lstsq(indices - indices.mean(axis=0), points - points.mean(axis=0))[0]
    # Cells in a single row tell nothing of their width, and are drawn square.
    if not np.ptp(indices[:, 0]):
        steps[0] = (steps[1, 1], -steps[1, 0]) if steps[1].any() else (1, 0)
    if not np.ptp(indices[:, 1]):
        steps[1] = -steps[0, 1], steps[0, 0]
    return points.mean(axis=0) - indices.mean(axis=0) @ steps, steps
