"""Measurement errors that are correlated in time, for well data, or in space, for surveys."""

from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from seismatch.api import (
    Array,
    DataPoints,
    ErrorCorrelation,
    InputError,
    Whitening,
    hookimpl,
    variogram_correlation,
)
from seismatch_plugins.ranges import Ranges, in_metres, rotation

FAR = 1e6  # Ranges between layers that are independent.
UNCORRELATED = 1e-3


class VariogramCorrelation(ErrorCorrelation):
    variogram: ClassVar[str]

    days: PositiveFloat | None = None
    """For well data, the range in time. Data with different keys are independent."""
    range: Ranges | None = None
    """For surveys, the range in the model's unit of length: one number, or `[along, across]` the `angle`. A
    survey with several layers needs `[along, across, vertical]`, where 0 makes the layers independent."""
    angle: float = 0.0
    """The direction of the first range on the map, in degrees from x (east) towards y (north)."""
    nugget: float = Field(0.01, ge=0, lt=1)
    """The share of each error's variance that is independent of all others."""
    neighbours: int = Field(40, ge=1, le=300)
    """How many earlier data each one is conditioned on. More are slower and more exact."""

    @model_validator(mode="after")
    def _time_or_space(self) -> Self:
        if (self.days is None) == (self.range is None):
            raise ValueError("give either `days`, for well data, or `range`, for surveys")
        if self.angle and not isinstance(self.range, tuple):
            raise ValueError("an `angle` needs two ranges, as in `range: [600, 200]`")
        return self

    def whitening(self, points: DataPoints) -> Whitening:
        from seismatch_plugins.maths import vecchia

        if points.keys is not None and points.times is not None:
            scaled = self._in_time(points.times)
            neighbours = vecchia.previous_in_series(points.keys, self.neighbours)
        else:
            scaled = self._in_space(points)
            neighbours = vecchia.earlier_neighbours(scaled, self.neighbours)
        correlation = partial(variogram_correlation, self.variogram)
        if self.range is not None and len(scaled) > 1:
            steps = np.linalg.norm(scaled[1:] - scaled[neighbours[1:, 0]], axis=1)
            if correlation(steps.min()) < UNCORRELATED:
                message = "at this range no two points are correlated: it is a length, not a number of cells"
                raise InputError(message, setting="range")
        try:
            return vecchia.inverse_cholesky(scaled, neighbours, correlation, self.nugget)
        except np.linalg.LinAlgError:
            message = "some data lie so close together that their errors would be equal: raise the nugget"
            raise InputError(message, setting="nugget") from None

    def _in_time(self, times: Array) -> Array:
        if self.days is None:
            raise InputError("well data are correlated in time: give `days` instead", setting="range")
        return ((times - times.min()) / np.timedelta64(1, "D") / self.days)[:, None]

    def _in_space(self, points: DataPoints) -> Array:
        """The points in units of the ranges, (n, 3)."""
        if self.range is None or points.ijk is None:
            raise InputError("surveys are correlated in space: give `range` instead", setting="days")
        along, across, vertical = in_metres(self.range, points.metres_per_unit)
        scaled = (points.positions - points.positions[0]) @ rotation(self.angle) / (along, across, np.inf)
        if np.ptp(layers := points.ijk[:, 2]):
            if np.isnan(vertical):
                message = "the survey has several layers: give `[along, across, vertical]`"
                raise InputError(
                    f"{message}, with a vertical range of 0 for independent layers", setting="range"
                )
            depths = _layer_depths(points.positions[:, 2], points.ijk)
            scaled[:, 2] = depths / vertical if vertical else FAR * layers
        return scaled


def _layer_depths(depths: Array, ijk: Array) -> Array:
    """Each point's depth below the first layer, if all layers were flat and kept their mean spacing.

    True depths would cut the correlation along a dipping layer, wherever the vertical range is short.
    """
    columns = ijk[:, 0] + (ijk[:, 0].max() + 1) * ijk[:, 1]
    layers, flattened = [np.flatnonzero(ijk[:, 2] == k) for k in np.unique(ijk[:, 2])], np.zeros(len(ijk))
    for upper, lower in pairwise(layers):
        shared, above, below = np.intersect1d(columns[upper], columns[lower], return_indices=True)
        pair = (upper[above], lower[below]) if len(shared) else (upper, lower)
        flattened[lower] = flattened[upper[0]] + abs(depths[pair[1]].mean() - depths[pair[0]].mean())
    return flattened


class Exponential(VariogramCorrelation):
    """Errors with the correlation exp(−h), where h is the distance in time or space over the range."""

    variogram: ClassVar[str] = "exponential"


class Spherical(VariogramCorrelation):
    """Errors with the correlation 1 − 1.5 h + 0.5 h³, which ends at the range, where h = 1."""

    variogram: ClassVar[str] = "spherical"

    neighbours: int = Field(80, ge=1, le=300)
    """How many earlier data each one is conditioned on. More are slower and more exact."""


class Gaussian(VariogramCorrelation):
    """Smooth errors, with the correlation exp(−h²), where h is the distance over the range."""

    variogram: ClassVar[str] = "gaussian"

    nugget: float = Field(0.05, ge=0, lt=1)
    """The share of each error's variance that is independent of all others. It alone limits how far the
    finest detail of the data is trusted."""
    neighbours: int = Field(80, ge=1, le=300)
    """How many earlier data each one is conditioned on. More are slower and more exact."""


@hookimpl
def seismatch_error_correlations() -> Mapping[str, type[ErrorCorrelation]]:
    return {"exponential": Exponential, "gaussian": Gaussian, "spherical": Spherical}
