"""What logs measure: the usual names of each curve, its units, and the values that rock can have."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from seismatch.api import Array, plain_unit

FOOT = 0.3048


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


@dataclass(frozen=True)
class LoggedQuantity:
    names: str
    """The usual names of its curve, the preferred first."""
    units: Mapping[str, float]
    """SI units per unit."""
    typical: tuple[float, float]
    """The median over any reservoir lies in this range, in SI units."""
    possible: tuple[float, float]
    """A sample outside this range is a bad reading."""
    slowness_names: str = ""
    slowness_units: Mapping[str, float] = field(default_factory=dict)
    """The velocity in m/s of a slowness of 1."""

    def unit_named(self, written: str) -> str | None:
        known = (*self.units, *self.slowness_units)
        return next((unit for unit in known if plain_unit(unit) == plain_unit(written)), None)

    def units_for(self, curve: str) -> list[str]:
        """Those that a curve of this name may be in."""
        if plain_name(curve) in map(plain_name, self.names.split()):
            return [*self.units]
        if plain_name(curve) in map(plain_name, self.slowness_names.split()):
            return [*self.slowness_units]
        return [*self.units, *self.slowness_units]

    def in_si(self, values: Array, unit: str) -> Array:
        if unit in self.units:
            return values * self.units[unit]
        return self.slowness_units[unit] / np.where(values > 0, values, np.nan)


FRACTIONS = {"fraction": 1.0, "%": 0.01}
SPEEDS = {"m/s": 1.0, "km/s": 1e3, "ft/s": FOOT}
SLOWNESSES = {"us/ft": 1e6 * FOOT, "us/m": 1e6}
DENSITIES = {"kg/m3": 1.0, "g/cc": 1e3}
IMPEDANCES = {"kg/m2/s": 1.0, "m/s*g/cc": 1e3, "ft/s*g/cc": 1e3 * FOOT, "km/s*g/cc": 1e6}
IMPEDANCES |= {"g/cc*m/s": 1e3, "g/cc*ft/s": 1e3 * FOOT, "kPa.s/m": 1e3, "Pa.s/m": 1.0, "kg/m2s": 1.0}
PRESSURES = {"bar": 1e5, "Pa": 1.0, "kPa": 1e3, "MPa": 1e6, "psi": 6894.757293168}
MEASURED_DEPTHS = "DEPT DEPTH MD MDEPTH MEASURED_DEPTH"
PORE_SYSTEMS = {"effective": "PHIE PHI_EFF PORE SWE", "total": "PHIT PHI_TOT PORT SWT"}
"""Total porosity includes clay-bound water, and each saturation is a share of its own pores."""


def pore_system(curve: str) -> str:
    """Empty if the curve's name does not say."""
    systems = (
        key for key, names in PORE_SYSTEMS.items() if plain_name(curve) in map(plain_name, names.split())
    )
    return next(systems, "")


def _fraction(names: str, most: float = 1.0) -> LoggedQuantity:
    # Interpreted logs overshoot a little.
    return LoggedQuantity(names, FRACTIONS, (0.0, most), (-0.05, most + 0.05))


QUANTITIES = {
    "depth": LoggedQuantity(
        f"Z_TVDSS TVDSS TVD_MSL TVD Z {MEASURED_DEPTHS}", {"m": 1.0, "ft": FOOT}, (0, 1e4), (-1e4, 1.5e4)
    ),
    "porosity": _fraction("PHIE PHI_EFF PORE PHIT PHI_TOT PORT PHIF PORO POR PHI POROSITY", 0.6),
    "net_porosity": _fraction("", 0.6),
    "net_to_gross": _fraction("NTG NET_TO_GROSS NET_GROSS"),
    "shale": _fraction("VSH VSHALE VSH_GR VCL VCLAY SHALE"),
    "water_saturation": _fraction("SW SWE SWT SWAT WATER_SATURATION"),
    "gas_saturation": _fraction("SG SGAS GAS_SATURATION"),
    "pressure": LoggedQuantity("PRESSURE PRES PPORE PORE_PRESSURE", PRESSURES, (5e5, 2e8), (1e5, 3e8)),
    "vp": LoggedQuantity(
        "VP PVEL VEL_P P_VELOCITY VELP",
        SPEEDS,
        (1600, 6500),
        (1200, 8000),
        "DT DTC DTCO DTP DT4P AC SONIC",
        SLOWNESSES,
    ),
    "vs": LoggedQuantity(
        "VS SVEL VEL_S S_VELOCITY", SPEEDS, (300, 4200), (100, 5000), "DTS DTSM DTSH DT4S ACS", SLOWNESSES
    ),
    "density": LoggedQuantity(
        "RHOB DENS DEN RHO RHOZ ZDEN DENSITY",
        DENSITIES | {"lb/ft3": 16.01846337396},
        (1600, 3100),
        (1000, 3600),
    ),
    "impedance": LoggedQuantity("AI IP P_IMPEDANCE IMPEDANCE", IMPEDANCES, (3e6, 1.8e7), (1e6, 3e7)),
}
