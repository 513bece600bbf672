"""The GRID line, and which of its cells the fields cover."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import Grid, InputError
from seismatch_adapters.command.grids import BINARY, TEXT, read_grid_file
from seismatch_adapters.ert_config.configuration import Configuration
from seismatch_adapters.grid_files.properties import read_property

Settings = dict[str, Any]


def grid_settings(config: Configuration, fields: Mapping[str, Path | None]) -> Settings:
    """`fields` has the first member's file of each, or None if its first run makes it."""
    if not (line := config.last("GRID")):
        if fields:
            raise config.all("FIELD")[0].error("it needs a GRID")
        return {}
    if (path := line.existing_file(0)).suffix.upper() not in (*BINARY, *TEXT):
        if fields:
            raise line.error("only EGRID and GRDECL files are read. Flow and Eclipse write an EGRID file")
        config.note(line, "left out: only EGRID and GRDECL files are read, and no field needs it")
        return {}
    settings: Settings = {"grid": config.relative(path)}
    if not fields or (active := read_grid_file(path)[0].active).all():
        return settings
    # ERT passes every cell on, and a run's own ACTNUM may differ from that of GRID.
    whole = read_grid_file(path, all_cells=True)[0]
    outside = [_values(file, whole, name)[~active.ravel()] for name, file in fields.items() if file]
    if np.isnan(outside).any():
        config.note(
            line, "the prior has no values in some inactive cells, so the runs get none in any of them"
        )
    elif None in fields.values():
        cure = "If the first runs leave them undefined, take `all_cells` out"
        config.note(line, f"as in ERT 26, its inactive cells have values too. {cure}")
        settings["all_cells"] = True
    elif np.any(outside):
        settings["all_cells"] = True
    return settings


def _values(file: Path, grid: Grid, name: str) -> np.ndarray:
    try:
        return read_property(file, grid, None, name)
    except InputError:
        # It may list the active cells alone. The case's check reports any other fault.
        return np.full(grid.size, np.nan)
