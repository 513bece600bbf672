"""The files that a program leaves in its folder. Anything doubtful fails the run."""

import csv
import zipfile
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from seismatch.api import Array, Series, SimulationError, format_time, parse_time

RESPONSES, STATES = "responses.csv", "states.npz"
COLUMNS = ("key", "date", "value")


def read_responses(path: Path, wanted: Collection[str]) -> dict[str, Series]:
    """All series in the file. Wanted keys match in any letter case, and keep the wanted spelling."""
    time_of = cache(lambda date: np.datetime64(parse_time(date), "s"))
    spelling = {key.casefold(): key for key in wanted}
    found: dict[str, dict[np.datetime64, float]] = {}
    for line, (written, date, text) in _rows(path):
        key = written if written in wanted else spelling.setdefault(written.casefold(), written)
        try:
            time, value = time_of(date), _number(text)
        except ValueError as error:
            raise SimulationError(f"{path.name}:{line}: {error}") from None
        earlier = found.setdefault(key, {}).setdefault(time, value)
        if earlier != value and not (np.isnan(earlier) and np.isnan(value)):
            conflict = f"{key} on {format_time(time)} is both {earlier} and {value}"
            raise SimulationError(f"{path.name}:{line}: {conflict}", retry=False)
    return {
        key: Series(np.array(sorted(values), "datetime64[s]"), np.array([values[t] for t in sorted(values)]))
        for key, values in found.items()
    }


def read_numbers(path: Path) -> list[float]:
    """One number a line. A blank line among them is refused, since it might stand for a value."""
    numbers = []
    for line, text in enumerate(_text(path).rstrip().splitlines(), 1):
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


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Key, date and value of each row, with its line."""
    lines = _text(path).splitlines()
    first = next((line for line in lines if line.strip()), "")
    separator = max(",;\t", key=first.count)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows = (row for row in ([cell.strip() for cell in cells] for cells in reader) if any(row))
    try:
        header = [name.lower() for name in next(rows, [])]
        if any(header.count(name) != 1 for name in COLUMNS):
            raise SimulationError(f"{path.name} must start with the line key,date,value, not {first[:60]!r}")
        columns = [header.index(name) for name in COLUMNS]
        for row in rows:
            if len(row) != len(header) or not all(row[column] for column in columns):
                raise csv.Error(
                    f"{lines[reader.line_num - 1][:60]!r} does not fill the {len(header)} columns"
                )
            yield reader.line_num, [row[column] for column in columns]
    except csv.Error as error:
        raise SimulationError(f"{path.name}:{reader.line_num}: {error}") from None


def _number(text: str) -> float:
    try:
        # Fortran writes 1.5D+02.
        return float(text.lower().replace("d", "e"))
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a number") from None


def _text(path: Path) -> str:
    _require(path)
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _require(path: Path) -> None:
    if not path.is_file():
        raise SimulationError(f"the program exited with status 0 but wrote no {path.name}")
