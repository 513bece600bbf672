"""Maps of a seismic data set: the match, what the reduction kept, and the learned correction."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from seismatch.analysis.labels import number
from seismatch.api import Array
from seismatch.report.charts import Chart
from seismatch.report.maps import Atlas, Map, Row
from seismatch.store.datasets import SurveyData

MINUS = " − "
MOST_SURVEYS = 8
# A state's unit and its size in SI, for metric and for field units.
STATE_UNITS = {
    "pressure": (("bar", 1e5), ("psi", 6894.757293168)),
    **dict.fromkeys(("x", "y", "depth"), (("m", 1.0), ("ft", 0.3048))),
    "dissolved_gas": (("m³/m³", 1.0), ("Mscf/stb", 178.1076066790)),
    **dict.fromkeys(("water_density", "oil_density", "gas_density"), (("kg/m³", 1.0), ("lb/ft³", 16.018463))),
}
SI_UNITS = {
    "vp": "m/s",
    "vs": "m/s",
    "density": "kg/m3",
    "impedance": "kg/m2/s",
    "shear_impedance": "kg/m2/s",
}
FRACTIONS = ("porosity", "net_to_gross", "water_saturation", "gas_saturation")


@dataclass(frozen=True)
class Size:
    """Of one survey or change, in the data's unit."""

    label: str
    signal: float
    """The standard deviation over the points, or for a change the root mean square. So is `correction`."""
    correction: float
    offset: float
    spread: float | None
    error: float


@dataclass(frozen=True)
class View:
    """One survey, or the change between two."""

    label: str
    plus: int
    is_change: bool
    minus: int | None = None

    def of(self, values: Array) -> Array:
        return values[self.plus] - (0 if self.minus is None else values[self.minus])

    def error(self, data: SurveyData) -> Array:
        return np.hypot(data.error[self.plus], 0 if self.minus is None else data.error[self.minus])


def views(data: SurveyData) -> list[View]:
    """Each survey, then each absolute one's change since the first."""
    chosen = np.unique(np.linspace(0, len(data.labels) - 1, MOST_SURVEYS).round().astype(int))
    surveys = [View(data.labels[index], index, data.is_difference[index]) for index in chosen]
    absolute = sorted(
        (view for view in surveys if not view.is_change), key=lambda view: data.dates[view.plus][0]
    )
    changes = [
        View(v.label + MINUS + absolute[0].label, v.plus, True, absolute[0].plus) for v in absolute[1:]
    ]
    return surveys + [view for view in changes if np.isfinite(view.of(data.observed)).any()]


def match_rows(data: SurveyData, atlas: Atlas) -> Iterator[Row]:
    for view in views(data):
        observed, predicted = view.of(data.observed), view.of(data.mean)
        values = {"Observed": observed, "Simulated": predicted}
        if data.correction is not None:
            values |= {"Simulated": predicted - view.of(data.correction), "Corrected": predicted}
        leftover = observed - predicted
        maps = _draw(data, atlas, values, "signed" if view.is_change else "value")
        maps += _draw(data, atlas, {"Leftover": leftover}, "signed")
        withheld = data.withheld[view.plus] or (view.minus is not None and data.withheld[view.minus])
        note = f"leftover {_rms(leftover / view.error(data)):.1f} times the error"
        yield Row(_title(view), maps, "withheld; " * withheld + note)


def kept_rows(data: SurveyData, atlas: Atlas) -> Iterator[Row]:
    """Nothing if the reduction kept everything."""
    for index, label in enumerate(data.assimilated[:MOST_SURVEYS]):
        kept, discarded, count = data.kept[index], data.discarded[index], data.coefficients[index]
        if count >= (points := np.isfinite(discarded).sum()):
            continue
        values = {"Observed": kept + discarded, "Kept": kept}
        maps = _draw(data, atlas, values, "signed" if MINUS in label else "value")
        maps += _draw(data, atlas, {"Discarded": discarded}, "signed")
        lost = _rms(discarded / data.noise[index])
        note = f"{count:,} coefficients for {points:,} points; discarded {lost:.1f} times the noise"
        yield Row(label[0].upper() + label[1:], maps, note)


def correction_rows(data: SurveyData, atlas: Atlas) -> Iterator[Row]:
    if data.correction is None or data.correction_variance is None:
        return
    surveys = [view for view in views(data) if view.minus is None]
    means = {view.label: view.of(data.correction) for view in surveys}
    spreads = {view.label: np.sqrt(view.of(data.correction_variance)) for view in surveys}
    one_sign = np.nanmin(data.correction) > 0 or np.nanmax(data.correction) < 0
    yield Row("Mean correction", _draw(data, atlas, means, "value" if one_sign else "signed"))
    yield Row("Its standard deviation over the members", _draw(data, atlas, spreads, "spread"))


def correction_sizes(data: SurveyData) -> Iterator[Size]:
    if data.correction is None or data.correction_variance is None:
        return
    for view in views(data):
        known = np.isfinite(view.of(data.observed))
        correction, size = view.of(data.correction)[known], _rms if view.is_change else np.std
        yield Size(
            view.label,
            float(size(view.of(data.mean)[known] - correction)),
            _rms(correction),
            float(correction.mean()),
            _rms(np.sqrt(data.correction_variance[view.plus, known])) if view.minus is None else None,
            _rms(view.error(data)),
        )


def scale_note(prior: Array | None, last: Array | None) -> str:
    """From the members' estimates of an unknown scale."""
    if prior is None or last is None:
        return ""
    before, now = ([number(value) for value in np.percentile(each, (10, 50, 90))] for each in (prior, last))
    estimate = f"Its unknown scale is estimated at {now[1]}, with P10 to P90 from {now[0]} to {now[2]}"
    return f"{estimate}. In the prior that range was {before[0]} to {before[2]}."


def seismic_model_note(errors: Mapping[str, Array]) -> str:
    ranges = {name: map(number, np.percentile(values, (10, 90))) for name, values in errors.items()}
    found = [f"{name} from {low} to {high}" for name, (low, high) in ranges.items()]
    return f"P10 to P90 of its seismic model's errors: {', '.join(found)}." if found else ""


def attribute_charts(
    sets: Iterable[SurveyData], curves: Mapping[str, Mapping[str, Mapping[str, Array]]], field_units: bool
) -> dict[str, list[Chart]]:
    """By cell attribute, whose correction all data sets share. `curves` is by stage and attribute."""
    shown = {}
    for data in sets:
        if data.cell_attributes is None:
            shown[data.attribute] = data
        for name in data.cell_attributes or ():
            # A survey of the attribute itself gives it its unit.
            shown.setdefault(name, replace(data, attribute=name, unit=SI_UNITS.get(name, "SI"), scale=1.0))
    charts = {}
    for name, data in shown.items():
        own = {stage: by_attribute.get(name, {}) for stage, by_attribute in curves.items()}
        found = correction_charts(data, own, field_units)
        charts[name] = [replace(chart, y_label=f"correction of {name}") for chart in found]
    return {name: own for name, own in charts.items() if own}


def correction_charts(
    data: SurveyData, curves: Mapping[str, Mapping[str, Array]], field_units: bool
) -> Iterator[Chart]:
    """`curves` holds, for the prior and the posterior, the correction against each input, in SI units."""
    units = {name: options[field_units] for name, options in STATE_UNITS.items()}
    units |= dict.fromkeys(FRACTIONS, ("fraction", 1.0))
    units |= dict.fromkeys(("predicted", "observed", data.attribute), (data.unit, data.scale))
    titles = {"predicted": f"simulated {data.attribute}", "observed": f"observed {data.attribute}"}
    for name in dict.fromkeys(name for by_input in curves.values() for name in by_input):
        (unit, size), title = units.get(name, ("SI", 1.0)), titles.get(name, name.replace("_", " "))
        chart = Chart(f"Against {title}", title, "correction", unit, data.unit)
        for style, by_input in curves.items():
            if name in by_input:
                chart.fan(style, by_input[name][0] / size, by_input[name][1:] / data.scale)
        yield chart


def _title(view: View) -> str:
    return f"{'Change' if view.is_change else 'Survey'} {view.label}"


def _draw(data: SurveyData, atlas: Atlas, values: Mapping[str, Array], colours: str) -> list[Map]:
    return atlas.draw({title: data.box(each) for title, each in values.items()}, colours, data.unit)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.nanmean(values**2)))
