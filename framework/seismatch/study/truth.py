"""The true model of a twin, and the data that it makes."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from seismatch.api import Array, InputError, Model, Parameter, Result
from seismatch.case.case_file import Twin, TwinNoise
from seismatch.case.faults import Faults
from seismatch.case.loading import Case
from seismatch.data.gauges import asked
from seismatch.data.sets import Data, SeismicSet
from seismatch.data.twin import noisy_series, noisy_surveys
from seismatch.forward.attributes import cell_tables
from seismatch.forward.chain import predicted_series
from seismatch.forward.parameters import ParameterSpace, Values


@dataclass(frozen=True)
class Truth:
    given: Values
    """What the true run is given. For a deck as it stands, only the stated, constant and held values."""
    physical: Values
    gaussian: dict[str, Array]
    """Of the parameters whose truth is known."""


def make_truth(twin: Twin, seed: int, model: Model, space: ParameterSpace) -> Truth:
    drawn = space.draw(seed, None)
    given, gaussian = space.physical(drawn), space.by_parameter(drawn)
    stated = {name: _stated(space.parameters[name], value) for name, value in twin.values.items()}
    known = dict(stated)
    if twin.truth == "deck":
        given, gaussian = (
            {name: given[name] for name, p in space.parameters.items() if p.constant or p.held},
            {},
        )
        for parameter in [*space.fields, *space.scalars]:
            with suppress(InputError):
                value = model.value(parameter.target or parameter.name)
                own = value if parameter.cells is None else np.asarray(value)[parameter.cells]
                known.setdefault(parameter.name, own)
    updated = {parameter.name for parameter in [*space.fields, *space.scalars]}
    for name, value in known.items():
        score = space.parameters[name].gaussian(np.atleast_1d(value))
        gaussian.pop(name, None)
        if score is not None and np.isfinite(score).all() and name in updated:
            gaussian[name] = score
    if twin.truth == "prior":
        given = space.physical(drawn, stated=stated)
    return Truth(given | stated, given | known, gaussian)


def _stated(parameter: Parameter, value: float | str) -> float | Array:
    """The physical value that stands for what the case gives."""
    if not parameter.texts and not isinstance(value, str):
        return value
    if (text := value if isinstance(value, str) else f"{value:g}") not in parameter.texts:
        allowed = f"one of {', '.join(parameter.texts[:10])}" if parameter.texts else "a number"
        raise InputError(f"{parameter.name} must be {allowed}, not {text}", setting="values")
    return float(parameter.texts.index(text))


def check_twin(case: Case, model: Model, space: ParameterSpace, data: Data, faults: Faults) -> None:
    twin = case.settings.twin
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
            elastic = each.attributes & case.choices["rock_physics",].kind.gives  # type: ignore[attr-defined]
            if elastic and rock_physics is None:
                raise InputError("name the rock physics that makes the data", setting="rock_physics")
            if twin.noise.get(each.name, TwinNoise()).std is None and any(
                s.errors is None for s in each.data.surveys
            ):
                raise InputError(f"{each.name} states no error, so its noise needs a `std`", setting="noise")
        if twin.truth == "prior":
            _check_truth_is_no_member(space, case.settings.seed, case.settings.ensemble_size)
        given = make_truth(twin, case.settings.seed, model, space).given
        if rock_physics and (unknown := sorted(set(rock_physics.uncertain.values()) - given.keys())):
            raise InputError(f"give the true value of {unknown[0]}", setting="values")
        if own := case.choices.get(("twin", "simulator")):
            grid = own.built.describe().grid
            if model.grid and not (grid and np.array_equal(grid.active, model.grid.active)):
                raise InputError("its grid differs from the study's", setting="simulator")
            own.built.check(space.inputs(given), asked(data.request))
        elif twin.truth == "deck":
            case.simulator.check(space.inputs(given), asked(data.request))


def _check_truth_is_no_member(space: ParameterSpace, seed: int, members: int) -> None:
    """A prior that is read from files gives its last realization as the truth."""
    true, last = space.draw(seed, None), space.draw(seed, members - 1)
    for field in space.fields:
        if field.covariance() is None and np.array_equal(true[field.name], last[field.name]):
            message = (
                f"the members take all {members} realizations of {field.name}, so none is left for the truth"
            )
            raise InputError(f"{message}: add one, or lower ensemble_size to {members - 1}")


def synthesize(case: Case, data: Data, truth: Truth, result: Result) -> Data:
    """`data`, with the twin's data sets made from the `result` of the true run."""
    twin, seed, times = case.settings.twin, case.settings.seed, data.request.state_times
    assert twin is not None
    rock_physics = case.choices.get(("twin", "rock_physics")) or case.default("rock_physics")

    def surveyed(source: SeismicSet) -> SeismicSet:
        with case.blaming("twin", "rock_physics"):
            built = rock_physics.build(truth.given)
            tables = cell_tables(result, source.grid, len(times), built, source.attributes)
        with case.blaming("observations", source.name, "seismic_model"):
            true = source.predict(times, {name: table["predicted"] for name, table in tables.items()})
        noise = twin.noise.get(source.name, TwinNoise())
        return noisy_surveys(source, true, seed, noise.std, noise.correlation)

    series = [
        noisy_series(each, predicted_series(each, result), seed) if each.name in twin.data else each
        for each in data.series
    ]
    seismic = [surveyed(each) if each.name in twin.data else each for each in data.seismic]
    return replace(data, series=series, seismic=seismic)
