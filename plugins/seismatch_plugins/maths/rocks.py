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


def dry_bulk(saturated: Any, mineral: Any, fluid: Any, porosity: Any) -> Any:
    """Gassmann solved for the frame, which is held between nothing and its grains side by side."""
    stiffest = (1 - porosity) * mineral
    suspension = gassmann(0.0, mineral, fluid, porosity)
    saturated = np.clip(saturated, suspension, gassmann(stiffest, mineral, fluid, porosity))
    pores = porosity * mineral / fluid
    dry = (saturated * (pores + 1 - porosity) - mineral) / (pores + saturated / mineral - 1 - porosity)
    return np.clip(dry, 0, stiffest)


def contact_cement(
    grains: Moduli, cement: Moduli, fraction: float, porosity: float, coordination: float, shear_factor: float
) -> Moduli:
    """A pack of that `porosity`, with this `fraction` of its volume then coated evenly on the grains.

    Dvorkin and Nur 1996 (Geophysics 61, 1363). S_n and S_t are their fits to the stiffness of one contact.
    """
    nu, nu_c = ((3 * K - 2 * G) / (6 * K + 2 * G) for K, G in (grains, cement))
    radius = np.sqrt(2 * fraction / (3 * (1 - porosity)))
    L_t = cement.shear / (np.pi * grains.shear)
    L_n = 2 * L_t * (1 - nu) * (1 - nu_c) / (1 - 2 * nu_c)
    S_n = np.polyval([-0.024153 * L_n**-1.3646, 0.20405 * L_n**-0.89008, 0.00024649 * L_n**-1.9864], radius)
    tangential = [
        scale * np.polyval(factor, nu) * L_t ** np.polyval(power, nu)
        for scale, factor, power in (
            (-1e-2, (2.26, 2.07, 2.3), (0.079, 0.1754, -1.342)),
            (1.0, (0.0573, 0.0937, 0.202), (0.0274, 0.0529, -0.8765)),
            (1e-4, (9.654, 4.945, 3.1), (0.01867, 0.4011, -1.8186)),
        )
    ]
    S_t = np.polyval(tangential, radius)
    contacts = coordination * (1 - porosity)
    bulk = contacts / 6 * (cement.bulk + 4 / 3 * cement.shear) * S_n
    return Moduli(bulk, 3 / 5 * bulk + shear_factor * 3 / 20 * contacts * cement.shear * S_t)


def velocity_rise(effective: Any, reference: float) -> tuple[Any, Any]:
    """The rise in vp and vs of brine-filled sandstone, in m/s, between two effective pressures in Pa.

    The pressure term of Eberhart-Phillips, Han and Zoback 1989 (Geophysics 54, 82), which is in kbar.
    """

    def trend(pressure: Any) -> Any:
        return pressure * 1e-8 - np.exp(-16.7e-8 * pressure)

    step = trend(effective) - trend(reference)
    return 446 * step, 361 * step
