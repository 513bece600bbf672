"""forecast.html."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import format_time
from seismatch.report.axes import distinct, seconds, time_axis
from seismatch.report.charts import Chart
from seismatch.report.findings import gather
from seismatch.report.pages import write_page
from seismatch.report.verdict import judge
from seismatch.report.wells import draw_observed, natural, thinned, well_of
from seismatch.store.datasets import WellData
from seismatch.store.study import Study
from seismatch.study.outlooks import Outlook

MOST_LINES = 12
MOST_CHARTS = 300
MOST_TIMES = 400


def write_forecast(
    path: Path, study: Study, outlooks: Mapping[str, Outlook], about: Mapping[str, Any]
) -> None:
    observed = [study.well_data(name, 0) for name in study.series_names]
    drawn = _telling(outlooks)[:MOST_CHARTS]
    groups: dict[str, list[Chart]] = {}
    for key in drawn:
        groups.setdefault(well_of(key) if ":" in key else "", []).append(
            _chart(key, outlooks[key], observed, about["history_end"])
        )
    write_page(
        path,
        "forecast.html",
        about=about,
        verdict=judge(gather(study, about["iteration"])),
        finished=study.summary["status"] == "finished",
        synthetic=study.synthetic,
        lines=list(summary_lines(outlooks)),
        groups=groups,
        drawn=len(drawn),
        not_drawn=len(outlooks) - len(drawn),
    )


def summary_lines(outlooks: Mapping[str, Outlook]) -> Iterator[tuple[str, ...]]:
    """Key, last date, P10, P50, P90 and unit. Of the keys that name no well, if there are such."""
    keys = _telling(outlooks)
    for key in ([key for key in keys if ":" not in key] or keys)[:MOST_LINES]:
        each = outlooks[key]
        yield key, format_time(each.times[-1]), *distinct(each.percentiles[:, -1]), each.unit


def _telling(outlooks: Mapping[str, Outlook]) -> list[str]:
    keys = [key for key, each in outlooks.items() if np.nan_to_num(each.values).any()]
    return sorted(keys, key=lambda key: (":" in key, natural(well_of(key)), natural(key)))


def _chart(key: str, outlook: Outlook, observed: list[WellData], history_end: str | None) -> Chart:
    chart = Chart(key, "date", key.split(":")[0], "", outlook.unit, x_axis=time_axis)
    shown = thinned(len(outlook.times), MOST_TIMES)
    chart.fan("posterior", seconds(outlook.times[shown]), outlook.percentiles[:, shown])
    if history_end:
        heights = np.array([outlook.percentiles.min(), outlook.percentiles.max()])
        chart.line("prior", seconds(np.full(2, np.datetime64(history_end))), heights)
    for data in observed:
        rows = np.flatnonzero(data.keys == key)
        rows = rows[thinned(len(rows))]
        draw_observed(chart, seconds(data.times[rows]), data, rows)
    return chart
