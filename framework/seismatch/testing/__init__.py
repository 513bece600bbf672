"""Conformance checks for your own components. Each raises AssertionError, saying what is wrong."""

from seismatch.testing.checks import (
    check_reduction,
    check_residual,
    check_rock_physics,
    check_simulator,
    check_updater,
)

__all__ = ["check_reduction", "check_residual", "check_rock_physics", "check_simulator", "check_updater"]
