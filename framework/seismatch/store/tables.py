"""CSV that a spreadsheet opens as it is."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from seismatch.store.files import replacing

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([_as_text(cell) for cell in row] for row in rows)
    return path


def _as_text(cell: object) -> object:
    """An apostrophe keeps a name from being run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell
