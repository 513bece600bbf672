"""Every treatment of model error, in every scenario of cases/five_spot. All data are synthetic.

    python tests/benchmarks/model_error.py [--out DIR] [--jobs N] [--seeds ...]
    python tests/benchmarks/model_error.py --flow        the ranking on OPM Flow, in cases/quickstart

The same command resumes. The defaults were tuned on seeds below 100, and on 101 and 301.
"""

import argparse
import json
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import seismatch
from seismatch.store.files import write_json

CASES = Path(__file__).parents[2] / "cases"
SCENARIOS = ("right", "frame", "fluids", "saturation")
NONE = {"residual": "none"}
TREATMENTS = {
    "default": {},
    "no correction": NONE,
    "published kernel": {"residual.form": "published"},
    "offset": {"residual": "offset"},
    "errors × 4": NONE | {"observations.seismic.inflate": 4},
    "differences": NONE | {"observations.seismic.differences": True},
    "wells only": NONE | {"observations.seismic.withhold": "all"},
    "right physics": NONE | {"rock_physics": "soft_sand"},
}
RIVALS = list(TREATMENTS)[1:-1]
FIELDS = ("PORO", "PERMX")


def cell_of(scenario, treatment):
    """Scenarios that differ only in the study's rock physics share the cells that do not use it."""
    if treatment == "wells only":
        return "right", treatment
    if treatment == "right physics" and scenario != "frame":
        return "right", "no correction"
    return scenario, treatment


def scores(out, case, name, overrides):
    result = out / f"{name}.json"
    if not result.exists():
        # The first study stays, so that the others take their prior from it.
        first = out / "first"
        donors = [first] if first.exists() else []
        study = seismatch.run(CASES / case, out / name, overrides=overrides, reuse=donors, report=False)
        write_json(result, study.summary)
        shutil.rmtree(study.path) if donors else study.path.rename(first)
    return json.loads(result.read_text())


def one_seed(out, seed):
    found = {}
    with threadpool_limits(1):
        for scenario, treatment in dict.fromkeys(cell_of(s, t) for s in SCENARIOS for t in TREATMENTS):
            variant = {} if scenario == "right" else {"variant": scenario}
            overrides = {"seed": seed, **variant, **TREATMENTS[treatment]}
            found[scenario, treatment] = scores(
                out / str(seed), "five_spot", f"{scenario}, {treatment}", overrides
            )
    return found


def report(seeds):
    def values(scenario, treatment, key="rmse"):
        """(seeds, fields)."""
        return np.array(
            [[seed[cell_of(scenario, treatment)]["truth"][f][key] for f in FIELDS] for seed in seeds]
        )

    def table(title, rows, cell):
        print(f"\n| {title} | {' | '.join(SCENARIOS)} |\n|---{'|---' * len(SCENARIOS)}|")
        for row in rows:
            print(f"| {row} | {' | '.join(cell(scenario, row) for scenario in SCENARIOS)} |")

    def spread(samples):
        return f"{samples.mean():.2f} ± {samples.std(ddof=1):.2f}"

    def by_field(key):
        return lambda s, t: " / ".join(spread(field) for field in values(s, t, key).T)

    prior = values("right", "default", "prior_rmse").mean()
    table("error", TREATMENTS, lambda s, t: spread(values(s, t).mean(axis=1)))
    table("error, porosity / ln k", TREATMENTS, by_field("rmse"))
    table("coverage, porosity / ln k", ["default", "no correction"], by_field("coverage"))
    print(f"\nprior error: {prior:.2f}")
    for treatment in ["default", *RIVALS]:
        print(
            f"mean over the scenarios, {treatment}: {np.mean([values(s, treatment) for s in SCENARIOS]):.3f}"
        )
    for scenario in SCENARIOS:
        ours, none, right = (
            values(scenario, t).mean() for t in ("default", "no correction", "right physics")
        )
        if scenario == "right":
            print(f"right: gives up {(ours - right) / (prior - right):.0%} of the gain; target at most 10%")
        else:
            share = (none - ours) / (none - right)
            print(f"{scenario}: recovers {share:.0%} of a gap of {none - right:.3f}; target at least 75%")


def on_flow(out, seed):
    frame = {"seed": seed, "ensemble_size": 50, "rock_physics": {"use": "soft_sand", "shear_factor": 0.5}}
    for treatment in ("default", "wells only", "no correction"):
        truth = scores(out / f"flow-{seed}", "quickstart", treatment, frame | TREATMENTS[treatment])["truth"]
        print(
            treatment,
            *(f"{f} {truth[f]['prior_rmse']:.2f} -> {truth[f]['rmse']:.2f}" for f in FIELDS),
            sep=", ",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("studies/model-error"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seeds", type=int, nargs="+", default=[302, 303, 304, 305, 306])
    parser.add_argument("--flow", action="store_true")
    options = parser.parse_args()
    if options.flow:
        on_flow(options.out, options.seeds[0])
    else:
        with ProcessPoolExecutor(options.jobs) as pool:
            report(list(pool.map(one_seed, [options.out] * len(options.seeds), options.seeds)))
