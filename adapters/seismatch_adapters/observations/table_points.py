"""The columns of a table that say where an RFT point lies."""

import re
from collections.abc import Mapping
from functools import cached_property
from math import nan

from seismatch.api import Gauge, Grid
from seismatch_adapters.observations.rft_points import RftPoint, length_unit
from seismatch_adapters.observations.table_cells import DecimalMark, NumberReader, as_text, is_blank
from seismatch_adapters.observations.table_remarks import check_length_remarks
from seismatch_adapters.observations.units import metres_per_map_unit
from seismatch_adapters.tables import Table, TableCell

POINT_HEADINGS = {
    "x": ("x", "east", "easting", "xutme", "utmx", "xutm"),
    "y": ("y", "north", "northing", "yutmn", "utmy", "yutm"),
    "tvdss": ("tvdss", "tvdmsl", "ztvdss"),
    "tvd": ("tvd",),
    "depth": ("depth", "z"),
    "zone": ("zone", "zonename"),
}
DEPTHS = ("tvdss", "tvd", "depth")
"""The first of these that a table has is read."""
LENGTHS = {"m": r"m|met(re|er)s?", "ft": r"ft|feet|foot"}
DATUMS = re.compile(r"tvd(ss)?|msl|ss|utm|[ ,]")


class PointColumns:
    def __init__(self, table: Table, decimal: DecimalMark | None, grid: Grid | None) -> None:
        self._table, self._decimal, self._grid = table, decimal, grid
        self._depth = next((name for name in DEPTHS if name in table.headings), "depth")

    @cached_property
    def _numbers(self) -> NumberReader:
        columns = {name: self._table.column(name) for name in ("x", "y", self._depth, "value", "error")}
        return NumberReader(columns, self._table.separator, self._decimal)

    def point(self, key: str, cells: Mapping[str, TableCell]) -> RftPoint:
        """`key` is `RFT:WELL`, perhaps with a cell and a depth. Raises ValueError."""
        zone = "" if is_blank(cells.get("zone", "")) else as_text(cells["zone"])
        if gauge := Gauge.parse(key):
            return RftPoint(gauge.well, depth=gauge.depth, zone=zone, cell=gauge.cell)
        _, well, *rest = key.split(":")
        cell = tuple(map(int, rest[0].split(","))) if rest else ()
        x, y = (nan if cell else self._length(axis, cells) for axis in "xy")
        return RftPoint(well, x, y, self._length(self._depth, cells), zone, cell)

    def _length(self, column: str, cells: Mapping[str, TableCell]) -> float:
        if self._grid and (stated := DATUMS.sub("", self._table.units.get(column, "").casefold())):
            own = length_unit(
                metres_per_map_unit(self._grid) if column in ("x", "y") else self._grid.metres_per_unit
            )
            if not is_blank(stated) and not re.fullmatch(LENGTHS.get(own, ""), stated):
                unit = self._table.units[column]
                raise ValueError(f"the column {column} is in {unit}, and the grid's is in {own}: convert it")
        if self._grid and not is_blank(cells.get(column, "")):
            lengths = metres_per_map_unit(self._grid), self._grid.metres_per_unit
            check_length_remarks(self._table, set(map(length_unit, lengths)))
        return self._numbers.read(cells.get(column, ""), column)
