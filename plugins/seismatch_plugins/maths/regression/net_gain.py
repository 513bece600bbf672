"""How much of a gain that θ gives the data's sensitivity is left once the geology has followed it.

Twice the scale on half of a linear effect is twice as sensitive to the geology. Twice the scale on half of
exp(m) is just as sensitive as before. Probes hold the geology still and cannot tell the two apart, but the
members can, since their θ and their geology have moved together.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.regression.ridge import centred

Array = NDArray[Any]

FOLDS = 10
TINY = 1e-30


def own_gains(responses: Array, residuals: Array, unexplained: float) -> Array:
    """For each member, the share by which its response exceeds the regression's, in the latter's direction.

    Both arrays are (data, members). The product is that of (I + κ diag var(r) + κ cov(r))⁻¹, which plays
    down what is missed for every member. A member's own r would play itself down, so cov(r) leaves it out.
    """
    members = residuals.shape[1]
    errors = np.sqrt(1 + unexplained * residuals.var(axis=1, keepdims=True, dtype=float))
    r, fitted = residuals / errors, (responses - residuals) / errors
    rr, rf, ff = r.T @ r, r.T @ fitted, np.einsum("dj,dj->j", fitted, fitted)
    gains, folds = np.zeros(members), np.arange(members) % FOLDS
    for own in (folds == fold for fold in np.unique(folds)):
        among = centred(centred(rr[~own][:, ~own]).T)
        missed, shown = (centred(each[~own][:, own].T).T for each in (rr, rf))
        solved = np.linalg.solve(among + len(among) / unexplained * np.eye(len(among)), shown)
        excess = rf.diagonal()[own] - np.sum(missed * solved, axis=0)
        gains[own] = excess / (ff[own] - np.sum(shown * solved, axis=0) + TINY)
    return gains


def net_terms(slope: Array, curvature: Array, anomalies: Array, found: Array) -> tuple[Array, Array]:
    """The probed slope and curvature of ½ ln det Σ, less the share that the geology undoes.

    `anomalies` is the members' θ, (axes, members), and `found` is what each shows of that term. The share is
    measured along the one direction in which the slope would move θ, and lies between none and all.
    """
    expected = slope @ (anomalies := centred(anomalies.astype(float)))
    if not (size := expected @ expected):
        return slope, curvature
    left = np.clip(expected @ found / size, 0, 1)
    net = np.eye(len(slope)) - (1 - left) * np.outer(anomalies @ expected / size, slope)
    return slope @ net, net.T @ curvature @ net
