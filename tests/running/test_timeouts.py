"""The default timeout before any run has finished, and time in which a run could not work."""

import os
import signal
import subprocess
import sys
import time

import pytest

from running.project import Project
from seismatch.runs import run_times

SUPERVISED = """
import time
from seismatch.runs import supervision
from seismatch.runs.attempts import Outcome

def work():
    print(flush=True)
    time.sleep(4)
    return Outcome("stored")

supervision.CHECK_SECONDS = 0.1
print(supervision.supervise(work, lambda: 3, lambda: True).kind)
"""


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(run_times, "LEAST_SECONDS", 2.0)
    monkeypatch.setattr(run_times, "FIRST_TURN_SECONDS", 1.0)


@pytest.mark.parametrize("in_process", [False, True])
def test_a_first_run_that_never_ends_does_not_hold_the_study(tmp_path, impatient, in_process):
    project = Project(tmp_path, ensemble_size=6, executor={"jobs": 1, "retries": 0})
    project.model("time.sleep(1000 * (run.member == 0))", in_process=in_process)
    (failure,) = project.run().summary["failed"]
    assert (failure["member"], "timed out" in failure["reason"]) == (0, True)


@pytest.mark.parametrize("in_process", [False, True])
def test_a_slow_first_run_gives_way_and_changes_nothing(tmp_path, impatient, in_process):
    slow_once = """
if not (HERE / "began").exists():
    (HERE / "began").touch()
    try:
        time.sleep(1000)
    except Exception:
        y = -0.5
"""
    project = Project(tmp_path, ensemble_size=3, executor={"jobs": 1, "retries": 0})
    project.model(slow_once, in_process=in_process)
    study = project.run()
    assert study.summary["failed"] == []
    assert study.posterior.identical(project.run("undisturbed").posterior)


def test_time_in_which_a_job_is_suspended_does_not_count():
    with subprocess.Popen([sys.executable, "-c", SUPERVISED], stdout=subprocess.PIPE, text=True) as worker:
        worker.stdout.readline()
        time.sleep(0.2)
        os.kill(worker.pid, signal.SIGSTOP)
        time.sleep(3)
        os.kill(worker.pid, signal.SIGCONT)
        assert worker.stdout.read() == "stored\n"
