"""The Flow runs that each updater needs on the quickstart, to reach the published smoother's last mismatch.

    python tests/benchmarks/speed_updaters.py [DIR]

These are counts, so the machine need not be idle. The same command resumes.
"""

import sys
from pathlib import Path

import numpy as np

import seismatch

CASE = Path(__file__).parents[2] / "cases/quickstart"
UPDATERS = {
    "rlm_mac, published": {"use": "rlm_mac", "form": "published"},
    "rlm_mac": {"use": "rlm_mac", "max_iterations": 5},
    "es_mda, 4 steps": {"use": "es_mda", "steps": 4},
}


def history(study):
    for record in map(study.record, range(study.iterations)):
        scores = {
            key: np.mean([field[key] for field in record["truth"].values()]) for key in ("rmse", "coverage")
        }
        yield record["runs"], np.mean(list(record["summary"]["mismatch"].values())), scores


def figures(out="studies/updaters"):
    studies = []
    for index, updater in enumerate(UPDATERS.values()):
        donors = [study.path for study in studies]
        studies.append(
            seismatch.run(CASE, Path(out, str(index)), updater=updater, reuse=donors, report=False)
        )
    histories = [list(history(study)) for study in studies]
    published, goal, _ = histories[0][-1]
    found = []
    for name, steps in zip(UPDATERS, histories, strict=True):
        runs, mismatch, scores = next((step for step in steps if step[1] <= goal), steps[-1])
        outcome = (
            f"{1 - runs / published:.0%} fewer than published" if mismatch <= goal else "and it falls short"
        )
        note = f"mismatch {mismatch:.2f}, error {scores['rmse']:.2f}, coverage {scores['coverage']:.2f}"
        found.append((f"runs of {name} for a mismatch of {goal:.2f}", runs, f"{outcome}; {note}"))
    return found


if __name__ == "__main__":
    for name, value, note in figures(*sys.argv[1:]):
        print(f"{name}: {value} {note}")
