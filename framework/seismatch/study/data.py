"""The observed data of a study, in a fixed order, with what is withheld marked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np

from seismatch.api import (
    Array,
    Fault,
    InputError,
    Model,
    ObservationReader,
    Request,
    SeismicData,
    SeriesData,
    Survey,
    Withhold,
    format_time,
)
from seismatch.case.faults import Faults
from seismatch.case.loading import Case

NO_TIMES = np.array([], "datetime64[s]")


@dataclass(frozen=True, eq=False)
class SeriesSet:
    name: str
    keys: Array
    times: Array
    values: Array
    errors: Array
    withheld: Array
    emphasis: float
    """The factor on its misfit in the update."""
    errors_for: Callable[[Sequence[str], Array], Array] | None

    @cached_property
    def rows(self) -> dict[str, slice]:
        keys, starts, counts = np.unique(self.keys, return_index=True, return_counts=True)
        return {str(key): slice(start, start + n) for key, start, n in zip(keys, starts, counts, strict=True)}


@dataclass(frozen=True, eq=False)
class SeismicSet:
    name: str
    data: SeismicData
    withheld: tuple[bool, ...]
    emphasis: float
    differences: bool


@dataclass(eq=False)
class Data:
    series: list[SeriesSet] = field(default_factory=list)
    seismic: list[SeismicSet] = field(default_factory=list)
    set_aside: list[dict[str, str]] = field(default_factory=list)

    @cached_property
    def request(self) -> Request:
        series: dict[str, Array] = {}
        for each in self.series:
            for key, rows in each.rows.items():
                series[key] = np.union1d(series.get(key, NO_TIMES), each.times[rows])
        times = [time for each in self.seismic for survey in each.data.surveys for time in times_of(survey)]
        return Request(series, np.unique(np.array(times, "datetime64[s]")))

    def counts(self) -> dict[str, int]:
        counts = {each.name: len(each.keys) for each in self.series}
        for each in self.seismic:
            counts[each.name] = sum(int(mask_of(survey, each.data).sum()) for survey in each.data.surveys)
        return counts


def times_of(survey: Survey) -> list[np.datetime64]:
    return [survey.time] if survey.base is None else [survey.time, survey.base]


def label_of(survey: Survey) -> str:
    return " − ".join(map(format_time, times_of(survey)))


def mask_of(survey: Survey, data: SeismicData) -> Array:
    mask = np.ones(data.operator.shape[0], bool)
    for values in (survey.values, survey.errors):
        mask &= True if values is None else np.isfinite(values)
    return mask


def read_data(case: Case, model: Model, faults: Faults) -> Data:
    data = Data()
    synthetic = case.layout.twin.data if case.layout.twin else []
    for name in sorted(case.layout.observations):
        reader: ObservationReader = case.component("observations", name)
        with faults.at("observations", name):
            read = reader.read(model, name in synthetic)
            set_aside = list(read.set_aside)
            if isinstance(read, SeriesData):
                data.series.append(_series_set(name, reader, read, model, name in synthetic, set_aside))
            else:
                data.seismic.append(_seismic_set(name, reader, read, model, name in synthetic))
            data.set_aside += [{"data": name, "what": f.place, "reason": f.message} for f in set_aside]
    return data


def _series_set(
    name: str, reader: ObservationReader, read: SeriesData, model: Model, synthetic: bool, aside: list[Fault]
) -> SeriesSet:
    if reader.differences:
        raise InputError("only surveys can be differenced", setting="differences")
    if not len(read.keys):
        raise InputError("the data set is empty")
    keys, times = np.array(read.keys, str), np.asarray(read.times, "datetime64[s]")
    values, errors = np.asarray(read.values, float), np.asarray(read.errors, float)
    if faults := list(_series_faults(read, model, synthetic)):
        raise InputError(faults)
    # Sorted, so that neither the order of a file nor its format changes the result.
    order = np.lexsort((errors, values, times, keys, np.char.lower(keys)))
    repeated = np.append(
        False, np.all([a[order][1:] == a[order][:-1] for a in (keys, times, values, errors)], 0)
    )
    aside += [
        Fault(f"{keys[row]} on {format_time(times[row])} repeats another row exactly", read.places[row])
        for row in order[repeated]
    ]
    keys, times, values, errors = (column[order[~repeated]] for column in (keys, times, values, errors))
    withheld = _withheld(reader.withhold, keys, times[:, None])
    return SeriesSet(name, keys, times, values, errors, withheld, _emphasis(reader), read.errors_for)


def _series_faults(read: SeriesData, model: Model, synthetic: bool) -> Iterator[Fault]:
    pending_errors = synthetic and read.errors_for is not None
    for key, time, value, error, place in zip(
        read.keys, read.times, read.values, read.errors, read.places, strict=True
    ):
        if reason := model.cannot_produce(key, time):
            yield Fault(f"{key} on {format_time(time)} cannot be simulated: {reason}", place)
        elif not synthetic and not np.isfinite(value):
            yield Fault(f"{key} on {format_time(time)} has no value", place)
        elif not pending_errors and not 0 < error < np.inf:
            yield Fault(f"the error of {key} on {format_time(time)} must be above 0", place)


def _seismic_set(
    name: str, reader: ObservationReader, read: SeismicData, model: Model, synthetic: bool
) -> SeismicSet:
    if model.grid is None:
        raise InputError("seismic data need a grid, and the simulator declares none")
    faults = []
    for index, survey in enumerate(read.surveys):
        reasons = [
            f"cannot be simulated: {r}" for t in times_of(survey) if (r := model.cannot_produce(None, t))
        ]
        if survey.values is None and not synthetic:
            reasons.append("has no values")
        if not (mask := mask_of(survey, read)).any():
            reasons.append("has no unmasked point")
        if survey.errors is not None and (survey.errors[mask] <= 0).any():
            reasons.append("has errors that are not above 0")
        if survey.time == survey.base:
            reasons.append("is its own base")
        if label_of(survey) in map(label_of, read.surveys[:index]):
            reasons.append("is given twice")
        faults += [Fault(f"survey {label_of(survey)} {why}", setting=f"surveys.{index}") for why in reasons]
    if faults:
        raise InputError(faults)
    times = np.array(
        [[times_of(survey)[0], times_of(survey)[-1]] for survey in read.surveys], "datetime64[s]"
    )
    withheld = _withheld(reader.withhold, np.full(len(times), ""), times).tolist()
    kept = [survey for survey, out in zip(read.surveys, withheld, strict=True) if not out]
    if reader.differences and sum(survey.base is None for survey in kept) < 2:
        raise InputError("differences need two absolute surveys that are not withheld", setting="differences")
    return SeismicSet(name, read, tuple(withheld), _emphasis(reader), reader.differences)


def _emphasis(reader: ObservationReader) -> float:
    return reader.weight**0.5 / reader.inflate


def _withheld(rule: Withhold | str | None, keys: Array, times: Array) -> Array:
    """`times` has a row of dates for each datum. A rule that matches nothing is a mistake."""
    if not isinstance(rule, Withhold):
        return np.full(len(keys), rule == "all")

    def matching(pattern: str, part: Callable[[str], str]) -> Array:
        names = [
            key
            for key in set(keys)
            if part(key) == pattern or fnmatchcase(part(key).upper(), pattern.upper())
        ]
        return np.isin(keys, names)

    def well(key: str) -> str:
        return [*key.split(":"), ""][1]

    days = times.astype("datetime64[D]")
    rules: list[tuple[str, str, Any]] = [("wells", name, matching(name, well)) for name in rule.wells]
    rules += [("keys", name, matching(name, str)) for name in rule.keys]
    for date in map(np.datetime64, rule.dates):
        rules.append(("dates", format_time(date), ((times == date) | (days == date)).any(axis=1)))
    if rule.after is not None:
        rules.append(("after", format_time(rule.after), (times > np.datetime64(rule.after)).any(axis=1)))
    if idle := [(setting, text) for setting, text, matches in rules if not matches.any()]:
        raise InputError(Fault(f"{text} matches no datum", setting=f"withhold.{key}") for key, text in idle)
    return np.any([np.zeros(len(keys), bool), *(matches for *_, matches in rules)], axis=0)
