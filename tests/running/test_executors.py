"""Runs in processes of their own, without a study around them."""

import os
import signal
import threading

import numpy as np
import psutil
import pytest

import seismatch
from running import model
from running.harness import HOSTILE, Rig, contents, finish, until
from seismatch.api import InputError, Result, Series, Simulator, StudyError
from seismatch.store.files import read_arrays
from seismatch.store.results import read_result
from seismatch_adapters.executors.local import Local
from seismatch_adapters.executors.slurm import Slurm

SMALL = {"ensemble_size": 2, "updater": {"use": "es_mda", "steps": 1}}
SCALED = """
from seismatch.api import Result, Series, Simulator, hookimpl

class Scaled(Simulator):
    offset: float

    def simulate(self, run):
        times = run.request.series["Q"]
        return Result({"Q": Series(times, [FACTOR * run.inputs["A"] + self.offset] * len(times))})
"""
AS_PLUGIN = """
from beside import FACTOR

@hookimpl
def seismatch_simulators():
    return {"scaled": Scaled}
"""
AS_SCRIPT = """
import sys, seismatch

FACTOR = 10
seismatch.run(*sys.argv[1:], simulator=Scaled(offset=0.5), report=False)
"""


@pytest.fixture(params=["local", "slurm"])
def executor(request):
    if request.param == "local":
        return Local(jobs=2)
    request.getfixturevalue("slurm")
    return Slurm(jobs=2)


def stored(rig, member):
    return list(read_result(rig.result(member)).series["Q"].values)


def python_object(function):
    class Closure(Simulator):
        def simulate(self, run):
            return Result({"Q": Series(run.request.series["Q"], np.full(3, function(run)))})

    return Closure()


def test_paths_stay_text(tmp_path, executor, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Rig(tmp_path, HOSTILE) as rig:
        rig.plan({"1": ["crash"]})
        failures = rig.simulate(executor.model_copy(update={"retries": 0}), [0, 1])
        assert failures[0] is None
        assert stored(rig, 0) == model.responses(0, 1)
        assert "the solver diverged" in (rig.out / failures[1].log).read_text()
        assert set(tmp_path.iterdir()) == {rig.case, rig.out, rig.control}
        assert not list(tmp_path.rglob("hit"))


def assert_scaled(study):
    arrays = read_arrays(study / "iterations/1/ensemble.nc")[0]
    np.testing.assert_allclose(arrays["series/wells"][:, 0], 10 * arrays["scalars"][:, 0] + 0.5)


def test_simulator_from_a_plugin_file(rig, executor):
    (rig.case / "beside.py").write_text("FACTOR = 10")
    (rig.case / "plugin.py").write_text(SCALED + AS_PLUGIN)
    rig.configure(plugins=["plugin.py"], simulator={"use": "scaled", "offset": 0.5}, **SMALL)
    seismatch.run(rig.case, rig.out, executor=executor, report=False)
    assert_scaled(rig.out)


def test_simulator_passed_as_an_object_by_a_script(rig, executor):
    rig.configure(executor={"use": type(executor).__name__.lower()}, **SMALL)
    (script := rig.case / "script.py").write_text(SCALED + AS_SCRIPT)
    finish(rig.start(rig.case, rig.out, program=[script]))
    assert_scaled(rig.out)
    assert not list(rig.out.rglob("*.pickle"))


def test_an_object_that_cannot_travel_is_refused(rig):
    lock = threading.Lock()
    with pytest.raises(InputError, match="Closure cannot be sent to a worker"):
        rig.simulate(Local(), [0], python_object(lambda run: lock.locked()), None)


def test_whatever_python_code_does_it_fails_one_member(rig):
    def misbehave(run):
        actions = [os.abort, lambda: os._exit(0), lambda: 1 / 0, lambda: exit(3), lambda: 1.0]
        return actions[run.member]()

    failures = rig.simulate(Local(retries=0), range(5), python_object(misbehave), None)
    for member, reason in enumerate(
        ["signal 6", "status 0 and no result", "ZeroDivisionError", "SystemExit"]
    ):
        assert reason in failures[member].reason
    assert "in misbehave" in (rig.out / failures[2].log).read_text()
    assert failures[4] is None


def test_trouble_that_is_no_members_fault_stops_the_study(rig):
    def no_licence(run):
        raise StudyError("the licence server is down")

    with pytest.raises(StudyError, match="the licence server is down"):
        rig.simulate(Local(), [0], python_object(no_licence), None)


def test_no_more_than_jobs_run_at_once(rig):
    def company(run):
        return len(list(run.folder.parent.glob("*.job")))

    rig.simulate(Local(jobs=3), range(12), python_object(company), None)
    assert max(stored(rig, member)[0] for member in range(12)) == 3


def test_a_killed_worker_is_retried_and_its_program_ended(rig):
    def kill_worker():
        first = until(rig.starts)[0]
        psutil.Process(int(first.pid)).parent().parent().send_signal(signal.SIGKILL)

    rig.plan({"0": ["daemon hang", ""]})
    (killer := threading.Thread(target=kill_worker)).start()
    assert rig.simulate(Local(), [0]) == {0: None}
    killer.join()
    assert len(rig.starts()) == 2
    assert not rig.processes()


def test_foreign_files_beside_the_runs_survive(rig):
    for name in ("logs", "runs/mine.job", "runs/iteration-0-member-0"):
        (rig.out / name).mkdir(parents=True)
    (rig.out / "runs/mine.job/ticket.json").write_text("{}")
    before = contents(rig.out)
    rig.simulate(Local(), [0])
    rig.result(0).unlink()
    assert contents(rig.out) == before
