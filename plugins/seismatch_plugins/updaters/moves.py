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
    groups, source = {}, source or ensemble
    taper = problem.taper.adapted_to(source)
    for name, group in ensemble.parameters.items():
        groups[name] = taper.increment(name, source.parameters[name], gain)
        groups[name] += group
    return groups


def without_held(problem: Problem, ensemble: Ensemble) -> Ensemble:
    """The ensemble less its regression on the held θ, so that covariances are conditional on them."""
    if not problem.held:
        return ensemble
    held = anomalies_of(np.hstack([ensemble.parameters[name] for name in sorted(problem.held)]))
    held = held[:, held.any(axis=0)] / np.abs(held[:, held.any(axis=0)]).max(axis=0)
    # Each regressor costs the ensemble a degree of freedom.
    if not 0 < 4 * held.shape[1] < len(held):
        return ensemble
    with serial_blas():
        projection = np.eye(len(held)) - held @ np.linalg.pinv(held, rcond=1e-8)

        def projected(values: Array) -> Array:
            # Less one member first, so that what no member changes stays exactly constant.
            return projection.astype(values.dtype) @ (values - values[0]) + values[0]

        groups = {name: projected(group) for name, group in ensemble.parameters.items()}
        return Ensemble(ensemble.members, groups, projected(ensemble.misfit))
