"""Steps that fail members, outages, runs that never end, and failures that follow a parameter."""

import errno
import fcntl
import logging

import numpy as np
import pytest

import seismatch
from running.project import NORMAL, Project, command, mean
from seismatch.api import Ensemble
from seismatch.runs import run_times
from seismatch.study.failure_trends import failure_trends, trials_of
from seismatch.study.step_path import StepPath

BEYOND_THE_LIMIT = "if abs(a) > self.limit:\n    raise RuntimeError('did not converge')\n"
COUNTED = """
with open(HERE.parent / "calls", "a") as calls:
    call = calls.tell()
    calls.write("x")
"""


@pytest.mark.parametrize("updater", [{"use": "rlm_mac"}, {"use": "es_mda", "steps": 12}])
def test_a_step_that_fails_most_members_is_shortened(tmp_path, updater):
    keys = {"updater": updater, "ensemble_size": 50, "simulator": {"use": "model", "limit": 4.5}}
    study = Project(tmp_path, BEYOND_THE_LIMIT + "y = np.exp(a)", [30], 0.5, **keys).run()
    assert len(study.summary["failed"]) > 25
    assert len(study.members()) >= 48
    assert mean(study) == pytest.approx(np.log(30), abs=0.1)
    np.testing.assert_allclose(study.well_data("y").predicted[:, 0], np.exp(study.scalars()["A"]))


def test_a_member_that_fails_takes_half_of_its_step(tmp_path):
    plain = Project(tmp_path / "plain").run()
    before, after = (plain.scalars(iteration)["A"] for iteration in (0, 1))
    study = Project(tmp_path, f"assert a != {float(after[3])!r}").run()
    np.testing.assert_array_equal(np.delete(study.scalars()["A"], 3), np.delete(after, 3))
    assert study.scalars()["A"][3] == pytest.approx((before[3] + after[3]) / 2, abs=0.15 * before.std())
    assert [(each["member"], each["dropped"]) for each in study.summary["failed"]] == [(3, False)]
    assert study.summary["iterations"][1]["shortened"] == 1


@pytest.mark.parametrize(("first", "last"), [(4, 13), (10, 22), (11, 14), (15, 17), (22, 26)])
def test_an_outage_changes_nothing(tmp_path, monkeypatch, first, last):
    monkeypatch.setattr("seismatch.runs.outages.time.sleep", lambda seconds: None)
    outage = COUNTED + f"assert not {first} <= call <= {last}, 'no licence'"
    disturbed, plain = (
        Project(tmp_path / n, body, ensemble_size=12).run() for n, body in (("a", outage), ("b", ""))
    )
    assert disturbed.posterior.identical(plain.posterior)
    assert disturbed.summary == plain.summary


@pytest.mark.parametrize("calls", ["call < 13", "4 <= call < 14"])
def test_workers_wait_out_an_outage_too(tmp_path, calls):
    project = Project(tmp_path, ensemble_size=6, executor={"jobs": 1})
    project.model(COUNTED + f"assert not {calls}, 'no licence'", in_process=False)
    study = project.run()
    assert (len(study.members()), study.summary["failed"]) == (6, [])


def test_a_lasting_outage_stops_the_study_and_drops_nobody(tmp_path):
    project = Project(
        tmp_path, COUNTED + "assert call < 35 or (HERE / 'back').exists()", executor={"outage_wait": 0.1}
    )
    status, said = project.cli()
    assert (status, "this is an outage" in said) == (1, True)
    project.write("back", "")
    assert project.run().posterior.identical(Project(tmp_path / "plain").run().posterior)


@pytest.mark.parametrize("in_process", [False, True])
def test_a_run_that_never_ends_is_stopped_by_default(tmp_path, monkeypatch, in_process):
    monkeypatch.setattr(run_times, "LEAST_SECONDS", 1.0)
    project = Project(tmp_path, ensemble_size=6, executor={"jobs": 2, "retries": 0})
    # With workers it starts before any run has finished.
    project.model(f"time.sleep(1000 * (run.member == {int(in_process)}))", in_process=in_process)
    (failure,) = project.run().summary["failed"]
    assert (failure["dropped"], "timed out" in failure["reason"]) == (True, True)


def test_an_error_in_a_batch_is_logged_and_a_study_error_stops_the_study(tmp_path, caplog):
    project = Project(tmp_path)
    project.model(more="def simulate_batch(self, runs):\n    raise KeyError('vectorized')")
    with caplog.at_level(logging.WARNING):
        assert len(project.run().members()) == 20
    assert "simulate_batch failed" in caplog.text
    assert "vectorized" in (project.out / "logs/batch.log").read_text()
    project.model(more="def simulate_batch(self, runs):\n    raise StudyError('the card is gone')")
    with pytest.raises(seismatch.StudyError, match="the card is gone"):
        project.run("other")


@pytest.mark.parametrize("number", [errno.ENOSYS, 524])
def test_a_file_system_without_locks_serves(tmp_path, monkeypatch, number):
    def unsupported(*_):
        raise OSError(number, "Not supported")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    project = Project(tmp_path)
    assert project.cli().status == 0
    assert command("status", project.out).text.startswith("finished")


def test_an_ensemble_too_large_to_store_is_refused_by_check(tmp_path):
    project = Project(tmp_path, ensemble_size=10_000)
    project.write(
        "y.csv", "key,date,value,error\n" + "".join(f"Y{n},2001-01-01,1,1\n" for n in range(27_000))
    )
    status, said = command("check", project.case)
    assert (status, "use at most 9,259 members" in said) == (2, True)


@pytest.mark.parametrize(
    ("fails", "verdict"),
    [
        ("a > 0.9", "Members fail where A is high, so the answer is biased in A."),
        ("abs(a - 0.7) > 1.2 or abs(run.inputs['B']) > 9", "the answer is biased in A."),
        ("abs(run.inputs['B']) > 1.5", "B is far from the ensemble's middle"),
        ("a < -1.5", "verdict: fitted"),
        ("run.member % 7 == 0", "verdict: fitted"),
    ],
)
def test_failures_that_cut_the_posterior_bias_it(tmp_path, fails, verdict):
    keys = {"ensemble_size": 100, "parameters": {"A": NORMAL, "B": NORMAL}}
    assert verdict in Project(tmp_path, f"assert not ({fails})", [0.9], 0.5, **keys).cli().text


def test_a_forecast_says_when_its_failures_follow_a_parameter(tmp_path):
    project = Project(tmp_path, "assert self.days == 2 or a < 1.05", ensemble_size=50)
    project.run()
    assert "dropped where A is high, so the percentiles are biased" in project.forecast().text


def test_trends_are_found_in_one_cell_and_seldom_by_chance():
    rng = np.random.default_rng(0)

    def trends(fails):
        gaussian = {"A": rng.standard_normal((100, 1)), "K": rng.standard_normal((100, 200))}
        return [trend.parameter for trend in failure_trends([trials_of(gaussian, fails(gaussian))])]

    assert sum(bool(trends(lambda _: rng.permutation(100) < 15)) for _ in range(300)) <= 6
    assert trends(lambda gaussian: gaussian["K"][:, 7] > 1) == ["K"]


@pytest.mark.parametrize("kept", [0.0, 0.6, 1.0])
def test_a_shortened_step_keeps_the_spread_whether_or_not_the_members_are_new_draws(kept):
    old, new = np.random.default_rng(0).standard_normal((2, 200, 50))
    new = 3 + 0.5 * (kept * old + np.sqrt(1 - kept**2) * new)
    accepted = Ensemble(tuple(range(200)), {"F": old}, np.zeros((200, 1)))
    path = StepPath(accepted, {member: {"F": row} for member, row in enumerate(new)})
    half = np.array([path.at(member, 0.5)["F"] for member in range(200)])
    assert half.mean() == pytest.approx(1.5, abs=0.02)
    assert half.std(axis=0).mean() == pytest.approx(0.75, abs=0.02)
    assert np.allclose(half, (old + new) / 2) == (kept == 1)
