"""The pressures and saturations that a deck's WRFT or WRFTPLT writes for the cells of a well."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from pathlib import Path

import numpy as np

from seismatch.api import Array, Grid, Series, SimulationError, StudyError, format_time
from seismatch_adapters.eclipse.arrays import read_arrays, texts
from seismatch_adapters.eclipse.gauges import GRAVITY
from seismatch_adapters.eclipse.geometry import FOOT
from seismatch_adapters.eclipse.keywords import NAME_LENGTH
from seismatch_adapters.eclipse.states import BAR, PSI
from seismatch_adapters.eclipse.vectors import Vector

CELL = ("CONIPOS", "CONJPOS", "CONKPOS")
QUANTITIES = {"BPR": "PRESSURE", "BWSAT": "SWAT", "BGSAT": "SGAS", "BOSAT": "SOIL"}
SAME_DEPTH = 0.5  # Metres.
UNITS = {"METRES": (1.0, BAR), "FEET": (FOOT, PSI)}
"""By the file's unit of depth: the metres in that unit, and the pascals in its unit of pressure."""
Values = dict[str, float]
"""A connection's numbers under the file's names, and under `metres` and `pascals` their units."""
Density = Callable[[Vector, np.datetime64, Values], float]
Connections = dict[tuple[date, tuple[int, ...]], dict[str, Values]]
"""By day and cell, the values of each well there."""


def rft_path(base: Path) -> Path:
    binary, formatted = (base.with_name(f"{base.name}.{suffix}") for suffix in ("RFT", "FRFT"))
    return formatted if formatted.exists() and not binary.exists() else binary


def rft_series(
    path: Path, wanted: Mapping[str, Array], grid: Grid | None, density: Density
) -> dict[str, Series]:
    """Every RFT pressure among the keys, and the saturations that the file holds on all their dates."""
    vectors = dict(_cell_vectors(wanted))
    if not path.exists() and not any(vector.name for vector in vectors.values()):
        return {}
    connections, found = _connections(path), {}
    for key, vector in vectors.items():
        values = []
        for time in wanted[key]:
            wells = connections.get((time.astype("datetime64[D]").item(), vector.cell), {})
            own = [each for well, each in wells.items() if not vector.name or _is_named(well, vector.name)]
            if own and (quantity := QUANTITIES[vector.mnemonic]) in own[0]:
                _check_depth(vector, own[0], grid)
                values.append(own[0][quantity] + _head(vector, time, own[0], density))
            elif vector.name:
                lacking = (
                    f"{path.name} has no pressure of {vector.name} in {vector.cell} on {format_time(time)}"
                )
                raise SimulationError(f"{lacking}. It needs a connection there, and WRFTPLT", retry=False)
        if len(values) == len(wanted[key]):
            found[key] = Series(wanted[key], np.array(values))
    return found


def _cell_vectors(wanted: Mapping[str, Array]) -> Iterator[tuple[str, Vector]]:
    for key in wanted:
        try:
            vector = Vector.parse(key)
        except ValueError:
            continue
        if len(wanted[key]) and vector.mnemonic in QUANTITIES and (vector.name or vector.mnemonic != "BPR"):
            yield key, vector


def _head(vector: Vector, time: np.datetime64, values: Values, density: Density) -> float:
    """The fluid's weight from the connection down to the gauge, in the file's unit."""
    if vector.depth is None or not (rho := density(vector, time, values)):
        return 0.0
    if not {"DEPTH", "metres"} <= values.keys():
        raise StudyError("the RFT file states no depths in metres or feet. Set `simulator.rft_density` to 0")
    return rho * GRAVITY * (vector.depth - values["DEPTH"]) * values["metres"] / values["pascals"]


def _is_named(written: str, well: str) -> bool:
    return written in (well, well[:NAME_LENGTH])


def _check_depth(vector: Vector, values: Values, grid: Grid | None) -> None:
    """In ERT, GRID is often a box that only carries the fields. It would put a position in another cell."""
    if vector.depth is None or grid is None or "DEPTH" not in values:
        return
    (row,) = np.flatnonzero((grid.ijk + 1 == vector.cell).all(axis=1))
    ours, theirs = grid.centres[row, 2], values["DEPTH"] * grid.metres_per_unit
    if abs(ours - theirs) > SAME_DEPTH:
        raise StudyError(
            f"the cell {vector.cell} lies at {theirs:.1f} m in the run and at {ours:.1f} m in `grid`, "
            "so RFT points would be read from the wrong cells. `grid` must be the simulator's own"
        )


def _connections(path: Path) -> Connections:
    if not path.exists():
        raise SimulationError(f"the run wrote no {path.name}. Its deck needs WRFTPLT", retry=False)
    records: list[dict[str, Array]] = []
    connections: Connections = {}
    try:
        for name, array in read_arrays(path, path.suffix == ".FRFT"):
            if name == "TIME" or not records:
                records.append({})
            records[-1][name] = array
        for record in (record for record in records if "PRESSURE" in record):
            (day, month, year), labels = record["DATE"].tolist(), texts(record["WELLETC"])
            well, units = labels[1], next((UNITS[word] for word in labels[3:4] if word in UNITS), ())
            columns = {name: record[name] for name in (*QUANTITIES.values(), "DEPTH") if name in record}
            columns.setdefault(
                "SOIL", 1 - columns.get("SWAT", 0 * record["PRESSURE"]) - columns.get("SGAS", 0)
            )
            for row, cell in enumerate(zip(*(record[name].tolist() for name in CELL), strict=True)):
                # A cell that the run has switched off is written with zeros.
                if columns["PRESSURE"][row]:
                    own = {name: float(column[row]) for name, column in columns.items()}
                    own |= dict(zip(("metres", "pascals"), units, strict=False))
                    connections.setdefault((date(year, month, day), cell), {})[well] = own
    except (ValueError, LookupError) as error:
        raise SimulationError(f"{path.name} cannot be read: {error}") from error
    return connections
