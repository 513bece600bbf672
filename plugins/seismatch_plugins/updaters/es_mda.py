"""Ensemble smoother with multiple data assimilation (Emerick and Reynolds 2013).

α times:  m_j ← m_j + (T ∘ K)(√α e_j − misfit_j),  with γ = α in K and fresh noise e_j each time.
"""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from seismatch.api import Ensemble, Gain, Problem, Step, Updater
from seismatch_plugins.maths.smoother import Spectrum
from seismatch_plugins.updaters.moves import NO_RESPONSE, moved, projected, unexplained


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
        projection = unexplained(problem, ensemble)
        B = Spectrum.of(projected(projection, ensemble.misfit))
        if not len(B.s):
            return NO_RESPONSE
        R = problem.noise(ensemble.members, done)
        R *= np.sqrt(alpha)
        R -= ensemble.misfit
        proposal = moved(problem, ensemble, Gain(B.weights(alpha), B.U, R), projection)
        del B, R
        return Step(problem.predict(ensemble.members, proposal), {})
