"""How close the updaters come to the Bayesian answer. All data are synthetic.

    PYTHONPATH=tests python -m benchmarks.accuracy [PART ...] [--out DIR] [--jobs N] [--seeds ...]

The same command resumes. The default updater was tuned on seeds below 100.
"""

import argparse
import json
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import linear, scalars, waterflood
from benchmarks.accuracy.peers import ABLATIONS, ROUNDS, WAVES, settings_of
from seismatch.store.files import write_json

METHODS = ("default", "rlm_mac", "AdaptiveESMDA")
VARIOGRAMS = ("gaussian", "exponential")
TRUTHS = 30
LINEAR = {
    "wells": (["wells"], "exponential", {}),
    "wells with no place": (["wells"], "gaussian", {"placed": False}),
    "survey": (["survey"], "exponential", {}),
    "both": (["wells", "survey"], "gaussian", {}),
}


def rows_of(part, seeds):
    """Each row of a table, as its problem, its setting and its method, with the seeds that it is run on."""
    rows = {
        "five_spot": [("five_spot", "gaussian", "reference"), *product(["five_spot"], VARIOGRAMS, METHODS)],
        "wavelets": [("five_spot", "exponential", "default, wavelets")],
        "volumes": [("five_spot", "gaussian", "default")],
        "linear": product(LINEAR, linear.ERRORS, METHODS),
        "channels": product(["channels"], ("100", "30"), METHODS),
        "scalars": product(["scalars"], scalars.PROBLEMS, METHODS),
        "ablations": product(["five_spot"], ["exponential"], ["default", *ABLATIONS]),
        "waves": product(["scalars"], ("sealing fault", "cubic"), ["default", *WAVES]),
        "rounds": product(["facies"], ["40"], ["default", *ROUNDS]),
    }[part]
    return [(row, range(seeds[0], seeds[0] + TRUTHS) if part == "volumes" else seeds) for row in rows]


def measured(out, row, seed):
    (problem, setting, method), folder = row, out / ", ".join([*row, str(seed)])
    result = folder.with_name(f"{folder.name}.json")
    if not result.exists():
        with threadpool_limits(1):
            if method == "reference":
                found = waterflood.reference(folder, seed)
            elif problem == "five_spot":
                found = waterflood.scores(folder, setting, seed, settings_of(method))
            elif problem == "channels":
                found = waterflood.channel_scores(folder, int(setting), seed, settings_of(method))
            elif problem == "facies":
                found = waterflood.facies_scores(folder, int(setting), seed, settings_of(method))
            elif problem == "scalars":
                found = scalars.scores(folder, setting, seed, settings_of(method))
            else:
                kinds, variogram, simulator = LINEAR[problem]
                found = linear.scores(
                    folder, kinds, setting, variogram, seed, settings_of(method), **simulator
                )
        write_json(result, found)
        shutil.rmtree(folder)
    return json.loads(result.read_text())


def line(row, results):
    """Means over the seeds. For scalars and channels, their range follows in brackets."""
    cells = []
    for figure in results[0]:
        values = np.array([result[figure] for result in results])
        worst = f" ({values.min():.2f} to {values.max():.2f})" * (row[0] in ("scalars", "channels"))
        cells.append(f"{figure} {' / '.join(f'{value:.3f}' for value in values.mean(axis=0))}{worst}")
    return f"{', '.join(row)}, {len(results)} seeds: {'; '.join(cells)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = [
        "five_spot",
        "wavelets",
        "volumes",
        "linear",
        "channels",
        "scalars",
        "ablations",
        "waves",
        "rounds",
    ]
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--out", type=Path, default=Path("studies/accuracy"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seeds", type=int, nargs="+", default=[401, 402, 403, 404, 405])
    parser.add_argument("--methods", nargs="+", help="Only these rows, such as default.")
    options = parser.parse_args()
    rows = [row for part in options.parts for row in rows_of(part, options.seeds)]
    with ProcessPoolExecutor(options.jobs) as pool:
        for row, seeds in (each for each in rows if not options.methods or each[0][2] in options.methods):
            print(
                line(row, list(pool.map(measured, [options.out] * len(seeds), [row] * len(seeds), seeds))),
                flush=True,
            )
