"""The files that a program leaves in its folder. Anything doubtful fails the run."""

import codecs
import zipfile
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from seismatch.api import Array, DateOrder, InputError, Series, SimulationError, format_time, parse_time
from seismatch_adapters.observations.table_cells import DateReader, DecimalMark, NumberReader, is_blank
from seismatch_adapters.tables import Columns, Table, read_table
from seismatch_adapters.user_files import read_text

RESPONSES, STATES = "responses.csv", "states.npz"
HEADINGS = {"key": ("key", "keyword", "vector"), "date": ("date", "datetime", "time"), "value": ("value",)}
COLUMNS = Columns(HEADINGS, tuple(HEADINGS))
CLOCK_SLACK_SECONDS = 2.0

# Each run is a fork, which would compile these patterns and load this codec afresh.
COLUMNS.match(["key"])
parse_time("2000-01-01")
codecs.lookup("utf-8-sig")


def refuse_stale(path: Path, started: float) -> None:
    """The folder was empty, so an older file was linked, moved or copied from some other run."""
    if path.is_file() and path.stat().st_mtime < started - CLOCK_SLACK_SECONDS:
        raise SimulationError(f"{path.name} is stale: it was written before this run started")


def read_responses(
    path: Path, wanted: Collection[str], order: DateOrder | None = None, decimal: DecimalMark | None = None
) -> dict[str, Series]:
    """All series in the file. Wanted keys match in any letter case, and keep the wanted spelling."""
    _require(path)
    try:
        table = read_table(path, COLUMNS)
    except InputError as error:
        raise SimulationError(str(error.faults[0]).replace(str(path), path.name)) from None
    answered = _key_matcher({str(key) for key in table.column("key")}, wanted)
    found: dict[str, dict[np.datetime64, float]] = {}
    for place, written, time, value in _rows(table, order, decimal):
        for key in answered(written):
            earlier = found.setdefault(key, {}).setdefault(time, value)
            if earlier != value and not (np.isnan(earlier) and np.isnan(value)):
                conflict = f"{key} on {format_time(time)} is both {earlier} and {value}"
                raise SimulationError(f"{Path(place).name}: {conflict}", retry=False)
    return {
        key: Series(np.array(sorted(values), "datetime64[s]"), np.array([values[t] for t in sorted(values)]))
        for key, values in found.items()
    }


def read_numbers(path: Path) -> list[float]:
    """One number a line, or all in one. A blank line among them is refused: it might stand for a value."""
    lines = enumerate(_text(path).rstrip().splitlines(), 1)
    words = [(line, text) for line, text in lines if not text.startswith("# ")]
    if len(words) == 1:
        words = [(words[0][0], word) for word in words[0][1].split()]
    numbers = []
    for line, text in words:
        try:
            numbers.append(_number(text))
        except ValueError as error:
            raise SimulationError(f"{path.name}:{line}: {error}") from None
    return numbers


def read_states(path: Path) -> tuple[dict[str, Array], Array | None]:
    """The states, and the mask of active cells if there is one."""
    _require(path)
    try:
        with np.load(path) as stored:
            states = {name: np.asarray(stored[name], float) for name in stored.files}
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise SimulationError(f"{path.name} is not an archive of numeric arrays: {error}") from None
    active = states.pop("active", None)
    return states, None if active is None else active != 0


def _rows(
    table: Table, order: DateOrder | None, decimal: DecimalMark | None
) -> Iterator[tuple[str, str, np.datetime64, float]]:
    """Place, key, time and value. A row with no value was cut short, and counts as missing."""
    dates, number = DateReader(table.column("date"), order), _number_reader(table, decimal)
    time_of = cache(lambda cell: np.datetime64(dates.read(cell), "s"))
    for place, cells in table.rows:
        if cells["value"] != "":
            try:
                yield place, str(cells["key"]), time_of(cells["date"]), number(str(cells["value"]))
            except ValueError as error:
                raise SimulationError(f"{Path(place).name}: {error}") from None


def _number_reader(table: Table, decimal: DecimalMark | None) -> Callable[[str], float]:
    """In a program's output, a point is a decimal point unless there are commas too."""
    cells = table.column("value")
    if decimal != "comma" and not any("," in str(cell) for cell in cells):
        return _number
    numbers = NumberReader({"value": cells}, table.separator, decimal)
    return lambda cell: numbers.read(cell, "value")


def _key_matcher(written: Collection[str], wanted: Collection[str]) -> Callable[[str], list[str]]:
    """The keys that a written key answers. Letter case counts only where both sides use both spellings."""
    alike: dict[str, list[str]] = {}
    for key in wanted:
        alike.setdefault(key.casefold(), []).append(key)

    @cache
    def answered(key: str) -> list[str]:
        candidates = alike.get(key.casefold(), [key])
        return [other for other in candidates if other == key or other not in written or key not in wanted]

    return answered


def _number(text: str) -> float:
    try:
        # Fortran writes 1.5D+02.
        return float(text.lower().replace("d", "e"))
    except ValueError:
        if is_blank(text.strip()) and text.strip():
            return float("nan")
        raise ValueError(f"{text[:40]!r} is not a number") from None


def _text(path: Path) -> str:
    _require(path)
    try:
        return read_text(path)
    except InputError as error:
        raise SimulationError(str(error), retry=False) from error


def _require(path: Path) -> None:
    if not path.is_file():
        raise SimulationError(f"the program exited with status 0 but wrote no {path.name}")
