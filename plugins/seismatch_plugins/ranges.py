"""Anisotropic ranges on the map, as the settings of localization and of error correlation state them."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from seismatch.api import Array

Ranges = (
    PositiveFloat
    | tuple[PositiveFloat, PositiveFloat]
    | tuple[PositiveFloat, PositiveFloat, NonNegativeFloat]
)
"""One horizontal range, those along and across an angle, or those two and the vertical one."""


def in_metres(ranges: Ranges, metres_per_unit: float) -> Array:
    """Along, across and vertical, (3,). The last is NaN if it is not stated."""
    stated = ranges if isinstance(ranges, tuple) else (ranges, ranges)
    return np.array([*stated, np.nan][:3]) * metres_per_unit


def rotation(angle: float) -> Array:
    """R, (3, 3), such that (x, y, depth) @ R is (along, across, depth). `angle` is from x towards y."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
