"""From logs to a section, and from the section to a study."""

from typing import ClassVar

import numpy as np
import pytest
import yaml
from pydantic import Field

import seismatch
from calibration.wells import TRUTH, field, well, write_csv, write_las, write_rms
from seismatch.api import InputError, LogCurve, RockPhysics, WellLog, hookimpl
from seismatch.case.loading import load_case, read_document
from seismatch_plugins.rock_physics import CementedSand, Regression, SoftSand
from support import cli, shared_data

CASE = {
    "simulator": {"use": "command", "run": ["true"]},
    "parameters": {"A": {"use": "normal", "mean": 0, "std": 1}},
    "observations": {"wells": {"use": "planned", "keys": ["Y"], "error": 1}},
}
CELLS = {"porosity": np.array([0.15, 0.3]), "net_to_gross": np.array([0.5, 0.9]), "depth": 2010.0}
CELLS |= {"pressure": 203e5, "water_saturation": 0.3}


def chosen(section, plugins=()):
    return load_case(read_document(CASE | {"rock_physics": section}), plugins).choices["rock_physics",]


def pasted(text, folder, plugins=()):
    """The component of a case whose file ends in that text."""
    (folder / "case.yaml").write_text(yaml.safe_dump(CASE) + text, encoding="utf-8")
    return load_case(read_document(folder), plugins).component("rock_physics")


def test_the_command_finds_the_rock_and_its_4d_response(tmp_path):
    logs = [write_csv(tmp_path / "a.csv", well(0)), write_las(tmp_path / "b.las", well(1))]
    done = cli("calibrate", *logs, write_rms(tmp_path / "c.w", well(2)), cwd=tmp_path)
    assert done.returncode == 0 and done.stdout.startswith("soft_sand, fitted to 180 samples of 3 wells")
    model = pasted((tmp_path / "calibration/rock_physics.yaml").read_text("utf-8"), tmp_path)
    base, true_base = (each.elastic(CELLS)["impedance"] for each in (model, TRUTH))
    np.testing.assert_allclose(base, true_base, rtol=0.01)
    for change in ({"water_saturation": 0.8}, {"pressure": 280e5}):
        found, true = (each.elastic(CELLS | change)["impedance"] for each in (model, TRUTH))
        np.testing.assert_allclose(found - base, true - true_base, rtol=0.1)


def test_rock_that_no_sand_fits_gets_the_regression(tmp_path):
    chalk = Regression(vp=6200, vp_per_porosity=-9000, vp_vs=1.95, vp_vs_per_porosity=-0.8, density=2710)
    result = seismatch.calibrate(*field(tmp_path, 2, truths=(chalk, chalk)), use=["stiff_sand", "regression"])
    assert result.section["use"] == "regression" and result.errors["impedance"] < 0.005


def test_a_well_is_not_seen_by_the_fit_that_predicts_it(tmp_path):
    logs = [*field(tmp_path, 2), write_csv(tmp_path / "odd.csv", well(5, level=0.1))]
    misfit = seismatch.calibrate(*logs, use="soft_sand").trials[0].errors["vp"]
    assert misfit.wells[2] == "odd" and misfit.mean[2] == pytest.approx(0.1, abs=0.004)


def test_the_known_error_is_what_the_logs_leave_unexplained(tmp_path):
    levels = np.random.default_rng(0).normal(0, 0.03, 16)
    logs = [write_csv(tmp_path / f"{n}.csv", well(n, level=x, scatter=0.02)) for n, x in enumerate(levels)]
    model = pasted(seismatch.calibrate(*logs, use="soft_sand").yaml(), tmp_path)
    error = model.known_error("impedance")
    assert error.level == pytest.approx(levels.std(ddof=1), rel=0.15) and error.wells == 16
    assert error.scatter == pytest.approx(0.02, rel=0.15)
    assert model.known_error("density").level < 0.003 and SoftSand().known_error("impedance") is None


def test_coal_that_is_left_in_is_pointed_out(tmp_path):
    coal = np.where(np.arange(60) < 8, 0.6, 1)
    curves = well(5)
    curves |= {"VP": curves["VP"] * coal, "VS": curves["VS"] * coal**3, "RHOB": curves["RHOB"] * coal}
    logs = [*field(tmp_path, 2), write_csv(tmp_path / "coal.csv", curves)]
    result = seismatch.calibrate(*logs, use="regression")
    assert "8 samples are missed by over 25%" in str(result)
    assert pasted(result.yaml(), tmp_path).known_error("shear_impedance").scatter > 0.5


def test_one_well_claims_no_known_error(tmp_path):
    [log] = field(tmp_path, 1)
    result = seismatch.calibrate(log, log, use="soft_sand", out=tmp_path / "out")
    assert "known_errors" not in result.section and "an interval left out" in str(result)


def test_a_log_that_only_one_well_has_claims_no_known_error(tmp_path):
    no_shear = {name: values for name, values in well(1).items() if name != "VS"}
    logs = [write_csv(tmp_path / "a.csv", well(0)), write_csv(tmp_path / "b.csv", no_shear)]
    assert seismatch.calibrate(*logs, use="soft_sand").section["known_errors"].keys() == {
        "impedance",
        "vp",
        "density",
    }


def test_zones_get_their_own_fits_under_the_models_numbers(tmp_path):
    truths = (TRUTH, SoftSand(coordination=6, shear_factor=0.3))
    logs = field(tmp_path, 2, write_rms, "rmswell", truths=truths, size=200)
    together = seismatch.calibrate(*logs, use="soft_sand")
    options = ["--by", "Zone", "--region", "FIPNUM", "--number", "Upper=3,4", "--number", "2=1"]
    assert cli("calibrate", *logs, "--use", "soft_sand", *options, "--out", tmp_path / "out").returncode == 0
    model = pasted((tmp_path / "out/rock_physics.yaml").read_text("utf-8"), tmp_path)
    assert model.known_error("impedance").scatter < 0.02 < 0.05 < together.errors["impedance"]
    for number, truth in ((3, truths[0]), (4, truths[0]), (1, truths[1])):
        found = model.elastic(CELLS | {"fipnum": np.full(2, number)})["impedance"]
        np.testing.assert_allclose(found, truth.elastic(CELLS)["impedance"], rtol=0.02)


def test_held_settings_stay_and_others_can_be_freed(tmp_path):
    warm = SoftSand(coordination=13, temperature=120, dissolved_gas=20)
    logs = field(tmp_path, 2, truths=(warm, warm), size=2000)
    held = {"temperature": 120, "coordination": 13}
    section = seismatch.calibrate(*logs, use="soft_sand", settings=held, fit="dissolved_gas").section
    assert held.items() <= section.items() and section["dissolved_gas"] == pytest.approx(20, abs=5)


class Wyllie(RockPhysics):
    """A stranger's model, which says nothing about calibration."""

    needs: ClassVar = frozenset({"porosity", "dolomite"})
    gives: ClassVar = frozenset({"vp"})
    matrix: float = Field(5000.0, gt=0)
    gain: float = 0.0
    name: str = "Wyllie"

    def elastic(self, states):
        matrix = self.matrix * (1 + self.gain * states["dolomite"])
        return {"vp": 1 / (states["porosity"] / 1500 + (1 - states["porosity"]) / matrix)}


class Stranger:
    @hookimpl
    def seismatch_rock_physics(self):
        return {"wyllie": Wyllie}

    @hookimpl
    def seismatch_well_logs(self, path):
        if path.suffix == ".npz":
            return [WellLog(path.stem, str(path), [LogCurve(*item) for item in np.load(path).items()])]


def test_a_strangers_model_is_fitted_to_a_strangers_logs(tmp_path):
    for n in range(2):
        porosity, dolomite = np.random.default_rng(n).uniform(0.05, [[0.3], [1]], (2, 400))
        vp = Wyllie(matrix=6100, gain=0.15).elastic({"porosity": porosity, "dolomite": dolomite})["vp"]
        depth, zone = np.arange(400.0) + 2000, np.repeat([1.0, 2.0], 200)
        np.savez(tmp_path / f"{n}.npz", TVD=depth, POR=porosity, DOLOMITE=dolomite, VP=vp, ZONE=zone)
    options = {"use": "wyllie", "plugins": [Stranger()], "curves": {"water_saturation": 1}}
    result = seismatch.calibrate(*tmp_path.glob("*.npz"), **options, by="ZONE", region="satnum")
    model = pasted(result.yaml(), tmp_path, [Stranger()]).regions[2]
    assert (model.matrix, model.gain) == pytest.approx((6100, 0.15), rel=0.02)


def test_a_setting_of_one_region_can_be_history_matched():
    choice = chosen(
        {"use": "by_region", "regions": {1: {"use": "soft_sand", "coordination": "<N>"}, 2: "stiff_sand"}}
    )
    assert choice.uncertain == {"regions.1.coordination": "N"}
    assert choice.build({"N": 14.0}).regions[1].coordination == 14


def test_a_fault_in_a_region_names_its_key():
    with pytest.raises(InputError, match=r"rock_physics\.regions\.2\.coordination: should be"):
        chosen({"use": "by_region", "regions": {2: {"use": "stiff_sand", "coordination": 0}}})


def test_a_model_with_no_response_to_pressure_is_taken_only_when_asked_for(tmp_path):
    logs = field(tmp_path, 2, truths=(CementedSand(), CementedSand()))
    result = seismatch.calibrate(*logs, use=["cemented_sand", "stiff_sand"])
    assert result.section["use"] == "stiff_sand" and "--use cemented_sand" in str(result)
    assert "does not soften" in seismatch.calibrate(*logs, use="cemented_sand").yaml()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--set", "coordnation=9"], "did you mean coordination"),
        (["--use", "soft"], "did you mean soft_sand|there are: .*soft_sand"),
        (["--use", "none"], "none gives none of the logged"),
        (["--fit", "temperature"], "needs a start from --set"),
        (["--curve", "porsity=PHIE"], "did you mean porosity"),
        (["--curve", "vp=SONIC2"], "no values of vp"),
        (["--only", "ZONE"], "NAME=VALUE"),
        (["--by", "ZONE"], "--region satnum"),
        (["--by", "ZONE", "--region", "satnum", "--number", "7=1"], "no selected sample has the ZONE 7"),
        (["--top", "2028"], "only 8 complete samples"),
        (["--shale-cutoff", "40"], "a fraction between 0 and 1"),
        (["--shale-cutoff", "0.4", "--curve", "shale=none"], "no values of shale"),
        (["--porosity-cutoff", "0.1", "--curve", "net_to_gross=VSH"], "leave out --curve net_to_gross"),
        (["--top", "3000"], "no sample is selected"),
        (["absent.las"], "absent.las: there is no such file"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(tmp_path, monkeypatch, options, cause):
    from typer.testing import CliRunner

    from seismatch.cli.commands import app

    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        CliRunner().invoke(
            app, ["calibrate", *map(str, field(tmp_path, 2)), *options], catch_exceptions=False
        )
    assert not (tmp_path / "calibration").exists()


def test_only_its_own_files_are_replaced(tmp_path):
    logs = field(tmp_path, 2)
    for _ in range(2):
        seismatch.calibrate(*logs, use="regression", out=tmp_path)
    (tmp_path / "rock_physics.yaml").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        seismatch.calibrate(*logs, use="regression", out=tmp_path)


def test_names_stay_text_in_the_page_and_the_section(tmp_path):
    name = "<script>x</script>\nseed: 7"
    rows = {key: np.r_[well(0)[key], well(1)[key]] for key in well(0)}
    quoted = [f'"{name}"'] * 60 + ["B"] * 60
    log = write_csv(tmp_path / "w.csv", {"Well": quoted} | rows | {"ZONE": quoted})
    result = seismatch.calibrate(
        log, use="regression", by="ZONE", region="satnum", numbers={name: 1}, out=tmp_path
    )
    page = (tmp_path / "calibration.html").read_text("utf-8")
    assert "<script>x" not in page and "&lt;script&gt;x" in page and page.count("<svg") == 14
    assert yaml.safe_load(result.yaml()).keys() == {"rock_physics"}


def test_drogon_is_missed_by_under_five_percent_in_a_well_left_out(tmp_path):
    logs = sorted(shared_data("drogon/wells").glob("*.rmswell"))
    selection = {"only": {"Zone": ["Valysar", "Therys", "Volon"]}, "skip": {"Facies": ["Coal", "Calcite"]}}
    assert seismatch.calibrate(*logs, **selection).errors["impedance"] < 0.05

    # The same from outside: the pasted section of four wells, on the fifth as xtgeo reads it.
    import xtgeo

    model = pasted(seismatch.calibrate(*logs[:-1], use="soft_sand", **selection).yaml(), tmp_path)
    log = xtgeo.well_from_file(logs[-1]).get_dataframe().query("1 <= Zone <= 3 and Facies not in (5, 6)")
    states = {"porosity": log.PHIT / (1 - log.VSH), "net_to_gross": 1 - log.VSH, "water_saturation": log.Sw}
    found = model.elastic(states | {"depth": log.Z_TVDSS, "pressure": 1e4 * log.Z_TVDSS})["impedance"]
    assert np.sqrt(np.mean((found / log.AI - 1) ** 2)) < 0.05
