"""calibration.html."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from seismatch.api import Array
from seismatch.calibration.result import Calibration
from seismatch.calibration.samples import WellSource
from seismatch.calibration.validation import CHANGES, left_out_units
from seismatch.report.axes import number
from seismatch.report.charts import Chart
from seismatch.report.pages import write_page

UNITS = {"vp": "m/s", "vs": "m/s", "density": "kg/m3", "impedance": "kg/m2/s", "shear_impedance": "kg/m2/s"}
COLOURS = 8
MOST_DOTS = 1500
MOST_WELLS = 24


def write_calibration_page(path: Path, result: Calibration) -> None:
    trial, attribute = result.trials[0], result.attribute
    units = left_out_units(result.samples)
    styles = {unit: f"c{n % COLOURS}" for n, unit in enumerate(dict.fromkeys(units.tolist()))}
    legend = {style: ", ".join(u for u in styles if styles[u] == style) for style in styles.values()}
    misfit, before = trial.errors[attribute], trial.errors_before[attribute]
    write_page(
        path,
        "calibration.html",
        result=result,
        legend=legend,
        changes=list(CHANGES),
        models=[
            (
                each.candidate.name,
                _percent(each.errors_before[attribute].average) if attribute in each.errors else "–",
                *(
                    _percent(each.errors[name].average) if name in each.errors else "–"
                    for name in result.errors
                ),
            )
            for each in result.trials
        ],
        responses=[
            (t.candidate.name, *(_percent(r, "+") for r in t.responses.values())) for t in result.trials
        ],
        wells=[
            (well, _percent(before.rms[n]), _percent(misfit.rms[n]), _percent(misfit.mean[n], "+"))
            for n, well in enumerate(misfit.wells)
        ],
        known=[(name, _percent(each.level), _percent(each.scatter)) for name, each in trial.errors.items()],
        agreement=[_agreement(result, name, units, styles) for name in result.errors],
        trends=_trends(result),
        leftovers=_leftovers(result, units, styles),
        tracks=[
            _track(result, well) for well in list(dict.fromkeys(result.samples.wells.tolist()))[:MOST_WELLS]
        ],
        settings=[
            (
                name,
                number(free.start, 4),
                number(free.std),
                *(number(fitted[name], 4) for fitted in (trial.settings.overall, *trial.settings.regional)),
            )
            for name, free in trial.candidate.free.items()
        ],
        region_names=[", ".join(region.labels) for region in result.regions],
        sources=[_source(source) for source in result.sources],
    )


def _percent(share: float, sign: str = "") -> str:
    return f"{share:{sign}.1%}".replace("-", "−") if np.isfinite(share) else "–"


def _shown(logged: Array) -> Array:
    known = np.flatnonzero(np.isfinite(logged))
    return known[:: max(-(-len(known) // MOST_DOTS), 1)]


def _dots_by_well(chart: Chart, x: Array, y: Array, units: Array, styles: dict[str, str]) -> None:
    shown = _shown(x + y)
    for unit, style in styles.items():
        rows = shown[units[shown] == unit]
        chart.dots(f"dense {style}", x[rows], y[rows])


def _agreement(result: Calibration, attribute: str, units: Array, styles: dict[str, str]) -> Chart:
    logged, unit = result.samples.attributes[attribute], UNITS.get(attribute, "")
    chart = Chart(attribute, "logged", "predicted", unit, unit, f"{result.errors[attribute]:.1%} RMS")
    _dots_by_well(chart, logged, result.trials[0].left_out[attribute], units, styles)
    ends = np.array([np.nanmin(logged), np.nanmax(logged)])
    chart.line("prior", ends, ends)
    return chart


def _inputs(result: Calibration) -> dict[str, Array]:
    states = result.samples.states
    inputs = {
        "pore fraction": states["porosity"] * states["net_to_gross"],
        "net-to-gross": states["net_to_gross"],
        "water saturation": states["water_saturation"],
    }
    return {label: values for label, values in inputs.items() if np.ptp(values)}


def _trends(result: Calibration) -> list[Chart]:
    name, charts = result.attribute, []
    logged, predicted = result.samples.attributes[name], result.trials[0].left_out[name]
    shown = _shown(logged)
    for label, values in _inputs(result).items():
        charts.append(Chart(f"{name} and {label}", label, name, "", UNITS.get(name, "")))
        charts[-1].dots("dense prior", values[shown], logged[shown])
        charts[-1].dots("dense posterior", values[shown], predicted[shown])
    return charts


def _leftovers(result: Calibration, units: Array, styles: dict[str, str]) -> list[Chart]:
    name, charts = result.attribute, []
    errors = 100 * (result.trials[0].left_out[name] / result.samples.attributes[name] - 1)
    for label, values in _inputs(result).items():
        charts.append(Chart(f"error and {label}", label, f"error in {name}", "", "%"))
        _dots_by_well(charts[-1], values, errors, units, styles)
        charts[-1].level("axis", 0, 0)
    return charts


def _track(result: Calibration, well: str) -> Chart:
    name, samples = result.attribute, result.samples
    chart = Chart(well, "depth", name, "m", UNITS.get(name, ""))
    predicted = np.where(samples.wells == well, result.trials[0].left_out[name], np.nan)
    for style, values in (("prior", samples.attributes[name] + 0 * predicted), ("posterior", predicted)):
        shown = _shown(values)
        chart.dots(f"dense {style}", samples.states["depth"][shown], values[shown])
    return chart


def _source(source: WellSource) -> Sequence[str]:
    curves = [
        f"{quantity}: {each.curve} ({each.unit}{', inferred' * each.inferred})"
        + f", {each.bad:,} impossible values dropped" * bool(each.bad)
        for quantity, each in source.readings.items()
    ]
    return (
        source.log.well,
        Path(source.log.file).name,
        f"{source.used:,} of {source.selected:,}",
        "; ".join(curves),
    )
