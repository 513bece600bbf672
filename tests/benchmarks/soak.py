"""Kills a study at random moments, and checks that it ends bit for bit the same and loses no stored run.

    python tests/benchmarks/soak.py --kills 1000 [--workers] [--seed 0]

The study is a synthetic twin with a field, a scalar, wells and surveys, on the default components. Some
runs fail, so that steps are shortened and a member is dropped. Each start is a fork of this process, which
spares the imports, and gets SIGKILL after a time that is uniformly random. A study that ends
is compared with the undisturbed one, and a new one begins.
"""

import argparse
import os
import random
import shutil
import signal
import tempfile
import time
import traceback
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import seismatch
from seismatch.api import Grid, Model, Result, Series, SimulationError, Simulator
from seismatch.store.files import read_arrays

DATES = np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "datetime64[s]")
MEMBERS = 12
WINDOW = 0.6  # Of the length of an undisturbed study. A longer one gives fewer kills for the same work.


class Tank(Simulator):
    """Cells fill with water and lose pressure, the faster the lower their porosity."""

    in_process = True

    def describe(self):
        states = frozenset({"porosity", "pressure", "water_saturation"})
        return Model(Grid.regular((6, 6, 1), top=2000.0), states=states)

    def simulate(self, run):
        porosity = run.inputs["PORO"]
        # By the inputs alone, so that every start sees the same failures.
        if run.member == 2 or (run.member != "truth" and int(1e6 * porosity[0]) % 7 == 0):
            raise SimulationError("diverged", retry=False)
        years = np.arange(3)[:, None] / porosity
        states = {
            "porosity": porosity,
            "pressure": 250e5 - 5e5 * years,
            "water_saturation": 0.2 + 0.02 * years,
        }
        rate = run.inputs["RATE"] * np.exp(-0.02 * years[:, :12].mean(axis=1))
        return Result({"WOPR:P1": Series(DATES, rate)}, states)


class TankInWorkers(Tank):
    in_process = False


@dataclass
class Tally:
    kills: int = 0
    studies: int = 0
    runs_checked: int = 0


def case(workers):
    dates = [str(date) for date in DATES]
    porosity = {"mean": 0.25, "std": 0.03, "range": [3, 3, 0], "min": 0.1, "max": 0.39}
    return {
        "seed": 1,
        "ensemble_size": MEMBERS,
        "simulator": TankInWorkers() if workers else Tank(),
        "parameters": {
            "PORO": {"use": "gaussian_field", **porosity},
            "RATE": {"use": "lognormal", "median": 100, "std": 0.3},
        },
        "observations": {
            "wells": {"use": "planned", "keys": ["WOPR:P1"], "dates": dates, "error": 2},
            "seismic": {"use": "seismic", "error": 80_000, "surveys": [{"date": date} for date in dates]},
        },
        "rock_physics": "soft_sand",
        "updater": {"max_iterations": 3},
        "executor": {"jobs": 2},
        "twin": {"data": ["wells", "seismic"], "rock_physics": "soft_sand"},
    }


def answer(folder):
    files = [*folder.glob("*.nc"), *folder.glob("iterations/*/*.nc"), *folder.glob("simulations/*.nc")]
    arrays = {
        (f.relative_to(folder), name): a.tobytes() for f in files for name, a in read_arrays(f)[0].items()
    }
    summary = seismatch.Study(folder).summary
    return arrays, summary | {"failed": [{**failure, "log": None} for failure in summary["failed"]]}


def stored_runs(folder):
    """A run that was made again would be another file."""
    return {
        (path.name, path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("simulations/*.nc")
    }


def start(written, folder, seconds):
    """Whether it was killed, that long after its start."""
    if (child := os.fork()) == 0:
        try:
            seismatch.run(written, folder, report=False)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    deadline = time.monotonic() + seconds
    while (ended := os.waitpid(child, os.WNOHANG))[0] == 0 and time.monotonic() < deadline:
        time.sleep(0.001)
    if ended[0] == 0:
        os.kill(child, signal.SIGKILL)
        ended = os.waitpid(child, 0)
    code = os.waitstatus_to_exitcode(ended[1])
    assert code in (0, -signal.SIGKILL), f"a start ended with status {code}"
    return code != 0


def soak(root, kills, seed=0, workers=False):
    written, rng, tally = case(workers), random.Random(seed), Tally()
    with threadpool_limits(1):
        summary = seismatch.run(written, root / "undisturbed", report=False).summary
        assert any("shortened" in each for each in summary["iterations"]), "no step was shortened"
        expected, started = answer(root / "undisturbed"), time.monotonic()
        start(written, root / "timed", np.inf)
        window, folder = WINDOW * (time.monotonic() - started), root / "killed"
        while tally.kills < kills:
            stored, killed = set(), True
            while killed:
                killed = start(written, folder, rng.uniform(0, window) if tally.kills < kills else np.inf)
                tally.kills, tally.runs_checked = tally.kills + killed, tally.runs_checked + len(stored)
                before, stored = stored, stored_runs(folder)
                assert before <= stored, f"kill {tally.kills} lost {sorted(before - stored)}"
            assert answer(folder) == expected, f"the study that ended after kill {tally.kills} differs"
            shutil.rmtree(folder)
            tally.studies += 1
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", action="store_true", help="a process for each run, which is slower")
    arguments, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        done = soak(Path(scratch), arguments.kills, arguments.seed, arguments.workers)
    print(
        f"{done.kills} kills in {done.studies} studies, all bit-identical; no stored run was lost in "
        f"{done.runs_checked} checks; {time.monotonic() - began:.0f} s"
    )
