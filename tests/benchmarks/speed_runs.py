"""What the framework adds to each run, and how soon the command line answers.

python tests/benchmarks/speed_runs.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import yaml

import seismatch

PROGRAM = ["sh", "-c", "printf 'key,date,value\\nQ,2020-01-01,%s\\n' \"$SEISMATCH_MEMBER\" >responses.csv"]
FEW, MANY = 10, 160


def clocks():
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return time.perf_counter(), sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(function, *arguments, **options):
    """Wall and CPU seconds."""
    before = clocks()
    function(*arguments, **options)
    return [after - start for after, start in zip(clocks(), before, strict=True)]


def study(folder, members):
    """Runs, wall seconds and CPU seconds of a whole study with one run at a time."""
    case = {
        "seed": 1,
        "ensemble_size": members,
        "simulator": {"use": "command", "run": PROGRAM},
        "parameters": {"A": {"use": "normal", "mean": 0, "std": 1}},
        "observations": {"wells": {"use": "table", "file": "observations.csv"}},
        "updater": {"use": "es_mda", "steps": 1},
        "localization": {"use": "none"},
        "executor": {"use": "local", "jobs": 1},
    }
    (folder / "case.yaml").write_text(yaml.safe_dump(case))
    (folder / "observations.csv").write_text("key,date,value,error\nQ,2020-01-01,5,10\n")
    out = Path(tempfile.mkdtemp(dir=folder))
    seconds = timed(seismatch.run, folder, out=out)
    return len(list(out.glob("simulations/*.nc"))), *seconds


def figures():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study(folder, FEW)
        # The difference between two sizes leaves out what a study pays once: imports and the report.
        runs, wall, cpu = (
            many - few for few, many in zip(study(folder, FEW), study(folder, MANY), strict=True)
        )
        bare = [timed(subprocess.run, PROGRAM, cwd=folder, check=True) for _ in range(50)]
    bare_wall, bare_cpu = (median(seconds) for seconds in zip(*bare, strict=True))

    def start_up(*command):
        return median(timed(subprocess.run, command, check=True, capture_output=True)[0] for _ in range(5))

    return [
        (
            "Overhead per run, ms",
            1000 * (wall / runs - bare_wall),
            f"over a bare run of {1000 * bare_wall:.1f} ms; "
            f"{1000 * (cpu / runs - bare_cpu):.1f} ms of it is CPU; target under 30",
        ),
        (
            "seismatch --help, s",
            start_up(Path(sys.executable).with_name("seismatch"), "--help"),
            f"Python alone starts in {start_up(sys.executable, '-c', ''):.2f} s; target 0.5",
        ),
    ]


if __name__ == "__main__":
    for name, value, comparison in figures():
        print(f"{name}: {value:.3g} ({comparison})")
