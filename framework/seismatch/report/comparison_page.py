"""comparison.html."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np

from seismatch.analysis.comparison_table import Line, same_truth
from seismatch.analysis.scores import FIGURES, LOG_SCORE, CommonScores
from seismatch.api import Grid
from seismatch.report.axes import log_axis
from seismatch.report.charts import Chart, counting_axis
from seismatch.report.maps import Atlas, Row
from seismatch.report.pages import write_page
from seismatch.report.parameters import field_maps, moments, scaled
from seismatch.store.study import Study

COLOURS = 8


def write_comparison(
    path: Path,
    studies: Mapping[str, Study],
    columns: Sequence[str],
    lines: Sequence[Line],
    scores: Sequence[CommonScores],
    notes: Sequence[str],
) -> None:
    first = next(iter(studies.values()))
    styles = {label: f"c{index % COLOURS}" for index, label in enumerate(studies)}
    atlas = first.grid and Atlas(first.grid, first.wells, first.grid.active.shape)
    write_page(
        path,
        "comparison.html",
        columns=columns,
        lines=lines,
        notes=notes,
        styles=styles,
        synthetic=list(dict.fromkeys(name for study in studies.values() for name in study.synthetic)),
        links={
            label: quote(os.path.relpath(study.folder.report, path.parent))
            for label, study in studies.items()
            if study.folder.report.exists()
        },
        history=list(_history(studies, scores, styles)),
        atlas=atlas,
        fields=list(_field_rows(studies, first.grid, atlas)) if first.grid and atlas else [],
        differences=list(_differences(studies)),
    )


def _history(
    studies: Mapping[str, Study], scores: Sequence[CommonScores], styles: Mapping[str, str]
) -> Iterator[Chart]:
    def drawn(chart: Chart, histories: Mapping[str, Sequence[float]]) -> Chart:
        for label, values in histories.items():
            chart.line(styles[label], np.arange(len(values)), np.array(values))
            chart.dots(styles[label], np.arange(len(values)), np.array(values))
        return chart

    for each in scores:
        for figure, kind in FIGURES.items():
            if histories := getattr(each, kind):
                chart = Chart(each.title, "iteration", figure, "", "", figure, counting_axis, log_axis)
                if figure != LOG_SCORE:
                    chart.level("target", 0.5, 2)
                yield drawn(chart, histories)
    errors: dict[str, dict[str, list[float]]] = {}
    for label, study in studies.items():
        for iteration in range(study.iterations):
            for name, score in (study.record(iteration)["truth"] or {}).items():
                if name in study.fields:
                    errors.setdefault(name, {}).setdefault(label, []).append(score["rmse"])
    for name, histories in errors.items():
        unit, note = "prior standard deviations", "error against the truth"
        yield drawn(Chart(name, "iteration", "error", "", unit, note, counting_axis), histories)


def _field_rows(studies: Mapping[str, Study], grid: Grid, atlas: Atlas) -> Iterator[Row]:
    first = next(iter(studies.values()))
    for name in first.fields:
        about = first.parameters[name]
        log = about["logarithmic"]
        alike = {
            label: study
            for label, study in studies.items()
            if name in study.fields and study.grid and np.array_equal(study.grid.active, grid.active)
        }
        means = {label: moments(study.field(name), log)[0] for label, study in alike.items()}
        truth = first.truth(name)
        if truth is not None and all(same_truth(first, study, name) for study in alike.values()):
            means = {"(truth)": scaled(truth, log), **means}
        if not about["constant"]:
            yield Row(name, *field_maps(grid, atlas, means, about["unit"], log))


def _differences(studies: Mapping[str, Study]) -> Iterator[list[object]]:
    prints = [study.manifest["fingerprint"] for study in studies.values()]
    for key in sorted({key for each in prints for key in each}):
        values = [each.get(key, "–") for each in prints]
        if values.count(values[0]) < len(values):
            yield [key, *(str(value)[:8] if "(content)" in key else value for value in values)]
