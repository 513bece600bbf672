"""Maps of fields and histograms of scalars, prior beside posterior."""

from collections.abc import Iterator, Mapping

import numpy as np

from seismatch.api import Array, Grid
from seismatch.report.axes import linear_axis, log_axis, number, widened
from seismatch.report.charts import Chart
from seismatch.report.maps import Atlas, Row
from seismatch.store.study import Study

BINS = 24
MOST_SCALARS = 120
Stages = Mapping[str, int]
"""The iteration of the `prior` and, once there is one, of the `posterior`."""


def field_rows(study: Study, grid: Grid, atlas: Atlas, stages: Stages) -> Iterator[Row]:
    for name in study.fields:
        about = study.parameters[name]
        if about["constant"]:
            continue
        log, unit = about["logarithmic"], about["unit"]
        means, spreads = {}, {}
        for stage, iteration in stages.items():
            values = _scaled(study.field(name, iteration), log)
            means[f"{stage.title()} mean"] = values.mean(axis=0)
            spreads[f"{stage.title()} spread"] = values.std(axis=0, ddof=1)
        if (truth := study.truth(name)) is not None:
            means["Truth"] = _scaled(truth, log)
        layers = np.flatnonzero(np.isfinite(grid.box(means["Prior mean"])).any(axis=(1, 2)))
        chosen = layers if len(layers) == 1 else slice(None)
        maps = atlas.draw({title: grid.box(v)[chosen] for title, v in means.items()}, "value", unit, log)
        maps += atlas.draw(
            {title: grid.box(v)[chosen] for title, v in spreads.items()},
            "spread",
            "standard deviation" + (" of log₁₀" if log else f" ({unit})" * bool(unit)),
        )
        notes = [f"layer {layers[0] + 1}"] if len(layers) == 1 and atlas.layers else []
        yield Row(name, maps, "; ".join(notes + ["geometric means"] * log))


def scalar_charts(study: Study, stages: Stages, spread_left: Mapping[str, float]) -> tuple[list[Chart], int]:
    """Of the scalars that narrowed most, and how many are left out."""
    values = {stage: study.scalars(iteration) for stage, iteration in stages.items()}
    names = [name for name in values["prior"] if name in spread_left]
    shown = set(sorted(names, key=spread_left.__getitem__)[:MOST_SCALARS])
    charts = [
        _histogram(study, name, {stage: each[name] for stage, each in values.items()})
        for name in names
        if name in shown
    ]
    return charts, len(names) - len(shown)


def _histogram(study: Study, name: str, samples: Mapping[str, Array]) -> Chart:
    about, truth = study.parameters[name], study.truth(name)
    pooled = np.concatenate(list(samples.values()))
    log = about["logarithmic"] and pooled.min() > 0
    ends = widened(pooled.min(), pooled.max())
    edges = (np.geomspace if log else np.linspace)(*ends, BINS + 1)
    low, middle, high = np.percentile(list(samples.values())[-1], (10, 50, 90))
    # Enough digits to tell the three apart.
    digits = int(np.clip(np.log10(abs(middle) / (high - low) + 1) + 2.5, 3, 9)) if high > low else 3
    note = "P10, P50, P90: " + "; ".join(number(value, digits) for value in (low, middle, high))
    chart = Chart(name, name, "members", about["unit"], "%", note, log_axis if log else linear_axis)
    tallest = 0.0
    for style, values in samples.items():
        shares = 100 * np.histogram(values, edges)[0] / len(values)
        chart.area(f"outlined {style}", np.repeat(edges, 2), np.r_[0, np.repeat(shares, 2), 0])
        tallest = max(tallest, shares.max())
    if truth is not None:
        chart.line("truth", np.full(2, truth), np.array([0, tallest]))
    return chart


def _scaled(values: Array, log: bool) -> Array:
    return np.log10(np.where(values > 0, values, np.nan)) if log else values
