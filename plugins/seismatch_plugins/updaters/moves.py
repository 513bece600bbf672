"""The move that the Kalman-type smoothers share."""

import numpy as np

from seismatch.api import Array, Ensemble, Gain, Problem
from seismatch_plugins.maths.smoother import anomalies_of
from seismatch_plugins.maths.tiles import serial_blas

NO_RESPONSE = "no datum responds to the parameters"


def moved(
    problem: Problem, ensemble: Ensemble, gain: Gain, source: Ensemble | None = None
) -> dict[str, Array]:
    """m_j + (T ∘ K) R_j, group by group. K takes its anomalies from `source`, by default the ensemble."""
    groups, source = dict(ensemble.parameters), source or ensemble
    taper = problem.taper.adapted_to(source)
    for name in (name for name in groups if name not in problem.held):
        groups[name] = taper.increment(name, source.parameters[name], gain)
        groups[name] += ensemble.parameters[name]
    return groups


def without_held(problem: Problem, ensemble: Ensemble) -> Ensemble:
    """The ensemble less its regression on the held θ, so that covariances are conditional on them."""
    held = np.zeros((len(ensemble.members), 0))
    with serial_blas():
        for name in sorted(problem.held, key=lambda name: (ensemble.parameters[name].shape[1], name)):
            own = anomalies_of(ensemble.parameters[name])
            more = np.hstack([held, own[:, own.any(axis=0)] / np.abs(own[:, own.any(axis=0)]).max(axis=0)])
            # Each regressor costs the ensemble a degree of freedom, so the largest groups may not fit.
            if more.size and 4 * np.linalg.matrix_rank(more, tol=1e-8) < len(more):
                held = more
        if not held.size:
            return ensemble
        projection = np.eye(len(held)) - held @ np.linalg.pinv(held, rcond=1e-8)

        def projected(values: Array) -> Array:
            # Less one member first, so that what no member changes stays exactly constant.
            return projection.astype(values.dtype) @ (values - values[0]) + values[0]

        groups = {name: projected(group) for name, group in ensemble.parameters.items()}
        return Ensemble(ensemble.members, groups, projected(ensemble.misfit))
