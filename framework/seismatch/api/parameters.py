"""Priors, and the parameters that they define."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.random import Generator

from seismatch.api.component import Array, Arrays, Component
from seismatch.api.simulation import Model


@dataclass(frozen=True, eq=False)
class Covariance:
    """A parameter's Gaussian prior: z = Σ inherited[name] @ z_name + its own independent part."""

    product: Callable[[Array], Array]
    """The covariance of its own part, times each of n vectors: from (n, size) to (n, size)."""
    inherited: Mapping[str, Any] = field(default_factory=dict)
    """For earlier parameters that it is correlated with, a scipy.sparse array or a LinearOperator of
    (size, their size)."""


@dataclass(eq=False, kw_only=True)
class Parameter(ABC):
    """A scalar or a field. The smoother sees its Gaussian space, where the prior has mean 0 and std 1.

    Where values at wells pin a field, its std is less.
    """

    name: str
    cells: Array | None = None
    """For a field, its positions among the grid's active cells. None for a scalar."""
    target: str = ""
    """The simulator's name for it, if not `name`. Fields on separate cells may share a target."""
    constant: bool = False
    """It reaches the simulator and is never updated."""
    logarithmic: bool = False
    """Plots show it on a log scale."""
    simulated: bool = True
    """False if it is no input of the simulator, and acts only through a `DerivedParameter`."""
    awaited: bool = False
    """True for a stand-in of a field in `Model.makes`. The study then runs each member without it, puts what
    the runs made into `Model.made`, and builds the priors again."""
    follows: Sequence[str] = ()
    """Parameters that its physical values also depend on. `reconciled` then takes the place of `physical`."""
    facies_names: Mapping[int, str] = field(default_factory=dict)
    """For a field of facies, the name of each number that it takes. Reports then show probabilities."""
    held: bool = False
    """For a scalar: each member keeps its prior value, and is fitted to the data with that value."""
    texts: Sequence[str] = ()
    """For a scalar that is text: its physical value is an index into these. The simulator gets the text."""
    realizations: Sequence[int] = ()
    """If prior members come from the user's files, the user's number for each. Such lists must agree."""
    pinned: Sequence[int] = ()
    """For a field, the positions among its `cells` where wells have measured it. The verdict says if the
    posterior leaves those values."""

    @property
    def size(self) -> int:
        """The number of its values: 1 for a scalar."""
        return 1 if self.cells is None else len(self.cells)

    def draw(self, rng: Generator, member: int | None, earlier: Mapping[str, Array]) -> Array:
        """One draw in the Gaussian space: (size,). `member` is None for a twin's truth.

        `earlier` holds the same member's draws of the parameters that stand before it in the case.
        """
        return rng.standard_normal(self.size)

    def given(self, member: int) -> Array | None:
        """That prior member in the Gaussian space, (size,), if the user states it in place of a `draw`."""
        return None

    def indicators(self, gaussian: Array) -> Array:
        """For a held scalar with a few cases, 1 for the case that it is in: from (..., 1) to (..., cases).

        Updaters regress on them, since the cases need have no order.
        """
        return gaussian[..., :0]

    def covariance(self) -> Covariance | None:
        """The distribution that `draw` samples, if it is Gaussian and can be sampled again and again.

        Override it along with `draw`. Without it, updaters have only the prior ensemble to go by.
        """
        return Covariance(lambda vectors: vectors) if type(self).draw is Parameter.draw else None

    @abstractmethod
    def physical(self, gaussian: Array) -> Array:
        """From the Gaussian space, (..., size), to physical values within bounds, in float64."""

    def gaussian(self, physical: Array) -> Array | None:
        """The inverse of `physical`, or None if there is none."""
        return None

    def reconciled(self, gaussian: Array, followed: Arrays) -> Array:
        """One member's physical values, (size,), given the physical values of the parameters in `follows`."""
        return self.physical(gaussian)


@dataclass(eq=False, kw_only=True)
class DerivedParameter(Parameter):
    """An input of the simulator that is computed from other parameters, as facies are from Gaussian fields.

    It has no Gaussian values of its own, and changes when its sources are updated.
    """

    sources: Sequence[str]
    """The parameters that it is computed from. They stand before it, and may be derived themselves."""

    @abstractmethod
    def derive(self, sources: Arrays) -> Array:
        """One member's values, (size,), from the physical values of its sources, each (their size,)."""

    def physical(self, gaussian: Array) -> Array:
        """Not used: write `derive`."""
        raise TypeError(f"{self.name} is derived, and has no Gaussian values")


class Prior(Component):
    """Defines parameters and their distribution before any data are seen."""

    @abstractmethod
    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> Sequence[Parameter]:
        """The parameters of the case's entry `name`: usually one, with that name."""
