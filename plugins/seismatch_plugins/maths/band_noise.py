"""The noise in each band of an orthonormal wavelet transform, from one noisy survey.

A band's median absolute coefficient measures its noise plus whatever signal fills most of it. White
noise is the same in every band. Correlated noise is weak in the fine bands and strong in the coarse.
Each function returns standard deviations for the detail bands and then for the approximation.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.wavelets import Transform

Array = NDArray[Any]

MEDIAN_OF_NORMAL = 0.6745
MEDIAN_ERROR = 1.17  # Over √n, the relative standard error of a σ from the median.
SIGNIFICANT = 2.5  # Standard errors.
FEWEST = 12  # Coefficients that a median needs.
FLAT = 1.15  # Bands within this ratio hold the same noise.
FLOOR = 0.5  # Of the noise per point. A quiet band is no reason to trust the forward model more than this.


class NoNoiseError(ValueError):
    """The survey is too small or too smooth to show its noise."""


def stated_noise(transform: Transform, coefficients: Array, white: bool) -> Array:
    """For data divided by their stated errors, whose noise therefore has a mean square of 1.

    What the fine bands lack of that goes to the coarser ones, up to what each is seen to hold.
    """
    bands = [*transform.details, transform.approximation]
    if white:
        return np.ones(len(bands))
    seen, margin = _measure(transform, coefficients)
    if (least := (seen / margin).min(initial=np.inf)) > FLAT and np.isfinite(least):
        return np.full(len(bands), seen[np.argmin(seen * margin)])  # The errors were understated.

    ceiling = np.append(np.where(seen * margin < 1, seen, np.maximum(seen, 1)) ** 2, np.inf)
    counts = np.array([len(band.positions) for band in bands])
    share = 4.0 ** np.array([band.smoothings for band in bands])

    def variances(excess: float) -> Array:
        return np.minimum(ceiling, 1 + excess * share)

    low, high = 0.0, counts.sum() / (counts[-1] * share[-1])
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if counts @ variances(middle) < counts.sum() else (low, middle)
    return np.maximum(np.sqrt(variances(low)), FLOOR)


def estimated_noise(
    transform: Transform, coefficients: Array, constant: Array, white: bool
) -> tuple[Array, float]:
    """Also gives the noise per point. `constant` holds the coefficients of a constant survey."""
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
        return np.full(len(details) + 1, floor), floor

    sigma = np.where(known, seen, seen[known].max())
    coarsest = levels == levels.max()
    if 2 * quiet.sum() > finest.sum():
        # The fine bands agree, as for white noise, so only a clear excess counts.
        sigma = np.where(sigma > floor * margin, sigma, floor)
        return np.append(sigma, np.median(sigma[coarsest])), floor

    # For a separable covariance, each axis multiplies the noise by its own ratio of low to high.
    lows = np.array([band.high.count(False) for band in details])
    corner = sigma[coarsest & (lows == 0)][0]
    extrapolated = corner * np.prod(sigma[coarsest & (lows == 1)] / corner)
    smooth, unit = (values[transform.approximation.positions] for values in (coefficients, constant))
    spread = np.std(smooth - unit * (unit @ smooth) / (unit @ unit))
    sigma = np.append(sigma, max(min(extrapolated, spread), sigma[coarsest].max()))
    noise = float(np.sqrt(np.average(sigma**2, weights=np.append(counts, len(smooth)))))
    return np.maximum(sigma, FLOOR * noise), noise


def _measure(transform: Transform, coefficients: Array) -> tuple[Array, Array]:
    """Each detail band's σ, infinite if it is too small to tell, and the factor by which it may be off."""
    rounding = 1e-12 * np.abs(coefficients).max()
    sigma, margin = np.full(len(transform.details), np.inf), np.ones(len(transform.details))
    for index, band in enumerate(transform.details):
        sizes = np.abs(coefficients[band.positions])
        # A muted or constant area says nothing about the noise elsewhere.
        live = sizes[sizes > rounding]
        if len(live) >= FEWEST:
            sigma[index] = np.median(live) / MEDIAN_OF_NORMAL
            margin[index] = np.exp(SIGNIFICANT * MEDIAN_ERROR / np.sqrt(len(live)))
    return sigma, margin
