"""θ as the regression smoother takes it: in whitened groups, whose sizes may be unknown."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from seismatch.api import Array, Arrays, Ensemble, Problem, ScalablePrior, SimulationError
from seismatch_plugins.maths.regression.marginal import Sizes


@dataclass(frozen=True, eq=False)
class Axes:
    """Groups of θ, side by side, as mean + root ξ. ξ is standard normal times the size in `prior`."""

    sizes: dict[str, int]
    mean: Array
    prior: ScalablePrior
    inverse: Array

    @classmethod
    def of(cls, problem: Problem, names: list[str]) -> "Axes":
        sizes = {name: problem.prior.parameters[name].shape[1] for name in names}
        first = np.hstack([problem.prior.parameters[name] for name in names])
        if prior := problem.scalable.get(names[0]):
            return cls(sizes, np.zeros(first.shape[1]), prior, np.linalg.pinv(prior.root))
        # θ comes in the residual's own units, which may differ within a group.
        spread = np.where(np.ptp(first, axis=0) > 0, first.std(axis=0, ddof=1), np.inf)
        _, s, V = np.linalg.svd((first - first.mean(axis=0)) / spread / np.sqrt(len(first) - 1), False)
        s, V = s[s > 1e-5], V[s > 1e-5]
        # The symmetric root keeps independent values on axes of their own.
        turn = V.T if len(s) == first.shape[1] else np.eye(len(s))
        root = (turn @ (V * s[:, None]) * np.where(np.isfinite(spread), spread, 0)).T
        return cls(sizes, first.mean(axis=0), ScalablePrior(root, 0, 1), turn @ (V / s[:, None]) / spread)

    @property
    def rank(self) -> int:
        return len(self.inverse)

    def whitened(self, groups: Arrays) -> Array:
        return (np.hstack([groups[name] for name in self.sizes]) - self.mean) @ self.inverse.T

    def groups(self, whitened: Array) -> dict[str, Array]:
        return self.split(self.mean + whitened @ self.prior.root.T)

    def split(self, values: Array) -> dict[str, Array]:
        ends = np.cumsum(list(self.sizes.values()))
        return dict(zip(self.sizes, np.split(values, ends[:-1], axis=-1), strict=True))


def axes_of(problem: Problem) -> dict[str, Axes]:
    """By their first group. Those with no prior but their first values may correlate, and go together."""
    names = [name for name in problem.prior.parameters if name in problem.theta]
    joint = [name for name in names if name not in {*problem.held, *problem.scalable}]
    blocks = [joint, *([name] for name in names if name not in joint)]
    return {block[0]: Axes.of(problem, block) for block in blocks if block}


def size_priors(groups: dict[str, Axes]) -> list[Sizes]:
    return [
        Sizes.of(
            each.rank,
            each.prior.doubt,
            each.prior.least,
            np.array([each.prior.along_with.get(name, 0.0) for name in groups]),
        )
        for each in groups.values()
    ]


def recentred(problem: Problem, runs: Ensemble, groups: Arrays) -> Ensemble:
    """The same runs, predicted with their θ moved to its mean in these groups."""
    theta = {
        name: own + (groups[name].mean(axis=0) - own.mean(axis=0))
        for name, own in runs.parameters.items()
        if name in problem.theta - problem.held
    }
    if theta:
        # A large move may give some run a rock that cannot exist. The runs then serve as they were.
        with suppress(SimulationError):
            return replace(runs, parameters={**runs.parameters, **theta}, misfit=problem.probe(runs, theta))
    return runs
