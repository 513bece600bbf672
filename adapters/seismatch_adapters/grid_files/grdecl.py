"""Cell properties in the text form of Eclipse decks, and in the binary form that they import."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from seismatch.api import Array, Grid, InputError
from seismatch_adapters.user_files import read_text

KEYWORD = re.compile(r"^[ \t]*(?!(?:nan|inf)\b)([A-Z_][\w+-]*)", re.MULTILINE | re.IGNORECASE)
WITHOUT_DATA = {"ECHO", "NOECHO", "ENDBOX", "GRID", "EDIT", "END"}
# They change or place values in ways that only the whole deck defines.
EDITS = {"BOX", "INCLUDE", "IMPORT", "EQUALS", "MULTIPLY", "ADD", "COPY", "MINVALUE", "MAXVALUE", "OPERATE"}
EDITS |= {"EQUALREG", "MULTIREG", "ADDREG", "COPYREG", "OPERATER", "COPYBOX"}
VALUES_PER_LINE = 5
WIDEST_VALUE = 140


def read_grdecl(path: Path, grid: Grid, choose: Callable[[list[str]], str]) -> Array:
    """The values of the keyword that `choose` picks, in the file's order. Defaulted ones are NaN."""
    text = re.sub(r"--.*", "", read_text(path))
    text = re.sub(r"/.*", "/", text)
    spans, position = {}, 0
    while found := KEYWORD.search(text, position):
        keyword, position = found[1].upper(), found.end()
        if keyword in WITHOUT_DATA:
            continue
        end = text.find("/", position)
        if keyword in EDITS or end < 0:
            problem = "is not applied here; give one value a cell" if keyword in EDITS else "has no closing /"
            raise InputError(f"{keyword} {problem}", _place(path, text, position))
        spans[keyword], position = (position, end), end
    start, end = spans[choose(list(spans))]
    if end - start > WIDEST_VALUE * (grid.active.size + 10_000):
        message = f"this is far too long for the {grid.active.size:,} cells of the grid"
        raise InputError(message, _place(path, text, start))
    # A comma between two digits may be a decimal comma, and is left to be refused.
    body = re.sub(r",(?!\d)", " ", text[start:end])
    words = body.replace("D", "E").replace("d", "e").split()
    try:
        return np.array(words, float)
    except ValueError:
        pass
    counts, values = np.ones(len(words), int), np.empty(len(words))
    for index, word in enumerate(words):
        count, star, value = word.rpartition("*")
        try:
            counts[index], values[index] = np.uint32(count if star else 1), float(value or "nan")
        except (ValueError, OverflowError):
            original = list(re.finditer(r"\S+", body))[index]
            place = _place(path, text, start + original.start())
            raise InputError(f"{original[0][:40]} is not a number with a decimal point", place) from None
    if counts.sum() > grid.active.size:
        message = f"there are {counts.sum():,} values, and the grid has {grid.active.size:,} cells"
        raise InputError(message, _place(path, text, start))
    return np.repeat(values, counts)


def read_bgrdecl(path: Path, grid: Grid, choose: Callable[[list[str]], str]) -> Array:
    """The values of the array that `choose` picks, in the file's order."""
    import resfo

    with path.open("rb") as file:
        found = resfo.lazy_read(file, resfo.Format.UNFORMATTED)
        arrays = {array.read_keyword().strip(): array for array in found}
        return np.asarray(arrays[choose(list(arrays))].read_array(), float)


def _place(path: Path, text: str, position: int) -> str:
    line = text.count("\n", 0, position) + 1
    return f"{path}:{line}"


def write_grdecl(path: Path, grid: Grid, fields: Mapping[str, Array]) -> None:
    """Inactive cells, and those with no value, get 0."""
    with path.open("w", encoding="utf-8") as file:
        for name, values in fields.items():
            words = [f"{value:.9g}" for value in grid.box(np.nan_to_num(values), 0.0).ravel().tolist()]
            lines = (" ".join(words[n : n + VALUES_PER_LINE]) for n in range(0, len(words), VALUES_PER_LINE))
            file.write("\n".join([name, *lines, "/\n\n"]))
