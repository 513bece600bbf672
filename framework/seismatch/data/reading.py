"""From what a reader returns to a checked data set."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from seismatch.api import (
    Array,
    ErrorCorrelation,
    Fault,
    InputError,
    Locations,
    Model,
    ObservationReader,
    SeismicData,
    SeismicModel,
    SeriesData,
    TraceModel,
    Withhold,
    format_time,
)
from seismatch.data.gauges import why_not_produced
from seismatch.data.sets import SeismicSet, SeriesSet, label_of, mask_of, times_of


def read_data_set(
    name: str,
    reader: ObservationReader,
    model: Model,
    synthetic: bool,
    correlation: ErrorCorrelation | None = None,
    seismic_model: SeismicModel | None = None,
) -> tuple[SeriesSet | SeismicSet, list[Fault]]:
    """The data set, and what was left out of it. If it is `synthetic`, a twin is to make its values."""
    if seismic_model is not None:
        if stated := reader.stated_quantity():
            seismic_model = seismic_model.adapted_to(stated)
        reader = reader.model_copy(update={"seismic_model": seismic_model})
    read = reader.read(model, synthetic)
    if isinstance(read, SeismicData):
        read = replace(read, model=seismic_model or read.model)
        surveys = _seismic_set(name, reader, read, model, synthetic)
        return replace(surveys, correlation=correlation), list(read.set_aside)
    if seismic_model is not None:
        raise InputError("only surveys have a seismic model", setting="seismic_model")
    series, repeats = _series_set(name, reader, read, model, synthetic)
    unit = model.grid.metres_per_unit if model.grid else 1.0
    return replace(series, correlation=correlation, metres_per_unit=unit), [*read.set_aside, *repeats]


def _series_set(
    name: str, reader: ObservationReader, read: SeriesData, model: Model, synthetic: bool
) -> tuple[SeriesSet, list[Fault]]:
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
    repeats = [
        Fault(f"{keys[row]} on {format_time(times[row])} repeats another row exactly", read.places[row])
        for row in order[repeated]
    ]
    keys, times, values, errors = (column[order[~repeated]] for column in (keys, times, values, errors))
    withheld = _withheld(reader.withhold, keys, times[:, None])
    locations, factor = _locations(read, model)[order[~repeated]], _misfit_factor(reader)
    return SeriesSet(name, keys, times, values, errors, withheld, locations, factor, read.errors_for), repeats


def _locations(read: SeriesData, model: Model) -> Locations:
    by_key = {key: model.position(key) or (np.nan,) * 3 for key in set(read.keys)}
    positions = np.array([by_key[key] for key in read.keys], float)
    if read.positions is not None:
        positions = np.where(np.isnan(read.positions[:, :1]), positions, read.positions)
    # A well's rate draws on its whole length, of which a position gives only the middle.
    whole_wells = np.array([key.partition(":")[2] in model.wells for key in read.keys])
    if read.positions is not None:
        whole_wells &= np.isnan(read.positions[:, 0])
    extents = np.zeros(positions.shape)
    if model.grid is not None:
        extents[whole_wells, 2] = np.ptp(model.grid.centres[:, 2]) / np.sqrt(3)
    return Locations.at(positions, extents, read.radii)


def _series_faults(read: SeriesData, model: Model, synthetic: bool) -> Iterator[Fault]:
    pending_errors = synthetic and read.errors_for is not None
    for key, time, value, error, place in zip(
        read.keys, read.times, read.values, read.errors, read.places, strict=True
    ):
        if reason := why_not_produced(model, key, time):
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
    if read.sampling and not isinstance(read.model, TraceModel):
        message = "a window is taken from traces, so it needs a `seismic_model` that makes them"
        raise InputError(f"{message}, as those of amplitudes and relative impedance do", setting="window")
    if read.model:
        read.model.check(model.grid, any(survey.base is None for survey in read.surveys))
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
    return SeismicSet(name, read, model.grid, tuple(withheld), _misfit_factor(reader), reader.differences)


def check_direct_surveys(seismic: Sequence[SeismicSet]) -> None:
    """For a residual that is fitted to surveys of the very attribute that it corrects."""
    assimilated = [each for each in seismic if not all(each.withheld)]
    direct = {each.data.attribute for each in assimilated if each.is_direct}
    for each in assimilated:
        if unseen := sorted(each.attributes - direct):
            raise InputError(
                f"this residual is fitted to surveys of {unseen[0]} itself, and {each.name} sees that only "
                "through a seismic model or an unknown scale. Use the default residual, or none"
            )


def _misfit_factor(reader: ObservationReader) -> float:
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
