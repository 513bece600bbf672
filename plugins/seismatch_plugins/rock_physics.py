"""Rock physics: from the states of a cell to its velocities, density and impedance."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from seismatch.api import Array, Arrays, RockPhysics, hookimpl
from seismatch_plugins.maths import fluids, rocks

BAR = 1e5
GPA = 1e9
LEAST_EFFECTIVE_PRESSURE = 1 * BAR
POROSITY_MARGIN = 1e-6  # Gassmann is 0/0 at no porosity.


class NoRockPhysics(RockPhysics):
    """No rock physics. The attribute of the seismic data is then one of the simulator's own states."""

    needs: ClassVar[frozenset[str]] = frozenset()
    gives: ClassVar[frozenset[str]] = frozenset()

    def elastic(self, states: Arrays) -> Arrays:
        return {}


class Sand(RockPhysics):
    """What the soft and the stiff sand share. The defaults are textbook constants."""

    stiff: ClassVar[bool]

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
    reference_pressure: float = Field(200.0, ge=1, le=2000)
    """The effective pressure, in bar, at which the frame is the same for every `pressure_exponent`."""
    overburden_offset: float = Field(0.0, ge=-2000, le=5000)
    """In bar. The overburden at a depth of z metres is offset + gradient·z + curvature·z²."""
    overburden_gradient: float = Field(0.22, ge=0, le=0.5)
    """In bar/m."""
    overburden_curvature: float = Field(0.0, ge=-1e-3, le=1e-3)
    """In bar/m²."""

    mixing: Literal["uniform", "patchy"] = "uniform"
    """Whether the phases share every pore (Wood's average), or each fills its own patches (Hill's)."""
    temperature: float = Field(80.0, ge=0, le=200)
    """In °C."""
    salinity: float = Field(35_000.0, ge=0, le=350_000)
    """NaCl in the brine, in ppm by weight."""
    oil_gravity: float = Field(0.86, ge=0.6, le=1.05)
    """Stock-tank density relative to water: 141.5 / (131.5 + °API)."""
    gas_gravity: float = Field(0.7, ge=0.55, le=1.8)
    """Density relative to air."""
    dissolved_gas: float = Field(100.0, ge=0, le=1000)
    """In m³/m³, used where the simulator reports none. Below the bubble point the oil holds what it can."""

    @model_validator(mode="after")
    def _gas_is_a_gas(self) -> Self:
        critical = 94.72 + 170.75 * self.gas_gravity - 273.15
        if self.temperature < critical:
            raise ValueError(
                f"gas_gravity {self.gas_gravity:g} condenses below {critical:.0f} °C, and temperature is "
                f"{self.temperature:g}: lower the first or raise the second"
            )
        return self

    def elastic(self, states: Arrays) -> Arrays:
        def state(name: str, default: float | None = None) -> Array:
            return np.asarray(states[name] if default is None else states.get(name, default), np.float64)

        net_to_gross, pressure, depth = state("net_to_gross", 1.0), state("pressure"), state("depth")
        # A deck may raise net-to-gross above 1 to add pore volume.
        porosity = state("porosity") * np.maximum(net_to_gross, 1)
        load = self.overburden_offset + depth * (self.overburden_gradient + depth * self.overburden_curvature)
        effective = np.maximum(load * BAR - pressure, LEAST_EFFECTIVE_PRESSURE)
        dissolved = state("dissolved_gas") if "dissolved_gas" in states else None
        phases = self._phases(pressure, state("water_saturation"), state("gas_saturation", 0.0), dissolved)
        net = self._rock(self.clay_fraction, porosity, effective, phases)

        fixed = np.asarray(self.reference_pressure * BAR)
        brine = fluids.brine(fixed, self.temperature, self.salinity * 1e-6)
        shale = self._rock(1.0, np.asarray(self.shale_porosity), fixed, [(np.ones(()), brine)])
        cell = rocks.backus(net, shale, 1 - np.clip(net_to_gross, 0, 1))

        vp = np.sqrt(cell.p_modulus / cell.density)
        density = np.broadcast_to(cell.density, vp.shape).copy()
        return {"vp": vp, "vs": np.sqrt(cell.shear / density), "density": density, "impedance": density * vp}

    def _rock(
        self, clay: float, porosity: Array, effective: Array, phases: list[tuple[Array, fluids.Fluid]]
    ) -> rocks.Rock:
        porosity = np.clip(porosity, POROSITY_MARGIN, 1 - POROSITY_MARGIN)
        mineral = rocks.mineral_mix(
            rocks.Moduli(self.sand_bulk_modulus * GPA, self.sand_shear_modulus * GPA),
            rocks.Moduli(self.clay_bulk_modulus * GPA, self.clay_shear_modulus * GPA),
            np.asarray(clay),
        )
        dry = self._frame(mineral, porosity, effective)

        def p_modulus(fluid_bulk: Array) -> Array:
            return rocks.gassmann(dry.bulk, mineral.bulk, fluid_bulk, porosity) + 4 / 3 * dry.shear

        if self.mixing == "uniform":
            modulus = p_modulus(np.reciprocal(sum(share / fluid.bulk for share, fluid in phases)))
        else:
            modulus = np.reciprocal(sum(share / p_modulus(fluid.bulk) for share, fluid in phases))
        grains = self.sand_density + clay * (self.clay_density - self.sand_density)
        density = (1 - porosity) * grains + porosity * sum(share * fluid.density for share, fluid in phases)
        return rocks.Rock(modulus, dry.shear, density)

    def _frame(self, mineral: rocks.Moduli, porosity: Array, effective: Array) -> rocks.Moduli:
        reference = self.reference_pressure * BAR
        response = (effective / reference) ** self.pressure_exponent
        bulk, shear = rocks.hertz_mindlin(
            mineral, self.critical_porosity, self.coordination, self.shear_factor, reference
        )
        pack = rocks.Moduli(bulk * response, shear * response)
        return rocks.dry_sand(mineral, pack, porosity, self.critical_porosity, self.stiff)

    def _phases(
        self, pressure: Array, water: Array, gas: Array, dissolved: Array | None
    ) -> list[tuple[Array, fluids.Fluid]]:
        """The saturation and the fluid of each phase."""
        water = np.clip(water, 0, 1)
        gas = np.clip(gas, 0, 1 - water)
        conditions = (pressure, self.temperature, self.oil_gravity, self.gas_gravity)
        if dissolved is None:
            dissolved = np.minimum(self.dissolved_gas, fluids.most_dissolved_gas(*conditions))
        phases = [
            (water, fluids.brine(pressure, self.temperature, self.salinity * 1e-6)),
            (1 - water - gas, fluids.oil(*conditions, dissolved)),
        ]
        if gas.any():
            phases.append((gas, fluids.gas(pressure, self.temperature, self.gas_gravity)))
        return phases


class SoftSand(Sand):
    """Unconsolidated sand, which responds strongly to pressure and to fluids.

    Hashin-Shtrikman minerals, a Hertz-Mindlin pack joined to them by the lower bound, Batzle-Wang fluids
    and Gassmann. The defaults are textbook constants: calibrate them to logs.
    """

    stiff: ClassVar[bool] = False


class StiffSand(Sand):
    """Consolidated sand: as `soft_sand`, with the pack joined to the minerals by the upper bound."""

    stiff: ClassVar[bool] = True


@hookimpl
def seismatch_rock_physics() -> Mapping[str, type[RockPhysics]]:
    return {"soft_sand": SoftSand, "stiff_sand": StiffSand, "none": NoRockPhysics}
