"""One member's series as SMSPEC and UNSMRY files, and its scalars as ERT's parameters.txt."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from seismatch.api import Array, EnsembleResults, Series
from seismatch_adapters.eclipse.vectors import Vector
from seismatch_adapters.resinsight.keyword_files import (
    ECLIPSE_100,
    Keyword,
    calendar,
    days,
    unit_system,
    write_keywords,
)
from seismatch_adapters.resinsight.names import ShortNames

NO_NAME = ":+:+:+:+"
LONGEST_NAME = 99  # Bytes.


def write_parameters(path: Path, scalars: Mapping[str, float | str]) -> None:
    """Readers split each line at its blanks."""
    lines = (" ".join(re.sub(r"\s", "_", str(word)) for word in pair) + "\n" for pair in scalars.items())
    path.write_text("".join(lines), encoding="utf-8")


def write_summary(
    stem: Path, series: Mapping[str, Series], ensemble: EnsembleResults, names: ShortNames
) -> None:
    if not (series := {key: each for key, each in series.items() if len(each.times)}):
        return
    keys: dict[Vector, str] = {}
    for key in sorted(series, key=lambda key: key.upper().startswith("RFT:")):
        # An RFT's pressure takes its cell's vector only if no other key has it.
        vector = _vector(key, names)
        keys[Vector(names.of_series(key)) if vector in keys else vector] = key
    times = np.unique(np.concatenate([each.times for each in series.values()]))
    shape = ensemble.shape or _enclosing([each.cell for each in keys])
    # resdata reads no time of day in STARTDAT.
    midnight = ensemble.start.astype("datetime64[D]")
    start = calendar(midnight)
    owners = [NO_NAME, *(vector.name or ("FIELD" if vector.kind == "F" else NO_NAME) for vector in keys)]
    specification = {
        "INTEHEAD": [unit_system(ensemble.metres_per_unit, ensemble.units.values()), ECLIPSE_100],
        "RESTART": [""] * 9,
        "DIMENS": [len(owners), *shape, 0, -1],
        "KEYWORDS": ["TIME", *map(_mnemonic, keys)],
        "NAMES" if max(len(owner.encode()) for owner in owners) > 8 else "WGNAMES": owners,
        "NUMS": [0, *(vector.number(shape) for vector in keys)],
        "UNITS": ["DAYS", *(_unit(ensemble.units.get(key, "")) for key in keys.values())],
        "STARTDAT": [start.day, start.month, start.year, 0, 0, 0],
    }
    write_keywords(stem.with_suffix(".SMSPEC"), specification.items())
    columns = [_at(times, series[key], vector.is_rate) for vector, key in keys.items()]
    write_keywords(stem.with_suffix(".UNSMRY"), _steps(np.column_stack([days(times, midnight), *columns])))


def _vector(key: str, names: ShortNames) -> Vector:
    try:
        vector = Vector.parse(key)
    except ValueError:
        return Vector(names.of_series(key))
    if vector.depth is not None:
        return Vector(names.of_series(key))
    if vector.kind == "B":
        return Vector(vector.mnemonic, cell=vector.cell)
    # Readers pass over a mnemonic that they do not know, unless its first letter tells its kind.
    fits = vector.kind in "FWGRCSA" and len(vector.name.encode()) <= LONGEST_NAME
    # Nor do they know a region, a segment or an aquifer 0, such as general data may seem to name.
    fits &= vector.kind not in "RSA" or bool(vector.index or vector.regions)
    return vector if fits and key.startswith(vector.mnemonic) else Vector(names.of_series(key))


def _mnemonic(vector: Vector) -> str:
    """A completion's number stands in it."""
    is_completion = vector.kind == "W" and vector.index
    return vector.mnemonic + str(vector.index).rjust(3, "_") if is_completion else vector.mnemonic


def _unit(unit: str) -> str:
    written = {"bar": "BARSA"}.get(unit, unit.upper())
    return written if written.isascii() and len(written) <= 8 else ""


def _enclosing(cells: list[tuple[int, ...]]) -> tuple[int, int, int]:
    nx, ny, nz = np.max([(1, 1, 1), *filter(None, cells)], axis=0).tolist()
    return nx, ny, nz


def _at(times: Array, series: Series, is_rate: bool) -> Array:
    """Between a series' own times, as readers fill them in: a rate holds over the step that it ends."""
    own, order = np.unique(series.times, return_index=True)
    values, inside = np.asarray(series.values, float)[order], (own[0] <= times) & (times <= own[-1])
    following = np.searchsorted(own, times).clip(max=len(own) - 1)
    between = values[following] if is_rate else np.interp(days(times, own[0]), days(own, own[0]), values)
    return np.where(inside, np.where(own[following] == times, values[following], between), np.nan)


def _steps(rows: Array) -> Iterator[Keyword]:
    for number, row in enumerate(rows):
        yield from (("SEQHDR", 0), ("MINISTEP", number), ("PARAMS", row))
