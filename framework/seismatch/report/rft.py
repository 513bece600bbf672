"""RFT pressures against depth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from seismatch.api import Array, Gauge, Grid
from seismatch.report.axes import Axis, linear_axis
from seismatch.report.charts import Chart
from seismatch.store.datasets import WellData

MOST_DATES = 3  # A point that is measured more often is a permanent gauge, and is plotted over time.
LONGEST_PAUSE = np.timedelta64(7, "D")  # Within one run of the tool.


def gauge_depths(keys: Array, grid: Grid | None) -> Array:
    """Of each datum that belongs in such a plot, in the model's unit. NaN for the others."""
    distinct, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    depths = np.full(len(distinct), np.nan)
    centres = grid.box(grid.centres[:, 2] / grid.metres_per_unit) if grid else np.empty((0, 0, 0))
    for row in np.flatnonzero(counts <= MOST_DATES):
        if gauge := Gauge.parse(distinct[row]):
            depths[row] = gauge.depth
        elif of_cell := Gauge.parse(f"{distinct[row]}@0"):
            i, j, k = of_cell.cell
            depths[row] = next(centres[k - 1 : k, j - 1 : j, i - 1 : i].flat, np.nan)
    return depths[inverse]


def profiles(data: WellData, depths: Array) -> Iterator[tuple[str, str, Array]]:
    """Well, title and rows of each run of the tool."""
    placed = np.flatnonzero(np.isfinite(depths))
    placed = placed[np.argsort(data.times[placed], kind="stable")]
    wells = np.array([key.split(":")[1] for key in data.keys[placed]])
    for well in np.unique(wells).tolist():
        own = placed[wells == well]
        for rows in np.split(own, np.flatnonzero(np.diff(data.times[own]) > LONGEST_PAUSE) + 1):
            days = np.unique(data.times[rows[[0, -1]]].astype("datetime64[D]"))
            yield well, f"RFT:{well}, {' to '.join(map(str, days))}", rows[np.argsort(depths[rows])]


def draw_profile(
    chart: Chart, depths: Array, percentiles: dict[str, Array], data: WellData, rows: Array
) -> None:
    """Points are not joined, since a barrier may lie between two. `percentiles` are by stage, (3, rows)."""
    chart.y_axis = _downwards
    for style, (low, middle, high) in percentiles.items():
        chart.spans(f"range {style}", low, high, depths)
        chart.dots(style, middle, depths)
    observed, error, withheld = data.observed[rows], data.error[rows], data.withheld[rows]
    for style, chosen in (("observed", ~withheld), ("withheld", withheld)):
        style += " dense" * (len(rows) > 40)
        chart.spans(style, (observed - error)[chosen], (observed + error)[chosen], depths[chosen])
        chart.dots(style, observed[chosen], depths[chosen])


def _downwards(low: float, high: float) -> Axis:
    margin = max((high - low) / 20, 2.0)
    axis = linear_axis(low - margin, high + margin, whole=True)
    return replace(axis, low=axis.high, high=axis.low)
