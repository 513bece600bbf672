"""An unknown factor on data that see each cell on its own, so that quadrature gives the exact posterior."""

import numpy as np
import pytest
from scipy.stats import norm

import seismatch
from seismatch.api import Grid, Model, Residual, Result, Simulator
from seismatch.store.files import read_arrays

SIDE, ERROR, SPREAD = 12, 0.05, 0.3
RESPONSES = {"linear": lambda m: 0.3 * m, "exponential": lambda m: np.exp(0.3 * m)}


class EachCell(Simulator):
    in_process = True
    response: str

    def describe(self):
        return Model(Grid.regular((SIDE, SIDE, 1)), states=frozenset({"response"}))

    def simulate(self, run):
        return Result(states={"response": RESPONSES[self.response](np.asarray(run.inputs["X"]))})


class Factor(Residual):
    def initialize(self, evidence):
        count = len(evidence.members)
        return {}, {"log": SPREAD * norm.ppf((evidence.rng().permutation(count)[:, None] + 0.5) / count)}

    def correction(self, fixed, theta, inputs):
        return np.expm1(theta["log"][0]) * inputs["predicted"]


def exact_posterior(response, observed):
    logs, m = np.linspace(-1, 1, 401), np.linspace(-6, 6, 601)
    predicted = np.exp(logs)[:, None] * RESPONSES[response](m)
    total = sum(np.log(norm.pdf(datum, predicted, ERROR) @ norm.pdf(m) + 1e-300) for datum in observed)
    chances = np.exp(total - total.max()) * norm.pdf(logs, 0, SPREAD)
    mean = np.average(logs, weights=chances)
    return mean, np.sqrt(np.average((logs - mean) ** 2, weights=chances))


def found_and_exact(folder, response, seed):
    data = {"use": "seismic", "attribute": "response", "error": ERROR, "surveys": [{"date": "2020-01-01"}]}
    case = {
        "seed": seed,
        "simulator": EachCell(response=response),
        "parameters": {"X": {"use": "gaussian_field", "mean": 0, "std": 1, "range": [0, 0, 0]}},
        "observations": {"cells": data},
        "ensemble_size": 100,
        "residual": Factor(),
        "twin": {"data": ["cells"]},
    }
    study = seismatch.run(case, folder, report=False)
    logs = read_arrays(study.folder.ensemble(6))[0]["group/(residual) response/log"]
    return (logs.mean(), logs.std()), exact_posterior(response, study.survey_data("cells").observed.ravel())


@pytest.mark.parametrize("response", RESPONSES)
def test_a_factor_gets_its_posterior_whether_or_not_the_geology_undoes_its_gain(tmp_path, response):
    found, (mean, spread) = found_and_exact(tmp_path, response, seed=1)
    assert found[0] == pytest.approx(mean, abs=spread)
    assert found[1] == pytest.approx(spread, rel=0.5)
