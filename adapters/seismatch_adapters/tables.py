"""Tables as people and spreadsheets save them: CSV with any usual separator, and xlsx."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from seismatch.api import Fault, InputError
from seismatch_adapters.user_files import read_text, reading

MAX_BYTES = 50_000_000
MAX_ROWS = 500_000
MAX_COLUMNS = 200
TITLE_ROWS = 100
SEPARATORS = ",;\t| "
WORKBOOKS = (".xlsx", ".xlsm")
COMMENT = ("#", "--")
NO_VALUE = re.compile(r"-+|#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!)", re.IGNORECASE)
NUMERIC = re.compile(r"[+.-]?\d")
UNIT = re.compile(r"[(\[](.*)[)\]]$|(%)$")
UNITS_LABEL = re.compile(r"[#\s-]*(|units?:?|m|ft|[(\[].*[)\]])", re.IGNORECASE)

TableCell = str | float | datetime
"""Only a workbook has cells that are not text."""
NumberedRows = Iterator[tuple[int, list[TableCell]]]


class Header(NamedTuple):
    line: int
    cells: list[TableCell]
    above: list[tuple[int, list[TableCell]]]


class TableRow(NamedTuple):
    place: str
    cells: dict[str, TableCell]
    """By column. An empty cell is ""."""


@dataclass(frozen=True, eq=False)
class Table:
    units: dict[str, str]
    """Each known column that is present, with what its heading says in brackets."""
    rows: list[TableRow]
    separator: str
    """Empty for a workbook."""
    notes: list[Fault]
    """Lines of text among the rows, and rows that are commented out."""
    place: str
    """Of the header."""
    headings: dict[str, str]
    """Each known column that is present, with its heading as written."""
    other_columns: dict[str, set[TableCell]]
    """What the unknown columns hold, by heading, for a reader to refuse those that could matter."""
    remarks: dict[str, str]
    """The text around the data, such as titles, comments and footnotes, with the place of each."""

    def column(self, name: str) -> list[TableCell]:
        return [row.cells.get(name, "") for row in self.rows]


@dataclass(frozen=True)
class Columns:
    """The columns that a reader looks for."""

    headings: Mapping[str, Sequence[str]]
    """For each column, its possible headings in lower case, with letters only. The first is preferred."""
    required: Sequence[str]
    ignored: Sequence[str] = ()
    """Headings that the user says to pass over."""

    def ignores(self, heading: TableCell) -> bool:
        return str(heading).casefold() in map(str.casefold, self.ignored)

    def match(self, cells: Sequence[TableCell]) -> dict[str, list[int]]:
        written = [
            "" if self.ignores(cell) else plain_heading(UNIT.sub("", str(cell)[:100])) for cell in cells
        ]
        found = {}
        for column, names in self.headings.items():
            accepted = names[:1] if names[0] in written else names
            if positions := [n for n, heading in enumerate(written) if heading in accepted]:
                found[column] = positions
        return found


def plain_heading(name: str) -> str:
    """As `Columns` compares it."""
    return re.sub(r"[\W_]", "", name).casefold()


def read_table(path: Path, columns: Columns, sheet: str | None = None) -> Table:
    """The rows under the first line that holds the required headings."""
    workbook = path.suffix.lower() in WORKBOOKS
    if sheet is not None and not workbook:
        raise InputError(f"{path.name} is not a workbook, so it has no sheets", setting="sheet")
    with reading(path, "table", MAX_BYTES):
        sources = _sheets(path, sheet) if workbook else _splittings(path)
        headers = {}
        for name, rows in sources.items():
            headers[name] = _header(rows, columns)
            if not workbook and not _missing(headers[name].cells, columns):
                break
        complete = [name for name, header in headers.items() if not _missing(header.cells, columns)]
        if not complete:
            closest = min((_missing(header.cells, columns) for header in headers.values()), key=len)
            message = f"found no column {' or '.join(closest)}. One of the first {TITLE_ROWS} rows must name"
            raise InputError(f"{message} the columns {', '.join(columns.required)}", str(path))
        if workbook and len(complete) > 1:
            message = f"the sheets {', '.join(complete)} all hold such a table: say which with `sheet`"
            raise InputError(message, str(path))
        name = complete[0]
        origin = f"{path}[{name}]" if workbook else str(path)
        table = _body(origin, headers[name], sources[name], columns, "" if workbook else name)
        if workbook:
            _remark(table, [name], origin)
        return table


def read_rows(path: Path) -> dict[str, NumberedRows]:
    """For tables with no set headings: a workbook's rows by sheet, or a text's by each possible separator."""
    return _sheets(path, None) if path.suffix.lower() in WORKBOOKS else _splittings(path)


def _splittings(path: Path) -> dict[str, NumberedRows]:
    text = read_text(path).rstrip(SEPARATORS + "\n")
    if text.count("\n") > MAX_ROWS + TITLE_ROWS:
        raise InputError(f"a table may have at most {MAX_ROWS:,} rows", str(path))
    return {separator: _lines(text, separator) for separator in SEPARATORS}


def _lines(text: str, separator: str) -> NumberedRows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, [cell.strip() for cell in cells]
        line = reader.line_num + 1


def _sheets(path: Path, wanted: str | None) -> dict[str, NumberedRows]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > 4 * MAX_BYTES:
            raise InputError(f"a workbook may unpack to at most {4 * MAX_BYTES:,} bytes", str(path))
        # Parsing that many rows would take a minute.
        if any(
            archive.read(name).count(b"</v></c></row>") > MAX_ROWS + TITLE_ROWS for name in archive.namelist()
        ):
            raise InputError(f"a table may have at most {MAX_ROWS:,} rows", str(path))
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    sheets: dict[str, NumberedRows] = {}
    for sheet in book.worksheets:
        if wanted is None or sheet.title.casefold() == wanted.casefold():
            # Some programs state a size that is too small, which would cut the table short.
            sheet.reset_dimensions()
            rows = sheet.iter_rows(max_row=2 * MAX_ROWS + 50_000)
            sheets[sheet.title] = (
                (n, list(map(_cell, row[: MAX_COLUMNS + 1]))) for n, row in enumerate(rows, 1)
            )
    if not sheets:
        raise InputError(f"there is no sheet {wanted}, only {', '.join(book.sheetnames)}", str(path))
    return sheets


class Percentage(str):
    """A workbook's number that is shown in percent, and not a text that was typed so."""

    __slots__ = ()


def _cell(cell: object) -> TableCell:
    value = getattr(cell, "value", None)
    if isinstance(value, datetime):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        percent = "%" in getattr(cell, "number_format", "")
        return Percentage(f"{value * 100:.15e}%") if percent else float(value)
    return "" if value is None else str(value).strip()


def _missing(cells: Sequence[TableCell], columns: Columns) -> list[str]:
    found = columns.match(cells[:MAX_COLUMNS])
    return [column for column in columns.required if column not in found]


def _header(rows: NumberedRows, columns: Columns) -> Header:
    """The row that comes closest to being the header. If it is one, `rows` goes on right after it."""
    above: list[tuple[int, list[TableCell]]] = []
    for line, cells in islice(rows, TITLE_ROWS):
        if not _missing(cells, columns):
            return Header(line, cells, above)
        above.append((line, cells))
    return Header(*min(above, key=lambda row: len(_missing(row[1], columns)), default=(0, [])), [])


def _empty_table(
    headings: list[TableCell], columns: Columns, separator: str, place: str
) -> tuple[Table, dict[str, int], dict[int, str]]:
    """The table with no rows yet, where each known column stands, and the headings of the others."""
    if len(headings) > MAX_COLUMNS:
        raise InputError(f"a table may have at most {MAX_COLUMNS} columns", place)
    positions, units, written = {}, {}, {}
    for column, (position, *rivals) in columns.match(headings).items():
        if rivals:
            message = f"both {headings[position]!r} and {headings[rivals[0]]!r} could be the column {column}"
            raise InputError(message, place)
        positions[column], written[column] = position, str(headings[position])
        unit = UNIT.search(written[column])
        units[column] = (unit[1] or unit[2] or "").strip() if unit else ""
    others = {
        n: str(name)
        for n, name in enumerate(headings)
        if n not in positions.values() and not columns.ignores(name)
    }
    return (
        Table(units, [], separator, [], place, written, {name: set() for name in others.values()}, {}),
        positions,
        others,
    )


def _body(origin: str, header: Header, rows: NumberedRows, columns: Columns, separator: str) -> Table:
    headings = _trimmed(header.cells)
    table, positions, others = _empty_table(headings, columns, separator, f"{origin}:{header.line}")
    for line, cells in header.above:
        _remark(table, cells, f"{origin}:{line}")
    required = [positions[column] for column in columns.required]
    first_column = next((column for column, n in positions.items() if n == 0), None)
    faults, marked, numbered = list[Fault](), [], False
    for line, cells in rows:
        if len(table.rows) + len(table.notes) + len(faults) > MAX_ROWS:
            raise InputError(f"a table may have at most {MAX_ROWS:,} rows", origin)
        place = f"{origin}:{line}"
        cells = _trimmed(_rejoined(cells, len(headings)) if separator == "," else cells)
        if not cells or cells == headings:
            continue
        first = str(cells[0])
        numbered = numbered or first[:1].isdecimal()
        if first.startswith(COMMENT):
            if not _looks_like_data(cells, len(headings), required):
                _remark(table, cells, place)
                continue
            if _commented_out(first, first_column):
                table.notes.append(Fault("this row is commented out", place))
                continue
            marked.append((first, place))
        if separator and (problem := _misfit(cells, len(headings), separator)):
            faults.append(Fault(problem, place))
        elif not table.rows and len(cells) > 1 and _is_units(cells, required[0]):
            _take_units(table, {c: str(cells[n]) for c, n in positions.items() if n < len(cells)})
        elif len(cells) == 1:
            _remark(table, cells, place)
            table.notes.append(Fault(f"a line of text, with no data: {str(cells[0])[:60]!r}", place))
        else:
            cells += [""] * (len(headings) - len(cells))
            table.rows.append(TableRow(place, {column: cells[n] for column, n in positions.items()}))
            for n, name in others.items():
                table.other_columns[name].add(cells[n])
    faults += [
        Fault(f"{first[:40]!r} could be a label or start a comment: remove the mark, or the row", place)
        for first, place in marked
        # #3 is a label, unless other rows are numbered without the mark.
        if not NO_VALUE.fullmatch(first) and (numbered or not re.match(r"# ?\d", first))
    ]
    if faults or not table.rows:
        raise InputError(faults or "there are no rows under the header", origin)
    return table


def _remark(table: Table, cells: Sequence[TableCell], place: str) -> None:
    # The mark keeps a number in one cell from seeming to belong to a unit in the next.
    gap = " " if table.separator == " " else " ; "
    table.remarks.setdefault(gap.join(" ".join(str(cell).split()) for cell in cells if cell != ""), place)


def _take_units(table: Table, row: Mapping[str, str]) -> None:
    """A unit that is there already, as from the heading, is kept as a remark."""
    for column, cell in row.items():
        if (unit := cell.strip("()[] ")) and not NO_VALUE.fullmatch(unit):
            if table.units[column] not in ("", unit):
                _remark(table, [f"({table.units[column]})"], table.place)
            table.units[column] = unit


def _looks_like_data(cells: list[TableCell], width: int, required: list[int]) -> bool:
    """Whether a row fits the header, and holds a number or a date in a required column."""
    present = [str(cells[n]) for n in required if n < len(cells)]
    return len(cells) <= width and len(present) == len(required) and any(map(NUMERIC.match, present))


def _commented_out(first: str, column: str | None) -> bool:
    """For a row of data whose first cell starts as a comment does. `column` is that cell's, if known."""
    if NO_VALUE.fullmatch(first) or (column == "well" and first[1:].isdecimal()):
        return False
    return column is not None or bool(re.match(r"(#+|--) +\D", first))


def _is_units(cells: list[TableCell], key: int) -> bool:
    """Whether a row under the header has a unit or nothing for its key, and no number or date."""
    numeric = any(NUMERIC.match(str(cell)) for cell in cells)
    return not numeric and bool(UNITS_LABEL.fullmatch("".join(map(str, cells[key : key + 1]))))


def _misfit(cells: list[TableCell], columns: int, separator: str) -> str:
    if len(cells) > columns:
        hint = ". A decimal comma needs quotes, or semicolons between the columns" * (separator == ",")
        return f"this row has {len(cells)} cells, and the header {columns}{hint}"
    if separator == " " and len(cells) < columns:
        return f"this row has {len(cells)} cells, and the header {columns}"
    if any(str(cell).count("\n") and str(cell).count(separator) >= columns - 1 for cell in cells):
        return "a quotation mark opens here, and swallows the rows that follow"
    if len(cells) == 1 and any(str(cells[0]).count(other) >= 2 for other in ",;\t"):
        return f"this row is not separated by {separator!r}, as the header is"
    return ""


def _trimmed(cells: list[TableCell]) -> list[TableCell]:
    while cells and cells[-1] == "":
        cells.pop()
    return cells


def _rejoined(cells: list[TableCell], columns: int) -> list[TableCell]:
    """Mends a key such as BPR:1,2,3 that was typed without quotes."""
    if len(cells) > columns:
        for n in range(min(columns, len(cells) - 2)):
            if re.fullmatch(r"[A-Za-z].*:\d+,\d+,\d+(@[\d.]+)?", key := ",".join(map(str, cells[n : n + 3]))):
                return [*cells[:n], key, *cells[n + 3 :]]
    return cells
