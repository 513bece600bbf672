"""The density of the fluid at a connection of an RFT file, which holds only its pressure and saturations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from seismatch.api import Array, InputError, SimulationError, StudyError
from seismatch_adapters.command.programs import deck_file
from seismatch_adapters.command.summary import output_base
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.output import Output
from seismatch_adapters.eclipse.properties import Properties
from seismatch_adapters.eclipse.pvt import saturated_ratio, tables_suffice
from seismatch_adapters.eclipse.states import POUND_PER_CUBIC_FOOT, tabulated_density
from seismatch_adapters.eclipse.vectors import Vector

SATURATIONS = {"OIL": "SOIL", "WATER": "SWAT", "GAS": "SGAS"}


@dataclass
class RftDensities:
    base: Path
    """The run's deck, without its suffix."""
    _reports: dict[np.datetime64, dict[str, Array]] = field(default_factory=dict)

    def at(self, gauge: Vector, time: np.datetime64, values: Mapping[str, float]) -> float:
        """In kg/m³, of the phase that fills most of the pores. `values` are the connection's."""
        deck = self._output.deck
        phase = max(sorted(deck.phases), key=lambda phase: values.get(SATURATIONS[phase], 0.0))
        cell = gauge.number(deck.shape) - 1
        known = self._restarted(time, cell) | {"PRESSURE": values["PRESSURE"]}
        if own := known.get(f"{phase[:3]}_DEN"):
            return own * (POUND_PER_CUBIC_FOOT if deck.field_units else 1.0)
        if not tables_suffice(deck):
            raise _unknown("the deck's tables do not give it, and no restart file of that date holds DEN")
        region = self._regions[[cell]]

        def dynamic(name: str) -> Array:
            if name in known:
                return np.array([[known[name]]])
            return saturated_ratio(deck, phase, region, dynamic("PRESSURE"))

        return tabulated_density(deck, phase, region, dynamic).item()

    @cached_property
    def _output(self) -> Output:
        if not (file := deck_file(self.base)).is_file():
            raise _unknown(f"there is no deck {file.name} beside the RFT file")
        try:
            return Output(output_base(self.base), Deck.read(file))
        except InputError as error:
            raise _unknown(f"the deck cannot be read for it: {error}") from error

    @cached_property
    def _regions(self) -> Array:
        return np.nan_to_num(Properties(self._output.deck).final("PVTNUM")[0], nan=1).clip(1)

    def _restarted(self, time: np.datetime64, cell: int) -> dict[str, float]:
        """The cell's values in the restart file. Empty if the run wrote none for that time."""
        try:
            if time not in self._reports:
                self._reports[time] = {}
                (self._reports[time],) = self._output.restarts(np.array([time]))
            active = self._output.active_cells
        except SimulationError:
            return {}
        position, count = np.count_nonzero(active[:cell]), np.count_nonzero(active)
        return {name: float(own[position]) for name, own in self._reports[time].items() if len(own) == count}


def _unknown(reason: str) -> StudyError:
    return StudyError(
        f"RFT pressures are corrected to their depth with the fluid's density, but {reason}. "
        "Set `simulator.rft_density` in kg/m³, or to 0 for the cell's own pressure"
    )
