"""The points of a seismic data set, and the values that a file of any format has there."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import Array, Grid, InputError
from seismatch_adapters.grid_files.properties import (
    NUMPY_SUFFIXES,
    chooser,
    on_grid,
    read_numpy,
    read_property,
    undefined,
)
from seismatch_adapters.observations.cubes import CUBE_SUFFIXES, BlankZeros, Cube
from seismatch_adapters.observations.footprint import Footprint
from seismatch_adapters.observations.maps import MAP_FORMATS, sample_map
from seismatch_adapters.observations.point_tables import TABLE_SUFFIXES, TableReading, read_points
from seismatch_adapters.observations.segy_headers import SegyHeaders
from seismatch_adapters.observations.units import LENGTHS, metres_per_map_unit


@dataclass(frozen=True, eq=False)
class SurveyPoints:
    """Where the data lie, before any mask: in each active cell, or in each column of a map."""

    grid: Grid
    points: Array
    """Booleans of shape (layers, ny, nx)."""
    gather: Any
    """A sparse array of shape (points, cells), with no smoothing."""
    is_map: bool
    attribute: str
    """The property to read in a file that holds several."""
    map_unit: str | None
    depth_unit: str | None
    """Both as the case states them."""
    tables: TableReading

    @cached_property
    def footprint(self) -> Footprint:
        return self._footprint(self.gather @ self.grid.centres)

    def _footprint(self, positions: Array) -> Footprint:
        unit = LENGTHS[self.map_unit] if self.map_unit else metres_per_map_unit(self.grid)
        return Footprint(positions[:, :2], unit, self.map_unit is not None)

    def _cube_means(self, path: Path, segy: SegyHeaders, blank: BlankZeros) -> Array:
        """On the grid: the mean over each cell's thickness, below its centre, where a point needs it."""
        if self.depth_unit is None:
            message = "set `depth_unit` to m or ft. A cube in time needs a `tie` and a `window` instead"
            raise InputError(message, str(path))
        grid, cells, metres = self.grid, np.unique(self.gather.indices), LENGTHS[self.depth_unit]
        footprint = self._footprint(grid.centres[cells])
        if metres == footprint.metres_per_unit != 1:
            # Some programs always write "metres" in the header. Here the depths show that it is wrong.
            footprint = replace(footprint, unit_stated=True)
        cube = Cube(path, footprint, segy)
        depth, half = grid.centres[cells, 2] / metres, grid.thickness[cells] / metres / 2
        first, last = cube.span
        if not ((depth >= first - cube.interval / 2) & (depth <= last + cube.interval / 2)).any():
            spans = f"the cube spans depths of {first:g} to {last:g} {self.depth_unit}"
            spans += f", and the grid {depth.min():g} to {depth.max():g} {self.depth_unit}"
            advice = "Depth must be positive downwards, in `depth_unit`. If the headers are wrong, set"
            raise InputError(f"{spans}. {advice} `segy: {{first_sample, sample_interval}}`", str(path))
        means = np.full(grid.size, np.nan)
        means[cells] = cube.means(depth - half, depth + half, blank)
        return means

    def read(
        self,
        path: Path,
        segy: SegyHeaders,
        name: str | None = None,
        blank: BlankZeros = "none",
        unit: str | None = None,
    ) -> Array:
        """A file's value at each point, NaN where it has none.

        `name` picks one of several properties. A table that states another unit than `unit` is refused.
        """
        grid, suffix, zero_is_blank = self.grid, path.suffix.lower(), blank == "samples"
        if suffix in MAP_FORMATS:
            return sample_map(path, self.footprint, zero_is_blank)
        if suffix in TABLE_SUFFIXES:
            if not self.is_map:
                raise InputError("this is a map, and the data set is none", str(path))
            table = read_points(path, replace(self.tables, unit=unit), zero_is_blank)
            return table.in_columns(self.points[0], self.footprint)[0]
        if suffix in CUBE_SUFFIXES:
            return self.gather @ self._cube_means(path, segy, blank)
        if suffix in NUMPY_SUFFIXES:
            array = read_numpy(path, chooser(path, name, self.attribute))
            if self.is_map and np.squeeze(array).shape == np.squeeze(self.points).shape:
                values = array.reshape(self.points.shape)[self.points]
                return np.where(undefined(values) | (zero_is_blank & (values == 0)), np.nan, values)
            values = on_grid(array, grid, path)
        else:
            values = self._property(path, name)
        return self.gather @ np.where(zero_is_blank & (values == 0), np.nan, values)

    def _property(self, path: Path, name: str | None) -> Array:
        try:
            return read_property(path, self.grid, name, self.attribute)
        except InputError as error:
            if not self.is_map or path.suffix.lower().startswith((".grdecl", ".bgrdecl", ".roff")):
                raise
            hint = f"It was read as GRDECL, since the name of a map must end in {', '.join(MAP_FORMATS)}"
            hint += f", {' or '.join(TABLE_SUFFIXES)}. ERT's observation file needs `ert_observation`"
            raise InputError(
                replace(fault, message=f"{fault.message}. {hint}") for fault in error.faults
            ) from error
