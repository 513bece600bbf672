"""Well data that need no file: the deck's own history, and dates planned for a twin."""

import re
from collections.abc import Mapping
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from seismatch.api import Array, Fault, InputError, Model, Series, SeriesData, Time
from seismatch_adapters.observations.errors import ErrorModel, SeriesReader, matches
from seismatch_adapters.observations.series_builder import MAX_DATA

DAY = 86_400


def simulated_key(key: str) -> str:
    """WOPR for WOPRH, since what is compared with a record is the simulated vector."""
    return re.sub(r"^([WGF][A-Z]{3})H(?=:|$)", r"\1", key, flags=re.IGNORECASE)


class KeyedReader(SeriesReader):
    keys: list[str] = Field(min_length=1)
    """Keys such as `WOPR:B-2H`. The well may be a pattern, as in `WOPR:*` or `WBHP:B-*`."""
    start: Time | None = None
    """Nothing earlier is used."""
    end: Time | None = None
    """Nothing later is used."""

    def expanded(self, pattern: str, model: Model) -> list[str]:
        vector, _, rest = pattern.partition(":")
        well, colon, number = rest.partition(":")
        if not set(well) & set("*?["):
            return [model.spelling(pattern)]
        if not (wells := [name for name in model.wells if matches(name, well)]):
            known = f"its wells are {', '.join(model.wells)}" if model.wells else "it declares none"
            raise InputError(f"{pattern} matches no well of the simulator: {known}", setting="keys")
        return [model.spelling(f"{vector}:{name}{colon}{number}") for name in wells]

    def within(self, times: Array) -> Array:
        inside = np.ones(len(times), bool)
        if self.start is not None:
            inside &= times >= np.datetime64(self.start, "s")
        if self.end is not None:
            inside &= times <= np.datetime64(self.end, "s")
        return inside

    def assemble(self, series: Mapping[str, Series], set_aside: list[Fault]) -> SeriesData:
        _check_count(sum(len(times) for times, _ in series.values()))
        keys = [key for key, (times, _) in series.items() for _ in times]
        times, values = (np.concatenate(column) for column in zip(*series.values(), strict=True))
        self.check_patterns(keys)
        errors = self.errors_for(keys, values)
        times = times.astype("datetime64[s]")
        return SeriesData(keys, times, values, errors, [""] * len(keys), self.errors_for, set_aside)


class History(KeyedReader):
    """The rates and pressures that the deck records, such as WOPRH for `WOPR`, while each well is open."""

    min_days_apart: NonNegativeFloat = 0.0
    """Thins each key's data, keeping the first and then each that is at least this much later."""

    @field_validator("errors")
    @classmethod
    def _simulated_keys(cls, errors: dict[str, ErrorModel]) -> dict[str, ErrorModel]:
        return {simulated_key(pattern): error for pattern, error in errors.items()}

    def read(self, model: Model, synthetic: bool) -> SeriesData:
        series: dict[str, Series] = {}
        unused: dict[str, Fault] = {}
        for pattern in self.keys:
            keys = self.expanded(simulated_key(pattern), model)
            for key in keys:
                times, values = model.history(key)
                usable = np.flatnonzero(np.isfinite(values) & self.within(times))
                if len(kept := usable[_thinned(times[usable], self.min_days_apart)]):
                    series[key] = Series(times[kept], np.asarray(values, float)[kept])
                else:
                    unused[key] = Fault(f"{key} has no recorded history while the well is open")
            if not series.keys() & set(keys):
                raise InputError(f"the model records no history of {pattern} in this period", setting="keys")
        return self.assemble(series, list(unused.values()))


class Planned(KeyedReader):
    """Keys and dates whose values a twin makes. With neither `dates` nor `every_days`, each report date."""

    dates: Annotated[list[Time], Field(min_length=1)] | None = None
    """The dates of the data."""
    every_days: Annotated[float, Field(ge=1 / DAY, le=1e6)] | None = None
    """A datum this often from `start`, or from one interval after the model's start, up to `end` or the
    model's last report."""

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        if self.dates and self.every_days:
            raise ValueError("give either dates or every_days")
        return self

    def read(self, model: Model, synthetic: bool) -> SeriesData:
        if not synthetic:
            raise InputError("planned data have no values of their own: list this data set under twin.data")
        times = self._times(model)
        if not len(times := times[self.within(times)]):
            raise InputError("no date falls between the start and the end")
        blank = Series(times, np.full(len(times), np.nan))
        return self.assemble({key: blank for each in self.keys for key in self.expanded(each, model)}, [])

    def _times(self, model: Model) -> Array:
        if self.dates:
            return np.unique(np.array(self.dates, "datetime64[s]"))
        reports = np.array([] if model.report_times is None else model.report_times, "datetime64[s]")
        if self.every_days is None:
            if not len(reports):
                raise InputError("the simulator declares no report dates: give dates or every_days")
            return reports
        step = np.timedelta64(round(self.every_days * DAY), "s")
        first = np.datetime64(self.start, "s") if self.start else model.start
        last = np.datetime64(self.end, "s") if self.end else max(reports, default=None)
        if first is None or last is None:
            raise InputError("the simulator declares no dates: give start and end", setting="every_days")
        if self.start is None:
            first = first + step
        _check_count(count := int((last - first) // step) + 1)
        return first + step * np.arange(count)


def _check_count(count: int) -> None:
    if count > MAX_DATA:
        raise InputError(f"a data set may have at most {MAX_DATA:,} well data, and this has {count:,}")


def _thinned(times: Array, days: float) -> Array:
    kept, due = [], -np.inf
    for index, second in enumerate(times.astype("datetime64[s]").astype(int).tolist()):
        if second >= due:
            kept.append(index)
            due = second + days * DAY
    return np.array(kept, int)
