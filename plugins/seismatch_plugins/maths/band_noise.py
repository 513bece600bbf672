"""The noise in each coefficient of an orthonormal wavelet transform, from noisy data.

A band's median absolute coefficient measures its noise plus whatever signal fills most of it. White
noise is the same in every band. Correlated noise is weak in the fine bands and strong in the coarse, and
near the outline, where the wavelets no longer cancel a slope, it leaks into the fine ones.
Coefficients that are NaN are left out of every measure.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_opening

from seismatch_plugins.maths.tiles import serial_blas
from seismatch_plugins.maths.wavelets import Transform

Array = NDArray[Any]
Ranges = tuple[float, float, float]
Fields = Callable[[tuple[int, ...], Ranges], Any]
"""From a box's shape and the ranges along i, j and k to a sampler, whose `draw(rng)` fills the box."""

MEDIAN_OF_NORMAL = 0.6745
MEDIAN_ERROR = 1.17  # Over √n, the relative standard error of a σ from the median.
SIGNIFICANT = 2.5  # Standard errors.
FEWEST = 12  # Coefficients that a median needs.
FLAT = 1.15  # Bands within this ratio hold the same noise.
FLOOR = 0.5  # Of the noise per point. A quiet band is no reason to trust the forward model more than this.
WEAK_CORRELATION = 0.3  # Between neighbours. Below it, the outline makes no difference.
SMOOTH = 0.8  # The correlation taken for the part of a stated error that the fine bands do not show.
WORST_RANGE = 4.0  # Cells. Smoother noise has less slope to leak.
MUTED_RUN = 3
DRAWS = 64  # Of simulated noise, which fix each σ within 9 %.


class NoNoiseError(ValueError):
    """The survey is too small or too smooth to show its noise."""


def unmuted(values: Array) -> Array:
    """NaN in place of runs of zeros: an area that was muted says nothing about the noise elsewhere."""
    return np.where(binary_opening(values == 0, np.ones(MUTED_RUN)), np.nan, values)


def stated_noise(transform: Transform, samples: Sequence[Array], fields: Fields) -> Array:
    """σ of each coefficient, for noise of variance 1 at every point.

    Each sample holds coefficients of such noise plus some signal, so a band has no more noise than in its
    quietest sample. The variance that the fine bands are seen to lack goes to the coarser ones.
    """
    ceiling = np.full(len(transform.bands), np.inf)
    for seen, margin in (_measure(transform, sample) for sample in samples):
        ceiling[:-1] = np.minimum(ceiling[:-1], np.where(seen * margin < 1, seen, np.maximum(seen, 1)) ** 2)
    counts = np.array([len(band.positions) for band in transform.bands])
    # Along an axis with correlation ρ, a low pass takes 1 + ρ of the variance and a high pass 1 − ρ.
    rho = np.maximum(_neighbour_correlations(transform, ceiling), 0)
    rho = SMOOTH * (rho / rho.max() if rho.any() else np.ones(3))
    share = np.array(
        [np.prod((1 + rho) ** b.smoothings) * np.prod(1 - rho[[*b.high]]) for b in transform.bands]
    )

    def variances(excess: float) -> Array:
        return np.minimum(ceiling, 1 + excess * share)

    low, high = 0.0, counts.sum() / (counts[-1] * share[-1])
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if counts @ variances(middle) < counts.sum() else (low, middle)
    return _per_coefficient(transform, variances(low), fields)


def estimated_noise(
    transform: Transform, coefficients: Array, constant: Array, white: bool, fields: Fields
) -> tuple[Array, float]:
    """σ of each coefficient, and of a point. `constant` holds the coefficients of a constant survey."""
    details = transform.details
    seen, margin = _measure(transform, coefficients)
    counts = np.array([len(band.positions) for band in details])
    levels = np.array([band.level for band in details])
    known = np.isfinite(seen)
    finest = known & (levels == 1)
    if not finest.any():
        raise NoNoiseError

    quietest = np.flatnonzero(finest)[np.argmin((seen * margin)[finest])]
    quiet = finest & (seen <= seen[quietest] * np.maximum(FLAT, margin))
    floor = float(np.sqrt(np.average(seen[quiet] ** 2, weights=counts[quiet])))
    if white:
        return np.full(len(coefficients), floor), floor

    sigma = np.where(known, seen, seen[known].max())
    coarsest = levels == levels.max()
    highs = np.array([len(band.high) for band in details])
    once, twice = coarsest & (highs == 1), coarsest & (highs == 2)
    if 2 * quiet.sum() > finest.sum():
        # The fine bands agree, as for white noise, so only a clear excess counts.
        sigma = np.where(sigma > floor * margin, sigma, floor)
        return transform.by_band(np.append(sigma, np.median(sigma[once]))), floor

    # For a separable covariance, σ(low, low) = σ(high, low) σ(low, high) / σ(high, high).
    logs = np.log(sigma)
    extrapolated = np.exp(2 * logs[once].mean() - logs[twice].mean()) if twice.any() else 0.0
    at = transform.approximation.positions
    smooth, unit = (values[at[np.isfinite(coefficients[at])]] for values in (coefficients, constant))
    spread = np.std(smooth - unit * (unit @ smooth) / (unit @ unit)) if len(unit) >= FEWEST else np.inf
    sigma = np.append(sigma, max(min(extrapolated, spread), sigma[coarsest].max()))
    noise = float(np.sqrt(np.average(sigma**2, weights=np.append(counts, len(at)))))
    return noise * _per_coefficient(transform, (sigma / noise) ** 2, fields), noise


def known_noise(transform: Transform, ranges: Ranges, fields: Fields) -> Array:
    """σ of each coefficient, for noise of variance 1 and correlation exp(−h²), h in ranges along i, j, k."""
    return np.maximum(np.sqrt(_simulated_variance(transform, ranges, fields)), FLOOR)


def _simulated_variance(transform: Transform, ranges: Ranges, fields: Fields) -> Array:
    rng, total = np.random.default_rng(0), np.zeros(transform.mask.sum())
    with serial_blas():
        field = fields(transform.mask.shape, ranges)
        for _ in range(DRAWS):
            total += transform.forward(field.draw(rng)[transform.mask]) ** 2
    return total / DRAWS


def _per_coefficient(transform: Transform, variances: Array, fields: Fields) -> Array:
    """σ from each band's variance, for noise of variance 1: what the outline adds or takes is simulated."""
    variance = transform.by_band(variances)
    k, j, i = (
        max(-np.log(rho), WORST_RANGE**-2) ** -0.5 if rho > WEAK_CORRELATION else 0.0
        for rho in _neighbour_correlations(transform, variances)
    )
    if i or j or k:
        simulated = _simulated_variance(transform, (i, j, k), fields)
        for at in (band.positions for band in transform.details if len(band.positions)):
            variance[at] += np.maximum(simulated[at] - np.median(simulated[at]), 0)
        at = transform.approximation.positions
        variance[at] = np.maximum(variance[at] * simulated[at] / simulated[at].mean(), 1)
    return np.maximum(np.sqrt(variance), FLOOR)


def _neighbour_correlations(transform: Transform, variances: Array) -> Array:
    """The finest details along an axis have a variance near 1 − ρ. It is 0 for an axis that is not split."""
    rho = np.zeros(3)
    for axis in range(3):
        finest = np.array([band.level == 1 and axis in band.high for band in transform.bands])
        if (known := finest & np.isfinite(variances)).any():
            rho[axis] = 1 - variances[known].mean()
    return rho


def _measure(transform: Transform, coefficients: Array) -> tuple[Array, Array]:
    """Each detail band's σ, infinite if it is too small to tell, and the factor by which it may be off."""
    rounding = 1e-12 * np.nanmax(np.abs(coefficients), initial=0)
    sigma, margin = np.full(len(transform.details), np.inf), np.ones(len(transform.details))
    for index, band in enumerate(transform.details):
        sizes = np.abs(coefficients[band.positions])
        # A constant area is left out too.
        live = sizes[sizes > rounding]
        if len(live) >= FEWEST:
            sigma[index] = np.median(live) / MEDIAN_OF_NORMAL
            margin[index] = np.exp(SIGNIFICANT * MEDIAN_ERROR / np.sqrt(len(live)))
    return sigma, margin
