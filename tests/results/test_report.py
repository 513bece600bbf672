"""What the report's figures and plots say."""

import io
import re
from base64 import b64decode

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import seismatch
from results.cases import DATES, SURVEYS, command, line_case, tank_case
from seismatch.analysis.findings import gather
from seismatch.analysis.labels import number
from seismatch.api import Grid, InputError, StudyError
from seismatch.report import seismic
from seismatch.report.axes import linear_axis, log_axis, time_axis
from seismatch.report.charts import Chart
from seismatch.report.maps import Atlas

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def sections(study):
    return re.findall(r'<section id="(\w+)"', study.folder.report.read_text())


def test_sections_come_in_order_and_only_where_there_is_content(tank_study, line_study):
    first, last = ["verdict", "mismatch", "wells"], ["failures", "settings"]
    assert sections(tank_study) == [*first, "seismic", "reduction", "fields", "correction", *last]
    assert sections(line_study) == [*first, "scalars", *last]
    assert '<span class="tag">synthetic' in tank_study.folder.report.read_text()
    assert "synthetic" not in line_study.folder.report.read_text()


def test_the_verdicts_figures_are_the_summarys(tank_study):
    last = tank_study.summary["iterations"][-1]
    for data in gather(tank_study, tank_study.iterations - 1).data:
        assert data.mismatch == pytest.approx(last["mismatch"][data.name])
        assert data.withheld[-1:] == [value for name, value in last["withheld"].items() if name == data.name]


def test_the_correction_is_shown_in_the_users_units(tank_study):
    data, curves = tank_study.survey_data("seismic", 0), tank_study.correction_curves(0)["impedance"]
    factor = np.median(curves["water_saturation"][2] / curves["water_saturation"][0])
    assert factor == pytest.approx(2e5, rel=0.05)
    for field_units, unit, tick in ((False, "(bar)", ">220<"), (True, "(psi)", ">3,200<")):
        charts = seismic.correction_charts(data, {"prior": curves}, field_units)
        [svg] = [chart.svg() for chart in charts if chart.x_label == "pressure"]
        assert unit in svg and tick in svg and "kg/m²/s" in svg
    base, *_, change = seismic.correction_sizes(data)
    # The first survey has the saturation 0.2 everywhere, and a year adds 0.05 / porosity.
    assert [base.offset, base.correction] == pytest.approx([0.2 * factor] * 2, rel=0.05)
    assert change.correction == pytest.approx(0.05 / 0.25 * factor, rel=0.06)


def test_a_cell_is_drawn_at_its_place_in_its_layer():
    grid = Grid.regular((4, 3, 2))
    box = np.zeros((2, 3, 4))
    box[1, 0, 3], box[:, 2, 0] = 1, np.nan
    [drawn] = Atlas(grid, {}, box.shape).draw({"a": box}, "value", "")
    png = b64decode(re.search(r"base64,([^\"]+)", drawn.svg)[1])
    mean, first, second = np.asarray(Image.open(io.BytesIO(png))).reshape(3, 3, 4)
    # j runs upward.
    assert second[2, 3] == mean[2, 3] == second.max() > first.max()
    assert np.argwhere(first == 0).tolist() == [[0, 0]]


def test_a_point_is_drawn_level_with_its_tick():
    chart = Chart("", "x", "y")
    chart.dots("observed", np.array([0, 1, 2]), np.array([0, 2e6, 5e6]))
    svg = chart.svg()
    height = re.search(r'class="dots observed" d="M[^M]*M[\d.]+,([\d.]+)', svg)[1]
    tick = re.search(r'y="([\d.]+)" class="end">2<', svg)[1]
    assert float(tick) - float(height) == pytest.approx(3.5) and "y (10⁶)" in svg


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.floats(-1e30, 1e30), st.floats(0, 1e30), st.integers(0, 10**11))
def test_ticks_lie_on_the_axis_and_differ(low, span, duration):
    axes = [linear_axis(low, low + span), time_axis(1e9, 1e9 + duration)]
    for axis in [*axes, log_axis(abs(low) + 1e-30, abs(low) + 1e-30 + span)]:
        labels = [label for _, label in axis.ticks]
        assert 1 <= len(set(labels)) == len(labels) <= 8
        assert all(-1e-6 <= axis.share(at) <= 1 + 1e-6 for at, _ in axis.ticks)


def test_numbers():
    shown = [number(value) for value in (0.012345, -0.0, 999.7, 123456.0, -2.5, None)]
    assert shown == ["0.0123", "0", "1,000", "123,000", "−2.5", "–"]


def test_thousands_of_keys_give_a_small_page_with_the_worst_first(tmp_path):
    wells = [f"W{n}" for n in range(2000)]
    rows = [f"WOPR:{well},{DATES[0]},1,1" for well in wells]
    rows += [f"WOPR:{well},{DATES[1]},{9 if well == 'W777' else 1},1" for well in wells[:1000]]
    case = line_case(tmp_path, ensemble_size=4, simulator={"use": "line", "wells": wells, "months": 2})
    (tmp_path / "rates-0.csv").write_text("\n".join(["key,date,value,error", *rows]))
    page = seismatch.run(case, tmp_path / "study").folder.report.read_text()
    assert len(page) < 1_000_000
    assert re.search("<details open><summary>(\\w+)", page)[1] == "W777"
    assert "841 better fitted keys are not drawn" in page


def test_differences_and_a_survey_with_no_correction(tmp_path):
    overrides = {"observations.seismic.differences": True, "updater.steps": 1, "reduction": "wavelet"}
    page = seismatch.run(tank_case(), tmp_path, overrides=overrides).folder.report.read_text()
    kept = page[page.index('id="reduction"') : page.index('id="fields"')]
    assert [title[:12] for title in re.findall("<h4>(.*?) <small", kept)] == [f"{d} −" for d in SURVEYS[1:]]
    # The changes are smooth, so that little but noise is lost.
    assert list(map(float, re.findall(r"discarded (\S+) times", kept))) == pytest.approx([1, 1], abs=0.2)
    assert "No correction was learned" in page and "Corrected" not in page


LOG_FIELD = {"use": "gaussian_field", "mean": 100, "transform": "ln", "std": 1, "range": [2, 2, 0]}
CHANGE = [{"date": SURVEYS[1], "base": SURVEYS[0]}]


@pytest.mark.parametrize(
    ("overrides", "shown"),
    [
        ({"simulator.shape": [1, 1, 1]}, "Posterior mean"),
        ({"simulator.shape": [1, 1, 40]}, 'max="30"'),
        ({"simulator.shape": [300, 200, 1], "reduction": "none"}, "Every point is assimilated"),
        ({"observations.seismic.withhold": "all"}, "Every survey is withheld"),
        ({"observations.seismic.map_layers": [1, 2]}, "Corrected"),
        ({"observations.seismic.surveys": CHANGE}, f"Change {SURVEYS[1]} − {SURVEYS[0]}"),
        ({"observations.seismic.attribute": "pressure", "observations.seismic.unit": "bar"}, "(bar)"),
        ({"parameters.MULTZ": {**LOG_FIELD, "layers": [2]}}, "layer 2; geometric means"),
        ({"parameters.A": {"use": "normal", "mean": 7320000.25, "std": 1e-3}}, "7320000.2"),
        ({"parameters.A": {"use": "loguniform", "min": 1e-30, "max": 1e-3}}, "e−"),
    ],
)
def test_unusual_studies(tmp_path, overrides, shown):
    case = tank_case(
        ensemble_size=3, localization="none", residual="slope", updater={"use": "es_mda", "steps": 1}
    )
    page = seismatch.run(case, tmp_path, overrides=overrides).folder.report.read_text()
    assert shown in page and not re.search(r"\b(nan|inf)\b", re.sub('base64,[^"]*', "", page))


def test_a_study_that_failed_in_its_prior(tmp_path):
    with pytest.raises(StudyError):
        seismatch.run(line_case(tmp_path), tmp_path / "study", overrides={"simulator.fails": list(range(30))})
    command("report", tmp_path / "study")
    page = (tmp_path / "study/report.html").read_text()
    assert "The prior ensemble has not finished" in page and "The study is not finished" in page
    assert page.count("<td>&lt;i&gt;diverged") == 30


def test_a_study_interrupted_after_its_prior(tmp_path):
    class Interrupt:
        @seismatch.api.hookimpl
        def seismatch_iteration_finished(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        seismatch.run(tank_case(residual={"use": "slope"}), tmp_path, plugins=[Interrupt()])
    page = seismatch.write_report(seismatch.Study(tmp_path)).read_text()
    assert "this is the prior" in page and "“interrupted”" in page
    assert "Prior mean" in page and "Posterior mean" not in page


def test_a_report_from_midway_is_replaced_at_the_end(tmp_path):
    midway = []

    class Reporter:
        @seismatch.api.hookimpl
        def seismatch_iteration_finished(self):
            midway.append(seismatch.write_report(seismatch.Study(tmp_path / "study")).read_text())

    study = seismatch.run(line_case(tmp_path), tmp_path / "study", plugins=[Reporter()])
    assert "“running”" in midway[-1] and "not finished" not in study.folder.report.read_text()


def test_a_report_replaces_only_a_report(line_study, tmp_path):
    for _ in range(2):
        command("report", line_study.path, "--out", tmp_path / "a.html")
    (tmp_path / "a.html").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        seismatch.write_report(line_study, tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text() == "mine"
