"""The residual as a study has set it up: its fixed arrays, and the groups of its parameters θ."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from seismatch.api import Array, Arrays
from seismatch.store.study import SCALE, SEISMIC_MODEL


@dataclass(frozen=True)
class ThetaGroup:
    attribute: str
    """The cell attribute that it corrects. It is empty for a data set's own unknowns."""
    name: str
    """The residual's own name for it, or the data set's."""
    held: bool
    uncertainty: str = ""
    """Its name, if it is one of those of the data set's seismic model."""

    @classmethod
    def scale_of(cls, data_set: str, held: bool = False) -> "ThetaGroup":
        """The logarithm of a data set's unknown scale."""
        return cls("", data_set, held)

    @classmethod
    def seismic_model_of(cls, data_set: str, uncertainty: str, held: bool = False) -> "ThetaGroup":
        return cls("", data_set, held, uncertainty)

    @property
    def key(self) -> str:
        """Its name among an ensemble's groups."""
        if self.uncertainty:
            return f"{SEISMIC_MODEL}{self.name}/{self.uncertainty}"
        return f"(residual) {self.attribute}/{self.name}" if self.attribute else SCALE + self.name


@dataclass(frozen=True, eq=False)
class ResidualSetup:
    fixed: Mapping[str, Arrays] = field(default_factory=dict)
    """By attribute."""
    groups: tuple[ThetaGroup, ...] = ()

    def corrects(self, attribute: str) -> bool:
        return bool(self.fixed.get(attribute)) or any(group.attribute == attribute for group in self.groups)

    def theta(self, attribute: str, member: Arrays) -> dict[str, Array]:
        """One member's θ for that attribute, by the residual's own names."""
        return {group.name: member[group.key] for group in self.groups if group.attribute == attribute}
