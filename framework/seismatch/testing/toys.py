"""Tiny components and in-process studies whose answers are known. They need no built-in by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from seismatch.api import (
    Array,
    Arrays,
    Covariance,
    Ensemble,
    Grid,
    Localization,
    Model,
    ObservationReader,
    Parameter,
    Prior,
    Result,
    RockPhysics,
    Run,
    SeismicData,
    Series,
    SeriesData,
    SimulationError,
    Simulator,
    StationaryField,
    Survey,
    Taper,
    random_field,
)

DATES = np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "datetime64[s]")
SLOPES = np.array([[1.0, 0.5], [0.0, 2.0], [1.5, -1.0]])
OBSERVED, ERROR = np.array([1.5, 2.0, 0.5]), 0.5


class Linear(Simulator):
    in_process = True

    def simulate(self, run: Run) -> Result:
        return Result({"Y": Series(DATES, SLOPES @ [run.inputs["A"], run.inputs["B"]])})


class LinearData(ObservationReader):
    def read(self, model: Model, synthetic: bool) -> SeriesData:
        return SeriesData(["Y"] * 3, DATES, OBSERVED, np.full(3, ERROR), [""] * 3)


class Sweep(Simulator):
    """Water spreads from one side of a 12 × 12 layer, and faster where the porosity is high."""

    in_process = True

    def describe(self) -> Model:
        states = frozenset({"porosity", "pressure", "water_saturation"})
        return Model(Grid.regular((12, 12, 1), top=2000.0), states=states)

    def simulate(self, run: Run) -> Result:
        porosity = np.asarray(run.inputs["PORO"])
        years = ((run.request.state_times - DATES[0]) / np.timedelta64(365, "D"))[:, None]
        delay = np.cumsum(0.04 / porosity.reshape(12, 12), axis=1).ravel()
        swept = years**4 / (years**4 + delay**4)
        pressure = 250e5 - 20e5 * years * (1 - swept)
        return Result(
            states={"porosity": porosity, "pressure": pressure, "water_saturation": 0.2 + 0.6 * swept}
        )


class SweepSurveys(ObservationReader):
    """The impedance of every cell on each date, for a twin to fill in."""

    def read(self, model: Model, synthetic: bool) -> SeismicData:
        from scipy import sparse

        surveys = [Survey(date, None, np.full(144, 80_000.0)) for date in DATES]
        return SeismicData(
            "impedance", np.ones((1, 12, 12), bool), sparse.eye_array(144, format="csr"), surveys
        )


class LinearRock(RockPhysics):
    gives = frozenset({"impedance"})

    level: float = 9e6

    def elastic(self, states: Arrays) -> Arrays:
        change = 8e5 * states["water_saturation"] - 0.03 * (states["pressure"] - 250e5)
        return {"impedance": self.level - 1.2e7 * states["porosity"] + change}


@dataclass(eq=False, kw_only=True)
class NormalParameter(Parameter):
    """mean + std · z, with z smooth if it has a `source`."""

    mean: float
    std: float
    source: StationaryField | None
    shape: tuple[int, ...]

    def draw(self, rng: Generator, member: int | None, earlier: Arrays) -> Array:
        return self.source.draw(rng).ravel() if self.source else rng.standard_normal(1)

    def covariance(self) -> Covariance:
        def product(vectors: Array) -> Array:
            boxes = vectors.reshape(-1, *self.shape)
            return (self.source.covariance_product(boxes) if self.source else boxes).reshape(vectors.shape)

        return Covariance(product)

    def physical(self, gaussian: Array) -> Array:
        return self.mean + self.std * np.asarray(gaussian, float)


class Normal(Prior):
    """A scalar or, with a `range` in cells, a field on a grid whose cells are all active."""

    mean: float = 0.0
    std: float = 1.0
    range: float | None = None

    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> list[Parameter]:
        grid = model.grid if self.range else None
        shape, cells = (grid.active.shape, np.arange(grid.size)) if grid else ((1,), None)
        source = random_field(shape, (self.range, self.range, 0)) if self.range else None
        return [
            NormalParameter(name=name, cells=cells, mean=self.mean, std=self.std, source=source, shape=shape)
        ]


FIELD_GRID, FIELD_RANGE = Grid.regular((8, 6, 1), (100.0, 100.0, 10.0)), 3.0
WELLS = {"W1": (1, 1), "W2": (6, 1), "W3": (2, 4), "W4": (6, 4)}
FIELD_OBSERVED = np.array([1.6, -1.4, 1.2, -1.0])
FIELD_SLOPES = np.eye(FIELD_GRID.size)[[i + 8 * j for i, j in WELLS.values()]]


class LinearField(Linear):
    """Each well also measures the field F in its cell. One member fails once it has been updated."""

    def describe(self) -> Model:
        return Model(FIELD_GRID, wells=WELLS)

    def simulate(self, run: Run) -> Result:
        if run.member == 3 and run.iteration:
            raise SimulationError("this member always fails", retry=False)
        values = FIELD_SLOPES @ np.asarray(run.inputs["F"])
        wells = {f"F:{well}": Series(DATES[:1], values[row : row + 1]) for row, well in enumerate(WELLS)}
        return Result({**super().simulate(run).series, **wells})


class FieldData(ObservationReader):
    def read(self, model: Model, synthetic: bool) -> SeriesData:
        keys = [f"F:{well}" for well in WELLS]
        return SeriesData(keys, DATES[:1].repeat(4), FIELD_OBSERVED, np.full(4, ERROR), [""] * 4)


class AllOrNothing(Taper):
    def matrix(self, group: str, parameters: Array, data: Array) -> Array:
        return np.full((len(parameters), len(data)), float(group != "UNSEEN"))


class ExactLocalization(Localization):
    """T is 0 for the group UNSEEN, on which no datum depends, and 1 for all others."""

    def prepare(self, prior: Ensemble, untapered: frozenset[str], rng: Generator) -> Taper:
        return AllOrNothing()


def scalar_case() -> dict[str, Any]:
    parameters, observations = {"A": Normal(), "B": Normal()}, {"y": LinearData()}
    return {
        "ensemble_size": 200,
        "simulator": Linear(),
        "parameters": parameters,
        "observations": observations,
    }


def field_case() -> dict[str, Any]:
    case, field = scalar_case(), Normal(range=FIELD_RANGE)
    case["parameters"] |= {"F": field, "UNSEEN": field}
    case["observations"] |= {"wells": FieldData()}
    return case | {"simulator": LinearField()}


def survey_case() -> dict[str, Any]:
    """A twin whose rock physics is 8 % too high."""
    return {
        "ensemble_size": 30,
        "simulator": Sweep(),
        "parameters": {"PORO": Normal(mean=0.25, std=0.03, range=3)},
        "observations": {"seismic": SweepSurveys()},
        "rock_physics": LinearRock(level=9.5e6),
        "updater": {"max_iterations": 2},
        "twin": {"data": ["seismic"], "rock_physics": LinearRock()},
    }
