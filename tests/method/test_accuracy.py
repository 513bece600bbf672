"""The accuracy benchmark of the default updater, reduced."""

import numpy as np
import pytest

import seismatch
from benchmarks.accuracy import linear, scalars, waterflood
from seismatch.testing.toys import SweepSurveys, survey_case

THREE_STEPS = {"updater.max_iterations": 3}


@pytest.mark.parametrize(
    "kinds, strength, placed",
    [(["wells"], "strong", False), (["survey"], "weak", True), (["wells", "survey"], "strong", True)],
)
def test_a_linear_field_gets_its_exact_posterior(tmp_path, kinds, strength, placed):
    found = linear.scores(tmp_path, kinds, strength, "exponential", 201, THREE_STEPS, side=20, placed=placed)
    assert found["fall in error"][0] > 0.9 * found["exact fall"][0]
    assert 0.9 < found["spread of cells"][0] < 1.1
    assert 0.8 < found["spread of quarters"][0] < 1.25
    assert found["move of the unseen field"][0] < 0.15


@pytest.mark.parametrize(
    "problem", ["near a bound", "decline", "sealing fault", "cubic", "breakthrough", "discrete"]
)
def test_scalars_match_importance_sampling(tmp_path, problem):
    found = scalars.scores(tmp_path, problem, 201, THREE_STEPS)
    assert found["miss of the mean"][0] < 0.2
    assert 0.8 < found["spread"][0] < 1.25


def test_facies_that_the_surveys_show_are_found_and_not_too_surely(tmp_path):
    found = waterflood.facies_scores(tmp_path, 30, 201, {"updater.max_iterations": 2})
    assert found["true facies"][0] > 0.9
    assert abs(found["agreement of members"][0] - found["true facies"][0]) < 0.03


def test_rough_fields_are_found_in_400_runs(tmp_path):
    found = waterflood.scores(tmp_path, "exponential", 201, THREE_STEPS)
    assert (np.array(found["error"]) < (0.1, 0.8)).all()
    assert all(0.65 < coverage < 0.9 for coverage in found["coverage"])


def test_thirty_imported_channel_members_come_nearer_to_the_truth(tmp_path):
    assert waterflood.channel_scores(tmp_path, 30, 201, {})["error over the prior's"][0] < 0.95


@pytest.mark.parametrize("error", [5e-3, 1e-7])
def test_very_exact_data_are_solved_for(tmp_path, monkeypatch, error):
    monkeypatch.setitem(linear.ERRORS, "exact", {"survey": error, "wells": error})
    settings = {"ensemble_size": 60, "updater.max_iterations": 2}
    found = linear.scores(
        tmp_path, ["survey"], "exact", "exponential" if error < 1e-4 else "gaussian", 1, settings, side=16
    )
    assert found["fall in error"][0] > 0.99 * found["exact fall"][0]


def test_surveys_that_are_used_as_differences_are_scored_as_differences(tmp_path):
    case = survey_case() | {"residual": "none", "updater": {"max_iterations": 3}}
    case["observations"] = {"seismic": SweepSurveys(differences=True)}
    study = seismatch.run(case, tmp_path, report=False)
    data = study.survey_data("seismic")
    assert np.mean((data.mean - data.observed) ** 2 / data.error**2) > 20
    assert study.summary["iterations"][-1]["mismatch"]["seismic"] == pytest.approx(1, abs=0.25)
    assert data.match.mismatch == pytest.approx(study.summary["iterations"][-1]["mismatch"]["seismic"])
