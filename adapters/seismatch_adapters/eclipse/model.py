"""What a deck tells without being run."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from seismatch.api import Array, Grid, InputError, Model, Series, format_time
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.edits import Edit
from seismatch_adapters.eclipse.fields import Winner, define
from seismatch_adapters.eclipse.geometry import NoGrid, read_grid
from seismatch_adapters.eclipse.keywords import home_section
from seismatch_adapters.eclipse.properties import Properties
from seismatch_adapters.eclipse.states import state_names
from seismatch_adapters.eclipse.timeline import Timeline
from seismatch_adapters.eclipse.vectors import KNOWN, Vector
from seismatch_adapters.eclipse.wells import RECORDED, Wells

EQUIL_LENGTHS = (1, 3, 5)


class DeckModel(Model):
    def __init__(
        self, deck: Deck, edits: Mapping[str, Sequence[Edit]], winners: Mapping[str, Winner]
    ) -> None:
        self.deck, self.edits, self.winners = deck, edits, winners
        self.properties = Properties(deck)
        self.timeline = Timeline.of(deck)
        self.schedule = Wells(deck, self.timeline)
        self.why_no_grid, grid = "", None
        try:
            grid = read_grid(self.properties)
        except NoGrid as reason:
            self.why_no_grid = str(reason)
        self._step_times = self.timeline.times
        # Steps shorter than a second may end at one time.
        times, self._reported = np.unique(self._step_times, return_index=True)
        super().__init__(
            grid=grid,
            start=self.timeline.start,
            report_times=times,
            wells={name: (w.head[0] - 1, w.head[1] - 1) for name, w in self.schedule.wells.items()},
            states=state_names(deck),
        )

    def needed_grid(self) -> Grid:
        if self.grid is None:
            raise InputError(self.why_no_grid)
        return self.grid

    def value(self, name: str) -> float | Array:
        if name in self.edits:
            return self.edits[name][0].own_value(self.deck)
        keyword = name.upper()
        if not home_section(keyword):
            raise InputError(f"the deck has no value of its own for {name}: it is no cell array and no edit")
        active = self.needed_grid().active.ravel()
        return define(self.properties, keyword, active, self.winners.get(keyword)).values[active]

    def history(self, key: str) -> Series:
        try:
            vector = self.schedule.vector(key)
        except ValueError as error:
            raise InputError(str(error)) from None
        quantity = vector.mnemonic[1:].removesuffix("H")
        if vector.kind not in ("W" if quantity.endswith("HP") else "WGF") or not RECORDED.fullmatch(quantity):
            raise InputError(f"a deck records rates, totals, ratios and well pressures, but not {key}")
        values = self.schedule.history(quantity, vector.name or "FIELD", group=vector.kind != "W")
        return Series(self._step_times[self._reported], values[self._reported])

    def spelling(self, key: str) -> str:
        try:
            vector = self.schedule.vector(key)
        except ValueError:
            return key
        mnemonic = key.partition(":")[0].strip().upper()
        place = ",".join(map(str, vector.cell)) or str(vector.region or "")
        return ":".join(filter(None, (mnemonic, vector.name, place)))

    def unit(self, key: str) -> str:
        if key in self.edits:
            edit = self.edits[key][0]
            if edit.keyword == "EQUIL" and edit.item in EQUIL_LENGTHS and edit.operation != "multiply":
                return "ft" if self.deck.field_units else "m"
            return ""
        if home_section(key.upper()):
            return "mD" if key.upper().startswith("PERM") else ""
        try:
            return Vector.parse(key).unit(self.deck.field_units)
        except ValueError:
            return ""

    def cannot_produce(self, key: str | None, time: np.datetime64) -> str | None:
        if time > self._step_times[-1]:
            return f"the deck's schedule ends on {format_time(self._step_times[-1])}"
        if time < self.timeline.start or (key is not None and time == self.timeline.start):
            return f"the deck starts on {format_time(self.timeline.start)}, and reports only after that"
        if key is None:
            return self.why_no_grid or None
        try:
            vector = self.schedule.vector(key)
        except ValueError as error:
            return str(error)
        return self._unknown(vector) or self._misplaced(vector) or self._shut(vector, time)

    @cached_property
    def _own_vectors(self) -> set[str]:
        return {keyword.name for keyword in self.deck.keywords if keyword.section == "SUMMARY"}

    @cached_property
    def _regions(self) -> set[float]:
        return set(np.unique(self.properties.final("FIPNUM")[0]).tolist())

    @cached_property
    def _has_actions(self) -> bool:
        return self.deck.has("ACTIONX", "ACTION", "ACTIONW", "ACTIONG", "ACTIONR")

    def _unknown(self, vector: Vector) -> str | None:
        mnemonic = vector.mnemonic
        if mnemonic.endswith("H") and KNOWN.fullmatch(mnemonic[:-1]):
            return f"{mnemonic} is the deck's own history, which no parameter changes: use {mnemonic[:-1]}"
        if not KNOWN.fullmatch(mnemonic) and mnemonic not in self._own_vectors:
            return f"{mnemonic} is no common summary vector, and the deck's SUMMARY does not ask for it"
        if missing := vector.phases - self.deck.phases:
            return f"the deck has no {min(missing).lower()} phase"
        return None

    def _misplaced(self, vector: Vector) -> str | None:
        if vector.kind == "R" and "_" not in vector.mnemonic and vector.region not in self._regions:
            return f"the deck's FIPNUM has no region {vector.region}"
        if not vector.cell:
            return None
        if not all(1 <= index <= size for index, size in zip(vector.cell, self.deck.shape, strict=True)):
            return f"the cell {vector.cell} is outside the grid of {self.deck.shape}"
        if self.grid and not self.grid.active.flat[vector.number(self.deck.shape) - 1]:
            return f"the cell {vector.cell} is inactive"
        if vector.kind == "C" and vector.cell not in self.schedule.wells[vector.name].connections:
            return f"{vector.name} has no connection in the cell {vector.cell}"
        return None

    def _shut(self, vector: Vector, time: np.datetime64) -> str | None:
        if not vector.is_well_pressure or self._has_actions:
            return None
        state = self.schedule.states[np.searchsorted(self._step_times, time)].get(vector.name)
        if state and not state.shut:
            return None
        return (
            f"{vector.name} is shut then, and a shut well reports no pressure. For a shut-in pressure give "
            f"the well the status STOP, or use the pressure of its cell, RFT:{vector.name}:i,j,k"
        )
