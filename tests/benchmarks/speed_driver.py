"""The driver's memory through an iteration at Norne's size, and how an update grows with its size.

Each figure comes from a fresh process. The models are synthetic, and cost next to nothing.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import seismatch
from seismatch.api import Ensemble, Grid, Model, Result, Series, Simulator, random_field
from seismatch.store.files import read_arrays
from seismatch_plugins.localization import Correlation
from seismatch_plugins.updaters import RlmMac

MEMBERS, PARAMETERS, DATA, CELLS = 100, 148_183, 29_270, 44_927
TIMES = np.datetime64("2000-01-01", "s") + np.arange(1, 141) * np.timedelta64(20, "D")
WELLS = [f"WOPR:W{number}" for number in range(36)]
MB = 1e6


def peak():
    """Not ru_maxrss, which starts at the peak of the parent process."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


class NorneSized(Simulator):
    in_process = True

    def describe(self):
        outline = random_field((22, 112, 46), (20, 30, 40)).draw(np.random.default_rng(1))
        active = outline >= np.sort(outline, axis=None)[-CELLS]
        centres = np.argwhere(active)[:, ::-1] * (80.0, 80.0, 8.0) + (0, 0, 2500)
        return Model(Grid(active, centres, np.full(CELLS, 8.0)), TIMES[0] - np.timedelta64(20, "D"), TIMES)

    def simulate(self, run):
        log_k = np.log(run.inputs["PERMX"] / 200) + run.inputs["S0"] / 4
        swept = 1 / (1 + np.exp(2 * (1.5 - np.arange(4)[:, None] - log_k)))
        states = {
            "porosity": run.inputs["PORO"],
            "net_to_gross": run.inputs["NTG"],
            "water_saturation": 0.8 * swept,
        }
        states |= {"pressure": 250e5 + 30e5 * swept, "gas_saturation": 0.1 * (1 - swept)}
        rates = 1000 * np.exp(log_k[: 36 * 1200].reshape(36, -1)[:, :140] / 3)
        return Result({key: Series(TIMES, rate) for key, rate in zip(WELLS, rates, strict=True)}, states)


def whole_iteration():
    def field(mean, std, **more):
        return {"use": "gaussian_field", "mean": mean, "std": std, "range": [26, 26, 0], **more}

    parameters = {"PORO": field(0.25, 0.04), "PERMX": field(200, 1, transform="ln"), "NTG": field(0.7, 0.1)}
    parameters["MULTZ"] = field(0.01, 0.5, transform="log10", layers=[1, 5, 8, 11, 12, 15, 18])
    parameters |= {f"S{number}": {"use": "normal", "mean": 0, "std": 1} for number in range(69)}
    surveys = [{"date": str(date)} for date in TIMES[30::35]]
    case = {
        "simulator": NorneSized(),
        "parameters": parameters,
        "observations": {
            "wells": {"use": "planned", "keys": WELLS, "error": {"relative": 0.1}},
            "seismic": {"use": "seismic", "error": 100_000, "surveys": surveys},
        },
        "rock_physics": {"use": "soft_sand", "coordination": 7},
        "reduction": {"use": "wavelet", "levels": 1},  # For at least the reference's 29,270 data.
        "updater": {"use": "rlm_mac", "max_iterations": 1},
        "twin": {"data": ["wells", "seismic"], "rock_physics": "soft_sand"},
    }
    count = seismatch.check(case)["parameters"]
    with tempfile.TemporaryDirectory() as out:
        study = seismatch.run(case, out)
        used, seconds = peak(), study.record(1)["seconds"]
        data = read_arrays(study.folder.ensemble(1), ["misfit"])[0]["misfit"].shape[1]
    return used, seconds, count, data


class Sampled:
    """Each datum sees one parameter."""

    theta, held = {}, frozenset()

    def __init__(self, data):
        self.data, self.localized, self.data_sets = data, True, [slice(None)]

    def predict(self, members, parameters):
        field, misfit = parameters["0"], np.empty((len(members), self.data))
        seen = np.linspace(0, field.shape[1] - 1, self.data).astype(int)
        for row, values in zip(misfit, field, strict=True):
            row[:] = 3 * values[seen] - 1
        return Ensemble(tuple(members), parameters, misfit)

    def noise(self, members, draw):
        return np.array([np.random.default_rng(member).standard_normal(self.data) for member in members])


def one_update(parameters, data):
    rng, problem, groups = np.random.default_rng(0), Sampled(data), {}
    source = random_field((1, 1 + parameters // 600, 200), (26, 26, 0))
    for name in "012":
        groups[name] = np.empty((MEMBERS, parameters // 3), np.float32)
        for row in groups[name]:
            row[:] = source.draw(rng).ravel()[: len(row)]
    prior, started = problem.predict(range(MEMBERS), groups), time.perf_counter()
    problem.taper = Correlation().prepare(prior, frozenset(), rng)
    RlmMac(retries=0).step(problem, prior, {}, 0)
    return peak(), time.perf_counter() - started


def apart(*arguments):
    return json.loads(subprocess.check_output([sys.executable, __file__, *map(str, arguments)]))


def figures():
    used, seconds, parameters, data = apart("iteration")
    size = f"{parameters:,} parameters and {data:,} data"
    found = [
        ("driver's peak memory in MB", used / MB, f"for {size}; the step took {seconds:.0f} s; target 2,000")
    ]
    # The other dimension is a tenth of the reference, to keep the benchmark short.
    for name, small, large, array in (
        ("parameters", (PARAMETERS, DATA // 10), (10 * PARAMETERS, DATA // 10), 4 * 10 * PARAMETERS),
        ("data", (PARAMETERS // 10, DATA), (PARAMETERS // 10, 10 * DATA), 8 * 10 * DATA),
    ):
        (memory, took), (more_memory, longer) = apart(*small), apart(*large)
        found.append(
            (f"time with 10 times the {name}", longer / took, f"times {took:.1f} s; target at most 12")
        )
        copies = (more_memory - memory) / (MEMBERS * array)
        note = f"more copies of the larger array ({MEMBERS * array / MB:.0f} MB); target at most 3"
        found.append((f"memory with 10 times the {name}", copies, note))
    return found


if __name__ == "__main__":
    if sys.argv[1:]:
        print(
            json.dumps(
                whole_iteration() if sys.argv[1] == "iteration" else one_update(*map(int, sys.argv[1:]))
            )
        )
    else:
        for name, value, note in figures():
            print(f"{name}: {value:.4g} {note}")
