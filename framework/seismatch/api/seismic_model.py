"""Seismic models: from the elastic attributes of whole columns to what a survey measures."""

from abc import abstractmethod

from seismatch.api.component import Array, Arrays, Component
from seismatch.api.grid import Grid


class SeismicModel(Component):
    """Any function of the cell attributes, such as an amplitude or a time shift.

    It acts after the residual has corrected the attributes, and before the data set's linear operator.
    """

    @abstractmethod
    def attributes(self) -> frozenset[str]:
        """The outputs of the rock physics, or the states, that it reads."""

    @abstractmethod
    def predict(self, grid: Grid, monitor: Arrays, base: Arrays | None) -> Array:
        """The measured quantity at each cell, (cells,). What belongs to a column is repeated in its cells.

        `monitor` holds each attribute at the survey's date, (cells,) in SI units. `base` holds the same at
        the base date of a difference, and is None for an absolute survey.
        """
