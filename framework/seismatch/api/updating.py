"""Updaters and localization. Their data are whitened: each datum is divided by its error."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from numpy.random import Generator

from seismatch.api.component import Array, Component
from seismatch.api.simulation import Member


@dataclass(frozen=True, eq=False)
class Ensemble:
    members: tuple[Member, ...]
    parameters: Mapping[str, Array]
    """Per group, (members, size) in the Gaussian space: float32 for fields, else float64."""
    misfit: Array
    """(predicted − observed) / error, of shape (members, data)."""

    def only(self, members: Sequence[Member]) -> "Ensemble":
        """These members, in this order."""
        if tuple(members) == self.members:
            return self
        rows = [self.members.index(member) for member in members]
        parameters = {name: group[rows] for name, group in self.parameters.items()}
        return Ensemble(tuple(members), parameters, self.misfit[rows])


@dataclass(frozen=True, eq=False)
class Gain:
    """K = Aᵀ · weights · basisᵀ, where A is a group's members minus their mean.

    Member j moves by (T ∘ K) · innovations[j], with T the taper.
    """

    weights: Array
    """(members, rank). Each column is a multiple of the members' anomalies in one projected datum."""
    basis: Array
    """(data, rank)."""
    innovations: Array
    """(members, data)."""
    responses: Array | None = None
    """(members, data). If given, a taper may be computed anew from these and the current parameters."""
    own: tuple[Array, Array] | None = None
    """A transform (members, members) and a load (data,), which take out what each member added to its own
    gain: the moves are lessened by (transform @ A) · (load @ T). A taper may ignore it, and lose spread."""


class Taper(Protocol):
    def increment(self, group: str, parameters: Array, gain: Gain) -> Array:
        """Each member's move, as a new array with the shape and dtype of `parameters`."""


class Localization(Component):
    localizes: ClassVar[bool] = True
    """False if every datum moves every parameter in full."""

    def check(self, members: int, sizes: Mapping[str, int]) -> None:
        """Raise InputError if it cannot work with so few members and these parameter groups."""

    @abstractmethod
    def prepare(self, prior: Ensemble, untapered: frozenset[str], rng: Generator) -> Taper:
        """Called once per start of the driver. The `untapered` groups act on all data at once, as θ does.

        Later ensembles may have fewer members than the prior.
        """


class Problem(Protocol):
    """What an updater may ask of the study."""

    taper: Taper
    localized: bool
    """False if the taper is 1 everywhere."""
    theta: Mapping[str, Array]
    """The prior draws of the groups that reach no simulator, so that changing them costs no run. Row j is
    member j's, and is NaN for a member that failed in the prior."""
    data_sets: Sequence[slice]
    """Each data set's columns in the misfit."""
    held: frozenset[str]
    """Further groups of θ, which differ between members and never move. Their increments are 0."""

    def predict(self, members: Sequence[Member], parameters: Mapping[str, Array]) -> Ensemble:
        """Evaluate these members, or `["mean"]`. Those that fail are left out of the answer.

        It simulates only inputs that have not been simulated before.
        """

    def noise(self, members: Sequence[Member], draw: int) -> Array:
        """Standard normal, (members, data). A member's row depends only on its id and `draw`."""


@dataclass(frozen=True, eq=False)
class Step:
    """An accepted ensemble, from `Problem.predict`, and the numbers that the next step starts from."""

    ensemble: Ensemble
    state: Mapping[str, float]


class Updater(Component):
    @abstractmethod
    def planned_steps(self) -> int:
        """The most steps that it will take."""

    @abstractmethod
    def step(self, problem: Problem, ensemble: Ensemble, state: Mapping[str, float], done: int) -> Step | str:
        """Take one step after `done` accepted ones, or say why it stops. `state` is empty at first.

        An interrupted step is replayed, so the answer must depend on the arguments alone.
        """
