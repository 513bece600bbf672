"""Elastic moduli of minerals, dry sand and saturated rock. All moduli share one unit.

The formulae are the textbook ones: Hashin-Shtrikman, Hertz-Mindlin, Dvorkin and Nur's sands, Gassmann.
"""

from typing import Any, NamedTuple

import numpy as np


class Moduli(NamedTuple):
    """Numbers, or arrays that broadcast."""

    bulk: Any
    shear: Any


class Rock(NamedTuple):
    """A rock with its pore fluid."""

    p_modulus: Any
    shear: Any
    density: Any


def hashin_shtrikman(first: Moduli, second: Moduli, fraction: Any, shell: Moduli) -> Moduli:
    """A mix with this `fraction` of `second`. A stiff `shell` gives the upper bound, a soft one the lower."""

    def mix(a: Any, b: Any, z: Any) -> Any:
        step = b - a
        return a + fraction * step * (a + z) / (b + z - fraction * step)

    zeta = shell.shear * (9 * shell.bulk + 8 * shell.shear) / (6 * shell.bulk + 12 * shell.shear)
    return Moduli(mix(first.bulk, second.bulk, 4 / 3 * shell.shear), mix(first.shear, second.shear, zeta))


def mineral_mix(first: Moduli, second: Moduli, fraction: Any) -> Moduli:
    """The mean of the two Hashin-Shtrikman bounds."""
    upper = hashin_shtrikman(first, second, fraction, Moduli(*map(max, first, second)))
    lower = hashin_shtrikman(first, second, fraction, Moduli(*map(min, first, second)))
    return Moduli((upper.bulk + lower.bulk) / 2, (upper.shear + lower.shear) / 2)


def hertz_mindlin(
    mineral: Moduli, porosity: float, coordination: float, shear_factor: float, pressure: float
) -> Moduli:
    """A pack of spheres. `shear_factor` is the share of contacts that do not slip."""
    K, G = mineral
    poisson = (3 * K - 2 * G) / (6 * K + 2 * G)
    bulk = np.cbrt((coordination * (1 - porosity) / np.pi * G / (1 - poisson)) ** 2 * (pressure / 18))
    friction = (2 + 3 * shear_factor - poisson * (1 + 3 * shear_factor)) / (5 * (2 - poisson))
    return Moduli(bulk, 3 * friction * bulk)


def dry_sand(mineral: Moduli, pack: Moduli, porosity: Any, critical_porosity: float, stiff: bool) -> Moduli:
    """From the mineral at no porosity, through the pack at the critical one, to nothing at porosity 1."""
    solid = 1 - critical_porosity
    # No pack is stiffer than its own grains side by side.
    pack = Moduli(np.minimum(pack.bulk, solid * mineral.bulk), np.minimum(pack.shear, solid * mineral.shear))
    fraction = np.minimum(porosity / critical_porosity, 1)
    dry = hashin_shtrikman(mineral, pack, fraction, mineral if stiff else pack)
    if np.any(porosity > critical_porosity):
        void = np.maximum(porosity - critical_porosity, 0) / solid
        return hashin_shtrikman(dry, Moduli(0.0, 0.0), void, dry)
    return dry


def gassmann(dry: Any, mineral: Any, fluid: Any, porosity: Any) -> Any:
    """The saturated bulk modulus, from the other three. Porosity must be above 0."""
    biot = 1 - dry / mineral
    return dry + biot**2 / (porosity / fluid + (biot - porosity) / mineral)


def backus(first: Rock, second: Rock, fraction: Any) -> Rock:
    """Thin layers with this `fraction` of `second`, for waves that cross them (Backus 1962, JGR 67, 4427)."""

    def harmonic(a: Any, b: Any) -> Any:
        return a / (1 + fraction * (a / b - 1))

    density = first.density + fraction * (second.density - first.density)
    return Rock(harmonic(first.p_modulus, second.p_modulus), harmonic(first.shear, second.shear), density)
