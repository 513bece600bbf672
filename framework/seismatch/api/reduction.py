"""Reductions: from the points of a survey to the numbers that are assimilated."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from seismatch.api.component import Array, Component
from seismatch.api.errors import InputError
from seismatch.api.upgrades import FIT_REPEATED


@dataclass(frozen=True, eq=False)
class ObservedSurvey:
    """A survey or a combination of surveys, and all that the study knows of its noise."""

    points: Array
    """A mask (layers, ny, nx)."""
    values: Array
    """One for each True."""
    errors: Array | None = None
    """Their standard deviations, if they are stated."""
    is_whitened: bool = False
    """Whether an `error_correlation` has made the errors independent. They may then differ widely."""
    repeat: "ObservedSurvey | None" = None
    """A second measurement of the same points with noise of its own, NaN where there is none. The mean of
    several absolute surveys has one. The geology cancels in their difference, which shows the noise."""
    quiet: Sequence[Array] = ()
    """Samples of noise alone that is correlated like this survey's, of any size. NaN where there is none."""
    trace_correlation: Array | None = None
    """If the points lie along traces, the correlation between their layers that the wavelet gives noise."""


class Reduced(Protocol):
    """A linear map, frozen on one observed survey.

    The study finds where the coefficients lie from some hundred calls of `apply`. If that starts with a
    costly whitening that leaves each value in its place, an attribute `after_whitening` may hold the rest.
    """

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

    def __init_subclass__(cls, **options: Any) -> None:
        if "fit_repeated" in vars(cls):
            raise InputError(FIT_REPEATED)
        super().__init_subclass__(**options)

    @abstractmethod
    def fit(self, points: Array, observed: Array, errors: Array | None) -> Reduced:
        """`points` is a mask (layers, ny, nx); `observed` and `errors` have one value for each True.

        Raise InputError if errors are needed and not given.
        """

    def fit_survey(self, survey: ObservedSurvey) -> Reduced:
        """What the study calls. Override it to use more of the survey than `fit` is given."""
        return self.fit(survey.points, survey.values, survey.errors)
