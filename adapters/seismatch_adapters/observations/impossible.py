"""Well data that no simulator can give. They are known only where the model states the key's unit."""

import re

from seismatch.api import Model

PRODUCED_OR_INJECTED = re.compile(r"[FGW][OWGLV][PI][RT](:.*)?")
NOISE_REACH = 5  # Standard deviations.


def is_dead_gauge(model: Model, key: str, value: float) -> bool:
    """Pressures are absolute, so 0 or less marks a missing reading."""
    return value <= 0 and model.unit(key) in ("bar", "psia")


def check_sign(model: Model, key: str, value: float, error: float) -> None:
    """Raises ValueError for a rate or a total that is further below 0 than its noise explains."""
    if value < -NOISE_REACH * error and PRODUCED_OR_INJECTED.fullmatch(key) and model.unit(key):
        raise ValueError(
            f"{key} is {value:g}, and the model counts both production and injection as positive"
        )
