"""A synthetic ensemble of sand channels in shale, and a fast model that sees where the sand is."""

import numpy as np
from scipy.ndimage import gaussian_filter

from seismatch.api import Grid, Model, Result, Series, Simulator

DATES = np.array(["2020-01-01", "2021-01-01"], "datetime64[s]")


def channels(rng, n, count=3):
    """Sand, as booleans of shape (n, n): winding bands that run along i."""
    j, i = np.indices((n, n)) / n
    sand = np.zeros((n, n), bool)
    for centre, phase, length in rng.uniform((-0.1, 0, 0.6), (1.1, 2 * np.pi, 1.2), (count, 3)):
        sand |= np.abs(j - centre - 0.12 * np.sin(2 * np.pi * i / length + phase)) < 0.09
    return sand


def write_channels(folder, files, n, seed=0, scatter=1.0, quality=0.0):
    """Porosity and permeability vary independently within a facies. Returns them as (files, cells).

    Each unit of a file's `quality` raises its sand's porosity by 0.025 and ln permeability by 0.5.
    """
    rng = np.random.default_rng(seed)
    sand = np.array([channels(rng, n).ravel() for _ in range(files)])
    noise = scatter * rng.standard_normal((2, *sand.shape))
    better = sand * np.reshape(quality, (-1, 1))
    fields = {
        "PORO": np.where(sand, 0.26, 0.08) + 0.025 * better + 0.012 * noise[0],
        "PERMX": np.where(sand, 800, 5) * np.exp(0.5 * better + 0.3 * noise[1]),
    }
    for name, members in fields.items():
        for number, values in enumerate(members):
            np.save(folder / f"{name}-{number}.npy", values)
    return fields


def imported(folder):
    return {
        "PORO": {"use": "ensemble", "pattern": f"{folder}/PORO-*.npy"},
        "PERMX": {"use": "ensemble", "pattern": f"{folder}/PERMX-*.npy", "transform": "ln"},
    }


class Blurred(Simulator):
    """Water gathers where the permeability around is high."""

    in_process = True
    n: int = 16
    rate: float = 1.0

    def describe(self):
        states = frozenset({"porosity", "pressure", "water_saturation"})
        return Model(Grid.regular((self.n, self.n, 1), (50, 50, 5), 2000.0), states=states)

    def forecasting(self, schedule):
        return self.model_copy(update={"rate": 2.0})

    def simulate(self, run):
        permeability = np.reshape(run.inputs["PERMX"], (self.n, self.n))
        swept = gaussian_filter(permeability / (permeability + 100), 1).ravel()
        late = (run.request.state_times > DATES[0])[:, None]
        states = {
            "porosity": run.inputs["PORO"],
            "pressure": 250e5 - 20e5 * late * swept,
            "water_saturation": 0.2 + 0.6 * late * swept,
        }
        rate = self.rate * run.inputs.get("RATE", 1.0) * permeability.mean()
        return Result({"FOPR": Series(DATES, np.full(2, rate))}, states)


def twin_case(parameters, members, n=16):
    surveys = [{"date": str(DATES[1])}]
    return {
        "ensemble_size": members,
        "simulator": Blurred(n=n),
        "parameters": parameters,
        "observations": {
            "water": {"use": "seismic", "attribute": "water_saturation", "error": 0.05, "surveys": surveys}
        },
        "twin": {"data": ["water"]},
    }


def means_case(folder, members, n, seed):
    """Each file has its own quality of sand, the truth's is 1.8, and a map of porosity is among the data."""
    quality = np.append(np.random.default_rng([seed, 1]).standard_normal(members), 1.8)
    if not (folder / "study").exists():
        write_channels(folder, members + 1, n, seed, quality=quality)
    case = twin_case(imported(folder), members, n) | {"seed": seed, "twin": {"data": ["water", "pores"]}}
    case["observations"]["pores"] = case["observations"]["water"] | {"attribute": "porosity", "error": 0.03}
    return case


def sand_porosity(porosity):
    """The mean over the sand, from (..., cells)."""
    return np.mean(porosity, axis=-1, where=porosity > 0.17)
