"""Residuals: a learned correction to the cell attributes that the rock physics predicts."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from numpy.random import Generator

from seismatch.api.component import Array, Arrays, Component
from seismatch.api.rock_physics import KnownError


@dataclass(frozen=True, eq=False)
class Baseline:
    """The first assimilated survey of each data set whose absolute values count. It may have no points."""

    time: int
    """The row of the earliest of them in `Evidence.inputs`, or 0."""
    observed: Array
    errors: Array
    observe: Callable[[Array], Array]
    """From (times, cells, ...) to (points, ...)."""


@dataclass(frozen=True, eq=False)
class ScalablePrior:
    """θ = s · root ξ, with ξ standard normal and a size s that the data decide."""

    root: Array
    """(size, rank). It sets the first guess, s = 1. The first values of θ must lie in its span."""
    doubt: float = 1.0
    """The prior probability that s is more than `least`."""
    least: float = 0.0
    """The size that the error is known to have."""
    imitates_geology: bool = False
    """Whether a change of geology undoes it, and so leaves the data as sensitive as they were."""
    along_with: Mapping[str, float] = field(default_factory=dict)
    """Other groups whose errors seldom come alone. Each adds its own size times this factor to `least`,
    in squares. A size above 1 counts as 1, since an error far beyond its guess has a cause of its own."""


class Evidence(Protocol):
    """The prior ensemble and the assimilated surveys of one attribute, all in SI units."""

    members: Sequence[int]
    """The ids of the prior's members whose runs succeeded, in the order of the rows of θ."""
    observed: Sequence[Array]
    """The unmasked values of each block: a survey, a mean of surveys, or a difference.

    Data sets with a seismic model are left out, since they are not linear in the attribute."""
    errors: Sequence[Array]
    """One standard deviation for each of those values."""
    baseline: Baseline
    """What the surveys say of the static signal, apart from any change."""
    is_seen_indirectly: bool
    """Whether some survey sees the attribute through a seismic model, or at an unknown scale."""
    known_error: KnownError | None
    """How far the rock physics misses this attribute in well logs, if it has been calibrated."""

    def inputs(self, member: int) -> Arrays:
        """Each of shape (times, cells): the member's states, the cells' `x`, `y` and `depth`, the uncorrected
        attribute as `predicted`, its value at the first time as `initial`, and `observed`, the data on the
        cells, if the residual reads it."""

    def observe(self, cell_values: Array) -> list[Array]:
        """The linear observation operator: from (times, cells, ...) to (points, ...) per block."""

    def rng(self, member: int | None = None) -> Generator:
        """A member's own random stream, or the common one."""


class Residual(Component):
    """Learns what the forward model gets wrong, as a term added to a cell attribute."""

    held: ClassVar[frozenset[str]] = frozenset()
    """The groups of θ that keep their first values, unless an updater learns them from `scalable`."""

    def scalable(self, fixed: Arrays) -> Mapping[str, ScalablePrior]:
        """The priors of those groups of θ in which the correction is linear, and whose size is only a guess.

        An updater that `learns_sizes` draws such a group from its prior, even if it is `held`. Others go by
        its first values.
        """
        return {}

    def check(self, inputs: frozenset[str]) -> None:
        """Raise InputError if it needs an input that is not among these."""

    def reads_observed(self) -> bool:
        """Whether `observed` is an input. Withheld surveys cannot then be scored."""
        return False

    def needs_direct_surveys(self) -> bool:
        """Whether it is fitted to the blocks of `Evidence`. A study that has none is then refused.

        Surveys through a seismic model, or of unknown scale, are no such blocks. They act on θ in the update.
        """
        return self.reads_observed()

    @abstractmethod
    def initialize(self, evidence: Evidence) -> tuple[Arrays, Arrays]:
        """Fixed numeric arrays, and θ: parameter groups of shape (members, size) for the updater.

        Two empty mappings mean no correction.
        """

    @abstractmethod
    def correction(self, fixed: Arrays, theta: Arrays, inputs: Arrays) -> Array:
        """One member's correction at each point. Inputs and result are one-dimensional."""
