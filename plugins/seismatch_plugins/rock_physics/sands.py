"""Sands from theory: a grain pack, joined to its minerals by a Hashin-Shtrikman bound."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from seismatch.api import Array
from seismatch_plugins.maths import rocks
from seismatch_plugins.rock_physics.porous_rock import BAR, GPA, Phases, PorousRock, fluid_density

# About the spread of published values. Logs show one pressure, so they cannot tell the response to it.
SAND_UNCERTAINTY = {
    "sand_bulk_modulus": 4.0,
    "sand_shear_modulus": 8.0,
    "sand_density": 50.0,
    "clay_bulk_modulus": 10.0,
    "clay_shear_modulus": 6.0,
    "clay_density": 100.0,
    "shale_porosity": 0.08,
    "critical_porosity": 0.03,
    "coordination": 4.0,
    "shear_factor": 0.3,
}


class Sand(PorousRock):
    """What the sands share. The defaults are textbook constants."""

    stiff: ClassVar[bool]
    calibrated: ClassVar[Mapping[str, float] | None] = SAND_UNCERTAINTY

    sand_bulk_modulus: float = Field(36.6, ge=1, le=500)
    """Of the sand grains, in GPa. The default is quartz."""
    sand_shear_modulus: float = Field(45.0, ge=0.1, le=500)
    """Of the sand grains, in GPa."""
    sand_density: float = Field(2650.0, ge=1000, le=6000)
    """Of the sand grains, in kg/m³."""
    clay_bulk_modulus: float = Field(21.0, ge=1, le=500)
    """In GPa. Clay is the solid of the shale, which takes up 1 − net-to-gross of a cell."""
    clay_shear_modulus: float = Field(7.0, ge=0.1, le=500)
    """In GPa."""
    clay_density: float = Field(2580.0, ge=1000, le=6000)
    """In kg/m³."""
    clay_fraction: float = Field(0.0, ge=0, le=1)
    """The share of clay among the grains of the net rock."""
    shale_porosity: float = Field(0.1, ge=0.001, le=0.8)
    """Of the shale. Its pores hold brine, and production does not change them."""

    critical_porosity: float = Field(0.4, ge=0.05, le=0.9)
    """The porosity of the loose grain pack, as a fraction."""
    coordination: float = Field(9.0, ge=1, le=50)
    """Contacts per grain. More make the frame stiffer."""
    shear_factor: float = Field(1.0, ge=0, le=1)
    """The share of grain contacts that do not slip."""
    pressure_exponent: float = Field(1 / 3, ge=0, le=1)
    """The pack's moduli grow with this power of effective pressure: 1/3 is Hertz-Mindlin, 0 no response."""

    def _cell(self, porosity: Array, net_to_gross: Array, effective: Array, phases: Phases) -> rocks.Rock:
        return rocks.backus(self._net_rock(porosity, effective, phases), self._shale(), 1 - net_to_gross)

    def _net_rock(self, porosity: Array, effective: Array, phases: Phases) -> rocks.Rock:
        mineral, grain_density = self._grains(self.clay_fraction)
        dry = self._frame(mineral, porosity, effective)
        return self._saturated(dry, mineral, (1 - porosity) * grain_density, porosity, phases)

    def _shale(self) -> rocks.Rock:
        porosity, (mineral, grain_density) = np.asarray(self.shale_porosity), self._grains(1.0)
        dry = self._frame(mineral, porosity, np.asarray(self.reference_pressure * BAR))
        brine = [(np.ones(()), self._reference_brine())]
        return self._saturated(dry, mineral, (1 - porosity) * grain_density, porosity, brine)

    def _grains(self, clay: float) -> tuple[rocks.Moduli, float]:
        mineral = rocks.mineral_mix(
            rocks.Moduli(self.sand_bulk_modulus * GPA, self.sand_shear_modulus * GPA),
            rocks.Moduli(self.clay_bulk_modulus * GPA, self.clay_shear_modulus * GPA),
            np.asarray(clay),
        )
        return mineral, self.sand_density + clay * (self.clay_density - self.sand_density)

    def _frame(self, mineral: rocks.Moduli, porosity: Array, effective: Array) -> rocks.Moduli:
        reference = self.reference_pressure * BAR
        response = (effective / reference) ** self.pressure_exponent
        bulk, shear = rocks.hertz_mindlin(
            mineral, self.critical_porosity, self.coordination, self.shear_factor, reference
        )
        pack = rocks.Moduli(bulk * response, shear * response)
        return rocks.dry_sand(mineral, pack, porosity, self.critical_porosity, self.stiff)

    def _saturated(
        self, dry: rocks.Moduli, mineral: rocks.Moduli, dry_density: Array, porosity: Array, phases: Phases
    ) -> rocks.Rock:
        modulus = self._p_modulus(dry, mineral.bulk, porosity, phases)
        return rocks.Rock(modulus, dry.shear, dry_density + porosity * fluid_density(phases))


class SoftSand(Sand):
    """Unconsolidated sand, which responds strongly to pressure and to fluids.

    Hashin-Shtrikman minerals, a Hertz-Mindlin pack joined to them by the lower bound, Batzle-Wang fluids
    and Gassmann. The defaults are textbook constants: fit them to logs with `seismatch calibrate`.
    """

    stiff: ClassVar[bool] = False


class StiffSand(Sand):
    """Consolidated sand: as `soft_sand`, with the pack joined to the minerals by the upper bound."""

    stiff: ClassVar[bool] = True


class CementedSand(Sand):
    """Sand with a fixed amount of cement on its grains: stiff even at high porosity.

    The constant-cement model of Avseth, Dvorkin, Mavko and Rykkje (2000). Cemented contacts do not respond
    to pressure, so only `uncemented_share` gives the frame such a response.
    """

    stiff: ClassVar[bool] = False
    calibrated: ClassVar[Mapping[str, float] | None] = SAND_UNCERTAINTY | {"cement_fraction": 0.03}

    cement_fraction: float = Field(0.02, ge=0.001, le=0.15)
    """The cement's share of the net rock's volume."""
    cement_bulk_modulus: float = Field(36.6, ge=1, le=500)
    """In GPa. The default is quartz."""
    cement_shear_modulus: float = Field(45.0, ge=1, le=500)
    """In GPa."""
    cement_density: float = Field(2650.0, ge=1000, le=6000)
    """In kg/m³."""
    uncemented_share: float = Field(0.0, ge=0, le=1)
    """The weight of `soft_sand`'s frame in the dry moduli, for cement that lies in patches."""

    @model_validator(mode="after")
    def _cement_leaves_pores(self) -> Self:
        if self.cement_fraction >= self.critical_porosity:
            raise ValueError("cement_fraction must be below critical_porosity")
        return self

    def _net_rock(self, porosity: Array, effective: Array, phases: Phases) -> rocks.Rock:
        grains, grain_density = self._grains(self.clay_fraction)
        cement = rocks.Moduli(self.cement_bulk_modulus * GPA, self.cement_shear_modulus * GPA)
        softest = rocks.Moduli(*map(np.minimum, grains, cement))
        mineral = rocks.hashin_shtrikman(grains, cement, self.cement_fraction, softest)
        pack = rocks.contact_cement(
            grains, cement, self.cement_fraction, self.critical_porosity, self.coordination, self.shear_factor
        )
        cemented = rocks.dry_sand(
            mineral, pack, porosity, self.critical_porosity - self.cement_fraction, False
        )
        loose = self._frame(mineral, porosity, effective)
        dry = rocks.Moduli(
            *(a + self.uncemented_share * (b - a) for a, b in zip(cemented, loose, strict=True))
        )
        cement_volume = np.minimum(self.cement_fraction, 1 - porosity)
        dry_density = (1 - porosity - cement_volume) * grain_density + cement_volume * self.cement_density
        return self._saturated(dry, mineral, dry_density, porosity, phases)
