"""Signals, rivals, orphans and a full disk, through the command line."""

import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

import seismatch
from running.harness import finish, until

HANGING = {"2@1": ["daemon hang", ""], "3@1": ["daemon hang", ""]}


def stuck_driver(rig):
    """With members 2 and 3 hanging in iteration 1."""
    rig.plan(HANGING)
    driver = rig.start_run()
    until(lambda: len(rig.daemons()) == 2 or driver.poll())
    return driver


def assert_resumed(rig, finished):
    assert rig.answer() == finished.answer()
    assert sorted(run[:2] for run in rig.repeats().elements()) == [("2", "1"), ("3", "1")]
    assert not rig.processes()


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_a_signal_stops_every_child(rig, finished, send, number):
    driver = stuck_driver(rig)
    send(driver.pid, number)
    driver.wait(30)
    assert not rig.processes()
    assert "the same command resumes" in finish(driver, 1)
    assert rig.summary()["status"] == "interrupted"
    seismatch.run(rig.case, rig.out, report=False)
    assert_resumed(rig, finished)


def test_a_running_study_shows_its_status_refuses_a_rival_and_leaves_no_orphans(rig, finished):
    driver = stuck_driver(rig)
    status = json.loads(rig.cli("status", rig.out, "--json"))
    assert (status["status"], len(status["iterations"]), status["runs_in_step"]) == ("running", 1, 2)
    assert "another seismatch" in rig.run(status=2)

    # As `killall -9` would: with nobody left to tidy up, the programs live on.
    ours = [p for p in rig.processes() if not any(word.endswith("model.py") for word in p.cmdline())]
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for process in ours:
            act(process)
    driver.wait()
    until(lambda: len(rig.processes()) == 4)
    assert rig.cli("status", rig.out).startswith("interrupted")
    rig.run()
    assert_resumed(rig, finished)
    driver.stdout.close()


@pytest.mark.parametrize(
    ("number", "changes"),
    [
        (signal.SIGTERM, {"executor": "local"}),
        (signal.SIGKILL, {"executor": "local"}),
        (signal.SIGKILL, {"seed": 2}),
    ],
)
def test_slurm_jobs_end_once_no_driver_wants_them(rig, slurm, number, changes):
    rig.configure(
        ensemble_size=2, updater={"use": "es_mda", "steps": 1}, executor={"use": "slurm", "jobs": 2}
    )
    rig.plan({"all": ["daemon hang"]})
    driver = rig.start_run()
    until(lambda: len(rig.daemons()) == 2 or driver.poll())
    driver.send_signal(number)
    finish(driver, 1 if number == signal.SIGTERM else -number)
    assert bool(rig.processes()) == (number == signal.SIGKILL)
    rig.plan({})
    seismatch.run(rig.case, rig.out, report=False, **changes)
    assert not rig.processes()
    assert rig.summary()["iterations"][1]["members"] == 2


def test_a_model_that_is_edited_meanwhile_stops_the_study(rig, finished):
    driver = stuck_driver(rig)
    original = (script := rig.case / "model.py").read_text()
    script.write_text(original.replace("a + b", "a - b"))
    rig.open_gate()
    assert "model.py changed while the study ran" in finish(driver, 1)
    script.write_text(original)
    seismatch.run(rig.case, rig.out, report=False)
    assert_resumed(rig, finished)


@pytest.fixture
def small_disk(rig):
    """A real file system of 2 MB as the study's folder, mounted where only our commands see it."""
    rig.out.mkdir()
    script = 'mount -t tmpfs -o size=2m none "$0" && echo mounted && read line'
    if not shutil.which("unshare"):
        pytest.skip("there is no unshare, to mount a small disk with")
    command = ["unshare", "--mount", "--map-root-user", "sh", "-c", script, rig.out]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system lets no user mount a small disk")
        rig.python = [
            "nsenter",
            f"--target={holder.pid}",
            "--user",
            "--mount",
            "--preserve-credentials",
            sys.executable,
        ]
        rig.out_as_given, rig.out = rig.out, type(rig.out)(f"/proc/{holder.pid}/root{rig.out}")
        yield


def test_a_full_disk_blames_no_member(rig, finished, small_disk):
    driver = stuck_driver(rig)
    with pytest.raises(OSError, match="No space"):
        (rig.out / "ballast").write_bytes(bytes(2**21))
    rig.open_gate()
    assert "No space left" in finish(driver, 1)
    assert not rig.processes()
    # Still full: this time it is the driver that cannot write.
    with pytest.raises(OSError, match="No space"):
        (rig.out / "more ballast").write_bytes(bytes(2**21))
    assert "No space left" in rig.run(status=1)
    (rig.out / "ballast").unlink()
    rig.run()
    assert_resumed(rig, finished)
