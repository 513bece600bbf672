"""cases/amplitudes on OPM Flow, against wells alone and against no residual. All data are synthetic.

    python tests/benchmarks/amplitudes.py [--out DIR] [--seeds 31 32 33] [--members N] [--iterations N]

The same command resumes. The defaults were tuned on seeds below 30. It exits with 1 if a target is missed.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

import numpy as np

import seismatch
from seismatch.case.plugin_files import import_file
from seismatch.store.files import write_json

CASE = Path(__file__).parents[2] / "cases/amplitudes"
VARIANTS = ("default", "wells_only", "uncorrected")
STACKS = ("near", "far")


def against_truth(members, true):
    low, high = np.percentile(members, (10, 90), axis=0)
    error = np.sqrt(np.mean((members.mean(axis=0) - true) ** 2))
    return {"error": float(error), "coverage": float(np.mean((low <= true) & (true <= high)))}


def scores_of(study, truth, iteration):
    runs = (study.simulation(member, iteration, states=True) for member in study.members(iteration))
    saturations = np.array([run.states["water_saturation"][-1] for run in runs])
    return {
        "ln PERMX": against_truth(np.log(study.field("PERMX", iteration)), np.log(truth["PERMX"])),
        "saturation": against_truth(saturations, truth["water_saturation"][-1].ravel()),
        "withheld": {name: last_survey(study.survey_data(name, iteration)).mismatch for name in STACKS},
        "log score": {name: last_survey(study.survey_data(name, iteration)).log_score for name in STACKS},
        "scale": {
            name: np.percentile(study.scale(name, iteration), (10, 50, 90)).tolist() for name in STACKS
        },
    }


def last_survey(data):
    is_last = np.zeros(data.observed.shape, bool)
    is_last[-1] = True
    return data.match.only(is_last[np.isfinite(data.observed)])


def one_seed(folder, seed, overrides, variants):
    case = folder / "case"
    if not (case / "data/truth.npz").exists():
        shutil.copytree(CASE, case, dirs_exist_ok=True, ignore=shutil.ignore_patterns("data", "studies"))
        import_file(CASE / "make_data.py").make_data(case, seed)
    found = {}
    for name in variants:
        if not (result := folder / f"{name}.json").exists():
            stated = {"seed": seed, **overrides} | ({} if name == "default" else {"variant": name})
            donors = [folder / other for other in found]
            study = seismatch.run(case, folder / name, overrides=stated, reuse=donors, report=False)
            truth = np.load(case / "data/truth.npz")
            write_json(result, {"prior": scores_of(study, truth, 0), "last": scores_of(study, truth, -1)})
        found[name] = json.loads(result.read_text())
        print(seed, name, json.dumps(found[name]), flush=True)
    return found


def targets(found):
    ours, wells, uncorrected = (found[name]["last"] for name in VARIANTS)
    for name in ("ln PERMX", "saturation"):
        gain, coverage = 1 - ours[name]["error"] / wells[name]["error"], ours[name]["coverage"]
        yield f"{name}: error {gain:.0%} below wells only", gain >= 0.2
        yield f"{name}: coverage {coverage:.0%}", 0.65 <= coverage <= 0.9
    for name in STACKS:
        score, prior, plain = (
            each["withheld"][name] for each in (ours, found["uncorrected"]["prior"], uncorrected)
        )
        yield (
            f"withheld {name}: {score:.2f}, prior {prior:.2f}, no residual {plain:.2f}",
            score < min(prior, plain),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("studies/amplitudes-benchmark"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[31, 32, 33])
    parser.add_argument("--members", type=int)
    parser.add_argument("--iterations", type=int)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    stated = {"ensemble_size": options.members, "updater.max_iterations": options.iterations}
    overrides = {key: value for key, value in (stated | {"executor.jobs": options.jobs}).items() if value}
    size, met = f"{options.members or 'all'} members, {options.iterations or 'all'} steps", []
    for seed in options.seeds:
        for line, holds in targets(one_seed(options.out / size / str(seed), seed, overrides, VARIANTS)):
            print(f"seed {seed}: {line}: {'met' if holds else 'MISSED'}", flush=True)
            met.append(holds)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
