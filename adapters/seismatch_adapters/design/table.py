"""Reading a design matrix, and the sheet of defaults beside it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from seismatch.api import Array, Fault, InputError, format_time
from seismatch_adapters.observations.table_cells import DecimalMark, NumberReader, is_blank
from seismatch_adapters.tables import (
    MAX_BYTES,
    MAX_COLUMNS,
    NO_VALUE,
    TITLE_ROWS,
    WORKBOOKS,
    NumberedRows,
    Percentage,
    TableCell,
    read_rows,
)
from seismatch_adapters.user_files import reading

MAX_ROWS = 20_000
USUAL_SHEET = "DesignSheet"
NUMBERING = ("real", "realization", "realisation")
NUMBER = re.compile(r"[+−-]?(?=.*\d)[\d.,'’\s]+([ed][+-]?\d+)?\s*%?|[+-]?inf(inity)?", re.IGNORECASE)
NAME = re.compile(r"[^\s,;|<>]+")
COMMENT = re.compile(r"(#+|--+)(\s|$)")
TOTALS = re.compile(r"((grand )?totals?|sum|average):?", re.IGNORECASE)
PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
LITERAL_GAP = re.compile(r"|nan|null|none|#(N/A|\S+[!?])", re.IGNORECASE)
LONGEST_WHOLE = 15  # Digits. A longer seed would be rounded as a number.
Rows = list[tuple[int, list[TableCell]]]


@dataclass(frozen=True, eq=False)
class Design:
    numbers: list[int]
    """Each row's REAL, ascending."""
    columns: dict[str, Array]
    """One number or one text for each row. A default has the same in all."""


def read_design(
    path: Path,
    sheet: str | None = None,
    default_sheet: str | None = None,
    decimal: DecimalMark | None = None,
    leave_out: Sequence[str] = (),
    literal: bool = False,
) -> Design:
    """With `literal`, cells mean what they do in ERT: none is a comment, and text is passed on as it is."""
    workbook, defaults = path.suffix.lower() in WORKBOOKS, list[tuple[int, list[TableCell]]]()
    if not workbook and (sheet or default_sheet):
        setting = "sheet" if sheet else "default_sheet"
        raise InputError(f"{path.name} is not a workbook, so it has no sheets", setting=setting)
    with reading(path, "table", MAX_BYTES):
        sources = read_rows(path)
        if default_sheet is not None:
            default_sheet = _named(sources, default_sheet, "default_sheet")
            defaults = _filled(sources.pop(default_sheet), path, False)
        name, rows = _sheet(sources, sheet, path, literal) if workbook else _splitting(sources, path, literal)
    origin, separator = (f"{path}[{name}]", "") if workbook else (str(path), name)
    cells, places = _columns(rows, origin)
    stated = _defaults(defaults, f"{path}[{default_sheet}]")
    if strangers := sorted(set(leave_out) - cells.keys() - stated.keys()):
        raise InputError(f"{path.name} has no column {strangers[0]}", setting="leave_out")
    numbers = NumberReader(cells | {n: [cell] for n, (cell, _) in stated.items()}, separator, decimal)
    faults = list[Fault]()
    values = (
        partial(_literal_values, faults=faults)
        if literal
        else partial(_values, numbers=numbers, faults=faults)
    )
    columns = {n: values(n, own, places) for n, own in cells.items() if n not in leave_out}
    for each in (name for name in stated if name not in cells and name not in leave_out):
        cell, place = stated[each]
        columns[each] = np.repeat(values(each, [cell], [place]), len(places))
    if faults:
        raise InputError(faults)
    return _in_order(columns, places, literal)


def _named(sheets: Mapping[str, NumberedRows], wanted: str, setting: str) -> str:
    for name in sheets:
        if name.casefold() == wanted.casefold():
            return name
    raise InputError(
        f"there is no sheet {wanted}, only {', '.join(sheets) or 'the defaults'}", setting=setting
    )


def _filled(rows: NumberedRows, path: Path, literal: bool) -> Rows:
    """Without empty rows, comments, and empty cells at the end of a row."""
    kept: Rows = []
    for line, cells in rows:
        while cells and cells[-1] == "":
            cells.pop()
        if cells and (literal or not COMMENT.match(str(cells[0]))):
            kept.append((line, cells))
        if len(kept) > MAX_ROWS + TITLE_ROWS:
            raise InputError(f"a design matrix may have at most {MAX_ROWS:,} rows", str(path))
    return kept


def _sheet(
    sheets: Mapping[str, NumberedRows], wanted: str | None, path: Path, literal: bool
) -> tuple[str, Rows]:
    """By default ERT's own, or else the only one, or else the only one with a column REAL."""
    if wanted is not None or USUAL_SHEET in sheets:
        name = _named(sheets, wanted or USUAL_SHEET, "sheet")
        return name, _filled(sheets[name], path, literal)
    found = {name: rows for name, each in sheets.items() if (rows := _filled(each, path, literal))}
    numbered = {name: rows for name, rows in found.items() if _numbered_header(rows) is not None}
    if len(numbered or found) != 1:
        raise InputError(f"say with `sheet` which of {', '.join(sheets)} holds the design", str(path))
    return next(iter((numbered or found).items()))


def _splitting(splittings: Mapping[str, NumberedRows], path: Path, literal: bool) -> tuple[str, Rows]:
    """The separator that gives a header of several names. Without one, the table has a single column."""
    best, most = ("\t", list[tuple[int, list[TableCell]]]()), -1
    for separator, each in splittings.items():
        rows = _filled(each, path, literal)
        header = rows[_header(rows)][1] if rows else []
        names = sum(map(_is_name, header))
        if names > 1 and names == sum(cell != "" for cell in header):
            return separator, rows
        if (score := names if names > 1 else int(separator == "\t")) > most:
            best, most = (separator, rows), score
    return best


def _is_name(cell: TableCell) -> bool:
    return isinstance(cell, str) and bool(NAME.fullmatch(cell)) and not NUMBER.fullmatch(cell)


def _numbered_header(rows: Rows) -> int | None:
    headers = (
        n
        for n, (_, cells) in enumerate(islice(rows, TITLE_ROWS))
        if any(str(cell).casefold() in NUMBERING for cell in cells)
    )
    return next(headers, None)


def _header(rows: Rows) -> int:
    """The row with REAL. Otherwise the first that is as wide as most are, since a title is narrower."""
    if (found := _numbered_header(rows)) is not None:
        return found
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    return next(n for n, (_, cells) in enumerate(rows) if len(cells) >= width)


def _columns(rows: Rows, origin: str) -> tuple[dict[str, list[TableCell]], list[str]]:
    """The cells under each heading, and the place of each row."""
    (line, header), *body = rows[_header(rows) :] if rows else [(1, [])]
    if len(header) > MAX_COLUMNS:
        raise InputError(f"a table may have at most {MAX_COLUMNS} columns", f"{origin}:{line}")
    if not (body := [(n, cells) for n, cells in body if cells != header]):
        raise InputError("there are no rows under the header", origin)
    faults = [
        Fault(f"this row has {len(cells)} cells, and the header {len(header)}", f"{origin}:{n}")
        for n, cells in body
        if len(cells) > len(header)
    ]
    if TOTALS.fullmatch(label := str(body[-1][1][0])) and all(cells[0] != label for _, cells in body[:-1]):
        faults.append(Fault(f"the row {label!r} looks like no member: remove it", f"{origin}:{body[-1][0]}"))
    columns: dict[str, list[TableCell]] = {}
    for position, name in enumerate(header):
        own = [cells[position] if position < len(cells) else "" for _, cells in body]
        if name == "" and all(cell == "" for cell in own):
            continue
        if not _is_name(name) or name in columns:
            problem = "is there twice" if name in columns else "must be a name of one word"
            message = f"the heading {str(name)[:40]!r} of column {position + 1} {problem}"
            faults.append(Fault(message, f"{origin}:{line}"))
        columns[str(name)] = own
    if faults:
        raise InputError(faults)
    return columns, [f"{origin}:{n}" for n, _ in body]


def _defaults(rows: Rows, origin: str) -> dict[str, tuple[TableCell, str]]:
    """A name and a value in each row. Further cells are comments."""
    found: dict[str, tuple[TableCell, str]] = {}
    for line, (name, *rest) in rows:
        if not _is_name(name) or name in found:
            problem = "has two defaults" if name in found else "must be a name of one word"
            raise InputError(f"{str(name)[:40]!r} {problem}", f"{origin}:{line}")
        found[str(name)] = rest[0] if rest else "", f"{origin}:{line}"
    return found


def _values(
    name: str, cells: list[TableCell], places: list[str], numbers: NumberReader, faults: list[Fault]
) -> Array:
    """Numbers if all cells are, and otherwise texts. It adds to `faults`."""
    if gaps := list(
        _gaps(name, cells, places, lambda cell: is_blank(cell) or bool(NO_VALUE.fullmatch(str(cell))))
    ):
        faults += gaps
        return np.zeros(len(cells))
    numeric = [isinstance(cell, float) or (isinstance(cell, str) and _is_number(cell)) for cell in cells]
    texts = [_text(cell) for cell in cells]
    # Cases may be called 1, 2 and base. Among measurements, a word is a slip.
    measured = {text for text, is_number in zip(texts, numeric, strict=True) if is_number}
    mostly = 2 * sum(numeric) >= len(cells) and (len(measured) > 10 or not all(map(str.isdecimal, measured)))
    if not all(numeric) and not mostly:
        return np.array(texts)
    values = np.zeros(len(cells))
    for row, (cell, place) in enumerate(zip(cells, places, strict=True)):
        try:
            percent = isinstance(cell, str) and cell.endswith("%")
            values[row] = numbers.read(str(cell)[:-1], name) / 100 if percent else numbers.read(cell, name)
        except ValueError as error:
            faults.append(Fault(str(error), place))
    return values


def _literal_values(name: str, cells: list[TableCell], places: list[str], faults: list[Fault]) -> Array:
    faults += _gaps(name, cells, places, lambda cell: bool(LITERAL_GAP.fullmatch(str(cell))))
    plain = [float(f"{float(c[:-1]) / 100:.15g}") if isinstance(c, Percentage) else c for c in cells]
    if all(isinstance(cell, float) or _is_number(str(cell), PLAIN_NUMBER) for cell in plain):
        return np.array(plain, object).astype(float)
    return np.array([_text(cell) for cell in plain])


def _is_number(text: str, form: re.Pattern[str] = NUMBER) -> bool:
    return bool(form.fullmatch(text)) and not (text.isdecimal() and len(text) > LONGEST_WHOLE)


def _gaps(
    name: str, cells: list[TableCell], places: list[str], is_gap: Callable[[TableCell], bool]
) -> Iterator[Fault]:
    for cell, place in zip(cells, places, strict=True):
        if is_gap(cell):
            yield Fault(f"{name} has no value in this row" + f", only {cell!r}" * bool(cell), place)
        elif re.search(r"[\x00-\x1f]", str(cell)):
            yield Fault(f"{name} holds a line break or another control character", place)


def _text(cell: TableCell) -> str:
    if isinstance(cell, datetime):
        return format_time(np.datetime64(cell, "s"))
    return f"{cell:.15g}" if isinstance(cell, float) else cell


def _in_order(columns: dict[str, Array], places: list[str], literal: bool) -> Design:
    alike = (name for name in columns if name.casefold() in NUMBERING and not literal)
    name = "REAL" if "REAL" in columns else next(alike, None)
    numbers = np.arange(len(places)) if name is None else columns.pop(name)
    seen = set()
    for number, place in zip(numbers.tolist(), places, strict=True):
        if not (digits := str(number).removesuffix(".0")).isdecimal() or number in seen:
            problem = "numbers two rows" if number in seen else "must be a whole number, 0 or more"
            raise InputError(f"{name} {digits[:40]} {problem}", place)
        seen.add(number)
    order = np.argsort(numbers := numbers.astype(float))
    return Design([int(n) for n in numbers[order]], {name: own[order] for name, own in columns.items()})
