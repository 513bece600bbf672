"""The residual as a study has set it up: its fixed arrays, and the groups of its parameters θ."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from seismatch.api import Array, Arrays


@dataclass(frozen=True)
class ThetaGroup:
    attribute: str
    """The cell attribute that it corrects."""
    name: str
    """The residual's own name for it."""
    held: bool
    scalable: bool = False

    @property
    def key(self) -> str:
        """Its name among an ensemble's groups."""
        return f"(residual) {self.attribute}/{self.name}"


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
