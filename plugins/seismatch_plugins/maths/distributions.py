"""Scalar distributions, as increasing maps from a standard normal z to a value, with their inverses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# A value on a bound lies at an infinite z. This share of probability keeps it finite, at about ±6.
TAIL = 1e-9


def cdf(z: Array) -> Array:
    from scipy.special import ndtr

    return ndtr(z)


def quantile(u: Array) -> Array:
    from scipy.special import ndtri

    return ndtri(np.clip(u, TAIL, 1 - TAIL))


class Distribution(ABC):
    @abstractmethod
    def value(self, z: Array) -> Array: ...

    def score(self, value: Array) -> Array | None:
        """The z of a value, or None if many z give the same one."""
        return None


@dataclass(frozen=True)
class Normal(Distribution):
    """Clipped to the bounds."""

    mean: float
    std: float
    low: float = -np.inf
    high: float = np.inf

    def value(self, z: Array) -> Array:
        return np.clip(self.mean + self.std * z, self.low, self.high)

    def score(self, value: Array) -> Array:
        return (value - self.mean) / self.std


@dataclass(frozen=True)
class LogNormal(Normal):
    """`mean` and `std` are those of the natural log. The bounds apply to the value."""

    def value(self, z: Array) -> Array:
        return np.clip(np.exp(self.mean + self.std * z), self.low, self.high)

    def score(self, value: Array) -> Array:
        return super().score(np.log(value))


@dataclass(frozen=True)
class TruncatedNormal(Normal):
    """Conditioned on the bounds, so that no probability piles up on them."""

    def _ends(self) -> Array:
        return cdf((np.array([self.low, self.high]) - self.mean) / self.std)

    def value(self, z: Array) -> Array:
        a, b = self._ends()
        return super().value(quantile(a + cdf(z) * (b - a)))

    def score(self, value: Array) -> Array:
        a, b = self._ends()
        return quantile((cdf(super().score(value)) - a) / (b - a))


@dataclass(frozen=True)
class Uniform(Distribution):
    """With `skew` and `width`, ERT's error function distribution."""

    low: float
    high: float
    skew: float = 0.0
    width: float = 1.0

    def value(self, z: Array) -> Array:
        share = cdf((z + self.skew) / self.width)
        return np.minimum(self.low + share * (self.high - self.low), self.high)

    def score(self, value: Array) -> Array:
        return quantile((value - self.low) / (self.high - self.low)) * self.width - self.skew


@dataclass(frozen=True)
class LogUniform(Distribution):
    low: float
    high: float

    def value(self, z: Array) -> Array:
        return np.minimum(self.low * (self.high / self.low) ** cdf(z), self.high)

    def score(self, value: Array) -> Array:
        return quantile(np.log(value / self.low) / np.log(self.high / self.low))


@dataclass(frozen=True)
class Triangular(Distribution):
    low: float
    mode: float
    high: float

    def value(self, z: Array) -> Array:
        u, span = cdf(z), self.high - self.low
        rising = self.low + np.sqrt(u * span * (self.mode - self.low))
        falling = self.high - np.sqrt((1 - u) * span * (self.high - self.mode))
        return np.where(u * span < self.mode - self.low, rising, falling)

    def score(self, value: Array) -> Array:
        span, value = self.high - self.low, np.clip(value, self.low, self.high)
        # A side of no width is never selected, so any divisor will do there.
        rising = (value - self.low) ** 2 / (span * (self.mode - self.low) or 1)
        falling = 1 - (self.high - value) ** 2 / (span * (self.high - self.mode) or 1)
        return quantile(np.where((value < self.mode) | (self.mode == self.high), rising, falling))


@dataclass(frozen=True)
class Pert(Distribution):
    """A beta distribution between the bounds. A larger `scale` draws it closer to the mode."""

    low: float
    mode: float
    high: float
    scale: float = 4.0

    @property
    def _shapes(self) -> tuple[float, float]:
        share = (self.mode - self.low) / (self.high - self.low)
        return 1 + self.scale * share, 1 + self.scale * (1 - share)

    def value(self, z: Array) -> Array:
        from scipy.special import betaincinv

        return self.low + (self.high - self.low) * betaincinv(*self._shapes, cdf(z))

    def score(self, value: Array) -> Array:
        from scipy.special import betainc

        return quantile(betainc(*self._shapes, np.clip((value - self.low) / (self.high - self.low), 0, 1)))


@dataclass(frozen=True)
class Levels(Distribution):
    """`count` even levels, ends included, picked by equal bins of CDF((z + skew) / width)."""

    count: int
    low: float
    high: float
    skew: float = 0.0
    width: float = 1.0

    def value(self, z: Array) -> Array:
        level = np.minimum(np.floor(self.count * cdf((z + self.skew) / self.width)), self.count - 1)
        return self.low + level / (self.count - 1) * (self.high - self.low)


@dataclass(frozen=True)
class Constant(Distribution):
    constant: float

    def value(self, z: Array) -> Array:
        return np.full(np.shape(z), float(self.constant))
