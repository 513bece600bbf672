"""Stationary Gaussian random fields with mean 0 and variance 1, on a box of shape (nz, ny, nx).

The correlation is ρ(h), with h the lag in cells divided by the range along each principal axis.
An unrotated Gaussian ρ is a product over the axes, and is sampled exactly with one small matrix per axis.
Any other is embedded in a periodic box, which grows until it reproduces ρ, and is sampled by FFT
(circulant embedding: Dietrich and Newsam 1997, SIAM Journal on Scientific Computing 18).
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Protocol

import numpy as np
from numpy.random import Generator

from seismatch.api.component import Array

CORRELATIONS: dict[str, Callable[[Array], Array]] = {
    "gaussian": lambda h: np.exp(-(h**2)),
    "exponential": lambda h: np.exp(-h),
    "spherical": lambda h: np.where(h < 1, 1 - 1.5 * h + 0.5 * h**3, 0.0),
}
LONGEST_SEPARABLE_AXIS = 1500
TOLERANCE = 0.01
LARGEST_GROWN_BOX = 2**22
# Stands for a range of 0: cells one step apart are then independent to machine precision.
NO_RANGE = 1e-6


class StationaryField(Protocol):
    """A Gaussian random field with mean 0 and variance 1, on a box of shape (nz, ny, nx)."""

    @property
    def error(self) -> float:
        """The largest difference from the correlation that was asked for, between any two cells."""

    def draw(self, rng: Generator) -> Array:
        """One realization, (nz, ny, nx)."""

    def covariance_product(self, boxes: Array) -> Array:
        """The correlation matrix times each of n vectors, given and returned as (n, nz, ny, nx)."""


@dataclass(frozen=True, eq=False)
class SeparableField:
    roots: tuple[Array | None, ...]
    """The square root of each axis's correlation matrix, or None for the identity."""
    shape: tuple[int, ...]
    error: float = 0.0

    def draw(self, rng: Generator) -> Array:
        field = rng.standard_normal(self.shape)
        for axis, root in enumerate(self.roots):
            if root is not None:
                field = np.moveaxis(np.tensordot(root, field, (1, axis)), 0, axis)
        return field

    def covariance_product(self, boxes: Array) -> Array:
        for axis, root in enumerate(self.roots):
            if root is not None:
                # What underflows would become denormal numbers, which are slow.
                matrix = np.where(np.abs(full := root @ root) > 1e-12, full, 0).astype(boxes.dtype)
                lines = boxes.reshape(-1, len(matrix), prod(self.shape[axis + 1 :]))
                product = lines[..., 0] @ matrix if lines.shape[2] == 1 else matrix @ lines
                boxes = product.reshape(boxes.shape)
        return boxes


@dataclass(frozen=True, eq=False)
class PeriodicField:
    amplitudes: Array
    periods: tuple[int, ...]
    """1 along an axis without correlation."""
    shape: tuple[int, ...]
    error: float

    def draw(self, rng: Generator) -> Array:
        from scipy import fft

        axes = [axis for axis, period in enumerate(self.periods) if period > 1]
        noise = rng.standard_normal(np.maximum(self.periods, self.shape), np.float32)
        field = fft.irfftn(fft.rfftn(noise, axes=axes) * self.amplitudes, np.take(self.periods, axes), axes)
        return field[tuple(slice(n) for n in self.shape)].astype(float)

    def covariance_product(self, boxes: Array) -> Array:
        from scipy import fft

        axes = [axis for axis, period in enumerate(self.periods) if period > 1]
        periods, inside = np.take(self.periods, axes), tuple(slice(n) for n in self.shape)
        spectrum = self.amplitudes**2
        return np.array(
            [fft.irfftn(fft.rfftn(b, periods, axes) * spectrum, periods, axes)[inside] for b in boxes]
        )


def variogram_correlation(model: str, h: Array) -> Array:
    """ρ at h = distance / range: `gaussian` is exp(−h²), `exponential` exp(−h), and `spherical`
    1 − 1.5 h + 0.5 h³ up to h = 1."""
    return CORRELATIONS[model](h)


def random_field(
    shape: tuple[int, ...], ranges: tuple[float, float, float], model: str = "gaussian", angle: float = 0.0
) -> StationaryField:
    """A sampler for a box of `shape` (nz, ny, nx).

    `ranges` are in cells along i, j and k, with 0 for no correlation. `angle` turns the first from i towards
    j, in degrees. `model` is `gaussian`, `exponential` or `spherical`, as in `variogram_correlation`.
    """
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    a, b, c = (max(length, NO_RANGE) for length in ranges)
    reach = np.array([c, np.hypot(a * sin, b * cos), np.hypot(a * cos, b * sin)])
    linked = (np.array(shape) > 1) & (reach > 0.01)
    separable = model == "gaussian" and (angle % 90 == 0 or a == b) and max(shape) <= LONGEST_SEPARABLE_AXIS
    if separable or not linked.any():
        roots = (_root(n, r) if link else None for n, r, link in zip(shape, reach, linked, strict=True))
        return SeparableField(tuple(roots), shape)

    def correlation(k: Array, j: Array, i: Array) -> Array:
        along, across = (i * cos + j * sin) / a, (j * cos - i * sin) / b
        return variogram_correlation(model, np.sqrt(along**2 + across**2 + (k / c) ** 2))

    padding = np.minimum(np.array(shape) - 1, 6 * reach)
    best = field = _embed(shape, np.where(linked, shape + padding, 1), correlation)
    while best.error > TOLERANCE and prod(field.periods) < LARGEST_GROWN_BOX:
        periods = np.array(field.periods, float)
        tightness = np.where(linked, reach / periods, 0)
        field = _embed(
            shape, np.where(tightness > tightness.max() / 1.5, 1.4 * periods, periods), correlation
        )
        best = min(best, field, key=lambda candidate: candidate.error)
    return best


def _root(n: int, length: float) -> Array:
    lags = np.subtract.outer(np.arange(n), np.arange(n)) / length
    values, vectors = np.linalg.eigh(CORRELATIONS["gaussian"](lags))
    # The symmetric root is unique, so draws do not depend on the signs that LAPACK picks.
    return (vectors * np.sqrt(np.where(values > 1e-10, values, 0))) @ vectors.T


def _embed(shape: tuple[int, ...], least: Array, correlation: Callable[..., Array]) -> PeriodicField:
    from scipy import fft

    periods = tuple(fft.next_fast_len(int(np.ceil(n)), real=True) for n in least)
    axes = [axis for axis, period in enumerate(periods) if period > 1]
    lags = np.meshgrid(*(fft.fftfreq(m, 1 / m) for m in periods), indexing="ij", sparse=True)
    wanted = correlation(*lags)
    spectrum = np.maximum(fft.rfftn(wanted, axes=axes).real, 0)
    reached = fft.irfftn(spectrum, np.take(periods, axes), axes)
    variance = reached[0, 0, 0]
    k, j, i = (np.abs(lag) < n - 0.5 for lag, n in zip(lags, shape, strict=True))
    error = np.abs(reached / variance - wanted)[k & j & i].max()
    return PeriodicField(np.sqrt(spectrum / variance).astype(np.float32), periods, shape, float(error))
