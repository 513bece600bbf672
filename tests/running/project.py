"""A one-parameter case on disk, whose model a test writes, and the command line inside this process."""

import shlex
import statistics
from collections import namedtuple
from textwrap import indent

import yaml
from typer.testing import CliRunner

import seismatch
from seismatch.cli.commands import app

Answer = namedtuple("Answer", "status text")
PLUGIN = """\
import os, time
from pathlib import Path
import numpy as np
from seismatch.api import Result, Series, SimulationError, Simulator, StudyError, hookimpl
{imports}
HERE = Path(__file__).parent

class Model(Simulator):
    in_process = {in_process}
    days: int = 2
    limit: float = 99
    token: str = ""

    def simulate(self, run):
        a = y = run.inputs["A"]
{body}
        times = np.datetime64("2001-01-01", "s") + np.arange(self.days) * np.timedelta64(1, "D")
        return Result({{"Y": Series(times, np.zeros(self.days) + y)}})
{more}
@hookimpl
def seismatch_simulators():
    return {{"model": Model}}
"""
NORMAL = {"use": "normal", "mean": 0, "std": 1}


def command(*arguments):
    """The exit status that `main` would give, and all that was printed."""
    result = CliRunner().invoke(app, list(map(str, arguments)))
    if isinstance(result.exception, seismatch.InputError | seismatch.StudyError):
        return Answer(2 if isinstance(result.exception, seismatch.InputError) else 1, str(result.exception))
    if result.exception:
        raise result.exception
    return Answer(0, result.stdout)


def advised(text):
    """The commands in what `run` printed, as arguments."""
    return [shlex.split(line)[1:] for line in text.splitlines() if line.startswith("  seismatch ")]


class Project:
    def __init__(self, root, body="", values=(1.0,), error=0.1, **keys):
        self.root, self.case, self.out = root, root / "my case", root / "study"
        self.case.mkdir(parents=True)
        self.model(body)
        self.observe(values, error)
        self.configure(**keys)

    def model(self, body="", imports="", more="", in_process=True):
        """`body` may change `y`, the response, which starts as the parameter `a`."""
        parts = {"body": indent(body, " " * 8), "more": indent(more, " " * 4)}
        self.write("model.py", PLUGIN.format(imports=imports, in_process=in_process, **parts))

    def observe(self, values, error):
        rows = [f"Y,2001-01-{day:02},{value},{error}\n" for day, value in enumerate(values, 1)]
        self.write("y.csv", "".join(["key,date,value,error\n", *rows]))

    def configure(self, **keys):
        case = {
            "seed": 1,
            "ensemble_size": 20,
            "plugins": ["model.py"],
            "simulator": {"use": "model"},
            "parameters": {"A": NORMAL},
            "observations": {"y": {"use": "table", "file": "y.csv"}},
            "updater": {"use": "es_mda", "steps": 1},
        }
        self.write("case.yaml", yaml.safe_dump({k: v for k, v in (case | keys).items() if v is not None}))

    def write(self, name, text):
        (path := self.case / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_text(text)
        return path

    def run(self, out=None, **options):
        return seismatch.run(self.case, self.root / out if out else self.out, report=False, **options)

    def cli(self, *arguments):
        return command("run", self.case, "--out", self.out, *arguments)

    def forecast(self, *arguments):
        return command("forecast", self.out, "--set", "simulator.days=5", *arguments)


def mean(study, name="A"):
    return statistics.fmean(study.scalars()[name])
