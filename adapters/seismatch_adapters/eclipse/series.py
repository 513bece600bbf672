"""From a run's summary vectors to series at the times that a study asks for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np

from seismatch.api import Array, Series, SimulationError, format_time
from seismatch_adapters.eclipse.cell_densities import cell_density, density_vectors
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.gauges import GRAVITY, fluid_vectors, head
from seismatch_adapters.eclipse.geometry import FOOT
from seismatch_adapters.eclipse.output import Output, Summary
from seismatch_adapters.eclipse.states import BAR, PSI
from seismatch_adapters.eclipse.timeline import Timeline
from seismatch_adapters.eclipse.vectors import Vector
from seismatch_adapters.eclipse.well import Bore, Cell
from seismatch_adapters.eclipse.wells import Wells

TRICKLE = 1e-6
"""A rate below this is the solver's rounding, in a well that stands still."""


class Responses:
    """Simulators write 0 for whatever a shut well or a lost cell lacks. No such 0 is passed on as a datum."""

    def __init__(self, deck: Deck, keys: Mapping[str, Array], active: Array | None = None) -> None:
        """`keys` has the times at which each is observed."""
        self.deck, self.times = deck, keys
        self.timeline = Timeline.of(deck)
        self.schedule = Wells(deck, self.timeline, active)
        self.vectors = {key: self.schedule.vector(key) for key in keys}

    def requests(self, more: Iterable[Vector] = ()) -> list[Vector]:
        """All that the run must write."""
        needed = [each for vector in self.vectors.values() for each in (vector, *self._companions(vector))]
        return [
            each for vector in dict.fromkeys([*needed, *more]) for each in self.schedule.namesakes(vector)
        ]

    @property
    def needs_initial_state(self) -> bool:
        return any(
            self.timeline.start in self.times[key] for key, v in self.vectors.items() if v.is_cell_pressure
        )

    def read(self, output: Output) -> dict[str, Series]:
        """Each vector that the run wrote, at the report times and at the times asked for."""
        summary, timeline, series = output.summary, self.timeline, {}
        for key, vector in self.vectors.items():
            if vector.kind in "BR" and not self._has_cells(summary, vector):
                place = "cell" if vector.kind == "B" else "region"
                raise SimulationError(f"the {place} of {key} is inactive in this run", retry=False)
            if (values := self.column(summary, vector)) is None:
                continue
            if vector.is_well_ratio:
                values = np.where(self._flows(summary, vector.name, "WVPR"), values, 0.0)
            wanted = np.union1d(timeline.times, self.times[key]).astype("datetime64[s]")
            wanted = wanted[(wanted > timeline.start) & (wanted <= timeline.times[-1])]
            seconds, blank = timeline.seconds_to(wanted), self._blank(summary, vector, values)
            if blank.any():
                values = np.where(blank, self._stand_in(output, vector, values, blank), values)
            holds = vector.is_rate or summary.is_rate(vector) or self._is_defined_by_rates(vector.mnemonic)
            flows = self._flows(summary, vector.name, "WVPR", "WVIR") if vector.is_well_pressure else False
            found = sample(summary.seconds, values, seconds, holds, vector.is_total, flows & ~blank)
            if len(missing := np.intersect1d(wanted[np.isnan(found) & blank.any()], self.times[key])):
                message = f"{vector.name} does not flow on {format_time(missing[0])}, so {key} has no value"
                raise SimulationError(message, retry=False)
            found = np.nan_to_num(found) if blank.any() else found
            if vector.is_cell_pressure and timeline.start in self.times[key]:
                initial = output.initial_pressure(vector.number(self.deck.shape) - 1)
                wanted, found = np.append(timeline.start, wanted), np.append(initial, found)
            if vector.depth is not None:
                found = found + np.interp(timeline.seconds_to(wanted), summary.seconds, head(output, vector))
            series[key] = Series(wanted, found)
        return series

    def column(self, summary: Summary, vector: Vector) -> Array | None:
        """Its value at each time step."""
        namesakes = self.schedule.namesakes(vector)
        return summary.column(vector, namesakes.index(vector), len(namesakes))

    def _companions(self, vector: Vector) -> Iterator[Vector]:
        """What tells whether its 0 is a value, and what then stands in."""
        if vector.depth is not None:
            yield from fluid_vectors(self.deck, vector)
        if vector.is_well_pressure or vector.is_well_ratio:
            yield Vector("WVPR", vector.name)
        if vector.is_well_pressure:
            yield Vector("WVIR", vector.name)
        if vector.kind == "B" or vector.mnemonic == "CPR":
            yield Vector("BPR", cell=vector.cell)
        elif vector.is_well_pressure and vector.mnemonic.startswith("WB"):
            for bore in dict.fromkeys(self.schedule.bores(vector.name)):
                for cell in bore.cells:
                    yield Vector("BPR", cell=cell)
                    yield from density_vectors(self.deck, self._phase(bore), cell)

    def _has_cells(self, summary: Summary, vector: Vector) -> bool:
        if vector.kind == "B":
            pressure = summary.column(Vector("BPR", cell=vector.cell))
            return pressure is not None and bool(pressure.any())
        pressure = summary.column(vector) if vector.mnemonic.startswith("RPR") else None
        return pressure is None or bool(pressure.any())

    def _blank(self, summary: Summary, vector: Vector, values: Array) -> Array:
        """The time steps at which its 0 stands for no value."""
        if vector.is_well_pressure:
            return values == 0
        if not vector.is_well_ratio:
            return np.zeros(len(values), bool)
        # Where the deck keeps the well from producing, it does so in all members, and records show 0 as well.
        injects = np.array([vector.name in s and s[vector.name].injects for s in self.schedule.states])
        meant, flows = self._meant_to_flow(summary, vector.name), self._flows(summary, vector.name, "WVPR")
        # Once an action has opened such a well, its fate depends on the member.
        opened = _last(flows) > _last(meant)
        return (meant | opened) & ~injects[self._report_steps(summary)] & ~flows

    def _flows(self, summary: Summary, well: str, *mnemonics: str) -> Array:
        """In each time step, by the run's own rates, since actions and limits may overrule the schedule."""
        rates = [r for m in mnemonics if (r := self.column(summary, Vector(m, well))) is not None]
        return np.abs(rates).max(axis=0) > TRICKLE if rates else self._meant_to_flow(summary, well)

    def _report_steps(self, summary: Summary) -> Array:
        """That of each time step."""
        return np.searchsorted(self.timeline.seconds.round(), summary.seconds)

    def _meant_to_flow(self, summary: Summary, well: str) -> Array:
        return np.array([well in s and s[well].flowing for s in self.schedule.states])[
            self._report_steps(summary)
        ]

    def _stand_in(self, output: Output, vector: Vector, values: Array, blank: Array) -> Array:
        """At the reservoir, the shut-in pressure. Elsewhere, the last value. NaN where there is none."""
        if vector.mnemonic == "CPR":
            pressure = output.summary.column(Vector("BPR", cell=vector.cell))
            return np.full(len(values), np.nan) if pressure is None else np.where(pressure, pressure, np.nan)
        if vector.mnemonic.startswith("WB"):
            bores, steps = self.schedule.bores(vector.name), self._report_steps(output.summary)
            pressures = {bore: self._shut_in_pressure(output, vector.name, bore) for bore in set(bores)}
            return np.array([pressures[bores[step]][row] for row, step in enumerate(steps)])
        last = _last(~blank)
        return np.where(last < 0, np.nan, values[last])

    def _shut_in_pressure(self, output: Output, well: str, bore: Bore) -> Array:
        """That of the open cell nearest to the well's reference depth, moved to that depth."""
        summary = output.summary
        depths: dict[Cell, float] = {}
        for cell in self.schedule.wells[well].connections:
            if np.isfinite(depth := output.depths[Vector("BPR", cell=cell).number(self.deck.shape) - 1]):
                depths[cell] = depth
        cells = [c for c in bore.cells if c in depths and self._has_cells(summary, Vector("BPR", cell=c))]
        if not cells:
            return np.full(len(summary.seconds), np.nan)
        reference = min(depths.values()) if bore.reference_depth is None else bore.reference_depth
        cell = min(cells, key=lambda cell: abs(depths[cell] - reference))
        density, field = cell_density(output, self._phase(bore), cell), self.deck.field_units
        weight = density * GRAVITY * (reference - depths[cell]) * (FOOT / PSI if field else 1 / BAR)
        return np.asarray(summary.column(Vector("BPR", cell=cell))) + weight

    def _phase(self, bore: Bore) -> str:
        letter = bore.fluid[:1].replace("L", "O")
        return next((phase for phase in self.deck.phases if phase[0] == letter), max(self.deck.phases))

    @cached_property
    def _formulas(self) -> dict[str, list[str]]:
        """The vectors that each user-defined quantity reads."""
        formulas: dict[str, list[str]] = {}
        for row in (row for keyword in self.deck.named("UDQ") for row in keyword.rows()):
            code = (
                re.sub(r"'[^']*'", "", " ".join(map(str, row.items[2:]))) if row.word(1) == "DEFINE" else ""
            )
            formulas.setdefault(row.word(2), []).extend(
                re.findall(r"\b[FWGRBCS][A-Z][A-Z0-9_]+", code.upper())
            )
        return formulas

    def _is_defined_by_rates(self, mnemonic: str, seen: tuple[str, ...] = ()) -> bool:
        """Whether it is a user-defined quantity that jumps from step to step, as rates and constants do."""
        if mnemonic not in self._formulas or mnemonic in seen:
            return False
        read = self._formulas[mnemonic]
        return not read or any(
            Vector(m).is_rate or self._is_defined_by_rates(m, (*seen, mnemonic)) for m in read
        )


def _last(marked: Array) -> Array:
    """For each time step, the latest marked one up to it, or -1."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), -1))


def sample(seconds: Array, values: Array, wanted: Array, holds: bool, is_total: bool, flows: Array) -> Array:
    """A rate holds from the end of one time step to the end of the next. Others change linearly."""
    step = np.searchsorted(seconds, wanted)
    if holds:
        return values[step]
    between = np.interp(wanted, np.append(0, seconds), np.append(0 if is_total else values[0], values))
    # A well's pressure jumps when the well stops or starts to flow.
    return np.where(flows[step] != flows[(step - 1).clip(0)], values[step], between)
