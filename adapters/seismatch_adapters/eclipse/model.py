"""What a deck tells without being run."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from seismatch.api import Array, CornerPoints, Grid, InputError, Model, Series, format_time
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.edits import Edit
from seismatch_adapters.eclipse.fields import Winner, define
from seismatch_adapters.eclipse.geometry import NoGrid, aquifer_cells, read_corner_points, read_grid
from seismatch_adapters.eclipse.keywords import ACTIONS, home_section
from seismatch_adapters.eclipse.properties import Properties
from seismatch_adapters.eclipse.states import state_names
from seismatch_adapters.eclipse.timeline import Timeline
from seismatch_adapters.eclipse.vectors import KNOWN, Vector
from seismatch_adapters.eclipse.well import Cell, Well
from seismatch_adapters.eclipse.wells import RECORDED, Wells

EQUIL_LENGTHS = (1, 3, 5)
ANALYTIC_AQUIFERS = ("AQUFETP", "AQUCT", "AQUFLUX", "AQUCHWAT", "AQUCHGAS")
CHOSEN_FILES = "the files that a scalar chooses from"


def _frame(deck: Deck) -> object:
    return deck.shape, deck.field_units


class DeckModel(Model):
    """Where scalars choose among include files, it tells what holds for all of them."""

    answers_gauges = True

    def __init__(
        self,
        deck: Deck,
        edits: Mapping[str, Sequence[Edit]],
        winners: Mapping[str, Winner],
        stacked: bool = True,
    ) -> None:
        self._alternatives = [DeckModel(other, edits, winners, stacked) for other in deck.alternatives()]
        self.deck = deck = deck.chosen({})
        self.edits, self.winners, self._stacked = edits, winners, stacked
        self.properties = Properties(deck)
        self.timeline = Timeline.of(deck)
        self.histories_read: set[str] = set()
        self.why_no_grid, grid = "", None
        try:
            grid = read_grid(self.properties, stacked)
        except NoGrid as reason:
            self.why_no_grid = str(reason)
        self.schedule = Wells(deck, self.timeline, grid.active if grid else None)
        for other in self._alternatives:
            if not np.array_equal(other.timeline.times, self.timeline.times) or _frame(other.deck) != _frame(
                deck
            ):
                raise InputError(
                    f"{CHOSEN_FILES} must have the same dates, units and number of cells", str(deck.path)
                )
            if grid and not (other.grid and np.array_equal(other.grid.centres, grid.centres)):
                self.why_no_grid, grid = (
                    f"fields and cell states need {CHOSEN_FILES} to have the same cells",
                    None,
                )
        self._step_times = self.timeline.times
        # Steps shorter than a second may end at one time.
        times, self._reported = np.unique(self._step_times, return_index=True)
        super().__init__(
            grid=grid,
            start=self.timeline.start,
            report_times=times,
            wells={name: self._column(well) for name, well in self.schedule.wells.items()},
            states=state_names(deck).intersection(*(other.states or () for other in self._alternatives)),
        )

    def _column(self, well: Well) -> tuple[int, int]:
        """From 0. A well with no known place is drawn in the middle."""
        nx, ny, _ = self.deck.shape
        i, j, *_ = well.head or next(iter(well.connections), ((nx + 1) // 2, (ny + 1) // 2))
        return i - 1, j - 1

    def needed_grid(self) -> Grid:
        if self.grid is None:
            raise InputError(self.why_no_grid)
        return self.grid

    def corner_points(self) -> CornerPoints | None:
        return read_corner_points(self.properties, self._stacked) if self.grid else None

    def value(self, name: str) -> float | Array:
        value = self._value(name)
        if any(not np.array_equal(other.value(name), value, equal_nan=True) for other in self._alternatives):
            raise InputError(f"{CHOSEN_FILES} differ in {name}, so the deck has no one value of it")
        return value

    def _value(self, name: str) -> float | Array:
        if name in self.edits:
            return self.edits[name][0].own_value(self.deck)
        keyword = name.upper()
        if not home_section(keyword):
            raise InputError(f"the deck has no value of its own for {name}: it is no cell array and no edit")
        active = self.needed_grid().active.ravel()
        return define(self.properties, keyword, active, self.winners.get(keyword)).values[active]

    def fixed_values(self, name: str) -> Array | None:
        keyword = name.upper()
        if name in self.edits or self.winners.get(keyword) != "deck":
            return None
        active = self.needed_grid().active.ravel()
        latest, fixed = define(self.properties, keyword, active, "field").values, np.full(len(active), np.nan)
        for cells in define(self.properties, keyword, active, "deck").overwritten.values():
            fixed[cells] = latest[cells]
        return fixed[active]

    def history(self, key: str) -> Series:
        try:
            vector = self.schedule.vector(key)
        except ValueError as error:
            raise InputError(str(error)) from None
        quantity = vector.mnemonic[1:].removesuffix("H")
        if vector.kind not in ("W" if quantity.endswith("HP") else "WGF") or not RECORDED.fullmatch(quantity):
            raise InputError(f"a deck records rates, totals, ratios and well pressures, but not {key}")
        values = self.schedule.history(quantity, vector.name or "FIELD", group=vector.kind != "W")
        series = Series(self._step_times[self._reported], values[self._reported])
        if any(
            not np.array_equal(other.history(key).values, series.values, True) for other in self._alternatives
        ):
            raise InputError(f"{CHOSEN_FILES} differ in the history of {key}")
        self.histories_read.add(key)
        return series

    def position(self, key: str) -> tuple[float, float, float] | None:
        """A well, a completion and a segment lie in the middle of their connections."""
        try:
            vector = self.schedule.vector(key)
        except ValueError:
            return None
        if self.grid is None or not (cells := self._cells(vector)):
            return None
        # An RFT or a connection may lie in a cell that is no part of the study.
        nearest = [np.abs(self._ijk - cell).sum(axis=1).argmin() for cell in cells]
        x, y, depth = self.grid.centres[nearest].mean(axis=0).tolist()
        return x, y, depth

    @cached_property
    def _ijk(self) -> Array:
        return self.needed_grid().ijk + 1

    def _cells(self, vector: Vector) -> list[Cell]:
        if vector.cell or vector.kind not in "WS":
            return [vector.cell] if vector.cell else []
        well = self.schedule.wells[vector.name]
        if well.has_unplaced_connections and not well.connections:
            return [(*well.head, k) for k in (1, self.deck.shape[2])] if well.head else []
        own = well.cells_of(vector.index) if vector.kind == "W" else well.segment_cells.get(vector.index, [])
        return (own if vector.index else []) or list(well.connections)

    def telling_keys(self) -> list[str]:
        controlled = (name for name, well in self.schedule.wells.items() if well.commands)
        return ["FPR", *(f"WBHP:{name}" for name in controlled)]

    def spelling(self, key: str) -> str:
        try:
            return str(self.schedule.vector(key))
        except ValueError:
            return key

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
        starts = f"the deck starts on {format_time(self.timeline.start)}"
        if time < self.timeline.start:
            return starts
        if key is None:
            return self.why_no_grid or None
        try:
            vector = self.schedule.vector(key)
        except ValueError as error:
            return str(error)
        if time == self.timeline.start and not vector.is_cell_pressure:
            return f"{starts}, and reports only the pressures of cells then"
        others = (other.cannot_produce(key, time) for other in self._alternatives)
        own = self._unknown(vector) or self._misplaced(vector) or self._shut(vector, time)
        return own or next(filter(None, others), None)

    @cached_property
    def _own_vectors(self) -> set[str]:
        return {keyword.name for keyword in self.deck.keywords if keyword.section == "SUMMARY"}

    @cached_property
    def _region_sets(self) -> dict[str, set[float]]:
        """The numbers in each, or none where templates set them."""
        names = sorted(
            {"FIPNUM", *(o.target for o in self.properties.operations if o.target.startswith("FIP"))}
        )
        numbers = zip(names, self.properties.final(*names), strict=True)
        return {name: set() if np.isnan(own).any() else set(np.unique(own).tolist()) for name, own in numbers}

    @cached_property
    def _has_actions(self) -> bool:
        return self.deck.has(*ACTIONS)

    def _unknown(self, vector: Vector) -> str | None:
        mnemonic = vector.mnemonic
        if mnemonic.endswith("H") and KNOWN.fullmatch(mnemonic[:-1]):
            return f"{mnemonic} is the deck's own history, which no parameter changes: use {mnemonic[:-1]}"
        if not KNOWN.fullmatch(mnemonic) and mnemonic not in self._own_vectors:
            advice = "If it is spelt right, add it there"
            lacking = "the deck's SUMMARY does not ask for it"
            return f"{mnemonic} is no common summary vector, and {lacking}. {advice}"
        if missing := vector.phases - self.deck.phases:
            return f"the deck has no {min(missing).lower()} phase"
        return None

    def _misplaced(self, vector: Vector) -> str | None:
        if vector.kind == "R":
            return next(self._region_faults(vector), None)
        if vector.mnemonic.startswith("AAQ"):
            rows = (row for keyword in self.deck.named(*ANALYTIC_AQUIFERS) for row in keyword.rows())
            # AQUFET gives its aquifers no numbers.
            if str(vector.index) not in {row.text(1) for row in rows} and not self.deck.has("AQUFET"):
                return f"the deck has no analytic aquifer {vector.index}"
        well = self.schedule.wells.get(vector.name) if vector.kind != "G" else None
        if well and vector.index and not well.has_place(vector):
            return f"{vector.name} has no {'segment' if vector.kind == 'S' else 'completion'} {vector.index}"
        if (
            well
            and vector.mnemonic == "WTHP"
            and not well.has_vfp_table
            and not self.deck.has("WVFPTAB", *ACTIONS)
        ):
            return f"{vector.name} has no VFP table, so the simulator computes no tubing head pressure"
        if not vector.cell:
            return None
        if not all(1 <= index <= size for index, size in zip(vector.cell, self.deck.shape, strict=True)):
            return f"the cell {vector.cell} is outside the grid of {self.deck.shape}"
        if self.grid and not self.grid.active.flat[vector.number(self.deck.shape) - 1]:
            lent = aquifer_cells(self.deck)[vector.number(self.deck.shape) - 1]
            return f"the cell {vector.cell} is {'lent to an aquifer by AQUNUM' if lent else 'inactive'}"
        if well and vector.kind == "C" and not well.has_place(vector):
            return f"{vector.name} has no connection in the cell {vector.cell}"
        if well and vector.kind == "B" and not well.may_pass(vector.cell):
            advice = f"If the cell is right, write BPR:{','.join(map(str, vector.cell))}"
            return f"the cell {vector.cell} is far from {vector.name} and its connections. {advice}"
        return None

    def _region_faults(self, vector: Vector) -> Iterator[str]:
        """A vector such as RPR__ZON names the set FIPZONE by three letters."""
        letters = vector.mnemonic[5:] if len(vector.mnemonic) > 5 and not vector.regions else "NUM"
        names = [name for name in self._region_sets if name[3:6] == letters]
        if len(names) > 1:
            yield f"{' and '.join(names)} are one to the simulator, which reads three letters after FIP"
        for name in names:
            for region in vector.regions or [vector.index]:
                if self._region_sets[name] and region not in self._region_sets[name]:
                    yield f"the deck's {name} has no region {region}"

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
