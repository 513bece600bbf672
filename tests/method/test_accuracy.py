"""The accuracy benchmark of the default updater, reduced."""

import numpy as np
import pytest

from benchmarks.accuracy import linear, scalars, waterflood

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


@pytest.mark.parametrize("problem", ["near a bound", "decline"])
def test_scalars_match_importance_sampling(tmp_path, problem):
    found = scalars.scores(tmp_path, problem, 201, {})
    assert found["miss of the mean"][0] < 0.3
    assert 0.8 < found["spread"][0] < 1.25


def test_a_scalar_whose_effect_saturates_is_within_the_stated_limit(tmp_path):
    found = scalars.scores(tmp_path, "sealing fault", 201, {})
    assert found["miss of the mean"][0] < 0.5
    assert 0.7 < found["spread"][0] < 1.5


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
