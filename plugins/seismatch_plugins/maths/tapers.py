"""Tapers from ensemble correlations ρ between parameters and data.

    τ = σ √(2 ln n), for a group of n parameters
    hard: T = 1 where |ρ| > τ
    soft: T = Gaspari-Cohn((1 − |ρ|) / (1 − τ))

σ is the spread of ρ when the N members are shuffled. Over all shuffles it is 1/√(N − 1) exactly, whatever
the values, so none has to be drawn.

Ensembles are (members, size). Correlations and tapers are (data, parameters).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.tiles import spans

Array = NDArray[Any]

HIGHEST_THRESHOLD = 0.8
SMALL_GROUP = 90  # Below this size √(2 ln n) falls under 3, which then takes its place.
UNIT = 12**-0.2  # Of z, so that Gaspari-Cohn's outer branch (z − 2)⁴ (z + 2 − 1/2z) / 12 needs no factor.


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


def chance_threshold(members: int, size: int) -> float:
    """τ for a group of this size."""
    return float(np.sqrt(2 * np.log(max(size, SMALL_GROUP)) / (members - 1)))


def hard_taper(data: Array, parameters: Array, tau: float) -> Array:
    """Booleans, from standardized `data` (data, members) and `parameters` (members, parameters)."""
    rho = data @ parameters
    return np.abs(rho, out=rho) > tau


def soft_taper(data: Array, parameters: Array, tau: float, small: bool) -> Array:
    """As `hard_taper`, fading with |ρ|.

    The published form reaches 1 only at |ρ| = 1, which a scalar among several never has, so it would
    hold back even a well-determined one. For a `small` group it is therefore 1 from |ρ| = τ.
    """
    top, width = (tau, tau / 2) if small else (1.0, 1 - tau)
    # Every pass over the tile counts, so the scale goes into the product.
    x = data @ (parameters * (UNIT / width))
    np.subtract(top * UNIT / width, np.abs(x, out=x), out=x)
    if top > 2 * width:
        x.clip(0, 2 * UNIT, out=x)
    return _gaspari_cohn(x)


def gaspari_cohn(z: Array) -> Array:
    """Equation 4.10 of Gaspari and Cohn (1999), doi:10.1002/qj.49712555417: 1 at 0, 5/24 at 1, 0 from 2."""
    x = np.multiply(z, UNIT, order="C")
    return _gaspari_cohn(np.minimum(x, 2 * UNIT, out=x))


def _gaspari_cohn(x: Array) -> Array:
    """Of z = x / UNIT, up to 2: it is 1 up to z = 0, 5/24 at 1 and 0 at 2. It overwrites `x`."""
    # Nearly all correlations are noise, with z above 1, so only that branch runs on everything.
    near = np.flatnonzero(x < UNIT)
    z = (x.take(near) / UNIT).clip(0, 1)
    with np.errstate(divide="ignore"):
        taper = np.divide(-(UNIT**2) / 2, x)
    taper += x
    taper += 2 * UNIT
    x -= 2 * UNIT
    np.square(x, out=x)
    np.square(x, out=x)
    taper *= x
    taper.ravel()[near] = 1 + z * z * (-5 / 3 + z * (5 / 8 + z * (1 / 2 - z / 4)))
    return taper
