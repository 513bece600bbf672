"""What a run wrote: summary vectors by time, and cell states on the study's grid."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from math import prod
from pathlib import Path

import numpy as np

from seismatch.api import Array, SimulationError, StudyError, format_time
from seismatch_adapters.eclipse.arrays import read_arrays, texts
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.keywords import NAME_LENGTH
from seismatch_adapters.eclipse.states import DYNAMIC, STATIC, cell_states
from seismatch_adapters.eclipse.timeline import DAY, Timeline
from seismatch_adapters.eclipse.vectors import COMPLETION, Vector

# The suffixes of each kind of file: unified and split, then the same when formatted.
SUFFIXES = {
    "summary": ("UNSMRY", "S", "FUNSMRY", "A"),
    "restart": ("UNRST", "X", "FUNRST", "F"),
}


Label = tuple[str, str, int]
"""A vector's mnemonic, name and number in an SMSPEC file."""


@dataclass(frozen=True, eq=False)
class Summary:
    """One row for each time step."""

    seconds: Array
    """From the start."""
    table: Array
    columns: Mapping[Label, list[int]]
    units: Mapping[str, str]
    shape: tuple[int, int, int]

    def column(self, vector: Vector, rank: int = 0, namesakes: int = 1) -> Array | None:
        """None if the run did not write it. `rank` is its place among those whose names start alike."""
        name, number = "" if vector.kind == "B" else vector.name, vector.number(self.shape)
        if len(name) > NAME_LENGTH and (whole := self.columns.get((vector.mnemonic, name, number))):
            return self.table[:, whole[0]]
        if not (found := self.columns.get((vector.mnemonic, name[:NAME_LENGTH], number))):
            return None
        if namesakes > 1 and len(found) != namesakes:
            message = f"the output does not tell {vector} from others that start with {name[:NAME_LENGTH]}"
            raise StudyError(f"{message}. Rename one of them")
        return self.table[:, found[rank]]

    def is_rate(self, vector: Vector) -> bool:
        return "/DAY" in self.units.get(vector.mnemonic, "").upper()


@dataclass(frozen=True)
class Output:
    """Its methods raise SimulationError for files that are missing, short or damaged."""

    base: Path
    """The deck that was run, without its suffix."""
    deck: Deck

    @cached_property
    def summary(self) -> Summary:
        columns, units = self._labels()
        seconds, table = self._table(Timeline.of(self.deck), columns["TIME", "", 0][0])
        return Summary(seconds, table, columns, units, self.deck.shape)

    @cached_property
    def deck_as_run(self) -> Deck:
        """It imports the files in the run's folder, which hold the member's fields."""
        folder = self.base.parent
        return self.deck.with_keywords(
            replace(k, attachment=str(folder / k.first().text(1))) if k.name == "IMPORT" else k
            for k in self.deck.keywords
        )

    @cached_property
    def depths(self) -> Array:
        """In the deck's unit, for every cell of the box."""
        return self._in_box(self.arrays("INIT", {"DEPTH"}), "DEPTH")

    @cached_property
    def pvt_regions(self) -> Array:
        """For every cell of the box."""
        arrays = self.arrays("INIT", {"PVTNUM"})
        found = self._in_box(arrays, "PVTNUM") if arrays else np.ones(len(self.active_cells))
        return np.nan_to_num(found, nan=1).astype(int)

    def initial_pressure(self, cell: int) -> float:
        return float(self._initial_pressures[cell])

    @cached_property
    def _initial_pressures(self) -> Array:
        return self._in_box(self.restarts(np.array([Timeline.of(self.deck).start]))[0], "PRESSURE")

    def _in_box(self, arrays: Mapping[str, Array], name: str) -> Array:
        if len(arrays.get(name, ())) != self.active_cells.sum():
            raise SimulationError(f"the output has no {name} for each of the run's cells")
        values = np.full(len(self.active_cells), np.nan)
        values[self.active_cells] = arrays[name]
        return values

    def states(
        self,
        times: Array,
        study_cells: Array,
        more: Callable[["Output", dict[str, Array]], dict[str, Array]] = lambda output, report: {},
    ) -> tuple[dict[str, Array], Array]:
        """In SI units, and which of the study's cells were active in this run.

        `more` gives restart arrays that a report lacks.
        """
        own = self.active_cells
        if own.shape != study_cells.shape or not (active := own[study_cells]).any():
            raise SimulationError("the grid in the output is not the deck's")
        cells = np.flatnonzero(own & study_cells)
        positions, count = (np.cumsum(own) - 1)[cells], own.sum()

        def of_cells(arrays: Mapping[str, Array]) -> dict[str, Array]:
            return {name: v[positions].astype(float) for name, v in arrays.items() if len(v) == count}

        reports = [of_cells(report | more(self, report)) for report in self.restarts(times)]
        states = cell_states(self.deck_as_run, of_cells(self.arrays("INIT", STATIC)), reports, cells)
        # A cell that the run lost repeats another, so that every state is a possible one.
        source = (np.cumsum(active) - 1).clip(0)
        return {name: values[..., source] for name, values in states.items()}, active

    @cached_property
    def active_cells(self) -> Array:
        """For every cell of the box."""
        actnum = self.arrays("EGRID", {"ACTNUM"}).get("ACTNUM")
        return np.ones(prod(self.deck.shape), bool) if actnum is None else actnum > 0

    def arrays(self, kind: str, names: Collection[str]) -> dict[str, Array]:
        """The first of each name, which is that of the main grid."""
        return dict(reversed(list(self._read(kind, names))))

    def _read(self, kind: str, names: Collection[str]) -> Iterator[tuple[str, Array]]:
        unified, split, formatted_unified, formatted_split = SUFFIXES.get(kind, (kind, "", "F" + kind, ""))
        for formatted, whole, part in ((False, unified, split), (True, formatted_unified, formatted_split)):
            files = list(self.base.parent.glob(f"{self.base.name}.{whole}"))
            if part and not files:
                files = sorted(self.base.parent.glob(f"{self.base.name}.{part}[0-9][0-9][0-9][0-9]"))
            if files:
                try:
                    yield from chain.from_iterable(read_arrays(file, formatted, names) for file in files)
                except ValueError as error:
                    raise SimulationError(str(error)) from error
                return
        raise SimulationError(f"the run wrote no {kind} file")

    def _labels(self) -> tuple[dict[Label, list[int]], dict[str, str]]:
        """The columns under each label, and the unit of each mnemonic."""
        spec = dict(self._read("SMSPEC", {"KEYWORDS", "WGNAMES", "NAMES", "NUMS", "UNITS"}))
        mnemonics = texts(spec.get("KEYWORDS", []))
        names = texts(spec["NAMES"] if "NAMES" in spec else spec.get("WGNAMES", []))
        numbers = spec.get("NUMS", np.zeros(len(names), int)).tolist()
        if "TIME" not in mnemonics or not len(mnemonics) == len(names) == len(numbers):
            raise SimulationError("the SMSPEC file is damaged or cut short")
        columns: dict[Label, list[int]] = {}
        for column, (mnemonic, name, number) in enumerate(zip(mnemonics, names, numbers, strict=True)):
            if completion := COMPLETION.fullmatch(mnemonic):
                label = completion[1], name, int(completion[2] or number)
            else:
                kind = mnemonic[:1]
                label = mnemonic, name if kind in "WGCS" else "", number if kind in "RBCSA" else 0
            columns.setdefault(label, []).append(column)
        return columns, dict(zip(mnemonics, texts(spec.get("UNITS", [])), strict=False))

    def _table(self, timeline: Timeline, time_column: int) -> tuple[Array, Array]:
        """Seconds from the start and values of each time step. Report steps get their exact times."""
        rows: list[Array] = []
        ends = set()
        for name, array in self._read("summary", {"SEQHDR", "PARAMS"}):
            if name == "SEQHDR":
                ends.add(len(rows) - 1)
            elif len(array) <= time_column or (rows and len(array) != len(rows[0])):
                raise SimulationError("the summary file is damaged")
            elif array[time_column] != 0:
                rows.append(array)
        if not rows:
            raise SimulationError("the run stopped before its first time step")
        table, last_rows = np.array(rows, float), sorted((ends | {len(rows) - 1}) - {-1})
        seconds, reports = table[:, time_column] * DAY, timeline.seconds
        if not (np.diff(seconds) >= 0).all():
            raise SimulationError("the summary file is damaged: its times are out of order")
        if seconds[-1] < reports[-1] - _slack(reports[-1]):
            reached = timeline.start + np.timedelta64(round(seconds[-1]), "s")
            raise SimulationError(
                f"the run stopped on {format_time(reached)}, before the end of its schedule"
            )
        if len(last_rows) != len(reports) or (np.abs(seconds[last_rows] - reports) > _slack(reports)).any():
            raise SimulationError("the report steps in the summary file are not the deck's")
        # Rounding must not carry a time step across the end of a report step.
        exact = np.round(reports)
        step = np.searchsorted(last_rows, np.arange(len(rows)))
        seconds = np.clip(seconds, np.append(0, exact)[step] + 1e-3, exact[step] - 1e-3)
        seconds[last_rows] = exact
        return np.maximum.accumulate(seconds), table

    def restarts(self, times: Array) -> list[dict[str, Array]]:
        """The restart arrays at each time, in the deck's units and for the run's active cells."""
        reports: list[dict[str, Array]] = []
        for name, array in self._read("restart", {"DOUBHEAD", *DYNAMIC}):
            if name == "DOUBHEAD":
                reports.append({})
            if reports:
                reports[-1].setdefault(name, array)
        found = np.array([np.inf] + [report["DOUBHEAD"][0] * DAY for report in reports])
        chosen = []
        for time, seconds in zip(times, Timeline.of(self.deck).seconds_to(times), strict=True):
            nearest = np.abs(found - seconds).argmin()
            if not abs(found[nearest] - seconds) <= _slack(seconds):
                raise SimulationError(f"the output has no cell states on {format_time(time)}")
            chosen.append(reports[nearest - 1])
        return chosen


def _slack(seconds: Array) -> Array:
    """How far off a time in single precision may be."""
    return 2 + 3e-7 * seconds
