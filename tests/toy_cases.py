"""Tiny in-process cases, made of the toy simulators and the built-in components."""

from seismatch.testing.toys import DATES, ERROR, OBSERVED, SLOPES, Linear, LinearData, Sweep

__all__ = [
    "DATES",
    "ERROR",
    "OBSERVED",
    "SLOPES",
    "Linear",
    "LinearData",
    "Sweep",
    "linear_case",
    "seismic_case",
]


def linear_case():
    normal = {"use": "normal", "mean": 0, "std": 1}
    parameters, observations = {"A": normal, "B": normal}, {"y": LinearData()}
    return {
        "ensemble_size": 200,
        "simulator": Linear(),
        "parameters": parameters,
        "observations": observations,
    }


def seismic_case():
    field = {"use": "gaussian_field", "mean": 0.25, "std": 0.03, "range": [3, 3, 0], "min": 0.1, "max": 0.39}
    surveys = [{"date": str(date)} for date in DATES]
    return {
        "ensemble_size": 30,
        "simulator": Sweep(),
        "parameters": {"PORO": field},
        "observations": {"seismic": {"use": "seismic", "error": 80_000, "surveys": surveys}},
        "rock_physics": {"use": "soft_sand", "coordination": 8},
        "updater": {"use": "rlm_mac", "max_iterations": 2},
        "twin": {"data": ["seismic"], "rock_physics": "soft_sand"},
    }
