"""Well data from a CSV or xlsx table."""

import re
from collections.abc import Callable
from functools import cache
from math import isnan

from seismatch.api import DateOrder, Fault, InputError, InputFile, Model, SeriesData, format_time
from seismatch_adapters.grid_files.properties import HUGE, MARKERS
from seismatch_adapters.observations.errors import SeriesReader, zero_error
from seismatch_adapters.observations.series_builder import NOWHERE, Location, SeriesBuilder
from seismatch_adapters.observations.table_cells import DateReader, DecimalMark, NumberReader, is_blank
from seismatch_adapters.observations.units import same_unit
from seismatch_adapters.tables import Columns, Table, TableCell, TableRow, read_table

HEADINGS = {
    "key": ("key", "keyword", "vector"),
    "date": ("date", "datetime", "timestamp", "time"),
    "value": ("value", "observed", "observation"),
    "error": ("error", "std", "stddev", "standarddeviation", "sigma", "uncertainty"),
    "well": ("well", "wellname"),
    "unit": ("unit", "units"),
    "mode": ("errormode",),
    "i": ("i",),
    "j": ("j",),
    "k": ("k",),
}
RFT = re.compile(r"RFT:(.+):(\d+), *(\d+), *(\d+)", re.IGNORECASE)


class TableReader(SeriesReader):
    """Well data from a table with the columns key, date, value and error (one standard deviation).

    The optional columns well, i, j and k complete the key, as in `WBHP:P1` and `RFT:P1:4,7,2`.
    """

    file: InputFile
    """CSV or xlsx, with at most 50 MB, 500,000 rows and 200 columns."""
    sheet: str | None = None
    """The sheet to read, if several in a workbook hold such a table."""
    date_order: DateOrder | None = None
    """How to read 01/02/2003, if no other date in the table shows it."""
    decimal: DecimalMark | None = None
    """The decimal mark in 1,234 or 1.234, if nothing else in the table shows it."""

    def read(self, model: Model, synthetic: bool) -> SeriesData:
        required = ("key", "date") if synthetic else ("key", "date", "value")
        table = read_table(self.file, Columns(HEADINGS, required), self.sheet)
        if "error" not in table.units and self.error is None and not self.errors:
            raise InputError("there is no column error: add it, or set `error` in the case", str(self.file))
        rows = SeriesBuilder(set_aside=table.notes)
        self.add_rows(table, rows, model, synthetic)
        from_case = all(map(is_blank, table.column("error")))
        data = rows.finish(str(self.file), self.errors_for if from_case else None)
        self.check_patterns(data.keys)
        return data

    def add_rows(
        self,
        table: Table,
        rows: SeriesBuilder,
        model: Model,
        synthetic: bool,
        locate: Callable[[str, str], Location] = lambda key, well: NOWHERE,
    ) -> None:
        """`locate` is given each row's key and its cell in the column `well`."""
        numbers = NumberReader(
            {name: table.column(name) for name in ("value", "error")}, table.separator, self.decimal
        )
        dates = DateReader(table.column("date"), self.date_order)
        from_case = all(map(is_blank, table.column("error")))
        spelling, error_model, unit = cache(model.spelling), cache(self.error_model), cache(model.unit)
        for row in table.rows:
            with rows.at(row.place):
                key, time = spelling(_key(row)), dates.read(row.cells["date"])
                _check_meaning(row, table, key, unit(key))
                value = numbers.read(row.cells.get("value", ""), "value")
                if value in MARKERS or abs(value) >= HUGE:
                    value = float("nan")
                if isnan(value) and not synthetic:
                    rows.set_aside.append(Fault(f"{key} has no value on {format_time(time)}", row.place))
                    continue
                cell = row.cells.get("error", "")
                if not is_blank(cell):
                    relative = str(cell).endswith("%") or table.units["error"] == "%"
                    error = numbers.read(cell.removesuffix("%") if isinstance(cell, str) else cell, "error")
                    error = error / 100 * abs(value) if relative else error
                elif stated := error_model(key):
                    relative, error = stated.relative is not None, float(stated.of(value))
                else:
                    raise ValueError(f"{key} has no error: fill it in, or set `error` in the case")
                if relative and isnan(value) and not from_case:
                    raise ValueError(f"the relative error of {key} needs a value")
                if relative and value == 0 and error == 0:
                    cure = "give the error a `floor`" if is_blank(cell) else "state an absolute error"
                    raise ValueError(zero_error(f"{key} on {format_time(time)}", cure))
                rows.add(key, time, value, error, row.place, locate(key, _text(row.cells.get("well", ""))))


def _text(cell: TableCell) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip("' ")


def _key(row: TableRow) -> str:
    key, well = _text(row.cells["key"]), _text(row.cells.get("well", ""))
    if not key:
        raise ValueError("this row has no key")
    key = re.sub(r"\s*([:,])\s*", r"\1", key)
    if well and ":" not in key:
        key = f"{key}:{well}"
    elif well and key[0] in "Ww" and well.casefold() not in key.casefold().split(":"):
        raise ValueError(f"the key {key} names another well than {well}")
    cell = [_text(row.cells.get(axis, "")).removesuffix(".0") for axis in "ijk"]
    # Beside a well's own vectors, i and j can only be the well's position.
    if any(cell) and "," not in key and key[0] not in "WwFfGg":
        if not all(index.isdecimal() for index in cell):
            raise ValueError("i, j and k must all be whole numbers, counted from 1")
        key = f"{key.partition(':')[0] if key[0] in 'Bb' else key}:{','.join(cell)}"
    if key.partition(":")[0].upper() == "RFT" and not RFT.fullmatch(key):
        raise ValueError(
            "an RFT pressure needs its well and cell: RFT:WELL:i,j,k, or columns well, i, j and k"
        )
    return key


def _check_meaning(row: TableRow, table: Table, key: str, expected: str) -> None:
    """Refuses what would change the meaning of the numbers, if it were ignored."""
    if _text(row.cells.get("mode", "")).upper() not in ("", "ABS"):
        raise ValueError(
            "a table has no error modes: write a relative error as 10%, or set `error` in the case"
        )
    stated = [
        _text(row.cells.get("unit", "")),
        table.units.get("value"),
        table.units.get("error", "").strip("%"),
    ]
    for unit in stated:
        if unit and expected and not same_unit(unit, expected):
            raise ValueError(f"{key} is given in {unit}, and the model's unit is {expected}: convert it")
