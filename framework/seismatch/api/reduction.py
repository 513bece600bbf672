"""Reductions: from the points of a survey to the numbers that are assimilated."""

from abc import abstractmethod
from typing import Protocol, Self

from seismatch.api.component import Array, Component


class Reduced(Protocol):
    """A linear map, frozen on one observed survey."""

    errors: Array
    """One standard deviation per kept coefficient."""
    noise: Array
    """One standard deviation per point: the stated errors, or else an estimate."""

    def apply(self, values: Array) -> Array:
        """From (points,) to (coefficients,)."""

    def restore(self, coefficients: Array) -> Array:
        """The values at the points that these coefficients stand for."""


class Reduction(Component):
    """Turns the points of a survey into coefficients whose errors are independent."""

    def for_white_noise(self) -> Self:
        """The reduction to use on a survey that its `error_correlation` has already decorrelated.

        Its errors are then independent, and may differ widely from point to point.
        """
        return self

    @abstractmethod
    def fit(self, points: Array, observed: Array, errors: Array | None) -> Reduced:
        """`points` is a mask (layers, ny, nx); `observed` and `errors` have one value for each True.

        Raise InputError if errors are needed and not given.
        """

    def fit_repeated(
        self, points: Array, observed: Array, errors: Array | None, other: Array, other_errors: Array | None
    ) -> Reduced:
        """Called in place of `fit` for the mean of several absolute surveys.

        `other` stands for a second shooting of it, NaN where unknown. The geology cancels in their
        difference, which therefore shows the noise.
        """
        return self.fit(points, observed, errors)
