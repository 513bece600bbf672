"""Observed data, and the components that read them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat

from seismatch.api.component import Array, Component, Settings
from seismatch.api.errors import Fault
from seismatch.api.seismic_model import SeismicModel, StatedQuantity, TraceSampling
from seismatch.api.simulation import Model
from seismatch.api.times import Time


@dataclass(frozen=True, eq=False)
class SeriesData:
    """Data by key and time, one per row, in any order and in the model's own units."""

    keys: Sequence[str]
    """The name of each row's series, such as `WOPR:P1`."""
    times: Array
    """datetime64[s]."""
    values: Array
    """NaN only where a twin is to make them."""
    errors: Array
    """One standard deviation."""
    places: Sequence[str]
    """File and line of each row, or "" for the case itself."""
    errors_for: Callable[[Sequence[str], Array], Array] | None = None
    """Errors from keys and values, if they depend on the values. A twin calls it on the true ones."""
    set_aside: Sequence[Fault] = ()
    """What the reader left out, and why."""
    positions: Array | None = None
    """x, y and depth of each row in metres, (rows, 3). Where x is NaN, `Model.position` is asked instead."""
    radii: Array | None = None
    """Each row's localization radius in metres, (rows,), or NaN. It is the c of a Gaspari-Cohn taper in the
    horizontal distance, which is 5/24 at the radius and 0 at twice the radius."""


@dataclass(frozen=True, eq=False)
class Survey:
    """One seismic survey, or the difference between two."""

    time: np.datetime64
    """When it was shot."""
    values: Array | None
    """One per point, in the data set's unit, NaN where masked. None if a twin is to make them."""
    errors: Array | None
    """One standard deviation per point. None leaves it to the reduction's estimate."""
    base: np.datetime64 | None = None
    """If given, the values are this survey minus that one."""
    quiet: Array | None = None
    """Noise alone at the same points, as from a window where nothing changed. NaN where there is none."""


@dataclass(frozen=True, eq=False)
class SeismicData:
    """Surveys of one quantity: value = operator @ (that quantity in each cell, in SI units) / scale."""

    attribute: str
    """An output of the rock physics, such as `impedance`, or a state. With a `model`, it is a label."""
    points: Array
    """Booleans of shape (layers, ny, nx) that mark the points, i fastest. A map has one layer."""
    operator: Any
    """A scipy.sparse array of shape (points, cells): selection, smoothing, averaging."""
    surveys: Sequence[Survey]
    unit: str = ""
    scale: float = 1.0
    """SI units per `unit`."""
    set_aside: Sequence[Fault] = ()
    errors_for: Callable[[int, Array], Array] | None = None
    """Errors from a survey's index and values, if they depend on them. A twin passes the true ones."""
    model: SeismicModel | None = None
    """What computes the quantity, if it is no cell attribute. The case's `seismic_model` replaces it."""
    change_operator: Any = None
    """Takes the place of `operator` for changes in time, if they are seen differently from the rock itself.
    An absolute survey of a cell attribute is then the earliest one plus the change since."""
    sampling: TraceSampling | None = None
    """Takes the points from the traces of a `TraceModel`. `operator` then says only where they lie."""
    unknown_scale: bool = False
    """Whether the values are the prediction times a factor above 0, which the study estimates."""
    polarity: int = 1
    """−1 if the data's traces are the negative of the model's."""
    check_polarity: bool = False
    """Whether the study stops if the data run against the prior's prediction."""


class Withhold(Settings):
    """Data that match any of these are scored and never assimilated."""

    wells: list[str] = []
    """Well names or patterns, such as `B-*`."""
    keys: list[str] = []
    """Keys or patterns, such as `WWPR:*`."""
    dates: list[Time] = []
    """Dates of well data or of surveys."""
    after: Time | None = None
    """Everything later than this."""


class ObservationReader(Component):
    """Reads one data set. The framework applies the settings that all readers inherit."""

    weight: PositiveFloat = 1.0
    """Factor on this data set's squared misfit in the update. Reported mismatch is never weighted."""
    inflate: PositiveFloat = 1.0
    """Factor on this data set's errors in the update: `inflate: 2` equals `weight: 0.25`."""
    withhold: Withhold | Literal["all"] | None = None
    """Data to keep out of the update, and score."""
    differences: bool = False
    """Assimilate absolute surveys only as differences from the first one."""
    error_correlation: Any = None
    """How the errors are correlated: in time for well data, and in space for surveys."""
    seismic_model: Any = None
    """What turns the cells' attributes into the quantity that the surveys measure, if it is none of them."""

    def stated_quantity(self) -> StatedQuantity | None:
        """Of surveys. It may imply their seismic model, which is also adapted to it."""
        return None

    @abstractmethod
    def read(self, model: Model, synthetic: bool) -> SeriesData | SeismicData:
        """Raise InputError with every fault found. If `synthetic`, a twin replaces the values.

        By now `seismic_model` is the component itself, if the case names or implies one.
        """
