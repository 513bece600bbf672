"""Each file's own mean of a field within one facies, and the scalar that stands for it.

The values are fitted as y[file, cell] = trend[cell] + offset[file]. So a file whose sand happens to lie where
all sand is good does not count as one with better sand.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Covariance, Parameter
from seismatch_adapters.design import dependence
from seismatch_adapters.grid_files.fields import transformed

SWEEPS = 30
CHANCE = 1e-3  # That means are taken to differ where they do not.
ROUNDING = 1e-6  # Of the values, as in single precision.


@dataclass(frozen=True, eq=False)
class FileMeans:
    """Their prior is normal. Their histogram would have steps in its tails, where members stick."""

    transformed: Array
    """(files,): the means, of the logarithm for a logarithmic field."""
    logarithmic: bool
    reach: Array
    """(cells,): how far each cell moves with the mean. It is about 1, unless the layers differ in that."""
    differ: bool
    """By more than chance explains."""

    @cached_property
    def scores(self) -> Array:
        return (self.transformed - self.transformed.mean()) / self.transformed.std(ddof=1)

    @cached_property
    def values(self) -> Array:
        """(files,), to the last bit as each file's member gets them."""
        return np.concatenate([self.physical(score) for score in self.scores[:, None]])

    def physical(self, gaussian: Array) -> Array:
        means = self.transformed.mean() + self.transformed.std(ddof=1) * np.asarray(gaussian, float)
        return np.exp(means) if self.logarithmic else means


@dataclass(eq=False, kw_only=True)
class FaciesMean(Parameter):
    """It acts only through its field."""

    number: int
    """Of the facies."""
    files: FileMeans
    row: Callable[[int | None], int | None]
    """A member's file, if it has one."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """Of the earlier means' scores."""
    variance: float = 1.0
    """Of the part that is its own."""
    simulated: bool = False

    def given(self, member: int | None) -> Array:
        return np.zeros(1) if (row := self.row(member)) is None else self.files.scores[[row]]

    def draw(self, rng: Generator, member: int | None, earlier: Mapping[str, Array]) -> Array:
        if member is None:
            return self.given(None)
        inherited = sum(weight * earlier[name] for name, weight in self.weights.items())
        return inherited + np.sqrt(self.variance) * rng.standard_normal(1)

    def covariance(self) -> Covariance:
        from scipy.sparse import csr_array

        links = {name: csr_array([[weight]]) for name, weight in self.weights.items()}
        return Covariance(lambda vectors: self.variance * vectors, links)

    def physical(self, gaussian: Array) -> Array:
        return self.files.physical(gaussian)

    def gaussian(self, physical: Array) -> Array:
        means = self.files.transformed
        return (transformed("ln" if self.logarithmic else "none", physical) - means.mean()) / means.std(
            ddof=1
        )


def correlate(means: Sequence[FaciesMean]) -> None:
    """Gives them the correlations that the files show beyond chance. They are in the order of the case."""
    if means:
        scores = np.column_stack([each.files.scores for each in means])
        for each, (weights, variance) in zip(means, dependence.links(scores, scores), strict=True):
            each.weights = {means[column].name: weight for column, weight in weights.items()}
            each.variance = variance


def file_means(values: Array, inside: Array, ijk: Array, logarithmic: bool) -> FileMeans | None:
    """`inside` marks the facies among the `values`, (files, cells). None if all files have the same mean."""
    y = transformed("ln" if logarithmic else "none", values)
    inside = inside & np.isfinite(y)
    # A lone value cannot be told from the trend.
    inside &= inside.sum(axis=0) > 1
    if not (present := inside.any(axis=1)).any():
        return None
    y, counted = np.where(inside, y, 0), inside.astype(float)
    files, cells = counted.sum(axis=0), counted.sum(axis=1)
    cell_sums, file_sums, offsets = y.sum(axis=0), y.sum(axis=1), np.zeros(len(y))
    for _ in range(SWEEPS):
        trend = (cell_sums - offsets @ counted) / files.clip(min=1)
        offsets = (file_sums - counted @ trend) / cells.clip(min=1)
    if np.ptp(offsets[present]) <= ROUNDING * np.abs(y).max():
        return None
    rest, layer = y - counted * trend, ijk[:, 2]
    moved, expected = np.bincount(layer, offsets @ rest), np.bincount(layer, offsets**2 @ counted)
    reach = np.divide(moved, expected, out=np.ones(len(moved)), where=expected > 0)[layer]
    # A file without the facies borrows a mean, so that the others' spread is kept.
    offsets[~present] = np.resize(offsets[present], np.count_nonzero(~present))
    means = np.average(trend, weights=files) + offsets
    # The fitted trend would tie the halves together, so the test takes each cell's plain mean.
    differ = _halves_agree(y - counted * cell_sums / files.clip(min=1), counted, ijk)
    return FileMeans(means, logarithmic, reach, differ)


def _halves_agree(rest: Array, counted: Array, ijk: Array) -> bool:
    """Whether files that are high in one half of the map are high in the other.

    A test that took neighbouring cells as independent would find means in any patchy field.
    """
    from scipy.special import stdtr

    along = ijk[:, np.ptp(ijk[counted.any(axis=0), :2], axis=0).argmax()]
    passed = np.cumsum(np.bincount(along, counted.sum(axis=0)))
    first = along <= np.abs(passed - passed[-1] / 2).argmin()
    halves = np.column_stack([first, ~first])
    sums, counts = rest @ halves, counted @ halves
    both = counts.all(axis=1)
    means, freedom = sums[both] / counts[both], np.count_nonzero(both) - 2
    if freedom < 1 or not np.ptp(means, axis=0).all():
        return False
    r = np.corrcoef(means.T)[0, 1]
    return bool(stdtr(freedom, -r * np.sqrt(freedom / max(1 - r**2, ROUNDING))) < CHANCE)
