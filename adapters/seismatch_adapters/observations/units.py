"""Units as users write them, and the values that rocks can have."""

from dataclasses import dataclass

import numpy as np

from seismatch.api import Array, Grid, PredictedQuantity, plain_unit

FOOT = 0.3048
LENGTHS = {"m": 1.0, "ft": FOOT}


def metres_per_map_unit(grid: Grid) -> float:
    return grid.metres_per_map_unit or grid.metres_per_unit


def same_unit(one: str, other: str) -> bool:
    return plain_unit(one) == plain_unit(other)


@dataclass(frozen=True)
class Quantity:
    units: dict[str, float]
    """SI units per unit."""
    low: float
    high: float
    """Any reservoir's median lies between `low` and `high`, in SI units."""
    elastic: bool = True
    """It is never 0, and production changes it by far less than its size."""
    least: float = 0.0
    """A data set reaches this somewhere."""

    def scale(self, unit: str) -> float | None:
        return next((scale for name, scale in self.units.items() if same_unit(name, unit)), None)

    def plausible(self, values: Array, difference: bool) -> bool:
        """Whether values in SI units could be this quantity, or a change in it."""
        if not difference:
            return bool(self.low <= np.median(values) <= self.high)
        size = np.abs(values)
        if not self.elastic:
            return bool(np.quantile(size, 0.99) <= self.high)
        return bool(np.quantile(size, 0.9) < self.low and size.max() > self.low / 1000)


SPEEDS = {"m/s": 1.0, "km/s": 1e3, "ft/s": FOOT}
DENSITIES = {"kg/m3": 1.0, "g/cc": 1e3}
IMPEDANCES = {"kg/m2/s": 1.0, "kg/(m2 s)": 1.0, "Pa s/m": 1.0, "rayl": 1.0} | {
    name: speed * density
    for v, speed in SPEEDS.items()
    for d, density in DENSITIES.items()
    for name in (f"{v}*{d}", f"{d}*{v}")
}
IMPEDANCES |= {"kPa s/m": 1e3, "Mrayl": 1e6}
FRACTION = Quantity({"fraction": 1.0, "1": 1.0, "%": 0.01}, 0.0, 1.0, elastic=False)
QUANTITIES = {
    "impedance": Quantity(IMPEDANCES, 2.5e6, 2e7),
    "vp": Quantity(SPEEDS, 1300, 7000),
    "vs": Quantity(SPEEDS, 400, 4000),
    "shear_impedance": Quantity(IMPEDANCES, 6e5, 1.2e7),
    "vp_vs": Quantity({"1": 1.0, "ratio": 1.0}, 1.2, 5),
    "density": Quantity(DENSITIES | {"lb/ft3": 16.01846337396}, 1200, 3200),
    "pressure": Quantity(
        {"Pa": 1.0, "kPa": 1e3, "MPa": 1e6, "bar": 1e5, "psi": 6894.757293168}, 5e5, 2e8, False
    ),
    "porosity": FRACTION,
    "water_saturation": FRACTION,
    "gas_saturation": FRACTION,
}


def quantity_of(attribute: str, predicted: PredictedQuantity) -> Quantity | None:
    if not predicted.units:
        return QUANTITIES.get(attribute)
    units = QUANTITIES[predicted.units].units if isinstance(predicted.units, str) else dict(predicted.units)
    return Quantity(units, -predicted.most, predicted.most, elastic=False, least=predicted.least)
