"""A stored seismic data set in map coordinates, and on its own axis of time or depth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seismatch.api import Array, ColumnMap, Grid
from seismatch.store.datasets import SurveyData

MOST_SAMPLES = 2000
BAND = 0.9  # Of the Nyquist frequency. A trace is taken to have nearly all its power below it.
BEYOND = 0.003  # The rest, which keeps the curve tame through noisy samples.


@dataclass(frozen=True, eq=False)
class PlacedSurveys:
    """Lengths are in the units of the user's own files."""

    data: SurveyData
    grid: Grid

    @cached_property
    def columns(self) -> ColumnMap:
        seen = slice(None) if self.data.seen_cells is None else self.data.seen_cells
        found = ColumnMap.of(self.grid, seen)
        return ColumnMap(found.mask, found.positions / self.metres_per_map_unit)

    @property
    def metres_per_map_unit(self) -> float:
        return self.data.metres_per_map_unit or self.grid.metres_per_unit

    @property
    def lies_on_the_grid(self) -> bool:
        """A plugin's reader may give points of its own, which are then shown by their indices."""
        return self.data.points.shape[1:] == self.grid.active.shape[1:]

    @property
    def is_cube(self) -> bool:
        points, active = self.data.points, self.grid.active
        in_cells = points.shape == active.shape and len(points) > 1 and not (points & ~active).any()
        return self.data.levels is not None or in_cells

    @property
    def axis_unit(self) -> str:
        return self.data.axis_unit or ("m" if self.grid.metres_per_unit == 1 else "ft")

    def on_map(self, box: Array, positions: Array) -> Array:
        """From (..., ny, nx) to the value of the column at each x and y, (..., n). NaN outside."""
        column = self.columns.containing(positions)
        return np.where(column < 0, np.nan, box[..., self.columns.mask][..., column])

    @cached_property
    def _spans(self) -> Array:
        """The top and the base of each point, (2, layers, ny, nx)."""
        if self.data.levels is not None:
            return self.data.box(np.array([self.data.levels] * 2))
        faces = self.grid.centres[:, 2] + np.outer((-0.5, 0.5), self.grid.thickness)
        return np.where(self.data.points, self.grid.box(faces / self.grid.metres_per_unit), np.nan)

    def axis(self, chosen: Array) -> Array:
        """Even samples that span the columns in this mask, (ny, nx). They start at a whole number."""
        tops, bases = self._spans[:, :, chosen]
        heights = bases - tops if self.data.levels is None else np.diff(tops, axis=0)
        first, last = np.floor(np.nanmin(tops)), np.nanmax(bases)
        step = np.nanmedian(heights) / 4 if np.isfinite(heights).any() else 1.0
        step = np.ceil(4 * max(min(step, 16), (last - first) / MOST_SAMPLES, 0.25)) / 4
        return first + step * np.arange(max(2, int((last - first) / step) + 1))

    def traces(self, box: Array, chosen: Array, axis: Array) -> Array:
        """From (layers, ny, nx) to (chosen columns, axis), NaN outside the points.

        A cell keeps its value from top to base. Samples of a trace are joined by a band-limited curve.
        """
        traces = np.full((np.count_nonzero(chosen), len(axis)), np.nan)
        for trace, values, (tops, bases) in zip(
            traces, box[:, chosen].T, self._spans[:, :, chosen].transpose(2, 0, 1), strict=True
        ):
            if not (known := np.isfinite(values + tops)).any():
                continue
            values, tops, bases = values[known], tops[known], bases[known]
            if self.data.levels is None:
                order = np.argsort(tops, kind="stable")
                cell = order[np.maximum(np.searchsorted(tops[order], axis, "right") - 1, 0)]
                trace[:] = np.where((axis >= tops[cell]) & (axis <= bases[cell]), values[cell], np.nan)
            elif len(values) > 1:
                trace[:] = _band_limited(tops, values, axis)
            else:
                trace[np.abs(axis - tops[0]).argmin()] = values[0]
        return traces


def _band_limited(levels: Array, values: Array, axis: Array) -> Array:
    """Through the samples, and NaN beyond them. A spline misses by a sixth at four samples to a period."""

    def covariance(places: Array) -> Array:
        steps = (places[:, None] - levels) / np.diff(levels).min()
        return np.sinc(BAND * steps) + BEYOND * np.sinc(steps)

    inside, curve = (axis >= levels[0]) & (axis <= levels[-1]), np.full(len(axis), np.nan)
    mean = values.mean()
    curve[inside] = mean + covariance(axis[inside]) @ np.linalg.solve(covariance(levels), values - mean)
    return curve
