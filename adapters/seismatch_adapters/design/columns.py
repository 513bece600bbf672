"""The kinds of parameter that a design's columns become."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Arrays, Covariance, DerivedParameter, InputError, Parameter
from seismatch_adapters.grid_files.normal_scores import NormalScores

MOST_CASES = 12
LEAST_ROWS = 4  # In a case whose effect the other members can show.


def _row(parameter: Parameter, member: int) -> int:
    if member >= (rows := len(parameter.realizations)):
        raise InputError(
            f"the design matrix of {parameter.name} has {rows} rows: set ensemble_size to {rows} or less"
        )
    return member


@dataclass(eq=False, kw_only=True)
class UpdatedColumn(Parameter):
    """Its Gaussian values are its normal scores, which depend on those of earlier columns."""

    table: NormalScores
    weights: Mapping[str, float] = field(default_factory=dict)
    """Of the earlier columns' scores."""
    variance: float = 1.0
    """Of the part that is its own."""

    def given(self, member: int) -> Array:
        return self.table.of_file(_row(self, member))

    def draw(self, rng: Generator, member: int | None, earlier: Mapping[str, Array]) -> Array:
        inherited = sum(weight * earlier[name] for name, weight in self.weights.items())
        return inherited + np.sqrt(self.variance) * rng.standard_normal(1)

    def covariance(self) -> Covariance:
        from scipy.sparse import csr_array

        links = {name: csr_array([[weight]]) for name, weight in self.weights.items()}
        return Covariance(lambda vectors: self.variance * vectors, links)

    def physical(self, gaussian: Array) -> Array:
        return np.clip(self.table.physical(gaussian), *self._bounds)

    def gaussian(self, physical: Array) -> Array:
        return self.table.gaussian(np.asarray(physical, float))

    @cached_property
    def _bounds(self) -> tuple[float, float]:
        return self.table.values.min(), self.table.values.max()


@dataclass(eq=False, kw_only=True)
class FollowingColumn(DerivedParameter):
    """It rises or falls with one other column in every row, and so is a function of that one."""

    curve: Array
    """The other column's distinct values, ascending, and this one's beside them: (2, values)."""

    def derive(self, sources: Arrays) -> Array:
        return np.interp(sources[self.sources[0]], self.curve[0], self.curve[1])


@dataclass(eq=False, kw_only=True)
class HeldColumn(Parameter):
    """It is constant, or stays with its member. Its Gaussian values are its own, standardized."""

    values: Array
    """One for each row."""

    @cached_property
    def _levels(self) -> tuple[Array, Array, Array]:
        """The distinct values, their Gaussian ones, and their numbers of rows."""
        levels, counts = np.unique(self.values, return_counts=True)
        return levels, (levels - self.values.mean()) / (self.values.std() if len(levels) > 1 else 1), counts

    def _level(self, gaussian: Array) -> Array:
        return np.abs(np.asarray(gaussian)[..., None] - self._levels[1]).argmin(axis=-1)

    def given(self, member: int) -> Array:
        return self.gaussian(self.values[[_row(self, member)]])

    def draw(self, rng: Generator, member: int | None, earlier: Mapping[str, Array]) -> Array:
        """A twin's truth takes all held columns from the last row, so that they go together."""
        return self.gaussian(self.values[-1:])

    def physical(self, gaussian: Array) -> Array:
        return self._levels[0][self._level(gaussian)]

    def gaussian(self, physical: Array) -> Array:
        return np.interp(physical, *self._levels[:2])

    def indicators(self, gaussian: Array) -> Array:
        """Its own value is enough to tell two cases apart."""
        counts = self._levels[2]
        cases = np.flatnonzero(counts >= LEAST_ROWS) if 2 < len(counts) <= MOST_CASES else np.arange(0)
        return (self._level(gaussian) == cases).astype(float)
