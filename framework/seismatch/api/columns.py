"""A grid as seismic sees it from above: vertical columns of cells."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from seismatch.api.component import Array
from seismatch.api.grid import Grid

LONE_COLUMN = 100.0  # The width in metres of a grid's only column, which its centre cannot tell.


@dataclass(frozen=True, eq=False)
class GridColumns:
    """The columns that hold an active cell, with i running fastest. Each is taken to be vertical."""

    mask: Array
    """Booleans of shape (ny, nx)."""
    cells: Array
    """The number of each layer's cell on the grid, (columns, nz), or −1 where it is inactive."""
    depths: Array
    """The top and the base of each layer in turn, (columns, 2 nz), in metres and never decreasing. An
    inactive cell has no thickness here, so its rock is the gap above the next active cell."""

    @staticmethod
    @lru_cache(maxsize=4)
    def of(grid: Grid) -> "GridColumns":
        mask = np.asarray(grid.active.any(axis=0))
        cells = grid.box(np.arange(grid.size), fill=-1)[:, mask].T
        faces = grid.centres[:, 2:] + np.outer(grid.thickness, (-0.5, 0.5))
        depths = np.where(cells[..., None] < 0, np.nan, faces[cells]).reshape(len(cells), -1)
        depths[:, 0] = np.nanmin(depths, axis=1)
        return GridColumns(mask, cells, np.fmax.accumulate(depths, axis=1))

    def top(self, layer: int) -> Array:
        """The depth of the first active cell in or below that layer, from 0, or else the column's base."""
        tops = np.where(self.cells[:, layer:] < 0, np.inf, self.depths[:, 2 * layer :: 2])
        return np.minimum(tops.min(axis=1), self.depths[:, -1])

    def base(self, layer: int) -> Array:
        """The base of the last active cell in or above that layer, from 0, or else the column's top."""
        return self.depths[:, 2 * layer + 1]

    def on_grid(self, values: Array) -> Array:
        """From (columns, nz) to (cells,)."""
        return values.T[self.cells.T >= 0]


@dataclass(frozen=True, eq=False)
class ColumnMap:
    """Where some columns lie on the map. Each covers the area halfway to its neighbours."""

    mask: Array
    """Booleans of shape (ny, nx)."""
    positions: Array
    """x and y of each True, (columns, 2)."""

    @classmethod
    def of(cls, grid: Grid, cells: Array | slice = slice(None)) -> "ColumnMap":
        """The columns of these cells, each at the thickness-weighted mean of their centres."""
        (i, j, _), weights = grid.ijk[cells].T, np.maximum(grid.thickness[cells], 1e-6)
        numbers, column = np.unique(j * grid.shape[0] + i, return_inverse=True)
        mask = np.zeros(grid.active.shape[1:], bool)
        mask.flat[numbers] = True
        sums = np.column_stack([np.bincount(column, weights * axis) for axis in grid.centres[cells, :2].T])
        return cls(mask, sums / np.bincount(column, weights)[:, None])

    def steps(self) -> Array:
        """From each column to the next along i and along j: (columns, 2, 2)."""
        box = np.full((self.mask.shape[0] + 2, self.mask.shape[1] + 2, 2), np.nan)
        j, i = np.argwhere(self.mask).T + 1
        box[j, i] = self.positions
        ahead = np.stack([box[j, i + 1], box[j + 1, i]], axis=1) - self.positions[:, None]
        behind = self.positions[:, None] - np.stack([box[j, i - 1], box[j - 1, i]], axis=1)
        steps = np.where(np.isnan(ahead), behind, np.where(np.isnan(behind), ahead, (ahead + behind) / 2))
        known = np.isfinite(steps[..., 0])
        usual = [np.median(steps[known[:, n], n], axis=0) if known[:, n].any() else None for n in (0, 1)]
        along_i, along_j = usual
        if along_i is None:
            along_i = np.array([LONE_COLUMN, 0.0]) if along_j is None else along_j[::-1] * (1, -1)
        if along_j is None:
            along_j = along_i[::-1] * (-1, 1)
        return np.where(known[..., None], steps, [along_i, along_j])

    def containing(self, points: Array) -> Array:
        """The number of the column over each of these x and y, (n, 2), or −1 where there is none."""
        from scipy.spatial import KDTree

        nearest = KDTree(self.positions).query(points)[1]
        within = np.einsum(
            "px,pxs->ps", points - self.positions[nearest], np.linalg.pinv(self.steps())[nearest]
        )
        # Cells of uneven size may reach beyond half a step, but only towards a neighbour.
        j, i = np.argwhere(self.mask)[nearest].T + 1
        towards = np.where(np.abs(within) > 0.501, np.sign(within), 0).astype(int)
        inside = np.pad(self.mask, 1)[j + towards[:, 1], i + towards[:, 0]] & (np.abs(within) < 1.5).all(
            axis=1
        )
        return np.where(inside, nearest, -1)
