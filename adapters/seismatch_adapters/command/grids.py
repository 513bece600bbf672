"""The cells of a command's model: a box, or a grid file."""

from pathlib import Path

from pydantic import PositiveFloat, PositiveInt

from seismatch.api import CornerPoints, Grid, InputError, Settings
from seismatch_adapters.eclipse.arrays import read_arrays, texts
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.geometry import NoGrid, read_corner_points, read_grid
from seismatch_adapters.eclipse.properties import Properties
from seismatch_adapters.eclipse.reader import DeckReader
from seismatch_adapters.eclipse.syntax import Keyword
from seismatch_adapters.user_files import reading

BINARY, TEXT = (".EGRID", ".FEGRID"), (".GRDECL",)


class Box(Settings):
    shape: tuple[PositiveInt, PositiveInt, PositiveInt]
    """Cells along i, j and k."""
    cell_size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1.0, 1.0, 1.0)
    """In metres."""
    top: float = 0.0
    """Depth of the top, in metres."""


def read_grid_file(path: Path, all_cells: bool = False) -> tuple[Grid, CornerPoints]:
    """It is read as a deck that holds nothing else."""
    if path.suffix.upper() not in (*BINARY, *TEXT):
        raise InputError("a grid file must be an EGRID or a GRDECL file", str(path))
    with reading(path, "grid"):
        if path.suffix.upper() in TEXT:
            keywords = list(DeckReader(path.parent, section="GRID").read(path, str(path)))
            units = [keyword.first().word(1) for keyword in keywords if keyword.name == "GRIDUNIT"]
        else:
            keywords, units = _binary_keywords(path)
        in_feet = [Keyword.of("FIELD", section="RUNSPEC")] * (units[:1] == ["FEET"])
        properties = Properties(Deck(path, [*in_feet, *keywords]))
        try:
            return read_grid(properties, all_cells=all_cells), read_corner_points(properties)
        except NoGrid as reason:
            raise InputError(str(reason), str(path)) from None


def _binary_keywords(path: Path) -> tuple[list[Keyword], list[str]]:
    formatted = path.suffix.upper() == ".FEGRID"
    # A local grid has a header of its own, after that of the main grid.
    arrays = dict(reversed(list(read_arrays(path, formatted, {"GRIDHEAD", "GRIDUNIT"}))))
    size = Keyword.of("DIMENS", "{} {} {} /".format(*arrays["GRIDHEAD"][1:4]), section="RUNSPEC")
    cells = Keyword("GDFILE", "GDFILE\n 'grid' /\n", "GRID", str(path), 1, str(path))
    return [size, cells], [unit.upper() for unit in texts(arrays.get("GRIDUNIT", []))]
