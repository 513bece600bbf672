"""Pore fluids. Brine, oil and hydrocarbon gas follow Batzle and Wang 1992 (Geophysics 57, 1396).

Pressure is in Pa and temperature in °C, and all arguments broadcast.
Inside, the paper's units hold: MPa and g/cm³.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Values = Array | float

# Pure water's velocity is Σ w[i, j] Tⁱ Pʲ.
WATER_VELOCITY = np.array(
    [
        [1402.85, 1.524, 3.437e-3, -1.197e-5],
        [4.871, -0.0111, 1.739e-4, -1.628e-6],
        [-0.04783, 2.747e-4, -2.135e-6, 1.237e-8],
        [1.487e-4, -6.503e-7, -1.455e-8, 1.327e-10],
        [-2.197e-7, 7.987e-10, 5.230e-11, -4.614e-13],
    ]
)
GAS_CONSTANT = 8.31446
ZERO_CELSIUS = 273.15
SLOWEST_OIL = 200.0  # m/s. The fit turns negative for hot, gas-rich oil at low pressure.


class Fluid(NamedTuple):
    bulk: Array
    """Pa."""
    density: Array
    """kg/m³."""


def _megapascals(pressure: Array) -> Array:
    """Held to the range of the measurements, outside which the polynomials run wild."""
    return np.clip(pressure * 1e-6, 0.1, 100.0)


def brine(pressure: Array, temperature: Values, salinity: Values) -> Fluid:
    """`salinity` is the weight fraction of NaCl."""
    P, T, S = _megapascals(pressure), temperature, salinity
    r0 = 1 + 1e-6 * (-80 * T - 3.3 * T**2 + 0.00175 * T**3)
    r0 = r0 + (S * (0.668 + 0.44 * S + 1e-6 * T * (80 + 3 * T - 3300 * S)))
    r1 = 1e-6 * (489 - 2 * T + 0.016 * T**2 - 1.3e-5 * T**3 + S * (300 - 2400 * S - 13 * T + 47 * S * T))
    r2 = 1e-6 * (-0.333 - 0.002 * T)
    density = 1000 * (r0 + P * (r1 + P * r2))

    v0, v1, v2, v3 = np.moveaxis(np.asarray(T, float)[..., None] ** np.arange(5) @ WATER_VELOCITY, -1, 0)
    v0 = v0 + (S * (1170 - 9.6 * T + 0.055 * T**2 - 8.5e-5 * T**3) + 780 * S**1.5 - 820 * S**2)
    v1 = v1 + (S * (2.6 - 0.0029 * T) - 10 * S**1.5)
    v2 = v2 + (-0.0476 * S + 0.16 * S**1.5)
    velocity = v0 + P * (v1 + P * (v2 + P * v3))
    return Fluid(density * velocity**2, density)


def most_dissolved_gas(
    pressure: Array, temperature: Values, oil_gravity: Values, gas_gravity: Values
) -> Array:
    """The gas-oil ratio, in m³/m³, of oil whose bubble point is this pressure."""
    solubility = np.exp(4.072 / oil_gravity - 0.00377 * temperature)
    return 0.02123 * gas_gravity * (_megapascals(pressure) * solubility) ** 1.205


def oil(
    pressure: Array, temperature: Values, oil_gravity: Values, gas_gravity: Values, dissolved_gas: Array
) -> Fluid:
    """Live oil. The gravities are relative to water and to air, and `dissolved_gas` is in m³/m³."""
    P, T, R = _megapascals(pressure), temperature, np.maximum(dissolved_gas, 0)
    swelling = 0.972 + 0.00038 * (2.4 * (gas_gravity / oil_gravity) ** 0.5 * R + (T + 17.8)) ** 1.175
    saturated = (oil_gravity + 0.0012 * gas_gravity * R) / swelling
    density = 1000 * (saturated + P * ((0.00277 - 1.71e-7 * P**2) * (saturated - 1.15) ** 2 + 3.49e-4))

    pseudo = np.minimum(oil_gravity / (swelling * (1 + 0.001 * R)), 1.08)
    cross = 0.0115 * T * (4.12 * np.sqrt(1.08 / pseudo - 1) - 1)
    velocity = 2096 * np.sqrt(pseudo / (2.6 - pseudo)) - 3.7 * T + (4.64 + cross) * P
    return Fluid(density * np.maximum(velocity, SLOWEST_OIL) ** 2, density)


def gas(pressure: Array, temperature: Values, gravity: Values) -> Fluid:
    """Hydrocarbon gas with its adiabatic modulus. `gravity` is relative to air."""
    P, kelvin = _megapascals(pressure), temperature + ZERO_CELSIUS
    Pr = P / (4.892 - 0.4048 * gravity)
    Tr = kelvin / (94.72 + 170.75 * gravity)
    slope = 0.03 + 0.00527 * (3.5 - Tr) ** 3
    decay = (0.45 + 8 * (0.56 - 1 / Tr) ** 2) / Tr * Pr**1.2
    E = 0.109 * (3.85 - Tr) ** 2 * np.exp(-decay)
    intercept = 0.642 * Tr - 0.007 * Tr**4 - 0.52
    Z = slope * Pr + intercept + E
    gamma = 0.85 + 5.6 / (Pr + 2) + 27.1 / (Pr + 3.5) ** 2 - 8.7 * np.exp(-0.65 * (Pr + 1))
    # The denominator is Z − Pr ∂Z/∂Pr.
    bulk = 1e6 * P * gamma * Z / (intercept + E * (1 + 1.2 * decay))
    return Fluid(bulk, 28.8e3 * gravity / (GAS_CONSTANT * kelvin) * P / Z)


def heaviest_gas(temperature: Values) -> Values:
    """The gravity of the gas whose pseudo-critical temperature this is. A heavier one can condense."""
    return (temperature + ZERO_CELSIUS - 94.72) / 170.75


def pure_fluid(name: str, pressure: Array, temperature: Values, needed: NDArray[np.bool_]) -> Fluid:
    """Gas, liquid or supercritical, with its adiabatic modulus, by CoolProp's reference equation of state.

    For CO2 that is Span and Wagner's (1996). A point takes about 15 µs, so those not `needed` are left at 1.
    """
    from CoolProp.CoolProp import PT_INPUTS, AbstractState

    pascals, kelvin, needed = np.broadcast_arrays(
        _megapascals(pressure) * 1e6, np.add(temperature, ZERO_CELSIUS), needed
    )
    state = AbstractState("HEOS", name)

    def solved(P: float, T: float) -> tuple[float, float]:
        try:
            state.update(PT_INPUTS, P, T)
        except ValueError:
            # On the boiling curve the phase is undecided, so take the liquid just above it.
            state.update(PT_INPUTS, P * 1.001, T)
        return state.rhomass() * state.speed_sound() ** 2, state.rhomass()

    found = np.ones((*needed.shape, 2))
    points = zip(pascals[needed].tolist(), kelvin[needed].tolist(), strict=True)
    found[needed] = np.reshape([solved(P, T) for P, T in points], (-1, 2))
    return Fluid(found[..., 0], found[..., 1])
