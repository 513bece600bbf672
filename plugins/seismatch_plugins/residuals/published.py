"""The kernel residual's published form: r = Σ_k c_k exp(−Σ_i β_ki² (x_i − x_ki)² / 2M)."""

from collections.abc import Sequence

import numpy as np

from seismatch.api import Array, Arrays, Evidence
from seismatch_plugins.maths.kernel_layout import k_means, nearest
from seismatch_plugins.maths.kernels import kernel_matrix, kernel_sum
from seismatch_plugins.maths.tiles import spans

SCALE_SPREAD = 0.5
NEIGHBOURS = 20
RIDGE = 0.01


def published_correction(fixed: Arrays, theta: Arrays, x: Array) -> Array:
    precisions = fixed["precisions"] * np.exp(2 * theta["scales"].reshape(-1, x.shape[1]))
    return theta["weights"][0] + kernel_sum(x, fixed["centres"], precisions, theta["weights"][1:])


def published_prior(
    evidence: Evidence, names: Sequence[str], sample: Array, mean: Array, scale: Array, count: int
) -> tuple[dict[str, Array], dict[str, Array]]:
    """`sample` is standardized. Each member's c is a ridge fit to one random point of its misfit."""

    def standardized(member: int) -> Array:
        table = evidence.inputs(member)
        return (np.column_stack([table[name].ravel() for name in names]) - mean) * scale

    centres = k_means(sample.reshape(-1, len(names)), count, evidence.rng())
    if states := [axis for axis, name in enumerate(names) if name != "observed" and "observed" in names]:
        average = np.asarray(sum(map(standardized, evidence.members))) / len(evidence.members)
        around = nearest(centres[:, states], average[:, states], NEIGHBOURS)
        centres[:, names.index("observed")] = average[around, names.index("observed")].mean(axis=1)
    precisions = np.full(centres.shape, 0.5 / len(names))
    weights, scales = [], []
    for member in evidence.members:
        rng, x = evidence.rng(member).spawn(1)[0], standardized(member)
        predicted = evidence.inputs(member)["predicted"]
        scales.append(SCALE_SPREAD * rng.standard_normal(centres.shape))
        own = precisions * np.exp(2 * scales[-1])
        misfit = np.concatenate(evidence.observed) - np.concatenate(evidence.observe(predicted))
        point = rng.integers(len(misfit))
        tiles = (kernel_matrix(x, centres[part], own[part]) for part in spans(len(centres), 64))
        seen = (evidence.observe(tile.reshape(*predicted.shape, -1)) for tile in tiles)
        basis = np.concatenate([np.concatenate(blocks)[point] for blocks in seen])
        weights.append([0.0, *(basis * misfit[point] / (basis @ basis + RIDGE * len(basis)))])
    theta = {"weights": np.array(weights), "scales": np.reshape(scales, (len(scales), -1))}
    return {"centres": centres, "precisions": precisions}, theta
