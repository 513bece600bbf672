"""What a run wrote: summary vectors by time, and cell states on the study's grid."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from math import prod
from pathlib import Path

import numpy as np

from seismatch.api import Array, Series, SimulationError, format_time
from seismatch_adapters.eclipse.arrays import read_arrays, texts
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.states import DYNAMIC, STATIC, cell_states
from seismatch_adapters.eclipse.timeline import DAY, Timeline
from seismatch_adapters.eclipse.vectors import Vector

# The suffixes of each kind of file: unified and split, then the same when formatted.
SUFFIXES = {
    "summary": ("UNSMRY", "S", "FUNSMRY", "A"),
    "restart": ("UNRST", "X", "FUNRST", "F"),
}


@dataclass(frozen=True)
class Output:
    """Its methods raise SimulationError for files that are missing, short or damaged."""

    base: Path
    """The deck that was run, without its suffix."""
    deck: Deck

    def series(self, vectors: Mapping[str, Vector], times: Mapping[str, Array]) -> dict[str, Series]:
        """Each vector that the run wrote, at the report times and at the times asked for."""
        timeline = Timeline.of(self.deck)
        columns = self._columns()
        seconds, table = self._table(timeline, columns["TIME", "", 0])
        series = {}
        for key, vector in vectors.items():
            name, number = vector.name if vector.kind in "WGC" else "", vector.number(self.deck.shape)
            column = columns.get((vector.mnemonic, name, number))
            # Some programs cut names to eight letters, which serves as long as they stay distinct.
            if column is None and not any(
                v.name != name and v.name[:8] == name[:8] for v in vectors.values()
            ):
                column = columns.get((vector.mnemonic, name[:8], number))
            if vector.mnemonic == "BPR" and (column is None or not table[:, column].any()):
                raise SimulationError(f"the cell of {key} is inactive in this run", retry=False)
            if column is None:
                continue
            wanted = np.union1d(timeline.times, times.get(key, timeline.times))
            wanted = wanted[(wanted > timeline.start) & (wanted <= timeline.times[-1])]
            series[key] = Series(
                wanted, sample(vector, seconds, table[:, column], timeline.seconds_to(wanted))
            )
        return series

    def states(self, times: Array, study_cells: Array) -> tuple[dict[str, Array], Array]:
        """In SI units, and which of the study's cells were active in this run."""
        own = self.active_cells()
        if own.shape != study_cells.shape or not (active := own[study_cells]).any():
            raise SimulationError("the grid in the output is not the deck's")
        cells = np.flatnonzero(own & study_cells)
        positions, count = (np.cumsum(own) - 1)[cells], own.sum()

        def of_cells(arrays: Mapping[str, Array]) -> dict[str, Array]:
            return {name: v[positions].astype(float) for name, v in arrays.items() if len(v) == count}

        reports = [of_cells(report) for report in self._restarts(times)]
        states = cell_states(self.deck, of_cells(self.arrays("INIT", STATIC)), reports, cells)
        # A cell that the run lost repeats another, so that every state is a possible one.
        source = (np.cumsum(active) - 1).clip(0)
        return {name: values[..., source] for name, values in states.items()}, active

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

    def _columns(self) -> dict[tuple[str, str, int], int]:
        spec = dict(self._read("SMSPEC", {"KEYWORDS", "WGNAMES", "NAMES", "NUMS"}))
        mnemonics = texts(spec.get("KEYWORDS", []))
        names = texts(spec["NAMES"] if "NAMES" in spec else spec.get("WGNAMES", []))
        numbers = spec.get("NUMS", np.zeros(len(names), int)).tolist()
        if "TIME" not in mnemonics or not len(mnemonics) == len(names) == len(numbers):
            raise SimulationError("the SMSPEC file is damaged or cut short")
        return {
            (mnemonic, name if mnemonic[:1] in "WGC" else "", number if mnemonic[:1] in "RBC" else 0): column
            for column, (mnemonic, name, number) in enumerate(zip(mnemonics, names, numbers, strict=True))
        }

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

    def _restarts(self, times: Array) -> list[dict[str, Array]]:
        reports: list[dict[str, Array]] = []
        for name, array in self._read("restart", {"DOUBHEAD", *DYNAMIC}):
            if name == "DOUBHEAD":
                reports.append({})
            if reports:
                reports[-1][name] = array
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


def sample(vector: Vector, seconds: Array, values: Array, wanted: Array) -> Array:
    """A rate holds from the end of one time step to the end of the next. Others change linearly."""
    step = np.searchsorted(seconds, wanted)
    if vector.is_rate:
        return values[step]
    seconds, values = np.append(0, seconds), np.append(0 if vector.is_total else values[0], values)
    between = np.interp(wanted, seconds, values)
    before, after = values[step], values[step + 1]
    # A shut well reports 0, which is no pressure to interpolate from.
    return np.where(vector.is_well_pressure & (before * after == 0), after, between)
