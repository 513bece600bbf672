"""Convolutional models: each column is a stack of flat layers, in the member's own two-way times."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, PrivateAttr, model_validator

from seismatch.api import (
    Array,
    Arrays,
    Grid,
    GridColumns,
    InputError,
    InputFile,
    PredictedQuantity,
    Settings,
    SimulationError,
    TraceModel,
    Traces,
)
from seismatch_plugins.maths import reflection
from seismatch_plugins.seismic_models.wavelet_file import read_wavelet

FAR = 10_000.0  # Metres of the rock above and below.
THINNEST = 0.05  # Metres. A thinner gap between two cells is rounding in the grid's geometry.
STRETCH, DELAY = "ln of the stretch", "delay in ms"

Angle = Annotated[float, Field(ge=0, le=60)]
Frequency = Annotated[float, Field(ge=0, le=250)]


class OuterRock(Settings):
    """Rock that the simulator does not model, and that never changes."""

    vp: float = Field(ge=1000, le=8000)
    """In m/s."""
    vs: float = Field(ge=100, le=5000)
    """In m/s."""
    density: float = Field(ge=1000, le=3500)
    """In kg/m³."""

    @model_validator(mode="after")
    def _is_solid(self) -> Self:
        if 4 * self.vs**2 >= 3 * self.vp**2:
            raise ValueError("no rock has a vs this close to its vp")
        return self


class LayeredColumns(TraceModel):
    above: OuterRock
    """The rock above each column's first active cell, as `{vp, vs, density}` in m/s and kg/m³."""
    below: OuterRock | None = None
    """The rock below its last one. By default the same as `above`."""
    inactive: OuterRock | None = None
    """The rock in inactive cells and gaps between them. By default the same as `above`."""

    @abstractmethod
    def _pulse(self) -> reflection.Pulse: ...

    @abstractmethod
    def _strengths(self, upper: Array, lower: Array) -> Array:
        """Of interfaces between rocks whose vp, density and then any vs lie on axis 0."""

    def impulse_response(self) -> Callable[[Array], Array]:
        return self._pulse().at

    def check(self, grid: Grid, absolute: bool) -> None:
        steps = np.diff(grid.box(grid.centres[:, 2]), axis=0)
        if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0):
            raise InputError("synthetic traces need a grid whose layers are numbered from the top down")

    def traces(self, grid: Grid, rock: Arrays) -> Traces:
        names = [name for name in ("vp", "density", "vs") if name in self.attributes()]
        if low := [name for name in names if not (rock[name] > 0).all()]:
            raise SimulationError(f"{low[0]} is not above 0 in every cell, so no wave can pass")
        outer = (self.above, self.inactive or self.above, self.below or self.above)
        table = np.array([np.append(rock[name], [getattr(each, name) for each in outer]) for name in names])
        depths, fillings = _intervals(grid)
        layers = table[:, fillings]
        times = np.pad(np.cumsum(2 * np.diff(depths, axis=1) / layers[0], axis=1), ((0, 0), (1, 0)))
        times = times - times[:, 1:2]
        real = fillings[:, :-1] != fillings[:, 1:]
        strengths = np.zeros(real.shape)
        strengths[real] = self._strengths(layers[:, :, :-1][:, real], layers[:, :, 1:][:, real])
        return Traces(depths, times, partial(reflection.convolved, times[:, 1:-1], strengths, self._pulse()))


def _intervals(grid: Grid) -> tuple[Array, Array]:
    """The depths that bound each column's intervals, (columns, n + 1), and what fills each, (columns, n).

    That is a cell's number, or −3, −2 and −1 for the rock above, between and below the cells.
    """
    columns = GridColumns.of(grid)
    depths = np.hstack([columns.depths[:, :1] - FAR, columns.depths, columns.depths[:, -1:] + FAR])
    fillings = np.full((len(depths), depths.shape[1] - 1), -2)
    fillings[:, 0], fillings[:, 1::2], fillings[:, -1] = -3, columns.cells, -1
    # An interval with no thickness continues the one above it, and so reflects nothing.
    thickness = np.diff(depths, axis=1)
    present = thickness > np.where(fillings < 0, THINNEST, 0)
    last_present = np.maximum.accumulate(np.where(present, np.arange(present.shape[1]), 0), axis=1)
    starts = present.any(axis=0)
    return depths[:, np.append(starts, True)], np.take_along_axis(fillings, last_present, axis=1)[:, starts]


class Amplitude(LayeredColumns):
    """An angle stack: Zoeppritz's reflection coefficients, convolved with a wavelet.

    An increase in impedance with depth gives a peak. The data set's `polarity` may then reverse it.
    """

    angles: list[Angle] = Field([0.0], min_length=1, max_length=20)
    """Angles of incidence in degrees. The stack is the mean over them."""
    frequency: float | None = Field(None, ge=3, le=250)
    """The peak frequency of a Ricker wavelet, in Hz."""
    wavelet: InputFile | None = None
    """In its place, a text file with a time in ms or s and an amplitude on each line, at any sampling."""
    wavelet_interval: PositiveFloat | None = None
    """The sample interval in ms, for a file that holds amplitudes alone."""
    wavelet_zero: float | None = None
    """The time in the file, in ms, at which the reflection lies. It is needed if no time is negative."""
    stretch_error: float = Field(0.15, ge=0, le=0.5)
    """How uncertain the wavelet's length is, as a share of it. The study estimates it, unless this is 0."""
    delay_error: float = Field(2.0, ge=0, le=20)
    """The same for its timing, in ms. It stands for an error of the tie, or of the wavelet's phase."""

    _wavelet: reflection.Pulse = PrivateAttr()

    @model_validator(mode="after")
    def _one_wavelet(self) -> Self:
        if self.wavelet and not self.frequency:
            self._wavelet = read_wavelet(self.wavelet, self.wavelet_interval, self.wavelet_zero)
        elif self.wavelet or not self.frequency:
            raise ValueError("give either the `frequency` of a Ricker wavelet, or a `wavelet` file")
        elif self.wavelet_interval or self.wavelet_zero is not None:
            raise ValueError("`wavelet_interval` and `wavelet_zero` describe a `wavelet` file")
        else:
            self._wavelet = reflection.ricker(self.frequency)
        return self

    @model_validator(mode="after")
    def _in_degrees(self) -> Self:
        if 0 < max(self.angles) < 1:
            raise ValueError("the `angles` seem to be in radians: give them in degrees")
        return self

    def quantity(self) -> PredictedQuantity:
        return PredictedQuantity("amplitude", has_polarity=True)

    def wavelet_to_check(self) -> Callable[[Array], Array] | None:
        # Only a file has a sampling that can be mistaken.
        return self._wavelet.at if self.wavelet else None

    def attributes(self) -> frozenset[str]:
        return frozenset({"vp", "density", "vs"} if any(self.angles) else {"vp", "density"})

    def _pulse(self) -> reflection.Pulse:
        return self._wavelet

    def uncertainties(self) -> dict[str, float]:
        sizes = {STRETCH: self.stretch_error, DELAY: self.delay_error}
        return {name: size for name, size in sizes.items() if size}

    def varied(self, errors: Mapping[str, float]) -> Self:
        model = self.model_copy()
        model._wavelet = self._wavelet.distorted(
            np.exp(errors.get(STRETCH, 0.0)), errors.get(DELAY, 0.0) / 1000
        )
        return model

    def _strengths(self, upper: Array, lower: Array) -> Array:
        if not any(self.angles):
            return 1 - 2 / (1 + lower.prod(axis=0) / upper.prod(axis=0))
        upper, lower = upper[[0, 2, 1]], lower[[0, 2, 1]]
        return np.mean(
            [reflection.zoeppritz(upper, lower, angle) for angle in np.radians(self.angles)], axis=0
        )


class RelativeImpedance(LayeredColumns):
    """Acoustic impedance in two-way time through a zero-phase band-pass filter, as inversion delivers it."""

    band: tuple[Frequency, Frequency, Frequency, Frequency]
    """The corners of the trapezoidal filter in Hz, such as `[4, 8, 50, 70]`."""

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if not self.band[0] < self.band[1] <= self.band[2] < self.band[3] or self.band[2] < 3:
            raise ValueError("the `band` is four ascending frequencies in Hz, such as [4, 8, 50, 70]")
        return self

    def quantity(self) -> PredictedQuantity:
        return PredictedQuantity("relative_impedance", "impedance", most=1e7)

    def attributes(self) -> frozenset[str]:
        return frozenset({"vp", "density"})

    def _pulse(self) -> reflection.Pulse:
        return reflection.band_limited_step(self.band)

    def _strengths(self, upper: Array, lower: Array) -> Array:
        return lower.prod(axis=0) - upper.prod(axis=0)
