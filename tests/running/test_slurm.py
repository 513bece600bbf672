"""The Slurm executor on a real one-node Slurm. Outages and site limits are played by wrappers."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from running.harness import until
from seismatch.api import InputError, StudyError
from seismatch_adapters.executors.slurm import Slurm


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def wrap(tmp_path, monkeypatch):
    """Puts a script in front of a Slurm command. In it, $real is the command and $n counts its calls."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def wrap(name, body):
        count = 'echo >>"$0.calls"; n=$(wc -l <"$0.calls")'
        (folder / name).write_text(
            f'#!/bin/sh\nreal={shutil.which(name)}\n{count}\n{body}\nexec $real "$@"\n'
        )
        (folder / name).chmod(0o755)

    return wrap


def test_settings_reach_slurm_and_the_queue_is_capped(rig, slurm):
    settings = {"partition": "short", "account": 1234, "time": "0:04:00", "memory": "300 MB", "cores": 2}
    executor = Slurm.model_validate({**settings, "jobs": 1, "sbatch": ["--comment=two words"]})
    rig.plan({"all": ["hang"]})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(rig.simulate, executor, [0, 1])
        job = until(rig.starts)[0].job
        queue, shown = ask("squeue", "--noheader", "--format=%i"), ask("scontrol", "show", "job", job)
        rig.open_gate()
    assert running.result() == {0: None, 1: None}
    assert queue.split() == [job]
    wanted = (
        "Partition=short,Account=1234,TimeLimit=00:04:00,MinMemoryNode=300M,CPUs/Task=2,Comment=two words"
    )
    assert [setting for setting in wanted.split(",") if setting not in shown] == []


def test_a_job_that_is_killed_for_good_fails_its_member(rig, slurm):
    rig.plan({"all": ["hang"]})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(rig.simulate, Slurm(retries=0), [0, 1])
        until(lambda: len(rig.starts()) == 2)
        ask("scancel", rig.starts(0)[0].job)
        ask("scancel", "--signal=KILL", "--full", rig.starts(1)[0].job)
    assert [("Slurm job" in failure.reason) for failure in running.result().values()] == [True, True]
    until(lambda: not rig.processes())


def test_a_held_job_is_no_hang(rig, slurm):
    failures = rig.simulate(Slurm(sbatch=["--hold"], patience=0.5, retries=0), [0])
    assert "stuck" in failures[0].reason
    assert not ask("squeue", "--noheader")


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"partition": "nowhere"}, InputError, "nowhere"),
        ({"memory": "9T"}, InputError, "Memory"),
        ({"sbatch": ["--nonsense"]}, InputError, "nonsense"),
        ({"partition": "short", "time": 60}, StudyError, "cannot start a job.*Partition"),
    ],
)
def test_jobs_that_could_never_start_stop_the_study(rig, slurm, settings, error, cause):
    with pytest.raises(error, match=cause):
        rig.simulate(Slurm(**settings), [0])
    assert not ask("squeue", "--noheader")


def test_outages_and_site_limits_neither_fail_nor_repeat_a_run(rig, slurm, wrap):
    wrap(
        "sbatch",
        """
        [ $n = 1 ] && { $real "$@"; echo "Socket timed out on send/recv operation" >&2; exit 1; }
        [ $n = 2 ] && { echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1; }""",
    )
    wrap("squeue", '[ $((n % 3)) = 1 ] && { echo "Unable to contact slurm controller" >&2; exit 1; }')
    assert rig.simulate(Slurm(retries=0), [0, 1]) == {0: None, 1: None}
    assert len(rig.starts()) == 2


def test_every_passing_refusal_is_waited_out(rig, slurm, wrap):
    refusals = [
        "Communication connection failure",
        "Zero Bytes were transmitted or received",
        "Slurm backup controller in standby mode",
        "Unexpected message received",
        "Rate limit exceeded, please retry momentarily",
        "Required partition not available (inactive or drain)",
        "A message of this site's own",
    ]
    lines = (f'[ $n = {n} ] && {{ echo "{text}" >&2; exit 1; }}' for n, text in enumerate(refusals, 1))
    wrap("sbatch", "\n".join(lines))
    assert rig.simulate(Slurm(retries=0), [0]) == {0: None}
    assert len(rig.starts()) == 1


def test_settings_that_slurm_has_accepted_are_not_blamed_later(rig, slurm, wrap):
    wrap("sbatch", '[ $n = 2 ] && { echo "Requested node configuration is not available" >&2; exit 1; }')
    assert rig.simulate(Slurm(retries=0), [0, 1]) == {0: None, 1: None}


def test_a_job_that_waits_for_its_turn_is_never_cancelled(rig, slurm, wrap):
    reasons = ["QOSUsageThreshold", "ReqNodeNotAvail, UnavailableNodes:household1", "QOSMaxJobsPerUserLimit"]
    lines = (
        f'[ $n -le {2 * n} ] && {{ $real "$@" | sed -E "s/[A-Z]+[|][^|]*$/PENDING|{reason}/"; exit; }}'
        for n, reason in enumerate(reasons, 1)
    )
    wrap("squeue", "\n".join(lines))
    wrap("scancel", f'touch "{rig.control}/cancelled"')
    assert rig.simulate(Slurm(retries=0, patience=0.2), [0]) == {0: None}
    assert not (rig.control / "cancelled").exists()


def test_jobs_are_followed_to_the_cluster_that_the_environment_names(rig, slurm, wrap, monkeypatch):
    monkeypatch.setenv("SBATCH_CLUSTERS", "other")
    wrap("sbatch", "unset SBATCH_CLUSTERS")
    wrap("squeue", '[ "$6" = --clusters=other ] && echo "CLUSTER: other" && $real $1 $2 $3 $4 $5; exit 0')
    assert rig.simulate(Slurm(retries=0, disk_lag=0), [0]) == {0: None}


def test_a_lasting_outage_stops_the_study(rig, slurm, wrap):
    for name in ("sbatch", "squeue"):
        wrap(name, 'echo "Unable to contact slurm controller" >&2; exit 1')
    with pytest.raises(StudyError, match="has not answered"):
        rig.simulate(Slurm(patience=0.2), [0])


def test_a_node_that_lacks_the_folder_is_named_as_the_cause(rig, slurm, wrap):
    wrap("sbatch", "sed 's|/logs/|/absent/|' | $real \"$@\"; exit")
    assert "do the nodes see the study's folder" in rig.simulate(Slurm(retries=0), [0])[0].reason


def test_a_machine_without_slurm_says_so(rig, monkeypatch):
    monkeypatch.setenv("PATH", str(rig.case))
    with pytest.raises(InputError, match="needs sbatch"):
        rig.simulate(Slurm(), [0])


@pytest.mark.parametrize(
    ("settings", "advice"),
    [({"time": "2h"}, "minutes"), ({"memory": 4}, "unit"), ({"sbatch": ["--array=1-9"]}, "lose track")],
)
def test_doubtful_settings_are_refused(settings, advice):
    with pytest.raises(ValidationError, match=advice):
        Slurm.model_validate(settings)
