"""CSV that a spreadsheet opens as it is."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from seismatch.store.files import write_text

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    write_text(path, csv_text(rows))
    return path


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        [_as_text(c) for c in row] for row in rows
    )
    return text.getvalue()


def _as_text(cell: object) -> object:
    """An apostrophe keeps a name from being run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell
