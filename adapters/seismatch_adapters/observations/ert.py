"""Observations in ERT's format, both the current dialect and the older one."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from seismatch.api import (
    Array,
    Fault,
    InputError,
    InputFile,
    Model,
    SeriesData,
    Time,
    format_time,
    parse_time,
)
from seismatch_adapters.grid_files.properties import undefined
from seismatch_adapters.observations.errors import zero_error
from seismatch_adapters.observations.ert_syntax import Statement, number, parse, uncommented_lines
from seismatch_adapters.observations.impossible import is_dead_gauge
from seismatch_adapters.observations.rft_points import PROPERTIES, Placer, RftPoint, RftReader
from seismatch_adapters.observations.rft_table import RftTable
from seismatch_adapters.observations.scheduled import simulated_key
from seismatch_adapters.observations.series_builder import MAX_DATA, NOWHERE, Location, SeriesBuilder
from seismatch_adapters.observations.table import TableReader
from seismatch_adapters.observations.table_headings import HEADINGS, refuse_unread_columns
from seismatch_adapters.observations.units import metres_per_map_unit
from seismatch_adapters.tables import Columns, Table, read_table

TIME_KEYS = ("DATE", "DAYS", "HOURS", "RESTART")
ERROR_KEYS = ("ERROR", "ERROR_MODE", "ERROR_MIN")
FILE_KEYS = ("VALUES", "OBS_FILE", "INDEX_FILE", "CSV")
RFT_KEYS = ("WELL", "PROPERTY", "VALUE", "ERROR", "DATE", "EAST", "NORTH", "TVD", "MD", "ZONE")
SECONDS = {"DAYS": 86_400, "HOURS": 3_600, "RESTART": 86_400}
LONGEST_SPAN = 1e11
NOMINAL_START = np.datetime64("1970-01-01", "s")
DEFAULT_RADIUS = 3000.0
"""That of ERT 26, for a LOCALIZATION with no RADIUS."""
PARTS = {("SUMMARY", "WELL"), ("HISTORY_OBSERVATION", "SEGMENT")}
REPLACEMENTS = {
    "BLOCK_OBSERVATION": "Put its values in a `table`, with keys such as BPR:i,j,k",
    "SEISMIC_OBSERVATION": "Read it with the `seismic` reader, as a survey with an `ert_observation`",
    "BREAKTHROUGH_OBSERVATION": "Observe the water cut or the gas-oil ratio around that date instead",
}


class Ert(RftReader):
    """ERT's summary, history, general and RFT observations. Other statements are refused."""

    file: InputFile
    """At most 50 MB, as is each file that it names."""
    start: Time | None = None
    """The date from which DAYS and HOURS count, if the simulator declares none."""
    leave_out: list[Annotated[str, AfterValidator(str.upper)]] = []
    """Types or names of statements to set aside, such as `BREAKTHROUGH_OBSERVATION`."""
    ignore_columns: list[str] = []
    """Headings of columns to pass over in the tables that statements name."""

    def files(self) -> list[Path]:
        statements = parse(self.file)
        named = (
            statement.values[key] for statement in statements for key in FILE_KEYS if key in statement.values
        )
        return [
            *super().files(),
            *filter(Path.is_file, (self.file.parent / name for name in dict.fromkeys(named))),
        ]

    def read(self, model: Model, synthetic: bool) -> SeriesData:
        start = model.start if self.start is None else np.datetime64(self.start, "s")
        if model.start is not None and start != model.start:
            raise InputError(f"the model starts on {format_time(model.start)}", setting="start")
        rows, placer = self.collectors(model)
        statements = StatementReader(
            self.file.parent, model, start, synthetic, self.leave_out, self.ignore_columns, rows, placer
        )
        for statement in parse(self.file):
            with rows.at(statement.place, str(statement)):
                try:
                    statements.read(statement)
                except InputError as error:
                    rows.faults += [
                        Fault(fault.message, fault.place or statement.place) for fault in error.faults
                    ]
                    if len(rows.data) >= MAX_DATA:
                        break
        return rows.finish(str(self.file))


@dataclass
class StatementReader:
    folder: Path
    model: Model
    start: np.datetime64 | None
    synthetic: bool
    leave_out: Collection[str]
    ignore_columns: list[str]
    rows: SeriesBuilder
    placer: Placer

    def read(self, statement: Statement) -> None:
        readers = {
            "SUMMARY_OBSERVATION": self._summary,
            "SUMMARY": self._table,
            "HISTORY_OBSERVATION": self._history,
            "GENERAL_OBSERVATION": self._general,
            "RFT_OBSERVATION": self._rft,
        }
        if self._left_out(statement):
            return
        if statement.kind not in readers:
            advice = REPLACEMENTS.get(statement.kind, f"The types that are read are {', '.join(readers)}")
            raise ValueError(f"this type is not read. {advice}. To go on without it, list it in `leave_out`")
        self._review_parts(statement)
        readers[statement.kind](statement)

    def _left_out(self, statement: Statement) -> bool:
        # Inside a WELL block, ERT calls a BREAKTHROUGH_OBSERVATION just BREAKTHROUGH.
        names = (statement.kind, f"{statement.kind}_OBSERVATION" * (statement.kind == "BREAKTHROUGH"))
        if found := any(name and name in self.leave_out for name in (*names, statement.name.upper())):
            self.rows.set_aside.append(Fault(f"{statement} is left out, as the case asks", statement.place))
        return found

    def _review_parts(self, statement: Statement) -> None:
        for part in statement.parts:
            if (statement.kind, part.kind) in PARTS:
                if part.kind == "WELL" and part.values:
                    raise ValueError(f"{next(iter(part.values))} has no meaning in {part}")
                self._review_parts(part)
            elif part.kind == "LOCALIZATION" and statement.kind not in ("SEGMENT", "LOCALIZATION"):
                self._review_parts(part)
            elif not self._left_out(part):
                advice = "To go on without it, list it in `leave_out`"
                raise ValueError(f"{part} is not read inside {statement.kind}. {advice}")

    def _location(self, statement: Statement, default: Location = NOWHERE) -> Location:
        """An RFT has a position of its own, and in ERT always a radius."""
        is_rft = statement.kind == "RFT_OBSERVATION"
        found = [part for part in statement.parts if part.kind == "LOCALIZATION"]
        if is_rft and not found:
            found = [Statement("LOCALIZATION", "", statement.place)]
        if not found or self._left_out(found[0]):
            return default
        if len(found) > 1:
            raise ValueError(f"{statement} gives LOCALIZATION twice")
        found[0].allow(("RADIUS",) if is_rft else ("EAST", "NORTH", "RADIUS"))
        east, north = (np.nan if is_rft else found[0].number(key) for key in ("EAST", "NORTH"))
        if (radius := found[0].number("RADIUS", DEFAULT_RADIUS)) <= 0:
            raise ValueError(f"RADIUS must be above 0, not {radius:g}")
        metres = metres_per_map_unit(self.model.grid) if self.model.grid else 1.0
        return Location(east * metres, north * metres, radius * metres)

    def _add(
        self, key: str, time: np.datetime64, value: float, error: float, place: str, location: Location
    ) -> None:
        if undefined(np.array(value)) or is_dead_gauge(self.model, key, value):
            self.rows.set_aside.append(Fault(f"{key} has no value on {format_time(time)}", place))
        else:
            self.rows.add(key, time, value, error, place, location)

    def _summary(self, statement: Statement) -> None:
        statement.allow(("KEY", "VALUE", *ERROR_KEYS, *TIME_KEYS))
        key = self.model.spelling(re.sub(r"\s*([:,])\s*", r"\1", statement.text("KEY")))
        value, time = statement.number("VALUE"), self._time(statement)
        self._add(
            key,
            time,
            value,
            _error(statement, value, f"{key} on {format_time(time)}"),
            statement.place,
            self._location(statement),
        )

    def _table(self, statement: Statement) -> None:
        statement.allow(("VALUES",))
        path = self._file(statement, "VALUES")
        table = read_table(path, Columns(HEADINGS, ("key", "date", "value", "error"), self.ignore_columns))
        refuse_unread_columns(table)
        self.rows.set_aside += table.notes
        reader = _erts_reader(path, table)
        wells = {part.name.casefold(): part for part in statement.parts if part.kind == "WELL"}
        if len(wells) < sum(part.kind == "WELL" for part in statement.parts):
            raise ValueError("two WELL blocks name the same well")
        elsewhere = self._location(statement)
        locations = {name: self._location(well, elsewhere) for name, well in wells.items()}

        def locate(key: str, well: str) -> Location:
            name = (well or _well_of(key)).casefold()
            wells.pop(name, None)
            return locations.get(name, elsewhere)

        reader.add_rows(table, self.rows, self.placer, self.synthetic, locate)
        self.rows.set_aside += [
            Fault(f"{well} has no data in {path.name}", well.place) for well in wells.values()
        ]

    def _rft(self, statement: Statement) -> None:
        statement.allow(("CSV", "PROPERTY") if "CSV" in statement.values else RFT_KEYS)
        if (quantity := statement.values.get("PROPERTY", "PRESSURE").upper()) not in PROPERTIES:
            raise ValueError(f"PROPERTY must be one of {', '.join(PROPERTIES)}, not {quantity}")
        reach = self._location(statement)
        if "CSV" in statement.values:
            path = self._file(statement, "CSV")
            # One table may serve a statement for each of its properties.
            others = [each for each in PROPERTIES if each != quantity]
            table = RftTable(file=path, ignore_columns=[*self.ignore_columns, *others]).table(False, quantity)
            refuse_unread_columns(table)
            self.rows.set_aside += table.notes
            reader = _erts_reader(path, table)
            reader.add_rows(table, self.rows, self.placer, self.synthetic, lambda *_: reach, quantity)
            return
        value, error, time = statement.number("VALUE"), statement.number("ERROR"), self._time(statement)
        x, y, depth = map(statement.number, ("EAST", "NORTH", "TVD"))
        point = RftPoint(statement.text("WELL"), x, y, depth, statement.values.get("ZONE", ""))
        key, location = self.placer.place(point, statement.place, quantity)
        self._add(key, time, value, error, statement.place, location._replace(radius=reach.radius))

    def _history(self, statement: Statement) -> None:
        statement.allow(ERROR_KEYS)
        if not statement.name:
            raise ValueError("it needs a key for its name, such as WOPR:P1")
        key = self.model.spelling(simulated_key(statement.name))
        times, values = self.model.history(key)
        sources, location = [statement] * len(times), self._location(statement)
        for segment in (part for part in statement.parts if part.kind == "SEGMENT"):
            segment.allow(("START", "STOP", *ERROR_KEYS))
            start, stop = segment.index("START"), segment.index("STOP")
            if start > stop:
                raise ValueError(f"{segment} has its START after its STOP")
            if not sources[start:stop]:
                message = f"{segment} covers none of the {len(times)} reports"
                self.rows.set_aside.append(Fault(message, segment.place))
            sources[start:stop] = [segment] * len(sources[start:stop])
        for time, value, source in zip(times, values.tolist(), sources, strict=True):
            if np.isfinite(value):
                error = _error(source, value, f"{key} on {format_time(time)}", "RELMIN", 0.1)
                self._add(key, time, value, error, source.place, location)
        if shut := np.count_nonzero(~np.isfinite(values)):
            message = f"{key}: the well is shut, or has no record, at {shut} of {len(times)} reports"
            self.rows.set_aside.append(Fault(message, statement.place))

    def _general(self, statement: Statement) -> None:
        statement.allow(("DATA", "OBS_FILE", "VALUE", "ERROR", "INDEX_LIST", "INDEX_FILE", *TIME_KEYS))
        if "OBS_FILE" not in statement.values:
            pairs = [[statement.number("VALUE"), statement.number("ERROR")]]
        elif statement.values.keys() & {"VALUE", "ERROR"}:
            raise ValueError("give either OBS_FILE, or VALUE and ERROR")
        elif not len(numbers := self._numbers(statement, "OBS_FILE")) or len(numbers) % 2:
            raise ValueError(f"OBS_FILE must hold pairs of value and error, and has {len(numbers)} numbers")
        else:
            pairs = numbers.reshape(-1, 2).tolist()
        if len(indices := self._indices(statement, len(pairs))) != len(pairs):
            raise ValueError(f"there are {len(indices)} indices for {len(pairs)} values")
        name, time = statement.text("DATA"), self._time(statement, nominal=True)
        location = self._location(statement)
        for index, (value, error) in zip(indices, pairs, strict=True):
            self._add(f"{name}:{index}", time, value, error, statement.place, location)

    def _indices(self, statement: Statement, count: int) -> list[int]:
        if "INDEX_LIST" in statement.values and "INDEX_FILE" in statement.values:
            raise ValueError("give either INDEX_LIST or INDEX_FILE")
        if "INDEX_FILE" in statement.values:
            numbers = self._numbers(statement, "INDEX_FILE")
            if (numbers < 0).any() or (numbers % 1).any():
                raise ValueError("INDEX_FILE must hold whole numbers, 0 or more")
            indices = [int(index) for index in numbers]
        else:
            indices = sorted(_listed(statement.values.get("INDEX_LIST", f"0-{count - 1}")))
        if len(set(indices)) < len(indices):
            raise ValueError("an index is listed twice")
        return indices

    def _file(self, statement: Statement, key: str) -> Path:
        if not (path := self.folder / statement.text(key)).is_file():
            raise ValueError(f"there is no file {path}")
        return path

    def _numbers(self, statement: Statement, key: str) -> Array:
        path = self._file(statement, key)
        lines = ((n, line.partition("#")[0]) for n, line in uncommented_lines(path))
        return np.array([number(word, f"{path.name}:{n}") for n, line in lines for word in line.split()])

    def _time(self, statement: Statement, nominal: bool = False) -> np.datetime64:
        """General data need no calendar. With `nominal`, dates only keep their report steps apart."""
        times = {key: self._time_by(statement, key, nominal) for key in TIME_KEYS if key in statement.values}
        if len(set(times.values())) > 1:
            raise ValueError(f"{' and '.join(times)} give different times")
        if not times and not nominal:
            raise ValueError(f"it needs one of {', '.join(TIME_KEYS)}")
        return next(iter(times.values()), NOMINAL_START if self.start is None else self.start)

    def _time_by(self, statement: Statement, key: str, nominal: bool) -> np.datetime64:
        if key == "DATE":
            return np.datetime64(parse_time(statement.text(key), "day_first"), "s")
        count, reports = (
            statement.index(key) if key == "RESTART" else statement.number(key),
            self.model.report_times,
        )
        if key == "RESTART" and count and reports is not None:
            if count > len(reports):
                raise ValueError(f"RESTART is {count}, and the model has {len(reports)} report steps")
            return reports[int(count) - 1]
        if key == "RESTART" and count and not nominal:
            raise ValueError("the simulator declares no report steps: give DATE in place of RESTART")
        if self.start is None and not nominal:
            raise ValueError(
                f"{key} counts from the start, and the simulator declares none: set `start` on this data set"
            )
        if not 0 <= (seconds := count * SECONDS[key]) < LONGEST_SPAN:
            raise ValueError(f"{key} cannot be {count:g}")
        return (NOMINAL_START if self.start is None else self.start) + np.timedelta64(round(seconds), "s")


def _erts_reader(path: Path, table: Table) -> TableReader:
    """It settles what a table leaves open as ERT does."""
    return TableReader(file=path, date_order="day_first", decimal="point" if table.separator == "," else None)


def _well_of(key: str) -> str:
    """The well in the key of a well, a connection, a segment or an RFT pressure."""
    mnemonic, *names = key.upper().split(":")
    return names[0] if names and mnemonic.startswith(("W", "C", "S", "RFT")) else ""


def _error(
    statement: Statement, value: float, what: str, mode: str = "ABS", default: float | None = None
) -> float:
    mode, error = statement.values.get("ERROR_MODE", mode).upper(), statement.number("ERROR", default)
    if mode not in ("ABS", "REL", "RELMIN"):
        raise ValueError(f"ERROR_MODE must be ABS, REL or RELMIN, not {mode}")
    if mode == "ABS":
        return error
    floor = statement.number("ERROR_MIN", 0.1) if mode == "RELMIN" else 0.0
    if min(error, floor) < 0:
        raise ValueError("ERROR and ERROR_MIN cannot be negative")
    if value == 0 and floor == 0:
        raise ValueError(zero_error(what, "use ERROR_MODE = RELMIN, with an ERROR_MIN above 0"))
    return max(error * abs(value), floor)


def _listed(text: str) -> Iterator[int]:
    total = 0
    for part in text.split(","):
        if not (found := re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part)):
            raise ValueError(f"INDEX_LIST must look like 0,4-6, not {text[:40]!r}")
        first, last = int(found[1]), int(found[2] or found[1])
        if last < first or (total := total + last - first + 1) > MAX_DATA:
            raise ValueError(f"the range {part.strip()} must ascend, and there may be {MAX_DATA:,} indices")
        yield from range(first, last + 1)
