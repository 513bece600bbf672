"""Whether a file's coordinates meet the model, and why they may not."""

from dataclasses import dataclass

import numpy as np

from seismatch.api import Array
from seismatch_adapters.observations.units import LENGTHS


@dataclass(frozen=True, eq=False)
class Footprint:
    """The points at which a map or a cube is wanted."""

    points: Array
    """x and y in metres, (points, 2)."""
    metres_per_unit: float
    """Of the file's coordinates."""
    unit_stated: bool = False
    """Whether the case states that unit. Otherwise it is the grid's, and a file may state another."""

    def meets(self, positions: Array) -> bool:
        """Whether any point lies in the box around these positions, in metres, or within a metre of it."""
        if not len(positions):
            return False
        low, high = positions.min(axis=0) - 1, positions.max(axis=0) + 1
        return bool(((self.points >= low) & (self.points <= high)).all(axis=1).any())

    def why_missed(self, coordinates: Array) -> str:
        """For a file that covers no point. `coordinates` are as it has them, (n, 2)."""
        spans = f"it spans {_extent(coordinates)}, and the grid {_extent(self.points / self.metres_per_unit)}"
        message = f"this file lies outside the grid: {spans}"
        if self.meets(coordinates * self.metres_per_unit):
            return f"{message}, but no cell lies between its points"
        for name, metres in LENGTHS.items():
            if self.meets(coordinates * metres):
                return f"{message}. If its coordinates are in {name}, set `map_unit: {name}`"
        if self.meets(coordinates[:, ::-1] * self.metres_per_unit):
            return f"{message}. Its x and y seem to be swapped"
        return f"{message}. Both must be in the same map coordinates, which a deck states with MAPAXES"


def _extent(positions: Array) -> str:
    (west, south), (east, north) = np.min(positions, axis=0), np.max(positions, axis=0)
    return f"x {west:.0f} to {east:.0f} and y {south:.0f} to {north:.0f}"
