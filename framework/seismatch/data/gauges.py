"""RFT pressures from cell states, for simulators that do not give them as series."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from seismatch.api import Array, Gauge, Grid, Model, Request, Result, Series, SimulationError

GRAVITY = 9.80665
PASCALS = {"bar": 1e5, "bara": 1e5, "barsa": 1e5, "psi": 6894.757293168, "psia": 6894.757293168}
PASCALS |= {"pa": 1.0, "kpa": 1e3, "mpa": 1e6, "atm": 101_325.0}
DENSITIES = ("oil_density", "water_density", "gas_density")
NEEDED = "the state `fluid_density`, or saturations and the density of each phase"


def why_not_produced(model: Model, key: str, time: np.datetime64) -> str | None:
    """`Model.cannot_produce`, also for a gauge that is read from the states."""
    if not (gauge := _of_states(model, key)):
        return model.cannot_produce(key, time)
    assert model.grid is not None
    if not all(1 <= index <= size for index, size in zip(gauge.cell, model.grid.shape, strict=True)):
        return f"the cell {gauge.cell} is outside the grid of {model.grid.shape}"
    if not model.grid.active.flat[_in_box(model.grid, gauge)]:
        return f"the cell {gauge.cell} is inactive"
    if model.unit(key).casefold() not in PASCALS:
        return f"its unit must be bar, psi, Pa, kPa or MPa, and the simulator says {model.unit(key)!r}"
    states = model.states
    if states is not None and not ("pressure" in states and states & {"fluid_density", *DENSITIES}):
        return f"the simulator must give the state `pressure`, and {NEEDED}"
    return model.cannot_produce(None, time)


def _of_states(model: Model, key: str) -> Gauge | None:
    return None if model.answers_gauges or model.grid is None else Gauge.parse(key)


def _in_box(grid: Grid, gauge: Gauge) -> int:
    return int(np.ravel_multi_index([index - 1 for index in gauge.cell[::-1]], grid.active.shape))


def gauges_of_states(model: Model, keys: Iterable[str]) -> dict[str, tuple[int, float, float]]:
    """As `Request.from_states` holds them."""
    found, grid = {}, model.grid
    for key in keys:
        if grid and (gauge := _of_states(model, key)):
            cell = int(np.count_nonzero(grid.active.ravel()[: _in_box(grid, gauge)]))
            below = float(gauge.depth * grid.metres_per_unit - grid.centres[cell, 2])
            found[key] = cell, below, PASCALS[model.unit(key).casefold()]
    return found


def asked(request: Request) -> Request:
    """What the simulator is asked for: the states at those gauges' times, in place of their series."""
    if not request.from_states:
        return request
    times = np.concatenate([request.state_times, *(request.series[key] for key in request.from_states)])
    series = {key: at for key, at in request.series.items() if key not in request.from_states}
    return Request(series, np.unique(times))


def answered(request: Request, result: Result) -> Result:
    """From a whole answer to `asked(request)`, one to the request itself."""
    times, series = asked(request).state_times, dict(result.series)
    states = {name: np.asarray(state) for name, state in result.states.items()}
    for key, (cell, below, pascals) in request.from_states.items():
        if result.active is not None and not result.active[cell]:
            raise SimulationError(f"the cell of {key} is inactive in this run", retry=False)
        rows = np.searchsorted(times, request.series[key])
        own = {name: np.broadcast_to(state[..., cell], len(times))[rows] for name, state in states.items()}
        if "pressure" not in own or np.isnan(density := _density(own)).any():
            raise SimulationError(f"{key} needs the state `pressure`, and {NEEDED}", retry=False)
        series[key] = Series(request.series[key], (own["pressure"] + density * GRAVITY * below) / pascals)
    surveyed = np.isin(times, request.state_times)
    kept = {name: state[surveyed] if state.ndim == 2 else state for name, state in states.items()}
    return replace(result, series=series, states=kept)


def _density(states: Mapping[str, Array]) -> Array:
    """That of the phase that fills most of the pores, since a trapped one adds no weight. NaN if unknown."""
    if "fluid_density" in states:
        return states["fluid_density"]
    none, stated = np.zeros(len(states["pressure"])), [name for name in DENSITIES if name in states]
    if not states.keys() & {"water_saturation", "gas_saturation"}:
        return states[stated[0]] if len(stated) == 1 else none + np.nan
    water, gas = states.get("water_saturation", none), states.get("gas_saturation", none)
    densities = [states.get(name, none + np.nan) for name in DENSITIES]
    return np.choose(np.argmax([1 - water - gas, water, gas], axis=0), densities)
