"""Updaters: the smoothers that move an ensemble towards the data, one step at a time."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from seismatch.api.component import Array, Arrays, Component
from seismatch.api.ensemble import Ensemble
from seismatch.api.localization import Taper
from seismatch.api.residual import ScalablePrior
from seismatch.api.simulation import Member

State = Mapping[str, Any]
"""Numbers and numeric arrays by name. They are stored with each step, and come back bit for bit.

Floats have 32 or 64 bits, and integers lie within ±2⁵³."""


class GaussianPrior(Protocol):
    """The prior N(0, C) of the groups whose covariance is known. That of imported files or θ is not."""

    @property
    def groups(self) -> frozenset[str]:
        """The groups that C covers. They are independent of the others."""

    def covariance_product(self, vectors: Arrays) -> dict[str, Array]:
        """C times each of n vectors. Argument and result hold (n, size) for each of `groups`."""

    def draw(self, members: Sequence[Member], draw: int) -> dict[str, Array]:
        """New draws, (members, size) for each of `groups`. A row depends only on its member and `draw`."""

    def physical_scalars(self, gaussian: Array) -> Array:
        """The physical values of the group of scalars at these Gaussian ones, both (n, scalars)."""

    @property
    def has_facies(self) -> bool:
        """Whether a parameter is a field of facies, so that the simulator's fields jump."""

    def physical_fields(self, gaussian: Arrays) -> dict[str, Array]:
        """The simulator's fields at these values of every group that is a field, with the scalars at 0.

        Each is (n, active cells), as a logarithm if it is `logarithmic`, and 0 where no parameter sets it.
        """


class Problem(Protocol):
    """What an updater may ask of the study."""

    @property
    def prior(self) -> Ensemble:
        """The ensemble of iteration 0, with its `geometry`."""

    @property
    def gaussian_prior(self) -> GaussianPrior:
        """The distribution that it was drawn from, where that is known."""

    @property
    def taper(self) -> Taper:
        """From the study's localization. Each step uses what its `adapted_to` returns."""

    @property
    def data_sets(self) -> Sequence[slice]:
        """Each data set's columns in the misfit."""

    @property
    def quantities(self) -> Array:
        """For each column of the misfit a number, which data that measure the same quantity share.

        The oil rates of all wells in a data set are one quantity, and so are the changes between its surveys.
        """

    @property
    def theta(self) -> frozenset[str]:
        """The groups of the residual, of scales and of seismic models. Changing them costs no run."""

    @property
    def held(self) -> frozenset[str]:
        """The groups that differ between members and never move. The study undoes any move of them.

        Some are of θ. One holds the scalars that stay with their member, and is not in `theta`.
        """

    @property
    def scalable(self) -> Mapping[str, ScalablePrior]:
        """The priors of those groups of θ whose size is a guess. None is `held`.

        It is empty unless the updater says that it `learns_sizes`.
        """

    def ensemble(self, iteration: int) -> Ensemble:
        """An ensemble that was accepted earlier, read from the study's folder. 0 is the prior."""

    def predict(self, members: Sequence[Member], parameters: Arrays) -> Ensemble:
        """Evaluate these members, or `["mean"]`. Those that fail are left out of the answer.

        It simulates only inputs that have not been simulated before. A member that fails is first tried
        nearer to its last accepted parameters, and all are if most fail. So go on from the parameters of
        the answer, which are those that were run.
        """

    def probe(self, ensemble: Ensemble, theta: Arrays) -> Array:
        """The misfit that an evaluated ensemble would have with these groups of θ, held ones too.

        It costs no run, and leaves no trace in the study. It raises `SimulationError` if a response is NaN.
        A member may stand several times in a row, with a θ for each, and its run is then read only once.
        """

    def noise(self, members: Sequence[Member], draw: int) -> Array:
        """Standard normal, (members, data). A member's row depends only on its id and `draw`."""


@dataclass(frozen=True, eq=False)
class Step:
    """An accepted step."""

    ensemble: Ensemble
    """From `Problem.predict`."""
    state: State = field(default_factory=dict)
    """What the next step starts from."""


class Updater(Component):
    """A smoother. It runs nothing itself, and keeps nothing between steps but its state."""

    needs_taper: ClassVar[bool] = True
    """Whether fields collapse under it without localization. If not, a study has none by default."""
    learns_sizes: ClassVar[bool] = False
    """Whether it draws the groups in `Problem.scalable` from their priors, and learns their sizes."""

    @abstractmethod
    def planned_steps(self) -> int:
        """The most steps that it will take."""

    @abstractmethod
    def step(self, problem: Problem, ensemble: Ensemble, state: State, done: int) -> Step | str:
        """Take one step after `done` accepted ones, or say why it stops. `state` is empty at first.

        An interrupted step is replayed, so the answer must depend on the arguments alone.
        """

    def continuation(
        self, problem: Problem, ensemble: Ensemble, state: State, done: int
    ) -> Mapping[str, Any]:
        """Settings under which it would do more, asked after `step` has stopped with these arguments.

        The verdict advises them if the data are not fitted. The study goes on if all are `extendable` or
        `relaxable`, and otherwise a new one starts. By default its limits are doubled, once they are reached.
        """
        limits = self.extendable if done >= self.planned_steps() else ()
        return {name: 2 * getattr(self, name) for name in sorted(limits)}
