"""Seismic models: from the elastic attributes of whole columns to what a survey measures."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from seismatch.api.columns import GridColumns
from seismatch.api.component import Array, Arrays, Component
from seismatch.api.grid import Grid

PARTS_OF_A_CELL = 4


@dataclass(frozen=True)
class StatedQuantity:
    """What a data set says that its surveys hold."""

    attribute: str
    unit: str | None = None
    layers: tuple[int, int] | None = None
    """The first and the last layer that its maps stand for, counted from 1."""


@dataclass(frozen=True)
class PredictedQuantity:
    """What a seismic model predicts. A reader takes from it how to treat the surveys."""

    attribute: str | None = None
    """Its name. A data set then needs no `attribute`, and may state no other."""
    units: Mapping[str, float] | str = field(default_factory=dict)
    """The size in SI units of each unit that the data may have, or the attribute whose units they share.
    If it is empty, they have the units and the credible values of their own attribute."""
    least: float = 0.0
    """In SI units. With `units`, data that are nowhere this large are refused as being in another unit."""
    most: float = np.inf
    """So are those that pass this at more than 1 % of their points."""
    per_column: bool = False
    """Whether it has one value for a whole column. The data are then maps, and need no `map_layers`."""
    has_polarity: bool = False
    """Whether its sign is a convention, so that a data set must state its `polarity`."""


class SeismicModel(Component):
    """Any function of the cell attributes, such as an amplitude or a time shift.

    It acts after the residual has corrected the attributes, and before the data set's linear operator.
    """

    @abstractmethod
    def attributes(self) -> frozenset[str]:
        """The outputs of the rock physics, or the states, that it reads."""

    def quantity(self) -> PredictedQuantity:
        """By default it declares nothing, and the data are in SI units or have a stated `scale`."""
        return PredictedQuantity()

    def adapted_to(self, stated: StatedQuantity) -> Self:
        """The model that a data set uses: itself, or a copy with the settings that follow from it."""
        return self

    def uncertainties(self) -> Mapping[str, float]:
        """The standard deviations of those of its own errors that the study should estimate, by name."""
        return {}

    def varied(self, errors: Mapping[str, float]) -> Self:
        """The model with these values of its `uncertainties`. With all at 0, it predicts as it does now."""
        return self

    def check(self, grid: Grid, absolute: bool) -> None:
        """Raise InputError for what it cannot predict. `absolute` says whether some survey has no base."""

    @abstractmethod
    def predict(self, grid: Grid, monitor: Arrays, base: Arrays | None) -> Array:
        """The measured quantity at each cell, (cells,). What belongs to a column is repeated in its cells.

        `monitor` holds each attribute at the survey's date, (cells,) in SI units. `base` holds the same at
        the base date of a difference, and is None for an absolute survey.
        """


@dataclass(frozen=True, eq=False)
class Traces:
    """One synthetic trace for each of `GridColumns`. Two-way times are in seconds after the column's top."""

    depths: Array
    """In metres, (columns, n), never decreasing. They reach far above and below the model."""
    times: Array
    """The two-way time at each of those depths. It is linear between them."""
    at: Callable[[Array], Array]
    """The traces' values at any times. Argument and result have the shape (columns, levels)."""

    def time_at(self, depths: Array) -> Array:
        return _along_rows(depths, self.depths, self.times)

    def depth_at(self, times: Array) -> Array:
        return _along_rows(times, self.times, self.depths)


class TraceModel(SeismicModel):
    """A seismic model that makes traces in time, so that a data set can take any window of them."""

    @abstractmethod
    def traces(self, grid: Grid, rock: Arrays) -> Traces:
        """`rock` holds each attribute at one date, (cells,) in SI units."""

    def quantity(self) -> PredictedQuantity:
        """By default the traces have a polarity, and no unit, so their scale is unknown."""
        return PredictedQuantity(has_polarity=True)

    def impulse_response(self) -> Callable[[Array], Array] | None:
        """What one interface adds to a trace, against time in seconds. Noise is expected in its band."""
        return None

    def wavelet_to_check(self) -> Callable[[Array], Array] | None:
        """Its wavelet against time in seconds, if a cube in time of a far other frequency is a mistake."""
        return None

    def predict(self, grid: Grid, monitor: Arrays, base: Arrays | None) -> Array:
        """The trace in depth, averaged over each cell's thickness."""
        if base is not None:
            return self.predict(grid, monitor, None) - self.predict(grid, base, None)
        columns, traces = GridColumns.of(grid), self.traces(grid, monitor)
        tops, bases = columns.depths[:, ::2, None], columns.depths[:, 1::2, None]
        depths = tops + (bases - tops) * (np.arange(PARTS_OF_A_CELL) + 0.5) / PARTS_OF_A_CELL
        values = traces.at(traces.time_at(depths.reshape(len(depths), -1)))
        return columns.on_grid(values.reshape(depths.shape).mean(axis=2))


class TraceSampling(Protocol):
    """How a data set's points are taken from traces. Its reader has treated the observed cubes alike."""

    @property
    def levels(self) -> Array | None:
        """If the points form a cube, each one's time or depth, in `axis_unit`. None for a map."""

    @property
    def axis_unit(self) -> str:
        """`ms`, `m` or `ft`."""

    @property
    def depths(self) -> Array | None:
        """If the points form a cube, roughly each one's depth in metres."""

    @property
    def description(self) -> str:
        """What the points are, such as "RMS of the difference in a window"."""

    def signed_samples(self, traces: Mapping[np.datetime64, Traces]) -> Mapping[int, Array]:
        """By survey, the observed and the predicted samples, (2, n), if a statistic hides their sign."""

    def predict(self, traces: Mapping[np.datetime64, Traces], gain: float, with_noise: bool) -> list[Array]:
        """Each survey at its points, from the traces of each date times `gain`.

        `with_noise` includes what the data's noise adds, on average, to an RMS or an extreme.
        """


def _along_rows(values: Array, known: Array, results: Array) -> Array:
    """`np.interp` row by row, in one call: each row is moved to its own stretch of the axis."""
    shifts = 2 * (known.max() - known.min()) * np.arange(len(known))[:, None]
    inside = np.clip(values, known[:, :1], known[:, -1:])
    return np.asarray(np.interp(inside + shifts, (known + shifts).ravel(), results.ravel()))
