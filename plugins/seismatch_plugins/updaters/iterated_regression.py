"""The iterated regression smoother. With m the parameters, C their prior covariance and y the misfit:

    y ≈ ȳ + Gᵀ (m − m̄)                  regressed on the latest runs, leaving the residuals r_j
    Σ = Gᵀ C G + I + κ T ∘ cov(r)        what the regression cannot explain counts as error
    m_j = p_j + C G Σ⁻¹ (e_j − r_j − ȳ − Gᵀ (p_j − m̄)),    p_j from the prior, e_j standard normal

It is iterated posterior linearization (García-Fernández, Svensson, Morelande and Särkkä 2015,
IEEE Transactions on Signal Processing 63) with a localized regression. docs/smoother.md explains each line.
"""

from contextlib import suppress
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import AliasChoices, Field, PositiveInt

from seismatch.api import Array, Arrays, Ensemble, Problem, SimulationError, State, Step, Updater
from seismatch_plugins.maths.regression.conjugate_gradients import NoConvergence
from seismatch_plugins.maths.regression.constants import Constants
from seismatch_plugins.maths.regression.innovation import InnovationCovariance
from seismatch_plugins.maths.regression.marginal import Marginal
from seismatch_plugins.maths.regression.neighbourhoods import Neighbourhoods
from seismatch_plugins.maths.regression.relaxation import relaxation
from seismatch_plugins.maths.regression.ridge import centred, run_weights, weighted_mean
from seismatch_plugins.maths.regression.sensitivities import Probed, Responses, Sensitivities
from seismatch_plugins.maths.tiles import serial_blas, usable_threads
from seismatch_plugins.updaters.moves import NO_RESPONSE
from seismatch_plugins.updaters.places import places_of
from seismatch_plugins.updaters.probes import probed
from seismatch_plugins.updaters.theta import recentred, size_priors
from seismatch_plugins.updaters.unknowns import Unknowns

SAMPLES = 400  # Of the prior, for the preconditioner.


class IteratedRegression(Updater):
    """Regresses the sensitivities on the latest runs, and solves from the prior with its own covariance.

    It needs no localization and no step length, and more steps do not overfit.
    """

    needs_taper: ClassVar[bool] = False
    learns_sizes: ClassVar[bool] = True
    extendable: ClassVar[frozenset[str]] = frozenset({"max_iterations"})
    operational: ClassVar[frozenset[str]] = frozenset({"threads"})
    constants: ClassVar[Constants] = Constants()

    max_iterations: int = Field(6, ge=1, le=1000, validation_alias=AliasChoices("max_iterations", "steps"))
    """The number of steps, which may also be written `steps`. Each runs every member once."""
    threads: PositiveInt | None = None
    """By default every core, or `OMP_NUM_THREADS`. The result does not depend on it."""

    @property
    def _threads(self) -> int:
        return self.threads or usable_threads()

    def planned_steps(self) -> int:
        return self.max_iterations

    def step(self, problem: Problem, ensemble: Ensemble, state: State, done: int) -> Step | str:
        if done >= self.max_iterations:
            return "the iteration limit is reached"
        proposal = self._proposal(problem, ensemble, state, done)
        if not done and not isinstance(proposal, str) and problem.theta - problem.held:
            # The first move of θ may change how the data depend on the geology, and trying it costs no run.
            with suppress(SimulationError):
                proposal = self._proposal(problem, recentred(problem, ensemble, proposal[0]), state, done)
        if isinstance(proposal, str):
            return proposal
        parameters, next_state = proposal
        return Step(problem.predict(ensemble.members, parameters), next_state)

    def _proposal(
        self, problem: Problem, ensemble: Ensemble, state: State, done: int
    ) -> tuple[Arrays, State] | str:
        # Single precision takes half the time and memory, and fails only for data that are very exact.
        with suppress(NoConvergence):
            return self._propose(problem, ensemble, state, done, np.float32)
        return self._propose(problem, ensemble, state, done, np.float64)

    def _propose(
        self, problem: Problem, ensemble: Ensemble, state: State, done: int, dtype: type
    ) -> tuple[Arrays, State] | str:
        """The new members' groups and the next state, or why there are none."""
        with serial_blas():
            unknowns = Unknowns(problem, self.constants, dtype)
            if (G := self._regress(problem, ensemble, unknowns, state, done)) is None:
                return NO_RESPONSE
            members = self._posterior(problem, ensemble, unknowns, G, done)
            share = 1.0
            if done:
                earlier = problem.ensemble(done - 1).only(ensemble.members)
                before, now = (unknowns.vectors(each.parameters).mean(axis=1) for each in (earlier, ensemble))
                move = members.mean(axis=1) - now
                effects = G.forward(np.column_stack([move, now - before])).T
                share = relaxation(
                    effects[0], effects[1], state["relaxation"], self.constants.least_relaxation
                )
                members -= (1 - share) * move[:, None]
        envelopes = {f"envelopes {quantity}": weights for quantity, weights in G.weights.items()}
        return unknowns.groups(members), {**envelopes, "relaxation": share}

    def _regress(
        self, problem: Problem, ensemble: Ensemble, unknowns: Unknowns, state: State, done: int
    ) -> Sensitivities | None:
        """None if no datum varies."""
        anomalies, misfits, weights = [], [], []
        iterations = list(range(done + 1)[-self.constants.history :])
        if unknowns.features.is_discrete and len(iterations) > 1:
            # Once all members share a level, only the prior's runs show what the other levels do.
            iterations[0] = 0
        for iteration in iterations:
            runs = ensemble
            if iteration < done:
                runs = problem.ensemble(iteration).only(ensemble.members)
                runs = recentred(problem, runs, ensemble.parameters)
            weights.append(run_weights(runs.misfit))
            anomalies.append(vectors := unknowns.vectors(runs.parameters))
            vectors -= weighted_mean(vectors.T, weights[-1])[:, None]
            misfits.append(runs.misfit)
        fields = list(unknowns.cells.values())
        others = [len(unknowns.rows([name])) for name in unknowns.regressed[len(fields) :]]
        places, quantities = places_of(problem.prior), problem.quantities
        neighbourhoods = Neighbourhoods(fields, others, places, quantities, self.constants, unknowns.taper)
        A = np.hstack(anomalies)
        labels, rng = neighbourhoods.labels, np.random.default_rng(done)
        theta = Probed(
            A[unknowns.rows(unknowns.theta)],
            *probed(problem, ensemble, unknowns.theta, labels, self.constants.probes, rng),
            labels,
        )
        found = (
            Responses.of(each, misfits, np.array(weights), problem.prior.misfit, theta, self.constants)
            for each in neighbourhoods.all
        )
        if not (responses := [each for each in found if each is not None]):
            return None
        earlier = {
            q: state[key] for q in np.unique(quantities).tolist() if (key := f"envelopes {q}") in state
        }
        del anomalies, misfits, runs, vectors
        return Sensitivities(A, responses, neighbourhoods, earlier, self._threads)

    def _posterior(
        self, problem: Problem, ensemble: Ensemble, unknowns: Unknowns, G: Sensitivities, done: int
    ) -> Array:
        """The new members, as vectors."""
        members, sampled = len(ensemble.members), unknowns.sampled
        latest = unknowns.vectors(ensemble.parameters)
        mean = weighted_mean(latest.T, run_weights(ensemble.misfit))[:, None]
        draws = unknowns.prior_draws(ensemble, done)
        draws[sampled] = mean[sampled]
        prior, values = unknowns.linearized(latest), latest[sampled]
        del latest
        predicted = G.mean + G.forward(
            prior.completed(draws) - mean + (0 if prior.jumps is None else prior.jumps)
        )
        noise = problem.noise(ensemble.members, done)[:, : max(len(predicted), 2)].copy()
        innovations = centred(noise[:, : len(predicted)].T) - G.residuals - predicted
        spread = np.hstack(
            [G.forward(prior.completed(unknowns.samples(n, 100))) for n in range(0, SAMPLES, 100)]
        )

        # The effects Γ of the sampled unknowns u are further right-hand sides, as few as their rank.
        effects, axes = G.factored(sampled)
        Sigma = InnovationCovariance(G, prior.product, prior.jumps, spread, self.constants, self._threads)
        weights, solved = np.hsplit(
            Sigma.solve(np.hstack([innovations, effects], dtype=unknowns.dtype)), [members]
        )

        if len(sampled):
            held, rows = np.zeros_like(draws), unknowns.rows(unknowns.held)
            held[rows] = centred(draws[rows])
            held = G.forward(held)
            # Each member's misfit with u = 0, and with what is integrated out at its prior mean.
            origin = mean[sampled].astype(float)
            offsets = predicted.mean(axis=1, keepdims=True) + held - effects @ (axes @ origin)
            H, g = axes.T @ (effects.T @ solved) @ axes, offsets.T @ solved @ axes
            # The misfit's own slope balances this one, but only once the fields have moved to fit the data.
            if self.constants.determinant and done:
                leverages = -np.mean((centred(predicted) - held) * weights, axis=1)
                slope, curvature = G.determinant_terms(sampled, values, leverages, self.constants)
                H, g = H + curvature, g + slope - curvature @ origin[:, 0]
            sizes = size_priors(unknowns.learned)
            marginal = Marginal((H + H.T) / 2, g, unknowns.features, unknowns.scalar_precision, sizes)
            start = ensemble.parameters[unknowns.scalars] if unknowns.scalars else np.zeros((members, 0))
            z, u = marginal.sample(start, np.random.default_rng(noise[0, :1].view(np.uint32)))
            draws[unknowns.rows([str(unknowns.scalars)])], draws[sampled] = z.T, u.T
            weights = weights - solved @ (axes @ (u.T - origin)).astype(unknowns.dtype)
        if unknowns.facies:
            rng = np.random.default_rng(noise[0, 1:2].view(np.uint32))
            return self._in_rounds(unknowns, G, draws, mean, spread, rng)
        return draws + prior.product(G.adjoint(weights))

    def _in_rounds(
        self,
        unknowns: Unknowns,
        G: Sensitivities,
        members: Array,
        mean: Array,
        spread: Array,
        rng: Generator,
    ) -> Array:
        """ES-MDA on the regressed model, which runs nothing. Each round finds the members' facies anew.

        Each round doubles the share β of the data that has been used. The gain of ES-MDA is then half of that
        from the prior with the errors' covariance over β, so C serves throughout.
        """
        betas = 0.5 ** np.arange(self.constants.facies_rounds)[::-1]
        for beta, added in zip(betas.tolist(), np.diff(betas, prepend=0).tolist(), strict=True):
            prior = unknowns.linearized(members)
            errors = centred(rng.standard_normal(G.residuals.shape)) - rng.permutation(G.residuals, axis=1)
            innovations = errors / added**0.5 - G.mean - G.forward(members - mean)
            Sigma = InnovationCovariance(
                G, prior.product, prior.jumps, spread, self.constants, self._threads, beta
            )
            moves = prior.product(G.adjoint(Sigma.solve(innovations.astype(unknowns.dtype))))
            members = unknowns.vectors(unknowns.groups(members + added / beta * moves))
        return members
