"""Measurement errors that are correlated in time, for well data, or in space, for surveys."""

from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from seismatch.api import (
    Array,
    ColumnMap,
    DataPoints,
    ErrorCorrelation,
    InputError,
    Whitening,
    hookimpl,
    variogram_correlation,
)
from seismatch_plugins.ranges import Ranges, in_metres, rotation

if TYPE_CHECKING:
    from seismatch_plugins.maths.layered_points import LayeredPoints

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

    @model_validator(mode="after")
    def _time_or_space(self) -> Self:
        if (self.days is None) == (self.range is None):
            raise ValueError("give either `days`, for well data, or `range`, for surveys")
        if self.angle and not isinstance(self.range, tuple):
            raise ValueError("an `angle` needs two ranges, as in `range: [600, 200]`")
        return self

    def whitening(self, points: DataPoints) -> Whitening:
        from seismatch_plugins.maths.whitening import IndependentSets

        if points.keys is not None and points.times is not None:
            sets = self._in_time(points.keys, points.times)
        else:
            sets = self._in_space(points)
        try:
            return IndependentSets.of(sets)
        except np.linalg.LinAlgError:
            message = "at this range, some errors follow from the others almost exactly: raise the nugget"
            raise InputError(message, setting="nugget") from None

    def _set(self, positions: Array, depths: Array, mask: Array, steps: Array) -> "LayeredPoints":
        from seismatch_plugins.maths.layered_points import LayeredPoints

        used, correlation = mask.any(axis=0), partial(variogram_correlation, self.variogram)
        return LayeredPoints(positions[used], depths, mask[:, used], steps, correlation, self.nugget)

    def _in_time(self, keys: Array, times: Array) -> list["LayeredPoints"]:
        if self.days is None:
            raise InputError("well data are correlated in time: give `days` instead", setting="range")
        sets = []
        for own in np.split(times, np.flatnonzero(keys[1:] != keys[:-1]) + 1):
            scaled = (own - own[0]) / np.timedelta64(1, "D") / self.days
            gaps = np.diff(np.unique(scaled))
            steps = np.eye(2) * (np.median(gaps) if len(gaps) else 1.0)
            sets.append(self._set(np.outer(scaled, (1, 0)), np.zeros(1), np.ones((1, len(own)), bool), steps))
        return sets

    def _in_space(self, points: DataPoints) -> list["LayeredPoints"]:
        if self.range is None or points.ijk is None:
            raise InputError("surveys are correlated in space: give `range` instead", setting="days")
        along, across, vertical = in_metres(self.range, points.metres_per_unit)
        columns, mask, depths = _columns_and_layers(points.positions, points.ijk)
        if len(mask) > 1 and np.isnan(vertical):
            message = "the survey has several layers: give `[along, across, vertical]`"
            raise InputError(f"{message}, with a vertical range of 0 for independent layers", setting="range")
        scaling = rotation(self.angle)[:2, :2] / (along, across)
        positions, steps = columns.positions @ scaling, _usual_steps(columns) @ scaling
        if len(mask) > 1 and vertical:
            sets = [self._set(positions, depths / vertical, mask, steps)]
        else:
            sets = [self._set(positions, np.zeros(1), layer[None], steps) for layer in mask]
        distances = [_least_distance(each.coordinates) for each in sets if each.mask.sum() > 1]
        if distances and variogram_correlation(self.variogram, np.min(distances)) < UNCORRELATED:
            message = "at this range no two points are correlated: it is a length, not a number of cells"
            raise InputError(message, setting="range")
        return sets


def _columns_and_layers(positions: Array, ijk: Array) -> tuple[ColumnMap, Array, Array]:
    """The survey's columns, which of them each layer holds, and each layer's depth below the first.

    Columns are taken to be vertical, and layers flat at their mean spacing. True depths would cut the
    correlation along a dipping layer, wherever the vertical range is short.
    """
    box = np.full((*(ijk.max(axis=0)[::-1] + 1), 3), np.nan)
    box[tuple(ijk.T[::-1])] = positions - positions[0]
    present = np.isfinite(box[..., 0])
    box = box[present.any(axis=(1, 2))][:, present.any(axis=0)]
    depths = [0.0]
    for upper, lower in pairwise(box[..., 2]):
        shared = np.isfinite(lower - upper).any()
        gap = np.nanmean(lower - upper) if shared else np.nanmean(lower) - np.nanmean(upper)
        depths.append(depths[-1] + abs(gap))
    columns = ColumnMap(np.asarray(present.any(axis=0)), np.nanmean(box[..., :2], axis=0))
    return columns, np.isfinite(box[..., 0]), np.array(depths)


def _usual_steps(columns: ColumnMap) -> Array:
    """Along i and j, (2, 2). Where the grid bends so far that those span no area, a square's sides."""
    steps = columns.steps()
    usual, size = np.median(steps, axis=0), np.median(np.abs(np.linalg.det(steps)))
    return usual if abs(np.linalg.det(usual)) > size / 2 else np.eye(2) * (np.sqrt(size) or 1.0)


def _least_distance(coordinates: Array) -> float:
    from scipy.spatial import KDTree

    return float(KDTree(coordinates).query(coordinates, 2)[0][:, 1].min())


class Exponential(VariogramCorrelation):
    """Errors with the correlation exp(−h), where h is the distance in time or space over the range."""

    variogram: ClassVar[str] = "exponential"


class Spherical(VariogramCorrelation):
    """Errors with the correlation 1 − 1.5 h + 0.5 h³, which ends at the range, where h = 1."""

    variogram: ClassVar[str] = "spherical"


class Gaussian(VariogramCorrelation):
    """Smooth errors, with the correlation exp(−h²), where h is the distance over the range."""

    variogram: ClassVar[str] = "gaussian"

    nugget: float = Field(0.05, ge=0, lt=1)
    """The share of each error's variance that is independent of all others. It alone limits how far the
    finest detail of the data is trusted."""


@hookimpl
def seismatch_error_correlations() -> Mapping[str, type[ErrorCorrelation]]:
    return {"exponential": Exponential, "gaussian": Gaussian, "spherical": Spherical}
