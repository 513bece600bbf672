"""The two ways in which parameters move: by a tapered gain, and, for θ, by a fit to stored states."""

from collections.abc import Collection

import numpy as np

from seismatch.api import Array, Ensemble, Gain, Problem
from seismatch_plugins.maths.smoother import ridge_step
from seismatch_plugins.maths.tiles import serial_blas

NO_RESPONSE = "no datum responds to the parameters"
# Neighbouring data share the geology's error, so together they say less about θ than their number suggests.
SHARING_DATA = 10.0


def moved(problem: Problem, ensemble: Ensemble, gain: Gain, held: Collection[str] = ()) -> dict[str, Array]:
    """m_j + (T ∘ K) R_j, group by group."""
    groups = dict(ensemble.parameters)
    for name, group in ensemble.parameters.items():
        if name not in held:
            groups[name] = problem.taper.increment(name, group, gain)
            groups[name] += group
    return groups


def refitted(problem: Problem, ensemble: Ensemble) -> Ensemble:
    """One Gauss-Newton step in θ towards each member's perturbed data and its own prior draw.

    The sensitivity is the ensemble's mean one. A member's own would teach the residual to undo that
    member's wrong geology, and with it the signal.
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
    scale = np.where(np.ptp(prior, axis=0) > 0, prior.std(axis=0), 1.0)
    with serial_blas():
        V, s, Ut = np.linalg.svd((prior - prior.mean(axis=0)) / scale, full_matrices=False)
        V, s, Ut = (part[..., s > 1e-8 * s[0]] for part in (V, s / np.sqrt(count), Ut.T))
        axes, probes = (Ut * s).T * scale, np.roll(V, 1, axis=0) * np.sqrt(count)
        offsets, probing = (theta - prior) / scale @ (Ut / s), theta + probes @ axes
    if (probed := predict(probing)).members != members:
        return ensemble
    weights = 1 / (1 + SHARING_DATA * ensemble.misfit.var(axis=0))
    with serial_blas():
        sensitivity = probes.T @ (probed.misfit - ensemble.misfit) / count
        del probed
        theta += ridge_step(sensitivity, weights, problem.noise(members, 0) - ensemble.misfit, offsets) @ axes
    return predict(theta)
