"""Rock physics with an error that is nonlinear in saturation and has no mean."""

from collections.abc import Mapping

import numpy as np

from seismatch.api import Arrays, RockPhysics, hookimpl
from seismatch_plugins.rock_physics import SoftSand

AMPLITUDE = 0.015
MEAN_OF_COSINE = 0.77  # Over the prior's cells at the four surveys.


class SaggingSand(SoftSand):
    """`soft_sand`, with an impedance that is up to 3 % too low where a cell is half swept."""

    def elastic(self, states: Arrays) -> Arrays:
        swept = (states["water_saturation"] - 0.2) / 0.6
        elastic = dict(super().elastic(states))
        elastic["impedance"] *= 1 + AMPLITUDE * (np.cos(2 * np.pi * swept) - MEAN_OF_COSINE)
        return elastic


@hookimpl
def seismatch_rock_physics() -> Mapping[str, type[RockPhysics]]:
    return {"sagging_sand": SaggingSand}
