"""The synthetic twins of docs/facies.md. The same command resumes.

python tests/benchmarks/facies.py flow OUT --seeds 1 2
python tests/benchmarks/facies.py channels OUT --seeds 11 12 13
python tests/benchmarks/facies.py means OUT --seeds 11 12 13
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np

import seismatch

sys.path.insert(0, str(Path(__file__).parents[1]))
from channels import imported, means_case, sand_porosity, twin_case, write_channels
from facies_twin import PROPORTIONS, flow_case


def flow(folder, seed):
    case = flow_case(folder, 40, seed) | {"updater": {"max_iterations": 4}}
    study = seismatch.run(case, folder / "study")
    prior, posterior, truth = study.field("FACIES", 0), study.field("FACIES"), study.truth("FACIES")
    valid = np.isin(posterior, (1, 2, 3)) & (study.field("SATNUM") == np.where(posterior == 3, 1, 2))
    yield f"valid cells {valid.mean():.1%}"
    yield f"true facies {np.mean(prior == truth):.1%} -> {np.mean(posterior == truth):.1%}"
    for number, name in enumerate(PROPORTIONS, 1):
        before, after = ((each == number).mean(axis=1) for each in (prior, posterior))
        yield (
            f"{name}: prior {before.min():.0%} to {before.max():.0%}, "
            f"posterior {after.min():.0%} to {after.max():.0%}, truth {np.mean(truth == number):.0%}"
        )
    yield from _mismatches(study)


def channels(folder, seed):
    if not (folder / "study").exists():
        write_channels(folder, 101, 24, seed)
    study = seismatch.run(twin_case(imported(folder), 100, 24) | {"seed": seed}, folder / "study")
    porosity, permeability = study.field("PORO"), study.field("PERMX")
    sand, before, truth = porosity > 0.17, study.field("PORO", 0) > 0.17, study.truth("PORO") > 0.17
    # More than four of a facies' standard deviations from both.
    between = ((porosity > 0.128) & (porosity < 0.212)) | (np.abs(np.log(permeability / 63.2)) < 1.34)
    yield f"between the facies {between.mean():.3%}"
    yield f"porosity and permeability in different facies {np.mean(sand != (permeability > 63.2)):.3%}"
    yield f"true facies {np.mean(before == truth):.1%} -> {np.mean(sand == truth):.1%}"
    error = np.log(permeability).mean(axis=0) - np.log(study.truth("PERMX"))
    yield f"error of ln permeability {np.sqrt(np.mean(error**2)):.3f}"
    yield from _mismatches(study)


def means(folder, seed, residual="none"):
    study = seismatch.run(means_case(folder, 100, 24, seed), folder / "study", residual=residual)
    prior, posterior, truth = study.field("PORO", 0), study.field("PORO"), study.truth("PORO")
    before, after = (
        f"{each.mean():.4f} ± {each.std():.4f}" for each in map(sand_porosity, (prior, posterior))
    )
    yield f"porosity of sand {before} -> {after}, truth {sand_porosity(truth):.4f}"
    yield f"share of sand {np.mean(posterior > 0.17):.1%}, truth {np.mean(truth > 0.17):.1%}"
    yield f"true facies {np.mean((posterior > 0.17) == (truth > 0.17)):.1%}"
    yield from _mismatches(study)


def _mismatches(study):
    first, last = (study.summary["iterations"][index]["mismatch"] for index in (0, -1))
    return (f"mismatch of {name} {first[name]:.1f} -> {last[name]:.1f}" for name in last)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    twins = {"flow": flow, "channels": channels, "means": means}
    twins["corrected_means"] = partial(means, residual="kernel")
    parser.add_argument("twin", choices=twins)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        (folder := arguments.out.absolute() / f"{arguments.twin}-{seed}").mkdir(parents=True, exist_ok=True)
        lines = twins[arguments.twin](folder, seed)
        print(f"seed {seed}", *lines, sep="\n  ", flush=True)
