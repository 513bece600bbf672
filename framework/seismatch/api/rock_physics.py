"""Rock physics: from the states of a cell to its elastic attributes."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from typing import ClassVar

from pydantic import Field, field_validator

from seismatch.api.component import Arrays, Component, Settings
from seismatch.api.simulation import Model


class KnownError(Settings):
    """How far a rock physics misses one attribute in wells that it was not fitted to."""

    level: float = Field(ge=0, le=1)
    """The standard deviation of a well's mean relative error, as a fraction such as 0.02."""
    scatter: float = Field(ge=0, le=1)
    """The standard deviation of the relative error about that mean, at the resolution of the logs."""
    wells: int | None = Field(None, ge=1)
    """The number of wells behind these figures. With few, `level` is itself uncertain."""


class LoggedRock(Settings):
    """The log samples that a rock physics was fitted to, described as cells are."""

    net_to_gross: float = Field(ge=0, le=1)
    """Their mean net-to-gross."""
    pore_fraction: float = Field(ge=0, le=1)
    """Their mean porosity × net-to-gross."""
    pore_fraction_slope: float = 0.0
    """How much that rises per unit of net-to-gross."""
    assumed: str = ""
    """What was assumed of the model's porosity and net-to-gross. Its cells must then lie on that line."""
    assumed_depth: float | None = None
    """The median depth in metres of the deepest well whose depth may be measured depth, or in feet."""


class RockPhysics(Component):
    operational: ClassVar[frozenset[str]] = frozenset({"logged_rock"})
    needs: ClassVar[frozenset[str]] = frozenset({"porosity", "pressure", "water_saturation"})
    """The states that it cannot do without."""
    gives: ClassVar[frozenset[str]] = frozenset({"vp", "vs", "density", "impedance"})
    calibrated: ClassVar[Mapping[str, float] | None] = None
    """The settings that `seismatch calibrate` fits, each with its standard deviation before any log is seen.

    None means every setting of type float, each uncertain by half of its value.
    """

    known_errors: dict[str, KnownError] = {}
    """By attribute, what well logs leave unexplained. `seismatch calibrate` writes it."""
    logged_rock: LoggedRock | None = None
    """`seismatch calibrate` writes it too, so that a model whose cells mean something else is refused."""

    @field_validator("known_errors")
    @classmethod
    def _errors_are_of_its_attributes(cls, errors: dict[str, KnownError]) -> dict[str, KnownError]:
        if unknown := sorted(errors.keys() - cls.gives):
            raise ValueError(f"it gives {', '.join(sorted(cls.gives)) or 'nothing'}, and no {unknown[0]}")
        return errors

    @abstractmethod
    def elastic(self, states: Arrays) -> Arrays:
        """The attributes in `gives`, in SI units, from states that broadcast to (times, cells)."""

    def known_error(self, attribute: str) -> KnownError | None:
        """The size of its own error in that attribute, or None if nothing is known of it."""
        return self.known_errors.get(attribute)

    def check_model(self, model: Model, attributes: Collection[str]) -> None:
        """Raise InputError if its settings cannot give these observed attributes for this model."""
