"""Norne's whole grid, wells and prior, with a cheap model in place of Flow.

    NORNE_DECK=... PYTHONPATH=tests python -m benchmarks.accuracy.norne METHOD

It also times each update. `--share` keeps that share of the rows of the grid, for the cost at a smaller size.
"""

import argparse
import os
import re
import time
from functools import cache
from pathlib import Path

import numpy as np
import yaml
from scipy.ndimage import gaussian_filter

import seismatch
from benchmarks.accuracy.peers import settings_of
from seismatch.api import Grid, Model, Result, Series, Simulator
from seismatch_adapters.eclipse.programs import Flow
from seismatch_plugins.updaters import IteratedRegression
from support import ROOT

CASE = yaml.safe_load((ROOT / "cases/norne/case.yaml").read_text(encoding="utf-8"))
TIMES = np.datetime64("1997-11-06", "s") + np.arange(1, 81) * np.timedelta64(40, "D")
SURVEYS = TIMES[[30, 50, 60, 79]]
FIELDS = ("PORO", "PERMX", "NTG")


@cache
def field_of(share):
    """The deck's model, the cells that are kept of it, and their grid."""
    deck = Flow(
        deck=os.environ["NORNE_DECK"], **{k: CASE["simulator"][k] for k in ("edits", "overwritten")}
    ).describe()
    whole, active = deck.grid, deck.grid.active.copy()
    active[:, int(np.quantile(whole.ijk[:, 1], share)) + 1 :] = False
    kept = active[whole.active]
    return deck, kept, Grid(active, whole.centres[kept], whole.thickness[kept])


class Field(Model):
    def value(self, name):
        deck, kept, _ = field_of(self.share)
        return value[kept] if np.ndim(value := deck.value(name)) else value


class Proxy(Simulator):
    """Water spreads from every other well, sooner where the rock around conducts more and holds less.

    Barriers thin the exchange between layers. Each scalar acts on the speed around a place of its own.
    """

    in_process = True
    share: float = 1.0

    def describe(self):
        deck, _, grid = field_of(self.share)
        wells = {name: (i, j) for name, (i, j) in deck.wells.items() if grid.active[:, j, i].any()}
        states = frozenset({"porosity", "net_to_gross", "pressure", "water_saturation"})
        model = Field(grid, TIMES[0] - np.timedelta64(40, "D"), TIMES, wells, states)
        model.share = self.share
        return model

    def simulate(self, run):
        grid, distance, wells, scalars, reach = layout_of(self.share)

        def smoothed(values, width):
            box = gaussian_filter(grid.box(values, 0.0).astype("f"), (0, width, width), truncate=2.5)
            return box[grid.active]

        inputs, ones = run.inputs, np.ones(grid.size)
        flow = np.log(inputs["PERMX"] * inputs["NTG"] / 200) - 4 * (inputs["PORO"] - 0.25)
        speed = 0.3 * flow + 0.7 * smoothed(flow, 4) / smoothed(ones, 4)
        passing = grid.box(np.nan_to_num(inputs["MULTZ"], nan=1.0) ** 0.5 / 4, 0.0)[:-1] * grid.active[1:]
        box = grid.box(speed, 0.0)
        exchange = passing * np.diff(box, axis=0)
        box[:-1] += exchange
        box[1:] -= exchange
        effects = np.array(
            [np.tanh((np.log(inputs[name]) - mean) / std / 2) for name, (mean, std) in scalars.items()]
        )
        speed = 0.6 * box[grid.active] + 0.4 * effects @ reach
        arrival = np.log(1500 * (0.2 + distance / 12)) - speed

        def swept(times, cells=slice(None)):
            days = (times - TIMES[0]).astype(float) / 86_400 + 40
            return 1 / (1 + np.exp(3 * (arrival[cells] - np.log(days)[:, None])))

        series = {}
        for name, cells in wells.items():
            rates = 150 * np.exp(0.4 * speed[cells])
            water = swept(TIMES, cells) @ rates
            series |= {
                f"WOPR:{name}": Series(TIMES, rates.sum() - water),
                f"WWPR:{name}": Series(TIMES, water),
            }
        water = swept(run.request.state_times)
        states = {"pressure": 250e5 + 30e5 * water, "water_saturation": 0.2 + 0.55 * water}
        return Result(series, states | {"porosity": inputs["PORO"], "net_to_gross": inputs["NTG"]})


@cache
def layout_of(share):
    model, rng = Proxy(share=share).describe(), np.random.default_rng(0)
    ij, heads = model.grid.ijk[:, :2], np.array(list(model.wells.values()))
    distance = np.linalg.norm(ij[:, None] - heads[::2], axis=2).min(axis=1)
    wells = {name: np.flatnonzero((ij == head).all(axis=1)) for name, head in model.wells.items()}
    scalars = {}
    for name, prior in CASE["parameters"].items():
        if prior["use"] == "uniform":
            scalars[name] = np.log(prior["min"] * prior["max"]) / 2, np.log(prior["max"] / prior["min"]) / 3.5
        elif prior["use"] == "lognormal":
            scalars[name] = np.log(model.value(name)), prior["std"]
    reach = np.exp(-np.sum((ij[:, None] - rng.choice(ij, len(scalars))) ** 2, axis=2) / 50).T
    return model.grid, distance, wells, scalars, reach


class Timed(IteratedRegression):
    def step(self, problem, ensemble, state, done):
        started, predict = (time.perf_counter(), time.process_time()), problem.predict

        def timed(*arguments):
            peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6
            wall, cpu = time.perf_counter() - started[0], time.process_time() - started[1]
            print(
                f"update {done + 1}: {wall:.0f} s, {cpu:.0f} s of CPU, {peak:.2f} GB at the most", flush=True
            )
            return predict(*arguments)

        watched = type("Watched", (), {"__getattr__": lambda _, name: getattr(problem, name)})()
        watched.predict = timed
        return super().step(watched, ensemble, state, done)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("method", choices=["default", "rlm_mac"])
    parser.add_argument("--out", type=Path, default=Path("studies/accuracy"))
    parser.add_argument("--seed", type=int, default=401)
    parser.add_argument("--steps", type=int, default=6)
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--variogram", default="gaussian")
    options = parser.parse_args()
    priors = {name: CASE["parameters"][name] | {"variogram": options.variogram} for name in FIELDS}
    surveys = {"use": "seismic", "error": 100_000, "surveys": [{"date": str(date)} for date in SURVEYS]}
    case = {
        "seed": options.seed,
        "simulator": Proxy(share=options.share),
        "parameters": CASE["parameters"] | priors,
        "observations": {
            "wells": {
                "use": "planned",
                "keys": ["WOPR:*", "WWPR:*"],
                "error": {"relative": 0.1, "floor": 100},
            },
            "seismic": surveys,
        },
        "rock_physics": "soft_sand",
        "residual": "none",
        "twin": {"data": ["wells", "seismic"], "rock_physics": "soft_sand"},
    } | settings_of(options.method)
    case["updater"]["max_iterations"] = options.steps
    if options.method == "default":
        case["updater"] = Timed(**case["updater"])
    folder = options.out / f"norne, {options.method}, {options.share:g}, {options.variogram}, {options.seed}"
    study = seismatch.run(case, folder, report=False, progress=True)
    for record in map(study.record, range(study.iterations)):
        truth = record["truth"]
        scalars = [score for name, score in truth.items() if name not in study.fields]
        figures = [f"{name} {truth[name]['rmse']:.3f} ({truth[name]['coverage']:.0%})" for name in FIELDS]
        error, covered = (
            np.sqrt(np.mean([s["rmse"] ** 2 for s in scalars])),
            np.mean([s["coverage"] for s in scalars]),
        )
        print(f"{record['runs']} runs: {', '.join(figures)}, scalars {error:.3f} ({covered:.0%})")
