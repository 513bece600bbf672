"""The updaters that are compared, as settings of a case."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from seismatch.api import Step, Updater
from seismatch_plugins.maths.regression.constants import Constants
from seismatch_plugins.updaters import IteratedRegression

STEPS = 6


class AdaptiveEsmda(Updater):
    """iterative_ensemble_smoother's, which ERT uses, with its defaults."""

    needs_taper = False

    def planned_steps(self):
        return STEPS

    def step(self, problem, ensemble, state, done):
        from iterative_ensemble_smoother import AdaptiveESMDA

        if done == STEPS:
            return "all steps are done"
        data = ensemble.misfit.shape[1]
        seed = np.random.default_rng(problem.noise([0], done)[0, :1].view(np.uint32))
        smoother = AdaptiveESMDA(np.full(data, float(STEPS)), np.zeros(data), 1, seed=seed)
        smoother.prepare_assimilation(Y=ensemble.misfit.T.copy())
        moved = {
            name: smoother.assimilate_batch(X=group.T.astype(float), n_jobs=1).T.astype(group.dtype)
            for name, group in ensemble.parameters.items()
        }
        return Step(problem.predict(ensemble.members, moved))


def ablated(**changes):
    class Ablated(IteratedRegression):
        constants: ClassVar[Constants] = replace(Constants(), **changes)

    return Ablated()


def settings_of(method):
    """The peers get the wavelets that they are used with."""
    if method == "default":
        return {"updater": {"max_iterations": STEPS}}
    if method == "default, wavelets":
        return {"updater": {"max_iterations": STEPS}, "reduction": "wavelet"}
    if method == "rlm_mac":
        return {"updater": {"use": "rlm_mac", "max_iterations": STEPS}, "reduction": "wavelet"}
    if method == "AdaptiveESMDA":
        return {"updater": AdaptiveEsmda(), "reduction": "wavelet"}
    return {"updater": ablated(**(ABLATIONS | WAVES | ROUNDS)[method])}


ABLATIONS = {
    "history 1": {"history": 1},
    "history 2": {"history": 2},
    "no ageing": {"ageing": 1.0},
    "κ 0": {"unexplained": 0.0},
    "κ 1": {"unexplained": 1.0},
    "κ 4": {"unexplained": 4.0},
    "no relaxation": {"least_relaxation": 1.0},
    "no windows": {"windows": ()},
    "tiles of 8": {"tile": 8},
    "16 zones": {"zones": 16},
    "near width 1": {"near_width": 1.0},
    "one far envelope": {"far_widths": (np.inf,)},
    "least variance 0.3": {"least_variance": 0.3},
}
WAVES = {
    "no waves": {"waves": 0},
    "8 waves": {"waves": 8},
    "waves half as long": {"wave_length": 0.5},
    "waves twice as long": {"wave_length": 2.0},
}
ROUNDS = {
    "1 round": {"facies_rounds": 1},
    "6 rounds": {"facies_rounds": 6},
    "18 rounds": {"facies_rounds": 18},
}
