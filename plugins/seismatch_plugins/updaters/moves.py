"""The move that the Kalman-type smoothers share."""

from seismatch.api import Array, Ensemble, Gain, Problem

NO_RESPONSE = "no datum responds to the parameters"


def moved(problem: Problem, ensemble: Ensemble, gain: Gain) -> dict[str, Array]:
    """m_j + (T ∘ K) R_j, group by group."""
    groups = {}
    for name, group in ensemble.parameters.items():
        groups[name] = problem.taper.increment(name, group, gain)
        groups[name] += group
    return groups
