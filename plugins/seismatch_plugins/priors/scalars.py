"""Priors of one number."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from seismatch.api import Array, InputError, Model, Parameter, Prior
from seismatch_plugins.maths import distributions
from seismatch_plugins.maths.distributions import Distribution

# Six standard deviations of a wider lognormal would pass 1e50: its std was not given as that of the log.
LARGEST_LOG_STD = 20.0


@dataclass(eq=False, kw_only=True)
class Scalar(Parameter):
    distribution: Distribution

    def __post_init__(self) -> None:
        self.constant = isinstance(self.distribution, distributions.Constant)
        self.logarithmic = isinstance(self.distribution, distributions.LogNormal | distributions.LogUniform)

    def physical(self, gaussian: Array) -> Array:
        return self.distribution.value(np.asarray(gaussian, float))

    def gaussian(self, physical: Array) -> Array | None:
        return self.distribution.score(np.asarray(physical, float))


class ScalarPrior(Prior):
    @abstractmethod
    def distribution(self, name: str, model: Model) -> Distribution: ...

    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> list[Parameter]:
        return [Scalar(name=name, distribution=self.distribution(name, model))]


class Bounded(ScalarPrior):
    min: float | None = None
    """The lowest value."""
    max: float | None = None
    """The highest value."""

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf if self.min is None else self.min, np.inf if self.max is None else self.max

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.bounds[0] >= self.bounds[1]:
            raise ValueError(f"min ({self.min:g}) must be below max ({self.max:g})")
        return self

    def centre(self, setting: str, name: str, model: Model) -> float:
        """The value of that setting, or the deck's, which must lie within the bounds."""
        stated = getattr(self, setting)
        value = np.asarray(model.value(name) if stated == "deck" else stated, float)
        if value.size != 1:
            raise InputError(f"{name} is a field in the deck, so it needs a field's prior", setting=setting)
        low, high = self.bounds
        if not low <= value.item() <= high:
            message = f"the {setting} of {name} ({value.item():g}) is outside min and max ({low:g}, {high:g})"
            raise InputError(message, setting=setting)
        return value.item()


class Normal(Bounded):
    """A normal distribution. Values beyond `min` or `max` are clipped to them."""

    mean: float | Literal["deck"]
    """In the model's own unit. `deck` takes the model's value."""
    std: PositiveFloat
    """The standard deviation."""

    def distribution(self, name: str, model: Model) -> Distribution:
        return distributions.Normal(self.centre("mean", name, model), self.std, *self.bounds)


class TruncatedNormal(Normal):
    """A normal distribution conditioned on `min` and `max`, so that no members pile up on a bound."""

    def distribution(self, name: str, model: Model) -> Distribution:
        if self.min is None and self.max is None:
            raise InputError(f"the truncated normal of {name} needs min, max or both")
        return distributions.TruncatedNormal(self.centre("mean", name, model), self.std, *self.bounds)


class LogNormal(Bounded):
    """A positive value whose natural log is normal. Values beyond `min` or `max` are clipped to them."""

    median: PositiveFloat | Literal["deck"]
    """In the model's own unit. `deck` takes the model's value."""
    std: PositiveFloat
    """The standard deviation of the natural log: 2.3 is a factor of ten."""

    def distribution(self, name: str, model: Model) -> Distribution:
        median = self.centre("median", name, model)
        if median <= 0:
            message = f"{name} is {median:g} in the deck, and a lognormal needs a median above 0: state one"
            raise InputError(message, setting="median")
        if self.std > LARGEST_LOG_STD:
            message = f"the std of {name} is that of its natural log, so {self.std:g} is far too large"
            raise InputError(message, setting="std")
        return distributions.LogNormal(np.log(median), self.std, *self.bounds)


class Uniform(Bounded):
    """Every value between two bounds is equally likely."""

    min: float
    """The lowest value."""
    max: float
    """The highest value."""

    def distribution(self, name: str, model: Model) -> Distribution:
        return distributions.Uniform(self.min, self.max)


class LogUniform(Uniform):
    """Every order of magnitude between two bounds is equally likely."""

    min: PositiveFloat
    """The lowest value."""

    def distribution(self, name: str, model: Model) -> Distribution:
        return distributions.LogUniform(self.min, self.max)


class Triangular(Uniform):
    """A density that rises in a straight line from `min` to `mode`, and falls to `max`."""

    mode: float | Literal["deck"]
    """The most likely value. `deck` takes the model's value."""

    def distribution(self, name: str, model: Model) -> Distribution:
        return distributions.Triangular(self.min, self.centre("mode", name, model), self.max)


class Constant(ScalarPrior):
    """A value that reaches the simulator and is never updated."""

    value: float
    """In the model's own unit."""

    def distribution(self, name: str, model: Model) -> Distribution:
        return distributions.Constant(self.value)
