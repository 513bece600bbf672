"""A field's values in the cells that wells have logged, from a table."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat

from seismatch.api import Array, Fault, Grid, InputError, InputFile, Settings
from seismatch_adapters.grid_files.fields import FieldParameter, transformed
from seismatch_adapters.grid_files.properties import undefined
from seismatch_adapters.observations.table_cells import DecimalMark, NumberReader, is_blank
from seismatch_adapters.tables import Columns, TableRow, read_table

MOST_CELLS = 5000
MOST_FAULTS = 100
PLAIN_UNITS = {"fraction", "frac", "v/v", "m3/m3", "dec", "1"}


@dataclass(frozen=True, eq=False)
class KnownCells:
    positions: Array
    """Among the field's cells, sorted."""
    values: Array
    """After the field's transform."""
    places: list[str]
    """The first row of each."""


class WellValues(Settings):
    """A field's values where wells have measured it."""

    file: InputFile
    """A CSV or xlsx table with the columns i, j and k, counted from 1, and a column of values."""
    error: PositiveFloat
    """The standard deviation of a cell's value about the true one. Like `std`, it applies after the
    transform."""
    column: str | None = None
    """The heading of the values. By default it is the field's name or keyword, or `value`."""
    sheet: str | None = None
    """The sheet of a workbook, if several hold such a table."""
    decimal: DecimalMark | None = None
    """The decimal mark, if the table leaves it open."""

    def read(self, field: FieldParameter, grid: Grid, unit: str) -> KnownCells:
        """Rows in cells that the field does not cover are passed over. Those in one cell give their mean."""
        label = self.column or field.name
        names = [self.column] if self.column else [field.name, field.target or field.name, "value"]
        headings = {axis: [axis] for axis in "ijk"} | {
            label: [re.sub(r"[\W_]", "", n).casefold() for n in names]
        }
        if len(headings) < 4:
            raise InputError("the values need another heading than i, j or k", setting="well_values.column")
        table = read_table(self.file, Columns(headings, list(headings)), self.sheet)
        numbers = NumberReader({name: table.column(name) for name in headings}, table.separator, self.decimal)
        is_percent = _is_percent(table.units[label], {unit.casefold()} if unit else PLAIN_UNITS, table.place)
        index = grid.box(np.full(grid.size, -1), -1)
        index.flat[np.flatnonzero(grid.active)[field.cells]] = np.arange(field.size)

        values, places, faults = dict[int, list[float]](), dict[int, str](), list[Fault]()
        for row in table.rows:
            try:
                if np.isnan(value := _value(row, label, numbers, is_percent)):
                    continue
                if (position := int(index[_cell(row, numbers, grid)[::-1]])) >= 0:
                    values.setdefault(position, []).append(_transformed(value, field, position))
                    places.setdefault(position, row.place)
            except ValueError as error:
                faults.append(Fault(str(error), row.place))
                if len(faults) > MOST_FAULTS:
                    break
        if faults or not values:
            raise InputError(
                faults or f"no row has a value in an active cell of {field.name}", str(self.file)
            )
        if len(values) > MOST_CELLS:
            message = f"{len(values):,} cells have a value, and the limit is {MOST_CELLS:,}"
            raise InputError(f"{message}. Give only the cells of wells", str(self.file))
        known = sorted(values)
        means = [np.mean(sorted(values[position])) for position in known]
        return KnownCells(np.array(known), np.array(means), [places[position] for position in known])


def _is_percent(stated: str, accepted: Collection[str], place: str) -> bool:
    if stated != "%" and not is_blank(stated) and stated.casefold() not in accepted:
        raise InputError(f"the values are in {stated}: give them in the model's own unit", place)
    return stated == "%"


def _value(row: TableRow, label: str, numbers: NumberReader, is_percent: bool) -> float:
    """NaN for a gap."""
    cell = row.cells[label]
    if isinstance(cell, str) and cell.endswith("%"):
        cell, is_percent = cell[:-1], True
    value = numbers.read(cell, label)
    return np.nan if undefined(np.array(value)) else value / (100 if is_percent else 1)


def _cell(row: TableRow, numbers: NumberReader, grid: Grid) -> tuple[int, ...]:
    """i, j and k, from 0."""
    indices = [numbers.read(row.cells[axis], axis) for axis in "ijk"]
    for axis, index, size in zip("ijk", indices, grid.shape, strict=True):
        if not 1 <= index <= size or index % 1:
            raise ValueError(f"{axis} must be a whole number from 1 to {size}, not {str(row.cells[axis])!r}")
    return tuple(int(index) - 1 for index in indices)


def _transformed(value: float, field: FieldParameter, position: int) -> float:
    low, high = field.bounds
    if not low <= value <= high:
        raise ValueError(f"{value:g} is outside the bounds of {field.name}, {low:g} to {high:g}")
    if not np.isfinite(found := float(transformed(field.transform, np.array(value)))):
        raise ValueError(f"{value:g} has no {field.transform}")
    if not np.isfinite(field.mean[position]):
        raise ValueError(f"the mean of {field.name} is 0 in this cell, so it cannot be {value:g}")
    return found
