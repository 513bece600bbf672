"""Cases on the toy models."""

import csv
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from seismatch.cli.commands import app

TOYS = str(Path(__file__).with_name("toys.py"))
HOSTILE = "<b>=1+1"
MONTHS = np.arange(1, 13)
DATES = np.datetime64("2020-01-01") + 30 * MONTHS
SURVEYS = ["2020-01-01", "2020-06-29", "2020-12-26"]


def line_case(folder, rates=None, error=1.0, well="P1", **more):
    """By default the data are 3 + 0.5 × month, with noise of the stated size."""
    rates = 3 + 0.5 * MONTHS + np.random.default_rng(0).normal(0, error, 12) if rates is None else rates
    with (table := folder / f"rates-{len(list(folder.glob('*.csv')))}.csv").open("w") as file:
        rows = [(f"WOPR:{well}", date, rate, error) for date, rate in zip(DATES, rates, strict=True)]
        csv.writer(file).writerows([("key", "date", "value", "error"), *rows])
    return {
        "seed": 1,
        "ensemble_size": 30,
        "plugins": [TOYS],
        "simulator": {"use": "line", "wells": [well]},
        "parameters": {
            "LEVEL": {"use": "normal", "mean": 0, "std": 5},
            "SLOPE": {"use": "normal", "mean": 0, "std": 1},
        },
        "observations": {"rates": {"use": "table", "file": str(table)}},
        "updater": {"use": "es_mda", "steps": 1},
        **more,
    }


def tank_case(**more):
    porosity = {"mean": 0.25, "std": 0.03, "range": [4, 4, 2], "min": 0.1, "max": 0.39}
    seismic = {"attribute": "impedance", "unit": "kg/m2/s", "error": 1e5}
    return {
        "seed": 1,
        "ensemble_size": 40,
        "plugins": [TOYS],
        "simulator": {"use": "tank"},
        "parameters": {"PORO": {"use": "gaussian_field", **porosity}},
        "observations": {
            "rates": {"use": "planned", "keys": ["WOPR:*"], "error": {"absolute": 3}},
            "seismic": {"use": "seismic", **seismic, "surveys": [{"date": date} for date in SURVEYS]},
        },
        "rock_physics": {"use": "soft_sand"},
        "residual": {"use": "none"},
        "updater": {"use": "es_mda", "steps": 2},
        "twin": {"data": ["rates", "seismic"], "rock_physics": {"use": "soft_sand"}},
        **more,
    }


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def command(*arguments):
    """The command line, in this process. Errors are raised, not turned into an exit status."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
