"""Placing RFT points on the grid, and checking them against its zones."""

from dataclasses import dataclass, field
from functools import cached_property
from math import isnan
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from seismatch.api import Fault, Gauge, Grid, InputError, InputFile, Model, ObservationReader, around_centres
from seismatch_adapters.observations.cell_finder import DEPTH_SLACK, CellFinder
from seismatch_adapters.observations.ert_syntax import uncommented_lines
from seismatch_adapters.observations.series_builder import NOWHERE, Location, Misplaced, SeriesBuilder
from seismatch_adapters.observations.units import metres_per_map_unit

SATURATIONS = {"SWAT": "BWSAT", "SOIL": "BOSAT", "SGAS": "BGSAT"}
PROPERTIES = ("PRESSURE", *SATURATIONS)


class RftPoint(NamedTuple):
    """As the user gives it: by position or by cell. What is not given is NaN or empty."""

    well: str
    x: float = np.nan
    y: float = np.nan
    depth: float = np.nan
    zone: str = ""
    cell: tuple[int, ...] = ()


class RftReader(ObservationReader):
    """A reader whose data may be RFT points."""

    zones: InputFile | None = None
    """ERT's ZONEMAP file, with a layer's number and its zones on each line. A point must lie in its zone."""
    misplaced: Literal["refuse", "set_aside"] = "refuse"
    """What to do with an RFT point outside the grid, in an inactive cell or in the wrong zone."""

    def collectors(self, model: Model) -> tuple[SeriesBuilder, "Placer"]:
        rows = SeriesBuilder(drops_misplaced=self.misplaced == "set_aside")
        return rows, Placer(model, read_zones(self.zones, model.grid) if self.zones else None, rows.set_aside)


def read_zones(path: Path, grid: Grid | None) -> dict[int, list[str]]:
    """The zones of each layer, counted from 1."""
    zones, faults = dict[int, list[str]](), []
    for number, line in uncommented_lines(path):
        if not (words := line.replace(",", " ").replace(";", " ").split()):
            continue
        layer = int(words[0]) if words[0].isdecimal() and len(words[0]) < 10 else 0
        if not layer or len(words) < 2:
            message = (
                f"expected a layer's number, from 1, and the name of its zone, not {line.strip()[:40]!r}"
            )
        elif grid and layer > grid.shape[2]:
            message = f"there is no layer {layer}: the grid has {grid.shape[2]}"
        else:
            zones.setdefault(layer, []).extend(word.strip("'\"") for word in words[1:])
            continue
        faults.append(Fault(message, f"{path}:{number}"))
    if faults or not zones:
        raise InputError(faults or "this file names no zones", str(path))
    return zones


@dataclass
class Placer:
    model: Model
    zones: dict[int, list[str]] | None
    notes: list[Fault]
    """It adds what it could not check."""
    _noted: set[str] = field(default_factory=set)

    def place(self, point: RftPoint, place: str, quantity: str = "PRESSURE") -> tuple[str, Location]:
        """The datum's key and location. Raises ValueError, or `Misplaced` if the position is at fault."""
        grid, cell, depth, location = self.model.grid, point.cell, point.depth, NOWHERE
        if not cell:
            if isnan(point.x + point.y + depth):
                raise ValueError(
                    "an RFT point needs its well and cell (i, j, k), or its position (x, y, tvd)"
                )
            if grid is None:
                raise ValueError("an RFT point by position needs a grid, and the simulator declares none")
            across = metres_per_map_unit(grid)
            location = Location(point.x * across, point.y * across, depth=depth * grid.metres_per_unit)
            cell = self._cell_at(point, location, grid)
        elif not isnan(depth) and grid:
            self._check_depth(point, grid)
        elif not isnan(depth):
            self._note("RFT pressures are not corrected to their depths, since the model has no grid", place)
            depth = np.nan
        if point.zone:
            self._check_zone(point, cell, place)
        indices = ",".join(map(str, cell))
        if quantity in SATURATIONS:
            return self.model.spelling(f"{SATURATIONS[quantity]}:{indices}"), location
        key = f"RFT:{point.well}:{indices}" if isnan(depth) else Gauge(point.well, cell, depth).key
        return self.model.spelling(key), location

    @cached_property
    def _finder(self) -> CellFinder:
        assert self.model.grid is not None
        return CellFinder(self.model.corner_points() or around_centres(self.model.grid))

    def _cell_at(self, point: RftPoint, at: Location, grid: Grid) -> tuple[int, ...]:
        crossings = self._finder.crossings(at.x, at.y, at.depth)
        cells = [(each.i, each.j, k) for each in crossings for k in each.layers(at.depth)]
        for i, j, k in cells:
            if grid.active[k, j, i]:
                return i + 1, j + 1, k + 1
        if not crossings:
            nodes = self._finder.pillars[..., :2] / metres_per_map_unit(grid)
            (west, south), (east, north) = nodes.min(axis=(0, 1, 2)), nodes.max(axis=(0, 1, 2))
            spans = f"x from {west:.0f} to {east:.0f}, and y from {south:.0f} to {north:.0f}"
            raise Misplaced(f"{_named(point)} is outside the grid, which lies within {spans}")
        if cells:
            raise Misplaced(f"{_named(point)} is in the inactive cell {tuple(n + 1 for n in cells[0])}")
        i, j, faces = crossings[0]
        top, bottom = faces.min() / grid.metres_per_unit, faces.max() / grid.metres_per_unit
        where = "above" if point.depth < top else "below" if point.depth > bottom else "between the cells of"
        raise Misplaced(
            f"{_named(point)} is {where} the grid, whose column ({i + 1}, {j + 1}) reaches from {top:.1f} to "
            f"{bottom:.1f} {length_unit(grid.metres_per_unit)} there. "
            "Depths are vertical, from the grid's datum"
        )

    def _check_depth(self, point: RftPoint, grid: Grid) -> None:
        """A cell that the grid lacks is refused along with the keys of all other readers."""
        if not all(1 <= index <= size for index, size in zip(point.cell, grid.shape, strict=True)):
            return
        i, j, k = (index - 1 for index in point.cell)
        corners = self._finder.corner_depths(i, j)[k] / grid.metres_per_unit
        if not corners.min() - DEPTH_SLACK <= point.depth <= corners.max() + DEPTH_SLACK:
            raise Misplaced(
                f"the depth {point.depth:g} of {point.well} is not in its cell {point.cell}, which reaches "
                f"from {corners.min():.1f} to {corners.max():.1f} {length_unit(grid.metres_per_unit)}. "
                "If that column is not the vertical depth, list it in `ignore_columns`"
            )

    def _check_zone(self, point: RftPoint, cell: tuple[int, ...], place: str) -> None:
        if self.zones is None:
            self._note("the zones of RFT points are not checked, since the case gives no `zones`", place)
            return
        known = {name.casefold(): name for names in self.zones.values() for name in names}
        if point.zone.casefold() not in known:
            raise ValueError(f"there is no zone {point.zone}, only {', '.join(known.values())}")
        if point.zone.casefold() not in map(str.casefold, own := self.zones.get(cell[2], [])):
            found = " and ".join(own) or "no zone"
            raise Misplaced(
                f"{_named(point)} is in the cell {cell}, which is in {found} and not in {point.zone}"
            )

    def _note(self, message: str, place: str) -> None:
        if message not in self._noted:
            self._noted.add(message)
            self.notes.append(Fault(message, place))


def length_unit(metres: float) -> str:
    return {1.0: "m", 0.3048: "ft"}.get(round(metres, 6), f"× {metres:g} m")


def _named(point: RftPoint) -> str:
    position = "" if point.cell else f" at x {point.x:.10g}, y {point.y:.10g} and depth {point.depth:g}"
    return f"the RFT point of {point.well}{position}"
