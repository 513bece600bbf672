"""JSON and netCDF files that appear whole or not at all."""

import json
import os
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from seismatch.api import Array, StudyError

FORMAT_VERSION = 2
PARTIAL_SUFFIX = ".seismatch-partial"
# Classic netCDF has no booleans and no 64-bit integers. Doubles hold seconds and indices exactly.
STORED_AS = {"b": "i1", "i": "f8", "u": "f8", "M": "f8"}


class DamagedFileError(StudyError):
    """A stored file is missing, cut short or corrupt."""

    def __init__(self, path: Path, problem: str) -> None:
        advice = "Give the study's `seismatch run` command again, which rebuilds it from the stored runs"
        super().__init__(f"{path} is {problem}. {advice}")
        self.path = path


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yields a temporary path, which is renamed to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        if durable:
            with partial.open("rb") as written:
                os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError) as error:
        raise DamagedFileError(path, "missing") from error
    except ValueError as error:
        raise DamagedFileError(path, f"damaged ({error})") from error


def write_arrays(
    path: Path, arrays: Mapping[str, Array], about: Mapping[str, Any] | None = None, durable: bool = True
) -> None:
    """Variables are v0, v1 and so on, since names are users' text. The `index` attribute names them."""
    from scipy.io import netcdf_file

    index = {}
    with replacing(path, durable) as partial, netcdf_file(partial, "w", version=2) as file:
        for number, (name, given) in enumerate(arrays.items()):
            array = np.asarray(given, order="C")
            index[name] = [f"v{number}", array.dtype.str, array.shape, _checksum(array)]
            if array.size:
                dimensions = [f"n{length}" for length in array.shape or (1,)]
                for dimension in sorted(set(dimensions) - set(file.dimensions)):
                    file.createDimension(dimension, int(dimension[1:]))
                stored = array.astype(STORED_AS.get(array.dtype.kind, array.dtype), copy=False)
                file.createVariable(f"v{number}", stored.dtype, dimensions)[:] = stored
        file.format_version = FORMAT_VERSION
        file.index = json.dumps(index)
        file.about = json.dumps(about or {})


def read_arrays(path: Path, names: Collection[str] | None = None) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays, or those of them in `names`, and `about`."""
    from scipy.io import netcdf_file

    try:
        with path.open("rb") as stream, netcdf_file(stream, mmap=True) as file:
            about, index = json.loads(file.about), json.loads(file.index)
            wanted = {name: entry for name, entry in index.items() if names is None or name in names}
            arrays = {name: _restored(file, *entry[:3]) for name, entry in wanted.items()}
    except FileNotFoundError as error:
        raise DamagedFileError(path, "missing") from error
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise DamagedFileError(path, f"damaged ({error})") from error
    if any(_checksum(arrays[name]) != entry[3] for name, entry in wanted.items()):
        raise DamagedFileError(path, "damaged (a checksum differs)")
    return arrays, about


def is_intact(path: Path) -> bool:
    """Whether a netCDF file is there, and all its checksums hold."""
    try:
        read_arrays(path)
    except DamagedFileError:
        return False
    return True


def _restored(file: Any, variable: str, dtype: str, shape: Sequence[int]) -> Array:
    if 0 in shape:
        return np.empty(shape, dtype)
    stored = file.variables[variable].data
    return (stored.astype(np.int64) if "M" in dtype else stored).astype(dtype).reshape(shape)


def _checksum(array: Array) -> int:
    return zlib.crc32(array.reshape(-1).view(np.uint8).data)
