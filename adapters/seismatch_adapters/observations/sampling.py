"""Maps and SEG-Y cubes, sampled at positions in the model."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import Array, Grid, InputError
from seismatch_adapters.grid_files.properties import undefined
from seismatch_adapters.user_files import reading

MAP_FORMATS = {".gri": "irap_binary", ".irapbin": "irap_binary", ".zmap": "zmap_ascii", ".pmd": "petromod"}
MAP_FORMATS |= dict.fromkeys((".irap", ".irapasc", ".fgr"), "irap_ascii") | {".ijxyz": "ijxyz"}
CUBE_SUFFIXES = (".segy", ".sgy")
DEAD_TRACE = 2
MOST_SAMPLES_PER_CELL = 25


def sample_map(path: Path, positions: Array, zero_is_blank: bool) -> Array:
    """`positions` are x and y in the file's unit. NaN outside the map and where it is undefined."""
    import xtgeo

    with reading(path, "map"):
        surface = xtgeo.surface_from_file(path, fformat=MAP_FORMATS[path.suffix.lower()])
    nodes = _Nodes(np.ma.filled(surface.values, np.nan), zero_is_blank)
    indices = _indices(surface, positions)
    _check_overlap(path, surface, indices, positions)
    return nodes.at(indices)


def sample_cube(path: Path, grid: Grid, metres_per_depth_unit: float, zero_is_blank: bool) -> Array:
    """The cube's mean along each cell's thickness, at its centre. NaN outside and on dead traces."""
    import xtgeo

    with reading(path, "SEG-Y"), warnings.catch_warnings(action="ignore"):
        cube = xtgeo.cube_from_file(path, fformat="segy")
    positions = grid.centres / grid.metres_per_unit
    lateral = _indices(cube, positions)
    _check_overlap(path, cube, lateral, positions)
    # A survey may be far larger than the model.
    window = tuple(slice(max(int(index.min()), 0), int(index.max()) + 2) for index in lateral)
    lateral = [index - part.start for index, part in zip(lateral, window, strict=True)]
    dead = cube.traceidcodes[window] == DEAD_TRACE
    nodes = _Nodes(np.where(dead[..., None], np.nan, cube.values[window]), zero_is_blank)
    top, step = cube.zori * metres_per_depth_unit, cube.zinc * metres_per_depth_unit
    depth, bottom = grid.centres[:, 2], top + step * (cube.nlay - 1)
    if not ((depth >= top) & (depth <= bottom)).any():
        spans = f"the cube spans depths of {top:g} to {bottom:g} m"
        spans += f", and the grid {depth.min():g} to {depth.max():g} m"
        raise InputError(f"{spans}. Depth must be positive downwards, in `depth_unit`", str(path))
    count = int(np.clip(np.ceil(2 * grid.thickness.max() / step), 1, MOST_SAMPLES_PER_CELL))
    shares = (np.arange(count) + 0.5) / count - 0.5
    levels = ((depth + share * grid.thickness - top) / step for share in shares)
    return sum((nodes.at([*lateral, level]) for level in levels), np.zeros(grid.size)) / count


class _Nodes:
    """Linear interpolation that gives undefined nodes no weight."""

    def __init__(self, values: Array, zero_is_blank: bool) -> None:
        blank = undefined(values) | (zero_is_blank & (values == 0))
        self.values, self.defined = np.where(blank, 0, values), (~blank).view(np.uint8)

    def at(self, indices: list[Array]) -> Array:
        from scipy.ndimage import map_coordinates

        total, weight = (
            map_coordinates(array, indices, float, order=1, mode="grid-constant")
            for array in (self.values, self.defined)
        )
        return total / np.where(weight > 0.5, weight, np.nan)


def _indices(lattice: Any, positions: Array) -> list[Array]:
    east, north = positions[:, 0] - lattice.xori, positions[:, 1] - lattice.yori
    cos, sin = np.cos(np.radians(lattice.rotation)), np.sin(np.radians(lattice.rotation))
    return [
        (east * cos + north * sin) / lattice.xinc,
        (north * cos - east * sin) / (lattice.yinc * lattice.yflip),
    ]


def _check_overlap(path: Path, lattice: Any, indices: list[Array], positions: Array) -> None:
    i, j = indices
    if not ((i > -0.5) & (i < lattice.ncol - 0.5) & (j > -0.5) & (j < lattice.nrow - 0.5)).any():
        x, y = positions[:, :2].mean(axis=0)
        where = f"its origin is at ({lattice.xori:.0f}, {lattice.yori:.0f})"
        where += f", and the grid's centre at ({x:.0f}, {y:.0f})"
        raise InputError(f"this file lies outside the grid: {where}", str(path))
