"""Results that are files of plain numbers. The n-th, counted from 0, answers the key `name:n`."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from seismatch.api import Array, Model, Request, Series, SimulationError, format_time
from seismatch_adapters.command.names import Workplace
from seismatch_adapters.command.outputs import read_numbers
from seismatch_adapters.observations.ert import NOMINAL_START

ACTIVE = "_active"
MOST_STEPS = 9999  # As Eclipse numbers its files.
MOST_FORECAST = 1000  # A longer file is a map or a cube, and each number would become a series.


@dataclass(frozen=True)
class GeneralData:
    files: Mapping[str, str | Mapping[int, str]]
    """By name, a file, or one for each report step."""
    model: Model

    @property
    def names(self) -> list[str]:
        """Of all the files."""
        return [
            name for own in self.files.values() for name in ([own] if isinstance(own, str) else own.values())
        ]

    def answers(self, key: str) -> bool:
        return self._source(key) is not None

    def faults(self, request: Request) -> Iterator[str]:
        for key, times in request.series.items():
            own = (self._source(key) or [None])[0]
            if isinstance(own, str) and len(times) > 1:
                yield f"{key} is observed on {len(times)} dates, but its file holds one"
            for time in times if isinstance(own, Mapping) else ():
                if (step := self._step(time)) not in own:  # type: ignore[operator]
                    when = f"on {format_time(time)}" if step is None else f"at report step {step}"
                    steps = ", ".join(map(str, own or ()))
                    yield f"{key.rpartition(':')[0]} is observed {when}, and has files for the steps {steps}"

    def series(self, wanted: Mapping[str, Array], place: Workplace) -> dict[str, Series]:
        @cache
        def numbers(file: str) -> Array:
            values = np.array(read_numbers(place.path(file)))
            if not (mask := place.path(file + ACTIVE)).exists():
                return values
            if len(active := read_numbers(mask)) != len(values):
                raise SimulationError(f"{mask.name} has {len(active)} numbers for {len(values)} values")
            return np.where(active, values, np.nan)

        found = {}
        for key, times in wanted.items():
            if source := self._source(key):
                own, index = source
                files = [own if isinstance(own, str) else own[self._step(time) or 0] for time in times]
                for file in files:
                    if index >= len(numbers(file)):
                        raise SimulationError(f"{file} has {len(numbers(file))} numbers, too few for {key}")
                found[key] = Series(times, np.array([numbers(file)[index] for file in files]))
        return found

    def left(self, observed: Collection[str], place: Workplace) -> dict[str, Array]:
        """The keys and times of the numbers that a run has left. Of a long file, only the observed keys."""
        spelling, found = {key.casefold(): key for key in observed}, dict[str, list[np.datetime64]]()
        for name, own in self.files.items():
            for step, file in sorted(({0: own} if isinstance(own, str) else own).items()):
                count = len(read_numbers(place.path(file))) if place.path(file).exists() else 0
                for key in (f"{name}:{index}" for index in range(count)):
                    if count <= MOST_FORECAST or key.casefold() in spelling:
                        own_key = spelling.get(key.casefold(), key)
                        found.setdefault(own_key, []).append(self._time(step, file))
        return {key: np.array(times, "datetime64[s]") for key, times in found.items()}

    def _time(self, step: int, file: str) -> np.datetime64:
        if self.model.report_times is None:
            return NOMINAL_START + np.timedelta64(step, "D")
        if step > len(self.model.report_times):
            message = f"{file} is of report step {step}, which has no date"
            raise SimulationError(f"{message}. Give a longer `refcase` or `report_dates`", retry=False)
        return np.array([self.model.start, *self.model.report_times], "datetime64[s]")[step]

    def _source(self, key: str) -> tuple[str | Mapping[int, str], int] | None:
        name, _, index = key.rpartition(":")
        alike = [given for given in self.files if given.casefold() == name.casefold()]
        return (
            (self.files[name if name in alike else alike[0]], int(index))
            if alike and index.isdecimal()
            else None
        )

    def _step(self, time: np.datetime64) -> int | None:
        """Without report dates, ERT's observations count a day for each step."""
        if self.model.report_times is not None:
            dates = [self.model.start, *self.model.report_times]
            return dates.index(time) if time in dates else None
        days = (time - NOMINAL_START) / np.timedelta64(1, "D")
        return int(days) if 0 <= days <= MOST_STEPS and days % 1 == 0 else None
