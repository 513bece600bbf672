"""Which points a seismic data set has, and what each of them sees of the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import Array, Fault, Grid, GridColumns, InputError
from seismatch_adapters.observations import operators
from seismatch_adapters.observations.cubes import CUBE_SUFFIXES
from seismatch_adapters.observations.maps import MAP_FORMATS
from seismatch_adapters.observations.point_tables import TABLE_SUFFIXES, TableReading
from seismatch_adapters.observations.seismic_settings import SeismicSettings
from seismatch_adapters.observations.survey_points import SurveyPoints
from seismatch_adapters.observations.window_sampling import Smoothing, WindowSampling
from seismatch_adapters.observations.windows import WindowPlacer

TIME_HEADINGS, DEPTH_HEADINGS = ("z", "twt", "time"), ("z", "depth", "tvd", "tvdss")


@dataclass(frozen=True, eq=False)
class SeismicLayout:
    where: SurveyPoints
    """The cells or columns at which files are read."""
    points: Array
    """The data set's own, as booleans of shape (layers or levels, ny, nx)."""
    rows: Array
    """For each of its points, the number of its cell or column in `where`."""
    sampling: WindowSampling | None = None
    set_aside: Sequence[Fault] = ()

    def operator(self, stated: SeismicSettings, zero_outside: bool) -> Any:
        where, grid, operator = self.where, self.where.grid, self.where.gather
        if stated.vertical_resolution:
            metres = stated.vertical_resolution * grid.metres_per_unit
            operator = operator @ operators.vertical_smoothing(grid, metres, zero_outside)
        rows = operators.selection(self.rows, where.gather.shape[0])
        # A window smooths the traces themselves, before any statistic.
        if stated.lateral_resolution and not self.sampling:
            positions, layers = where.gather @ grid.centres, np.nonzero(where.points)[0]
            metres = stated.lateral_resolution * grid.metres_per_unit
            return operators.chained(rows @ operators.lateral_smoothing(positions, layers, metres), operator)
        return rows @ operator


def lay_out(stated: SeismicSettings, grid: Grid) -> SeismicLayout:
    per_column = stated.predicted.per_column
    if per_column and stated.vertical_resolution:
        message = f"{stated.measured} belongs to a whole column, and so has none"
        raise InputError(message, setting="vertical_resolution")
    whole_columns = (1, grid.shape[2]) if per_column or stated.window else None
    where = _survey_points(stated, grid, stated.map_layers or whole_columns)
    kept = _unmasked(stated, where)
    if stated.window:
        return _windowed(stated, where, kept)
    points = where.points.copy()
    points[where.points] = kept
    return SeismicLayout(where, points, np.flatnonzero(kept))


def _survey_points(stated: SeismicSettings, grid: Grid, layers: tuple[int, int] | None) -> SurveyPoints:
    tables = TableReading(stated.unit, stated.decimal, stated.ignore_columns)
    how = (layers is not None, stated.measured, stated.map_unit, stated.depth_unit, tables)
    if layers is None:
        return SurveyPoints(grid, grid.active, operators.selection(np.arange(grid.size), grid.size), *how)
    first, last = layers
    if not first <= last <= grid.shape[2] or not grid.active[first - 1 : last].any():
        message = f"layers {first} to {last} must hold active cells, within the grid's {grid.shape[2]} layers"
        raise InputError(message, setting="map_layers")
    points, means = operators.column_means(grid, first, last)
    return SurveyPoints(grid, points, means, *how)


def _unmasked(stated: SeismicSettings, where: SurveyPoints) -> Array:
    if stated.mask is None:
        return np.ones(where.gather.shape[0], bool)
    if stated.window and stated.mask.suffix.lower() in CUBE_SUFFIXES:
        raise InputError("the mask of a window is a map, and not a cube", str(stated.mask))
    values = where.read(stated.mask, stated.segy)
    if (np.abs(values - 0.5) > 0.75).any() or not (kept := values > 0.5).any():
        raise InputError("a mask holds 1 at the points to use, and 0 or nothing elsewhere", str(stated.mask))
    return kept


def _windowed(stated: SeismicSettings, where: SurveyPoints, kept: Array) -> SeismicLayout:
    grid, window = where.grid, stated.window
    assert window is not None

    def read_horizon(path: Path, unit: str) -> Array:
        if path.suffix.lower() not in (*MAP_FORMATS, *TABLE_SUFFIXES):
            raise InputError(
                f"a horizon is a map, and the end of its name must say which format it has: one of "
                f"{', '.join([*MAP_FORMATS, *TABLE_SUFFIXES])}",
                str(path),
            )
        tables = replace(where.tables, value_headings=TIME_HEADINGS if unit == "ms" else DEPTH_HEADINGS)
        return replace(where, tables=tables).read(path, stated.segy, blank="samples", unit=unit)

    axis_unit = stated.depth_unit or "ms"
    placer = WindowPlacer(
        GridColumns.of(grid), axis_unit, grid.metres_per_unit, read_horizon, stated.check_horizons
    )
    placed = placer.place(window, stated.tie)
    upper, lower = placed.rough_depths()
    if not len(used := np.flatnonzero(kept & (lower > upper))):
        raise InputError("the mask leaves no column in which the window is defined", setting="mask")
    set_aside = []
    if lost := np.count_nonzero(kept) - len(used):
        why = "a horizon is undefined, the tie's layer is inactive, or the window's top and base cross"
        set_aside.append(Fault(f"{lost:,} of {np.count_nonzero(kept):,} columns have no window: {why}"))
    dates = [
        (np.datetime64(s.date, "s"), np.datetime64(s.base, "s") if s.base else None) for s in stated.surveys
    ]
    reversed_difference = (
        stated.sign == "base_minus_monitor" and window.of == "difference" and not window.is_linear
    )
    sampling = WindowSampling(
        window, placed, used, dates, stated.is_aligned, -1 if reversed_difference else 1
    )
    if stated.lateral_resolution:
        metres = stated.lateral_resolution * grid.metres_per_unit
        # Migration also draws on the columns that the mask leaves out.
        defined = np.flatnonzero(lower > upper)
        weights = operators.lateral_smoothing(where.footprint.points[defined], np.zeros(len(defined)), metres)
        rows = operators.selection(np.searchsorted(defined, used), len(defined))
        sampling.smoothing = Smoothing(defined, rows @ weights)
    points = np.zeros((len(sampling.inside), *where.points.shape[1:]), bool)
    j, i = np.argwhere(where.points[0])[used].T
    points[:, j, i] = sampling.inside
    return SeismicLayout(where, points, used[np.nonzero(sampling.inside)[1]], sampling, set_aside)
