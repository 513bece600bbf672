"""Truths with an effect that no setting of the study's rock physics can give."""

from collections.abc import Mapping

import numpy as np

from seismatch.api import Arrays, RockPhysics, hookimpl
from seismatch_plugins.rock_physics import SoftSand

INITIAL_PRESSURE, SOFTENING = 250e5, 0.004 / 1e5  # In Pa, and per Pa.
DRIFT = 720_000  # The peak, in kg/m²/s. Its root mean square is about 6 % of the impedance.


class SofteningSand(SoftSand):
    """`soft_sand`, which also loses 0.4 % of its impedance for each bar that the pore pressure rises."""

    def elastic(self, states: Arrays) -> Arrays:
        elastic = dict(super().elastic(states))
        elastic["impedance"] *= np.exp(-SOFTENING * (states["pressure"] - INITIAL_PRESSURE))
        return elastic


class DriftingSand(SoftSand):
    """`soft_sand` as an inversion with a poor low-frequency model shows it, with highs 400 m wide."""

    def elastic(self, states: Arrays) -> Arrays:
        elastic = dict(super().elastic(states))
        elastic["impedance"] += DRIFT * np.sin(states["x"] / 130 + 0.5) * np.cos(states["y"] / 170 - 0.4)
        return elastic


@hookimpl
def seismatch_rock_physics() -> Mapping[str, type[RockPhysics]]:
    return {"softening_sand": SofteningSand, "drifting_sand": DriftingSand}
