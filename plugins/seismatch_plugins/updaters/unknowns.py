"""An ensemble's groups as the one long vector that the regression smoother works on, and their prior.

The vector holds the fields, the scalars, the physical values of the scalars, and last θ.
"""

from collections.abc import Collection
from itertools import accumulate, pairwise

import numpy as np

from seismatch.api import Array, Arrays, Ensemble, Problem
from seismatch_plugins.maths.regression.scalars import Features
from seismatch_plugins.maths.regression.windows import TaperedCovariance, fitted_windows

PROBES = 2  # Of each member.
PROBE_SIZE = 0.1  # In prior standard deviations.
PHYSICAL = "(physical scalars)"


class Unknowns:
    """Arrays of vectors have the shape (unknowns, n)."""

    def __init__(self, problem: Problem, dtype: type) -> None:
        self._problem, prior, self._gaussian = problem, problem.prior, problem.gaussian_prior
        geometry, sizes = prior.geometry, {name: group.shape[1] for name, group in prior.parameters.items()}
        self.cells = (
            {n: geometry.grid.ijk[c] for n, c in geometry.cells.items()} if geometry and geometry.grid else {}
        )
        """Each field's i, j and k."""
        self.dtype = np.dtype(dtype if self.cells else float)
        self.scalars, self.scalar_precision = self._independent_scalars()
        """The group that is sampled and not solved for, if there is one, and its prior's inverse."""
        self.features = Features(np.zeros((0, 2)))
        if self.scalars:
            self.features = Features.of(self._gaussian.physical_scalars, sizes[self.scalars])
            sizes[PHYSICAL] = sizes[self.scalars]
        self.theta = [name for name in sizes if name in problem.theta]
        self.regressed = [*self.cells, *(n for n in sizes if n not in self.cells and n not in self.theta)]
        """The blocks whose sensitivities are regressed. Those of θ are probed."""
        names = self.regressed + self.theta
        ends = pairwise(accumulate((sizes[name] for name in names), initial=0))
        self.spans = {name: slice(*end) for name, end in zip(names, ends, strict=True)}
        # θ comes in the residual's own units.
        self._units = {name: _mean_and_spread(prior.parameters[name]) for name in problem.theta}
        self._scalable = problem.scalable - problem.held
        self.sampled = np.r_[
            self.rows([self.scalars, PHYSICAL] if self.scalars else []), self.rows(self._scalable)
        ]
        """The rows that are sampled from their `Marginal`. The rest is solved for, given them."""
        self._estimated = self._sample_covariances()

    def rows(self, names: Collection[str]) -> Array:
        return np.r_[(slice(0, 0), *(span for name, span in self.spans.items() if name in names))]

    def vectors(self, parameters: Arrays) -> Array:
        groups = {name: self._standardized(name, values) for name, values in parameters.items()}
        if self.scalars:
            groups[PHYSICAL] = self.features.at(parameters[self.scalars])[0]
        return np.vstack([groups[name].T for name in self.spans], dtype=self.dtype)

    def groups(self, vectors: Array) -> dict[str, Array]:
        groups = {}
        for name, like in self._problem.prior.parameters.items():
            mean, spread = self._units.get(name, (0, 1))
            groups[name] = np.ascontiguousarray(vectors[self.spans[name]].T * spread + mean, like.dtype)
        return groups

    def prior_draws(self, ensemble: Ensemble, draw: int) -> Array:
        """New ones where the prior can be sampled, since they show the regression new directions."""
        new = self._gaussian.draw(ensemble.members, draw)
        groups = {name: values - values.mean(axis=0) for name, values in new.items()}
        return self.vectors({**self._problem.prior.only(ensemble.members).parameters, **groups})

    def sampled_basis(self) -> Array:
        """From the unknowns of `Marginal`, whose weights are whitened, to the `sampled` rows."""
        from scipy.linalg import block_diag

        prior = self.vectors(self._problem.prior.parameters)[self.rows(self._scalable)].astype(float)
        U, s, _ = np.linalg.svd(prior / np.sqrt(prior.shape[1] - 1), full_matrices=False)
        return block_diag(np.eye(len(self.sampled) - len(prior)), (U * s)[:, s > 1e-5 * s.max(initial=0)])

    def covariance_product(self, vectors: Array) -> Array:
        """C times the vectors. What is held or sampled counts as known, and so gets 0."""
        result = np.zeros_like(vectors)
        known = {name: np.ascontiguousarray(vectors[self.spans[name]].T) for name in self._gaussian.groups}
        for name, product in self._gaussian.covariance_product(known).items():
            result[self.spans[name]] = 0 if name == self.scalars else product.T
        for rows, covariance in self._estimated:
            result[rows] = covariance.product(vectors[rows])
        return result

    def theta_sensitivities(self, ensemble: Ensemble, draw: int) -> Array:
        """The members' mean sensitivity to θ, (θ, data), from small moves along the prior's anomalies."""
        if not self.theta:
            return np.zeros((0, ensemble.misfit.shape[1]))
        prior, rng = self._problem.prior.only(ensemble.members).parameters, np.random.default_rng(draw)
        members, moves, changes = len(ensemble.members), [], []
        for _ in range(PROBES):
            # The prior takes the scalable groups to be independent of the others, so they move apart too.
            mixings = PROBE_SIZE * rng.standard_normal((2, members, members)) / np.sqrt(members)
            move = {
                name: mixings[int(name in self._scalable)] @ (prior[name] - self._units[name][0])
                for name in self.theta
            }
            probed = self._problem.probe(
                ensemble, {name: ensemble.parameters[name] + move[name] for name in move}
            )
            moves.append(np.hstack([move[name] / self._units[name][1] for name in move]))
            changes.append((probed - ensemble.misfit).astype(self.dtype))
        return np.linalg.pinv(np.vstack(moves), 1e-6).astype(self.dtype) @ np.vstack(changes)

    def taper(self, block: int, parameters: Array, data: Array) -> Array:
        name = self.regressed[block]
        return self._problem.taper.matrix(str(self.scalars) if name == PHYSICAL else name, parameters, data)

    def _standardized(self, name: str, values: Array) -> Array:
        return (values - self._units[name][0]) / self._units[name][1] if name in self._units else values

    def _independent_scalars(self) -> tuple[str | None, Array]:
        parameters = self._problem.prior.parameters
        for name in self._gaussian.groups - self.cells.keys():
            count = parameters[name].shape[1]
            units = {
                each: np.zeros((count, parameters[each].shape[1]), np.float32)
                for each in self._gaussian.groups
            }
            products = self._gaussian.covariance_product(units | {name: np.eye(count)})
            if not any(products[field].any() for field in products.keys() - {name}):
                return name, np.linalg.inv(products[name])
        return None, np.zeros((0, 0))

    def _sample_covariances(self) -> list[tuple[Array, TaperedCovariance]]:
        """One for all imported fields together, tapered by distance, and one for what has no place."""
        unknown = [
            n
            for n in self.spans
            if n not in {*self._gaussian.groups, *self._problem.held, *self._scalable, PHYSICAL}
        ]
        found = []
        for names in ([n for n in unknown if n in self.cells], [n for n in unknown if n not in self.cells]):
            if not names:
                continue
            values = np.vstack([self._standardized(n, self._problem.prior.parameters[n]).T for n in names])
            anomalies = (values - values.mean(axis=1, keepdims=True)) / np.sqrt(values.shape[1] - 1)
            anomalies = np.ascontiguousarray(anomalies, self.dtype)
            if names[0] in self.cells:
                ijk = np.vstack([self.cells[name] for name in names])
                windows = fitted_windows(anomalies, ijk, np.random.default_rng(0))
            else:
                windows = [(np.arange(len(values)), np.ones(len(values)))]
            found.append((self.rows(names), TaperedCovariance(anomalies, windows)))
        return found


def _mean_and_spread(values: Array) -> tuple[Array, Array]:
    return values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)
