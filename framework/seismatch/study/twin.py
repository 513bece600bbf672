"""Synthetic data from a known truth. They depend on the seed and the twin, never on the study's methods."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, InputError, Model, Result, Survey, format_time
from seismatch.case.faults import Faults
from seismatch.case.layout import Noise
from seismatch.case.loading import Case
from seismatch.store.results import sample
from seismatch.study.attributes import cell_tables
from seismatch.study.data import Data, SeismicSet, SeriesSet, label_of, mask_of, times_of
from seismatch.study.parameters import ParameterSpace, Values
from seismatch.study.randomness import stream
from seismatch.study.surveys import observe


@dataclass(frozen=True)
class Truth:
    given: Values
    """What the true run is given. For a deck as it stands, only the stated values and the constants."""
    physical: Values
    gaussian: dict[str, Array]
    """Of the parameters whose truth is known."""


def make_truth(case: Case, model: Model, space: ParameterSpace) -> Truth:
    twin = case.layout.twin
    assert twin is not None
    drawn = space.draw(case.layout.seed, None)
    given, gaussian = space.physical(drawn), space.by_parameter(drawn)
    known: Values = dict(twin.values)
    if twin.truth == "deck":
        given, gaussian = {name: value for name, value in given.items() if name not in gaussian}, {}
        for parameter in [*space.fields, *space.scalars]:
            with suppress(InputError):
                value = model.value(parameter.target or parameter.name)
                own = value if parameter.cells is None else np.asarray(value)[parameter.cells]
                known.setdefault(parameter.name, own)
    for name, value in known.items():
        score = space.parameters[name].gaussian(np.atleast_1d(value))
        gaussian.pop(name, None)
        if score is not None and np.isfinite(score).all() and not space.parameters[name].constant:
            gaussian[name] = score
    return Truth(given | twin.values, given | known, gaussian)


def check_twin(case: Case, model: Model, space: ParameterSpace, data: Data, faults: Faults) -> None:
    twin = case.layout.twin
    assert twin is not None
    with faults.at("twin"):
        for name in twin.values:
            if name not in space.parameters or space.parameters[name].cells is not None:
                raise InputError(f"there is no scalar parameter {name}", setting="values")
        surveyed = [each for each in data.seismic if each.name in twin.data]
        if stray := sorted(twin.noise.keys() - {each.name for each in surveyed}):
            raise InputError(f"{stray[0]} is not a seismic data set that the twin makes", setting="noise")
        rock_physics = case.choices.get(("twin", "rock_physics"))
        for each in surveyed:
            elastic = each.data.attribute in case.choices["rock_physics",].kind.gives  # type: ignore[attr-defined]
            if elastic and rock_physics is None:
                raise InputError("name the rock physics that makes the data", setting="rock_physics")
            if twin.noise.get(each.name, Noise()).std is None and any(
                s.errors is None for s in each.data.surveys
            ):
                raise InputError(f"{each.name} states no error, so its noise needs a `std`", setting="noise")
        given = make_truth(case, model, space).given
        if rock_physics and (unknown := sorted(set(rock_physics.uncertain.values()) - given.keys())):
            raise InputError(f"give the true value of {unknown[0]}", setting="values")
        if own := case.choices.get(("twin", "simulator")):
            grid = own.built.describe().grid
            if model.grid and not (grid and np.array_equal(grid.active, model.grid.active)):
                raise InputError("its grid differs from the study's", setting="simulator")
            own.built.check(space.inputs(given), data.request)
        elif twin.truth == "deck":
            case.simulator.check(space.inputs(given), data.request)


def synthesize(case: Case, model: Model, data: Data, truth: Truth, result: Result) -> Data:
    twin, seed = case.layout.twin, case.layout.seed
    assert twin is not None
    series = [_series(each, result, seed) if each.name in twin.data else each for each in data.series]
    choice = case.choices.get(("twin", "rock_physics")) or case.choose(("rock_physics",), "none")
    times, seismic = data.request.state_times, []
    for each in data.seismic:
        if each.name in twin.data and model.grid:
            attribute = each.data.attribute
            with case.blaming("twin", "rock_physics"):
                tables = cell_tables(result, model.grid, len(times), choice.build(truth.given), [attribute])
            noise = twin.noise.get(each.name, Noise())
            surveys = [
                _survey(
                    each, index, observe(each, survey, times, tables[attribute]["predicted"]), noise, seed
                )
                for index, survey in enumerate(each.data.surveys)
            ]
            each = replace(each, data=replace(each.data, surveys=surveys))
        seismic.append(each)
    return Data(series, seismic, data.set_aside)


def _series(source: SeriesSet, result: Result, seed: int) -> SeriesSet:
    true, noise = np.empty((2, len(source.keys)))
    for key, rows in source.rows.items():
        true[rows] = sample(result.series[key], source.times[rows])
        noise[rows] = stream(seed, "twin noise", source.name, key).standard_normal(rows.stop - rows.start)
    errors = source.errors_for(source.keys.tolist(), true) if source.errors_for else source.errors
    if not (errors > 0).all():
        key = source.keys[np.argmin(errors > 0)]
        raise InputError(f"observations.{source.name}: the true {key} is 0, so its error needs a floor")
    return replace(source, values=true + errors * noise, errors=errors)


def _survey(source: SeismicSet, index: int, true: Array, noise: Noise, seed: int) -> Survey:
    def draw(*purpose: str) -> Array:
        return _unit_noise(
            source.data.points, noise.correlation, stream(seed, "twin noise", source.name, *purpose)
        )

    survey, true = source.data.surveys[index], true / source.data.scale
    if source.data.errors_for:
        survey = replace(survey, errors=source.data.errors_for(index, true))
    if survey.base is None:
        unit = draw(label_of(survey))
    else:
        # Differences against one base share its noise.
        monitor, base = (draw("in a difference", format_time(time)) for time in times_of(survey))
        unit = (monitor - base) / np.sqrt(2)
    values = true + unit * (noise.std or survey.errors)
    return replace(survey, values=np.where(mask_of(survey, source.data), values, np.nan))


def _unit_noise(points: Array, correlation: float, rng: Generator) -> Array:
    if not correlation:
        return rng.standard_normal(points.sum())
    from scipy.ndimage import correlate1d

    reach = int(np.ceil(2 * min(correlation, max(points.shape))))
    kernel = np.exp(-2 * (np.arange(-reach, reach + 1) / correlation) ** 2)
    layers, ny, nx = points.shape
    noise = rng.standard_normal((layers, ny + 2 * reach, nx + 2 * reach))
    for axis in (1, 2):
        noise = correlate1d(noise, kernel / np.linalg.norm(kernel), axis)
    return noise[:, reach:-reach, reach:-reach][points]
