"""From cell states to reduced seismic data: rock physics, residual and reduction."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from numpy.random import Generator

from seismatch.api.component import Array, Component

Arrays = Mapping[str, Array]


class RockPhysics(Component):
    needs: ClassVar[frozenset[str]] = frozenset({"porosity", "pressure", "water_saturation"})
    """The states that it cannot do without."""
    gives: ClassVar[frozenset[str]] = frozenset({"vp", "vs", "density", "impedance"})

    @abstractmethod
    def elastic(self, states: Arrays) -> Arrays:
        """The attributes in `gives`, in SI units, from states that broadcast to (times, cells)."""


class Evidence(Protocol):
    """The prior ensemble and the assimilated surveys of one attribute, all in SI units."""

    members: Sequence[int]
    observed: Sequence[Array]
    """The unmasked values of each block: a survey, a mean of surveys, or a difference."""
    errors: Sequence[Array]

    def inputs(self, member: int) -> Arrays:
        """Each of shape (times, cells): the member's states, its uncorrected attribute as `predicted`, and
        `observed`, the data spread back onto the cells, if the residual reads it."""

    def observe(self, cell_values: Array) -> list[Array]:
        """The linear observation operator: from (times, cells, ...) to (points, ...) per block."""

    def rng(self, member: int | None = None) -> Generator:
        """A member's own random stream, or the common one."""


class Residual(Component):
    """Learns what the forward model gets wrong, as a term added to a cell attribute."""

    held: ClassVar[frozenset[str]] = frozenset()
    """The groups of θ that keep their first values, and that no updater moves."""

    def check(self, inputs: frozenset[str]) -> None:
        """Raise InputError if it needs an input that is not among these."""

    def reads_observed(self) -> bool:
        """Whether `observed` is an input. Withheld surveys cannot then be scored."""
        return False

    @abstractmethod
    def initialize(self, evidence: Evidence) -> tuple[Arrays, Arrays]:
        """Fixed numeric arrays, and θ: parameter groups of shape (members, size) for the updater.

        Two empty mappings mean no correction.
        """

    @abstractmethod
    def correction(self, fixed: Arrays, theta: Arrays, inputs: Arrays) -> Array:
        """One member's correction at each point. Inputs and result are one-dimensional."""


class Reduced(Protocol):
    """A linear map, frozen on one observed survey."""

    errors: Array
    """One standard deviation per kept coefficient."""
    noise: Array
    """One standard deviation per point: the stated errors, or else an estimate."""

    def apply(self, values: Array) -> Array:
        """From (points,) to (coefficients,)."""

    def restore(self, coefficients: Array) -> Array:
        """The values at the points that these coefficients stand for."""


class Reduction(Component):
    @abstractmethod
    def fit(self, points: Array, observed: Array, errors: Array | None) -> Reduced:
        """`points` is a mask (layers, ny, nx); `observed` and `errors` have one value for each True.

        Raise InputError if errors are needed and not given.
        """

    def fit_repeated(
        self, points: Array, observed: Array, errors: Array | None, other: Array, other_errors: Array | None
    ) -> Reduced:
        """Called in place of `fit` for the mean of several absolute surveys.

        `other` stands for a second shooting of it, NaN where unknown. The geology cancels in their
        difference, which therefore shows the noise.
        """
        return self.fit(points, observed, errors)
