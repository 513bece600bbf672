"""Tapers from ensemble correlations ρ between parameters and data.

    τ = σ √(2 ln n), with σ = median|ρ of shuffled members| / 0.6745, for a group of n parameters
    hard: T = 1 where |ρ| > τ
    soft: T = Gaspari-Cohn((1 − |ρ|) / (1 − τ))

Ensembles are (members, size). Correlations and tapers are (data, parameters).
"""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seismatch_plugins.maths.tiles import spans

Array = NDArray[Any]

MEDIAN_OF_NORMAL = 0.6745
HIGHEST_THRESHOLD = 0.8
SMALL_GROUP = 90  # Below this size √(2 ln n) falls under 3, which then takes its place.
SHUFFLED = 1024  # Parameters behind each median, which fixes τ within 4 %.


def standardized(ensemble: Array, dtype: Any = None) -> Array:
    """Anomalies of unit length, whose products are correlations. Zero where the spread is only rounding."""
    mean = ensemble.mean(axis=0, dtype=np.float64).astype(ensemble.dtype)
    anomalies = ensemble - mean
    length = np.sqrt(np.einsum("ij,ij->j", anomalies, anomalies, dtype=np.float64))
    rounding = 4 * np.finfo(ensemble.dtype).eps * np.sqrt(len(ensemble)) * np.abs(mean)
    anomalies *= np.divide(1, length, out=np.zeros_like(length), where=length > rounding)
    return anomalies.astype(dtype or ensemble.dtype, copy=False)


def standardized_rows(ensemble: Array, dtype: Any) -> Array:
    """`standardized`, transposed, with no other copy of the ensemble on the way."""
    rows = np.empty(ensemble.shape[::-1], dtype)
    for columns in spans(len(rows), 1024):
        rows[columns] = standardized(ensemble[:, columns]).T
    return rows


def nominal_threshold(members: int, size: int) -> float:
    """τ for σ = 1/√N."""
    return float(np.sqrt(2 * np.log(max(size, SMALL_GROUP)) / members))


def shuffled_sample(parameters: Array, rng: Generator) -> Array:
    """Standardized parameters, drawn from those with spread, each shuffled so that no member stays."""
    varying = np.flatnonzero(np.ptp(parameters, axis=0) > 0)
    sample = standardized(parameters[:, rng.choice(varying if len(varying) else 1, SHUFFLED)])
    order = rng.permuted(np.tile(np.arange(len(sample))[:, None], SHUFFLED), axis=0)
    shuffled = np.empty_like(sample)
    np.put_along_axis(shuffled, order, np.take_along_axis(sample, np.roll(order, 1, axis=0), 0), 0)
    return shuffled


def noise_threshold(shuffled: Array, data: Array, size: int) -> Array:
    """τ for each standardized datum, a column of `data`, and a group of this size."""
    noise = np.abs(data.T @ shuffled)
    middle = noise.shape[1] // 2
    noise.partition(middle, axis=1)
    tau = noise[:, middle].astype(np.float64) / MEDIAN_OF_NORMAL * np.sqrt(2 * np.log(size))
    return np.minimum(np.where(tau > 0, tau, nominal_threshold(len(data), size)), HIGHEST_THRESHOLD)


def gaspari_cohn(z: Array) -> Array:
    """The fifth-order taper: 1 up to z = 0, 5/24 at 1 and 0 from 2. It overwrites `z`."""
    # Nearly all correlations are noise, with z above 1, so only that branch runs on everything.
    near = np.flatnonzero(z < 1)
    x = np.maximum(z.ravel()[near], 0)
    np.clip(z, 1, 2, out=z)
    taper = np.divide(-1 / 24, z)
    taper += 1 / 6
    z *= 1 / 12
    taper += z
    z -= 1 / 6
    z *= 12
    np.square(z, out=z)
    np.square(z, out=z)
    taper *= z
    taper.ravel()[near] = 1 + x * x * (-5 / 3 + x * (5 / 8 + x * (1 / 2 - x / 4)))
    return taper


def soft_taper(correlation: Array, tau: Array, small: bool) -> Array:
    """`tau` has one value per row. It overwrites `correlation`.

    The published form reaches 1 only at |ρ| = 1, which a scalar among several never has, so it would
    hold back even a well-determined one. For a `small` group it is therefore 1 from |ρ| = τ.
    """
    top, width = (tau, tau / 2) if small else (np.ones_like(tau), 1 - tau)
    z = np.abs(correlation, out=correlation)
    np.subtract(top.astype(z.dtype)[:, None], z, out=z)
    z *= (1 / width).astype(z.dtype)[:, None]
    return gaspari_cohn(z)


def hard_taper(correlation: Array, tau: Array) -> Array:
    """Booleans. `tau` has one value per row. It overwrites `correlation`."""
    return np.abs(correlation, out=correlation) > tau.astype(correlation.dtype)[:, None]
