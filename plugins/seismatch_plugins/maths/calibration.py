"""Whether a forward model has the wrong level or contrast, and by how much.

Cell by cell, a wrong scale looks just like other geology. Only the prior can tell them apart: it says how
far the mean and the spread of a whole survey may stray. With t the two observed statistics less the
ensemble's mean, v their variance over the members and a² the variance of an error if there is one,

    odds(wrong) = prior odds · Π N(t; 0, v + a²) / N(t; 0, v)
    e_j = a² / (a² + v) · (t − t_j) + v / (a² + v) · a · noise_j

e_j is a draw from the error's posterior if there is one, given member j's own statistics t_j. With
P = P(wrong), the members' errors have the mean P ē and the variance P² var(e) + P (1 − P) ē², so that an
undecided case keeps its doubt as spread.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def calibrate(
    observed: Array, simulated: Array, size: Array, doubt: float, noise: Array
) -> tuple[Array, float]:
    """Each member's errors, and P(wrong). `simulated` and the normal `noise` have a row per member."""
    variance = np.maximum(simulated.var(axis=0, ddof=1) * (1 + 1 / len(simulated)), (1e-9 * size) ** 2)
    share = size**2 / (size**2 + variance)
    surprise = (observed - simulated.mean(axis=0)) ** 2 / variance
    log_factor = np.sum(share * surprise - np.log1p(size**2 / variance)) / 2
    wrong = doubt / (doubt + (1 - doubt) * np.exp(-log_factor)) if doubt else 0.0
    errors = share * (observed - simulated) + (1 - share) * size * noise
    mean, spread = errors.mean(axis=0), np.maximum(errors.var(axis=0), (1e-12 * size) ** 2)
    widening = np.sqrt(wrong**2 + wrong * (1 - wrong) * mean**2 / spread)
    return wrong * mean + widening * (errors - mean), float(wrong)
