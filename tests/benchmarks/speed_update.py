"""The speed of the localized update and of the kernel sum at Norne's size, each beside its floor or peer.

    python tests/benchmarks/speed_update.py [SCALE]

The ensemble is synthetic. SCALE shrinks the parameters and the kernel's points; the data keep their size.
Times are wall-clock, so the machine should be idle. With OMP_NUM_THREADS=1 they are CPU time.
"""

import sys
import time
from dataclasses import replace

import numpy as np
from iterative_ensemble_smoother import LocalizedESMDA

from seismatch.api import Ensemble, Gain, random_field
from seismatch_plugins.localization import Correlation
from seismatch_plugins.maths.kernels import kernel_sum
from seismatch_plugins.maths.tapers import standardized
from seismatch_plugins.maths.tiles import spans, usable_threads
from seismatch_plugins.maths.wavelets import masked_transform

MEMBERS = 100
BOX, CELLS = (22, 112, 46), 44_927
BARRIERS, SCALARS = 13_333, 69
SURVEYS, KEPT = 4, 6_058
WELLS, WELL_DATA = 36, 5_038
STEPS = 5
BATCH = 1_024  # Parameters that the floor and the peer take at a time.
SLICE = 4_096  # Parameters on which they are timed.
POINTS, INPUTS = 180_000, 5


def seconds(work, repeats=1):
    clock = time.process_time if usable_threads() == 1 else time.perf_counter
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def norne_like_prior(scale, rng):
    """Layered fields with Norne's range of 26 cells, wavelet coefficients of four surveys, and well rates."""
    outline = random_field(BOX, (20, 30, 40)).draw(rng)
    active = outline >= np.sort(outline, axis=None)[-CELLS]
    source = random_field(BOX, (26, 26, 0))
    a, b, c, d = (np.array([source.draw(rng)[active] for _ in range(MEMBERS)], np.float32) for _ in range(4))
    porosity, permeability, net_to_gross = a, 0.7 * a + 0.71 * b, 0.6 * a + 0.8 * c
    scalars = rng.standard_normal((MEMBERS, SCALARS))

    transform, data = masked_transform(active, np.ones(CELLS), 2, 2), []
    for survey in range(SURVEYS):
        swept = np.tanh(2 * (permeability + 0.3 * scalars[:, :1]) + survey - 2)
        coefficients = transform.forward((0.4 * net_to_gross - porosity + 0.5 * swept).T).T
        data.append(coefficients[:, np.sort(np.argsort(coefficients.std(axis=0))[-KEPT:])])
    cells = np.argwhere(active)
    for well, rows in enumerate(np.array_split(np.arange(WELL_DATA), WELLS)):
        distance = np.linalg.norm((cells - rng.choice(cells)) * (4, 1, 1), axis=1)
        near = np.argsort(distance)[:2000]
        drained = np.exp(-distance[near, None] / np.linspace(2, 15, len(rows)))
        data.append(
            np.tanh(permeability[:, near] @ (drained / drained.sum(axis=0)) + 0.3 * scalars[:, [well]])
        )

    fields = {"PORO": porosity, "PERMX": permeability, "NTG": net_to_gross, "MULTZ": d[:, :BARRIERS]}
    groups = {name: field[:, : int(np.ceil(scale * field.shape[1]))].copy() for name, field in fields.items()}
    groups["scalars"] = scalars[:, : int(np.ceil(scale * SCALARS))]
    misfit = np.hstack(data)
    return Ensemble(tuple(range(MEMBERS)), groups, (misfit - misfit[0]) / (0.3 * misfit.std(axis=0)))


def smoother_gain(misfit, rng):
    """An ES-MDA step's gain, cut at 99 % of the singular values."""
    anomalies = misfit - misfit.mean(axis=0)
    squares, V = (part[..., ::-1] for part in np.linalg.eigh(anomalies @ anomalies.T))
    s = np.sqrt(np.maximum(squares, 0))
    rank = np.searchsorted(np.cumsum(s), 0.99 * s.sum()) + 1
    s, V = s[:rank], V[:, :rank]
    innovations = np.sqrt(STEPS) * rng.standard_normal(misfit.shape) - misfit
    weights, basis = V * (s / (s**2 + STEPS * (MEMBERS - 1))), anomalies.T @ (V / s)
    return Gain(weights, basis, innovations)


def update(taper, prior, gain):
    gain = replace(gain)  # Nothing is reused from an earlier step's gain.
    for name, group in prior.parameters.items():
        taper.increment(name, group, gain)


def three_products(sample, data, gain):
    """The gain, the correlation and the move, in float32, into arrays that already exist."""
    left = np.ascontiguousarray(sample.T)
    right, innovations = (np.ascontiguousarray(x, np.float32) for x in (data, gain.innovations.T))
    block = np.ones((BATCH, data.shape[1]), np.float32)

    def work():
        for rows in spans(len(left), BATCH):
            out = block[: len(left[rows])]
            np.matmul(left[rows], right, out=out)
            np.matmul(left[rows], right, out=out)
            out @ innovations

    return seconds(work, 3)


def peer_update(sample, data, misfit, threshold, stored):
    """One float32 `LocalizedESMDA` update: seconds to prepare, and seconds for the sample's parameters."""
    ones = np.ones(data.shape[1], np.float32)
    smoother = LocalizedESMDA(ones, 0 * ones, alpha=STEPS, seed=0)
    responses, X = np.ascontiguousarray(misfit.T, np.float32), np.ascontiguousarray(sample.T)
    preparing = seconds(lambda: smoother.prepare_assimilation(Y=responses))
    batches = spans(len(X), BATCH)

    def taper(rows):
        rho = X[rows] @ data
        return np.abs(rho, out=rho) > np.float32(threshold)

    tapers = [taper(rows) for rows in batches] if stored else None

    def work():
        for index, rows in enumerate(batches):
            T = tapers[index] if stored else taper(rows)
            smoother.assimilate_batch(
                X=X[rows], localization_callback=lambda K, T=T: np.multiply(K, T, out=K)
            )

    return preparing, seconds(work, 2)


def update_figures(scale):
    rng = np.random.default_rng(1)
    prior = norne_like_prior(scale, rng)
    gain, data = smoother_gain(prior.misfit, rng), standardized(prior.misfit, np.float32)
    every = np.hstack(list(prior.parameters.values()), dtype=np.float32)
    sample = standardized(every[:, rng.permutation(every.shape[1])[: max(BATCH, int(SLICE * scale))]])
    factor = every.shape[1] / sample.shape[1]
    scaled = f"timed on {sample.shape[1]:,} of {every.shape[1]:,} parameters and scaled"

    def prepared(**settings):
        return Correlation(**settings).prepare(prior, frozenset(), np.random.default_rng(2))

    floor = factor * three_products(sample, data, gain)
    against = f"times the three float32 products ({floor:.2f} s, {scaled})"
    for name, taper, target in (
        ("soft-tapered update", prepared(), "at most 1.3"),
        ("projected update", prepared(projected=True), "under 0.1"),
    ):
        took = seconds(lambda taper=taper: update(taper, prior, gain))
        yield name, took / floor, f"{against}; {took:.2f} s; target {target}"

    densities = np.array([0.001, 0.01, 0.05])
    thresholds = np.quantile(np.abs(sample[:, :BATCH].T @ data[:, ::4]), 1 - densities)
    # The peer's work is dense, so its time does not depend on the threshold.
    peer, given = (
        STEPS * (preparing + factor * moving)
        for preparing, moving in (peer_update(sample, data, prior.misfit, thresholds[1], s) for s in (0, 1))
    )
    for density, threshold in zip(densities, thresholds, strict=True):

        def five_updates(threshold=threshold):
            taper = prepared(taper="hard", threshold=min(float(threshold), 0.8))
            for _ in range(STEPS):
                update(taper, prior, gain)

        took = seconds(five_updates)
        yield (
            f"five hard-tapered updates with set-up, {100 * density:g} % dense",
            peer / took,
            f"times faster than LocalizedESMDA ({peer:.1f} s, {scaled}; {given:.1f} s if handed the whole "
            f"taper for free); {took:.2f} s at |ρ| > {threshold:.2f}; "
            + ("target at least 5" if density == 0.01 else "no target"),
        )


def kernel_figures(scale):
    rng, threads = np.random.default_rng(3), usable_threads()
    exponents = -5 * rng.random(2**16, np.float32)
    values = exponents.copy()
    per_exp = seconds(lambda: [np.exp(exponents, out=values) for _ in range(200)], 5) / (200 * len(values))
    points = rng.standard_normal((max(1024, int(POINTS * scale)), INPUTS))
    for centres, repeats in ((60, 20), (20_000, 2)):
        shape = (centres, INPUTS)
        kernels = (
            rng.standard_normal(shape),
            rng.lognormal(0, 1, shape) / INPUTS,
            rng.standard_normal(centres),
        )
        floor = per_exp * len(points) * centres
        one = seconds(lambda kernels=kernels: kernel_sum(points, *kernels, threads=1), repeats)
        yield (
            f"kernel sum, {centres:,} centres, one core",
            one / floor,
            f"times a bare float32 exp in cache ({1e9 * per_exp:.2f} ns a pair); {one:.3f} s a member for "
            f"{len(points):,} points; target at most 2.5",
        )
        if threads > 1:
            every = seconds(lambda kernels=kernels: kernel_sum(points, *kernels), repeats)
            yield (
                f"kernel sum, {centres:,} centres, {threads} cores",
                every * threads / floor,
                f"times that exp, per core; {every:.3f} s, {one / every:.2f} times faster than one core; "
                "target at most 2.5",
            )


def figures(scale: float = 1.0) -> list[tuple[str, float, str]]:
    """Name, measured value, and what it is compared with."""
    return [
        (name, float(value), note) for name, value, note in (*update_figures(scale), *kernel_figures(scale))
    ]


if __name__ == "__main__":
    for name, value, note in figures(*map(float, sys.argv[1:])):
        print(f"{name}: {value:.3g} {note}")
