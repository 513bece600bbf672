"""A field's values in the cells that wells have logged, from a table."""

import re
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat

from seismatch.api import Array, Fault, InputError, InputFile, Model, Settings
from seismatch_adapters.grid_files.fields import FieldParameter, transformed
from seismatch_adapters.grid_files.properties import undefined
from seismatch_adapters.grid_files.well_cells import PLACE, PLACE_HEADINGS, PlacedColumns, RowPlacer
from seismatch_adapters.observations.table_cells import DecimalMark, NumberReader, is_blank
from seismatch_adapters.observations.table_headings import ABOUT_ERRORS, SWITCHES
from seismatch_adapters.tables import Table, TableRow, plain_heading, read_table

MOST_CELLS = 5000
MOST_FAULTS = 100
FAR_OFF, MOSTLY_OFF, TOO_ROUGH = 6.0, 3.0, 2.0  # In standard deviations.
PLAIN_UNITS = {"fraction", "frac", "v/v", "m3/m3", "dec", "1"}


@dataclass(frozen=True, eq=False)
class KnownCells:
    positions: Array
    """Among the field's cells, sorted."""
    values: Array
    """After the field's transform."""
    places: list[str]
    """The first row of each."""

    def check_plausible(self, name: str, scores: Array, precision: Array) -> None:
        """Kriging overshoots around values that the prior could not have given, and is too sure of itself.

        `scores` are their distances from the prior's mean in its `std`, and `precision` is the inverse of
        their covariance.
        """
        if (distance := np.sqrt(np.mean(scores**2))) > MOSTLY_OFF:
            raise InputError(
                f"the well values lie {distance:.1f} times the `std` of {name} from its `mean`, on "
                "average. Check that prior, and their unit: percentages need (%) in their heading",
                self.places[np.abs(scores).argmax()],
            )
        pulls = precision @ scores
        surprises, by_chance = np.abs(pulls) / np.sqrt(precision.diagonal()), np.sqrt(2 / len(scores))
        if surprises.max() > FAR_OFF or np.mean(scores * pulls) > max(TOO_ROUGH**2, 1 + FAR_OFF * by_chance):
            raise InputError(
                f"the well values vary more than the prior of {name} allows. This one is "
                f"{surprises.max():.1f} standard deviations from what the others predict. Check it, or "
                "else take `variogram: exponential`, a shorter `range` or a larger `error`",
                self.places[surprises.argmax()],
            )


class WellValues(Settings):
    """A field's values where wells have measured it."""

    file: InputFile
    """A CSV or xlsx table with a column of values, and x, y and tvd, or else i, j and k counted from 1."""
    error: PositiveFloat
    """The standard deviation of a cell's value about the true one. Like `std`, it applies after the
    transform."""
    column: str | None = None
    """The heading of the values. By default it is the field's name or keyword, or `value`."""
    sheet: str | None = None
    """The sheet of a workbook, if several hold such a table."""
    decimal: DecimalMark | None = None
    """The decimal mark, if the table leaves it open."""

    def read(self, field: FieldParameter, model: Model) -> KnownCells:
        """Rows in layers that the field does not cover are passed over. Those in one cell give their mean."""
        table, label = self._table(field)
        numbers = NumberReader(
            {name: table.column(name) for name in table.units}, table.separator, self.decimal
        )
        is_percent = _is_percent(table.units[label], model.unit(field.target or field.name), table.place)
        placer = RowPlacer(table, numbers, model)
        positions = dict(zip(field.cells.tolist(), range(field.size), strict=True))

        values, places, faults = dict[int, list[float]](), dict[int, str](), list[Fault]()
        for row in table.rows:
            try:
                value = _value(row, label, numbers, is_percent)
                if not np.isnan(value) and (position := positions.get(placer.cell_of(row))) is not None:
                    values.setdefault(position, []).append(_transformed(value, field, position))
                    places.setdefault(position, row.place)
            except ValueError as error:
                faults.append(Fault(str(error), row.place))
                if len(faults) > MOST_FAULTS:
                    break
        if faults:
            raise InputError(faults)
        placer.check_most_inside()
        if not values:
            raise InputError(f"no row has a value in a cell of {field.name}", str(self.file))
        if len(values) > MOST_CELLS:
            message = f"{len(values):,} cells have a value, and the limit is {MOST_CELLS:,}"
            raise InputError(f"{message}. Give only the cells of wells", str(self.file))
        known = sorted(values)
        means = [np.mean(sorted(values[position])) for position in known]
        return KnownCells(np.array(known), np.array(means), [places[position] for position in known])

    def _table(self, field: FieldParameter) -> tuple[Table, str]:
        """Also the name of its column of values."""
        names = [self.column] if self.column else [field.name, field.target or field.name, "value"]
        plain = {plain_heading(name): name for name in names}
        # A field may be called K or X.
        if not (
            usable := [name for name in plain if not any(name in own for own in PLACE_HEADINGS.values())]
        ):
            raise InputError(f"the column {self.column} gives a place", setting="well_values.column")
        label = " or ".join(plain[name] for name in usable)
        columns = PlacedColumns(PLACE_HEADINGS | {label: usable}, [label, PLACE])
        table = read_table(self.file, columns, self.sheet)
        for heading in table.other_columns:
            if re.fullmatch(f"{ABOUT_ERRORS}|{SWITCHES}", heading.casefold()):
                message = f"the column {heading} would have no effect, since all rows count with one `error`"
                raise InputError(f"{message}. Delete it, and any rows that are not to count", table.place)
        return table, label


def _is_percent(stated: str, unit: str, place: str) -> bool:
    accepted = {"%", unit.casefold()} if unit else {"%", *PLAIN_UNITS}
    if not is_blank(stated) and stated.casefold() not in accepted:
        raise InputError(f"the values are in {stated}, and the field is in {unit or 'no unit'}", place)
    return stated == "%"


def _value(row: TableRow, label: str, numbers: NumberReader, is_percent: bool) -> float:
    """NaN for a gap."""
    cell = row.cells[label]
    if isinstance(cell, str) and cell.endswith("%"):
        cell, is_percent = cell[:-1], True
    value = numbers.read(cell, label)
    return np.nan if undefined(np.array(value)) else value / (100 if is_percent else 1)


def _transformed(value: float, field: FieldParameter, position: int) -> float:
    if not np.isfinite(found := float(transformed(field.transform, np.array(value)))):
        raise ValueError(f"{value:g} has no {field.transform}: give a small value, or none")
    if not np.isfinite(field.mean[position]):
        raise ValueError(f"the mean of {field.name} is 0 in this cell, so it cannot be {value:g}")
    return found
