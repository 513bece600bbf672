"""Correlated measurement errors, and the whitening that makes them independent."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Protocol

from seismatch.api.component import Array, Component


@dataclass(frozen=True, eq=False)
class DataPoints:
    """The n data of a well data set, sorted by key and time, or the n points of one survey."""

    positions: Array
    """x, y and depth in metres, (n, 3). NaN where a datum has no place."""
    keys: Array | None = None
    """Of well data, such as `WOPR:P1`. None for a survey."""
    times: Array | None = None
    """Of well data, as datetime64[s]. None for a survey."""
    metres_per_unit: float = 1.0
    """The length unit of the user's files: 0.3048 for feet."""
    ijk: Array | None = None
    """Of a survey's points, their indices from 0, (n, 3). A map has one k. None for well data."""


class Whitening(Protocol):
    """An invertible matrix W with W P Wᵀ = I, where P is the correlation matrix of the errors.

    Value i of the result takes the place and the label of datum i, so it should draw on data near it.
    """

    def apply(self, values: Array) -> Array:
        """W times (n,) values that have been divided by their errors."""

    def restore(self, whitened: Array) -> Array:
        """The inverse of `apply`. It turns independent noise into correlated noise."""


class ErrorCorrelation(Component):
    """Says how the errors within one data set are correlated. The reader gives their sizes."""

    @abstractmethod
    def whitening(self, points: DataPoints) -> Whitening:
        """Raise InputError if its settings do not suit this kind of data."""
