"""What the built-in models share: the pore fluids, the effective pressure and the attributes."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from seismatch.api import Array, Arrays, RockPhysics
from seismatch_plugins.maths import fluids, rocks

BAR = 1e5
GPA = 1e9
LEAST_EFFECTIVE_PRESSURE = 1 * BAR
POROSITY_MARGIN = 1e-6  # Gassmann is 0/0 at no porosity.
AIR_DENSITY = 1.2232  # kg/m³ at standard conditions.
ATTRIBUTES = frozenset({"vp", "vs", "density", "impedance", "shear_impedance", "vp_vs"})
PURE_GASES = {"co2": "CO2", "hydrogen": "Hydrogen"}


class FluidProperty(NamedTuple):
    """The setting is state · scale + offset, held between `low` and `high`."""

    textbook: float
    low: float
    high: float
    state: str
    scale: float
    offset: float = 0.0


FLUID_PROPERTIES = {
    "temperature": FluidProperty(80.0, 0, 200, "temperature", 1.0, -fluids.ZERO_CELSIUS),
    "salinity": FluidProperty(35_000.0, 0, 350_000, "salinity", 1e6),
    "oil_gravity": FluidProperty(0.86, 0.6, 1.05, "oil_surface_density", 1e-3),
    "gas_gravity": FluidProperty(0.7, 0.55, 1.8, "gas_surface_density", 1 / AIR_DENSITY),
}

Phases = list[tuple[Array, fluids.Fluid]]
"""The saturation and the fluid of each phase."""


class PorousRock(RockPhysics):
    """Net rock whose pores hold the simulator's fluids, between layers of shale that never change."""

    needs: ClassVar[frozenset[str]] = RockPhysics.needs | {"depth"}
    gives: ClassVar[frozenset[str]] = ATTRIBUTES

    reference_pressure: float = Field(200.0, ge=1, le=2000)
    """The effective pressure, in bar, at which the frame does not depend on how it responds to pressure."""
    overburden_offset: float = Field(0.0, ge=-2000, le=5000)
    """In bar. The overburden at a depth of z metres is offset + gradient·z + curvature·z²."""
    overburden_gradient: float = Field(0.22, ge=0, le=0.5)
    """In bar/m."""
    overburden_curvature: float = Field(0.0, ge=-1e-3, le=1e-3)
    """In bar/m²."""

    mixing: Literal["uniform", "patchy"] = "uniform"
    """Whether the phases share every pore (Wood's average), or each fills its own patches (Hill's)."""
    temperature: float | None = Field(None, ge=0, le=200)
    """In °C. By default the simulator's, or else 80."""
    salinity: float | None = Field(None, ge=0, le=350_000)
    """NaCl in the brine, in ppm by weight. By default the simulator's, or else 35,000."""
    oil_gravity: float | None = Field(None, ge=0.6, le=1.05)
    """Stock-tank density relative to water: 141.5 / (131.5 + °API). By default the deck's, or else 0.86."""
    gas_gravity: float | None = Field(None, ge=0.55, le=1.8)
    """Density of hydrocarbon gas relative to air. By default the deck's, or else 0.7."""
    dissolved_gas: float = Field(100.0, ge=0, le=1000)
    """In m³/m³, used where the simulator reports none. Below the bubble point the oil holds what it can."""
    gas: Literal["hydrocarbon", "co2", "hydrogen"] = "hydrocarbon"
    """What the free gas is, where the simulator does not say. A `CO2STORE` or `H2STORE` deck says."""

    @model_validator(mode="after")
    def _gas_is_a_gas(self) -> Self:
        gravity, temperature = (
            self._fluid_property("gas_gravity", {}),
            self._fluid_property("temperature", {}),
        )
        if gravity > fluids.heaviest_gas(temperature):
            raise ValueError(
                f"gas_gravity {gravity:g} condenses at a temperature of {temperature:g} °C: "
                "lower the first or raise the second"
            )
        return self

    @abstractmethod
    def _cell(self, porosity: Array, net_to_gross: Array, effective: Array, phases: Phases) -> rocks.Rock:
        """`porosity` is the net rock's, and `effective` the effective pressure in Pa."""

    def elastic(self, states: Arrays) -> Arrays:
        net_to_gross, depth = _state(states, "net_to_gross", 1.0), _state(states, "depth")
        # A deck may raise net-to-gross above 1 to add pore volume.
        porosity = _state(states, "porosity") * np.maximum(net_to_gross, 1)
        load = self.overburden_offset + depth * (self.overburden_gradient + depth * self.overburden_curvature)
        cell = self._cell(
            np.clip(porosity, POROSITY_MARGIN, 1 - POROSITY_MARGIN),
            np.clip(net_to_gross, 0, 1),
            np.maximum(load * BAR - _state(states, "pressure"), LEAST_EFFECTIVE_PRESSURE),
            self._phases(states),
        )
        vp = np.sqrt(cell.p_modulus / cell.density)
        density = np.broadcast_to(cell.density, vp.shape).copy()
        vs = np.sqrt(cell.shear / density)
        return {
            "vp": vp,
            "vs": vs,
            "density": density,
            "impedance": density * vp,
            "shear_impedance": density * vs,
            "vp_vs": vp / vs,
        }

    def _p_modulus(self, dry: rocks.Moduli, mineral_bulk: Any, porosity: Array, phases: Phases) -> Array:
        def filled(fluid_bulk: Array) -> Array:
            return rocks.gassmann(dry.bulk, mineral_bulk, fluid_bulk, porosity) + 4 / 3 * dry.shear

        if self.mixing == "uniform":
            return filled(np.reciprocal(sum(share / fluid.bulk for share, fluid in phases)))
        return np.reciprocal(sum(share / filled(fluid.bulk) for share, fluid in phases))

    def _reference_brine(self) -> fluids.Fluid:
        """A brine that no run can change."""
        temperature, salinity = (self._fluid_property(name, {}) for name in ("temperature", "salinity"))
        return fluids.brine(np.asarray(self.reference_pressure * BAR), temperature, salinity * 1e-6)

    def _fluid_property(self, setting: str, states: Arrays) -> Any:
        """The case's value, or else the simulator's for each cell, or else the textbook's."""
        known = FLUID_PROPERTIES[setting]
        if (stated := getattr(self, setting)) is not None:
            return stated
        if known.state not in states:
            return known.textbook
        return np.clip(_state(states, known.state) * known.scale + known.offset, known.low, known.high)

    def _phases(self, states: Arrays) -> Phases:
        pressure = _state(states, "pressure")
        temperature, salinity, oil_gravity, gas_gravity = (
            self._fluid_property(name, states) for name in FLUID_PROPERTIES
        )
        if np.any(gas_gravity > (heaviest := fluids.heaviest_gas(temperature))):
            gas_gravity = np.minimum(gas_gravity, heaviest)
        conditions = (pressure, temperature, oil_gravity, gas_gravity)
        if "dissolved_gas" in states:
            dissolved = _state(states, "dissolved_gas")
        else:
            dissolved = np.minimum(self.dissolved_gas, fluids.most_dissolved_gas(*conditions))

        def as_simulated(fluid: fluids.Fluid, state: str) -> fluids.Fluid:
            """With the simulator's density, so that a cell's mass changes as the simulator's does."""
            if state not in states:
                return fluid
            density = _state(states, state)
            return fluids.Fluid(fluid.bulk, np.where(density > 0, density, fluid.density))

        water = np.clip(_state(states, "water_saturation"), 0, 1)
        gas = np.clip(_state(states, "gas_saturation", 0.0), 0, 1 - water)
        phases = [
            (water, as_simulated(fluids.brine(pressure, temperature, salinity * 1e-6), "water_density")),
            (1 - water - gas, as_simulated(fluids.oil(*conditions, dissolved), "oil_density")),
        ]
        for kind, share in self._gas_shares(states, gas).items():
            if kind in PURE_GASES:
                fluid = fluids.pure_fluid(PURE_GASES[kind], pressure, temperature, needed=share > 0)
            else:
                fluid = fluids.gas(pressure, temperature, gas_gravity)
            phases.append((share, as_simulated(fluid, "gas_density")))
        return phases

    def _gas_shares(self, states: Arrays, gas: Array) -> dict[str, Array]:
        """The saturation of each kind of gas that is present. Together they make up `gas`."""
        shares = {}
        for kind in PURE_GASES:
            if f"{kind}_saturation" in states:
                shares[kind] = np.clip(_state(states, f"{kind}_saturation"), 0, gas)
                gas = gas - shares[kind]
        shares[self.gas] = shares.get(self.gas, 0) + gas
        return {kind: share for kind, share in shares.items() if share.any()}


def fluid_density(phases: Phases) -> Any:
    return sum(share * fluid.density for share, fluid in phases)


def _state(states: Arrays, name: str, default: float | None = None) -> Array:
    return np.asarray(states[name] if default is None else states.get(name, default), np.float64)
