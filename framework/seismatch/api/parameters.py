"""Priors, and the parameters that they define."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from numpy.random import Generator

from seismatch.api.component import Array, Component
from seismatch.api.simulation import Model


@dataclass(eq=False, kw_only=True)
class Parameter(ABC):
    """A scalar or a field. The smoother sees its Gaussian space, where the prior has mean 0 and std 1."""

    name: str
    cells: Array | None = None
    """For a field, its positions among the grid's active cells. None for a scalar."""
    target: str = ""
    """The simulator's name for it, if not `name`. Fields on separate cells may share a target."""
    constant: bool = False
    """It reaches the simulator and is never updated."""
    logarithmic: bool = False
    """Plots show it on a log scale."""

    @property
    def size(self) -> int:
        return 1 if self.cells is None else len(self.cells)

    def draw(self, rng: Generator, member: int | None, earlier: Mapping[str, Array]) -> Array:
        """One draw in the Gaussian space: (size,). `member` is None for a twin's truth.

        `earlier` holds the same member's draws of the parameters that stand before it in the case.
        """
        return rng.standard_normal(self.size)

    @abstractmethod
    def physical(self, gaussian: Array) -> Array:
        """From the Gaussian space, (..., size), to physical values within bounds, in float64."""

    def gaussian(self, physical: Array) -> Array | None:
        """The inverse of `physical`, or None if there is none."""
        return None


class Prior(Component):
    @abstractmethod
    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> Sequence[Parameter]:
        """The parameters of the case's entry `name`: usually one, with that name."""
