"""Conformance checks for your own components. Each raises AssertionError, saying what is wrong."""

from seismatch.testing.data_checks import check_error_correlation, check_observation_reader, check_reduction
from seismatch.testing.executor_checks import check_executor
from seismatch.testing.localization_checks import check_localization
from seismatch.testing.model_checks import check_rock_physics, check_seismic_model, check_simulator
from seismatch.testing.prior_checks import check_prior
from seismatch.testing.study_checks import check_residual, check_updater

__all__ = [
    "check_error_correlation",
    "check_executor",
    "check_localization",
    "check_observation_reader",
    "check_prior",
    "check_reduction",
    "check_residual",
    "check_rock_physics",
    "check_seismic_model",
    "check_simulator",
    "check_updater",
]
