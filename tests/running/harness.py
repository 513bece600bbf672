"""A case around model.py, and the means to run it, disturb it and see what happened."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter, namedtuple
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import numpy as np
import psutil
import yaml

from running import model
from seismatch.api import Request
from seismatch.runs.external import ExternalRuns
from seismatch.runs.tasks import Task, Workload
from seismatch.store.files import read_arrays
from seismatch_adapters.command.simulator import Command

HOSTILE = 'it\'s a "b" $(touch hit) `touch hit` 100%j %s \\ é ø [x]*;#'
REQUEST = Request({"Q": np.array(model.DATES, "datetime64[s]")})
MARK = "SEISMATCH_TEST_RIG"
PATIENCE = 120

Start = namedtuple("Start", "member iteration a b pid job")


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Rig:
    def __init__(self, root, name="case"):
        self.case, self.out, self.control = root / name, root / f"{name} study", root / f"{name} control"
        self.python, self.out_as_given = [sys.executable], None
        self._mark = uuid4().hex
        for folder in (self.case, self.control):
            folder.mkdir()
        for file in ("ledger", "gate", "daemons"):
            (self.control / file).touch()
        self.plan({})
        shutil.copy(model.__file__, self.case)
        self.command = [sys.executable, "-IS", "{case}/model.py", str(self.control)]
        self.observe(model.responses(0.8, -0.5))
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()

    def configure(self, **changes):
        case = {
            "seed": 1,
            "ensemble_size": 6,
            "simulator": {"use": "command", "run": self.command},
            "parameters": {name: {"use": "normal", "mean": 0, "std": 1} for name in "AB"},
            "observations": {"wells": {"use": "table", "file": "observations.csv"}},
            "updater": {"use": "es_mda", "steps": 2},
            "localization": {"use": "none"},
            "executor": {"use": "local", "jobs": 2},
        }
        case |= changes
        # The ledger is to show the study's own runs. test_staleness.py has the repeated one.
        case["executor"] = {"repeat_check": False, **case["executor"]}
        (self.case / "case.yaml").write_text(yaml.safe_dump(case))

    def observe(self, values, more=""):
        rows = [f"Q,{date},{value},0.2\n" for date, value in zip(model.DATES, values, strict=True)]
        (self.case / "observations.csv").write_text("".join(["key,date,value,error\n", *rows, more]))

    def plan(self, actions):
        (self.control / "plan.json").write_text(json.dumps(actions))

    def open_gate(self):
        """Lets the runs that hang go on."""
        (self.control / "gate").write_text("open")

    def starts(self, member=None):
        every = [Start(*line.split()) for line in (self.control / "ledger").read_text().splitlines()]
        return [start for start in every if member is None or start.member == str(member)]

    def repeats(self):
        """Runs that started more than once, and how many times more."""
        return +Counter({run: n - 1 for run, n in Counter(start[:4] for start in self.starts()).items()})

    def daemons(self):
        return (self.control / "daemons").read_text().split()

    def processes(self):
        """Everything alive that descends from this rig's drivers, on Slurm too."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(MARK) == self._mark:
                    found.append(process)
        return found

    def simulate(self, executor, members, simulator=None, source="seismatch_adapters.command"):
        """Without a study. Member n gets A = n and B = 1. Returns each member's failure, or None."""
        simulator = simulator or Command.model_validate({"run": self.command}, context={"case": self.case})
        self.out.mkdir(exist_ok=True)
        tasks = [Task(str(n), n, 0, lambda n=n: {"A": n, "B": 1.0}, self.result(n)) for n in members]
        workload = Workload(simulator, source, REQUEST, 0, self.out / "shared")
        with patch.dict(os.environ, {MARK: self._mark}), ExternalRuns(self.out, executor) as runs:
            return {task.member: failure for task, failure in runs.run(workload, tasks)}

    def result(self, member):
        return self.out / f"{member}.nc"

    def start(self, *arguments, program=("-m", "seismatch"), **options):
        """The command line, as the leader of a process group, like a shell's foreground job."""
        return subprocess.Popen(
            [*self.python, *program, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=self.control,
            env={**os.environ, MARK: self._mark, "COLUMNS": "1000"},
            start_new_session=True,
            **options,
        )

    def start_run(self, *arguments, **options):
        return self.start("run", self.case, "--out", self.out_as_given or self.out, *arguments, **options)

    def cli(self, *arguments, status=0):
        return finish(self.start(*arguments), status)

    def run(self, *arguments, status=0):
        return finish(self.start_run(*arguments), status)

    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def answer(self):
        """Every stored array, bit for bit, and the summary without the names of logs."""
        files = [self.out / "data.nc", *self.out.glob("iterations/*/*.nc")]
        arrays = {
            f"{file.relative_to(self.out)} {name}": array.tobytes()
            for file in files
            for name, array in read_arrays(file)[0].items()
        }
        summary = self.summary()
        failed = [{**failure, "log": (self.out / failure["log"]).is_file()} for failure in summary["failed"]]
        return {**arrays, **summary, "failed": failed}

    def finished_runs(self):
        return len([*self.out.glob("simulations/*.nc"), *self.out.glob("failures/*.json")])


def finish(driver, status=0):
    said = driver.communicate(timeout=PATIENCE)[0]
    assert driver.returncode == status, said
    assert "Traceback" not in said, said
    return said


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}
