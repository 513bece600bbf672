"""Straight lines for the rock, and theory only for what production changes."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from seismatch.api import Array
from seismatch_plugins.maths import rocks
from seismatch_plugins.rock_physics.porous_rock import BAR, GPA, Phases, PorousRock, fluid_density

# Far from the logs a straight line leaves what any rock can be.
VP_RANGE = (1500.0, 7500.0)
VP_VS_RANGE = (1.42, 6.0)
DENSITY_RANGE = (1200.0, 3500.0)
LEAST_SHARE = 0.05  # Of a modulus, that no change of pressure or fluid takes away.


class Regression(PorousRock):
    """For rock that no theory fits: vp, vp/vs and density of the brine-filled cell, linear in its make-up.

    The lines are in the pore fraction, porosity × net-to-gross, and in the shale, 1 − net-to-gross. Gassmann
    adds the fluids, and a laboratory trend the pressure. The defaults are near Han's lines for consolidated
    sandstone: fit them to logs with `seismatch calibrate`.
    """

    calibrated: ClassVar[Mapping[str, float] | None] = {
        "vp": 1500.0,
        "vp_per_porosity": 4000.0,
        "vp_per_shale": 1500.0,
        "vp_vs": 0.3,
        "vp_vs_per_porosity": 1.0,
        "vp_vs_per_shale": 0.5,
        "density": 100.0,
        "density_per_porosity": 300.0,
        "density_per_shale": 200.0,
    }

    vp: float = Field(5590.0, ge=1000, le=10_000)
    """In m/s, with no pores and no shale."""
    vp_per_porosity: float = Field(-6930.0, ge=-30_000, le=10_000)
    """In m/s per unit of pore fraction."""
    vp_per_shale: float = Field(-2180.0, ge=-10_000, le=10_000)
    """In m/s per unit of shale."""
    vp_vs: float = Field(1.56, ge=0.5, le=6)
    """With no pores and no shale."""
    vp_vs_per_porosity: float = Field(0.55, ge=-20, le=20)
    """Per unit of pore fraction."""
    vp_vs_per_shale: float = Field(0.43, ge=-10, le=10)
    """Per unit of shale."""
    density: float = Field(2650.0, ge=1000, le=6000)
    """In kg/m³, with no pores and no shale."""
    density_per_porosity: float = Field(-1640.0, ge=-6000, le=1000)
    """In kg/m³ per unit of pore fraction."""
    density_per_shale: float = Field(-70.0, ge=-3000, le=3000)
    """In kg/m³ per unit of shale."""
    mineral_bulk_modulus: float = Field(36.6, ge=10, le=500)
    """In GPa, for Gassmann. The default is quartz, and calcite has about 75."""
    fluid_response: float = Field(1.0, ge=0, le=5)
    """Multiplies the change in stiffness that Gassmann gives for fluids other than brine."""
    pressure_response: float = Field(1.0, ge=0, le=20)
    """Multiplies the response to effective pressure, which is that of Eberhart-Phillips's sandstones."""

    def _cell(self, porosity: Array, net_to_gross: Array, effective: Array, phases: Phases) -> rocks.Rock:
        """The lines give the cell at rest. Its net layers then change, and the rest of it does not."""
        cell = self._brine_filled(porosity * net_to_gross, 1 - net_to_gross)
        net, brine = self._brine_filled(porosity, np.zeros(())), self._reference_brine()

        rises = rocks.velocity_rise(effective, self.reference_pressure * BAR)
        p_modulus, shear = (
            modulus * np.maximum(1 + self.pressure_response * rise / np.sqrt(modulus / net.density), 0.3) ** 2
            for modulus, rise in zip((net.p_modulus, net.shear), rises, strict=True)
        )
        mineral = self.mineral_bulk_modulus * GPA
        dry = rocks.Moduli(rocks.dry_bulk(p_modulus - 4 / 3 * shear, mineral, brine.bulk, porosity), shear)
        with_fluids, with_brine = (
            self._p_modulus(dry, mineral, porosity, filling) for filling in (phases, [(np.ones(()), brine)])
        )
        p_modulus = p_modulus * np.maximum(
            1 + self.fluid_response * (with_fluids / with_brine - 1), LEAST_SHARE
        )

        def layered(whole: Array, net_before: Array, net_after: Array) -> Array:
            """Thin layers add their compliances, as in Backus's average."""
            return whole / np.maximum(1 + net_to_gross * whole * (1 / net_after - 1 / net_before), 0.25)

        density = cell.density + net_to_gross * porosity * (fluid_density(phases) - brine.density)
        p_modulus = layered(cell.p_modulus, net.p_modulus, p_modulus)
        # The bulk modulus cannot be negative.
        shear = np.minimum(layered(cell.shear, net.shear, shear), 0.75 * p_modulus)
        return rocks.Rock(p_modulus, shear, np.maximum(density, LEAST_SHARE * cell.density))

    def _brine_filled(self, pores: Array, shale: Array) -> rocks.Rock:
        def line(at_zero: float, per_porosity: float, per_shale: float, within: tuple[float, float]) -> Array:
            return np.clip(at_zero + per_porosity * pores + per_shale * shale, *within)

        vp = line(self.vp, self.vp_per_porosity, self.vp_per_shale, VP_RANGE)
        vs = vp / line(self.vp_vs, self.vp_vs_per_porosity, self.vp_vs_per_shale, VP_VS_RANGE)
        density = line(self.density, self.density_per_porosity, self.density_per_shale, DENSITY_RANGE)
        return rocks.Rock(density * vp**2, density * vs**2, density)
