"""Iterative ensemble smoothers."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from seismatch.api import Array, Ensemble, Gain, Member, Problem, Step, Updater, hookimpl
from seismatch_plugins.maths.smoother import Spectrum, anomalies_of

NO_RESPONSE = "no datum responds to the parameters"


def moved(problem: Problem, ensemble: Ensemble, gain: Gain) -> dict[str, Array]:
    """m_j + (T ∘ K) R_j, group by group."""
    groups = {}
    for name, group in ensemble.parameters.items():
        groups[name] = problem.taper.increment(name, group, gain)
        groups[name] += group
    return groups


class EsMda(Updater):
    """Ensemble smoother with multiple data assimilation: a fixed number of equal steps.

    For a linear Gaussian problem it reaches the exact posterior as the ensemble grows.
    """

    steps: int = Field(4, ge=1, le=1000)
    """Each assimilates all data, with their variances multiplied by this number."""

    def planned_steps(self) -> int:
        return self.steps

    def step(self, problem: Problem, ensemble: Ensemble, state: Mapping[str, float], done: int) -> Step | str:
        if done >= self.steps:
            return "all steps are done"
        alpha = self.steps
        B = Spectrum.of(anomalies_of(ensemble.misfit))
        if not len(B.s):
            return NO_RESPONSE
        R = problem.noise(ensemble.members, done)
        R *= np.sqrt(alpha)
        R -= ensemble.misfit
        proposal = moved(problem, ensemble, Gain(B.weights(alpha), B.U, R))
        del B, R
        return Step(problem.predict(ensemble.members, proposal), {})


class RlmMac(Updater):
    """Regularized Levenberg-Marquardt for a minimum average cost (Luo et al. 2015)."""

    extendable: ClassVar[frozenset[str]] = frozenset({"max_iterations"})

    max_iterations: int = Field(10, ge=1, le=1000)
    """The most accepted steps."""
    first_lambda: float = Field(1.0, gt=0)
    shrink: float = Field(0.9, gt=0, le=1)
    least_gain: float = Field(0.01, ge=0, lt=1)
    target: float = Field(0.0, ge=0)
    retries: int = Field(4, ge=0)
    energy: float = Field(0.99, gt=0, le=1)
    budget: bool = True
    mean_model: bool = True
    length: float = 1.0

    def planned_steps(self) -> int:
        return self.max_iterations

    def step(self, problem: Problem, ensemble: Ensemble, state: Mapping[str, float], done: int) -> Step | str:
        used = state.get("used", 0.0)
        if done >= self.max_iterations:
            return "the iteration limit is reached"
        if state.get("gain", 1.0) < self.least_gain:
            return f"the last step gained under {self.least_gain:.0%}"
        if self.budget and used > 1 - 1e-9:
            return "the data have been given their full weight"
        if np.mean(ensemble.misfit**2) < self.target:
            return "target"
        responds = np.ptp(ensemble.misfit, axis=0) > 0
        if not responds.any():
            return NO_RESPONSE
        B = Spectrum.of(self._anomalies(problem, ensemble), self.energy)
        R = problem.noise(ensemble.members, 0) - ensemble.misfit
        lam = state.get("lambda", self.first_lambda)
        for _ in range(self.retries + 1):
            gamma = lam * float(np.mean(B.s**2))
            gamma = max(gamma, 1 / (1 - used)) if self.budget else gamma
            proposal = moved(problem, ensemble, Gain(B.weights(gamma) * self.length, B.U, R))
            trial = problem.predict(ensemble.members, proposal)
            gain = 1 - _score(trial, trial.members, responds) / _score(ensemble, trial.members, responds)
            if gain > 0:
                return Step(trial, {"lambda": lam * self.shrink, "gain": gain, "used": used + 1 / gamma})
            lam *= 2
        return "no step lowers the mismatch"

    def _anomalies(self, problem: Problem, ensemble: Ensemble) -> Array:
        if not self.mean_model:
            return anomalies_of(ensemble.misfit)
        mean = {name: group.mean(axis=0, keepdims=True) for name, group in ensemble.parameters.items()}
        model = problem.predict(["mean"], mean)
        return ensemble.misfit - model.misfit if model.members else anomalies_of(ensemble.misfit)


def _score(ensemble: Ensemble, members: Sequence[Member], data: Array) -> float:
    return float(np.mean([np.mean(ensemble.misfit[ensemble.members.index(m), data] ** 2) for m in members]))


@hookimpl
def seismatch_updaters() -> Mapping[str, type[Updater]]:
    return {"rlm_mac": RlmMac, "es_mda": EsMda}
