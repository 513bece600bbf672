"""What amplitudes cost at Norne's size, and the memory that a large cube takes. All data are synthetic.

    python tests/benchmarks/speed_seismic.py [--gigabytes 2]

Times are CPU seconds on one thread. The cube is written to a temporary folder.
"""

import argparse
import struct
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from seismatch.api import ColumnMap, Grid, Model
from seismatch.data.reading import read_data_set
from seismatch_adapters.observations import cubes
from seismatch_adapters.observations.seismic import Seismic
from seismatch_plugins.seismic_models.traces import Amplitude

DATES = np.array(["2001-07-16", "2003-08-12", "2004-08-01", "2006-08-01"], "datetime64[s]")
SHALE = {"vp": 2750, "vs": 1300, "density": 2350}
WINDOW = {"top": {"shift": -20}, "base": {"shift": 160}}
ORIGIN, SAMPLES, BIN = np.array([455_000, 7_318_000]), 1000, 25


def grid_like_norne():
    """46 × 112 × 22 cells, of which about 45,000 are active, in ragged columns."""
    box = Grid.regular((46, 112, 22), (80, 80, 9), top=2500)
    i, j, k = box.ijk.T
    active = (np.hypot((i - 22.5) / 17, (j - 55.5) / 44) < 1) & (k != 3)
    active &= np.random.default_rng(0).random(box.size) > 0.08 * (k > 0)
    centres = box.centres + np.append(ORIGIN + 2000, 0) + np.outer(i, (0, 0, 2))
    return Grid(active.reshape(box.active.shape), centres[active], box.thickness[active])


def stated(folder, grid):
    positions = ColumnMap.of(grid).positions
    rows = np.column_stack([positions, 2100 + (positions[:, 0] - ORIGIN[0]) / 50])
    np.savetxt(folder / "top.csv", rows, "%.2f", ",", header="x,y,value", comments="")
    return {"attribute": "amplitude", "error": 1, "tie": {"horizon": folder / "top.csv"}, "window": WINDOW}


def time_a_member(grid, settings):
    rng = np.random.default_rng(0)
    rock = {name: value * rng.uniform(0.9, 1.2, (len(DATES), grid.size)) for name, value in SHALE.items()}
    surveys = [{"date": str(date)} for date in DATES]
    forms = {
        "samples in time": {},
        "RMS maps": {"window": WINDOW | {"statistic": "rms"}},
        "cells in depth": {"window": None, "tie": None},
    }
    for name, form in forms.items():
        reader = Seismic(**settings | form, surveys=surveys)
        models = [Amplitude(above=SHALE, frequency=30, angles=each) for each in ([5, 10, 15], [25, 30, 35])]
        stacks = [read_data_set("stack", reader, Model(grid), True, None, each)[0] for each in models]
        seconds = []
        for _ in range(2):
            start = time.process_time()
            for each in stacks:
                each.predict(DATES, rock)
            seconds.append(time.process_time() - start)
        print(f"{name}: {seconds[-1]:.2f} s for two stacks and four surveys on {grid.size:,} cells")


def write_cube(path, side):
    head = bytearray(3600)
    for byte, value in {3217: 4000, 3221: SAMPLES, 3225: 5}.items():
        struct.pack_into(">H", head, byte - 1, value)
    line = np.zeros((side, 60 + SAMPLES), ">i4")
    line[:, 60:] = np.random.default_rng(0).standard_normal((side, SAMPLES)).astype(">f4").view(">i4")
    line[:, 45] = ORIGIN[0] + BIN * np.arange(side)
    with path.open("wb") as file:
        file.write(head)
        for number in range(side):
            line[:, 46] = ORIGIN[1] + BIN * number
            line.tofile(file)


def read_a_cube(folder, grid, settings, gigabytes):
    side = int(np.ceil(np.sqrt(gigabytes * 1e9 / (240 + 4 * SAMPLES))))
    write_cube(path := folder / "cube.segy", side)
    surveys = [{"date": str(DATES[0]), "file": path}]
    reader = Seismic(**settings, surveys=surveys, polarity="increase_is_peak")
    read, counts = cubes._read, []
    cubes._read = lambda file, numbers, blank: counts.append(len(numbers)) or read(file, numbers, blank)
    before, start = psutil.Process().memory_info().rss, time.process_time()
    tracemalloc.start()
    values = reader.read(Model(grid), synthetic=False).surveys[0].values
    peak, grown = tracemalloc.get_traced_memory()[1], psutil.Process().memory_info().rss - before
    print(
        f"a cube of {path.stat().st_size / 1e9:.2f} GB: {time.process_time() - start:.1f} s, "
        f"a peak of {peak / 1e6:.0f} MB allocated and {grown / 1e6:.0f} MB more resident, "
        f"the samples of {sum(counts):,} of {side**2:,} traces, {np.isfinite(values).mean():.0%} covered"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        norne = grid_like_norne()
        case = stated(Path(scratch), norne)
        time_a_member(norne, case)
        read_a_cube(Path(scratch), norne, case, parser.parse_args().gigabytes)
