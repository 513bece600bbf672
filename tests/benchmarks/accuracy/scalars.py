"""A few scalars, bounded and nonlinear, against a posterior from importance sampling."""

import numpy as np
from scipy import stats

import seismatch
from seismatch.api import Result, Series, Simulator

YEARS = np.linspace(0.25, 3, 8)
DATES = np.datetime64("2020-01-01", "s") + np.arange(8) * np.timedelta64(1, "D")
LEVELS = {"use": "gen_kw"}
PRIORS = {
    "normal": ({"use": "normal", "mean": 0, "std": 1}, stats.norm()),
    "uniform": ({"use": "uniform", "min": 0, "max": 1}, stats.uniform()),
    "lognormal": ({"use": "lognormal", "median": 1, "std": 0.5}, stats.lognorm(0.5)),
    "loguniform": ({"use": "loguniform", "min": 0.001, "max": 1}, stats.loguniform(0.001, 1)),
    "levels": (LEVELS, stats.randint(1, 6)),
}
# The priors, and the data over their errors.
PROBLEMS = {
    "linear": (("normal",) * 3, lambda a, b, c: [2 * a + b, 3 * b - c, a + c]),
    "near a bound": (("uniform",) * 2, lambda a, b: [20 * (a + b), 3 * a]),
    "decline": (("lognormal", "uniform"), lambda a, b: [27 * a * np.exp(-b * t) for t in YEARS]),
    "sealing fault": (("loguniform",), lambda a: [20 * a / (a + 0.05)]),
    "product": (("lognormal",) * 2, lambda a, b: [10 * a * b, a]),
    "breakthrough": (
        ("normal",) * 2,
        lambda a, b: [(20 + 2 * b) / (1 + np.exp(6 * (1.6 * np.exp(0.35 * a) - t))) for t in YEARS],
    ),
    "cubic": (("normal",) * 2, lambda a, b: [5 * (a + 0.3 * a**3 + b), 3 * np.tanh(b) + a]),
    "discrete": (("levels", "normal"), lambda a, b: [10 * a + 4 * b]),
}


class Formula(Simulator):
    in_process = True
    problem: str

    def simulate(self, run):
        values = np.array(PROBLEMS[self.problem][1](*(run.inputs[name] for name in sorted(run.inputs))))
        return Result({"Y": Series(DATES[: len(values)], values)})


def scores(folder, problem, seed, settings):
    kinds, formula = PROBLEMS[problem]
    samples = np.array([PRIORS[kind][1].rvs(400_000, random_state=seed + n) for n, kind in enumerate(kinds)])
    predicted = np.array(formula(*samples))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "levels.txt").write_text("A DUNIF 5 1 5")
    priors = {name: PRIORS[kind][0] for name, kind in zip("ABC", kinds, strict=False)}
    if priors["A"] is LEVELS:
        priors["A"] = LEVELS | {"file": str(folder / "levels.txt")}
    case = {
        "seed": seed,
        "simulator": Formula(problem=problem),
        "parameters": priors,
        "observations": {
            "y": {"use": "planned", "keys": ["Y"], "dates": DATES[: len(predicted)].tolist(), "error": 1}
        },
        "twin": {"data": ["y"]},
    }
    study = seismatch.run(case, folder / "study", overrides=settings, report=False)
    logs = -np.sum((predicted.T - study.well_data("y").observed) ** 2, axis=1) / 2
    weights = np.exp(logs - logs.max())
    mean = np.average(samples, axis=1, weights=weights)
    std = np.sqrt(np.average((samples.T - mean) ** 2, axis=0, weights=weights) + 1e-18)
    members = np.array(list(study.scalars().values()))
    return {
        "miss of the mean": [float(np.max(np.abs(members.mean(axis=1) - mean) / std))],
        "spread": [float(np.exp(np.mean(np.log(np.sqrt(members.var(axis=1, ddof=1) + 1e-18) / std))))],
    }
