"""Statistics over the members, in each cell."""

import tempfile
import warnings
from collections.abc import Iterator, Mapping

import numpy as np

from seismatch.api import Array, CellStatistics
from seismatch.store.study import Study
from seismatch.study.statistics import PERCENTILES

STATES = ("pressure", "water_saturation", "gas_saturation")
BLOCK = 8192  # Cells.


def spread_of(members: Array) -> dict[str, Array]:
    """From (members, cells). A member with NaN in a cell does not count there."""
    names = ["mean", "std", *(f"P{percent}" for percent in PERCENTILES)]
    found = np.empty((len(names), members.shape[1]))
    for start in range(0, members.shape[1], BLOCK):
        block = np.sort(np.asarray(members[:, start : start + BLOCK], float), axis=0)
        # NaN sorts last. numpy's own nanpercentile loops over the cells in Python.
        places = np.outer(PERCENTILES, np.maximum(np.isfinite(block).sum(axis=0) - 1, 0)) / 100
        low, high = (np.take_along_axis(block, at(places).astype(int), 0) for at in (np.floor, np.ceil))
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            moments = np.nanmean(block, axis=0), np.nanstd(block, axis=0, ddof=1)
        found[:, start : start + BLOCK] = np.vstack([*moments, low + (high - low) * (places % 1)])
    return dict(zip(names, found, strict=True))


def facies_probabilities(members: Array, names: Mapping[int, str]) -> dict[str, Array]:
    """By facies, the share of the members that have it in each cell. NaN outside the field."""
    outside = np.isnan(members[0])
    return {
        name: np.where(outside, np.nan, np.mean(members == number, axis=0)) for number, name in names.items()
    }


def facies_statistics(members: Array, names: Mapping[int, str]) -> dict[str, Array]:
    shares = facies_probabilities(members, names)
    likeliest = np.array(list(names))[np.argmax(list(shares.values()), axis=0)]
    found = {"most likely": np.where(np.isnan(members[0]), np.nan, likeliest)}
    return found | {f"probability of {name}": share for name, share in shares.items()}


def state_statistics(study: Study, iteration: int) -> Iterator[tuple[np.datetime64, CellStatistics]]:
    """At each survey. The members' states wait in a temporary file, since they may not fit in memory."""
    members = study.members(iteration)
    times = study.state_times(iteration)
    if not len(times) or study.grid is None:
        return
    names = [name for name in STATES if name in study.simulation(members[0], iteration, states=True).states]
    if not names:
        return
    with tempfile.TemporaryFile() as file:
        states = np.memmap(
            file, np.float32, "w+", shape=(len(times), len(names), len(members), study.grid.size)
        )
        for row, member in enumerate(members):
            result = study.simulation(member, iteration, states=True)
            active = True if result.active is None else result.active
            for number, name in enumerate(names):
                states[:, number, row] = np.where(active, result.states[name], np.nan)
        for time, at_time in zip(times, states, strict=True):
            yield time, {name: spread_of(values) for name, values in zip(names, at_time, strict=True)}
