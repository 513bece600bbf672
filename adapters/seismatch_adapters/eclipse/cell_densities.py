"""The density of a phase in one cell at each time step, from summary vectors.

Flow 2022.10 has no such vector, but tells what the phase holds and its volume.
"""

import numpy as np

from seismatch.api import Array
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.output import Output
from seismatch_adapters.eclipse.states import (
    MSCF_PER_STB,
    POUND_PER_CUBIC_FOOT,
    STANDARD_WATER,
    salinity,
    surface_densities,
)
from seismatch_adapters.eclipse.vectors import Vector
from seismatch_adapters.eclipse.well import Cell

STANDARD_GASES = {"CO2STORE": 1.868, "H2STORE": 0.085}
"""kg/m³ at the surface, for the decks that state no densities."""


def density_vectors(deck: Deck, phase: str, cell: Cell) -> list[Vector]:
    return [
        Vector(name, cell=cell) for name in (f"BDEN{phase[0]}", f"B{phase[0]}PV", *_contents(deck, phase))
    ]


def cell_density(output: Output, phase: str, cell: Cell) -> Array:
    """In kg/m³. While the cell holds none of the phase, that at the surface may have to stand in."""
    summary, deck = output.summary, output.deck
    own, volume, *volumes_held = map(summary.column, density_vectors(deck, phase, cell))
    if own is not None and own.all():
        return own * (POUND_PER_CUBIC_FOOT if deck.field_units else 1.0)
    region = output.pvt_regions[Vector("BPR", cell=cell).number(deck.shape) - 1]
    surface = {name: each[min(region, len(each)) - 1] for name, each in surface_densities(deck).items()}
    if deck.stored_gas:
        # Batzle and Wang (1992), equation 27b, without its terms in pressure and temperature.
        brine = STANDARD_WATER * (1 + salinity(deck) * (0.668 + 0.44 * salinity(deck)))
        surface = {"GAS": STANDARD_GASES[deck.stored_gas], "OIL": brine, "WATER": brine}
    mass = np.zeros(len(summary.seconds))
    for held, fluid in zip(volumes_held, _contents(deck, phase).values(), strict=True):
        if held is not None:
            mass += (
                held * surface.get(fluid, 0.0) * (MSCF_PER_STB if deck.field_units and fluid == "GAS" else 1)
            )
    density = np.full(len(mass), surface.get(phase, 0.0))
    if volume is not None:
        np.divide(mass, volume, out=density, where=mass * volume > 0)
    return density


def _contents(deck: Deck, phase: str) -> dict[str, str]:
    """The vectors of the surface volumes that a cell holds in this phase, with the fluid of each."""
    if phase == "WATER":
        return {"BWIP": "WATER"}
    return {
        f"B{fluid[0]}IP{'L' if phase == 'OIL' else 'G'}": fluid for fluid in sorted(deck.phases - {"WATER"})
    }
