"""Maps of fields and histograms of scalars, prior beside posterior."""

from collections.abc import Iterator, Mapping

import numpy as np

from seismatch.analysis.labels import distinct
from seismatch.api import Array, Grid
from seismatch.report.axes import linear_axis, log_axis, widened
from seismatch.report.charts import Chart
from seismatch.report.maps import Atlas, Map, Row
from seismatch.store.study import Study

BINS = 24
MOST_SCALARS = 120
Stages = Mapping[str, int]
"""The iteration of the `prior` and, once there is one, of the `posterior`."""


def field_rows(study: Study, grid: Grid, atlas: Atlas, stages: Stages) -> Iterator[Row]:
    for name in study.fields:
        about = study.parameters[name]
        if about["constant"] or study.facies_names(name):
            continue
        log, unit = about["logarithmic"], about["unit"]
        means, spreads = {}, {}
        for stage, iteration in stages.items():
            mean, spread = moments(study.field(name, iteration), log)
            means[f"{stage.title()} mean"], spreads[f"{stage.title()} spread"] = mean, spread
        if (truth := study.truth(name)) is not None:
            means["Truth"] = scaled(truth, log)
        maps, note = field_maps(grid, atlas, means, unit, log)
        spread_unit = "standard deviation" + (" of log₁₀" if log else f" ({unit})" * bool(unit))
        yield Row(name, maps + field_maps(grid, atlas, spreads, spread_unit, colours="spread")[0], note)


def field_maps(
    grid: Grid,
    atlas: Atlas,
    values: Mapping[str, Array],
    unit: str,
    log: bool = False,
    colours: str = "value",
) -> tuple[list[Map], str]:
    """Also a note on what they show. A field of one layer ignores the slider."""
    boxes = {title: grid.box(each) for title, each in values.items()}
    layers = np.flatnonzero(np.isfinite(list(boxes.values())).any(axis=(0, 2, 3)))
    notes = ["geometric means"] * log
    if len(layers) == 1 and atlas.layers:
        boxes = {title: box[layers] for title, box in boxes.items()}
        notes.insert(0, f"layer {layers[0] + 1}")
    return atlas.draw(boxes, colours, unit, log), "; ".join(notes)


def scalar_charts(study: Study, stages: Stages, spread_left: Mapping[str, float]) -> tuple[list[Chart], int]:
    """Of the scalars that narrowed most, and how many are left out."""
    values = {stage: study.scalars(iteration) for stage, iteration in stages.items()}
    names = [name for name in values["prior"] if name in spread_left]
    shown = sorted(names, key=spread_left.__getitem__)[:MOST_SCALARS]
    charts = [
        _histogram(study, name, {stage: each[name] for stage, each in values.items()}) for name in shown
    ]
    return charts, len(names) - len(shown)


def _histogram(study: Study, name: str, samples: Mapping[str, Array]) -> Chart:
    about, truth = study.parameters[name], study.truth(name)
    pooled = np.concatenate(list(samples.values()))
    log = about["logarithmic"] and pooled.min() > 0
    ends = widened(pooled.min(), pooled.max())
    edges = (np.geomspace if log else np.linspace)(*ends, BINS + 1)
    note = "P10 {}, P90 {}".format(*distinct(np.percentile(list(samples.values())[-1], (10, 90))))
    chart = Chart(name, name, "members", about["unit"], "%", note, log_axis if log else linear_axis)
    tallest = 0.0
    for style, values in samples.items():
        shares = 100 * np.histogram(values, edges)[0] / len(values)
        chart.area(f"outlined {style}", np.repeat(edges, 2), np.r_[0, np.repeat(shares, 2), 0])
        tallest = max(tallest, shares.max())
    if truth is not None:
        chart.line("truth", np.full(2, truth), np.array([0, tallest]))
    return chart


def moments(members: Array, log: bool) -> tuple[Array, Array]:
    """Mean and standard deviation, with no copy of the whole ensemble."""
    zero = np.zeros(members.shape[1])
    mean = sum((scaled(row, log) for row in members), zero) / len(members)
    return mean, np.sqrt(sum(((scaled(row, log) - mean) ** 2 for row in members), zero) / (len(members) - 1))


def scaled(values: Array, log: bool) -> Array:
    return np.log10(np.where(values > 0, values, np.nan)) if log else values
