"""An ensemble: its members' parameters, and how far each one's predictions lie from the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from seismatch.api.component import Array
from seismatch.api.geometry import Geometry
from seismatch.api.simulation import Member


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Members lie on axis 0 of every array."""

    members: tuple[Member, ...]
    """The members' ids, which never change. Those that have failed are missing."""
    parameters: Mapping[str, Array]
    """By group, (members, size). Each field is a group, in float32. All scalars together are one, and the
    residual's θ has its own, in float64. Fields and scalars are in the Gaussian space."""
    misfit: Array
    """Predicted minus observed data, (members, data). It is whitened, so the errors of its columns are
    independent and have a standard deviation of 1."""
    geometry: Geometry | None = None
    """Where the parameters and the data lie. A study gives it with the prior ensemble."""

    def only(self, members: Sequence[Member]) -> "Ensemble":
        """These members, in this order."""
        if tuple(members) == self.members:
            return self
        row_of = {member: row for row, member in enumerate(self.members)}
        rows = [row_of[member] for member in members]
        parameters = {name: group[rows] for name, group in self.parameters.items()}
        return replace(self, members=tuple(members), parameters=parameters, misfit=self.misfit[rows])
