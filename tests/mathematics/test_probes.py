from types import SimpleNamespace

import numpy as np
import pytest

from seismatch.api import Ensemble, ScalablePrior, SimulationError
from seismatch_plugins.updaters.probes import probed
from seismatch_plugins.updaters.theta import Axes

MEMBERS, DATA = 30, 4000


def probed_model(model, rank):
    rng = np.random.default_rng(0)
    groups = {"field": rng.standard_normal((MEMBERS, DATA)), "θ": np.zeros((MEMBERS, rank))}
    ensemble = Ensemble(tuple(range(MEMBERS)), groups, model(groups["field"], groups["θ"]))
    problem = SimpleNamespace(
        held=(), theta={"θ"}, probe=lambda runs, theta: model(runs.parameters["field"], theta["θ"])
    )
    axes = Axes({"θ": rank}, np.zeros(rank), ScalablePrior(np.eye(rank)), np.eye(rank))
    return probed(problem, ensemble, {"θ": axes}, np.arange(DATA) // 10, 24, rng)


def test_the_gains_of_a_scale_an_offset_and_a_new_dependence_are_those_of_theory():
    def model(field, theta):
        scale, offset, square = theta.T[..., None]
        return (1 + 0.3 * scale) * field + 2 * offset + 0.5 * square * field**2

    sensitivities, gains = probed_model(model, 3)
    np.testing.assert_allclose(sensitivities.mean(axis=1), [0, 2, 0.5], atol=0.01)
    np.testing.assert_allclose(gains[0, 0], 0.3, rtol=1e-5)
    assert np.abs(gains[0, 1:]).max() < 1e-5 and np.abs(gains[1]).max() < 1e-5
    # The square of a standard normal value is uncorrelated with it, and has the variance 2.
    assert gains[2, 0].mean() == pytest.approx(0, abs=0.02)
    assert np.sum(gains[2] ** 2, axis=0).mean() == pytest.approx(0.5**2 * 2, rel=0.06)


def test_axes_that_cancel_leave_no_sensitivity_and_no_gain():
    found = probed_model(lambda field, theta: field + (theta[:, :1] - theta[:, 1:]) * np.exp(field), 2)
    for each in found:
        assert np.abs(each).max() > 1 and np.abs(each.sum(axis=0)).max() < 1e-5


def test_members_at_the_edge_of_a_valid_range_are_probed_inwards():
    def model(field, theta):
        if (theta * [1, -1] > 0).any():
            raise SimulationError("a response is NaN")
        return field + theta @ [[2.0], [3.0]]

    np.testing.assert_allclose(probed_model(model, 2)[0].T, [[2, 3]] * DATA, rtol=1e-5)


def test_data_that_do_not_vary_have_no_gain():
    assert not probed_model(lambda field, theta: 0 * field + 3.3 + 10 * theta, 1)[1].any()
