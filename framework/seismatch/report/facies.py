"""Histograms of fields, and the probabilities and proportions of facies."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from seismatch.analysis.cell_statistics import facies_probabilities
from seismatch.api import Array, Grid
from seismatch.report.axes import linear_axis, log_axis, widened
from seismatch.report.charts import Chart
from seismatch.report.maps import Atlas, Row
from seismatch.report.parameters import Stages, field_maps
from seismatch.store.study import Study

BINS = 40
MOST_VALUES = 200_000  # Of one field in one ensemble.


def facies_plots(study: Study, grid: Grid, atlas: Atlas, stages: Stages) -> dict[str, Any]:
    facies = [name for name in study.fields if study.facies_names(name)]
    inputs = [name for name in study.fields if study.parameters[name]["simulated"] and name not in facies]
    return {
        "field_histograms": [_histogram(study, name, stages) for name in inputs],
        "facies": [
            {
                "name": name,
                "maps": list(_probability_rows(study, name, grid, atlas, stages)),
                "head": ["share of the cells", *stages, *["truth"] * (study.truth(name) is not None)],
                "rows": list(_proportion_rows(study, name, stages)),
            }
            for name in facies
        ],
    }


def _probability_rows(study: Study, name: str, grid: Grid, atlas: Atlas, stages: Stages) -> Iterator[Row]:
    names = study.facies_names(name)
    shares = {
        stage.title(): facies_probabilities(study.field(name, at), names) for stage, at in stages.items()
    }
    if (truth := study.truth(name)) is not None:
        shares["Truth"] = facies_probabilities(truth[None], names)
    for facies in names.values():
        values = {title: each[facies] for title, each in shares.items()}
        yield Row(facies, *field_maps(grid, atlas, values, "probability", colours="spread"))


def _proportion_rows(study: Study, name: str, stages: Stages) -> Iterator[list[str]]:
    """The members' mean, with the lowest and the highest."""
    ensembles, truth = [study.field(name, at) for at in stages.values()], study.truth(name)

    def row(label: str, wanted: Array | int) -> list[str]:
        shares = [100 * np.sum(each == wanted, axis=1) / study.size(name) for each in ensembles]
        return [label, *(f"{each.mean():.1f} % ({each.min():.0f} to {each.max():.0f})" for each in shares)]

    for number, facies in study.facies_names(name).items():
        true = [] if truth is None else [f"{100 * np.sum(truth == number) / study.size(name):.1f} %"]
        yield row(facies, number) + true
    if truth is not None:
        yield [*row("with the true facies", truth), ""]


def _histogram(study: Study, name: str, stages: Stages) -> Chart:
    """Over all cells and members."""
    about = study.parameters[name]
    samples: Mapping[str, Array] = {stage: _sample(study.field(name, at)) for stage, at in stages.items()}
    if (truth := study.truth(name)) is not None:
        samples = {**samples, "truth": _sample(truth[None])}
    pooled = np.concatenate(list(samples.values()))
    log = about["logarithmic"] and pooled.max() > 0
    shown = pooled[pooled > 0] if log else pooled
    edges = (np.geomspace if log else np.linspace)(*widened(shown.min(), shown.max()), BINS + 1)
    note = "zeros are in the first bin" * (len(shown) < len(pooled))
    chart = Chart(name, name, "cells", about["unit"], "%", note, log_axis if log else linear_axis)
    for style, values in samples.items():
        shares = 100 * np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0] / len(values)
        outline = np.repeat(edges, 2), np.r_[0, np.repeat(shares, 2), 0]
        chart.line(style, *outline) if style == "truth" else chart.area(f"outlined {style}", *outline)
    return chart


def _sample(members: Array) -> Array:
    cells = np.flatnonzero(np.isfinite(members[0]))
    chosen = np.random.default_rng(0).permutation(cells)[: max(1, MOST_VALUES // len(members))]
    return members[:, chosen].ravel().astype(float)
