"""Ensemble smoother with multiple data assimilation.

Emerick and Reynolds (2013), Computers & Geosciences 55, doi:10.1016/j.cageo.2012.03.011. Step k is

    m_j ← m_j + (T ∘ K)(√α_k e_j − misfit_j),    K = C_md (C_dd + α_k I)⁻¹,    Σ_k 1/α_k = 1

with fresh standard normal e_j each time.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from seismatch.api import Ensemble, Gain, Problem, State, Step, Updater
from seismatch_plugins.maths.smoother import Spectrum
from seismatch_plugins.updaters.moves import NO_RESPONSE, moved, without_held

MOST_STEPS = 1000


class EsMda(Updater):
    """Ensemble smoother with multiple data assimilation, in a fixed number of steps.

    For a linear Gaussian problem it reaches the exact posterior as the ensemble grows.
    """

    steps: int = Field(4, ge=1, le=MOST_STEPS)
    """Each assimilates all data, with their variances multiplied by this number."""
    weights: Annotated[list[PositiveFloat], Field(min_length=1, max_length=MOST_STEPS)] | None = None
    """In place of `steps`, the relative factor on the variances in each step, as ERT's `[4, 2, 1]`. They are
    scaled so that their inverses sum to 1."""

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.weights and "steps" in self.model_fields_set and self.steps != len(self.weights):
            raise ValueError(
                f"there are {len(self.weights)} weights for {self.steps} steps; leave out `steps`"
            )
        return self

    def planned_steps(self) -> int:
        return len(self.weights) if self.weights else self.steps

    def continuation(
        self, problem: Problem, ensemble: Ensemble, state: State, done: int
    ) -> Mapping[str, Any]:
        """The steps share out the data among them, so more of them make a new study."""
        if done < self.planned_steps() or done >= MOST_STEPS:
            return {}
        return {"steps": min(max(2 * done, 4), MOST_STEPS), **({"weights": None} if self.weights else {})}

    def step(self, problem: Problem, ensemble: Ensemble, state: State, done: int) -> Step | str:
        if done >= self.planned_steps():
            return "all steps are done"
        alpha = self.weights[done] * sum(1 / each for each in self.weights) if self.weights else self.steps
        free = without_held(problem, ensemble)
        B = Spectrum.of(free.misfit)
        if not len(B.s):
            return NO_RESPONSE
        R = problem.noise(ensemble.members, done)
        R *= np.sqrt(alpha)
        R -= ensemble.misfit
        proposal = moved(problem, ensemble, Gain(B.weights(alpha), B.U, R), free)
        del B, R, free
        return Step(problem.predict(ensemble.members, proposal))
