"""cases/five_spot with the right physics: its reference posterior, its forecast, and a prior of channels."""

from unittest.mock import patch

import numpy as np

import seismatch
from facies_twin import facies_prior
from seismatch.api import random_field
from seismatch_plugins.rock_physics import SoftSand
from support import ROOT, script

CASE = ROOT / "cases/five_spot"
FIELDS = ("PORO", "PERMX")
SIDE, RANGE = 32, 5
J, I = np.indices((SIDE, SIDE)).reshape(2, -1)  # noqa: E741


def model():
    return script("cases/five_spot/waterflood.py")


def overrides_for(variogram, seed):
    return {f"parameters.{name}.variogram": variogram for name in FIELDS} | {"seed": seed, "residual": "none"}


def scores(folder, variogram, seed, settings):
    study = seismatch.run(CASE, folder, overrides=overrides_for(variogram, seed) | settings, report=False)
    # rlm_mac also spends runs on the mean model and on rejected steps.
    records = [study.record(iteration) for iteration in range(study.iterations)]
    last, early = ([r for r in records if r["runs"] <= most][-1]["truth"] for most in (707, 404))
    iteration = max(k for k, record in enumerate(records) if record["runs"] <= 707)
    members, true = (volumes(*fields) for fields in _fields(study, iteration))
    low, high = np.percentile(members, (10, 90), axis=0)
    covered = ((low <= true) & (true <= high))[0]
    return {
        "error": [last[name]["rmse"] for name in FIELDS],
        "coverage": [last[name]["coverage"] for name in FIELDS],
        "error after 400 runs": [early[name]["rmse"] for name in FIELDS],
        "oil in place": [float(covered[0])],
        "forecasts": covered[1:].astype(float).tolist(),
    }


def _fields(study, iteration):
    return [study.field(name, iteration) for name in FIELDS], [study.truth(name)[None] for name in FIELDS]


def volumes(porosity, permeability):
    """The pore volume, and each producer's oil in the three years after the history."""
    flood, steps = model(), model().STEPS
    with patch.object(flood, "STEPS", 2 * steps):
        _, swept, rates = flood.flood(porosity.astype(float), permeability.astype(float))
    oil = rates * (1 - flood.water_share(swept[1:, :, flood.AT_WELLS]))
    return np.column_stack([porosity.sum(axis=1), oil[steps:, :, 1:].sum(axis=0)])


def reference(folder, seed):
    """The mode by Levenberg-Marquardt with a finite-difference Jacobian, and Laplace's spread around it."""
    cheap = {"ensemble_size": 2, "updater": {"use": "es_mda", "steps": 1}, "localization": "none"}
    study = seismatch.run(CASE, folder, overrides=overrides_for("gaussian", seed) | cheap, report=False)
    wells, surveys, flood = study.well_data("wells"), study.survey_data("seismic"), model()
    variances, modes = np.linalg.eigh(np.exp(-((I[:, None] - I) ** 2 + (J[:, None] - J) ** 2) / RANGE**2))
    root = (modes * np.sqrt(variances.clip(0)))[:, variances > 1e-3]

    def gaussian(z):
        return z.reshape(len(z), 2, -1) @ root.T

    def misfit(z):
        a, b = gaussian(z).transpose(1, 0, 2)
        porosity = np.clip(0.25 + 0.03 * a, 0.1, 0.39)
        pressure, swept, rates = flood.flood(porosity, 150 * np.exp(b.clip(-7, 7)))
        water = rates * flood.water_share(swept[1:, :, flood.AT_WELLS])
        # In the order of the keys: WOPR, WWIR and WWPR.
        series = np.dstack([(rates - water)[..., 1:], rates[..., :1], water[..., 1:]]).transpose(1, 2, 0)
        states = {"pressure": 1e5 * pressure[::4], "water_saturation": 0.2 + 0.6 * swept[::4]}
        impedance = SoftSand().elastic(states | {"porosity": porosity, "depth": 2005.0})["impedance"]
        seismic = (impedance.transpose(1, 0, 2) - surveys.observed) / surveys.error
        return np.hstack(
            [(series.reshape(len(z), -1) - wells.observed) / wells.error, seismic.reshape(len(z), -1)]
        )

    identity = np.eye(2 * root.shape[1])
    z, damping = np.zeros(len(identity)), 100.0
    for _ in range(10):
        here, *nudged = misfit(z + 0.01 * np.vstack([0 * z, identity]))
        jacobian = (nudged - here) / 0.01
        precision, gradient = jacobian @ jacobian.T + identity, jacobian @ here + z
        dampings = damping * 4.0 ** np.arange(-3, 3)
        trials = np.array([z - np.linalg.solve(precision + each * identity, gradient) for each in dampings])
        best = np.argmin(np.sum(trials**2, axis=1) + np.sum(misfit(trials) ** 2, axis=1))
        z, damping = trials[best], max(dampings[best], 0.05)
    truth = np.array([(study.truth("PORO") - 0.25) / 0.03, np.log(study.truth("PERMX") / 150)])
    error = gaussian(z[None])[0] - truth
    spread = np.sqrt(np.sum(gaussian(np.linalg.inv(np.linalg.cholesky(precision))) ** 2, axis=0))
    covered = np.abs(error) < 1.2816 * spread
    return {"error": np.sqrt(np.mean(error**2, axis=1)).tolist(), "coverage": covered.mean(axis=1).tolist()}


def channel_scores(folder, members, seed, settings):
    """Three winding channels of sand in shale, matched to the wells and to the changes between surveys."""
    rng, texture = np.random.default_rng(seed), random_field((1, SIDE, SIDE), (4, 4, 0))
    (folder / "prior").mkdir(parents=True, exist_ok=True)
    for number in range(members + 1):
        sand = np.zeros(SIDE**2, bool)
        for _ in range(3):
            bend = rng.uniform(1.5, 4) * np.sin(2 * np.pi * (I / rng.uniform(16, 32) + rng.random()))
            middle = rng.uniform(0, SIDE) + rng.normal(0, 0.15) * (I - SIDE / 2) + bend
            sand |= np.abs(J - middle) < rng.uniform(1.5, 3)
        z = texture.draw(rng).ravel()
        np.save(folder / f"prior/PORO-{number}.npy", np.where(sand, 0.28, 0.17) + 0.01 * z)
        np.save(folder / f"prior/PERMX-{number}.npy", np.where(sand, 800, 30) * np.exp(0.3 * z))
    priors = {name: {"use": "ensemble", "pattern": str(folder / f"prior/{name}-*.npy")} for name in FIELDS}
    priors["PERMX"]["transform"] = "ln"
    overrides = {"seed": seed, "ensemble_size": members, "parameters": priors, "residual": "none"}
    overrides["observations.seismic.differences"] = True
    study = seismatch.run(CASE, folder / "study", overrides=overrides | settings, report=False)
    true, (prior, last) = np.log(study.truth("PERMX")), (np.log(study.field("PERMX", k)) for k in (0, -1))
    before, after = (np.sqrt(np.mean((each.mean(axis=0) - true) ** 2)) for each in (prior, last))
    low, high = np.percentile(last, (10, 90), axis=0)
    return {
        "error over the prior's": [float(after / before)],
        "coverage": [np.mean((low <= true) & (true <= high))],
    }


def facies_scores(folder, members, seed, settings):
    """Three facies, which the surveys all but show. Members should match the truth as often as each other."""
    overrides = {"seed": seed, "ensemble_size": members, "parameters": {"FACIES": facies_prior()}}
    overrides |= {"residual": "none", "observations.seismic.error": 150_000}
    study = seismatch.run(CASE, folder, overrides=overrides | settings, report=False)
    facies, truth = study.field("FACIES"), study.truth("FACIES")
    return {
        "true facies": [float(np.mean(facies == truth))],
        "agreement of members": [float(np.mean(facies[1:] == facies[:-1]))],
        "mismatch": list(study.summary["iterations"][-1]["mismatch"].values()),
    }
