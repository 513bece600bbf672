"""Binary Eclipse files, written with resdata."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import Array
from seismatch_adapters.eclipse.geometry import FOOT

Keyword = tuple[str, Any]
"""A name and its values. Floats are written in single precision, apart from those of DOUBHEAD."""
ECLIPSE_100 = 100


def write_keywords(path: Path, keywords: Iterable[Keyword]) -> None:
    from resdata.resfile import FortIO, openFortIO

    with openFortIO(str(path), FortIO.WRITE_MODE) as file:
        for name, values in keywords:
            _keyword(name, np.ravel(values)).fwrite(file)


def _keyword(name: str, values: Array) -> Any:
    from resdata import ResDataType
    from resdata.resfile import ResdataKW

    if values.dtype.kind in "Ub":
        items = values.tolist()
        width = max(len(item.encode()) for item in items) if values.dtype.kind == "U" else None
        text = ResDataType.RD_STRING(width) if width and width > 8 else ResDataType.RD_CHAR
        keyword = ResdataKW(name, len(items), ResDataType.RD_BOOL if width is None else text)
        for position, item in enumerate(items):
            keyword[position] = item
        return keyword
    real = ResDataType.RD_DOUBLE if name == "DOUBHEAD" else ResDataType.RD_FLOAT
    keyword = ResdataKW(name, len(values), real if values.dtype.kind == "f" else ResDataType.RD_INT)
    keyword.numpy_view()[:] = values
    return keyword


def header(size: int, items: dict[int, int]) -> Array:
    """Zeros, but for these items, which count from 1 as in the format's description."""
    values = np.zeros(size, int)
    values[[item - 1 for item in items]] = list(items.values())
    return values


def unit_system(metres_per_unit: float | None, units: Iterable[str] = ()) -> int:
    """1 for METRIC and 2 for FIELD."""
    if metres_per_unit:
        return 2 if metres_per_unit == FOOT else 1
    return 2 if any(unit.upper().startswith(("STB", "PSI", "MSCF")) for unit in units) else 1


def calendar(time: np.datetime64) -> datetime:
    return time.astype("datetime64[s]").item()


def days(times: Any, start: np.datetime64) -> Any:
    return (times - start) / np.timedelta64(1, "D")
