"""The study as an updater sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seismatch.api import Array, Arrays, Ensemble, GaussianPrior, Member, ScalablePrior, Taper
from seismatch.api.upgrades import LOCALIZED, Removed
from seismatch.data.randomness import stream
from seismatch.study.evaluation import Evaluator


@dataclass(frozen=True, eq=False)
class StudyProblem:
    """Implements `seismatch.api.Problem`."""

    prior: Ensemble
    gaussian_prior: GaussianPrior
    taper: Taper
    data_sets: Sequence[slice]
    quantities: Array
    theta: frozenset[str]
    held: frozenset[str]
    scalable: Mapping[str, ScalablePrior]
    _stored: Callable[[int], Ensemble]
    _evaluator: Evaluator
    _seed: int
    localized = Removed(LOCALIZED)

    def ensemble(self, iteration: int) -> Ensemble:
        return self.prior if iteration == 0 else self._stored(iteration)

    def predict(self, members: Sequence[Member], parameters: Arrays) -> Ensemble:
        parameters = dict(parameters)
        if self.held and set(members) <= set(self.prior.members):
            rows = [self.prior.members.index(member) for member in members]
            parameters |= {name: self.prior.parameters[name][rows] for name in self.held}
        return self._evaluator.predict(members, parameters)

    def probe(self, ensemble: Ensemble, theta: Arrays) -> Array:
        return self._evaluator.misfit(ensemble, theta)

    def noise(self, members: Sequence[Member], draw: int) -> Array:
        noise = np.empty((len(members), self.prior.misfit.shape[1]))
        for member, row in zip(members, noise, strict=True):
            stream(self._seed, "perturbation", member, draw).standard_normal(out=row)
        return noise
