"""Prints the time, memory, disk and wavelet count of a stored study.

python tests/benchmarks/norne_figures.py STUDY [LOG]

LOG holds the output of `/usr/bin/time -v seismatch run ...`, and defaults to STUDY.log.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np

from seismatch.store.files import read_arrays

MB = 1e6
TIMED = ("Elapsed (wall clock) time", "User time", "System time", "Maximum resident set size")


def size(*paths):
    return sum(file.stat().st_size for path in paths for file in (path, *path.rglob("*")) if file.is_file())


def spread(values):
    return f"median {np.median(values):.3g}, from {min(values):.3g} to {max(values):.3g}"


def main(study, log=None):
    study = Path(study)
    summary = json.loads((study / "summary.json").read_text())
    print(
        f"status: {summary['status']}, {summary['simulations']} simulations, {len(summary['failed'])} failed"
    )
    for number, iteration in enumerate(summary["iterations"]):
        mismatch = ", ".join(f"{name} {value:.3g}" for name, value in iteration["mismatch"].items())
        print(f"iteration {number}: {iteration['members']} members, mismatch {mismatch}")

    results = sorted(study.glob("simulations/*.nc"))
    runs = [read_arrays(file, ())[1] for file in results]
    print(f"a run, of {len(runs)} stored")
    print(f"  minutes of CPU:    {spread([run['cpu_seconds'] / 60 for run in runs])}")
    print(f"  minutes elapsed:   {spread([run['seconds'] / 60 for run in runs])}")
    print(f"  peak memory in MB: {spread([run['peak_memory_bytes'] / MB for run in runs])}")
    print(f"  stored MB:         {spread([size(file) / MB for file in results])}")
    parts = ", ".join(f"{part.name} {size(part) / MB:,.1f}" for part in sorted(study.iterdir()))
    print(f"disk in MB: {size(study) / MB:,.1f} ({parts})")

    arrays, about = read_arrays(study / "data.nc")
    for name, series in about["series"].items():
        print(f"{name}: {len(series['keys']):,} data")
    for name, surveys in about["surveys"].items():
        values, kept = np.isfinite(arrays[f"surveys/{name}/values"]).sum(), surveys["coefficients"]
        print(f"{name}: {values:,} values reduced to {sum(kept):,} coefficients {kept}")

    log = Path(log or f"{study}.log")
    if log.exists():
        print("the whole command, where memory is that of its largest process")
        for line in re.findall(
            rf"^\s*((?:{'|'.join(map(re.escape, TIMED))}).*)", log.read_text(), re.MULTILINE
        ):
            print(f"  {line}")


if __name__ == "__main__":
    main(*sys.argv[1:])
