import numpy as np
import pytest

import seismatch
from seismatch.store.files import read_arrays
from seismatch_plugins.maths.calibration import calibrate
from seismatch_plugins.maths.kernel_layout import along_one_input, anchored_weights
from seismatch_plugins.maths.kernels import kernel_sum
from support import ROOT
from toy_cases import seismic_case


def test_calibration_is_the_gaussian_posterior_when_the_model_is_surely_wrong():
    rng = np.random.default_rng(0)
    simulated, noise = 2 * rng.standard_normal((20_000, 1)), rng.standard_normal((20_000, 1))
    errors, wrong = calibrate(np.array([6.0]), simulated, np.array([3.0]), 1.0, noise)
    assert wrong == 1
    assert errors.mean() == pytest.approx(6 * 9 / 13, rel=0.02)
    assert errors.var() == pytest.approx(4 * 9 / 13, rel=0.03)


def test_calibration_acts_only_on_what_the_prior_cannot_explain():
    simulated, noise = np.random.default_rng(0).standard_normal((2, 100, 1))
    wrong = [calibrate(np.array([z]), simulated, np.array([5.0]), 0.1, noise)[1] for z in (0, 1, 5)]
    assert wrong[0] < wrong[1] < 0.05
    assert wrong[2] > 0.99


def test_anchored_kernels_vanish_at_their_anchors():
    rng = np.random.default_rng(0)
    points, anchors = rng.uniform(0, 1, (500, 1)), np.zeros((10, 1))
    layout = along_one_input(points, 0, 8)
    weights = anchored_weights(rng.standard_normal((200, 9)), np.ones(9), *layout, anchors, 0.02, points)
    at = [[w[0] + kernel_sum(x, *layout, w[1:]) for w in weights] for x in (anchors, points)]
    assert np.std(at[0]) < 0.03
    assert np.std(at[1]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("updater", ["rlm_mac", "es_mda"])
@pytest.mark.parametrize("form", ["anchored", "published"])
def test_weights_and_scales_are_estimated_with_the_geology(tmp_path, form, updater):
    overrides = {"residual": {"use": "kernel", "form": form}, "updater": {"use": updater}}
    overrides["updater"] |= {"steps": 1} if updater == "es_mda" else {"max_iterations": 1}
    study = seismatch.run(seismic_case(), tmp_path, overrides=overrides, report=False)
    prior, posterior = (read_arrays(study.folder.ensemble(iteration))[0] for iteration in (0, 1))
    for name in (name for name in prior if name.startswith("group/(residual)")):
        assert np.array_equal(prior[name], posterior[name]) == name.endswith("static")
    assert {"group/(residual) impedance/weights", "group/(residual) impedance/scales"} <= prior.keys()
    assert study.summary["simulations"] == 60 + (updater == "rlm_mac")


def test_in_the_cellwise_case_the_correction_lowers_the_error_by_30_percent(tmp_path):
    smaller = {"simulator.shape": [50, 60], "twin.simulator.shape": [50, 60], "parameters.X.range": [4, 4, 0]}
    corrected, uncorrected = (
        seismatch.run(
            ROOT / "cases/cellwise", tmp_path / name, overrides=smaller, residual=name, report=False
        )
        for name in ("kernel", "none")
    )
    assert corrected.summary["truth"]["X"]["rmse"] < 0.7 * uncorrected.summary["truth"]["X"]["rmse"]


def test_the_default_recovers_a_wrong_frame_and_costs_little_with_the_right_one(tmp_path):
    def errors(name, **overrides):
        settings = {"seed": 201, "ensemble_size": 60, "updater.max_iterations": 3, **overrides}
        study = seismatch.run(ROOT / "cases/five_spot", tmp_path / name, overrides=settings, report=False)
        return [np.mean([f[key] for f in study.summary["truth"].values()]) for key in ("prior_rmse", "rmse")]

    wrong = {"rock_physics.shear_factor": 0.5}
    prior, right = errors("right", residual="none")
    assert errors("right, corrected")[1] - right < 0.1 * (prior - right)
    uncorrected = errors("wrong", residual="none", **wrong)[1]
    assert uncorrected - errors("wrong, corrected", **wrong)[1] > 0.75 * (uncorrected - right)


def test_an_error_in_saturation_does_not_drag_the_level_of_porosity(tmp_path):
    overrides = {"variant": "saturation", "seed": 301, "updater.max_iterations": 3}
    found = seismatch.run(ROOT / "cases/five_spot", tmp_path, overrides=overrides, report=False).summary[
        "truth"
    ]
    assert found["PORO"]["rmse"] < 0.15
    assert found["PORO"]["coverage"] > 0.7
