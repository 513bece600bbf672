"""Fan plots of well data, prior and posterior."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from seismatch.analysis.labels import natural, number, well_of
from seismatch.api import Array, Grid
from seismatch.report.axes import Axis, seconds, time_axis
from seismatch.report.charts import Chart
from seismatch.report.rft import draw_profile, gauge_depths, profiles
from seismatch.store.datasets import WellData

PERCENTILES = (10, 50, 90)
MOST_CHARTS = 160
MOST_POINTS = 150
LONGEST_TICK = 14


@dataclass(frozen=True)
class Well:
    name: str
    mismatch: float
    charts: list[Chart]


@dataclass(frozen=True)
class WellPlots:
    wells: list[Well]
    """The worst fitted first."""
    left_out: int

    @property
    def charts(self) -> list[Chart]:
        return [chart for well in sorted(self.wells, key=lambda w: natural(w.name)) for chart in well.charts]


def thinned(count: int, most: int = MOST_POINTS) -> Array:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def well_plots(prior: WellData, posterior: WellData | None, grid: Grid | None = None) -> WellPlots:
    last, depths = posterior or prior, gauge_depths(prior.keys, grid)
    length = "ft" if grid and grid.metres_per_unit != 1 else "m" * bool(grid)
    squares = np.mean(((last.predicted - last.observed) / last.error) ** 2, axis=0)

    def score(rows: Array) -> float:
        """The mismatch of these data, or their withheld score if none is assimilated."""
        kinds = (~last.withheld[rows], ~last.set_aside[rows], np.ones(len(rows), bool))
        return float(squares[rows][next(kind for kind in kinds if kind.any())].mean())

    groups = sorted(
        [*_groups(last.keys, np.isnan(depths)), *profiles(last, depths)], key=lambda group: -score(group[2])
    )
    by_well: dict[str, list[tuple[str, Array]]] = {}
    for well, title, rows in groups[:MOST_CHARTS]:
        by_well.setdefault(well, []).append((title, rows))
    wells = [
        Well(
            well,
            score(np.concatenate([rows for _, rows in found])),
            [
                _chart(title, rows, prior, posterior, score(rows), (depths, length))
                for title, rows in sorted(found, key=lambda each: natural(each[0]))
            ],
        )
        for well, found in by_well.items()
    ]
    return WellPlots(sorted(wells, key=lambda well: -well.mismatch), len(groups[MOST_CHARTS:]))


def _groups(keys: Array, wanted: Array) -> Iterator[tuple[str, str, Array]]:
    """Well, title and rows of each chart. Keys with one datum share a chart with their like."""
    lone: dict[str, list[int]] = {}
    for key, start, count in zip(*np.unique(keys, return_index=True, return_counts=True), strict=True):
        if not wanted[start]:
            continue
        if count > 1:
            yield well_of(key), str(key), np.arange(start, start + count)
        else:
            stem = key.rpartition(":")[0] or key.rstrip("0123456789") or "data"
            lone.setdefault(stem, []).append(start)
    for stem, rows in lone.items():
        title = stem if len(rows) > 1 else str(keys[rows[0]])
        yield well_of(title), title, np.array(sorted(rows, key=lambda row: natural(str(keys[row]))))


def _chart(
    title: str,
    rows: Array,
    prior: WellData,
    posterior: WellData | None,
    mismatch: float,
    depths: tuple[Array, str],
) -> Chart:
    """`depths` has that of each datum that is plotted against it, and their unit."""
    shown = rows[thinned(len(rows))]
    keys, kind = prior.keys[shown], "withheld score" if prior.withheld[rows].all() else "mismatch"
    note = "set aside" if prior.set_aside[rows].all() else f"{kind} {number(mismatch)}"
    note += f", {len(shown)} of {len(rows):,} data drawn" * (len(shown) < len(rows))
    stages = {"prior": prior, "posterior": posterior} if posterior else {"prior": prior}
    fans = {
        style: np.percentile(data.predicted[:, shown], PERCENTILES, axis=0) for style, data in stages.items()
    }
    if np.isfinite(depths[0][shown]).all():
        chart = Chart(title, "pressure", "depth", prior.units[keys[0]], depths[1], note)
        draw_profile(chart, depths[0][shown], fans, prior, shown)
        return chart
    chart = Chart(title, "date", title.split(":")[0], "", prior.units[keys[0]], note, time_axis)
    x, over_time = seconds(prior.times[shown]), keys[0] == keys[-1]
    if not over_time:
        names = [key.removeprefix(f"{title}:") for key in keys]
        x, chart.x_label, chart.x_axis = np.arange(len(shown)), "key", partial(_named_axis, names)
    for style, percentiles in fans.items():
        chart.fan(style, x, percentiles, over_time or len(x) > 24)
    draw_observed(chart, x, prior, shown)
    return chart


def draw_observed(chart: Chart, x: Array, data: WellData, rows: Array) -> None:
    observed, error, withheld = data.observed[rows], data.error[rows], data.withheld[rows]
    for style, chosen in (("observed", ~withheld), ("withheld", withheld)):
        style += " dense" * (len(x) > 40)
        chart.bars(style, x[chosen], (observed - error)[chosen], (observed + error)[chosen])
        chart.dots(style, x[chosen], observed[chosen])


def _named_axis(names: list[str], low: float, high: float) -> Axis:
    labels = [name if len(name) <= LONGEST_TICK else name[: LONGEST_TICK - 1] + "…" for name in names]
    room = 44 // (max(map(len, labels)) + 2)
    return Axis(low - 0.4, high + 0.4, list(enumerate(labels))[:: -(-len(labels) // room)])
