"""From the members' forecast series to percentiles."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from seismatch.analysis.labels import distinct, natural, well_of
from seismatch.api import Array, Series, format_time
from seismatch.store.results import sample
from seismatch.study.statistics import PERCENTILES

MOST_LINES = 12
NO_SERIES = "it returned no series; a forecast requests no dates, so the simulator must report its own"
MemberSeries = Mapping[int, Mapping[str, Series]]


@dataclass(frozen=True, eq=False)
class ForecastSeries:
    """One key, at the times that all members report."""

    times: Array
    values: Array
    """(members, times), NaN where a member has no value."""
    unit: str

    @cached_property
    def counts(self) -> Array:
        return np.isfinite(self.values).sum(axis=0)

    @cached_property
    def percentiles(self) -> Array:
        """The rows P10, P50 and P90, rising."""
        percentile = np.nanpercentile if np.isnan(self.values).any() else np.percentile
        return percentile(self.values, PERCENTILES, axis=0)


def short_runs(series: MemberSeries) -> dict[int, str]:
    """Members that stop before a time at which several others do, and would cut the forecast short."""
    ends = {
        member: max((each.times.max() for each in keys.values() if len(each.times)), default=None)
        for member, keys in series.items()
    }
    counts = Counter(end for end in ends.values() if end is not None)
    usual = max((end for end, count in counts.items() if count >= min(2, max(counts.values()))), default=None)
    return {
        member: NO_SERIES if end is None else f"its output ends early, on {format_time(end)}"
        for member, end in ends.items()
        if end is None or (usual is not None and end < usual)
    }


def lined_up(series: MemberSeries) -> Iterator[tuple[str, Array, Array]]:
    """Each key with its times and values. Nothing is interpolated."""
    for key in dict.fromkeys(key for keys in series.values() for key in keys):
        times = np.unique(
            reduce(np.intersect1d, (keys[key].times for keys in series.values() if key in keys))
        )
        absent = np.full(len(times), np.nan)
        values = np.array([sample(keys[key], times) if key in keys else absent for keys in series.values()])
        values[~np.isfinite(values)] = np.nan
        known = np.isfinite(values).any(axis=0)
        yield key, times[known], values[:, known]


def summary_lines(forecasts: Mapping[str, ForecastSeries]) -> Iterator[tuple[str, ...]]:
    """Key, last date, P10, P50, P90 and unit. Of the keys that name no well, if there are such."""
    keys = nonzero_keys(forecasts)
    for key in ([key for key in keys if ":" not in key] or keys)[:MOST_LINES]:
        each = forecasts[key]
        yield key, format_time(each.times[-1]), *distinct(each.percentiles[:, -1]), each.unit


def nonzero_keys(forecasts: Mapping[str, ForecastSeries]) -> list[str]:
    keys = [key for key, each in forecasts.items() if np.nan_to_num(each.values).any()]
    return sorted(keys, key=lambda key: (":" in key, natural(well_of(key)), natural(key)))
