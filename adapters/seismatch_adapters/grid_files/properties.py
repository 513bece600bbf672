"""Reads one property of the cells from a file in any of the known formats."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from seismatch.api import Array, Grid, InputError
from seismatch_adapters.grid_files.grdecl import read_bgrdecl, read_grdecl
from seismatch_adapters.grid_files.roff import read_roff
from seismatch_adapters.user_files import reading

MARKERS = (9999900.0, -9999900.0, -999.25, -999.0, -9999.0, -99999.0)
HUGE = 1e29
GEOMETRY = {"SPECGRID", "DIMENS", "COORD", "ZCORN", "COORDSYS", "MAPAXES", "MAPUNITS", "GRIDUNIT", "GDORIENT"}
GEOMETRY |= {"FILEUNIT", "PINCH"}
DECK_PROPERTIES = {"PORO", "NTG", "PERMX", "PERMY", "PERMZ", "MULTX", "MULTY", "MULTZ", "MULTPV", "SWATINIT"}
NUMPY_SUFFIXES = (".npy", ".npz")


def undefined(values: Array) -> Array:
    """Where values are NaN, or a number that programs write for "no value"."""
    return ~(np.abs(values) < HUGE) | np.isin(values, MARKERS)


def chooser(path: Path, name: str | None, usual: str = "") -> Callable[[list[str]], str]:
    """Picks the property called `name`. With no name, it picks the `usual` one or the only one."""

    def choose(names: list[str]) -> str:
        names = [found for found in names if found not in GEOMETRY]
        for found in names:
            if found.casefold() == (name or usual).casefold():
                return found
        names = [found for found in names if found != "ACTNUM"] or names
        held = f"this file holds {', '.join(names) or 'no property'}"
        if name is None and len(names) == 1:
            if {names[0].upper(), usual.upper()} <= DECK_PROPERTIES:
                message = f"{held}, and not {usual}: if that is meant, set `property: {names[0]}`"
                raise InputError(message, str(path))
            return names[0]
        advice = ": say which with `property`" if names else ""
        raise InputError(f"{held}, and not {name}" if name else held + advice, str(path))

    return choose


def read_numpy(path: Path, choose: Callable[[list[str]], str]) -> Array:
    with reading(path, "NumPy"):
        if path.suffix.lower() == ".npy":
            return np.asarray(np.load(path, mmap_mode="r"), float)
        with np.load(path) as arrays:
            return np.asarray(arrays[choose(list(arrays))], float)


def read_property(path: Path, grid: Grid, name: str | None = None, usual: str = "") -> Array:
    """Values on the grid, NaN where undefined. The suffix tells the format, and an unknown one is GRDECL."""
    suffix, choose = path.suffix.lower(), chooser(path, name, usual)
    if suffix in NUMPY_SUFFIXES:
        values = read_numpy(path, choose)
    else:
        form, read = ("ROFF", read_roff) if suffix.startswith(".roff") else ("GRDECL", read_grdecl)
        if suffix == ".bgrdecl":
            form, read = "binary GRDECL", read_bgrdecl
        with reading(path, form):
            values = read(path, grid, choose)
    return on_grid(values, grid, path)


def on_grid(values: Array, grid: Grid, path: Path) -> Array:
    """From a file's values for every cell, or for the active ones."""
    if np.squeeze(values).shape in (np.squeeze(grid.active).shape, (grid.active.size,)):
        values = values.reshape(grid.active.shape)[grid.active]
    elif values.shape != (grid.size,):
        found = f"{values.size:,} values" if values.ndim == 1 else f"an array of shape {values.shape}"
        cells = f"{grid.active.size:,} cells, {grid.size:,} of them active"
        raise InputError(
            f"found {found}; the grid has {cells}: (nz, ny, nx) = {grid.active.shape}", str(path)
        )
    return np.where(undefined(values), np.nan, values).astype(float)
