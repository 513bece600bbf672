"""One simulation's result: checked against the request, written, and read back."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seismatch.api import Array, Request, Result, Series, SimulationError, format_time
from seismatch.data.gauges import answered, asked
from seismatch.store.files import read_arrays, write_arrays

STATE, MADE = "state/", "made/"


class OutputFault(NamedTuple):
    text: str
    absent: bool
    """Output that is absent may have been cut short by the machine. A NaN would come again."""


class IncompleteOutputError(SimulationError):
    """A result that does not answer the request."""

    def __init__(self, faults: Sequence[OutputFault]) -> None:
        more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
        super().__init__(faults[0].text + more, retry=faults[0].absent)
        self.faults = [fault.text for fault in faults]


def faults_of(result: Result, request: Request, cells: int) -> list[OutputFault]:
    """Everything requested that the result lacks, or holds as NaN or infinity."""
    faults = []
    for key, times in request.series.items():
        if key not in result.series:
            faults.append(OutputFault(f"the output has no {key}", True))
            continue
        found, values = _look_up(result.series[key], times)
        faults += [
            OutputFault(f"the output has no {key} on {format_time(time)}", True) for time in times[~found]
        ]
        bad = found & ~np.isfinite(values)
        faults += [
            OutputFault(f"{key} is {v} on {format_time(t)}", False)
            for t, v in zip(times[bad], values[bad], strict=True)
        ]
    for name, values in result.made.items():
        if np.shape(values) != (cells,) or not (np.abs(values) <= np.finfo(np.float32).max).all():
            faults.append(
                OutputFault(f"the field {name} that the run made lacks a value in some cells", False)
            )
    if len(request.state_times):
        found_in_states = _state_faults(result, len(request.state_times), cells)
        faults += [OutputFault(text, not result.states) for text in found_in_states]
    return faults


def sample(series: Series, times: Array) -> Array:
    """The values at exactly these times, NaN where there is none."""
    return _look_up(series, times)[1]


def write_result(
    path: Path, result: Result, request: Request, cells: int, about: Mapping[str, Any], durable: bool = True
) -> None:
    """Raises SimulationError, and writes nothing, unless the result answers the request in full."""
    if not isinstance(result, Result):
        raise SimulationError(f"the simulator returned {type(result).__name__}, not a Result", retry=False)
    if faults := faults_of(result, asked(request), cells):
        raise IncompleteOutputError(faults)
    if request.from_states:
        result = answered(request, result)
    series = [_as_arrays(series) for series in result.series.values()]
    arrays = {
        "lengths": np.array([len(times) for times, _ in series], int),
        "times": np.concatenate([np.array([], "datetime64[s]"), *(times for times, _ in series)]),
        "values": np.concatenate([np.array([]), *(values for _, values in series)]),
        "state_times": request.state_times,
    }
    if len(request.state_times):
        arrays |= {STATE + name: np.asarray(state, np.float32) for name, state in result.states.items()}
        if result.active is not None:
            arrays["active"] = np.asarray(result.active, bool)
    arrays |= {MADE + name: np.asarray(values, np.float32) for name, values in result.made.items()}
    write_arrays(path, arrays, {**about, "keys": list(result.series)}, durable)


def read_result(path: Path, state_times: Array | None = None) -> Result:
    """With the states at these times, if given and all stored."""
    wants_states = state_times is not None and len(state_times) > 0
    arrays, about = read_arrays(path, None if wants_states else ("lengths", "times", "values"))
    ends = np.cumsum(arrays["lengths"])
    series = {
        key: Series(arrays["times"][end - length : end], arrays["values"][end - length : end])
        for key, length, end in zip(about["keys"], arrays["lengths"], ends, strict=True)
    }
    if state_times is None or not wants_states or not np.isin(state_times, arrays["state_times"]).all():
        return Result(series)
    rows = np.searchsorted(arrays["state_times"], state_times)
    states = {
        name.removeprefix(STATE): state[rows] if state.ndim == 2 else state
        for name, state in arrays.items()
        if name.startswith(STATE)
    }
    return Result(series, states, arrays.get("active"))


def read_made(path: Path, names: Sequence[str]) -> dict[str, Array]:
    """Those of these fields that the run made."""
    arrays = read_arrays(path, [MADE + name for name in names])[0]
    return {name.removeprefix(MADE): values for name, values in arrays.items()}


def _as_arrays(series: Series) -> tuple[Array, Array]:
    times, values = np.asarray(series[0], "datetime64[s]"), np.asarray(series[1], float)
    if times.ndim != 1 or times.shape != values.shape:
        raise SimulationError(f"a series has {times.size} times and {values.size} values", retry=False)
    return times, values


def _look_up(series: Series, wanted: Array) -> tuple[Array, Array]:
    times, values = _as_arrays(series)
    if not len(times):
        return np.zeros(len(wanted), bool), np.full(len(wanted), np.nan)
    order = np.argsort(times, kind="stable")
    nearest = order[np.searchsorted(times, wanted, sorter=order).clip(max=len(times) - 1)]
    found = times[nearest] == wanted
    return found, np.where(found, values[nearest], np.nan)


def _state_faults(result: Result, times: int, cells: int) -> list[str]:
    if not result.states:
        return ["the output has no cell states"]
    active = np.ones(cells, bool) if result.active is None else np.asarray(result.active, bool)
    if active.shape != (cells,) or not active.any():
        return [f"the mask of active cells must have {cells} values, some of them true"]
    faults = []
    for name, state in result.states.items():
        if np.shape(state) not in ((cells,), (times, cells)):
            faults.append(f"state {name} has shape {np.shape(state)}, not ({cells},) or ({times}, {cells})")
        elif bad := np.count_nonzero(~(np.abs(state) <= np.finfo(np.float32).max) & active):
            faults.append(f"state {name} has {bad} values that are NaN or infinite")
    return faults
