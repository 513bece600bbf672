"""Fitting by region, and the error in wells that a fit has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seismatch.api import Array, InputError
from seismatch.calibration.fitting import Candidate, fit
from seismatch.calibration.samples import Samples

FEWEST_SAMPLES = 20
MOST_FOLDS = 10
INTERVALS_OF_ONE_WELL = 5
PRESSURE_RISE = "pressure rises by 50 bar"
CHANGES = {
    "water replaces oil": {"water_saturation": 0.8},
    "gas replaces oil": {"gas_saturation": 0.2},
    PRESSURE_RISE: {"pressure": 50e5},
}


@dataclass(frozen=True)
class Region:
    """The zones or facies that share one fit, and their numbers in the model."""

    labels: Sequence[str]
    numbers: Sequence[int]


@dataclass(frozen=True)
class FittedSettings:
    overall: Mapping[str, float]
    regional: Sequence[Mapping[str, float]]
    """For each region. One with too few samples has the overall settings."""


@dataclass(frozen=True)
class Misfit:
    """The relative error of one attribute, model / log − 1, in each well."""

    wells: Sequence[str]
    mean: Array
    rms: Array

    @property
    def average(self) -> float:
        return float(self.rms.mean())

    @property
    def level(self) -> float:
        return float(np.sqrt(np.mean(self.mean**2)))

    @property
    def scatter(self) -> float:
        return float(np.sqrt(max(np.mean(self.rms**2 - self.mean**2), 0)))


@dataclass(frozen=True)
class Trial:
    """One candidate, fitted to all wells and tested on each."""

    candidate: Candidate
    settings: FittedSettings
    left_out: Mapping[str, Array]
    """Each attribute at each sample, from the fit that did not see its well."""
    errors: Mapping[str, Misfit]
    errors_before: Mapping[str, Misfit]
    """With the settings that the fit started from."""
    responses: Mapping[str, float]
    """The relative change in the first attribute for each of CHANGES."""

    @property
    def softens(self) -> bool:
        """Whether it responds to a rise in pore pressure as a grain frame does."""
        return self.responses[PRESSURE_RISE] < 0


def find_regions(samples: Samples, curve: str, numbers: Mapping[str, Sequence[int]]) -> list[Region]:
    """A label's number in the model is its code in the logs, unless `numbers` is given."""
    labels_of: dict[int, list[str]] = {}
    groups = samples.groups
    for label, stated in numbers.items():
        if not (found := list(dict.fromkeys(groups.names[groups.among([label])].tolist()))):
            known = ", ".join(sorted(set(groups.names.tolist()) - {""}))
            raise InputError(f"no selected sample has the {curve} {label}; there are: {known}", "--number")
        for number in stated:
            labels_of.setdefault(number, []).extend(found)
    pairs = sorted(set(zip(groups.names.tolist(), groups.codes.tolist(), strict=True)) - {("", "")})
    for name, code in pairs if not numbers else ():
        if not code or [other for other, _ in pairs].count(name) > 1 or int(code) in labels_of:
            cause = "is coded differently from well to well" if code else "has no code"
            raise InputError(
                f"the {curve} {name} {cause}: give the model's numbers, as in --number {name}=1", "--by"
            )
        labels_of[int(code)] = [name]
    numbers_of: dict[tuple[str, ...], list[int]] = {}
    for number in sorted(labels_of):
        numbers_of.setdefault(tuple(labels_of[number]), []).append(number)
    if not numbers_of or len(numbers_of) > 100:
        raise InputError(
            f"{curve} has {len(numbers_of)} values in the samples, and 1 to 100 can be fitted", "--by"
        )
    members = [label for labels in numbers_of for label in set(labels)]
    if twice := [label for label in members if members.count(label) > 1]:
        raise InputError(
            f"{twice[0]} shares one of its numbers with another {curve}, but not all", "--number"
        )
    return [Region(labels, shared) for labels, shared in numbers_of.items()]


def try_candidate(candidate: Candidate, samples: Samples, regions: Sequence[Region]) -> Trial:
    attributes = [name for name in samples.attributes if name in candidate.kind.gives]
    before = candidate.predict({}, samples.states)
    units = left_out_units(samples)
    folds = np.unique(units, return_inverse=True)[1] % MOST_FOLDS
    left_out = {name: np.full(len(samples), np.nan) for name in attributes}
    for fold in np.unique(folds):
        unseen = folds == fold
        predicted = _predict(candidate, _fit(candidate, samples[~unseen], regions), samples[unseen], regions)
        for name in attributes:
            left_out[name][unseen] = predicted[name]
    settings = _fit(candidate, samples, regions)
    errors, errors_before = (
        {name: _misfit(predicted[name], samples.attributes[name], units) for name in attributes}
        for predicted in (left_out, before)
    )
    responses = _responses(candidate, settings, samples, regions, attributes[0])
    return Trial(candidate, settings, left_out, errors, errors_before, responses)


def left_out_units(samples: Samples) -> Array:
    """Each sample's well or, if there is only one, its interval."""
    if len(set(samples.wells.tolist())) > 1:
        return samples.wells
    interval = np.arange(len(samples)) * INTERVALS_OF_ONE_WELL // len(samples) + 1
    return np.strings.add("interval ", interval.astype(str))


def _fit(candidate: Candidate, samples: Samples, regions: Sequence[Region]) -> FittedSettings:
    overall = fit(candidate, samples)
    parts = (samples[np.isin(samples.groups.names, region.labels)] for region in regions)
    return FittedSettings(
        overall, [fit(candidate, part, overall) if len(part) >= FEWEST_SAMPLES else overall for part in parts]
    )


def _predict(
    candidate: Candidate, settings: FittedSettings, samples: Samples, regions: Sequence[Region]
) -> dict[str, Array]:
    predicted = candidate.predict(settings.overall, samples.states)
    for region, own in zip(regions, settings.regional, strict=True):
        inside, found = np.isin(samples.groups.names, region.labels), candidate.predict(own, samples.states)
        predicted = {name: np.where(inside, found[name], values) for name, values in predicted.items()}
    return predicted


def _misfit(predicted: Array, logged: Array, units: Array) -> Misfit:
    known = np.isfinite(logged)
    errors = np.nan_to_num(predicted / logged - 1, nan=np.inf, posinf=np.inf)
    parts = {unit: errors[known & (units == unit)] for unit in dict.fromkeys(units[known].tolist())}
    mean, square = np.array([(part.mean(), np.mean(part**2)) for part in parts.values()]).T
    return Misfit(list(parts), mean, np.sqrt(square))


def _responses(
    candidate: Candidate,
    settings: FittedSettings,
    samples: Samples,
    regions: Sequence[Region],
    attribute: str,
) -> dict[str, float]:
    """The median over the logged net rock, filled with oil at a water saturation of 0.2."""
    if (net := samples.states["net_to_gross"] > 0).any():
        samples = samples[net]
    oily = {"water_saturation": np.full(len(samples), 0.2), "gas_saturation": np.zeros(len(samples))}

    def predicted(change: Mapping[str, float]) -> Array:
        states = {**samples.states, **oily}
        for name, value in change.items():
            states[name] = states[name] + value if name == "pressure" else np.full(len(samples), value)
        changed = Samples(samples.wells, states, samples.attributes, samples.groups)
        return _predict(candidate, settings, changed, regions)[attribute]

    base = predicted({})
    return {name: float(np.median(predicted(change) / base - 1)) for name, change in CHANGES.items()}
