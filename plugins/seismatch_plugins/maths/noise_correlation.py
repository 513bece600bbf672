"""How a survey's noise is correlated along the axes k, j and i of its box. Boxes are NaN outside the points.

Along an axis the correlation is exp(−(lag / range)^power). It is fitted to the variances of differences
between neighbours, which smooth noise lacks. Along traces it follows the spectrum of the wavelet instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import toeplitz
from scipy.optimize import minimize

from seismatch_plugins.maths.band_noise import FEWEST, MEDIAN_OF_NORMAL

Array = NDArray[Any]
Filter = tuple[float, ...]
Probe = tuple[Filter, ...]
"""One filter along each axis."""

SAME: Filter = (1.0,)
CURVATURE: Filter = (1.0, -2.0, 1.0)
LAGS = (1, 2, 3, 5, 8)  # At which pure noise is compared with itself.
SHORTEST = 0.3  # Points. A shorter range is no correlation.
LONGEST_INFERRED = 4.0  # Points. Curvature alone cannot tell longer ranges apart.
LONGEST_MEASURED = 12.0
SIGNIFICANT = 9.0  # The gain in χ² that it takes to call noise correlated.
OUT_OF_BAND = 0.05  # Of the peak power. No frequency is taken to have less noise.
NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Correlation:
    ranges: tuple[float, ...] = (0.0, 0.0, 0.0)
    """In points, along k, j and i."""
    power: float = 2.0
    nugget: float = 0.0
    """The share of the variance that is independent from column to column."""

    def along(self, axis: int, size: int) -> Array | None:
        """The correlation matrix, or None for the identity."""
        if size == 1 or self.ranges[axis] <= SHORTEST:
            return None
        values = self._at(axis, np.arange(size))
        return toeplitz(np.where(values > NEGLIGIBLE, values, 0))

    def variance(self, probe: Probe) -> float:
        """Of noise after a probe, as a share of what white noise would have."""
        smooth = 1.0
        for axis, taps in enumerate(probe):
            if taps != SAME:
                pairs = np.correlate(taps, taps, "full")[len(taps) - 1 :]
                smooth *= 1 + 2 * pairs[1:] @ self._at(axis, np.arange(1, len(taps))) / pairs[0]
        return self.nugget + (1 - self.nugget) * smooth

    def _at(self, axis: int, lags: Array) -> Array:
        return np.exp(-((lags / max(self.ranges[axis], NEGLIGIBLE)) ** self.power))


def inferred_correlation(
    boxes: Sequence[Array], errors: Array, axes: Sequence[int], repeats: float = 1.0
) -> Correlation:
    """From noise of these standard deviations plus any signal. `repeats` values count as one.

    Signal only adds to a probe's variance, so the quietest box counts, and an excess weighs little.
    """
    seen = {}
    for probe in product(*([SAME, CURVATURE] if axis in axes else [SAME] for axis in range(3))):
        scale = np.sqrt(_filtered(errors**2, [np.square(taps) for taps in probe]))
        sizes = (np.abs(_filtered(box, probe) / scale) for box in boxes if CURVATURE in probe)
        # A constant area says nothing about the noise elsewhere.
        live = [own for each in sizes if len(own := each[each > NEGLIGIBLE]) >= FEWEST]
        if live:
            variance, count = min(((np.median(each) / MEDIAN_OF_NORMAL) ** 2, len(each)) for each in live)
            seen[probe] = min(variance, 1.0), np.sqrt(8 * repeats / count)
    return _fitted(seen, is_pure=False)


def measured_correlation(boxes: Sequence[Array], axes: Sequence[int], repeats: float = 1.0) -> Correlation:
    """From noise alone, of variance 1. `repeats` values count as one."""
    seen = {}
    for axis, taps in product(axes, [CURVATURE, *((1.0, *[0.0] * (lag - 1), -1.0) for lag in LAGS)]):
        probe = tuple(taps if each == axis else SAME for each in range(3))
        squares = np.array([_filtered(box, probe) for box in boxes]) ** 2 / np.dot(taps, taps)
        if (count := np.count_nonzero(squares > 0)) >= FEWEST:
            seen[probe] = np.nanmean(squares), np.sqrt(2 * len(taps) * repeats / count)
    return _fitted(seen, is_pure=True)


def measured_along_traces(boxes: Sequence[Array]) -> Array:
    """The correlation between evenly spaced levels, from noise alone."""
    products, counts = _products(np.hstack([box.reshape(len(box), -1) for box in boxes]))
    lags = range(len(products))
    # Far lags that few traces reach are drawn towards 0.
    least = counts.diagonal().max() / 2
    means = np.array([products.trace(lag) / max(counts.trace(lag), least) for lag in lags])
    return _floored(*np.linalg.eigh(toeplitz(means / means[0])))


def inferred_along_traces(expected: Array, box: Array) -> Array:
    """The `expected` correlation, with more noise in those of its patterns where the survey may hold more.

    `box` is the survey over its errors. The noise may have the spectrum of what differs from trace to trace,
    or be white as far as the traces' power allows.
    """
    variances, patterns = np.linalg.eigh(expected)

    def power(traces: Array) -> Array:
        products, counts = _products(traces.reshape(len(traces), -1))
        root = np.sqrt(np.maximum(counts.diagonal(), 1))
        return np.sum(patterns * (products / np.outer(root, root) @ patterns), axis=0)

    probes = ((SAME, CURVATURE, SAME), (SAME, SAME, CURVATURE))
    rough = np.hstack([_filtered(box, probe).reshape(len(box), -1) for probe in probes])
    rough = rough[:, np.nan_to_num(rough).any(axis=0)]
    # Each trace counts alike, so that a few strong anomalies do not set the spectrum.
    spectrum = power(rough / np.sqrt(np.nanmean(rough**2, axis=0)))
    return _floored(np.max([variances, spectrum, np.minimum(power(box), 1)], axis=0), patterns)


def _floored(variances: Array, patterns: Array) -> Array:
    return np.asarray(patterns * np.maximum(variances, OUT_OF_BAND * variances.max()) @ patterns.T)


def _products(traces: Array) -> tuple[Array, Array]:
    """For each pair of levels, the sum of the products over the traces, and how many there are."""
    values, known = np.nan_to_num(traces), np.isfinite(traces).astype(float)
    return values @ values.T, known @ known.T


def _filtered(box: Array, probe: Sequence[Any]) -> Array:
    """Wherever the whole probe lies in the box."""
    for axis, taps in enumerate(probe):
        lines, size = np.moveaxis(box, axis, 0), max(box.shape[axis] - len(taps) + 1, 0)
        terms = [tap * lines[at : at + size] for at, tap in enumerate(taps) if tap]
        box = np.moveaxis(np.sum(terms, axis=0), 0, axis)
    return box


def _fitted(seen: dict[Probe, tuple[float, float]], is_pure: bool) -> Correlation:
    """`seen` holds each probe's variance and the standard error of its logarithm."""
    axes = [axis for axis in range(3) if any(probe[axis] != SAME for probe in seen)]
    if not axes:
        return Correlation()
    variances, errors = np.transpose(list(seen.values()))

    def misfit(model: Correlation) -> float:
        z = np.log(variances / [model.variance(probe) for probe in seen]) / errors
        return float(np.sum(np.where((z < 0) | is_pure, z**2, np.log1p(z**2))))

    def model(x: Array) -> Correlation:
        ranges = np.zeros(3)
        ranges[axes] = x[: len(axes)]
        return Correlation(tuple(ranges), *x[len(axes) :])

    bounds = [(SHORTEST, LONGEST_MEASURED if is_pure else LONGEST_INFERRED)] * len(axes)
    bounds += [(1.0, 2.0), (0.0, 0.9)] * is_pure
    starts = ([length] * len(axes) + [2.0, 0.0] * is_pure for length in (0.8, 2.5))
    best = min((minimize(lambda x: misfit(model(x)), x, bounds=bounds) for x in starts), key=lambda r: r.fun)
    return model(best.x) if misfit(Correlation()) - best.fun > SIGNIFICANT else Correlation()
