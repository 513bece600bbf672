"""Whether a forward model has the wrong level or contrast, and by how much.

Cell by cell, a wrong scale looks just like other geology. Only the prior can tell them apart: it says how
far the mean and the spread of a whole survey may stray. With t the observed statistics, t_j member j's,
v their variance over the members and a² the variance of an error if there is one,

    odds(wrong) = prior odds · Π N(t; t̄, v + a²) / N(t; t̄, v)
    e_j = a² / (a² + v) · (t − t_j) + v / (a² + v) · a · noise_j

e_j is a draw from the error's posterior if there is one. `simulated` and `noise` have a row per member.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def probability_wrong(observed: Array, simulated: Array, size: Array, doubt: float) -> float:
    """`size` is a, and `doubt` the prior probability."""
    variance = _variance(simulated, size)
    surprise = (observed - simulated.mean(axis=0)) ** 2 / variance
    log_factor = np.sum(size**2 / (size**2 + variance) * surprise - np.log1p(size**2 / variance)) / 2
    return float(doubt / (doubt + (1 - doubt) * np.exp(-log_factor))) if doubt else 0.0


def error_draws(observed: Array, simulated: Array, size: Array, noise: Array) -> Array:
    """e_j. `noise` is standard normal."""
    share = size**2 / (size**2 + _variance(simulated, size))
    return share * (observed - simulated) + (1 - share) * size * (noise - noise.mean(axis=0))


def _variance(simulated: Array, size: Array) -> Array:
    """Of a new draw about the members' mean."""
    return np.maximum(simulated.var(axis=0, ddof=1) * (1 + 1 / len(simulated)), (1e-9 * size) ** 2 + 1e-300)
