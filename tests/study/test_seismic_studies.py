"""Whole studies through seismic models, on a toy whose truth is known."""

import numpy as np
import pytest
import xtgeo

import seismatch
import toy_cases as toys
from seismatch.api import Grid, InputError, Model
from seismatch.store.files import read_arrays
from synthetic_traces import SHALE

DIFFERENCES = [{"date": str(date), "base": str(toys.DATES[0])} for date in toys.DATES[1:]]
ES_MDA = {"use": "es_mda", "steps": 4}
STACK = {"use": "amplitude", "angles": [15], "frequency": 30, "above": SHALE}
AMPLITUDE = {
    "use": "seismic",
    "attribute": "amplitude",
    "seismic_model": STACK | {"stretch_error": 0, "delay_error": 0},
    "time_unit": "ms",
    "window": {"top": {"layer": 1, "shift": -10}, "base": {"layer": 1, "shift": -2}, "statistic": "mean"},
    "error": 0.001,
    "surveys": DIFFERENCES,
}


class ThickSweep(toys.Sweep):
    def describe(self):
        return Model(Grid.regular((12, 12, 1), (50, 50, 15), top=2000.0), states=super().describe().states)


def case_of(data, **changes):
    case = toys.seismic_case() | {"simulator": ThickSweep(), "observations": {"seismic": data}}
    return case | {"rock_physics": "soft_sand", "updater": ES_MDA, "localization": "none"} | changes


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    return seismatch.run(case_of(AMPLITUDE | {"scale": 1}, residual="none"), tmp_path_factory.mktemp("twin"))


def delivered(twin, folder, factor, **settings):
    """The twin's data as tables of points, at another scale."""
    data, surveys = twin.survey_data("seismic"), []
    for number, (survey, values) in enumerate(zip(DIFFERENCES, data.observed, strict=True)):
        rows = np.column_stack([twin.grid.centres[:, :2], factor * values, abs(factor) * data.error[number]])
        np.savetxt(path := folder / f"{number}.csv", rows, "%.8e", ",", header="x,y,value,error", comments="")
        surveys.append(survey | {"file": str(path)})
    stated = {"surveys": surveys, "error": None, "sign": "monitor_minus_base", "polarity": "increase_is_peak"}
    return case_of(AMPLITUDE | stated | settings, twin=None, residual="none")


def error_of(study, twin, iteration=-1):
    return np.sqrt(np.mean((study.field("PORO", iteration).mean(axis=0) - twin.truth("PORO")) ** 2))


def test_an_unknown_scale_is_estimated_and_does_not_shape_the_result(twin, tmp_path):
    default = {"updater": {"max_iterations": 4}}
    large, small = (
        seismatch.run(delivered(twin, tmp_path, f) | default, tmp_path / str(f)) for f in (4e4, 1e-3)
    )
    assert twin.scale("seismic") is None
    assert np.median(large.scale("seismic")) == pytest.approx(4e4, rel=0.1)
    assert large.scale("seismic").std() < large.scale("seismic", 0).std() / 2
    assert error_of(large, twin) < 0.8 * error_of(large, twin, 0)
    # Rounding sends the sampler of θ along another path, so the members agree only as ensembles.
    scales = large.scale("seismic") / 4e4, small.scale("seismic") / 1e-3
    assert scales[0].mean() == pytest.approx(scales[1].mean(), abs=0.005)
    assert scales[0].std() == pytest.approx(scales[1].std(), rel=0.4)
    np.testing.assert_allclose(large.field("PORO").mean(axis=0), small.field("PORO").mean(axis=0), atol=0.003)


def test_errors_far_above_the_data_do_not_inflate_the_scale(twin, tmp_path):
    case = delivered(twin, tmp_path, 1.0, error=1.0) | {"updater": {"use": "es_mda", "steps": 1}}
    for survey in case["observations"]["seismic"]["surveys"]:
        rows = np.loadtxt(survey["file"], delimiter=",", skiprows=1, usecols=range(3))
        np.savetxt(survey["file"], rows, "%.8e", ",", header="x,y,value", comments="")
    study = seismatch.run(case, tmp_path / "study", report=False)
    assert np.median(study.scale("seismic", 0)) == pytest.approx(1, rel=0.35)


def test_a_study_with_an_unknown_scale_resumes(twin, tmp_path):
    case = delivered(twin, tmp_path, 300) | {"ensemble_size": 10}
    seismatch.run(case, tmp_path / "resumed", updater={"max_iterations": 1})
    resumed, whole = (
        seismatch.run(case, tmp_path / name, updater={"max_iterations": 2}) for name in ("resumed", "whole")
    )
    np.testing.assert_array_equal(resumed.scale("seismic"), whole.scale("seismic"))


def test_the_wrong_polarity_stops_the_study_after_the_prior(twin, tmp_path):
    with pytest.raises(InputError, match=r"run against the prior's prediction.*`polarity`"):
        seismatch.run(delivered(twin, tmp_path, -300), tmp_path / "wrong")
    right = seismatch.run(delivered(twin, tmp_path, -300, polarity="increase_is_trough"), tmp_path / "right")
    assert np.median(right.scale("seismic")) == pytest.approx(300, rel=0.3)


def test_withheld_surveys_do_not_shape_the_scale(twin, tmp_path):
    case, scales = delivered(twin, tmp_path, 300, withhold={"dates": [str(toys.DATES[2])]}), []
    for name in ("first", "second"):
        study = seismatch.run(case, tmp_path / name, updater=ES_MDA | {"steps": 1})
        scales.append(study.scale("seismic"))
        (tmp_path / "1.csv").write_text((tmp_path / "0.csv").read_text())
    np.testing.assert_array_equal(*scales)


def test_the_residual_corrects_cells_through_amplitudes_and_withheld_surveys_score_it(tmp_path):
    data = AMPLITUDE | {"scale": 1, "withhold": {"dates": [str(toys.DATES[2])]}}
    case = case_of(data, rock_physics={"use": "soft_sand", "mixing": "patchy"}, ensemble_size=40)
    case["updater"] = {"max_iterations": 2}
    # The geology is nearly known, so that only the residual can explain the data.
    case["parameters"]["PORO"]["std"] = 0.002
    learned, plain = (seismatch.run(case, tmp_path / name, residual=name) for name in ("kernel", "none"))
    scores = [study.summary["iterations"][-1]["withheld"]["seismic"] for study in (learned, plain)]
    assert learned.correction_curves().keys() == {"vp", "vs", "density"}
    assert scores[0] < 0.5 * scores[1] and scores[0] < learned.summary["iterations"][0]["withheld"]["seismic"]


def test_differences_of_unknown_scale_leave_the_level_of_density_credible(twin, tmp_path):
    case = delivered(twin, tmp_path, 300) | {"residual": "kernel", "updater": {"max_iterations": 2}}
    study = seismatch.run(case, tmp_path / "study", report=False)
    levels = read_arrays(study.folder.ensemble(2))[0]["group/(residual) density/level"]
    assert 0.02 * 2200 < np.sqrt(np.mean(levels**2)) < 0.07 * 2200
    assert np.abs(levels).max() < 0.2 * 2200


def test_a_wavelet_of_another_frequency_and_timing_is_estimated(tmp_path):
    def case(frequency, shift, **changes):
        rows = np.column_stack([ThickSweep().describe().grid.centres[:, :2], np.full(144, 1700 + shift)])
        np.savetxt(tmp_path / "top.csv", rows, "%g", ",", header="x,y,value", comments="")
        data = AMPLITUDE | {"tie": {"horizon": str(tmp_path / "top.csv")}, "scale": 1} | changes
        data["seismic_model"] = STACK | {"frequency": frequency}
        data["window"] = {"top": {"shift": -16 - shift}, "base": {"shift": 32 - shift}, "step": 4}
        return case_of(data, residual="none", updater={"max_iterations": 4})

    true = seismatch.run(case(25, 2) | {"ensemble_size": 2}, tmp_path / "true", report=False)
    data, centres = true.survey_data("seismic"), true.grid.centres
    surveys, origin = [], {"xori": centres[0, 0], "yori": centres[0, 1], "zori": 1684}
    for number, (survey, values) in enumerate(zip(DIFFERENCES, data.observed, strict=True)):
        traces = np.pad(values.reshape(-1, 12, 12).T, ((0, 0), (0, 0), (0, 2)), "edge").astype(np.float32)
        cube = xtgeo.Cube(*traces.shape, 50, 50, 4, **origin, values=traces)
        cube.to_file(path := tmp_path / f"{number}.segy")
        surveys.append(survey | {"file": str(path)})
    stated = case(30, 0, surveys=surveys, sign="monitor_minus_base", polarity="increase_is_peak")
    study = seismatch.run(stated | {"twin": None}, tmp_path / "study")
    errors = study.seismic_model_errors("seismic")
    assert errors["ln of the stretch"].mean() == pytest.approx(np.log(30 / 25), abs=0.02)
    assert errors["delay in ms"].mean() == pytest.approx(2, abs=0.3)
    assert "delay in ms from" in (study.path / "report.html").read_text()


def test_the_samples_of_a_cube_take_correlated_errors(tmp_path):
    rows = np.column_stack([ThickSweep().describe().grid.centres[:, :2], np.full(144, 1700)])
    np.savetxt(tmp_path / "top.csv", rows, "%g", ",", header="x,y,value", comments="")
    data = AMPLITUDE | {"tie": {"horizon": str(tmp_path / "top.csv")}, "lateral_resolution": 80}
    data["window"] = {"top": {"shift": -8}, "base": {"shift": 16}}
    data["error_correlation"] = {"use": "exponential", "range": [100, 100, 20]}
    case = case_of(data, ensemble_size=15, residual="none", updater=ES_MDA | {"steps": 2})
    first, *_, last = seismatch.run(case, tmp_path / "study", report=False).summary["iterations"]
    assert last["mismatch"]["seismic"] < first["mismatch"]["seismic"] / 2


def test_relative_changes_and_time_shifts_are_what_their_names_say(tmp_path):
    absolute = {"use": "seismic", "error": 1e-6, "surveys": [{"date": str(date)} for date in toys.DATES]}
    change = absolute | {"surveys": DIFFERENCES}
    observations = {
        "vp": absolute | {"attribute": "vp"},
        "impedance": absolute,
        "percent": change | {"unit": "%"},
        "shift": change | {"attribute": "time_shift", "unit": "ms"},
    }
    twin = {"data": list(observations), "rock_physics": "soft_sand"}
    case = case_of(
        {}, observations=observations, twin=twin, ensemble_size=10, reduction="none", residual="none"
    )
    study = seismatch.run(case, tmp_path, updater={"use": "es_mda", "steps": 1}, localization="none")
    vp, impedance, percent, shift = (study.survey_data(name).observed for name in observations)
    np.testing.assert_allclose(percent, 100 * (impedance[1:] - impedance[0]) / impedance[0], atol=1e-5)
    np.testing.assert_allclose(shift, 1000 * 2 * 15 * (1 / vp[1:] - 1 / vp[0]), atol=1e-5)


@pytest.mark.parametrize(
    ("data", "changes", "message"),
    [
        (AMPLITUDE, {"residual": "offset"}, "only through a seismic model"),
        (AMPLITUDE, {"residual": {"use": "kernel", "form": "published"}}, "only through a seismic model"),
        (AMPLITUDE, {"residual": {"use": "kernel", "inputs": ["observed"]}}, "only through a seismic model"),
        (
            AMPLITUDE | {"seismic_model": "time_shift", "attribute": "time_shift"},
            {},
            "a window is taken from traces",
        ),
        (
            AMPLITUDE | {"seismic_model": None, "window": None, "time_unit": None},
            {},
            "needs a `seismic_model`",
        ),
        (
            {"use": "seismic", "unit": "%", "error": 1, "surveys": [{"date": "2020-01-01"}]},
            {},
            "needs a `base`",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_any_run(data, changes, message):
    with pytest.raises(InputError, match=message):
        seismatch.check(case_of(data, **changes))
