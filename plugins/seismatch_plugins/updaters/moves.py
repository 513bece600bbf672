"""The two ways in which parameters move: by a tapered gain, and, for θ, by a fit to stored states."""

from collections.abc import Collection

import numpy as np

from seismatch.api import Array, Ensemble, Gain, Problem
from seismatch_plugins.maths.smoother import anomalies_of, ridge_step, variances_of
from seismatch_plugins.maths.tiles import serial_blas, spans

NO_RESPONSE = "no datum responds to the parameters"
# Neighbouring data share the geology's error, so together they say less about θ than their number suggests.
SHARING_DATA = 100.0
# The share of θ's uncertainty that the members carry. All of it would drown the geology's signal in the gain.
SPREAD = 0.25
PROBED_AT_ONCE = 16


def unexplained(problem: Problem, ensemble: Ensemble) -> Array | None:
    """The projection that takes from an ensemble what its held θ explain, if it has any.

    Each member's geology makes up for its own static error. That spread shows in no datum, and would hide
    the correlations that matter.
    """
    if not problem.held:
        return None
    held = anomalies_of(np.hstack([ensemble.parameters[name] for name in sorted(problem.held)]))
    held = held[:, held.any(axis=0)] / np.abs(held[:, held.any(axis=0)]).max(axis=0)
    if not 0 < 4 * held.shape[1] < len(held):
        return None
    with serial_blas():
        return np.eye(len(held)) - held @ np.linalg.pinv(held, rcond=1e-8)


def projected(projection: Array | None, values: Array) -> Array:
    if projection is None:
        return values
    with serial_blas():
        # Less one member first, so that what no member changes stays exactly constant.
        return projection.astype(values.dtype) @ (values - values[0]) + values[0]


def moved(
    problem: Problem,
    ensemble: Ensemble,
    gain: Gain,
    projection: Array | None = None,
    skip: Collection[str] = (),
) -> dict[str, Array]:
    """m_j + (T ∘ K) R_j, group by group."""
    groups = dict(ensemble.parameters)
    for name, group in ensemble.parameters.items():
        if name not in skip:
            groups[name] = problem.taper.increment(name, projected(projection, group), gain)
            groups[name] += group
    return groups


def refitted(problem: Problem, ensemble: Ensemble) -> dict[str, Array]:
    """One Gauss-Newton step in θ on the ensemble's mean misfit. It needs no simulation.

    A member's own misfit would teach the residual to undo that member's wrong geology, and with it the
    signal. Data count for less where the members disagree, so θ is freed as the geology settles.
    """
    if not (names := list(problem.theta)) or len(ensemble.members) < 2:
        return dict(ensemble.parameters)
    members, count = ensemble.members, len(ensemble.members)
    prior = np.hstack([problem.theta[name][np.array(members)] for name in names])
    theta = np.hstack([ensemble.parameters[name] for name in names])
    ends = np.cumsum([problem.theta[name].shape[1] for name in names])[:-1]

    def groups(theta: Array, rows: slice) -> dict[str, Array]:
        whole = {**ensemble.parameters, **dict(zip(names, np.hsplit(theta, ends), strict=True))}
        return {name: group[rows] for name, group in whole.items()}

    # θ = prior mean + z · axes, where z is standard normal.
    centre, scale = prior.mean(axis=0), np.where(np.ptp(prior, axis=0) > 0, prior.std(axis=0), 1.0)
    with serial_blas():
        V, s, Ut = np.linalg.svd((prior - centre) / scale / np.sqrt(count), full_matrices=False)
        draws, s, U = (part[..., s > 1e-8 * s[0]] for part in (V * np.sqrt(count), s, Ut.T))
        axes, z = (U * s).T * scale, (theta.mean(axis=0) - centre) / scale @ (U / s)
        probing = theta + draws @ axes
    sensitivity = np.zeros((len(s), ensemble.misfit.shape[1]))
    for rows in spans(count, min(PROBED_AT_ONCE, count - 1)):
        probed = problem.predict(members[rows], groups(probing, rows))
        own = [members.index(member) for member in probed.members]
        with serial_blas():
            sensitivity += draws[own].T @ (probed.misfit - ensemble.misfit[own]) / count
    weights = 1 / (1 + SHARING_DATA * variances_of(ensemble.misfit))
    step, root = ridge_step(sensitivity, weights, -ensemble.misfit.mean(axis=0), z)
    with serial_blas():
        return groups(centre + (z + step + SPREAD * draws @ root) @ axes, slice(None))
