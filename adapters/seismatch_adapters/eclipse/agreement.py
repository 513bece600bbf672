"""Compares what we read in a deck with what the simulator made of it."""

from collections.abc import Collection, Iterator

import numpy as np

from seismatch.api import Array, format_time
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.geometry import FOOT, from_corners, on_map
from seismatch_adapters.eclipse.output import Output
from seismatch_adapters.eclipse.properties import Properties
from seismatch_adapters.eclipse.series import Responses
from seismatch_adapters.eclipse.timeline import Timeline
from seismatch_adapters.eclipse.vectors import Vector
from seismatch_adapters.eclipse.well import RATES

UNIT_SYSTEMS = {1: "METRIC", 2: "FIELD", 3: "LAB", 4: "PVT-M"}
PHASE_BITS = {"OIL": 1, "WATER": 2, "GAS": 4}
COMPARED = ("PORO", "NTG", "PERMX", "PERMY", "PERMZ", "SATNUM", "PVTNUM", "EQLNUM", "FIPNUM")
GEOMETRY = ("COORD", "ZCORN", "MAPAXES", "MAPUNITS", "GRIDUNIT")
SINGLE_PRECISION = 1e-5
METRES_OFF = 2.0
"""Files hold map coordinates in single precision, which is exact to 0.5 m."""
REPAIRED_SHARE = 0.02
"""Simulators move the corners of the few cells that overlap others."""


def differences(output: Output, study_cells: Array, centres: Array | None) -> Iterator[str]:
    """In the header and, given their centres, in the study's cells, which are booleans on the box."""
    deck, static = output.deck, output.arrays("INIT", {"INTEHEAD", *COMPARED})
    if len(header := static.get("INTEHEAD", np.zeros(0))) <= 66:
        return
    day, month, year = header[64:67]
    theirs = {
        "units": UNIT_SYSTEMS.get(header[2]),
        "size": " × ".join(map(str, header[8:11])),
        "phases": ", ".join(sorted(phase for phase, bit in PHASE_BITS.items() if header[14] & bit)),
        "start": f"{year:04}-{month:02}-{day:02}",
    }
    ours = {
        "units": "FIELD" if deck.field_units else "METRIC",
        "size": " × ".join(map(str, deck.shape)),
        "phases": ", ".join(sorted(deck.phases)),
        "start": str(Timeline.of(deck).start.astype("datetime64[D]")),
    }
    # Dual porosity doubles the layers in some programs' output.
    differing = [name for name in ours if ours[name] != theirs[name] and (name != "size" or len(study_cells))]
    yield from (f"its {name}: {theirs[name]}, and not {ours[name]}" for name in differing)
    if len(study_cells) and centres is not None and not differing:
        yield from _in_geometry(output, study_cells, centres)
        yield from _in_rock(output, static, study_cells)


def _in_geometry(output: Output, study_cells: Array, centres: Array) -> Iterator[str]:
    deck, arrays = output.deck, output.arrays("EGRID", GEOMETRY)
    if len(arrays.get("ZCORN", ())) != 8 * len(study_cells) or "COORD" not in arrays:
        return
    *axes, _ = from_corners(deck, arrays["COORD"], arrays["ZCORN"])
    arrays = _with_exact_axes(arrays, deck)
    own = np.column_stack([axis.ravel()[study_cells] for axis in axes])
    theirs = on_map(own, arrays, FOOT if deck.field_units else 1.0)
    off = np.abs(theirs - centres).max(axis=1) * output.active_cells[study_cells]
    if np.mean(off > METRES_OFF) > REPAIRED_SHARE:
        worst = off.argmax()
        found, read = (", ".join(f"{value:.0f}" for value in each[worst]) for each in (theirs, centres))
        cell = _named(output, np.flatnonzero(study_cells)[worst])
        yield f"the cell {cell}: at ({found}) m, and not ({read})"


def _with_exact_axes(written: dict[str, Array], deck: Deck) -> dict[str, Array]:
    """The file rounds MAPAXES, and half a metre on an axis of 100 m turns distant cells by tens of metres."""
    # Flow does not pass on that the pillars already stand on the map.
    if (units := deck.last("GRIDUNIT")) and units.first().word(2) == "MAP":
        return {name: values for name, values in written.items() if name != "MAPAXES"}
    if (keyword := deck.last("MAPAXES")) and len(written.get("MAPAXES", ())) == len(
        own := keyword.numbers(6)
    ):
        same = np.allclose(written["MAPAXES"], own, rtol=2 * float(np.finfo(np.float32).eps))
        return written | {"MAPAXES": own} if same else written
    return written


def _in_rock(output: Output, static: dict[str, Array], study_cells: Array) -> Iterator[str]:
    own = output.active_cells
    names = [name for name in COMPARED if len(static.get(name, ())) == own.sum()]
    for name, values in zip(names, Properties(output.deck_as_run).final(*names), strict=True):
        ours, theirs = values[own], static[name]
        wrong = study_cells[own] & (np.abs(ours - theirs) > SINGLE_PRECISION * (np.abs(ours) + 1e-3))
        if wrong.any():
            first = wrong.argmax()
            cell = _named(output, np.flatnonzero(own)[first])
            yield f"{name} in {wrong.sum():,} cells: {theirs[first]:.6g} in {cell}, and not {ours[first]:.6g}"


def _named(output: Output, cell: int) -> str:
    return ",".join(str(index + 1) for index in np.unravel_index(cell, output.deck.shape, order="F"))


def history_vectors(responses: Responses, keys: Collection[str]) -> list[Vector]:
    """The simulator's own vectors of what the deck records for these keys, well by well."""
    vectors = []
    recorded_wells = {
        well: None for states in responses.schedule.states for well, s in states.items() if s.recorded
    }
    for vector in (responses.vectors[key] for key in keys if key in responses.vectors):
        wells = [vector.name] if vector.kind == "W" else recorded_wells
        for quantity in (vector.mnemonic[1:4],) if vector.is_well_pressure else RATES:
            recorded = Vector(f"W{quantity}")
            if recorded.phases <= responses.deck.phases and quantity != "OIR":
                vectors += [Vector(f"W{quantity}H", well) for well in wells]
    return list(dict.fromkeys(vectors))


def history_differences(output: Output, responses: Responses, vectors: Collection[Vector]) -> Iterator[str]:
    """A 0 is no difference, since the simulator writes it when it shuts a well in one member."""
    for vector in vectors:
        if (column := responses.column(output.summary, vector)) is None:
            continue
        theirs = column[np.searchsorted(output.summary.seconds, responses.timeline.seconds.round())]
        ours = responses.schedule.history(vector.mnemonic[1:4], vector.name, group=False)
        if (wrong := (theirs != 0) & (np.abs(ours - theirs) > SINGLE_PRECISION * np.abs(theirs))).any():
            step = wrong.argmax()
            date = format_time(responses.timeline.times[step])
            yield f"{vector.mnemonic}:{vector.name} on {date}: {theirs[step]:.6g}, and not {ours[step]:.6g}"
