"""Rock physics: from the states of a cell to its velocities, density and impedance."""

from collections.abc import Mapping
from typing import Any, ClassVar

from seismatch.api import Arrays, RockPhysics, hookimpl
from seismatch_plugins.rock_physics.by_region import MODELS, ByRegion
from seismatch_plugins.rock_physics.regression import Regression
from seismatch_plugins.rock_physics.sands import CementedSand, Sand, SoftSand, StiffSand

__all__ = ["ByRegion", "CementedSand", "NoRockPhysics", "Regression", "Sand", "SoftSand", "StiffSand"]


class NoRockPhysics(RockPhysics):
    """No rock physics. The attribute of the seismic data is then one of the simulator's own states."""

    needs: ClassVar[frozenset[str]] = frozenset()
    gives: ClassVar[frozenset[str]] = frozenset()

    def elastic(self, states: Arrays) -> Arrays:
        return {}


@hookimpl
def seismatch_rock_physics() -> Mapping[str, type[RockPhysics]]:
    return {**MODELS, "by_region": ByRegion, "none": NoRockPhysics}


@hookimpl
def seismatch_regional_section(
    region: str, sections: Mapping[int, Mapping[str, Any]], elsewhere: Mapping[str, Any]
) -> Mapping[str, Any]:
    return {"use": "by_region", "region": region, "regions": dict(sections), "elsewhere": elsewhere}
