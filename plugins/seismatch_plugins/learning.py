"""Ensemble kernel learning: the study's kernel and smoother, as regression with uncertainty (Luo 2019).

    r(x) = Σ_k c_k exp(−Σ_i β_ki² (x_i − x_ki)² / 2M)

Each member has its own θ = (c, ln β) and its own perturbed samples. Inputs with several modes get one θ per
component of a Gaussian mixture, and the components' answers are blended by membership.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from seismatch.api import Array
from seismatch_plugins.array_problem import ArrayProblem
from seismatch_plugins.maths.kernel_layout import k_means
from seismatch_plugins.maths.kernels import kernel_sum
from seismatch_plugins.maths.mixtures import fit_mixture
from seismatch_plugins.updaters.rlm_mac import RlmMac

if TYPE_CHECKING:
    from sklearn.mixture import GaussianMixture

__all__ = ["KernelEnsemble", "fit"]

WIDTHS = (3.0, 1.2, 0.4)  # In standard deviations of the inputs.
WEIGHTS = (1.0, 0.5, 0.1)
SCALE_SPREAD = 0.02
MOST_MODES = 5
SAMPLED = 3000
NEGLIGIBLE = 1e-6


@dataclass(frozen=True, eq=False)
class Kernels:
    centres: Array
    theta: Array
    """(members, weights then log scales)."""

    def at(self, points: Array) -> Array:
        count, inputs = self.centres.shape
        precisions = np.exp(2 * self.theta[:, count:]).reshape(-1, count, inputs) / (2 * inputs)
        pairs = zip(precisions, self.theta[:, :count], strict=True)
        return np.array([kernel_sum(points, self.centres, own, weights) for own, weights in pairs])


@dataclass(frozen=True, eq=False)
class KernelEnsemble:
    """What `fit` learned."""

    mean: Array
    scale: Array
    mixture: "GaussianMixture"
    used: Array
    """The mixture's components that hold samples. Each has its kernels in `initial` and `final`."""
    initial: list[Kernels]
    final: list[Kernels]

    @property
    def modes(self) -> int:
        return len(self.final)

    def members(self, x: ArrayLike, initial: bool = False) -> Array:
        """Each member's function at the points: (members, points). `initial` gives it before learning."""
        points = (_as_table(x, len(self.mean)) - self.mean) / self.scale
        values = np.zeros((len(self.final[0].theta), len(points)))
        components = self.initial if initial else self.final
        shares = self.mixture.predict_proba(points)[:, self.used] + np.finfo(float).tiny
        for kernels, share in zip(components, shares.T / shares.sum(axis=1), strict=True):
            if (near := share > NEGLIGIBLE).any():
                values[:, near] += share[near] * kernels.at(points[near])
        return values

    def predict(self, x: ArrayLike) -> tuple[Array, Array]:
        """The mean and the standard deviation of the function. The noise of a new sample is not in it."""
        values = self.members(x)
        return values.mean(axis=0), values.std(axis=0, ddof=1)


def fit(
    x: ArrayLike,
    y: ArrayLike,
    error: ArrayLike,
    *,
    centres: int | ArrayLike = 60,
    modes: int | Literal["auto"] = "auto",
    members: int = 100,
    max_iterations: int = 20,
    seed: int = 0,
) -> KernelEnsemble:
    """Learn y(x) from samples. `x` is (samples,) or (samples, inputs); `error` is the std of y's noise.

    `centres` is their number, for k-means, or their positions. `modes` is the number of mixture components.
    `max_iterations` is the most steps that `rlm_mac` takes.
    """
    table, values = _as_table(x), np.asarray(y, float)
    if values.shape != (len(table),) or not np.isfinite(values).all():
        raise ValueError(f"y must hold one finite value for each of the {len(table)} samples")
    errors = np.broadcast_to(np.asarray(error, float), values.shape)
    if not (errors > 0).all() or members < 2 or len(table) < 2:
        raise ValueError("errors must be above 0, and there must be at least two samples and two members")
    rng = np.random.default_rng(seed)
    mean, scale = table.mean(axis=0), np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), 1.0)
    points = (table - mean) / scale
    counts = range(1, MOST_MODES + 1) if modes == "auto" else range(modes, modes + 1)
    mixture = fit_mixture(rng.permutation(points)[:SAMPLED], counts, rng)
    labels = mixture.predict(points)
    used = np.unique(labels)
    initial, final = [], []
    for own in (labels == label for label in used):
        if isinstance(centres, int):
            placed = k_means(rng.permutation(points[own])[:SAMPLED], centres, rng)
        else:
            placed = (_as_table(centres, len(mean)) - mean) / scale
        initial.append(_prior(points[own], np.hypot(values, errors)[own], placed, members, rng))
        final.append(_learned(initial[-1], points[own], values[own], errors[own], max_iterations, rng))
    return KernelEnsemble(mean, scale, mixture, used, initial, final)


def _prior(points: Array, sizes: Array, centres: Array, members: int, rng: Generator) -> Kernels:
    """Wide kernels for the trend and narrow ones for detail, that make functions as large as the samples."""
    spread = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1.0)
    widths, sizes_of_weights = (np.resize(pair, len(centres)) for pair in (WIDTHS, WEIGHTS))
    scales = SCALE_SPREAD * rng.standard_normal((members, *centres.shape)) - np.log(np.outer(widths, spread))
    weights = sizes_of_weights * rng.standard_normal((members, len(centres)))
    kernels = Kernels(centres, np.hstack([weights, scales.reshape(members, -1)]))
    kernels.theta[:, : len(centres)] *= sizes.max() / np.sqrt(np.mean(kernels.at(points[:SAMPLED]) ** 2))
    return kernels


def _learned(
    kernels: Kernels, points: Array, values: Array, errors: Array, steps: int, rng: Generator
) -> Kernels:
    def misfit(theta: Array) -> Array:
        return (Kernels(kernels.centres, theta).at(points) - values) / errors

    problem = ArrayProblem(misfit, kernels.theta, int(rng.integers(2**32)))
    # A stop at the noise level would leave part of the prior's error, which the spread does not show.
    return Kernels(kernels.centres, problem.posterior(RlmMac(max_iterations=steps, target=0)))


def _as_table(x: ArrayLike, inputs: int | None = None) -> Array:
    table = np.asarray(x, float)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or not np.isfinite(table).all() or inputs not in (None, table.shape[1]):
        raise ValueError(f"inputs must be finite, of shape (samples,) or (samples, {inputs or 'inputs'})")
    return table
