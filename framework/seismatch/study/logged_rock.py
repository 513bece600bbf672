"""Whether a model's cells mean what the log samples meant to which its rock physics was fitted."""

from collections.abc import Sequence

import numpy as np

from seismatch.api import Array, InputError, Inputs, LoggedRock, Model
from seismatch.forward.parameters import ParameterSpace

MEMBERS = 5
ALL_NET, PARTLY_NET = 0.999, 0.97  # Of the mean net-to-gross.
MOST_PORE_OFFSET = 0.015  # In a sand it moves impedance by about 3 %, as much as a good fit misses by.
MOST_DEPTH_RATIO = 1.15
CUTOFFS = "--shale-cutoff or --porosity-cutoff"


def check_logged_rock(
    logged: LoggedRock, model: Model, space: ParameterSpace, seed: int, members: int
) -> None:
    """Judged on a few prior members. What the simulator cannot tell before a run is not judged."""
    drawn = [
        space.inputs(space.physical(space.draw(seed, member))) for member in range(min(members, MEMBERS))
    ]
    all_net = model.states is not None and "net_to_gross" not in model.states
    net = np.ones(()) if all_net else _field("NTG", model, space, drawn)
    porosity = _field("PORO", model, space, drawn)
    if cause := _other_net(logged, net) or _other_pores(logged, net, porosity) or _other_depth(logged, model):
        raise InputError(cause, setting="logged_rock")


def _field(name: str, model: Model, space: ParameterSpace, drawn: Sequence[Inputs]) -> Array:
    """(members, cells), or NaN where it is unknown."""
    if name in map(str.upper, space.awaited):
        return np.array(np.nan)
    try:
        own = np.asarray(model.value(name), float)
    except InputError:
        own = np.array(np.nan)
    given = [value for inputs in drawn for key, value in inputs.items() if key.upper() == name]
    return np.array([np.where(np.isnan(value), own, value) for value in given if np.ndim(value)] or own)


def _mean(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if known.size else np.nan


def _other_net(logged: LoggedRock, net: Array) -> str:
    mean = _mean(np.minimum(net, 1))
    if mean > ALL_NET and logged.net_to_gross < PARTLY_NET:
        return (
            f"it was fitted with a mean net-to-gross of {logged.net_to_gross:.2f}, and the model has none, "
            "so its shaly cells would be taken for clean sand. Calibrate again with --curve shale=none"
        )
    if logged.net_to_gross > ALL_NET and mean < PARTLY_NET:
        return (
            f"it was fitted to net rock only, and the model's mean net-to-gross is {mean:.2f}, so its shale "
            f"is not calibrated. Calibrate again with the model's {CUTOFFS}, or with --curve shale=NAME"
        )
    return ""


def _other_pores(logged: LoggedRock, net: Array, porosity: Array) -> str:
    """An average of log samples lies on any straight line that the samples lie about."""
    trend = logged.pore_fraction + logged.pore_fraction_slope * (np.minimum(net, 1) - logged.net_to_gross)
    offset = _mean(porosity * net - trend)
    if not (logged.assumed and abs(offset) > MOST_PORE_OFFSET):
        return ""
    return (
        f"the calibration assumed that {logged.assumed}, and the model does not bear that out: its porosity "
        f"times net-to-gross is {abs(offset):.3f} {'above' if offset > 0 else 'below'} that of the logs at "
        f"the same net-to-gross. Calibrate again, and say how the model was made, with {CUTOFFS}, or with "
        "--curve porosity=NAME or net_porosity=NAME. If the assumption is right, delete `assumed`"
    )


def _other_depth(logged: LoggedRock, model: Model) -> str:
    """Feet for metres, and a deviated well's measured depth, both put the logs too deep."""
    if logged.assumed_depth is None or model.grid is None:
        return ""
    if logged.assumed_depth <= MOST_DEPTH_RATIO * (deepest := float(model.grid.centres[:, 2].max())):
        return ""
    return (
        f"the calibration took a well's logs to lie at {logged.assumed_depth:,.0f} m, and the model ends at "
        f"{deepest:,.0f} m. Calibrate again with a vertical depth and its unit, as in "
        "--curve depth=TVDSS:ft. If the logs do lie that deep, delete `assumed_depth`"
    )
