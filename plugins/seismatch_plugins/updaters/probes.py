"""The sensitivities of the data to θ, which are probed on stored runs and not regressed."""

import numpy as np
from scipy import sparse

from seismatch.api import Array, Ensemble, Problem, SimulationError
from seismatch_plugins.updaters.theta import Axes

PROBE_SIZE = 0.1  # In prior standard deviations.


def probed(
    problem: Problem,
    ensemble: Ensemble,
    axes: dict[str, Axes],
    labels: Array,
    probes: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """For each axis, the members' mean sensitivity, (axes, data), and its gains, (axes, 1 + probes, labels).

    The gains say how fast the axis makes the data that share a label more sensitive to everything else. With
    a the first and B the others, a move ξ multiplies the members' variance by (1 + aᵀ ξ)² + |Bᵀ ξ|².
    """
    # The same members for all axes, so that axes whose effects cancel also cancel in the estimates.
    chosen = np.sort(rng.permutation(len(ensemble.members))[:probes])
    total, end = sum(each.rank for each in axes.values()), 0
    sensitivities = np.zeros((total, len(labels)), np.float32)
    gains = np.zeros((total, 1 + len(chosen), labels.max() + 1), np.float32)
    if not total:
        return sensitivities, gains
    anomalies = ensemble.misfit[chosen] - ensemble.misfit[chosen].mean(axis=0)
    anomalies[:, np.ptp(ensemble.misfit[chosen], axis=0) == 0] = 0  # Or rounding would count as spread.
    spread = np.sqrt(np.bincount(labels, np.sum(anomalies**2, axis=0)))
    inverse = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 0)
    by_label = sparse.csr_array((inverse[labels], (np.arange(len(labels)), labels)))
    # A sum with random signs keeps the expected products of the axes, in far less memory.
    signs = rng.choice(np.array([-1, 1], np.int8), anomalies.shape)
    for name, own in axes.items():
        rows = slice(end, end := end + own.rank)
        mean, along, across = sensitivities[rows], gains[rows, 0], gains[rows, 1:].swapaxes(0, 1)
        for index, anomaly, sign, summed in zip(chosen, anomalies, signs, across, strict=True):
            slopes = _slopes(problem, ensemble, index, own)
            mean += slopes / len(chosen)
            along += (slopes * anomaly) @ by_label * inverse
            summed += (slopes * sign) @ by_label
        for anomaly, sign, summed in zip(anomalies, signs, across, strict=True):
            summed -= (mean * sign) @ by_label + along * ((anomaly * sign) @ by_label)
        if name in problem.held or own.prior.imitates_geology:
            gains[rows] = 0
    return sensitivities, gains


def _slopes(problem: Problem, ensemble: Ensemble, index: int, axes: Axes) -> Array:
    """Of one member's misfit: (axes, data). Its run is read once for all of them."""

    def along(directions: Array, size: float) -> Array:
        def repeated(values: Array) -> Array:
            return np.broadcast_to(values[index], (len(directions), values.shape[1]))

        groups = {name: repeated(values) for name, values in ensemble.parameters.items()}
        copies = Ensemble((ensemble.members[index],) * len(directions), groups, repeated(ensemble.misfit))
        steps = axes.split(size * directions)
        theta = {name: groups[name] + steps.get(name, 0) for name in groups if name in problem.theta}
        return (problem.probe(copies, theta) - copies.misfit) / size

    def either_way(directions: Array) -> Array:
        """A member may lie at the edge of what its residual can compute."""
        try:
            return along(directions, PROBE_SIZE)
        except SimulationError:
            if len(directions) == 1:
                return along(directions, -PROBE_SIZE)
            return np.vstack([either_way(each[None]) for each in directions])

    return either_way(axes.prior.root.T)
