"""The Log ASCII Standard, versions 1.2 and 2.0."""

import io
import logging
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
        about = {item.mnemonic.upper(): str(item.value).strip() for item in (*header.version, *header.well)}
        if about.get("VERS", "").startswith("3"):
            raise InputError("LAS 3 is not read: export the well as LAS 2.0 or CSV", str(path))
        _check_data(path, text, len(header.curves), wrapped=about.get("WRAP", "").upper() == "YES")
        # The default policy would split 1.2.3 or 1-2 in two, and shift the columns after it.
        las = lasio.read(io.StringIO(text), engine="normal", read_policy=["comma-decimal-mark"])
    curves = [
        _curve(path, written.original_mnemonic, curve.unit, curve.data, about.get("NULL", ""))
        for written, curve in zip(header.curves, las.curves, strict=True)
    ]
    return WellLog(about.get("WELL") or about.get("UWI") or path.stem, str(path), curves)


def _check_data(path: Path, text: str, curves: int, wrapped: bool) -> None:
    """lasio fills a table row by row, so one missing value would move all later ones to other curves."""
    lines = text.split("\n")
    start = next((n for n, line in enumerate(lines, 1) if line.lstrip().upper().startswith("~A")), len(lines))
    total = 0
    for number, line in enumerate(lines[start:], start + 1):
        if line.lstrip().startswith("~"):
            break
        if line.lstrip().startswith("#") or not line.strip(" \t\x1a"):
            continue
        values = len(shlex.split(line) if '"' in line else line.split())
        fits = (total % curves + values <= curves) if wrapped and curves else values == curves
        if not fits:
            message = f"this row has {values} values, which does not fit the {curves} curves under ~C"
            raise InputError(message, f"{path}:{number}")
        total += values
    if not total or total % curves:
        raise InputError("the data under ~A are missing or cut short", str(path))


def _curve(path: Path, name: str, unit: str, values: Array, null: str) -> LogCurve:
    try:
        return LogCurve(name, np.asarray(values, float), unit)
    except ValueError as error:
        texts = np.asarray(values, str)
        fault = Fault(f"the curve {name} holds text ({error})", str(path))
        return LogCurve(name, np.where(texts == null, "", texts), unit, fault=fault)
