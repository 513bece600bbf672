"""Tiny in-process studies whose answers are known."""

from typing import Any

import numpy as np

from seismatch.api import Grid, Model, ObservationReader, Result, Run, Series, SeriesData, Simulator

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


def linear_case() -> dict[str, Any]:
    normal = {"use": "normal", "mean": 0, "std": 1}
    parameters, observations = {"A": normal, "B": normal}, {"y": LinearData()}
    return {
        "ensemble_size": 200,
        "simulator": Linear(),
        "parameters": parameters,
        "observations": observations,
    }


def seismic_case() -> dict[str, Any]:
    field = {"use": "gaussian_field", "mean": 0.25, "std": 0.03, "range": [3, 3, 0], "min": 0.1, "max": 0.39}
    surveys = [{"date": str(date)} for date in DATES]
    return {
        "ensemble_size": 30,
        "simulator": Sweep(),
        "parameters": {"PORO": field},
        "observations": {"seismic": {"use": "seismic", "error": 80_000, "surveys": surveys}},
        "rock_physics": {"use": "soft_sand", "coordination": 8},
        "updater": {"use": "rlm_mac", "max_iterations": 2},
        "twin": {"data": ["seismic"], "rock_physics": "soft_sand"},
    }
