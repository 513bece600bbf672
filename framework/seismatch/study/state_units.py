"""Cell states that cannot be in SI units. A rock physics clips them, so nothing else would show it."""

import logging
from collections.abc import Collection

import numpy as np

from seismatch.api import Result

logger = logging.getLogger("seismatch")
LEAST_PRESSURE = 5e4  # Half an atmosphere in Pa, and more than any reservoir has in psi.
LARGEST_FRACTION = 1.5  # A solver may overshoot 1 a little.
FRACTIONS = ("porosity", "water_saturation", "gas_saturation")


def unit_faults(result: Result, names: Collection[str]) -> list[str]:
    """Of the states with these names. One odd cell is no sign of another unit."""
    active = slice(None) if result.active is None else np.asarray(result.active, bool)
    faults = []
    for name in sorted({"pressure", *FRACTIONS} & result.states.keys() & set(names)):
        high = np.percentile(np.asarray(result.states[name])[..., active], 90)
        if name == "pressure" and high < LEAST_PRESSURE:
            faults.append(f"the state pressure reaches only {high:.3g}; in SI units, pressure is in Pa")
        elif name != "pressure" and high > LARGEST_FRACTION:
            faults.append(f"the state {name} reaches {high:.3g}; it is a fraction, and not a percentage")
    return faults


def unit_flags(result: Result, names: Collection[str]) -> list[dict[str, str]]:
    """Warns at once, and returns the same for the summary."""
    faults = unit_faults(result, names)
    for fault in faults:
        logger.warning("%s", fault)
    return [{"data": "", "what": "the simulator", "reason": fault} for fault in faults]
