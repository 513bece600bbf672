from dataclasses import replace

import numpy as np
import pytest

import seismatch
from seismatch.api import Residual, Result
from seismatch.cli.text import describe_verdict
from seismatch.store.files import read_arrays
from seismatch.testing.toys import DATES, LinearRock, Normal, Sweep, SweepSurveys, survey_case
from seismatch_plugins.maths.calibration import error_draws, probability_wrong
from seismatch_plugins.maths.kernel_layout import anchored_root, main_effects
from seismatch_plugins.maths.kernels import kernel_sum
from support import ROOT
from toy_cases import seismic_case


def test_the_error_is_drawn_from_its_gaussian_posterior():
    rng = np.random.default_rng(0)
    simulated, noise = 2 * rng.standard_normal((20_000, 1)), rng.standard_normal((20_000, 1))
    errors = error_draws(np.array([6.0]), simulated, np.array([3.0]), noise)
    assert errors.mean() == pytest.approx(6 * 9 / 13, rel=0.02)
    assert errors.var() == pytest.approx(4 * 9 / 13, rel=0.03)


def test_calibration_acts_only_on_what_the_prior_cannot_explain():
    simulated = np.random.default_rng(0).standard_normal((100, 1))
    wrong = [probability_wrong(np.array([z]), simulated, np.array([5.0]), 0.1) for z in (0, 1, 5)]
    assert wrong[0] < wrong[1] < 0.05
    assert wrong[2] > 0.99


class OtherRock(LinearRock):
    tilt: float = 0.0
    response: float = 0.0

    def elastic(self, states):
        across = (states["x"] - np.mean(states["x"])) / np.std(states["x"])
        error = self.tilt * across + self.response * (states["water_saturation"] - 0.2)
        return {"impedance": super().elastic(states)["impedance"] + error}


@pytest.mark.parametrize("tilt", [0, 1e6])
def test_an_error_that_varies_from_place_to_place_is_found(tmp_path, tilt):
    case = survey_case() | {"rock_physics": LinearRock(), "ensemble_size": 60}
    case["twin"] |= {"rock_physics": OtherRock(tilt=tilt)}
    study = seismatch.run(case, tmp_path, updater={"max_iterations": 4}, report=False)
    x = study.grid.centres[:, 0]
    miss = study.survey_data("seismic").correction[0] - tilt * (x - x.mean()) / x.std()
    assert np.sqrt(np.mean(miss**2)) < (0.25 * tilt or 2e4)
    assert study.summary["truth"]["PORO"]["coverage"] > 0.65


def test_anchored_kernels_leave_the_mean_of_each_rock_alone_and_are_free_in_what_changes():
    rng = np.random.default_rng(0)
    points, centres, precisions = rng.normal(size=(400, 2)), rng.normal(size=(16, 2)), np.full((16, 2), 0.2)
    anchors = main_effects(points, np.array([False, True]), centres, precisions)
    root = anchored_root(np.ones(17), centres, precisions, anchors, 0.01, points)
    weights = rng.standard_normal((50, root.shape[1])) @ root.T
    pairs = np.stack(np.meshgrid(points[:40, 0], points[:, 1], indexing="ij"), axis=-1).reshape(-1, 2)
    sums = np.reshape([w[0] + kernel_sum(pairs, centres, precisions, w[1:]) for w in weights], (50, 40, -1))
    assert np.std(sums.mean(axis=2)) < 0.05
    assert np.std(sums) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("updater", ["rlm_mac", "es_mda"])
@pytest.mark.parametrize("form", ["anchored", "published"])
def test_the_kernels_are_estimated_with_the_geology_and_the_static_error_is_held(tmp_path, form, updater):
    overrides = {"residual": {"use": "kernel", "form": form}, "updater": {"use": updater}}
    overrides["updater"] |= {"steps": 1} if updater == "es_mda" else {"max_iterations": 1}
    study = seismatch.run(seismic_case(), tmp_path, overrides=overrides, report=False)
    prior, posterior = (read_arrays(study.folder.ensemble(iteration))[0] for iteration in (0, 1))
    for name in (name for name in prior if name.startswith("group/(residual)")):
        assert np.array_equal(prior[name], posterior[name]) == name.endswith(("contrast", "level", "places"))
    assert "group/(residual) impedance/weights" in prior
    assert ("group/(residual) impedance/scales" in prior) == (form == "published")
    assert study.summary["simulations"] == 60 + (updater == "rlm_mac")


def test_the_study_says_how_likely_the_physics_is_to_be_wrong(tmp_path):
    def chances(name, rock):
        case = survey_case() | {"rock_physics": rock, "updater": {"max_iterations": 3}}
        study = seismatch.run(case, tmp_path / name)
        return study.summary["iterations"][-1]["wrong_physics"]["seismic"]

    assert max(chances("right", LinearRock()).values()) < 0.5
    wrong = chances("wrong", LinearRock(level=1e7))
    assert wrong["change"] < 0.5 < 0.9 < wrong["static"]
    assert "probably wrong for the static signal in seismic" in (tmp_path / "wrong/report.html").read_text()
    assert "caution: The physics is probably wrong" in describe_verdict(seismatch.Study(tmp_path / "wrong"))


def test_logs_bound_the_level_of_physics_that_errs_in_its_response_to_change(tmp_path):
    def doubt_of_the_level(name, **known):
        case = survey_case() | {"rock_physics": LinearRock(**known), "updater": {"max_iterations": 2}}
        case["twin"] |= {"rock_physics": OtherRock(response=6e5)}
        study = seismatch.run(case | {"residual": {"doubt": 0}}, tmp_path / name, report=False)
        return np.sqrt(study.survey_data("seismic").correction_variance[0].mean())

    logs = {"impedance": {"level": 0.002, "scatter": 0.01, "wells": 4}}
    assert doubt_of_the_level("known", known_errors=logs) < 0.5 * doubt_of_the_level("guessed")


def test_logs_do_not_vouch_for_the_level_of_a_single_survey(tmp_path):
    surveys = SweepSurveys(withhold={"dates": [str(date) for date in DATES[1:]]})
    logs = {"impedance": {"level": 0.002, "scatter": 0.01, "wells": 4}}
    case = survey_case() | {"observations": {"seismic": surveys}, "updater": {"max_iterations": 2}}
    study = seismatch.run(case, tmp_path, rock_physics=LinearRock(level=1e7, known_errors=logs), report=False)
    assert study.survey_data("seismic").correction[0].mean() == pytest.approx(-1e6, rel=0.25)


class Layered(Sweep):
    """Its porosity is known to vary far more from row to row than it is in doubt."""

    def simulate(self, run):
        porosity = run.inputs["PORO"] + np.repeat(np.linspace(-0.05, 0.05, 12), 12)
        return super().simulate(replace(run, inputs={"PORO": porosity}))


def test_a_narrow_prior_around_known_layers_gives_linear_rock_no_bend(tmp_path):
    case = survey_case() | {
        "simulator": Layered(),
        "parameters": {"PORO": Normal(mean=0.25, std=6e-4, range=3)},
    }
    study = seismatch.run(case, tmp_path, report=False)
    assert study.summary["iterations"][-1]["mismatch"]["seismic"] < 1.2
    assert np.std(study.survey_data("seismic").correction) < 2e4


def test_a_withheld_survey_does_not_free_the_level_of_a_single_one(tmp_path):
    surveys = SweepSurveys(withhold={"dates": [str(date) for date in DATES[1:]]})
    study = seismatch.run(survey_case() | {"observations": {"seismic": surveys}}, tmp_path, report=False)
    name = "group/(residual) impedance/level"
    np.testing.assert_array_equal(*(read_arrays(study.folder.ensemble(n))[0][name] for n in (0, 2)))


@pytest.mark.parametrize(("tilt", "doubt", "learned"), [(0, 0.5, False), (0, 1, True), (1e6, 0.5, True)])
def test_a_single_survey_gets_an_error_by_place_only_on_evidence(tmp_path, tilt, doubt, learned):
    surveys = SweepSurveys(withhold={"dates": [str(date) for date in DATES[1:]]})
    case = survey_case() | {"observations": {"seismic": surveys}, "rock_physics": LinearRock()}
    case |= {"ensemble_size": 60, "residual": {"use": "kernel", "doubt": doubt}}
    case["twin"] |= {"rock_physics": OtherRock(tilt=tilt)}
    study = seismatch.run(case, tmp_path, updater={"max_iterations": 4}, report=False)
    assert ("group/(residual) impedance/places" in read_arrays(study.folder.ensemble(4))[0]) == learned
    x = study.grid.centres[:, 0]
    miss = study.survey_data("seismic").correction[0] - tilt * (x - x.mean()) / x.std()
    assert miss.std() < (0.3 * tilt or 5e4)


def test_groups_of_theta_that_correlate_in_the_prior_still_do_in_the_posterior(tmp_path):
    class Cancelling(Residual):
        def initialize(self, evidence):
            a = 1e5 * evidence.rng().standard_normal((len(evidence.members), 1))
            return {}, {"a": a, "b": -a}

        def correction(self, fixed, theta, inputs):
            return np.full(len(inputs["predicted"]), theta["a"][0] + theta["b"][0])

    study = seismatch.run(survey_case() | {"residual": Cancelling()}, tmp_path, report=False)
    assert np.abs(study.survey_data("seismic").correction).max() < 10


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
    assert found["PERMX"]["rmse"] < 0.9 * found["PERMX"]["prior_rmse"]


def test_data_that_say_nothing_do_not_make_the_physics_probably_wrong(tmp_path):
    case = survey_case() | {
        "rock_physics": LinearRock(),
        "observations": {"seismic": SweepSurveys(inflate=1000)},
    }
    study = seismatch.run(case, tmp_path, report=False)
    assert study.summary["iterations"][-1]["wrong_physics"]["seismic"]["change"] < 0.7


class SofteningRock(LinearRock):
    """Its response to pressure is reversed and ten times as strong, and more so where it is porous."""

    def elastic(self, states):
        error = 0.33 * (states["pressure"] - 250e5) * (states["porosity"] / 0.25) ** 2
        return {"impedance": super().elastic(states)["impedance"] + error}


def test_a_large_error_in_the_response_that_differs_between_rocks_is_learned(tmp_path):
    case = survey_case() | {
        "rock_physics": LinearRock(),
        "ensemble_size": 60,
        "updater": {"max_iterations": 3},
    }
    case["twin"] |= {"rock_physics": SofteningRock()}
    summary = seismatch.run(case, tmp_path, report=False).summary
    assert summary["iterations"][-1]["mismatch"]["seismic"] < 1.5
    assert summary["truth"]["PORO"]["rmse"] < 0.3
    assert summary["truth"]["PORO"]["coverage"] > 0.5


class TracesOfGas(Sweep):
    """Real gas comes out in one cell of a few members, which a sample of the cells misses."""

    def describe(self):
        model = super().describe()
        return replace(model, states=model.states | {"gas_saturation"})

    def simulate(self, run):
        gas = 1e-6 * np.linspace(0, 1, 144)
        gas[77] += np.clip(5 * (run.inputs["PORO"][77] - 0.28), 0, 0.2)
        return Result(states={**super().simulate(run).states, "gas_saturation": np.outer([0, 0.5, 1], gas)})


def test_the_correction_stays_bounded_far_beyond_the_states_that_were_sampled(tmp_path):
    case = survey_case() | {"simulator": TracesOfGas(), "rock_physics": LinearRock(), "seed": 2}
    summary = seismatch.run(case, tmp_path, updater={"max_iterations": 3}, report=False).summary
    assert not summary["failed"]
    assert summary["iterations"][-1]["mismatch"]["seismic"] < 2
