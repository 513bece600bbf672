"""The map that a SEISMIC_OBSERVATION in ERT's observation file names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seismatch.api import Array, InputError
from seismatch_adapters.observations.ert_syntax import Statement, parse
from seismatch_adapters.user_files import reading


@dataclass(frozen=True)
class ErtMap:
    table: Path
    boundary: Path | None
    """Polygons. Only the points inside them are used."""

    def inside(self, positions: Array) -> Array:
        if self.boundary is None:
            return np.ones(len(positions), bool)
        import xtgeo
        from matplotlib.path import Path as Polygon

        with reading(self.boundary, "polygon"):
            outlines = [
                np.array(line.coords)
                for line in xtgeo.polygons_from_file(self.boundary).get_shapely_objects()
            ]
            return np.logical_or.reduce(
                [Polygon(each[:, :2]).contains_points(positions) for each in outlines]
            )


def find_ert_map(path: Path, name: str) -> ErtMap:
    """`name` is the statement's, or that of one of its files without the suffix, as in ERT."""
    statements = [each for each in parse(path) if each.kind == "SEISMIC_OBSERVATION"]
    tables = [(each, table) for each in statements for table in _tables(path.parent, each)]
    found = [(each, table) for each, table in tables if each.name.casefold() == name.casefold()]
    if len(found) != 1:
        found = [(each, table) for each, table in tables if table.stem.casefold() == name.casefold()] or found
    if not found:
        names = ", ".join(dict.fromkeys(n for each, table in tables for n in (each.name, table.stem) if n))
        raise InputError(f"no SEISMIC_OBSERVATION is called {name}. There are: {names or 'none'}", str(path))
    if len(found) > 1:
        stems = ", ".join(
            table.stem if table.stem.casefold() != name.casefold() else each.name for each, table in found
        )
        raise InputError(
            f"{name} stands for several maps, and a survey is one. Name one of {stems}", str(path)
        )
    statement, table = found[0]
    boundary = path.parent / statement.values["BOUNDARY"] if "BOUNDARY" in statement.values else None
    if missing := [file for file in (table, boundary) if file and not file.is_file()]:
        raise InputError(f"there is no file {missing[0]}", statement.place)
    if table.suffix.lower() != ".csv":
        raise InputError(f"{table.name} must be saved as CSV to be read", statement.place)
    return ErtMap(table, boundary)


def _tables(folder: Path, statement: Statement) -> list[Path]:
    try:
        # Earlier versions of ERT call the key CSV.
        statement.allow(("OBS_FILE", "CSV", "BOUNDARY"))
        pattern = folder / (statement.values.get("CSV") or statement.text("OBS_FILE"))
        if statement.parts:
            raise ValueError(f"{statement.parts[0]} is not read inside {statement.kind}")
    except ValueError as error:
        raise InputError(f"{statement}: {error}", statement.place) from None
    return sorted(pattern.parent.glob(pattern.name)) or [pattern]
