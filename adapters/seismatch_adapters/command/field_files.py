"""Fields as files of cell properties: written for a run, and read from the run that makes them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator

from seismatch.api import Array, Grid, InputError, Settings, SimulationError
from seismatch_adapters.command.names import RunFile, Word, Workplace
from seismatch_adapters.eclipse.keywords import NAME_LENGTH
from seismatch_adapters.grid_files.grdecl import write_grdecl
from seismatch_adapters.grid_files.properties import read_property
from seismatch_adapters.grid_files.roff import write_roff

TEXT_ROFF = (".roff_ascii", ".roffasc")
SUFFIXES = (".grdecl", ".bgrdecl", ".roff", ".roff_binary", *TEXT_ROFF)
Transform = Literal["none", "exp", "pow10", "ln", "log10"]
TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "none": np.asarray,
    "exp": np.exp,
    "pow10": lambda values: 10.0**values,
    "ln": np.log,
    "log10": np.log10,
}


def _known_format(name: str) -> str:
    if Path(name).suffix.lower() not in SUFFIXES:
        raise ValueError(f"the suffix tells the format, and must be one of {', '.join(SUFFIXES)}")
    return name


class FieldFile(Settings):
    file: Annotated[RunFile, AfterValidator(_known_format)]
    """Where a run finds the field, under the field's name. The suffix is .grdecl, .bgrdecl or .roff."""
    transform: Transform = "none"
    """The file holds this function of the field."""
    first_run: Word | None = None
    """For the prior `first_run`: the file in which a run that is not given the field leaves it."""

    def faults(self, name: str, values: Array | None) -> Iterator[str]:
        if values is None and not self.first_run:
            yield f"{name} is no field under `parameters`"
        if values is not None and np.isnan(values).any():
            yield f"a file needs {name} in every cell, so its priors must cover all layers"
        if self.file.lower().endswith(".bgrdecl") and len(name) > NAME_LENGTH:
            yield f"a name in a .bgrdecl file has at most {NAME_LENGTH} characters"

    def write(self, place: Workplace, name: str, values: Array, grid: Grid) -> None:
        with np.errstate(all="ignore"):
            values = TRANSFORMS[self.transform](values)
        if not (np.abs(values) <= np.finfo(np.float32).max).all():
            raise SimulationError(f"{self.file} would hold values that are NaN or infinite", retry=False)
        path = place.target(self.file)
        if (suffix := path.suffix.lower()) == ".grdecl":
            write_grdecl(path, grid, {name: values})
        elif suffix == ".bgrdecl":
            import resfo

            resfo.write(path, [(f"{name:8}", grid.box(values, 0.0).ravel().astype(np.float32))])
        else:
            import roffio

            write_roff(path, grid, {name: values})
            if suffix in TEXT_ROFF:
                roffio.write(path, roffio.read(path), roff_format=roffio.Format.ASCII)

    def made(self, place: Workplace, name: str, grid: Grid) -> Array:
        if not (path := place.path(str(self.first_run))).is_file():
            raise SimulationError(f"the first run wrote no {self.first_run}, which is to hold {name}")
        try:
            return read_property(path, grid, None, name)
        except InputError as error:
            raise SimulationError(str(error).replace(str(path), path.name), retry=False) from error
