"""forecast.html."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.analysis.findings import gather
from seismatch.analysis.forecast_series import ForecastSeries, nonzero_keys, summary_lines
from seismatch.analysis.labels import well_of
from seismatch.analysis.verdict import judge
from seismatch.report.axes import seconds, time_axis
from seismatch.report.charts import Chart
from seismatch.report.pages import write_page
from seismatch.report.wells import draw_observed, thinned
from seismatch.store.datasets import WellData
from seismatch.store.study import Study

MOST_CHARTS = 300
MOST_TIMES = 400


def write_forecast(
    path: Path, study: Study, forecasts: Mapping[str, ForecastSeries], about: Mapping[str, Any]
) -> None:
    observed = [study.well_data(name, 0) for name in study.series_names]
    drawn = nonzero_keys(forecasts)[:MOST_CHARTS]
    groups: dict[str, list[Chart]] = {}
    for key in drawn:
        groups.setdefault(well_of(key) if ":" in key else "", []).append(
            _chart(key, forecasts[key], observed, about["history_end"])
        )
    write_page(
        path,
        "forecast.html",
        about=about,
        verdict=judge(gather(study, about["iteration"])),
        finished=study.summary["status"] == "finished",
        synthetic=study.synthetic,
        lines=list(summary_lines(forecasts)),
        groups=groups,
        drawn=len(drawn),
        not_drawn=len(forecasts) - len(drawn),
    )


def _chart(key: str, forecast: ForecastSeries, observed: list[WellData], history_end: str | None) -> Chart:
    chart = Chart(key, "date", key.split(":")[0], "", forecast.unit, x_axis=time_axis)
    shown = thinned(len(forecast.times), MOST_TIMES)
    chart.fan("posterior", seconds(forecast.times[shown]), forecast.percentiles[:, shown])
    if history_end:
        heights = np.array([forecast.percentiles.min(), forecast.percentiles.max()])
        chart.line("prior", seconds(np.full(2, np.datetime64(history_end))), heights)
    for data in observed:
        rows = np.flatnonzero(data.keys == key)
        rows = rows[thinned(len(rows))]
        draw_observed(chart, seconds(data.times[rows]), data, rows)
    return chart
