"""The simulator `norne_g`: Flow on the G segment, cut from the whole Norne deck each time it is read."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from pydantic import PositiveFloat

from seismatch.api import Array, InputError, Simulator, hookimpl
from seismatch_adapters.eclipse import Flow
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.geometry import geometry_arrays
from seismatch_adapters.eclipse.keywords import BOX_EDITS, home_section
from seismatch_adapters.eclipse.properties import Box, Properties
from seismatch_adapters.eclipse.syntax import Keyword, Record, wrapped, written
from seismatch_adapters.eclipse.timeline import DAY, Timeline, date_record
from seismatch_adapters.eclipse.wells import Wells

REGION, PRODUCER, INJECTOR = 4, "E-4AH", "F-4H"
INJECTOR_LIMIT_BAR = 600
LEFT_OUT = ("TRACER", "TVDP", "SPECGRID", "MULTREGT", "THPRES", "EQLOPTS", "BOX", "ENDBOX", "NOECHO")
# With hysteresis, Flow fails to converge on members whose pressure recovers after gas has come out.
LEFT_OUT += ("SATOPTS", "EHYSTR")


class Segment(Flow):
    """Flow on the G segment of the Norne deck, closed to the rest of the field."""

    step_days: PositiveFloat = 90
    """The deck's report steps are joined until they are this long. Each well keeps its mean rate."""

    def read_deck(self) -> Deck:
        whole = Deck.read(self.deck)
        timeline = Timeline.of(whole)
        wells = Wells(whole, timeline)
        if not {PRODUCER, INJECTOR} <= wells.wells.keys():
            raise InputError(
                f"this is not the Norne deck: it has no {PRODUCER} or no {INJECTOR}", str(self.deck)
            )
        crop = Crop(whole)
        start, schedule = _schedule(whole, timeline, wells, crop, self.step_days)
        model = [start if keyword.name == "START" else keyword for keyword in crop.keywords()]
        return whole.with_keywords([*model, *schedule])


class Crop:
    """The smallest box around the segment, with all its other cells switched off."""

    def __init__(self, deck: Deck) -> None:
        self.deck, self.properties = deck, Properties(deck)
        actnum, region = self.properties.final("ACTNUM", "FIPNUM")
        self.inside = (actnum > 0) & (region == REGION)
        ijk = np.argwhere(self.inside.reshape(deck.shape[::-1]))[:, ::-1]
        self.first, self.last = ijk.min(axis=0) + 1, ijk.max(axis=0) + 1
        self.cells = self.properties.cells(tuple(np.column_stack([self.first, self.last]).ravel()))

    def shifted(self, box: Box) -> list[str] | None:
        """The part of a box that lies in the crop, in the crop's indices."""
        low, high = np.maximum(box[0::2], self.first), np.minimum(box[1::2], self.last)
        ends = np.column_stack([low, high]) - self.first[:, None] + 1
        return list(map(str, ends.ravel())) if (low <= high).all() else None

    def keywords(self) -> Iterator[Keyword]:
        geometry, faults = self._geometry(), set()
        for position, keyword in enumerate(self.deck.keywords[: self.deck.end_of("SOLUTION")]):
            name = keyword.name
            operations = [each for each in self.properties.operations if each.position == position]
            if name == "DIMENS":
                yield keyword.with_records([Record(tuple(map(str, self.last - self.first + 1)))])
            elif name in geometry:
                yield _listing(keyword, geometry[name])
            elif home_section(name):
                values = np.zeros(len(self.inside))
                cells = self.properties.cells(operations[0].box)
                values[cells] = keyword.numbers(len(cells))
                yield _listing(keyword, values[self.cells])
            elif name in BOX_EDITS:
                boxes = [(each.record, self.shifted(each.box)) for each in operations]
                yield from _list(keyword, [row.changed(3, *box) for row, box in boxes if row and box])
            elif name == "FAULTS":
                boxes = [(row, self.shifted(tuple(map(row.integer, range(2, 8))))) for row in keyword.rows()]
                rows = [row.changed(2, *box) for row, box in boxes if box]
                faults |= {row.text(1) for row in rows}
                yield from _list(keyword, rows)
            elif name == "MULTFLT":
                yield from _list(keyword, [row for row in keyword.rows() if row.text(1) in faults])
            elif not name.startswith(LEFT_OUT):
                yield keyword

    def _geometry(self) -> dict[str, Array]:
        nx, ny, nz = self.deck.shape
        arrays = geometry_arrays(self.deck)
        (i, j, k), (last_i, last_j, last_k) = self.first - 1, self.last
        corners = arrays["ZCORN"].reshape(2 * nz, 2 * ny, 2 * nx)
        return {
            "COORD": arrays["COORD"].reshape(ny + 1, nx + 1, 6)[j : last_j + 1, i : last_i + 1],
            "ZCORN": corners[2 * k : 2 * last_k, 2 * j : 2 * last_j, 2 * i : 2 * last_i],
            "ACTNUM": self.inside[self.cells],
        }

    def completion(self, keyword: Keyword) -> Iterator[Keyword]:
        """A WELSPECS or a COMPDAT, with only the two wells and their connections in the segment."""
        rows = []
        for row in keyword.rows():
            if row.text(1) not in (PRODUCER, INJECTOR):
                continue
            if keyword.name == "WELSPECS":
                head = np.array([row.integer(3), row.integer(4)]) - self.first[:2] + 1
                rows.append(row.changed(2, "'G'", *map(str, head)))
            elif box := self.shifted(tuple(map(row.integer, (2, 2, 3, 3, 4, 5)))):
                rows.append(row.changed(2, box[0], box[2], *box[4:]))
        return _list(keyword, rows)


def _listing(keyword: Keyword, values: Array) -> Keyword:
    text = wrapped([*map(written, values.ravel().tolist()), "/"])
    return Keyword.of(keyword.name, text, section=keyword.section)


def _list(keyword: Keyword, rows: list[Record]) -> Iterator[Keyword]:
    if rows:
        yield keyword.with_records([*rows, Record(())])


def _scheduled(name: str, *lines: str) -> Keyword:
    return Keyword.of(name, *lines, "/", section="SCHEDULE")


def _injection(deck: Deck, timeline: Timeline, wells: Wells) -> Array:
    """The injector's rate in each report step."""
    rates, positions = np.zeros(len(timeline.steps)), [step.position for step in timeline.steps]
    for position, keyword in enumerate(deck.keywords):
        for row in keyword.rows() if keyword.name == "WCONINJE" else ():
            if row.text(1) == INJECTOR:
                rates[np.searchsorted(positions, position) :] = row.number(5, 0.0)
    return rates * [INJECTOR in states and states[INJECTOR].flowing for states in wells.states]


def _joined(seconds: Array, first: int, days: float) -> Iterable[tuple[int, int]]:
    """Ranges of report steps. `seconds` holds the start of each, and the end of the last."""
    cuts, end = [first], len(seconds) - 1
    for step in range(first + 1, end + 1):
        if step == end or seconds[step] - seconds[cuts[-1]] >= days * DAY:
            cuts.append(step)
    return pairwise(cuts)


def _schedule(
    deck: Deck, timeline: Timeline, wells: Wells, crop: Crop, days: float
) -> tuple[Keyword, list[Keyword]]:
    """The START, on the producer's first day, and the SCHEDULE section."""
    produced = np.nan_to_num([wells.history(rate, PRODUCER, group=False) for rate in ("OPR", "WPR", "GPR")])
    rates = np.vstack([produced, _injection(deck, timeline, wells)])
    seconds, times = np.append(0, timeline.seconds), np.append(timeline.start, timeline.times)
    first = int(np.argmax(produced.any(axis=0)))
    keywords = [Keyword.of("SCHEDULE", section="SCHEDULE"), *deck.named("DRSDT", "VAPPARS")]
    position = 0
    for begin, end in _joined(seconds, first, days):
        for keyword in deck.keywords[position : timeline.steps[end - 1].position]:
            keywords += crop.completion(keyword) if keyword.name in ("WELSPECS", "COMPDAT") else ()
        position = timeline.steps[end - 1].position
        lengths = np.diff(seconds[begin : end + 1])
        oil, water, gas, injected = np.average(rates[:, begin:end], axis=1, weights=lengths)
        status = "OPEN" if oil + water else "SHUT"
        keywords.append(
            _scheduled("WCONHIST", f" '{PRODUCER}' {status} RESV {oil:.3f} {water:.3f} {gas:.1f} /")
        )
        if INJECTOR in wells.states[end - 1]:
            control = f"{'OPEN' if injected else 'SHUT'} RATE {injected:.3f} 1* {INJECTOR_LIMIT_BAR}"
            keywords.append(_scheduled("WCONINJE", f" '{INJECTOR}' WATER {control} /"))
        keywords.append(_scheduled("DATES", date_record(times[end])))
    return Keyword.of("START", date_record(times[first]), section="RUNSPEC"), keywords


@hookimpl
def seismatch_simulators() -> dict[str, type[Simulator]]:
    return {"norne_g": Segment}
