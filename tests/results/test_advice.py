"""Each verdict is provoked, the command that it advises is run, and it does what was promised."""

import re
from html import unescape

import numpy as np
import pytest
import yaml

import seismatch
from results.cases import SURVEYS, read_csv, tank_case
from running.project import Project, advised, command, mean
from seismatch.analysis.findings import gather


def follow(said, verdict, *causes):
    """Runs the first command that is advised, and returns what it prints and the study that it made."""
    assert f"verdict: {verdict}\n" in said
    advice = said.split("next: ")[1].splitlines()[0]
    assert [cause for cause in causes if cause not in advice] == [], advice
    words = advised(said)[0]
    answer = command(*words)
    assert answer.status == 0, answer.text
    return answer.text, seismatch.Study(words[words.index("--out") + 1]) if "--out" in words else None


def tank(folder, **keys):
    (folder / "case.yaml").write_text(yaml.safe_dump(tank_case(**keys)))
    return lambda *sets, out="study": (
        command("run", folder, "--out", folder / out, *(f"--set={s}" for s in sets)).text
    )


def spread(study):
    return min(each.spread_left for each in gather(study, study.iterations - 1).parameters)


def test_fitted_exports_the_posterior_and_the_report_gives_the_same_command(tmp_path):
    project = Project(tmp_path)
    said = project.cli().text
    follow(said, "fitted")
    assert len(read_csv(project.out / "posterior.csv")) == 20
    (shown,) = re.findall('<pre class="command">(.*)</pre>', (project.out / "report.html").read_text())
    assert f"  {unescape(shown)}\n" in said


@pytest.mark.parametrize(
    ("stop", "reason"),
    [
        ("max_iterations=1", "iteration limit"),
        ("least_gain=0.9", "gained under 90 %"),
        ("target=100", "are fitted"),
    ],
)
def test_a_finished_study_goes_on_past_each_stop(tmp_path, stop, reason):
    project = Project(tmp_path, values=[2], updater={"use": "rlm_mac", "max_iterations": 6})
    said = project.cli("--set", f"updater.{stop}", "--set", "updater.first_lambda=0.5").text
    assert reason in said
    before = seismatch.Study(project.out).summary
    _, study = follow(said, "not yet fitted", "lets the study go on")
    after = study.summary["iterations"]
    assert (study.path, after[: len(before["iterations"])]) == (project.out, before["iterations"])
    assert after[-1]["mismatch"]["y"] < before["iterations"][-1]["mismatch"]["y"] / 2


@pytest.mark.parametrize(("written", "sets"), [({"steps": 1}, []), ({}, ["--set", "updater.steps=1"])])
def test_a_study_goes_on_whose_limit_was_given_under_its_other_name(tmp_path, written, sets):
    project = Project(tmp_path, "y = a + a**3 + abs(a)", [4], 0.005, updater=written, ensemble_size=40)
    said = project.cli(*sets).text
    _, study = follow(said, "not yet fitted", "lets the study go on")
    assert study.iterations > 2
    assert "steps" not in study.manifest["case"]["updater"]


def test_the_reason_of_a_stop_quotes_the_figures_that_are_shown(tmp_path):
    project = Project(tmp_path, values=[2], updater={"use": "rlm_mac", "least_gain": 0.9})
    summary = project.run(overrides={"observations.y.weight": 3}).summary
    before, after = (each["weighted_mismatch"] for each in summary["iterations"][-2:])
    assert summary["reason"].endswith(f"the weighted mismatch went from {before:.4g} to {after:.4g}")
    assert f"weighted {after:.3g}" in command("status", project.out).text


@pytest.mark.parametrize("updater", [{"use": "es_mda", "weights": [1]}, {"max_iterations": 1}])
def test_too_few_steps_lead_to_more(tmp_path, updater):
    project = Project(tmp_path, "y = a + a**3 + abs(a)", [4], 0.005, updater=updater, ensemble_size=40)
    said = project.cli().text
    before = seismatch.Study(project.out).summary["iterations"]
    _, study = follow(said, "not yet fitted", "still falling")
    assert study.iterations > len(before)
    assert study.summary["simulations"] < 42 * study.iterations - 40 * (study.path != project.out)
    assert study.summary["iterations"][-1]["mismatch"]["y"] < before[-1]["mismatch"]["y"]


def test_data_that_were_played_down_get_their_weight(tmp_path):
    said = Project(tmp_path).cli("--set", "observations.y.inflate=10").text
    assert "verdict: fitted" in follow(said, "not yet fitted", "less weight")[0]


def test_an_interrupted_study_is_resumed(tmp_path):
    project = Project(
        tmp_path, "if run.iteration and not (HERE / 'back').exists():\n    raise KeyboardInterrupt"
    )
    assert project.cli().status == 1
    page = seismatch.write_report(seismatch.Study(project.out)).read_text()
    project.write("back", "")
    (shown,) = re.findall('<pre class="command">(.*)</pre>', page)
    assert "verdict: fitted" in command(*advised(f"  {unescape(shown)}")[0]).text


@pytest.mark.parametrize(
    "prior", [{"use": "normal", "mean": 0, "std": 1}, {"use": "uniform", "min": -2, "max": 2}]
)
def test_a_narrow_prior_is_widened(tmp_path, prior):
    said = (
        Project(tmp_path, values=[5], parameters={"A": prior}, updater={"use": "es_mda", "steps": 8})
        .cli()
        .text
    )
    _, study = follow(said, "prior does not cover the data", "too narrow")
    assert gather(study, 0).data[0].uncovered == 0
    assert mean(study) == pytest.approx(5, abs=0.2)


def test_a_change_of_the_wrong_sign_names_sign_and_rock_physics(tmp_path):
    run = tank(tmp_path, simulator={"use": "tank", "shape": [4, 4, 1]}, reduction="none", localization="none")
    run("observations.seismic.error=1e4", out="twin")
    observed = seismatch.Study(tmp_path / "twin").survey_data("seismic").observed
    assert np.median(observed[2] - observed[0]) > 1e5
    np.save(tmp_path / "change.npy", observed[0] - observed[2])
    survey = f"{{date: {SURVEYS[2]}, base: {SURVEYS[0]}, file: change.npy}}"
    data = f"{{use: seismic, unit: kg/m2/s, error: 1.4e4, sign: monitor_minus_base, surveys: [{survey}]}}"
    said = run("twin=null", f"observations={{seismic: {data}}}")
    assert "too narrow" not in said
    assert "verdict: fitted" in follow(said, "prior does not cover the data", "sign", "rock physics")[0]


def test_a_collapse_leads_to_more_members_and_localization(tmp_path):
    said = tank(tmp_path, ensemble_size=10, localization="none")()
    said, study = follow(said, "collapsed", "more members", "localization")
    assert "verdict: collapsed" not in said
    assert study.summary["reused"] == 10
    assert spread(study) > 2 * spread(seismatch.Study(tmp_path / "study"))


def test_an_ensemble_that_hardly_moved_names_its_size_and_localization(tmp_path):
    keys = {"simulator": {"use": "tank", "shape": [24, 24, 3]}, "reduction": "none", "ensemble_size": 30}
    run = tank(tmp_path, localization="correlation", **keys)
    said = run(
        "observations.seismic=null",
        "twin.data=[rates]",
        "parameters.PORO.range=[0, 0, 0]",
        "observations.rates.error=0.1",
    )
    before = seismatch.Study(tmp_path / "study")
    _, study = follow(said, "not yet fitted", "ensemble size", "localization")
    first, second = (each.summary["iterations"][-1]["mismatch"]["rates"] for each in (before, study))
    assert second < first


def test_members_that_all_miss_alike_get_larger_errors(tmp_path):
    project = Project(tmp_path, values=[0.5, 1.5], error=0.02)
    _, study = follow(project.cli().text, "collapsed", "understated")
    assert spread(study) > 10 * spread(seismatch.Study(project.out))


def test_overfitting_leads_to_more_spread_and_less_surprise(tmp_path):
    project = Project(tmp_path, values=[1.0, 1.6])
    said = project.cli("--set", "observations.y.withhold={after: 2001-01-01}").text
    _, study = follow(said, "overfitted", "doubles their errors")
    before, after = (gather(each, 1) for each in (seismatch.Study(project.out), study))
    assert after.parameters[0].spread > 1.8 * before.parameters[0].spread
    assert after.data[0].surprise < before.data[0].surprise


def test_wrong_rock_physics_leads_to_a_residual(tmp_path):
    run = tank(tmp_path, ensemble_size=60, localization="none", reduction="none", updater="es_mda")
    sets = ["simulator.shape=[4, 4, 1]", "observations.rates=null", "twin.data=[seismic]"]
    said = run(*sets, "observations.seismic.error=2e5", "rock_physics.shear_factor=0.5")
    _, study = follow(said, "overfitted", "rock physics")
    assert (
        study.summary["truth"]["PORO"]["rmse"]
        < seismatch.Study(tmp_path / "study").summary["truth"]["PORO"]["rmse"]
    )


def test_a_bias_is_gone_once_the_failed_runs_are_made(tmp_path):
    body = "assert a < 0.9 or (HERE / 'mended').exists()"
    project = Project(tmp_path, body, [0.9], 0.5, ensemble_size=100)
    said = project.cli().text
    project.write("mended", "")
    said, study = follow(said, "biased", "values of A", "logs/")
    assert "verdict: fitted" in said
    assert study.posterior.identical(project.run("undisturbed").posterior)


def test_data_that_are_set_aside_count_in_no_score(tmp_path):
    values, keys = (
        [1.1, 0.9, 50, 1.0, 1.2],
        {"simulator": {"use": "model", "days": 5}, "conflicting_data": "set_aside"},
    )
    sets = {"observations.y.withhold.after": "2001-01-04"}
    studies = [Project(tmp_path / name, values=values, **keys) for name in "ab"]
    studies[1].write("y.csv", (studies[1].case / "y.csv").read_text().replace("Y,2001-01-03,50,0.1\n", ""))
    aside, deleted = (project.run(overrides=sets) for project in studies)
    assert aside.summary["iterations"] == deleted.summary["iterations"]
    assert gather(aside, 1).data[0].withheld == pytest.approx(gather(deleted, 1).data[0].withheld)
    pair = seismatch.compare(aside, studies[0].run("twice", overrides=sets), out=tmp_path / "pair")
    assert pair["withheld score: y"]["study"] == pytest.approx(
        deleted.summary["iterations"][1]["withheld"]["y"]
    )


def test_a_damped_step_on_few_scalars_is_not_blamed_on_localization(tmp_path):
    project = Project(tmp_path, values=(1.5,), updater={"use": "rlm_mac", "first_lambda": 100})
    said = project.cli("--set", "updater.max_iterations=1").text
    assert "cut them away" not in said
    first = advised(said)[0]
    assert first[-1] == str(project.out)
    assert sum("max_iterations" in word for word in first) <= 1
    assert command(*first).status == 0
    assert seismatch.Study(project.out).iterations > 2
