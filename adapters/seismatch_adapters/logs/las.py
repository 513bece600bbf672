"""The Log ASCII Standard, versions 1.2 and 2.0."""

import io
import logging
import re
import shlex
from pathlib import Path

import numpy as np

from seismatch.api import Array, Fault, InputError, LogCurve, WellLog
from seismatch_adapters.tables import MAX_BYTES
from seismatch_adapters.user_files import read_text, reading


def read_las(path: Path) -> WellLog:
    import lasio

    # What lasio only warns of is refused below.
    logging.getLogger("lasio").setLevel(logging.ERROR)
    with reading(path, "LAS", MAX_BYTES):
        text = read_text(path)
        # Given a string, lasio might take it for an address and fetch it.
        header = lasio.read(io.StringIO(text), ignore_data=True, mnemonic_case="preserve")
        items = {item.mnemonic.upper(): item for item in (*header.version, *header.well)}
        about = {name: str(item.value).strip() for name, item in items.items()}
        if about.get("VERS", "").startswith("3"):
            raise InputError("LAS 3 is not read: export the well as LAS 2.0 or CSV", str(path))
        rows = _rows(path, text, len(header.curves), wrapped=about.get("WRAP", "").upper() == "YES")
    units = [curve.unit for curve in header.curves]
    # The first curve is the index, whose unit is also that of STRT.
    units[0] = units[0] or (items["STRT"].unit if "STRT" in items else "")
    curves = [
        _curve(path, curve.original_mnemonic, unit, words, about.get("NULL", ""))
        for curve, unit, words in zip(header.curves, units, rows.T, strict=True)
    ]
    return WellLog(about.get("WELL") or about.get("UWI") or path.stem, str(path), curves)


def _rows(path: Path, text: str, curves: int, wrapped: bool) -> Array:
    """The words under ~A, as (samples, curves).

    lasio gives values to the wrong curves after a missing one, and in wrapped lines that are equally long.
    """
    lines = text.split("\n")
    start = next((n for n, line in enumerate(lines, 1) if line.lstrip().upper().startswith("~A")), len(lines))
    words: list[str] = []
    for number, written in enumerate(lines[start:], start + 1):
        line = written.strip(" \t\x1a")
        if line.startswith("~"):
            break
        if line.startswith("#") or not line:
            continue
        row = shlex.split(line) if '"' in line else line.split()
        fits = (len(words) % curves + len(row) <= curves) if wrapped and curves else len(row) == curves
        if not fits:
            message = f"this row has {len(row)} values, which does not fit the {curves} curves under ~C"
            raise InputError(message, f"{path}:{number}")
        words += row
    if not words or len(words) % curves:
        raise InputError("the data under ~A are missing or cut short", str(path))
    return np.array(words, object).reshape(-1, curves)


def _curve(path: Path, name: str, unit: str, words: Array, null: str) -> LogCurve:
    try:
        values = np.array(["nan" if word == null else word.replace(",", ".") for word in words], float)
    except ValueError as error:
        fault = Fault(f"the curve {name} holds text ({error})", str(path))
        return LogCurve(name, np.where(words == null, "", words).astype(str), unit, fault=fault)
    if re.fullmatch(r"[-+]?\d+\.?\d*(e[-+]?\d+)?", null):
        values[values == float(null)] = np.nan
    return LogCurve(name, values, unit)
