"""From a cell's pressure to that at a gauge's depth.

With no net flow up or down, dp/dz = g Σ λρ / Σ λ over the phases, where λ is relative permeability over
viscosity. So connate water adds no weight in an oil zone, and nor does residual oil in a swept one.
"""

from collections.abc import Iterator

import numpy as np

from seismatch.api import Array, SimulationError
from seismatch_adapters.eclipse.cell_densities import cell_density, density_vectors
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.geometry import FOOT
from seismatch_adapters.eclipse.output import Output
from seismatch_adapters.eclipse.pvt import tables_suffice
from seismatch_adapters.eclipse.states import BAR, POUND_PER_CUBIC_FOOT, PSI, tabulated_density
from seismatch_adapters.eclipse.vectors import Vector

GRAVITY = 9.80665
DISSOLVED = {"DISGAS": "BRS", "VAPOIL": "BRV"}


def fluid_vectors(deck: Deck, gauge: Vector) -> Iterator[Vector]:
    """What the run must write of the gauge's cell."""
    names = [name for switch, name in DISSOLVED.items() if switch in deck.switches]
    for phase in sorted(deck.phases):
        names += [f"BDEN{phase[0]}", f"B{phase[0]}KR", f"B{phase[0]}VIS"]
        if not tables_suffice(deck):
            yield from density_vectors(deck, phase, gauge.cell)
    yield from (Vector(name, cell=gauge.cell) for name in names)


def head(output: Output, gauge: Vector) -> Array:
    """What to add to the cell's pressure in each time step, in the deck's unit."""
    assert gauge.depth is not None
    deck, phases = output.deck, sorted(output.deck.phases)
    mobilities = np.ones((1, 1))
    if len(phases) > 1:
        kr, viscosity = ([_column(output, gauge, f"B{p[0]}{name}") for p in phases] for name in ("KR", "VIS"))
        mobilities = np.maximum(kr, 1e-30) / np.maximum(viscosity, 1e-6)
    densities = np.array([_density(output, gauge, phase) for phase in phases])
    density = (mobilities * densities).sum(axis=0) / mobilities.sum(axis=0)
    below = gauge.depth - output.depths[gauge.number(deck.shape) - 1]
    return density * GRAVITY * below * (FOOT / PSI if deck.field_units else 1 / BAR)


def _column(output: Output, gauge: Vector, mnemonic: str) -> Array:
    if (found := output.summary.column(Vector(mnemonic, cell=gauge.cell))) is None:
        raise SimulationError(f"the output has no {mnemonic} for the cell of {gauge}", retry=False)
    return found


def _density(output: Output, gauge: Vector, phase: str) -> Array:
    """In kg/m³. Flow 2022.10 writes none for a block."""
    deck = output.deck
    if (own := output.summary.column(Vector(f"BDEN{phase[0]}", cell=gauge.cell))) is not None and own.any():
        return own * (POUND_PER_CUBIC_FOOT if deck.field_units else 1.0)
    if not tables_suffice(deck):
        return cell_density(output, phase, gauge.cell)
    position = np.count_nonzero(output.active_cells[: gauge.number(deck.shape) - 1])
    regions = output.arrays("INIT", {"PVTNUM"}).get("PVTNUM")
    region = np.ones(1) if regions is None else regions[[position]]

    def dynamic(array: str) -> Array:
        return _column(output, gauge, "BPR" if array == "PRESSURE" else f"B{array}")[:, None]

    return tabulated_density(deck, phase, region, dynamic)[:, 0]
