"""The iterated regression smoother. With m the parameters, C their prior covariance and y the misfit:

    y ≈ ȳ + Gᵀ (m − m̄)                  regressed on the latest runs, leaving the residuals r_j
    Σ = Gᵀ C G + I + κ T ∘ cov(r)        what the regression cannot explain counts as error
    m_j = p_j + C G Σ⁻¹ (e_j − r_j − ȳ − Gᵀ (p_j − m̄)),    p_j from the prior, e_j standard normal

It is iterated posterior linearization (García-Fernández, Svensson, Morelande and Särkkä 2015,
IEEE Transactions on Signal Processing 63) with a localized regression. docs/smoother.md explains each line.
"""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from seismatch.api import Array, Ensemble, Problem, State, Step, Updater
from seismatch_plugins.maths.regression import scalars
from seismatch_plugins.maths.regression.conjugate_gradients import solve
from seismatch_plugins.maths.regression.constants import Constants
from seismatch_plugins.maths.regression.neighbourhoods import Neighbourhoods
from seismatch_plugins.maths.regression.sensitivities import Probed, Responses, Sensitivities
from seismatch_plugins.maths.regression.windows import TaperedCovariance, cosine_windows
from seismatch_plugins.maths.tiles import serial_blas, usable_threads
from seismatch_plugins.updaters.moves import NO_RESPONSE
from seismatch_plugins.updaters.places import places_of
from seismatch_plugins.updaters.unknowns import PHYSICAL, Unknowns


class IteratedRegression(Updater):
    """Regresses the sensitivities on the latest runs, and solves from the prior with its own covariance.

    It needs no localization and no step length, and more steps do not overfit.
    """

    needs_taper: ClassVar[bool] = False
    extendable: ClassVar[frozenset[str]] = frozenset({"max_iterations"})
    operational: ClassVar[frozenset[str]] = frozenset({"threads"})
    constants: ClassVar[Constants] = Constants()

    max_iterations: int = Field(6, ge=1, le=1000)
    """The number of steps. Each runs every member once."""
    threads: PositiveInt | None = None
    """By default every core, or `OMP_NUM_THREADS`. The result does not depend on it."""

    def planned_steps(self) -> int:
        return self.max_iterations

    def step(self, problem: Problem, ensemble: Ensemble, state: State, done: int) -> Step | str:
        if done >= self.max_iterations:
            return "the iteration limit is reached"
        threads = self.threads or usable_threads()
        with serial_blas():
            unknowns = Unknowns(problem)
            if (regressed := self._regress(problem, ensemble, unknowns, state, done, threads)) is None:
                return NO_RESPONSE
            G, mean_misfit = regressed
            proposal = unknowns.groups(self._posterior(problem, ensemble, unknowns, G, mean_misfit, done))
        weights = {f"envelopes {quantity}": weights for quantity, weights in G.weights.items()}
        del G, regressed, unknowns
        return Step(problem.predict(ensemble.members, proposal), weights)

    def _regress(
        self, problem: Problem, ensemble: Ensemble, unknowns: Unknowns, state: State, done: int, threads: int
    ) -> tuple[Sensitivities, Array] | None:
        """G and ȳ, or None if no datum varies."""
        anomalies, misfits = [], []
        for iteration in range(max(0, done + 1 - self.constants.history), done + 1):
            runs = ensemble if iteration == done else problem.ensemble(iteration).only(ensemble.members)
            anomalies.append(_centred(unknowns.vectors(runs.parameters)))
            misfits.append(runs.misfit)
        fields = list(unknowns.cells.values())
        others = [len(unknowns.rows([name])) for name in unknowns.regressed[len(fields) :]]
        places, quantities = places_of(problem.prior), problem.quantities
        neighbourhoods = Neighbourhoods(fields, others, places, quantities, self.constants, unknowns.taper)
        A = np.hstack(anomalies)
        probed = Probed(A[unknowns.rows(unknowns.theta)], unknowns.theta_sensitivities(ensemble, done))
        found = (
            Responses.of(each, misfits, problem.prior.misfit, probed, self.constants)
            for each in neighbourhoods.all
        )
        if not (responses := [each for each in found if each is not None]):
            return None
        earlier = {
            q: state[key] for q in np.unique(quantities).tolist() if (key := f"envelopes {q}") in state
        }
        del anomalies, misfits, runs
        G = Sensitivities(A, responses, neighbourhoods, earlier, threads)
        return G, np.concatenate([each.mean for each in responses])[:, None]

    def _posterior(
        self,
        problem: Problem,
        ensemble: Ensemble,
        unknowns: Unknowns,
        G: Sensitivities,
        mean_misfit: Array,
        done: int,
    ) -> Array:
        """The new members, as vectors."""
        members, rows = (
            len(ensemble.members),
            unknowns.rows([unknowns.scalars, PHYSICAL] if unknowns.scalars else []),
        )
        mean = (
            unknowns.vectors(ensemble.parameters)
            .mean(axis=1, keepdims=True, dtype=float)
            .astype(unknowns.dtype)
        )
        draws = unknowns.prior_draws(ensemble, done)
        # The scalars are sampled below, given everything else. Until then they stand at their mean.
        draws[rows] = mean[rows]
        predicted = G.forward(draws - mean)
        residuals = _centred(np.vstack([fit.left_out for fit in G.fits]))
        noise = _centred(problem.noise(ensemble.members, done)[:, : len(predicted)].T)
        innovations = (noise - residuals - mean_misfit - predicted).astype(unknowns.dtype)

        tiles = _rows_by_tile(G)
        unexplained = self._unexplained(G, residuals, tiles)

        def covariance(vectors: Array) -> Array:
            return (
                G.forward(unknowns.covariance_product(G.adjoint(vectors)))
                + unexplained.product(vectors)
                + vectors
            )

        # The scalars' sensitivities Γ = effects · axes are further right-hand sides, as few as their rank.
        effects, axes = _factored(G, rows, len(draws), unknowns.dtype)
        preconditioner = _block_jacobi(
            tiles, _centred(predicted), residuals * self.constants.unexplained**0.5
        )
        solved = solve(covariance, np.hstack([innovations, effects]), preconditioner)
        weights, solved_effects = solved[:, :members], solved[:, members:]
        if unknowns.scalars and unknowns.features:
            H = axes.T @ (effects.T.astype(float) @ solved_effects) @ axes
            held = np.zeros_like(draws)
            for span in (unknowns.spans[name] for name in problem.held):
                held[span] = _centred(draws[span])
            offsets = (
                mean_misfit + predicted.mean(axis=1, keepdims=True) + (G.forward(held) if problem.held else 0)
            )
            H = (H + H.T) / 2
            g = np.broadcast_to(offsets.T @ solved_effects @ axes - mean[rows].T @ H, (members, len(rows)))
            rng = np.random.default_rng(noise[:1].copy().view(np.uint32))
            start = ensemble.parameters[unknowns.scalars]
            z = scalars.sample(start, unknowns.features, unknowns.scalar_precision, H, g, rng)
            draws[rows] = np.hstack([z, unknowns.features.at(z)[0]]).T
            weights = weights - solved_effects @ (axes @ (draws[rows] - mean[rows])).astype(unknowns.dtype)
        return draws + unknowns.covariance_product(G.adjoint(weights))

    def _unexplained(self, G: Sensitivities, residuals: Array, tiles: Sequence[Array]) -> TaperedCovariance:
        """κ T ∘ cov(r). T is an even mixture of the tiles and of windows at each spacing."""
        share = self.constants.unexplained / (1 + len(self.constants.windows)) / (residuals.shape[1] - 1)
        centres = np.vstack([np.tile(fit.neighbourhood.centre, (len(fit.near), 1)) for fit in G.fits])
        windows = [(rows, np.full(len(rows), np.sqrt(share))) for rows in tiles]
        for spacing in self.constants.windows:
            # Data with no place get a window to themselves, beyond the edge of the grid.
            indices = np.nan_to_num(centres + 0.5, nan=-2 * spacing if np.isfinite(spacing) else 0)
            windows += cosine_windows(indices, (spacing, spacing), share)
        return TaperedCovariance(residuals, windows)


def _centred(vectors: Array) -> Array:
    return vectors - vectors.mean(axis=1, keepdims=True, dtype=float).astype(vectors.dtype)


def _rows_by_tile(G: Sensitivities) -> list[Array]:
    tiles: dict[tuple[int, int, int], list[slice]] = {}
    for fit, span in zip(G.fits, G.spans, strict=True):
        tiles.setdefault(fit.neighbourhood.tile, []).append(span)
    return [np.r_[tuple(spans)] for spans in tiles.values()]


def _factored(G: Sensitivities, rows: Array, size: int, dtype: np.dtype) -> tuple[Array, Array]:
    """Gᵀ's columns for these unknowns, as orthogonal columns times orthonormal rows."""
    units = np.zeros((size, len(rows)), dtype)
    units[rows, np.arange(len(rows))] = 1
    columns = G.forward(units).astype(float) if len(rows) else np.zeros((G.spans[-1].stop, 0))
    squares, axes = np.linalg.eigh(columns.T @ columns)
    axes = axes[:, squares > max(1e-6, 1e-14 * squares.max(initial=0))]
    return (columns @ axes).astype(dtype), axes.T


def _block_jacobi(tiles: Sequence[Array], *samples: Array) -> Callable[[Array], Array]:
    """The inverse of Σ's diagonal blocks, as the members estimate them. It only speeds up the solution."""
    factors = []
    for rows in tiles:
        joined = np.hstack([each[rows] for each in samples], dtype=float) / np.sqrt(samples[0].shape[1])
        U, s, _ = np.linalg.svd(joined, full_matrices=False)
        factors.append(U * (s / np.hypot(1, s)))

    def inverse(vectors: Array) -> Array:
        result = np.empty_like(vectors)
        for rows, factor in zip(tiles, factors, strict=True):
            result[rows] = vectors[rows] - factor @ (factor.T @ vectors[rows])
        return result

    return inverse
