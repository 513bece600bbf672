"""Every treatment of model error, in every scenario of cases/five_spot. All data are synthetic.

    PYTHONPATH=tests python -m benchmarks.model_error [--treatments ...] [--scenarios ...] [--seeds ...]
    PYTHONPATH=tests python -m benchmarks.model_error --flow    the ranking on OPM Flow, in cases/quickstart

The same command resumes. The defaults were tuned on seeds below 700.
"""

import argparse
import json
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import seismatch
from benchmarks.accuracy import waterflood
from seismatch.store.files import write_json
from seismatch_plugins.maths.regression.constants import Constants
from seismatch_plugins.residuals import change, kernel, static
from seismatch_plugins.rock_physics import SoftSand
from seismatch_plugins.updaters import IteratedRegression, iterated_regression
from support import ROOT, script

SCENARIOS = ("right", "frame", "fluids", "saturation", "softening", "low_frequency")
NONE = {"residual": "none"}
TREATMENTS = {
    "default": {},
    "no correction": NONE,
    "right physics": NONE,
    "with logs": {},
    "with logs and well values": {},
    "static part alone": {"residual.amplitude": 0},
    "kernels alone": {"residual.doubt": 0},
    "published kernel": {"residual.form": "published"},
    "offset": {"residual": "offset"},
    "errors × 4": NONE | {"observations.seismic.inflate": 4},
    "differences": NONE | {"observations.seismic.differences": True},
    "wells only": NONE | {"observations.seismic.withhold": "all"},
}
ONE_SURVEY = {"observations.seismic.surveys": [{"date": "2020-01-01"}]}
ON_REQUEST = {f"doubt {doubt}": {"residual.doubt": doubt} for doubt in (0.1, 1)}
ON_REQUEST |= dict.fromkeys(("one survey", "one survey, w always", "one survey, w never"), ONE_SURVEY)
ABLATIONS = {
    "no determinant": (IteratedRegression, "constants", Constants(determinant=False)),
    "gross gain": (IteratedRegression, "constants", Constants(net_gain=False)),
    "6 probes": (IteratedRegression, "constants", Constants(probes=6)),
    "level not tied": (kernel, "LEVEL_SHARE", 0.0),
    "level tied twice as much": (kernel, "LEVEL_SHARE", 2 * kernel.LEVEL_SHARE),
    "no slopes": (change, "SLOPES", (1e-3, 1e-3)),
    "old runs as they were": (iterated_regression, "recentred", lambda problem, runs, groups: runs),
    "no bend": (static, "_bend", lambda values: np.array(0.0)),
    "one survey, w always": (static, "_is_smoother_than_prior", lambda *_: True),
    "one survey, w never": (static, "_is_smoother_than_prior", lambda *_: False),
}
FIELDS = ("PORO", "PERMX")
FLUIDS = {"mixing": "patchy", "pressure_exponent": 0.5}
RANKED = ("default", "static part alone", "kernels alone", "no correction", "wells only")
ON_FLOW = {"frame": {"shear_factor": 0.5}, "fluids": FLUIDS}


def cell_of(scenario, treatment):
    """Scenarios share the cells in which their data and their physics are the same."""
    if treatment == "right physics" and scenario not in ("frame", "softening"):
        return "right", "no correction"
    return ("right" if treatment == "wells only" else scenario), treatment


def section_from_logs(folder, scenario, seed):
    """The study's rock physics, calibrated to five wells of the true rock before any production."""
    rng, paths = np.random.default_rng(seed), [folder / f"well-{number}.csv" for number in range(5)]
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        porosity, depth = rng.normal(0.25, 0.03, 100).clip(0.1, 0.39), np.linspace(2000, 2010, 100)
        rock = SoftSand().elastic(
            {"porosity": porosity, "water_saturation": 0.2, "depth": depth, "pressure": 250e5}
        )
        logged = [rock[name] * rng.normal(1, 0.02, 100) for name in ("vp", "density")]
        table = np.column_stack([depth, porosity, np.full(100, 0.2), *logged])
        np.savetxt(path, table, "%g", ",", header="TVDSS (m),PHIE,SW,VP,RHOB", comments="")
    return seismatch.calibrate(
        *paths,
        use="sagging_sand" if scenario == "saturation" else "soft_sand",
        settings=FLUIDS if scenario == "fluids" else {},
        curves={"shale": "none", "pressure": "250:bar"},
        plugins=[waterflood.CASE / "saturation_error.py"],
    ).section


def porosity_at_wells(folder, seed):
    """With these, the twin draws nearly the same truth again: it moves at the wells by their error."""
    cheap = {"ensemble_size": 2, "updater": {"use": "es_mda", "steps": 1}, "localization": "none"}
    study = seismatch.run(
        waterflood.CASE, folder / "truth", overrides={"seed": seed} | cheap | NONE, report=False
    )
    cells = waterflood.model().AT_WELLS
    table = np.column_stack([study.grid.ijk[cells] + 1, study.truth("PORO")[cells]])
    np.savetxt(path := folder / "blocked.csv", table, "%g", ",", header="i,j,k,PORO", comments="")
    return {"file": str(path.absolute()), "error": 0.005}


def correction_coverage(study, scenario):
    """The share of the true errors that lie within the members' P10 to P90, taken as Gaussian."""
    unmodelled, sagging = (
        script(f"cases/five_spot/{name}.py") for name in ("unmodelled", "saturation_error")
    )
    true = {"softening": unmodelled.SofteningSand(), "low_frequency": unmodelled.DriftingSand()}
    own = {
        "frame": SoftSand(shear_factor=0.5),
        "fluids": SoftSand(**FLUIDS),
        "saturation": sagging.SaggingSand(),
    }
    porosity, permeability = (study.truth(name)[None].astype(float) for name in FIELDS)
    pressure, swept, _ = waterflood.model().flood(porosity, permeability)
    states = {"pressure": 1e5 * pressure[::4, 0], "water_saturation": 0.2 + 0.6 * swept[::4, 0]}
    states |= {
        "porosity": porosity,
        "depth": 2005.0,
        "x": 20 * waterflood.I + 10,
        "y": 20 * waterflood.J + 10,
    }
    error = np.subtract(
        *(each.get(scenario, SoftSand()).elastic(states)["impedance"] for each in (true, own))
    )
    data = study.survey_data("seismic")
    return float(np.mean(np.abs(data.correction - error) <= 1.2816 * np.sqrt(data.correction_variance)))


def measured(out, scenario, treatment, seed):
    folder = out / f"{scenario}, {treatment}, {seed}"
    if not (result := folder.with_name(f"{folder.name}.json")).exists():
        overrides = {
            "seed": seed,
            **({} if scenario == "right" else {"variant": scenario}),
            **(TREATMENTS | ON_REQUEST).get(treatment, {}),
        }
        ablation = patch.object(*ABLATIONS[treatment]) if treatment in ABLATIONS else nullcontext()
        with threadpool_limits(1), ablation:
            if treatment == "right physics":
                overrides["rock_physics"] = "softening_sand" if scenario == "softening" else "soft_sand"
            if treatment.startswith("with logs"):
                overrides["rock_physics"] = dict(section_from_logs(folder, scenario, seed))
            if treatment.endswith("well values"):
                overrides["parameters.PORO.well_values"] = porosity_at_wells(folder, seed)
            study = seismatch.run(waterflood.CASE, folder / "study", overrides=overrides, report=False)
        truth = study.summary["truth"]
        found = {key: [truth[name][key] for name in FIELDS] for key in ("prior_rmse", "rmse", "coverage")}
        if treatment == "default":
            found["coverage of the correction"] = [correction_coverage(study, scenario)]
            found["probability wrong"] = list(
                study.summary["iterations"][-1]["wrong_physics"]["seismic"].values()
            )
        write_json(result, found)
        shutil.rmtree(folder)
    return json.loads(result.read_text())


def report(results, scenarios, treatments, seeds):
    def mean(scenario, treatment, key="rmse"):
        return np.mean([results[*cell_of(scenario, treatment), seed][key] for seed in seeds], axis=0)

    def row(title, cells):
        print(f"| {title} | {' | '.join(' / '.join(f'{v:.2f}' for v in np.ravel(cell)) for cell in cells)} |")

    def share(scenario, treatment):
        """Of the gap that is recovered. With the right physics, of the gain that is kept."""
        worst = mean(scenario, "no correction", "prior_rmse" if scenario == "right" else "rmse").mean()
        return (worst - mean(scenario, treatment).mean()) / (worst - mean(scenario, "right physics").mean())

    print(f"| | {' | '.join(scenarios)} |\n|---{'|---' * len(scenarios)}|")
    for key, treatment in product(("rmse", "coverage"), treatments):
        row(f"{key}, {treatment}", [mean(scenario, treatment, key) for scenario in scenarios])
    for treatment in (each for each in treatments if each not in ("no correction", "right physics")):
        row(f"share, {treatment}", [share(scenario, treatment) for scenario in scenarios])
    for key in ("coverage of the correction", "probability wrong") * ("default" in treatments):
        row(key, [mean(scenario, "default", key) for scenario in scenarios])


def on_flow(out, seed):
    for scenario, treatment in product(ON_FLOW, RANKED):
        overrides = {
            "seed": seed,
            "ensemble_size": 50,
            "rock_physics": {"use": "soft_sand", **ON_FLOW[scenario]},
        }
        folder, done = out / f"flow, {seed}" / f"{scenario}, {treatment}", (out / f"flow, {seed}").glob("*")
        reuse = [each for each in done if each != folder]
        study = seismatch.run(
            ROOT / "cases/quickstart",
            folder,
            overrides=overrides | TREATMENTS[treatment],
            reuse=reuse,
            report=False,
        )
        truth = study.summary["truth"]
        print(
            folder.name,
            *(f"{f} {truth[f]['prior_rmse']:.2f} -> {truth[f]['rmse']:.2f}" for f in FIELDS),
            sep=", ",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("studies/model-error"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seeds", type=int, nargs="+", default=[701, 702, 703, 704, 705])
    parser.add_argument("--scenarios", nargs="+", default=SCENARIOS, choices=SCENARIOS)
    parser.add_argument(
        "--treatments", nargs="+", default=list(TREATMENTS), choices=TREATMENTS | ON_REQUEST | ABLATIONS
    )
    parser.add_argument("--flow", action="store_true")
    options = parser.parse_args()
    if options.flow:
        on_flow(options.out, options.seeds[0])
    else:
        treatments = list(dict.fromkeys([*options.treatments, "no correction", "right physics"]))
        cells = dict.fromkeys(cell_of(s, t) for t in treatments for s in options.scenarios)
        studies = [(*cell, seed) for cell in cells for seed in options.seeds]
        with ProcessPoolExecutor(options.jobs) as pool:
            found = pool.map(measured, [options.out] * len(studies), *zip(*studies, strict=True))
            report(dict(zip(studies, found, strict=True)), options.scenarios, treatments, options.seeds)
