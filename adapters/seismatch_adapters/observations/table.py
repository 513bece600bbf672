"""Well data from a CSV or xlsx table."""

from collections.abc import Callable, Mapping
from functools import cache
from math import isnan

from seismatch.api import DateOrder, Fault, InputError, InputFile, Model, SeriesData, format_time
from seismatch_adapters.grid_files.properties import HUGE, MARKERS
from seismatch_adapters.observations.errors import SeriesReader, zero_error
from seismatch_adapters.observations.impossible import check_sign, is_dead_gauge
from seismatch_adapters.observations.rft_points import Placer, RftReader
from seismatch_adapters.observations.series_builder import NOWHERE, Location, SeriesBuilder
from seismatch_adapters.observations.table_cells import (
    DateReader,
    DecimalMark,
    NumberReader,
    as_text,
    is_blank,
    with_time,
)
from seismatch_adapters.observations.table_headings import (
    FRACTIONS,
    HEADINGS,
    ErrorKind,
    check_units,
    error_kind,
    refuse_unread_columns,
)
from seismatch_adapters.observations.table_keys import KEY_COLUMNS, row_key
from seismatch_adapters.observations.table_points import PointColumns
from seismatch_adapters.tables import Columns, Table, TableCell, read_table


class TableReader(RftReader, SeriesReader):
    """Well data from a table with the columns key, date, value and error (one standard deviation).

    Optional columns, such as well, i, j and k, complete the key, as in `WBHP:P1` and `RFT:P1:4,7,2`.
    An RFT point may have x, y, tvd and zone in place of its cell.
    """

    file: InputFile
    """CSV or xlsx, with at most 50 MB, 500,000 rows and 200 columns."""
    sheet: str | None = None
    """The sheet to read, if several in a workbook hold such a table."""
    date_order: DateOrder | None = None
    """How to read 01/02/2003, if no other date in the table shows it."""
    decimal: DecimalMark | None = None
    """The decimal mark in 1,234 or 1.234, if nothing else in the table shows it."""
    ignore_columns: list[str] = []
    """Headings of columns to pass over, which would otherwise be used or refused."""

    def table(self, synthetic: bool) -> Table:
        required = ("key", "date") if synthetic else ("key", "date", "value")
        return read_table(self.file, Columns(HEADINGS, required, self.ignore_columns), self.sheet)

    def read(self, model: Model, synthetic: bool) -> SeriesData:
        table = self.table(synthetic)
        refuse_unread_columns(table)
        if "error" not in table.units and self.error is None and not self.errors:
            raise InputError("there is no column error: add it, or set `error` in the case", str(self.file))
        rows, placer = self.collectors(model)
        rows.set_aside += table.notes
        self.add_rows(table, rows, placer, synthetic)
        from_case = all(map(is_blank, table.column("error")))
        data = rows.finish(str(self.file), self.errors_for if from_case else None)
        self.check_patterns(data.keys)
        return data

    def add_rows(
        self,
        table: Table,
        rows: SeriesBuilder,
        placer: Placer,
        synthetic: bool,
        locate: Callable[[str, str], Location] = lambda key, well: NOWHERE,
        quantity: str = "PRESSURE",
    ) -> None:
        """`locate` is given each row's key and its cell under `well`. RFT points measure `quantity`."""
        model, points = placer.model, PointColumns(table, self.decimal, placer.model.grid)
        numbers = NumberReader(
            {name: table.column(name) for name in ("value", "error")}, table.separator, self.decimal
        )
        dates = DateReader(table.column("date"), self.date_order)
        from_case = all(map(is_blank, table.column("error")))
        error_model = cache(self.error_model)
        kind, start = (
            error_kind(table),
            None if model.start is None else model.start.astype("datetime64[s]").item(),
        )
        if table.units.get("time", "").casefold() not in ("", "d", "day", "days"):
            start = None
        # A table may call its only column of dates `time`.
        timed = table.headings.get("time") not in (None, table.headings["date"])
        key_columns = [column for column in KEY_COLUMNS if column in table.headings]
        key_of = cache(lambda *cells: model.spelling(row_key(dict(zip(key_columns, cells, strict=True)))))
        check = cache(lambda key, *cells: check_units(table, key, model.unit(key), *map(as_text, cells)))
        for row in table.rows:
            with rows.at(row.place):
                key, time = (
                    key_of(*(row.cells[column] for column in key_columns)),
                    dates.read(row.cells["date"]),
                )
                location = locate(key, as_text(row.cells.get("well", "")))
                if key[:4].upper() == "RFT:":
                    key, own = placer.place(points.point(key, row.cells), row.place, quantity)
                    location = location if isnan(own.x) else own._replace(radius=location.radius)
                time = with_time(time, row.cells["time"], start) if timed else time
                check(key, *(row.cells.get(column, "") for column in ("unit", "error_unit", "mode")))
                value = own_value(key, row.cells, kind, numbers)
                if value in MARKERS or abs(value) >= HUGE or is_dead_gauge(model, key, value):
                    value = float("nan")
                if isnan(value) and not synthetic:
                    rows.set_aside.append(Fault(f"{key} has no value on {format_time(time)}", row.place))
                    continue
                cell = row.cells.get("error", "")
                if not is_blank(cell):
                    relative, error = own_error(cell, kind, value, numbers)
                elif stated := error_model(key):
                    relative, error = stated.relative is not None, float(stated.of(value))
                else:
                    raise ValueError(f"{key} has no error: fill it in, or set `error` in the case")
                if relative and isnan(value) and not from_case:
                    raise ValueError(f"the relative error of {key} needs a value")
                if relative and value == 0 and error == 0:
                    cure = "give the error a `floor`" if is_blank(cell) else "state an absolute error"
                    raise ValueError(zero_error(f"{key} on {format_time(time)}", cure))
                check_sign(model, key, value, error)
                rows.add(key, time, value, error, row.place, location)


def own_value(key: str, cells: Mapping[str, TableCell], kind: ErrorKind, numbers: NumberReader) -> float:
    """A fraction, such as a water cut, may be written as a percentage."""
    cell = cells.get("value", "")
    if not (str(cell).endswith("%") and FRACTIONS.fullmatch(key.partition(":")[0].upper())):
        return numbers.read(cell, "value")
    if kind == "percent" or str(cells.get("error", "")).endswith("%"):
        raise ValueError(
            f"{key} is in %, so its error could be relative or absolute: write the value as a fraction"
        )
    if kind == "absolute" and numbers.read(cells.get("error", ""), "error") >= 1:
        raise ValueError(f"{key} is in %, and its error must be a fraction, such as 0.05")
    return numbers.read(str(cell).removesuffix("%"), "value") / 100


def own_error(cell: TableCell, kind: ErrorKind, value: float, numbers: NumberReader) -> tuple[bool, float]:
    """Whether the cell holds a relative error, and the standard deviation."""
    number = numbers.read(cell.removesuffix("%") if isinstance(cell, str) else cell, "error")
    if kind == "percent" or str(cell).endswith("%"):
        return True, number / 100 * abs(value)
    if kind == "share" and number > 1:
        raise ValueError(
            f"a relative error is a share of the value, up to 1: for a percentage write {number:g}%"
        )
    return (True, number * abs(value)) if kind == "share" else (False, number)
