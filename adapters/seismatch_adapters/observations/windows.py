"""Windows in a cube, as a case states them, and where they lie below each column of the model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from seismatch.api import Array, GridColumns, InputError, InputFile, Settings
from seismatch_adapters.observations.units import LENGTHS

Statistic = Literal["mean", "rms", "min", "max"]
Shift = Annotated[float, Field(ge=-5000, le=5000)]

MILLISECOND = 1e-3
TYPICAL_SPEED = 2800.0  # It only sizes and places things roughly. No prediction uses it.
AVERAGE_SPEEDS = (1400.0, 7000.0)  # From the datum down to any reservoir.
SAME_AS_DEPTH = 0.01  # Of the depth. A horizon in depth lies this close to the model's own surface.
SAME_AS_A_LAYER = 3.0  # Metres.
WAVELET_REACH = 100.0  # Metres. A window farther from the model than this cannot see it.
OVERRULE = "If it is right as it is, set `check_horizons: false`"


class Tie(Settings):
    """A surface that is known both in the cube's time and in the model's depth."""

    horizon: InputFile
    """A map of its two-way time in ms, at the earliest survey."""
    layer: PositiveInt | Literal["top"] | None = None
    """It is the top of this layer, and columns where that is inactive are masked. By default 1. `top` means
    the top of each column's first active cell, which is right where the layers above are eroded."""
    depth: InputFile | None = None
    """In place of a layer, a map of its depth, in the model's unit of length."""

    @model_validator(mode="after")
    def _one_depth(self) -> Self:
        if self.layer and self.depth:
            raise ValueError("give either `layer` or `depth`")
        return self


class WindowEdge(Settings):
    """With neither a horizon nor a layer, it is the tie's horizon."""

    horizon: InputFile | None = None
    """A map in the data set's `time_unit` or `depth_unit`."""
    layer: PositiveInt | None = None
    """The top of this layer for the window's top, and its base for the window's base."""
    shift: Shift = 0.0
    """Downwards, in the same unit."""

    @model_validator(mode="after")
    def _one_surface(self) -> Self:
        if self.layer and self.horizon:
            raise ValueError("give either `horizon` or `layer`")
        return self


class Window(Settings):
    top: WindowEdge
    """Such as `{horizon: top.gri, shift: -10}` or `{layer: 1}`."""
    base: WindowEdge
    """The same."""
    statistic: Statistic | None = None
    """What makes a map of the window. Without it, the samples in the window are the data."""
    of: Literal["difference", "each_survey"] | None = None
    """For differences: the statistic of the difference, or the difference between each survey's statistic."""
    step: PositiveFloat | None = None
    """Without a statistic, the distance between the samples that are used. By default 8 ms, or 10 m."""
    quiet_shift: Shift | None = None
    """The window moved by this much holds no change, and so gives the noise of differences."""

    @model_validator(mode="after")
    def _statistic_or_samples(self) -> Self:
        if self.statistic and self.step:
            raise ValueError("give either a `statistic`, or the `step` between samples")
        return self

    @property
    def is_linear(self) -> bool:
        return self.statistic in (None, "mean")


class Level(NamedTuple):
    """A surface below each column: a depth in metres, plus an offset along the window's axis."""

    depth: Array
    offset: Array
    """In seconds of two-way time after that depth, or in metres."""
    in_cube: Array | None
    """Its place on the cube's own axis. None if only a velocity could tell."""


@dataclass(frozen=True, eq=False)
class PlacedWindow:
    """Its arrays are NaN in the columns where a horizon is undefined."""

    top: Level
    base: Level
    axis_unit: str

    @property
    def in_time(self) -> bool:
        return self.axis_unit == "ms"

    @property
    def unit(self) -> float:
        """Seconds or metres per unit of the axis."""
        return MILLISECOND if self.in_time else LENGTHS[self.axis_unit]

    def rough_depths(self) -> tuple[Array, Array]:
        factor = TYPICAL_SPEED / 2 if self.in_time else 1.0
        return self.top.depth + factor * self.top.offset, self.base.depth + factor * self.base.offset

    def in_cube(self) -> tuple[Array, Array]:
        if self.top.in_cube is None or self.base.in_cube is None:
            message = "a cube in time does not show where a layer lies: bound the window by horizons"
            raise InputError(f"{message}, or by shifts from the `tie`", setting="window")
        return self.top.in_cube, self.base.in_cube


@dataclass(frozen=True, eq=False)
class WindowPlacer:
    columns: GridColumns
    axis_unit: str
    metres_per_unit: float
    """The model's unit of length."""
    read_map: Callable[[Path, str], Array]
    """From a file and the unit that it must have."""
    checked: bool

    def place(self, window: Window, tie: Tie | None) -> PlacedWindow:
        tied = self._tied(tie) if tie else None
        top, base = (
            self._edge(window.top, tied, self.columns.top),
            self._edge(window.base, tied, self.columns.base),
        )
        placed = PlacedWindow(top, base, self.axis_unit)
        upper, lower = placed.rough_depths()
        if not (known := np.isfinite(lower - upper)).any():
            raise InputError("in no column of the model are all its horizons defined", setting="window")
        if np.mean((lower > upper)[known]) < 0.5:
            message = "its base lies above its top, or on it. Shifts are positive downwards"
            raise InputError(f"{message}. For a slice, take the mean from shift -1 to 1", setting="window")
        gap = np.maximum(self.columns.depths[:, 0] - lower, upper - self.columns.depths[:, -1])
        if self.checked and (distance := np.median(gap[known])) > WAVELET_REACH:
            domain, other = ("two-way time", "depth") if placed.in_time else ("depth", "time")
            message = (
                f"the window lies about {distance:.0f} m from the model. Its horizons and shifts must be in"
            )
            raise InputError(
                f"{message} {domain}, in {self.axis_unit}, and not in {other}. {OVERRULE}", setting="window"
            )
        return placed

    def _horizon(self, path: Path, unit: str | None = None) -> Array:
        values = self.read_map(path, unit or self.axis_unit)
        # Some programs write times and depths as elevations.
        return -values if not (values >= 0).any() and self.columns.depths.min() >= 0 else values

    def _layer(self, layer: int, setting: str) -> int:
        if layer > (count := self.columns.cells.shape[1]):
            raise InputError(f"there is no layer {layer} among the grid's {count}", setting=setting)
        return layer - 1

    def _tied(self, tie: Tie) -> Level:
        times, top = self._horizon(tie.horizon), self.columns.depths[:, 0]
        if tie.depth:
            depths = (
                self._horizon(tie.depth, "m" if self.metres_per_unit == 1 else "ft") * self.metres_per_unit
            )
            if self.checked and np.nanmedian(np.abs(depths - times * self.metres_per_unit)) < SAME_AS_A_LAYER:
                raise InputError(
                    f"`horizon` in time and `depth` hold the same values. {OVERRULE}", setting="tie"
                )
        elif tie.layer == "top":
            depths = top
        else:
            layer = self._layer(tie.layer or 1, "tie.layer")
            depths = np.where(self.columns.cells[:, layer] < 0, np.nan, self.columns.top(layer))
        if not (known := np.isfinite(depths + times)).any():
            raise InputError(
                "in no column are both its horizon and its layer or depth defined", setting="tie"
            )
        time, depth = float(np.median(times[known])), float(np.median(depths[known]))
        found = f"it lies at about {time:.4g}, where the model's depth is {depth:.4g} m"
        must = f"It must be in two-way time, in ms. {OVERRULE}"
        for name, metres in LENGTHS.items():
            if self.checked and np.median(np.abs(times * metres - depths)[known]) < SAME_AS_DEPTH * depth:
                raise InputError(
                    f"this horizon seems to be in depth, in {name}: {found}. {must}", str(tie.horizon)
                )
        speed = 2 * depth / max(time * MILLISECOND, 1e-9)
        if self.checked and not AVERAGE_SPEEDS[0] <= speed <= AVERAGE_SPEEDS[1]:
            raise InputError(f"{found}, which takes a velocity of {speed:.3g} m/s. {must}", str(tie.horizon))
        return Level(depths, np.where(known, 0.0, np.nan), times)

    def _edge(self, edge: WindowEdge, tied: Level | None, surface: Callable[[int], Array]) -> Level:
        shift = np.full(len(self.columns.cells), edge.shift)
        depth = surface(self._layer(edge.layer, "window")) if edge.layer else None
        if self.axis_unit != "ms":
            metres = LENGTHS[self.axis_unit]
            if depth is None and edge.horizon is None:
                raise InputError(
                    "in depth, its top and its base each need a `horizon` or a `layer`", setting="window"
                )
            depth = self._horizon(edge.horizon) * metres if edge.horizon else depth
            assert depth is not None
            return Level(depth, shift * metres, depth / metres + shift)
        if depth is not None:
            return Level(depth, shift * MILLISECOND, None)
        if tied is None or tied.in_cube is None:
            raise InputError(
                "a window in time needs a `tie`, which places the model in time", setting="window"
            )
        times = self._horizon(edge.horizon) if edge.horizon else tied.in_cube
        if edge.horizon and self.checked and self._is_a_layer(times) and not self._is_a_layer(tied.in_cube):
            message = "this horizon seems to be in depth, since it follows one of the model's layers"
            raise InputError(f"{message}. It must be in two-way time, in ms. {OVERRULE}", str(edge.horizon))
        return Level(tied.depth, tied.offset + (times + shift - tied.in_cube) * MILLISECOND, times + shift)

    def _is_a_layer(self, values: Array) -> bool:
        gaps = np.abs(values[:, None] * self.metres_per_unit - self.columns.depths)[np.isfinite(values)]
        return bool(len(gaps) and np.median(gaps, axis=0).min() < SAME_AS_A_LAYER)
