"""Localization by the distance between each cell and each datum. `maths.distances` has the formula."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import PositiveInt, model_validator

from seismatch.api import Array, Ensemble, Geometry, Grid, InputError, Localization, Locations, Taper
from seismatch_plugins.localization.tiled import GroupTapers
from seismatch_plugins.maths import distances, tapered_gain, tapers, tiles
from seismatch_plugins.maths.distances import Boxes
from seismatch_plugins.ranges import Ranges, in_metres, rotation

TILE_CELLS, BLOCK_DATA = 384, 256


@dataclass(frozen=True, eq=False)
class PlacedData:
    """The data that have a place."""

    columns: Array
    """Their indices in the misfit, sorted."""
    boxes: Boxes
    inverse_ranges: Array
    """(3, data)."""

    def taper(self, chosen: Array, cells: Boxes) -> Array:
        return distances.distance_taper(self.boxes[chosen], self.inverse_ranges[:, chosen], cells)

    def within_reach(self, cells: Boxes) -> Array:
        return distances.within_reach(self.boxes, self.inverse_ranges, cells)

    def tiles(self, cells: Boxes) -> list[Array]:
        """Tiles that are small in units of the ranges, so that each is reached by few data."""
        return distances.compact_tiles(cells.centres * self.inverse_ranges.mean(axis=1)[:, None], TILE_CELLS)


@dataclass(frozen=True, eq=False)
class FieldTaper:
    """T between one field and all data."""

    cells: Boxes
    placed: PlacedData
    unplaced: Array
    """The indices of the other data."""
    by_correlation: tapered_gain.PriorTaper | None
    """T for those, or None if it is 1."""

    @cached_property
    def tiles(self) -> list[Array]:
        return self.placed.tiles(self.cells)

    def blocks(self, columns: Array) -> tapered_gain.Blocks:
        cells = self.cells[columns]
        near = self.placed.within_reach(cells)
        for rows in tiles.spans(len(near), BLOCK_DATA):
            yield self.placed.columns[near[rows]], self.placed.taper(near[rows], cells)
        for rows in tiles.spans(len(self.unplaced), BLOCK_DATA):
            yield self.unplaced[rows], self._unplaced(columns, self.unplaced[rows])

    def matrix(self, parameters: Array, data: Array) -> Array:
        """T at these indices: (parameters, data)."""
        T, unplaced = np.empty((len(data), len(parameters)), np.float32), np.isin(data, self.unplaced)
        placed = np.searchsorted(self.placed.columns, data[~unplaced])
        T[~unplaced] = self.placed.taper(placed, self.cells[parameters])
        if unplaced.any():
            T[unplaced] = self._unplaced(parameters, data[unplaced])
        return T.T

    def _unplaced(self, parameters: Array, data: Array) -> Array:
        if self.by_correlation is None:
            return np.ones((len(data), len(parameters)), np.float32)
        return self.by_correlation.matrix(parameters, data).T


class Distance(Localization):
    """A datum moves only the cells near it, by a Gaspari-Cohn taper of their distance.

    The taper is 1 over the region that the datum averages, 0.21 one range from it, and 0 from two ranges.
    """

    operational: ClassVar[frozenset[str]] = frozenset({"threads"})

    range: Ranges | None = None
    """In the model's unit of length: one number, `[along, across]` the `angle`, or with a third for depth,
    which is otherwise ignored. A datum whose file states a radius takes that instead."""
    angle: float = 0.0
    """The direction of the first range on the map, in degrees from x (east) towards y (north)."""
    unplaced: Literal["correlation", "untapered"] = "correlation"
    """The taper for scalars, and for data with no place, such as a field's total rate."""
    threads: PositiveInt | None = None
    """By default every core, or `OMP_NUM_THREADS`. The result does not depend on it."""

    @model_validator(mode="after")
    def _possible_ranges(self) -> Self:
        if self.angle and not isinstance(self.range, tuple):
            raise ValueError("an `angle` needs two ranges, as in `range: [1200, 400]`")
        if isinstance(self.range, tuple) and 0 in self.range:
            raise ValueError("the vertical range must be above 0; to ignore depth, give only two ranges")
        return self

    def check_geometry(self, geometry: Geometry) -> None:
        grid, placed = geometry.grid, self._placed(geometry)
        assert grid is not None
        spacing = _cell_spacing(grid) / grid.metres_per_unit
        if self.range is not None and 2 * in_metres(self.range, 1.0)[:2].max() <= spacing:
            raise InputError(
                f"cells lie {spacing:.3g} apart, so no datum would reach beyond its own: the range is a "
                "length, not a number of cells",
                setting="range",
            )
        cells, reaches = self._boxes(grid, _all_cells(grid)), np.zeros(len(placed.columns), bool)
        for tile in placed.tiles(cells):
            reaches[placed.within_reach(cells[tile])] = True
        if not reaches.all():
            x, y, _ = geometry.data.positions[placed.columns[~reaches][0]]
            (west, south, _), (east, north, _) = grid.centres.min(axis=0), grid.centres.max(axis=0)
            raise InputError(
                f"{np.sum(~reaches):,} data lie too far from every cell to move any, such as one at "
                f"x = {x:,.0f} m, y = {y:,.0f} m. The grid spans x = {west:,.0f} to {east:,.0f} m and "
                f"y = {south:,.0f} to {north:,.0f} m: check their positions and the range"
            )

    def prepare(self, prior: Ensemble, untapered: frozenset[str], rng: Generator) -> Taper:
        geometry = prior.geometry or Geometry(None, {}, Locations.at(np.empty((0, 3))))
        placed = self._placed(geometry)
        unplaced = np.setdiff1d(np.arange(len(geometry.data)), placed.columns)
        names = [name for name in prior.parameters if name not in untapered]
        correlated = [name for name in names if len(unplaced) or name not in geometry.cells]
        by_correlation = _correlation_tapers(prior, correlated if self.unplaced == "correlation" else [])
        groups: dict[str, tapered_gain.TiledTaper] = dict(by_correlation)
        for name in names:
            if geometry.grid and (cells := geometry.of(name)):
                boxes = self._boxes(geometry.grid, cells)
                groups[name] = FieldTaper(boxes, placed, unplaced, by_correlation.get(name))
        return GroupTapers(groups, np.float32, self.threads or tiles.usable_threads())

    def _placed(self, geometry: Geometry) -> PlacedData:
        if geometry.grid is None or not geometry.cells:
            raise InputError("no parameter is a field, so there are no distances: leave `localization` out")
        columns = np.flatnonzero(np.isfinite(geometry.data.positions[:, :2]).all(axis=1))
        if not len(columns):
            raise InputError(
                "no datum has a place: the simulator does not say where these keys are measured, and nor do "
                "the observation files. Use `localization: correlation`"
            )
        data = geometry.data[columns]
        stated = np.isfinite(data.radii)
        if self.range is None and not stated.all():
            message = f"{np.sum(~stated):,} data have a place and no radius of their own: give a `range`"
            raise InputError(message, setting="range")
        ranges = np.tile(in_metres(self.range or np.nan, geometry.grid.metres_per_unit), (len(data), 1))
        ranges[stated] = data.radii[stated, None] * (1, 1, np.nan)
        ranges[np.isnan(data.positions[:, 2]), 2] = np.nan
        inverse_ranges = np.ascontiguousarray(np.nan_to_num(1 / ranges.T), np.float32)
        return PlacedData(columns, self._boxes(geometry.grid, data), inverse_ranges)

    def _boxes(self, grid: Grid, places: Locations) -> Boxes:
        """Along the axes of the ranges. A box of half-width √3 σ has the standard deviation σ."""
        turn = rotation(self.angle)
        centres = np.nan_to_num(places.positions - grid.centres[0]) @ turn
        half_widths = np.sqrt(3 * places.extents**2 @ turn**2)
        return Boxes(*(np.ascontiguousarray(each.T, np.float32) for each in (centres, half_widths)))


def _all_cells(grid: Grid) -> Locations:
    return Locations.at(grid.centres, np.outer(grid.thickness / np.sqrt(12), (0, 0, 1)))


def _cell_spacing(grid: Grid) -> float:
    """The median distance between neighbours along i or j, whichever is smaller. 0 for one column."""
    centres = grid.box(grid.centres[:, :2].T)
    steps = [np.hypot(*np.diff(centres, axis=axis)) for axis in (2, 3)]
    return min((float(np.nanmedian(each)) for each in steps if np.isfinite(each).any()), default=0.0)


def _correlation_tapers(prior: Ensemble, names: list[str]) -> dict[str, tapered_gain.PriorTaper]:
    """The soft taper of `localization: correlation`, for these groups."""
    if not names:
        return {}
    data, found = tapers.standardized_rows(prior.misfit, np.float32), {}
    for name in names:
        group = prior.parameters[name].astype(np.float32, copy=False)
        tau = min(tapers.chance_threshold(*group.shape), tapers.HIGHEST_THRESHOLD)
        found[name] = tapered_gain.PriorTaper(group, data, tau, False, tapered_gain.Allowance(0))
    return found
