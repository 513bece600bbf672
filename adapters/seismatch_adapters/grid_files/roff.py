"""Cell properties in ROFF, whose cells run with k fastest and upwards."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from seismatch.api import Array, Grid, InputError

UNDEFINED = -999.0
UNDEFINED_BYTE = 255


def read_roff(path: Path, grid: Grid, choose: Callable[[list[str]], str]) -> Array:
    """The property that `choose` picks, of shape (nz, ny, nx) and NaN where undefined."""
    import roffio

    tags = roffio.read(path)
    shape = tuple(int(tags["dimensions"][axis]) for axis in ("nX", "nY", "nZ"))
    if shape != grid.shape:
        raise InputError(
            f"this file has {shape} cells along i, j and k, and the grid {grid.shape}", str(path)
        )
    found = tags.get("parameter", [])
    properties = {tag["name"]: tag["data"] for tag in (found if isinstance(found, list) else [found])}
    data = properties[choose(list(properties))]
    data = np.frombuffer(data, np.uint8) if isinstance(data, bytes) else np.asarray(data)
    values = np.where(data == (UNDEFINED_BYTE if data.dtype == np.uint8 else UNDEFINED), np.nan, data)
    return values.reshape(shape).T[::-1]


def write_roff(path: Path, grid: Grid, fields: Mapping[str, Array]) -> None:
    """Inactive cells, and those with no value, are undefined."""
    import roffio

    nx, ny, nz = grid.shape
    tags: list[tuple[str, dict[str, object]]] = [
        ("filedata", {"filetype": "parameter"}),
        ("dimensions", {"nX": nx, "nY": ny, "nZ": nz}),
    ]
    for name, values in fields.items():
        data = grid.box(np.nan_to_num(values, nan=UNDEFINED), UNDEFINED)[::-1].T.astype(np.float32).ravel()
        tags.append(("parameter", {"name": name, "data": data}))
    roffio.write(path, tags)
