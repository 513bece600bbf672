"""Runs an updater on plain arrays, with no study around it."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from seismatch.api import Array, Arrays, Ensemble, Member, Problem, State, Step, Updater
from seismatch_plugins.localization.untapered import NoTaper

GROUP = "parameters"


class ArrayProblem:
    """The part of `seismatch.api.Problem` that needs no prior covariance, no places and no stored runs."""

    def __init__(self, misfit: Callable[[Array], Array], prior: Array, seed: int) -> None:
        """`misfit` takes parameters, (members, size), to whitened misfits, (members, data)."""
        self._misfit, self._seed = misfit, seed
        self.prior = self.predict(range(len(prior)), {GROUP: prior})
        self.taper, self.data_sets = NoTaper(threads=1), [slice(None)]
        self.theta = self.held = frozenset[str]()

    def predict(self, members: Sequence[Member], parameters: Arrays) -> Ensemble:
        return Ensemble(tuple(members), parameters, self._misfit(parameters[GROUP]))

    def noise(self, members: Sequence[Member], draw: int) -> Array:
        noise = np.random.default_rng([self._seed, draw]).standard_normal(self.prior.misfit.shape)
        return noise[[int(member) for member in members]]

    def posterior(self, updater: Updater) -> Array:
        """The parameters after the updater's last step, (members, size)."""
        ensemble, done = self.prior, 0
        state: State = {}
        while isinstance(step := updater.step(cast(Problem, self), ensemble, state, done), Step):
            ensemble, state, done = step.ensemble, step.state, done + 1
        return ensemble.parameters[GROUP]
