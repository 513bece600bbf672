"""Files of named arrays in Eclipse's binary or formatted layout."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from textwrap import shorten

import numpy as np
import resfo

from seismatch.api import Array, InputError
from seismatch_adapters.eclipse.syntax import Keyword


def read_arrays(
    path: Path, formatted: bool, names: Collection[str] | None = None
) -> Iterator[tuple[str, Array]]:
    """The arrays of the main grid, in order. Raises ValueError if the file is damaged."""
    form = resfo.Format.FORMATTED if formatted else resfo.Format.UNFORMATTED
    try:
        with path.open("r" if formatted else "rb") as file:
            for entry in resfo.lazy_read(file, form):
                name = entry.read_keyword().strip()
                if (names is None or name in names) and entry.read_length():
                    yield name, np.asarray(entry.read_array())
    except Exception as error:
        raise ValueError(f"{path.name} is damaged or cut short ({shorten(str(error), 200)})") from error


def read_input_arrays(path: Path, keyword: Keyword) -> dict[str, Array]:
    """What IMPORT or GDFILE reads."""
    formatted = keyword.first().word(2).startswith("F") or path.suffix.upper() == ".FEGRID"
    try:
        return dict(reversed(list(read_arrays(path, formatted))))
    except ValueError as error:
        raise InputError(str(error), keyword.place) from error


def texts(array: Iterable[bytes | str]) -> list[str]:
    return [(word.decode(errors="replace") if isinstance(word, bytes) else word).strip() for word in array]


def write_array(path: Path, name: str, values: Array) -> None:
    resfo.write(path, [(f"{name:8}", np.asarray(values, np.float64))])
