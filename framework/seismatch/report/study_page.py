"""report.html."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from seismatch.analysis.advice import advise
from seismatch.analysis.findings import gather, pooled
from seismatch.analysis.placed_surveys import PlacedSurveys
from seismatch.analysis.verdict import PARTS, Findings, fitting_limit, judge
from seismatch.api import Grid
from seismatch.report import seismic
from seismatch.report.axes import log_axis
from seismatch.report.charts import Chart, counting_axis
from seismatch.report.facies import facies_plots
from seismatch.report.maps import Atlas
from seismatch.report.pages import check_page_replaceable, write_page
from seismatch.report.parameters import Stages, field_rows, scalar_charts
from seismatch.report.survey_views import NorthUpAtlas, SectionAtlas
from seismatch.report.wells import well_plots
from seismatch.store.status import live_status
from seismatch.store.study import Study


def write_report(study: Study, path: str | Path | None = None) -> Path:
    """Write a study's report again, by default to its own report.html. It may still be running."""
    path = Path(path or study.folder.report)
    if path.resolve() != study.folder.report.resolve():
        check_page_replaceable(path)
    status, last = live_status(study), study.iterations - 1
    findings = gather(study, last) if last >= 0 else Findings()
    settings = {key: value for key, value in study.manifest["case"].items() if key != "variants"}
    return write_page(
        path,
        "study.html",
        manifest=study.manifest,
        status={"set_aside": [], "flagged": [], **status},
        last=last,
        findings=findings,
        verdict=(verdict := judge(findings)),
        advice=advise(study, verdict, findings, status),
        settings=yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None),
        **(_plots(study, last, findings) if last >= 0 else {}),
    )


def _plots(study: Study, last: int, findings: Findings) -> dict[str, Any]:
    stages = {"prior": 0, "posterior": last} if last else {"prior": 0}
    summaries = [study.record(iteration)["summary"] for iteration in range(last + 1)]
    for iteration, summary in enumerate(summaries):
        # The findings' scores, since format 1 stored some that count the data set aside.
        summary["withheld"] = {data.name: data.withheld[iteration] for data in findings.data if data.withheld}
    scalars, more = scalar_charts(study, stages, {p.name: p.spread_left for p in findings.parameters})
    plots: dict[str, Any] = {
        "synthetic": study.synthetic,
        "parameters": list(pooled(findings.parameters).values()),
        "summaries": summaries,
        "history": list(_history(findings, summaries)),
        "wells": {
            name: well_plots(
                study.well_data(name, 0), study.well_data(name, last) if last else None, study.grid
            )
            for name in study.series_names
        },
        "scalars": scalars,
        "more_scalars": more,
        "most_surveys": seismic.MOST_SURVEYS,
        "seismic": [],
        "curves": {},
        "fields": [],
        "facies": [],
    }
    if grid := study.grid:
        plots["atlas"] = atlas = Atlas(grid, study.wells, grid.active.shape)
        plots["fields"] = list(field_rows(study, grid, atlas, stages))
        plots |= facies_plots(study, grid, atlas, stages)
        plots["seismic"] = [_seismic(study, name, grid, stages) for name in study.survey_names]
        curves = {stage: study.correction_curves(at) for stage, at in stages.items()}
        sets = [each["data"] for each in plots["seismic"]]
        plots["curves"] = seismic.attribute_charts(sets, curves, grid.metres_per_unit != 1)
    return plots


def _history(findings: Findings, summaries: Sequence[Mapping[str, Any]]) -> Iterator[Chart]:
    iterations = np.arange(len(summaries))
    for data in findings.data:
        chart = Chart(data.name, "iteration", "mismatch", x_axis=counting_axis, y_axis=log_axis)
        chart.level("target", 1 / fitting_limit(data.count or data.withheld_count or 1), data.limit)
        for style, score in (("posterior", "mismatch"), ("withheld", "withheld")):
            if data.name in summaries[0][score]:
                values = np.array([summary[score][data.name] for summary in summaries])
                chart.line(style, iterations, values)
                chart.dots(style, iterations, values)
        yield chart


def _seismic(study: Study, name: str, grid: Grid, stages: Stages) -> dict[str, Any]:
    data = study.survey_data(name, max(stages.values()))
    atlas = Atlas(grid, study.wells, data.points.shape)
    placed = PlacedSurveys(data, grid)
    wrong = study.record(max(stages.values()))["summary"].get("wrong_physics", {})
    north_up = NorthUpAtlas(placed, study.wells) if placed.lies_on_the_grid else atlas
    section = SectionAtlas(placed) if placed.lies_on_the_grid and placed.is_cube else None
    return {
        "name": name,
        "data": data,
        "atlas": atlas,
        "north_up": north_up,
        "match": list(seismic.match_rows(data, north_up)),
        "section": section,
        "section_match": list(seismic.match_rows(data, section)) if section else [],
        "scale": seismic.scale_note(*(study.scale(name, at) for at in (0, max(stages.values())))),
        "model_errors": seismic.seismic_model_note(study.seismic_model_errors(name, max(stages.values()))),
        "kept": list(seismic.kept_rows(data, atlas)),
        "correction": list(seismic.correction_rows(data, atlas)),
        "wrong": {PARTS[part]: chance for part, chance in wrong.get(name, {}).items()},
        "sizes": list(seismic.correction_sizes(data)),
    }
