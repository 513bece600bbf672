"""Maps as tables of points. Each point counts in the column that it lies in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from seismatch.api import Array, ColumnMap, Fault, InputError, plain_unit
from seismatch_adapters.grid_files.properties import undefined
from seismatch_adapters.observations.footprint import Footprint
from seismatch_adapters.observations.table import own_error
from seismatch_adapters.observations.table_cells import DecimalMark, NumberReader, as_text, is_blank
from seismatch_adapters.observations.table_headings import (
    HEADINGS,
    ONE_DEVIATION,
    error_kind,
    refuse_unread_columns,
)
from seismatch_adapters.observations.table_remarks import check_map_remarks, stated_position_units
from seismatch_adapters.observations.units import LENGTHS, same_unit
from seismatch_adapters.tables import Columns, Table, read_table

TABLE_SUFFIXES = (".csv", ".xlsx")
POINT_HEADINGS = {
    "x": ("x", "xutme", "east", "easting", "utmx", "xutm"),
    "y": ("y", "yutmn", "north", "northing", "utmy", "yutm"),
    "value": ("value", "obs", "observed", "observation"),
    "error": HEADINGS["error"],
    "unit": HEADINGS["unit"],
}
MOST_FAULTS = 100


@dataclass(frozen=True)
class TableReading:
    """What the case says of its tables."""

    unit: str | None = None
    decimal: DecimalMark | None = None
    ignore_columns: Sequence[str] = ()
    value_headings: Sequence[str] = ()
    """Further ones that the values may stand under."""


@dataclass(frozen=True, eq=False)
class PointTable:
    path: Path
    positions: Array
    """x and y as written, (points, 2)."""
    values: Array
    errors: Array
    """NaN where the table gives none."""
    position_unit: str | None
    """If the headings state it."""
    set_aside: Sequence[Fault]

    def only(self, chosen: Array, why_not: str) -> "PointTable":
        left_out = [
            Fault(f"{np.count_nonzero(~chosen):,} of {len(chosen):,} points {why_not}", str(self.path))
        ]
        if not chosen.any():
            raise InputError(left_out)
        positions, values, errors = self.positions[chosen], self.values[chosen], self.errors[chosen]
        set_aside = [*self.set_aside, *left_out * (not chosen.all())]
        return replace(self, positions=positions, values=values, errors=errors, set_aside=set_aside)

    def in_columns(self, mask: Array, footprint: Footprint) -> tuple[Array, Array, Sequence[Fault]]:
        """Each column's value and error, NaN where it has none, and what was left out.

        Several points in a column give their mean. The error is not reduced for that, since the noise of
        points so close together is not independent.
        """
        if (
            self.position_unit
            and footprint.unit_stated
            and LENGTHS[self.position_unit] != footprint.metres_per_unit
        ):
            raise InputError(f"its x and y are in {self.position_unit}, unlike `map_unit`", str(self.path))
        if self.position_unit:
            footprint = replace(footprint, metres_per_unit=LENGTHS[self.position_unit])
        columns = ColumnMap(mask, footprint.points).containing(self.positions * footprint.metres_per_unit)
        if (columns < 0).all():
            raise InputError(footprint.why_missed(self.positions), str(self.path))
        inside, columns = self.only(columns >= 0, "lie outside the model's columns"), columns[columns >= 0]
        weights = inside.errors**-2.0 if np.isfinite(inside.errors).all() else np.ones(len(columns))
        total = np.bincount(columns, weights, len(footprint.points))
        values, variances = (
            np.bincount(columns, weights * each, len(total)) / np.where(total > 0, total, np.nan)
            for each in (inside.values, inside.errors**2)
        )
        return values, np.sqrt(variances), inside.set_aside


def read_points(path: Path, how: TableReading, zero_is_blank: bool = False) -> PointTable:
    headings = POINT_HEADINGS | {"value": (*POINT_HEADINGS["value"], *how.value_headings)}
    table = read_table(path, Columns(headings, ("x", "y", "value"), how.ignore_columns))
    refuse_unread_columns(table)
    _check_units(table, how.unit)
    columns = {name: table.column(name) for name in ("x", "y", "value", "error")}
    numbers, kind = NumberReader(columns, table.separator, how.decimal), error_kind(table)
    if kind == "percent" and how.unit == "%" and table.units["error"] == "%":
        kind = "absolute"
    rows, faults = np.full((len(table.rows), 4), np.nan), list[Fault]()
    for found, row in zip(rows, table.rows, strict=True):
        try:
            found[:3] = [numbers.read(row.cells[name], name) for name in ("x", "y", "value")]
            if np.isnan(found[0] + found[1]):
                raise ValueError("this point has no x or no y")
            if not is_blank(cell := row.cells.get("error", "")):
                if how.unit == "%" and str(cell).endswith("%"):
                    raise ValueError("the values are in %, so write the error as a plain number in that unit")
                found[3] = own_error(cell, kind, found[2], numbers)[1]
        except ValueError as error:
            faults.append(Fault(str(error), row.place))
            if len(faults) > MOST_FAULTS:
                break
    defined = ~undefined(rows[:, 2]) & ~(zero_is_blank & (rows[:, 2] == 0))
    faults += [
        Fault("the error of this point must be above 0", table.rows[row].place)
        for row in np.flatnonzero(defined & (rows[:, 3] <= 0))[:MOST_FAULTS]
    ]
    if faults:
        raise InputError(faults)
    points = PointTable(path, rows[:, :2], rows[:, 2], rows[:, 3], _position_unit(table), table.notes)
    return _distinct(points.only(defined, "have no value"))


def _distinct(points: PointTable) -> PointTable:
    """Sorted, so that the order of the rows does not change the result."""
    rows = np.column_stack([points.positions, points.values, np.nan_to_num(points.errors)])
    rows, first = np.unique(rows, axis=0, return_index=True)
    if len(twice := rows[1:][(rows[1:, :2] == rows[:-1, :2]).all(axis=1)]):
        place = f"x {twice[0, 0]:.10g} and y {twice[0, 1]:.10g}"
        raise InputError(f"the point at {place} has two values: a table holds one map", str(points.path))
    return replace(points, positions=rows[:, :2], values=rows[:, 2], errors=points.errors[first])


def _position_unit(table: Table) -> str | None:
    units = {plain_unit(table.units[axis]) for axis in "xy" if not is_blank(table.units[axis])}
    units |= stated_position_units(table)
    if len(units) > 1 or units - LENGTHS.keys():
        raise InputError(
            f"x and y must both be in m or in ft, not in {' and '.join(sorted(units))}", table.place
        )
    return next(iter(units), None)


def _check_units(table: Table, expected: str | None) -> None:
    check_map_remarks(table, expected, error_kind(table) != "absolute")
    stated = {table.units["value"], *map(as_text, table.column("unit"))}
    if error_kind(table) == "absolute" and not ONE_DEVIATION.fullmatch(table.units.get("error", "")):
        stated.add(table.units["error"])
    for unit in sorted(unit for unit in stated if not is_blank(unit)):
        if not same_unit(unit, expected := expected or unit):
            raise InputError(f"this table is in {unit}, and the data set in {expected}", table.place)
