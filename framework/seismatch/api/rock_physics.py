"""Rock physics: from the states of a cell to its elastic attributes."""

from abc import abstractmethod
from typing import ClassVar

from seismatch.api.component import Arrays, Component


class RockPhysics(Component):
    needs: ClassVar[frozenset[str]] = frozenset({"porosity", "pressure", "water_saturation"})
    """The states that it cannot do without."""
    gives: ClassVar[frozenset[str]] = frozenset({"vp", "vs", "density", "impedance"})

    @abstractmethod
    def elastic(self, states: Arrays) -> Arrays:
        """The attributes in `gives`, in SI units, from states that broadcast to (times, cells)."""
