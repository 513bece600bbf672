"""The two ways in which parameters move: by a tapered gain, and, for θ, by a fit to stored states."""

from collections.abc import Collection

import numpy as np

from seismatch.api import Array, Ensemble, Gain, Problem
from seismatch_plugins.maths.smoother import ridge_step
from seismatch_plugins.maths.tiles import serial_blas

NO_RESPONSE = "no datum responds to the parameters"
# Neighbouring data share the geology's error, so together they say less about θ than their number suggests.
SHARING_DATA = 100.0
# The share of θ's uncertainty that the members carry. All of it would drown the geology's signal in the gain.
SPREAD = 0.25


def moved(problem: Problem, ensemble: Ensemble, gain: Gain, held: Collection[str] = ()) -> dict[str, Array]:
    """m_j + (T ∘ K) R_j, group by group."""
    groups = dict(ensemble.parameters)
    for name, group in ensemble.parameters.items():
        if name not in held:
            groups[name] = problem.taper.increment(name, group, gain)
            groups[name] += group
    return groups


def refitted(problem: Problem, ensemble: Ensemble) -> Ensemble:
    """One Gauss-Newton step in θ on the ensemble's mean misfit. It needs no simulation.

    A member's own misfit would teach the residual to undo that member's wrong geology, and with it the
    signal. Data count for less where the members disagree, so θ is freed as the geology settles.
    """
    if not (names := list(problem.theta)) or len(ensemble.members) < 2:
        return ensemble
    members, count = ensemble.members, len(ensemble.members)
    prior = np.hstack([problem.theta[name][list(members)] for name in names])
    theta = np.hstack([ensemble.parameters[name] for name in names])
    ends = np.cumsum([problem.theta[name].shape[1] for name in names])[:-1]

    def predict(theta: Array) -> Ensemble:
        return problem.predict(
            members, {**ensemble.parameters, **dict(zip(names, np.hsplit(theta, ends), strict=True))}
        )

    # θ = prior mean + z · axes, where z is standard normal.
    centre, scale = prior.mean(axis=0), np.where(np.ptp(prior, axis=0) > 0, prior.std(axis=0), 1.0)
    with serial_blas():
        V, s, Ut = np.linalg.svd((prior - centre) / scale / np.sqrt(count), full_matrices=False)
        draws, s, U = (part[..., s > 1e-8 * s[0]] for part in (V * np.sqrt(count), s, Ut.T))
        axes, z = (U * s).T * scale, (theta.mean(axis=0) - centre) / scale @ (U / s)
        probing = theta + draws @ axes
    if (probed := predict(probing)).members != members:
        return ensemble
    with serial_blas():
        sensitivity = draws.T @ (probed.misfit - ensemble.misfit) / count
        del probed
        weights = 1 / (1 + SHARING_DATA * ensemble.misfit.var(axis=0))
        step, root = ridge_step(sensitivity, weights, -ensemble.misfit.mean(axis=0), z)
        theta = centre + (z + step + SPREAD * draws @ root) @ axes
    return predict(theta)
