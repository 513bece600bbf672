"""An ensemble's statistics as the EGRID, INIT and UNRST files of one case."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from seismatch.api import CellResults, CornerPoints, Grid
from seismatch_adapters.eclipse.geometry import FOOT
from seismatch_adapters.eclipse.states import BAR, PSI
from seismatch_adapters.resinsight.keyword_files import (
    ECLIPSE_100,
    Keyword,
    calendar,
    days,
    header,
    unit_system,
    write_keywords,
)
from seismatch_adapters.resinsight.names import ShortNames

# Viewers open on these, and compute SOIL from them.
USUAL_NAMES = {"pressure": "PRESSURE", "water_saturation": "SWAT", "gas_saturation": "SGAS"}
OIL, WATER, GAS = 1, 2, 4


def write_grid_case(stem: Path, cells: CellResults, start: np.datetime64, names: ShortNames) -> None:
    write_keywords(stem.with_suffix(".EGRID"), _geometry(cells.grid, cells.corner_points))
    write_keywords(stem.with_suffix(".INIT"), _fields(cells, start, names))
    steps = _states(cells, start, names)
    if first := next(steps, None):
        write_keywords(stem.with_suffix(".UNRST"), chain([first], steps))


def _geometry(grid: Grid, corners: CornerPoints) -> Iterator[Keyword]:
    """The grid and the map are both in the length unit of the model."""
    unit = FOOT if grid.metres_per_unit == FOOT else 1.0
    scale = corners.metres_per_unit / unit
    yield "FILEHEAD", header(100, {1: 3, 2: 2007, 7: 1})
    if corners.map_axes is not None:
        yield "MAPUNITS", "FEET" if unit == FOOT else "METRES"
        yield "MAPAXES", corners.map_axes / unit
    yield "GRIDUNIT", ["FEET" if unit == FOOT else "METRES", ""]
    yield "GRIDHEAD", header(100, {1: 1, **dict(enumerate(grid.shape, 2)), 25: 1, 26: 1})
    yield "COORD", corners.pillars * scale
    yield "ZCORN", corners.depths * scale
    yield "ACTNUM", grid.active.astype(int)
    yield "ENDGRID", np.array([], int)


def _headers(grid: Grid, time: np.datetime64, start: np.datetime64, phases: int) -> Iterator[Keyword]:
    at = calendar(time)
    items = {
        3: unit_system(grid.metres_per_unit),
        **dict(enumerate(grid.shape, 9)),
        12: grid.size,
        15: phases,
    }
    items |= {65: at.day, 66: at.month, 67: at.year, 207: at.hour, 208: at.minute, 411: at.second * 10**6}
    yield "INTEHEAD", header(411, items | {95: ECLIPSE_100})
    yield "LOGIHEAD", np.zeros(121, bool)
    # ResInsight takes the time of day from the fraction of this number.
    yield "DOUBHEAD", np.r_[days(time, start.astype("datetime64[D]")), np.zeros(228)]


def _fields(cells: CellResults, start: np.datetime64, names: ShortNames) -> Iterator[Keyword]:
    grid = cells.grid
    yield from _headers(grid, start, start, OIL | WATER | GAS)
    yield "DEPTH", grid.centres[:, 2] / (FOOT if grid.metres_per_unit == FOOT else 1.0)
    for field, statistics in cells.fields.items():
        yield from zip(names.of_statistics(field, list(statistics)), statistics.values(), strict=True)


def _states(cells: CellResults, start: np.datetime64, names: ShortNames) -> Iterator[Keyword]:
    grid = cells.grid
    pressure_unit = ("psia", PSI) if grid.metres_per_unit == FOOT else ("bar", BAR)
    for number, (time, states) in enumerate(cells.states):
        yield "SEQNUM", number
        phases = OIL | WATER * ("water_saturation" in states) | GAS * ("gas_saturation" in states)
        yield from _headers(grid, time, start, phases)
        for state, statistics in states.items():
            unit, size = pressure_unit if state == "pressure" else ("", 1.0)
            keywords = names.of_statistics(state, list(statistics), unit)
            yield USUAL_NAMES[state], statistics["mean"] / size
            yield from zip(keywords, (values / size for values in statistics.values()), strict=True)
