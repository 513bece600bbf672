"""Regularized Levenberg-Marquardt for a minimum average cost.

Luo, Stordal, Lorentzen and Nævdal (2015), SPE Journal 20, doi:10.2118/176023-PA.
With the data perturbed once,

    B = g(m_j) − g(m̄) = U S Vᵀ,    R_j = e_j − misfit_j,    γ = λ · mean(s²)
    m_j ← m_j + (T ∘ K) R_j,       K = A V diag(s / (s² + γ)) Uᵀ

A step that lowers the mismatch is accepted and λ shrinks. Otherwise λ grows and the step is tried again.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from seismatch.api import Array, Ensemble, Gain, Problem, State, Step, Updater
from seismatch_plugins.maths.smoother import Spectrum
from seismatch_plugins.updaters.moves import NO_RESPONSE, moved

ENERGY = 0.99  # The share of the singular values' sum that is kept.
SHRINK, GROW = 0.9, 2.0


class RlmMac(Updater):
    """The iterative ensemble smoother of Luo and others (2015), as published.

    Nothing pulls the members back to the prior, so it overfits if it goes on past the noise level.
    """

    extendable: ClassVar[frozenset[str]] = frozenset({"max_iterations", "retries"})
    relaxable: ClassVar[frozenset[str]] = frozenset({"least_gain", "target"})

    max_iterations: int = Field(10, ge=1, le=1000)
    """The most accepted steps."""
    form: Literal["published"] = "published"
    """There is only this one."""
    first_lambda: float = Field(1.0, gt=0)
    """The first step's damping."""
    least_gain: float = Field(0.01, ge=0, lt=1)
    """Stop when a step lowers the mismatch by less than this share."""
    target: float = Field(1.0, ge=0)
    """Stop when every data set, as weighted, is down to this mismatch."""
    retries: int = Field(4, ge=0, le=20)
    """Further tries, with more damping, at a step that does not lower the mismatch."""

    @field_validator("form", mode="before")
    @classmethod
    def _adaptive_is_gone(cls, form: object) -> object:
        if form == "adaptive":
            raise ValueError("the adaptive form is gone: remove `use` and `form`, for the default updater")
        return form

    def planned_steps(self) -> int:
        return self.max_iterations

    def continuation(
        self, problem: Problem, ensemble: Ensemble, state: State, done: int
    ) -> Mapping[str, Any]:
        """Lifts each stop that holds. Where no step lowers the mismatch, none does."""
        lifted: dict[str, Any] = {}
        if done and self._fits(problem, ensemble):
            lifted["target"] = 0
        if state.get("gain", 1.0) < self.least_gain:
            lifted["least_gain"] = 0
        if done >= self.max_iterations:
            lifted["max_iterations"] = min(2 * done, 1000)
        return {name: value for name, value in lifted.items() if value != getattr(self, name)}

    def _fits(self, problem: Problem, ensemble: Ensemble) -> bool:
        return all(_mismatch(ensemble.misfit[:, data]) <= self.target for data in problem.data_sets)

    def step(self, problem: Problem, ensemble: Ensemble, state: State, done: int) -> Step | str:
        if not np.ptp(ensemble.misfit, axis=0).any():
            return NO_RESPONSE
        if done and self._fits(problem, ensemble):
            return "the data are fitted"
        if state.get("gain", 1.0) < self.least_gain:
            figures = f"the weighted mismatch went from {state['before']:.4g} to {_weighted(ensemble):.4g}"
            return f"the last step gained under {self.least_gain * 100:g} %: {figures}"
        if done >= self.max_iterations:
            return "the iteration limit is reached"
        B = Spectrum.of(ensemble.misfit, _mean_model(problem, ensemble), energy=ENERGY)
        R = problem.noise(ensemble.members, 0) - ensemble.misfit
        lam = state.get("lambda", self.first_lambda)
        for _ in range(self.retries + 1):
            gain = Gain(B.weights(lam * float(np.mean(B.s**2))), B.U, R)
            trial = problem.predict(ensemble.members, moved(problem, ensemble, gain))
            if (gained := _gained(ensemble, trial)) > 0:
                # It stops only if the figure that the user sees has levelled off too.
                before = _weighted(ensemble)
                gained = max(gained, 1 - _weighted(trial) / before)
                return Step(trial, {"lambda": SHRINK * lam, "gain": gained, "before": before})
            lam *= GROW
        return "no step lowers the mismatch"


def _mean_model(problem: Problem, ensemble: Ensemble) -> Array | None:
    """Its misfit, or None if it fails."""
    mean = {name: group.mean(axis=0, keepdims=True) for name, group in ensemble.parameters.items()}
    model = problem.predict(["mean"], mean)
    return model.misfit[0] if model.members else None


def _weighted(ensemble: Ensemble) -> float:
    """The weighted mismatch, as the study reports it."""
    return float(np.mean([np.mean(row**2) for row in ensemble.misfit]))


def _mismatch(misfit: Array) -> float:
    """The mean square, over the data that respond to the parameters."""
    responds = np.ptp(misfit, axis=0) > 0
    return float(np.mean([np.mean(row[responds] ** 2) for row in misfit])) if responds.any() else 0.0


def _gained(ensemble: Ensemble, trial: Ensemble) -> float:
    """The share by which the mismatch fell, on the same members and the data that respond."""
    responds = (np.ptp(ensemble.misfit, axis=0) > 0) | (np.ptp(trial.misfit, axis=0) > 0)
    before = sum(np.sum(ensemble.misfit[ensemble.members.index(m), responds] ** 2) for m in trial.members)
    return float(1 - sum(np.sum(row[responds] ** 2) for row in trial.misfit) / before) if before else 0.0
