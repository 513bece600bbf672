"""Regularized Levenberg-Marquardt for a minimum average cost (Luo, Stordal, Lorentzen and Nævdal 2015).

    B = g(m_j) − g(m̄),   R = e_j − misfit_j,   γ = λ · mean(s²),   m_j ← m_j + (T ∘ K) R_j

with the data perturbed once. A step that lowers the mismatch is accepted and λ shrinks; otherwise λ grows
and the step is tried again. `_published` is exactly that. The default form depends on the problem:

- `_tempered`, where the members outnumber the parameters or the data. Their covariances can be trusted, so
  each step perturbs the data by √γ, and the steps stop when their weights 1/γ sum to 1: Bayes' rule.
- `_localized`, for fields against many data. It iterates to near the noise level, and keeps the spread honest
  by leaving each member out of its own gain. With no taper that would inflate whatever the data say little
  about, step after step, so a study without localization is tempered too.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from seismatch.api import Array, Ensemble, Gain, Member, Problem, Step, Updater
from seismatch_plugins.maths.smoother import (
    Spectrum,
    limit_variance,
    own_share,
    unrelated_noise,
    variances_of,
)
from seismatch_plugins.maths.tiles import serial_blas
from seismatch_plugins.updaters.moves import NO_RESPONSE, moved, projected, refitted, unexplained

ENERGY = 0.99
NO_DESCENT = "no step lowers the mismatch"
EVENING = 0.75  # 0 lets the data with most spread lead, and 1 fits all at one pace.
FIRST_LENGTH, LONGEST = 1.5, 2.0
# Long steps that gain little fit the noise, and move what the data hardly see.
LEAST_GAIN, TARGET = {"adaptive": 0.1, "published": 0.01}, {"adaptive": 2.0, "published": 1.0}
LEAST_GAMMA = 1.0  # Else data that say little would be fitted in one leap.
State = Mapping[str, float]


class RlmMac(Updater):
    """Regularized Levenberg-Marquardt for a minimum average cost. It chooses its steps and when to stop."""

    extendable: ClassVar[frozenset[str]] = frozenset({"max_iterations"})

    max_iterations: int = Field(10, ge=1, le=1000)
    """The most accepted steps."""
    form: Literal["adaptive", "published"] = "adaptive"
    """`published` follows the paper. `adaptive` needs fewer runs and leaves a more honest spread."""
    first_lambda: float | None = Field(None, gt=0)
    """The first step's damping. By default 1, or 0.1 in the adaptive form for fields against many data."""
    least_gain: float | None = Field(None, ge=0, lt=1)
    """Stop when a step lowers the mismatch by less than this share: by default 0.1, or 0.01 if published."""
    target: float | None = Field(None, ge=0)
    """Stop when every data set, as weighted, is down to this mismatch: by default 2, or 1 if published."""
    retries: int = Field(4, ge=0, le=20)
    """Further tries, with more damping, at a step that does not lower the mismatch."""

    def planned_steps(self) -> int:
        return self.max_iterations

    def step(self, problem: Problem, ensemble: Ensemble, state: State, done: int) -> Step | str:
        members, data = len(ensemble.members), np.count_nonzero(np.ptp(ensemble.misfit, axis=0))
        parameters = sum(group.shape[1] for group in ensemble.parameters.values())
        spanned = parameters < members or 2 * data < members
        tempered = self.form == "adaptive" and (
            "used" in state if state else spanned or not problem.localized
        )
        if not data:
            return NO_RESPONSE
        if state.get("used", 0.0) > 0.95:
            return "the data have been given their full weight"
        least_gain = LEAST_GAIN[self.form] if self.least_gain is None else self.least_gain
        if not tempered and done and not self._unfitted(problem, ensemble):
            return "the data are fitted"
        if not tempered and state.get("gain", 1.0) < least_gain:
            return f"the last step gained under {least_gain * 100:g} %"
        if done >= self.max_iterations:
            return "the iteration limit is reached"
        form = (
            self._published if self.form == "published" else self._tempered if tempered else self._localized
        )
        return form(problem, ensemble, state)

    def _unfitted(self, problem: Problem, ensemble: Ensemble) -> list[slice]:
        """Each data set is judged alone, or a survey's many data would speak for the wells."""
        target, found = TARGET[self.form] if self.target is None else self.target, []
        for columns in problem.data_sets:
            misfit = ensemble.misfit[:, columns]
            responds = np.ptp(misfit, axis=0) > 0
            if responds.any() and np.mean([np.mean(row[responds] ** 2) for row in misfit]) > target:
                found.append(columns)
        return found

    def _published(self, problem: Problem, ensemble: Ensemble, state: State) -> Step | str:
        B = Spectrum.of(ensemble.misfit, _mean_model(problem, ensemble), energy=ENERGY)
        R = problem.noise(ensemble.members, 0) - ensemble.misfit
        lam = state.get("lambda", self.first_lambda or 1.0)
        for _ in range(self.retries + 1):
            gain = Gain(B.weights(lam * float(np.mean(B.s**2))), B.U, R)
            trial = problem.predict(ensemble.members, moved(problem, ensemble, gain))
            if (gained := _gained(ensemble, trial)) > 0:
                return Step(trial, {"lambda": 0.9 * lam, "gain": gained})
            lam *= 2
        return NO_DESCENT

    def _tempered(self, problem: Problem, ensemble: Ensemble, state: State) -> Step | str:
        B = Spectrum.of(ensemble.misfit, _mean_model(problem, ensemble))
        draw = int(state.get("draws", 0))
        noise = unrelated_noise(problem.noise(ensemble.members, draw), B)
        lam, used = state.get("lambda", self.first_lambda or 1.0), state.get("used", 0.0)
        gamma = lam * float(np.mean(B.s[: max(1, np.count_nonzero(B.s > 1))] ** 2))
        if used + 1 / gamma > 0.9:
            gamma = 1 / (1 - used)
        for _ in range(self.retries + 1):
            R = np.sqrt(gamma) * noise - ensemble.misfit
            trial = problem.predict(
                ensemble.members, moved(problem, ensemble, Gain(B.weights(gamma), B.U, R))
            )
            if _gained(ensemble, trial) > 0:
                # A taper or a bend in the model holds a step back, and only what it achieved counts.
                rows = _rows(ensemble, trial.members)
                with serial_blas():
                    planned = R[rows] @ B.U * (B.s**2 / (B.s**2 + gamma))
                    achieved = np.sum((trial.misfit - ensemble.misfit[rows]) @ B.U * planned) / np.sum(
                        planned**2
                    )
                used += float(np.clip(achieved, 0.1, 1)) / gamma
                return Step(trial, {"lambda": lam / 2, "used": used, "draws": draw + 1})
            lam, gamma = 4 * lam, 4 * gamma
        return NO_DESCENT

    def _localized(self, problem: Problem, ensemble: Ensemble, state: State) -> Step | str:
        if problem.theta and not state:
            ensemble = problem.predict(ensemble.members, refitted(problem, ensemble))
        damping = ((1 + variances_of(ensemble.misfit)) ** (-EVENING / 2)).astype(np.float32)
        lam, length = state.get("lambda", self.first_lambda or 0.1), state.get("length", FIRST_LENGTH)
        for _ in range(self.retries + 1):
            proposal = _proposal(problem, ensemble, damping, lam, length)
            trial = problem.predict(ensemble.members, proposal)
            # A taper shortens the step. Along it, this multiple would have fitted best.
            best = _best_multiple(problem, ensemble, trial, damping)
            if problem.theta:
                members, proposal = trial.members, refitted(problem, trial)
                del trial
                trial = problem.predict(members, proposal)
            if (gained := _gained(ensemble, trial)) > 0:
                gained = max(
                    [gained, *(_gained(ensemble, trial, data) for data in self._unfitted(problem, trial))]
                )
                length = float(np.clip(length * best, 0.5, LONGEST))
                return Step(trial, {"lambda": 0.9 * lam, "gain": gained, "length": length})
            del trial, proposal
            lam, length = 4 * lam, length / 2
        return NO_DESCENT


def _proposal(
    problem: Problem, ensemble: Ensemble, damping: Array, lam: float, length: float
) -> dict[str, Array]:
    projection = unexplained(problem, ensemble)
    responses = projected(projection, ensemble.misfit)
    B = Spectrum.of(responses, damping=damping)
    R = np.empty(ensemble.misfit.shape, damping.dtype, order="F")
    for row in range(len(R)):
        R[row] = _innovation(problem, ensemble, row) * damping
    gamma = max(lam * float(np.mean(B.s**2)), LEAST_GAMMA)
    transform, load = own_share(B, gamma, R)
    gain = Gain(length * B.weights(gamma), B.U, R, responses, (length * transform, load))
    proposal = moved(problem, ensemble, gain, projection, problem.theta)
    for name in proposal.keys() - problem.theta.keys() - problem.held:
        # Data cannot add doubt. Left to grow, the spread of what they do not see would feed on itself.
        limit_variance(proposal[name], np.maximum(variances_of(ensemble.parameters[name]), 1.0))
    return proposal


def _innovation(problem: Problem, ensemble: Ensemble, row: int) -> Array:
    """One member at a time, so that no further copy of the misfit is held."""
    return problem.noise([ensemble.members[row]], 0)[0] - ensemble.misfit[row]


def _mean_model(problem: Problem, ensemble: Ensemble) -> Array | None:
    """Its misfit, or None if it fails."""
    mean = {name: group.mean(axis=0, keepdims=True) for name, group in ensemble.parameters.items()}
    model = problem.predict(["mean"], mean)
    return model.misfit[0] if model.members else None


def _rows(ensemble: Ensemble, members: Sequence[Member]) -> list[int]:
    row = {member: row for row, member in enumerate(ensemble.members)}
    return [row[member] for member in members]


def _gained(ensemble: Ensemble, trial: Ensemble, columns: slice = slice(None)) -> float:
    """The share by which the mismatch fell, on the same members and the data that respond."""
    old, new = ensemble.misfit[:, columns], trial.misfit[:, columns]
    responds = (np.ptp(old, axis=0) > 0) | (np.ptp(new, axis=0) > 0)
    before = sum(np.sum(old[row, responds] ** 2) for row in _rows(ensemble, trial.members))
    return float(1 - sum(np.sum(row[responds] ** 2) for row in new) / before) if before else 0.0


def _best_multiple(problem: Problem, ensemble: Ensemble, trial: Ensemble, damping: Array) -> float:
    along = squared = 0.0
    for row, after in zip(_rows(ensemble, trial.members), trial.misfit, strict=True):
        change = (after - ensemble.misfit[row]) * damping
        along += np.sum(change * _innovation(problem, ensemble, row) * damping)
        squared += np.sum(change**2)
    return along / squared if squared else 1.0
