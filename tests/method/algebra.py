"""The updaters on plain arrays, with no study around them."""

import numpy as np

from seismatch.api import Ensemble
from seismatch_plugins.localization import NoLocalization


class ArrayProblem:
    """`model` takes (members, parameters) to whitened misfits."""

    def __init__(self, model, prior, localization=None, failing=()):
        self.model, self.failing, self.runs = model, failing, 0
        self.theta = self.held = frozenset()
        self.data_sets = [slice(None)]
        self.prior = Ensemble(tuple(range(len(prior))), {"m": prior}, model(prior))
        self.taper = (localization or NoLocalization()).prepare(self.prior, frozenset(), None)

    def predict(self, members, parameters):
        self.runs += len(members)
        whole = Ensemble(tuple(members), parameters, self.model(parameters["m"]))
        return whole.only([member for member in members if member not in self.failing])

    def noise(self, members, draw):
        size = self.prior.misfit.shape[1]
        return np.array(
            [np.random.default_rng([7, member, draw]).standard_normal(size) for member in members]
        )

    def solve(self, updater):
        ensemble, state, self.steps = self.prior, {}, 0
        while not isinstance(step := updater.step(self, ensemble, state, self.steps), str):
            ensemble, state, self.steps = step.ensemble, step.state, self.steps + 1
        self.reason = step
        return ensemble
