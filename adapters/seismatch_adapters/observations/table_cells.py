"""Numbers and dates in a table's cells. What one cell leaves open, the others may settle."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from math import isfinite, nan
from typing import Literal

from seismatch.api import AmbiguousDate, DateOrder, date_orders, parse_time
from seismatch_adapters.tables import TableCell

DecimalMark = Literal["point", "comma"]

BLANKS = {"", "-", "--", "–", "—", "nan", "na", "n/a", "#n/a", "null", "none"}
SIGN, EXPONENT = r"[+-]?", r"(?:[ed][+-]?\d+)?"
FORMS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(rf"{SIGN}(?:(?:\d+|[1-9]\d{{0,2}}(?:[, ]\d{{3}})+)(?:\.\d*)?|\.\d+){EXPONENT}"),
    "comma": re.compile(rf"{SIGN}(?:(?:\d+|[1-9]\d{{0,2}}(?:[. ]\d{{3}})+)(?:,\d*)?|,\d+){EXPONENT}"),
}
PLAIN = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "'": " ", "’": " "})
TO_PYTHON: dict[DecimalMark, dict[int, str | None]] = {
    "point": str.maketrans({",": None, " ": None, "d": "e"}),
    "comma": str.maketrans({".": None, ",": ".", " ": None, "d": "e"}),
}


def is_blank(cell: TableCell) -> bool:
    return isinstance(cell, str) and cell.casefold() in BLANKS


def as_text(cell: TableCell) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip("' ")


def _readings(text: str) -> dict[DecimalMark, float]:
    text = text.translate(PLAIN).strip().lower()
    if ("e" in text or "d" in text) and text.count(",") + text.count(".") == 1:
        # Nobody groups thousands before an exponent.
        marks: list[DecimalMark] = ["comma" if "," in text else "point"]
    else:
        marks = ["point", "comma"]
    return {mark: float(text.translate(TO_PYTHON[mark])) for mark in marks if FORMS[mark].fullmatch(text)}


class NumberReader:
    def __init__(
        self, columns: Mapping[str, Sequence[TableCell]], separator: str, decimal: DecimalMark | None
    ) -> None:
        self.stated, self.separator = decimal, separator
        self.readings: dict[str, dict[DecimalMark, float]] = {}
        self.proven: dict[str, set[DecimalMark]] = {}
        for name, cells in columns.items():
            readings = {
                text: _readings(text) for text in {c.removesuffix("%") for c in cells if isinstance(c, str)}
            }
            self.proven[name] = {mark for found in readings.values() if len(found) == 1 for mark in found}
            self.readings |= readings

    def read(self, cell: TableCell, what: str) -> float:
        """A cell of the column `what`. NaN for a blank. Raises ValueError."""
        if is_blank(cell):
            return nan
        if isinstance(cell, float):
            return cell
        if isinstance(cell, datetime):
            raise ValueError(f"the spreadsheet has turned this {what} into the date {cell:%Y-%m-%d}")
        found = self.readings.get(cell) or _readings(cell)
        if not found or not all(map(isfinite, found.values())):
            raise ValueError(f"the {what} {cell[:40]!r} is not a number")
        if self.stated and self.stated not in found:
            raise ValueError(f"the {what} {cell!r} is not a number with a decimal {self.stated}")
        if self.stated or len(set(found.values())) == 1:
            return found[self.stated or next(iter(found))]
        if mark := self._settle("comma" if "," in cell else "point", what):
            return found[mark]
        choices = f"{found['point']:.10g} (`decimal: point`) or {found['comma']:.10g} (`decimal: comma`)"
        raise ValueError(f"the {what} {cell!r} could be {choices}: set one")

    def _settle(self, written: DecimalMark, column: str) -> DecimalMark | None:
        """The decimal mark of a number such as 1,234, whose one mark might also group thousands."""
        hints = set[DecimalMark]().union(*self.proven.values())
        # Spreadsheets put semicolons between columns exactly where the comma is the decimal mark.
        if self.separator == ";" and written == "comma":
            hints.add("comma")
        # Tabs and spaces tell nothing, since they are used with either mark.
        if self.separator == "," and written == "point":
            hints.add("point")
        if hints == {written}:
            return written
        # A factor of 1,000 takes proof from the same column, since columns may come from different sources.
        return hints.pop() if len(hints) == 1 and self.proven[column] else None


class DateReader:
    def __init__(self, cells: Sequence[TableCell], order: DateOrder | None) -> None:
        proven = date_orders({cell for cell in cells if isinstance(cell, str)})
        self.mixed = order is None and len(proven) > 1
        self.order = order or (next(iter(proven)) if len(proven) == 1 else None)
        # A spreadsheet that expects the other order converts the dates that it can, and leaves the rest.
        converted = [cell for cell in cells if isinstance(cell, datetime)]
        self.swapped = bool(proven) and all(cell.day <= 12 for cell in converted)
        self.known: dict[TableCell, datetime] = {}

    def read(self, cell: TableCell) -> datetime:
        """Raises ValueError."""
        if cell not in self.known:
            self.known[cell] = self._parse(cell)
        return self.known[cell]

    def _parse(self, cell: TableCell) -> datetime:
        if cell == "":
            raise ValueError("this row has no date")
        if isinstance(cell, float) and not 1e7 < cell < 1e8:
            raise ValueError(f"{cell:g} is a number, not a date: format the column as dates")
        if isinstance(cell, datetime) and self.swapped and cell.day != cell.month:
            cause = (
                "some dates are text and others are not, so the spreadsheet may have swapped day and month"
            )
            raise ValueError(f"{cause} in {cell:%Y-%m-%d}. Enter them all in one way")
        try:
            return parse_time(f"{cell:.0f}" if isinstance(cell, float) else cell, self.order)
        except AmbiguousDate as error:
            advice = "set `date_order: day_first` or `date_order: month_first`"
            advice = (
                "this table has dates in both orders, so write them all as 2001-07-16"
                if self.mixed
                else advice
            )
            raise ValueError(f"{error}: {advice}") from None


def with_time(date: datetime, cell: TableCell, start: datetime | None) -> datetime:
    """A date with its cell of the column `time`: a time of day, a whole time, or days since `start`.

    Raises ValueError.
    """
    if is_blank(cell):
        return date
    text, midnight, found = as_text(cell), datetime.combine(date, time()), None
    if clock := re.match(r"\d\d?:", text):
        found = parse_time(f"{date:%Y-%m-%d} {text}")
    elif re.match(r"\d{4}-", text):
        found = parse_time(cell)
    elif start and re.fullmatch(r"\d{1,5}(\.\d*)?", text):
        found = start + timedelta(seconds=round(float(text) * 86_400))
        # Simulators keep their days in single precision.
        found = date if abs(found - date) < timedelta(minutes=2) else found
    if found is None or not (clock or found.date() == date.date()):
        advice = "write it as 06:30, or list the column in `ignore_columns`"
        raise ValueError(f"{text[:40]!r} is no time of day on {date:%Y-%m-%d}: {advice}")
    if date not in (midnight, found):
        raise ValueError(f"the date has the time {date:%H:%M:%S}, and the column time {found:%H:%M:%S}")
    return found
