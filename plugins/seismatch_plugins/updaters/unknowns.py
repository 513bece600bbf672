"""An ensemble's groups as the one long vector that the regression smoother works on, and their prior.

The vector holds the regressors, which are the fields and the features of the scalars, then the scalars
themselves, and last θ. With facies, the regressors are the simulator's fields, and not the Gaussian ones.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from seismatch.api import Array, Arrays, Ensemble, Problem
from seismatch_plugins.maths.regression.constants import Constants
from seismatch_plugins.maths.regression.features import Features
from seismatch_plugins.maths.regression.windows import TaperedCovariance, fitted_windows
from seismatch_plugins.updaters.facies_inputs import FaciesInputs
from seismatch_plugins.updaters.theta import axes_of

FEATURES = ("(scores of scalars)", "(physical scalars)", "(waves along scalars)", "(waves across scalars)")
INPUT = "(input) "


@dataclass(frozen=True, eq=False)
class LinearPrior:
    """The prior as a Gaussian. With facies, it takes x = B z + e as fitted over some members."""

    product: Callable[[Array], Array]
    """With the covariance of (B z, z)."""
    completed: Callable[[Array], Array] = np.asarray
    """Vectors with B z as their x."""
    jumps: Array | None = None
    """Those members' e."""


class Unknowns:
    """Arrays of vectors have the shape (unknowns, n)."""

    def __init__(self, problem: Problem, constants: Constants, dtype: type) -> None:
        self._problem, prior, self._gaussian = problem, problem.prior, problem.gaussian_prior
        geometry, sizes = prior.geometry, {name: group.shape[1] for name, group in prior.parameters.items()}
        self._fields = dict(geometry.cells) if geometry and geometry.grid else {}
        self._ijk = geometry.grid.ijk if geometry and geometry.grid else np.zeros((0, 3), int)
        self.dtype = np.dtype(dtype if self._fields else float)
        self.facies = (
            FaciesInputs(problem, self._fields) if self._fields and self._gaussian.has_facies else None
        )
        cells = (
            {INPUT + name: each for name, each in self.facies.cells.items()} if self.facies else self._fields
        )
        self.cells = {name: self._ijk[each] for name, each in cells.items()}
        """The i, j and k of each field that is regressed on."""
        sizes |= {name: len(each) for name, each in cells.items()}

        self.scalars, self.scalar_precision = self._independent_scalars()
        """The group that is sampled and not solved for, if there is one, and its prior's inverse."""
        self.features = Features.of(
            self._gaussian.physical_scalars,
            len(self.scalar_precision),
            constants.waves,
            constants.wave_length,
        )
        self._features = dict(zip(FEATURES, self.features.blocks, strict=True)) if self.scalars else {}
        sizes |= self._features

        self.theta = axes_of(problem)
        sizes = {name: size for name, size in sizes.items() if name not in problem.theta}
        sizes |= {name: axes.rank for name, axes in self.theta.items()}
        self.held = problem.held
        self.learned = {name: axes for name, axes in self.theta.items() if name not in self.held}
        latent = [name for name in sizes if name in {*self._fields, self.scalars} - cells.keys()]
        self.regressed = [*cells, *(name for name in sizes if name not in {*cells, *latent, *self.theta})]
        """The blocks whose sensitivities are regressed. Those of θ are probed."""
        names = [*self.regressed, *latent, *self.theta]
        ends = pairwise(accumulate((sizes[name] for name in names), initial=0))
        self.spans = {name: slice(*end) for name, end in zip(names, ends, strict=True)}
        self.sampled = np.r_[self.rows(self._features), self.rows(self.learned)]
        """The rows that are sampled from their `Marginal`. The rest is solved for, given them."""
        self._estimated = self._sample_covariances()

    def rows(self, names: Collection[str]) -> Array:
        return np.r_[(slice(0, 0), *(span for name, span in self.spans.items() if name in names))]

    def vectors(self, parameters: Arrays) -> Array:
        groups = {
            **parameters,
            **{name: axes.whitened(parameters) for name, axes in self.theta.items()},
        }
        if self.scalars:
            blocks = np.hsplit(
                self.features.at(parameters[self.scalars]), np.cumsum(self.features.blocks[:-1])
            )
            groups |= zip(self._features, blocks, strict=True)
        if self.facies:
            groups |= {INPUT + name: values for name, values in self.facies.at(parameters).items()}
        return np.vstack([groups[name].T for name in self.spans], dtype=self.dtype)

    def groups(self, vectors: Array) -> dict[str, Array]:
        groups = {name: vectors[span].T for name, span in self.spans.items()}
        for name, axes in self.theta.items():
            groups |= axes.groups(groups[name])
        prior = self._problem.prior.parameters
        return {name: np.array(groups[name], like.dtype, order="C") for name, like in prior.items()}

    def prior_draws(self, ensemble: Ensemble, draw: int) -> Array:
        """New ones where the prior can be sampled, since they show the regression new directions."""
        new = self._gaussian.draw(ensemble.members, draw)
        groups = {name: values - values.mean(axis=0) for name, values in new.items()}
        first = self._problem.prior.only(ensemble.members).parameters
        return self.vectors({**first, **groups})

    def samples(self, first: int, count: int) -> Array:
        """Vectors with the covariance C, numbered from `first`."""
        result = np.zeros((max(span.stop for span in self.spans.values()), count), self.dtype)
        for name, values in self._gaussian.draw(range(first, first + count), 0).items():
            result[self.spans[name]] = 0 if name == self.scalars else values.T
        for rows, covariance in self._estimated:
            result[rows] = covariance.draw(count, np.random.default_rng(first))
        return result

    def covariance_product(self, vectors: Array) -> Array:
        """C times the vectors. What is held or sampled counts as known, and so gets 0."""
        result = np.zeros_like(vectors)
        known = {name: np.ascontiguousarray(vectors[self.spans[name]].T) for name in self._gaussian.groups}
        for name, product in self._gaussian.covariance_product(known).items():
            result[self.spans[name]] = 0 if name == self.scalars else product.T
        for rows, covariance in self._estimated:
            result[rows] = covariance.product(vectors[rows])
        return result

    def linearized(self, members: Array) -> LinearPrior:
        if not self.facies:
            return LinearPrior(self.covariance_product)
        x, z = self.rows(self.cells), self.rows(self._fields)
        B, jumps = self.facies.slopes(members[x], members[z]), np.zeros_like(members)
        jumps[x] = members[x] - B @ members[z]

        def completed(vectors: Array) -> Array:
            vectors = vectors.copy()
            vectors[x] = B @ vectors[z]
            return vectors

        def product(vectors: Array) -> Array:
            vectors = vectors.copy()
            vectors[z] += B.T @ vectors[x]
            return completed(self.covariance_product(vectors))

        return LinearPrior(product, completed, jumps)

    def taper(self, block: int, parameters: Array, data: Array) -> Array:
        name = self.regressed[block]
        matrix = self._problem.taper.matrix
        if name in self._problem.prior.parameters:
            return matrix(name, parameters, data)
        if name in FEATURES:
            largest = matrix(str(self.scalars), np.arange(len(self.scalar_precision)), data)
            return largest if name in FEATURES[:2] else np.tile(largest.max(axis=0), (len(parameters), 1))
        assert self.facies
        cells, largest = (
            self.facies.cells[name.removeprefix(INPUT)][parameters],
            np.zeros((len(parameters), len(data))),
        )
        for field, own in self._fields.items():
            if (shared := np.intersect1d(cells, own, True, return_indices=True))[0].size:
                largest[shared[1]] = np.maximum(largest[shared[1]], matrix(field, shared[2], data))
        return largest

    def _independent_scalars(self) -> tuple[str | None, Array]:
        parameters = self._problem.prior.parameters
        for name in self._gaussian.groups - self._fields.keys():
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
        known = {*self._gaussian.groups, *self.held, *self.theta}
        unknown = [name for name in self.spans if name in self._problem.prior.parameters.keys() - known]
        found = []
        for names in (
            [n for n in unknown if n in self._fields],
            [n for n in unknown if n not in self._fields],
        ):
            if not names:
                continue
            values = np.vstack([self._problem.prior.parameters[n].T for n in names])
            anomalies = (values - values.mean(axis=1, keepdims=True)) / np.sqrt(values.shape[1] - 1)
            anomalies = np.ascontiguousarray(anomalies, self.dtype)
            if names[0] in self._fields:
                ijk = np.vstack([self._ijk[self._fields[name]] for name in names])
                windows = fitted_windows(anomalies, ijk, np.random.default_rng(0))
            else:
                windows = [(np.arange(len(values)), np.ones(len(values)))]
            found.append((self.rows(names), TaperedCovariance(anomalies, windows)))
        return found
