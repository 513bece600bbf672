"""Studies that releases have stored. They must open for ever, so these values never change."""

import json
import shutil
from pathlib import Path

import pytest

import seismatch
from running.harness import contents
from running.project import command
from seismatch.analysis.findings import gather
from seismatch.store.damage import find_damage
from support import cli


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored/format-1.zip", tmp_path / "study")
    return tmp_path / "study"


def test_format_1_opens_whole(stored):
    study = seismatch.Study(stored)
    prior, posterior = study.ensembles
    assert posterior.member.values.tolist() == [0, 1, 3, 4, 5, 6, 7, 8]
    assert [(failure["member"], failure["dropped"]) for failure in study.summary["failed"]] == [(2, True)]
    surveys, pressure = study.surveys("seismic"), study.simulation(8, states=True).states["pressure"]
    found = [
        posterior.RATE,
        posterior.FIXED,
        posterior.PORO,
        study.series("wells").predicted,
        study.truth("RATE"),
    ]
    found += [surveys.observed, surveys.correction, pressure]
    expected = [91.145723, 2, 0.24394512, 82.03115, 111.09455, 5930971, 20666.145, 2.444607e7]
    assert [float(values.mean()) for values in found] == pytest.approx(expected, rel=1e-5)
    assert float(prior.PORO.std()) == pytest.approx(0.02981323, rel=1e-5)
    assert study.series("wells").withheld.values.tolist() == [False, False, True]
    assert "water_saturation" in study.correction_curves()["impedance"]


def test_format_1_serves_every_command_that_reads_a_study(stored, tmp_path):
    assert "17 simulations" in cli("status", stored).stdout
    assert cli("report", stored).returncode == 0
    assert (
        cli("export", stored, "--scalars", tmp_path / "a.csv", "--fields", tmp_path / "fields").returncode
        == 0
    )
    assert (tmp_path / "a.csv").read_text().startswith("member,RATE,FIXED\n0,")
    assert len(list(tmp_path.glob("fields/PORO-*.grdecl"))) == 8


def test_a_later_format_is_refused_by_name(stored):
    manifest = stored / "study.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(seismatch.InputError, match="format 99, from a later seismatch"):
        seismatch.Study(stored)


@pytest.fixture
def with_case(tmp_path, monkeypatch):
    """`case` and its `study`, made in format 1 with `variant=adaptive`, an updater that is gone."""
    shutil.unpack_archive(Path(__file__).parent / "stored/format-1-with-case.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    before = contents("study")
    yield
    assert contents("study") == before


def test_format_1_forecasts_and_exports_although_its_updater_is_gone(with_case):
    said = command("forecast", "study", "--set", "simulator.days=6", "--out", "forecast").text
    assert "Y on 2001-01-06: P10 0.314, P50 0.965, P90 1.25" in said
    assert command("export", "study", "--deck", "deck", "--member", 1).status == 0
    assert float(Path("deck/A").read_text()) == seismatch.Study("study").scalars()["A"][1]


def test_format_1_is_scored_without_the_data_that_it_set_aside(with_case):
    old = seismatch.Study("study")
    wells = old.series("y")
    assert wells.set_aside.values.tolist() == [False, False, True, False]
    score = float((((wells.predicted - wells.observed) / wells.error) ** 2)[:, 3].mean())
    assert gather(old, 2).data[0].withheld[-1] == pytest.approx(score)
    new = seismatch.run("case", "new", report=False)
    assert seismatch.compare(old, new, out="pair")["withheld score: y"]["study"] == pytest.approx(score)
    assert "--reuse" in seismatch.write_report(old, "report.html").read_text()


def test_format_1_is_not_resumed_and_gives_its_runs_while_they_hold(with_case):
    status, said = command("run", "case", "--out", "study", "--set", "updater.max_iterations=3")
    assert (status, "must not mix" in said, "--reuse" in said) == (2, True, True)
    assert seismatch.run("case", "new", reuse="study", report=False).summary["reused"] >= 8
    # Format 1 knew nothing of this module.
    Path("case/physics.py").write_text("FACTOR = 1.5\n")
    assert seismatch.run("case", "edited", reuse="study", report=False).summary["reused"] == 0
    assert "other values of Y" in command("forecast", "study", "--set", "simulator.days=6", "--out", "f").text


def test_the_command_that_finished_format_1_leaves_it_as_it_is(with_case):
    study = shutil.copytree("study", Path("plain"))
    manifest = json.loads((study / "study.json").read_text())
    del manifest["case"]["variant"], manifest["case"]["updater"]["form"]
    (study / "study.json").write_text(json.dumps(manifest))
    before = contents(study)
    assert seismatch.run("case", study, report=False).summary["status"] == "finished"
    assert contents(study) == before
    (study / "iterations/1/ensemble.nc").unlink()
    assert "--reuse" in command("run", "case", "--out", study).text


def test_format_2_opens_whole_and_forecasts_wherever_it_lies(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored/format-2.zip", tmp_path)
    study = seismatch.Study(tmp_path / "study")
    assert study.members() == [0, 1, *range(3, 12)]
    assert [(each["member"], each["dropped"]) for each in study.summary["failed"]] == [(2, True), (6, False)]
    assert study.summary["iterations"][1]["shortened"] == 1
    posterior, surveys = study.posterior, study.surveys("seismic")
    assert [str(date)[:10] for (date,) in study.survey_data("seismic").dates] == list(surveys.survey.values)
    found = [posterior.RATE, posterior.PORO, study.series("wells").predicted, study.truth("RATE")]
    found += [surveys.observed, surveys.correction, study.simulation(11, states=True).states["pressure"]]
    expected = [112.1592, 0.24245517, 103.47724, 111.09455, 5913355.6, -595.21524, 22960780]
    assert [float(values.mean()) for values in found] == pytest.approx(expected, rel=1e-5)
    assert study.trials(0).values.mean() == pytest.approx(-0.08107844)
    assert "error size" in study.updater_state()
    assert not find_damage(study).files
    for words in (["status"], ["report"], ["forecast", "--set", "simulator.years=5"]):
        assert command(*words, study.path).status == 0
