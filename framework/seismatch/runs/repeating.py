"""Whether the simulator still gives a stored result, allowing for one that is not exactly repeatable."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from seismatch.api import Array, Request, Result
from seismatch.store.results import sample

SHARE_OF_SPREAD = 0.01  # Of the distance between two members. A smaller change moves no ensemble.
ROUNDING = 1e-5  # Relative, and well above that of single precision.
SCATTERS = 4.0  # Times the largest difference among the repeats.
MOST_REPEATS = 4


def changed_quantity(
    stored: Result, other: Result | None, repeat: Result, again: Callable[[], Result | None], request: Request
) -> str | None:
    """The key or state that differs most between `stored` and its `repeat`, or None if they agree.

    `other` is another member's result. `again` repeats the run once more, or gives None if that fails. It is
    called only where the first repeat differs, to measure how much the simulator scatters by itself.
    """
    before = _quantities(stored, stored, request)
    apart = _distances(before, _quantities(other, stored, request)) if other else {}
    tolerances = {
        name: max(SHARE_OF_SPREAD * apart.get(name, 0), ROUNDING * _size(values), 1e-30)
        for name, values in before.items()
    }

    def worst(first: dict[str, Array], second: dict[str, Array]) -> tuple[float, str]:
        ratios = ((distance / tolerances[name], name) for name, distance in _distances(first, second).items())
        return max(ratios, default=(0.0, ""))

    repeats, scatter = [_quantities(repeat, stored, request)], 0.0
    while True:
        distance, name = min(worst(before, each) for each in repeats)
        if distance <= max(1, SCATTERS * scatter):
            return None
        is_exact = len(repeats) > 1 and scatter == 0
        if is_exact or len(repeats) == MOST_REPEATS or (result := again()) is None:
            return name
        repeats.append(_quantities(result, stored, request))
        scatter = max(worst(first, second)[0] for first, second in combinations(repeats, 2))


def _quantities(result: Result, stored: Result, request: Request) -> dict[str, Array]:
    """What was requested, or else all that `stored` holds."""
    wanted = {key: times for key, times in request.series.items() if len(times)}
    if not wanted and not len(request.state_times):
        wanted = {key: series.times for key, series in stored.series.items()}
    series = {key: sample(result.series[key], at) for key, at in wanted.items() if key in result.series}
    active = True if result.active is None else result.active
    states = {name: np.where(active, state, np.nan) for name, state in result.states.items()}
    return series | {f"the state {name}": state for name, state in states.items() if name in stored.states}


def _distances(first: dict[str, Array], second: dict[str, Array]) -> dict[str, float]:
    return {name: _size(values - second[name]) for name, values in first.items() if name in second}


def _size(values: Array) -> float:
    known = values[np.isfinite(values)].astype(float)
    return float(np.sqrt(np.mean(known**2))) if known.size else 0.0
