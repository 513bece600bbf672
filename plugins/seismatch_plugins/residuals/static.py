"""The part of the kernel residual that does not follow the cells' states:

    (a + t · p + Σ_k w_k exp(−|p − p_k|² / 2h²)) (1 + c (g₀ − ḡ))  +  b (g₀ − ḡ)  +  s (n − n̄)

g₀ is the uncorrected attribute at the first time, p the cell's position and n its net-to-gross. The first a
and b are drawn from what the first survey as a whole says of them, against the same survey of the prior's
members. The contrast b is held. The default smoother learns a, t, w and s, since the flow tells them
from geology. docs/model-error.md explains each term.
"""

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Arrays, Evidence, ScalablePrior
from seismatch_plugins.maths.calibration import error_draws, probability_wrong
from seismatch_plugins.maths.kernel_layout import k_means, principal_root
from seismatch_plugins.maths.kernels import kernel_matrix, kernel_sum
from seismatch_plugins.maths.tiles import serial_blas
from seismatch_plugins.residuals.prior_sample import PriorSample
from seismatch_plugins.residuals.scalable import as_fixed, draws_of

PLACES = 16  # The number of kernels over the positions.
LEVEL_ERROR, CONTRAST_ERROR = 0.05, 0.15  # First guesses, relative to the attribute and to its spread.
SKEWNESS = 0.5  # That which the bend of rock physics typically gives an attribute over all its cells.
USUAL = 0.95  # The share of the members that a single survey must be smoother than, to get a w.
POSITION = ("x", "y", "depth")


def static_correction(fixed: Arrays, theta: Arrays, inputs: Arrays) -> Array:
    correction = np.zeros(len(inputs["predicted"]))
    if "level" not in theta:
        return correction
    if np.any(theta.get("places", 0)):
        positions = (_positions(inputs) - fixed["origin"]) * fixed["per length"]
        (constant,), trend, weights = np.split(theta["places"], [1, 4])
        correction += constant + positions @ trend
        correction += kernel_sum(positions, fixed["places"], np.array(0.5), weights)
    anomaly = inputs["initial"] - fixed["level"]
    b, first = theta.get("contrast", (0, 0))
    # The first level was drawn together with the contrast, so only what is learned beyond it bends.
    correction = (correction + theta["level"][0] - first) * (1 + (fixed["bend"] * anomaly).clip(-0.9, 0.9))
    correction += first + b * anomaly
    if "sand" in theta:
        correction += theta["sand"][0] * (inputs["net_to_gross"] - fixed["net_to_gross"])
    return correction


def static_prior(evidence: Evidence, sample: PriorSample, doubt: float) -> tuple[dict, dict]:
    """The fixed arrays and θ."""
    known, members, rng = evidence.known_error, len(evidence.members), evidence.rng().spawn(1)[0]
    typical = abs(float(sample.predicted.mean()))
    if not (guess := max(float(sample.predicted[evidence.baseline.time].std()), LEVEL_ERROR * typical)):
        return {}, {}
    between_wells = known.level * typical if known else 0.0
    # The mean error of the wells is known that much better than one well's.
    least = between_wells / np.sqrt(known.wells or 1) if known else 0.0
    middle = np.array((sample.baselines if sample.baselines.size else sample.initial).mean())
    fixed = {"level": middle, "bend": _bend(sample.initial), "is logged": np.array(bool(known), float)}
    fixed["is surveyed"] = np.array(sample.baselines.size > 0, float)
    arrays, theta = _learned_level(evidence, guess, least, doubt, is_surveyed=sample.baselines.size > 0)
    fixed, theta = fixed | arrays, {"level": draws_of(np.array([[least]]), members, rng)} | theta
    if not sample.baselines.size:
        return fixed, theta
    with serial_blas():
        layout, root, patterns = _places(evidence, rng)
        # Nothing else in a single survey tells w from geology, and the two would share its smooth part.
        needs_evidence = _is_single(evidence) and not known and doubt < 1
        if needs_evidence and not _is_smoother_than_prior(evidence, sample.baselines, patterns):
            layout, patterns = {}, patterns[:, :0]
        if layout:
            fixed |= layout | as_fixed("places", ScalablePrior(guess * root, doubt, between_wells / guess))
            theta["places"] = draws_of(between_wells * root, members, rng)
        a, b = _first_level_and_contrast(evidence, sample.baselines, patterns, least, doubt, rng)
    return fixed, theta | {"level": a, "contrast": np.hstack([b, a])}


def _is_single(evidence: Evidence) -> bool:
    times = len(evidence.inputs(evidence.members[0])["predicted"])
    return not evidence.is_seen_indirectly and min(times, len(evidence.observed)) < 2


def _is_smoother_than_prior(evidence: Evidence, baselines: Array, patterns: Array) -> bool:
    """Whether the patterns hold a larger share of the first survey's variance than of most members'."""
    surveys, errors = np.vstack([evidence.baseline.observed, baselines]), evidence.baseline.errors
    whole, rough = (_level_and_contrast(surveys, errors, each)[:, 1] for each in (patterns[:, :0], patterns))
    seen, *own = whole - rough
    return bool(seen > np.quantile(own, USUAL))


def _learned_level(
    evidence: Evidence, guess: float, least: float, doubt: float, is_surveyed: bool
) -> tuple[dict, dict]:
    """The priors under which a and s are learned, and the first values of s."""
    table = evidence.inputs(evidence.members[0])
    # A single survey says no more of the level than the first draws hold. Learned from it, the level drifts.
    if _is_single(evidence):
        return {}, {}
    # With neither logs nor a survey to vouch for the level, textbook constants are not to be trusted. Nor can
    # differences alone tell its size, which would wander off with an unknown scale.
    first_size = least / guess if evidence.known_error or is_surveyed else float(doubt > 0)
    level = ScalablePrior(np.array([[guess]]), doubt if is_surveyed else 0.0, first_size)
    if not np.ptp(net := table.get("net_to_gross", 0)) > 0:
        return as_fixed("level", level), {}
    fixed = as_fixed("level", level) | as_fixed("sand", ScalablePrior(level.root, 0))
    return fixed | {"net_to_gross": np.array(np.mean(net))}, {"sand": np.zeros((len(evidence.members), 1))}


def _first_level_and_contrast(
    evidence: Evidence, baselines: Array, patterns: Array, least: float, doubt: float, rng: Generator
) -> tuple[Array, Array]:
    """The members' a and b, each of shape (members, 1)."""
    own = _level_and_contrast(baselines, evidence.baseline.errors, patterns)
    (seen,) = _level_and_contrast(evidence.baseline.observed[None], evidence.baseline.errors, patterns)
    members, spread = len(baselines), float(baselines.std(axis=1).mean())
    # An error that is plain to see is as large as it looks.
    size = np.maximum([np.hypot(spread, own[:, 0].std()), CONTRAST_ERROR], np.abs(seen - own.mean(axis=0)))
    if evidence.known_error:
        # Logs vouch for the rock physics, but not for the level of the survey itself.
        blurred = own[:, :1] + least * rng.standard_normal((members, 1))
        chance = probability_wrong(seen[:1], blurred, size[:1], doubt)
        size, usual = size * [1, 0], least / np.array([1, spread])
    else:
        chance, usual = probability_wrong(seen, own, size, doubt), np.zeros(2)
    wrong = rng.permutation(members) + 0.5 < chance * members
    sizes = np.hypot(usual, size * wrong[:, None])
    errors = error_draws(seen, own, sizes, rng.standard_normal((members, 2)))
    b = np.expm1(errors[:, 1:].clip(-20, 20))
    return errors[:, :1] - b * (own[:, :1] - baselines.mean()), b


def _places(evidence: Evidence, rng: Generator) -> tuple[dict, Array, Array]:
    """The kernels' fixed arrays, the root of a constant, a trend and their weights, and the patterns that
    they give the first survey. Their sum has a mean of 0. There are none if the survey has too few points."""
    table, points = evidence.inputs(evidence.members[0]), len(evidence.baseline.observed)
    positions = _positions({name: table[name][0] for name in POSITION})
    # The map keeps its shape, and the whole range of depths counts as half its size.
    x, y, depth = positions.std(axis=0)
    spreads, origin = np.array([np.hypot(x, y), np.hypot(x, y), 2 * depth]), positions.mean(axis=0)
    scale = np.divide(1, spreads, out=np.zeros(3), where=spreads > 1e-3)
    centres = k_means((positions - origin) * scale, PLACES, rng)
    if not 1 < len(centres) < points / 2:
        return {}, np.zeros(0), np.zeros((points, 0))
    spacing = np.median(np.sort(np.linalg.norm(centres[:, None] - centres, axis=2), axis=1)[:, 1])
    fixed = {"origin": origin, "per length": scale / spacing, "places": centres / spacing}
    positions = (positions - origin) * fixed["per length"]
    kernels = np.hstack([positions, kernel_matrix(positions, fixed["places"], np.array(0.5))], dtype=float)
    means = kernels.mean(axis=0)
    # Across the whole model, the trend is as large as one kernel.
    scales = np.diag([spacing] * 3 + [1] * len(centres))
    root = principal_root(scales, (kernels - means).T @ (kernels - means) / len(kernels))
    seen = evidence.baseline.observe(np.broadcast_to(kernels, (len(table["x"]), *kernels.shape)))
    patterns, sizes, _ = np.linalg.svd(seen - seen.mean(axis=0), full_matrices=False)
    return fixed, np.vstack([-means @ root, root]), patterns[:, sizes > 1e-3 * sizes[0]]


def _bend(values: Array) -> Array:
    """c, for values of shape (members, cells). With g = σ z + ½ c σ² z², the skewness is 3 c σ."""
    anomalies = (values - values.mean(axis=0))[:, np.ptp(values, axis=0) > 0].astype(float)
    if not anomalies.size:
        return np.array(0.0)
    spreads = anomalies.std(axis=0)
    z = anomalies / spreads
    variance = np.var(np.mean(z**3 - 3 * z, axis=1)) / len(z) / (3 * np.median(spreads)) ** 2
    # Where cells differ far more than members do, most of that skewness is chance.
    expected = (SKEWNESS / 3 / float(values.std())) ** 2
    return np.array(np.median(np.mean(z**3, axis=0) / (3 * spreads)) * expected / (expected + variance))


def _positions(inputs: Arrays) -> Array:
    return np.column_stack([inputs[name] for name in POSITION])


def _level_and_contrast(surveys: Array, errors: Array, patterns: Array) -> Array:
    """For each row, the mean, and the log of the standard deviation less that of the noise.

    That is taken without the smooth patterns, where an error that varies with place would add to it.
    """
    variances = (surveys - surveys @ patterns @ patterns.T).var(axis=1, dtype=float)
    variances = np.maximum(variances - np.mean(errors**2), variances / 4 + np.finfo(float).tiny)
    return np.column_stack([surveys.mean(axis=1, dtype=float), np.log(variances) / 2])
