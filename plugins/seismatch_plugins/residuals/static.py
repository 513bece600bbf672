"""The part of the kernel residual that does not follow the cells' states:

    a + b (g − ḡ) + Σ_k w_k exp(−|p − p_k|² / 2h²)

g is the uncorrected attribute and p the cell's position. Cell by cell, such an error looks like other
geology, so it is judged from the first survey as a whole, against the same survey of the prior's members.
Each member draws its own error from that posterior, which is often none, and holds it.
"""

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Arrays, Evidence
from seismatch_plugins.maths.calibration import error_draws, probability_wrong
from seismatch_plugins.maths.kernel_layout import k_means
from seismatch_plugins.maths.kernels import kernel_matrix, kernel_sum
from seismatch_plugins.maths.lateral_error import lateral_weights
from seismatch_plugins.maths.tiles import serial_blas

PLACES = 32  # The number of kernels over the positions.
CONTRAST_ERROR = 0.15
POSITION = ("x", "y", "depth")


def static_correction(fixed: Arrays, theta: Arrays, inputs: Arrays) -> Array:
    correction = np.zeros(len(inputs["predicted"]))
    if "static" in theta:
        a, b = theta["static"]
        correction += a + b * (inputs["predicted"] - fixed["level"])
    if "level" in theta:
        correction += theta["level"][0]
    if np.any(theta.get("places", 0)):
        correction += kernel_sum(
            _scaled_positions(fixed, inputs), fixed["places"], np.array(0.5), theta["places"]
        )
    return correction


def static_prior(evidence: Evidence, simulated: Array, doubt: float, slight: float) -> tuple[dict, dict]:
    """The fixed arrays and θ. `simulated` holds the members' baselines with noise, (members, points).

    `slight` is the size of an error in the level that is to be expected although nothing shows it.
    """
    observed, known, rng = evidence.baseline.observed, evidence.known_error, evidence.rng().spawn(1)[0]
    between_wells = known.level * abs(float(simulated.mean())) if known else 0.0
    with serial_blas():
        fixed, theta, fields = _lateral_prior(evidence, simulated, doubt, between_wells, rng)
    own = _level_and_contrast(simulated, evidence.baseline.errors)
    # Each member corrects only what its own lateral error leaves.
    left = _level_and_contrast(np.atleast_2d(observed - fields), evidence.baseline.errors)
    seen, level = left.mean(axis=0), own[:, 0].mean()
    spread, noise = np.exp(own[:, 1].mean()), rng.standard_normal((3, len(own)))
    if known:
        # The mean error of the wells is known that much better than one well's.
        size, wrong = (
            between_wells / np.sqrt(known.wells or 1) / np.array([1, spread]),
            np.ones(len(own), bool),
        )
    else:
        size = np.array([np.hypot(spread, own[:, 0].std()), CONTRAST_ERROR])
        # An error that is plain to see is as large as it looks.
        size = np.maximum(size, np.abs(seen - own.mean(axis=0)))
        wrong = rng.permutation(len(own)) + 0.5 < probability_wrong(seen, own, size, doubt) * len(own)
    errors = error_draws(left, own, size, noise[:2].T) * wrong[:, None]
    b = np.expm1(errors[:, 1].clip(-20, 20))
    theta["static"] = np.column_stack([errors[:, 0] - b * (own[:, 0] - level), b])
    if slight and not wrong.all():
        theta["level"] = (slight * (noise[2] - noise[2, ~wrong].mean()) * ~wrong)[:, None]
    return fixed | {"level": level}, theta


def _lateral_prior(
    evidence: Evidence, simulated: Array, doubt: float, least: float, rng: Generator
) -> tuple[dict, dict, Array | float]:
    """Also each member's error at the points. `least` is a size that the logs give."""
    table = evidence.inputs(evidence.members[0])
    positions = np.column_stack([table[name][0] for name in POSITION])
    # The map keeps its shape, and the whole range of depths counts as half its size.
    x, y, depth = positions.std(axis=0)
    spreads = np.array([np.hypot(x, y), np.hypot(x, y), 2 * depth])
    scale = np.divide(1, spreads, out=np.zeros(3), where=spreads > 1e-3)
    centres = k_means((positions - positions.mean(axis=0)) * scale, PLACES, rng)
    if len(centres) < 2:
        return {}, {}, 0.0
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    spacing = np.median(np.sort(distances, axis=1)[:, 1])
    fixed = {"origin": positions.mean(axis=0), "per length": scale / spacing, "places": centres / spacing}
    in_cells = kernel_matrix(
        (positions - fixed["origin"]) * fixed["per length"], fixed["places"], np.array(0.5)
    )
    kernels = evidence.baseline.observe(np.broadcast_to(in_cells, (len(table["x"]), *in_cells.shape)))
    weights = lateral_weights(
        kernels, distances / spacing, evidence.baseline.observed - simulated, doubt, least, rng
    )
    return ({}, {}, 0.0) if weights is None else (fixed, {"places": weights}, weights @ kernels.T)


def _scaled_positions(fixed: Arrays, inputs: Arrays) -> Array:
    return (np.column_stack([inputs[name] for name in POSITION]) - fixed["origin"]) * fixed["per length"]


def _level_and_contrast(surveys: Array, errors: Array) -> Array:
    """For each row, the mean, and the log of the standard deviation less that of the noise."""
    variances = surveys.var(axis=1, dtype=float)
    variances = np.maximum(variances - np.mean(errors**2), variances / 4 + np.finfo(float).tiny)
    return np.column_stack([surveys.mean(axis=1, dtype=float), np.log(variances) / 2])
