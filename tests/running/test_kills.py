"""SIGKILL at seeded random moments costs only the runs in flight, and changes no bit of the result."""

import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import seismatch
from running.harness import PATIENCE, until
from support import ROOT

DOOMED = Path(__file__).with_name("doomed.py")
KILLS, JOBS = 10, 2


@pytest.mark.parametrize("updater", [{"use": "es_mda", "steps": 2}, {"use": "rlm_mac", "max_iterations": 2}])
def test_killed_studies_resume_to_the_same_bits(rig, updater):
    rig.configure(updater=updater, ensemble_size=8)
    rig.plan({"1@0": ["nan"], "4@1": ["wild"]})
    seismatch.run(rig.case, rig.out)
    expected, needed = rig.answer(), len(rig.starts())
    report_size = (rig.out / "report.html").stat().st_size
    assert [failure["member"] for failure in expected["failed"] if failure["dropped"]] == [1, 4]
    rng, kills = random.Random(updater["use"]), []

    while len(kills) < KILLS:
        shutil.rmtree(rig.out)
        before, lost = len(rig.starts()), 0
        while True:
            moments = [
                ("seconds", rng.uniform(0, 1.2)),
                ("run", rng.randint(1, 20)),
                ("store", rng.randint(1, 8)),
            ]
            moment = moments[len(kills) % 3] if len(kills) < KILLS else ("never", 0)
            driver = rig.start_run(program=(DOOMED, *map(str, moment)))
            said = driver.communicate(timeout=PATIENCE)[0]
            if driver.returncode != -signal.SIGKILL:
                break
            kills.append(moment)
            until(lambda: not rig.processes())
            in_flight = len(rig.starts()) - before - rig.finished_runs() - lost
            assert 0 <= in_flight <= JOBS, kills
            lost += in_flight
        assert driver.returncode == 0, (kills, said)
        assert rig.answer() == expected, kills
        assert len(rig.starts()) - before == needed + lost, kills
        assert (rig.out / "report.html").stat().st_size == pytest.approx(report_size, rel=0.1)
        assert not list(rig.out.glob("runs/*.job"))


def test_a_short_soak_with_the_default_updater():
    soak = [sys.executable, ROOT / "tests/benchmarks/soak.py", "--kills", "20"]
    assert subprocess.run(soak, stdout=subprocess.PIPE, text=True, check=True).stdout.startswith("20 kills")
