"""Maps as tables of points, relative changes and time shifts."""

from dataclasses import replace

import numpy as np
import pytest

import toy_cases as toys
from seismatch.api import ColumnMap, Grid, InputError, Model, PredictedQuantity, SeismicModel, hookimpl
from seismatch.case.loading import load_case, read_document
from seismatch.data.reading import read_data_set
from seismatch_plugins.seismic_models.elastic import TimeShift
from synthetic_traces import SHALE, without

TURN = np.array([[0.8, 0.6], [-0.6, 0.8]])
ORIGIN = np.array([456_000.0, 6_780_000.0])
BOX = without(Grid.regular((6, 5, 2), (100, 40, 10), top=2000), np.s_[:, 2, 3])
GRID = replace(BOX, centres=np.column_stack([ORIGIN + BOX.centres[:, :2] @ TURN, BOX.centres[:, 2]]))
CENTRES = GRID.centres[:29, :2]
SHIFTS = np.random.default_rng(0).normal(0, 1, 29).round(4)
PERCENT = {"attribute": "impedance", "unit": "%", "map_layers": [1, 2]}
CHANGE = {"error": 1, "surveys": [{"date": "2003-01-01", "base": "2001-01-01"}]}


def lines(header="x,y,value,error", form="{:.2f},{:.2f},{},0.25", positions=CENTRES, values=SHIFTS):
    return [header, *(form.format(*xy, value) for xy, value in zip(positions, values, strict=True))]


def read_in_a_case(settings, grid=GRID, synthetic=False, plugins=()):
    """With the seismic model that the case names or implies."""
    written = toys.seismic_case() | {"observations": {"a": {"use": "seismic"} | settings}, "twin": None}
    case = load_case(read_document(written), plugins)
    reader, model = case.component("observations", "a"), case.component("observations", "a", "seismic_model")
    return read_data_set("a", reader, Model(grid), synthetic, None, model)[0].data


@pytest.fixture
def shifts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(rows, survey=None, grid=GRID, plugins=(), **settings):
        (tmp_path / "map.csv").write_text("\n".join(rows), encoding="utf-8")
        surveys = [{"date": "2003-01-01", "base": "2001-01-01", "file": "map.csv"} | (survey or {})]
        stated = {"attribute": "time_shift", "unit": "ms", "sign": "monitor_minus_base", "surveys": surveys}
        return read_in_a_case(stated | settings, grid, plugins=plugins)

    return read


@pytest.mark.parametrize(
    "rows",
    [
        lines(),
        lines("X_UTME,Y_UTMN,OBS,OBS_ERROR,REGION", "{:.2f},{:.2f},{},0.25,1"),
        [row.replace(".", ",") for row in lines("X;Y;Value;Error", "{:.2f};{:.2f};{};0.25")],
        [
            "\ufeffTime shifts",
            "",
            *lines("Easting (m)\tNorthing (m)\tvalue (ms)\tstd", "{}\t{}\t{}\t0.25"),
            "",
        ],
        ["Time shift in ms, x and y in feet", *lines(positions=CENTRES / 0.3048)],
        ["Horizon depth in ft", lines()[0], "m,m,ms,ms", *lines()[1:]],
        lines("x,y,value,error,inline,xline", "{:.2f},{:.2f},{},0.25,1001,2002"),
        lines("x (ft),y (ft),value,error", positions=CENTRES / 0.3048),
        lines(positions=CENTRES[::-1], values=SHIFTS[::-1]) + lines()[1:3],
    ],
)
def test_a_table_gives_the_same_map_however_it_is_saved(shifts, rows):
    data = shifts(rows)
    np.testing.assert_allclose(data.surveys[0].values, SHIFTS)
    np.testing.assert_allclose(data.surveys[0].errors, 0.25)
    assert data.points.shape == (1, 5, 6) and data.scale == 1e-3 and not data.set_aside


def test_each_point_counts_in_the_column_that_it_lies_in():
    local = np.random.default_rng(1).uniform((-100, -50), (700, 250), (5000, 2))
    i, j = np.floor(local / (100, 40)).astype(int).T + 2
    numbers = np.pad(BOX.box(np.arange(BOX.size), fill=-1)[0], 2, constant_values=-1)
    clear = (np.abs(local / (100, 40) - np.round(local / (100, 40))) > 0.002).all(axis=1)
    found = ColumnMap.of(GRID).containing(ORIGIN + local @ TURN)
    np.testing.assert_array_equal(found[clear], numbers[j, i][clear])


def test_sparse_points_stay_sparse_and_dense_ones_are_averaged(shifts):
    positions = [CENTRES[0], CENTRES[7] + 5, CENTRES[7] - 5, ORIGIN - 500, CENTRES[9], CENTRES[11]]
    data = shifts(lines(positions=positions, values=[1, 2, 3, 4, "", -999.25]))
    values = data.surveys[0].values
    assert np.flatnonzero(np.isfinite(values)).tolist() == [0, 7]
    assert values[[0, 7]] == pytest.approx([1, 2.5]) and data.surveys[0].errors[7] == pytest.approx(0.25)
    said = " ".join(fault.message for fault in data.set_aside)
    assert "2 of 6 points have no value" in said and "1 of 4 points lie outside" in said


def test_errors_come_from_the_table_and_then_from_the_case(shifts):
    rows = lines()
    rows[1] = rows[1].removesuffix("0.25")
    assert shifts(rows, error=2).surveys[0].errors[:2] == pytest.approx([2, 0.25])
    with pytest.raises(InputError, match="some points have no error"):
        shifts(rows)
    bare = lines("x,y,value", "{},{},{}")
    assert shifts(bare).surveys[0].errors is None
    np.testing.assert_allclose(shifts(bare, sign="base_minus_monitor").surveys[0].values, -SHIFTS)


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (lines(positions=CENTRES + 9000), {}, "lies outside the grid"),
        (lines(positions=CENTRES[:, ::-1]), {}, "x and y seem to be swapped"),
        (lines(positions=CENTRES / 0.3048), {}, "set `map_unit: ft`"),
        (lines("x,y,value (s),error"), {}, "this table is in s, and the data set in ms"),
        (lines("x,y,value,variance"), {}, "may bear on the errors"),
        (["Time shift (s)", *lines()], {}, "map.csv:1: this line says 's', but the data set is in ms"),
        (["Change in m/s*g/cc", *lines()], {}, r"this line says 'm/s\*g/cc'"),
        (lines("x,y,value,nrms"), {}, "'nrms' holds numbers of unknown meaning"),
        (lines("x,y,amplitude,error"), {}, "found no column value"),
        (lines(form="{},{},{},0"), {}, r"map.csv:2: the error of this point must be above 0"),
        (lines(form="{},{},{}x,1"), {}, r"map.csv:2: the value .* is not a number"),
        (lines() + lines(values=-SHIFTS)[1:], {}, "has two values"),
        (lines(), {"unit": None}, "time_shift needs its `unit`"),
        (lines(values=SHIFTS / 1000), {}, "seem to be in another unit.*`scale: 1000`"),
        (lines(values=SHIFTS / 50), PERCENT, "seem to be in another unit.*`scale: 100`"),
        (lines(), {"unit": "s"}, "would fit the unit ms"),
        (lines(), {"attribute": "impedance", "unit": "%"}, "say which layers"),
    ],
)
def test_a_doubtful_table_is_refused(shifts, rows, settings, message):
    with pytest.raises(InputError, match=message):
        shifts(rows, **settings)


def test_a_relative_change_is_in_percent(shifts):
    rows = lines("x,y,value (%),error (%)")
    data = shifts(rows, attribute="vp_vs", unit="%", map_layers=[1, 2])
    assert data.scale == 0.01 and data.surveys[0].errors == pytest.approx(0.25)
    with pytest.raises(InputError, match="cannot be a change in impedance"):
        shifts(lines(values=1e5 * SHIFTS), attribute="impedance", unit="%", map_layers=[1, 2])


def test_a_named_seismic_model_gets_the_settings_that_an_implied_one_would():
    def model_of(**settings):
        return read_in_a_case(CHANGE | settings, synthetic=True).model

    for named in ({}, {"seismic_model": "time_shift"}, {"seismic_model": TimeShift()}):
        assert model_of(attribute="time_shift", map_layers=[2, 2], **named).layers == (2, 2)
    for named in ({}, {"seismic_model": "relative_change"}):
        assert model_of(attribute="vs", unit="%", **named).attributes() == {"vs"}
    assert model_of(attribute="time_shift", seismic_model=None) is None
    with pytest.raises(InputError, match="vp_vs has no unit %"):
        model_of(attribute="vp_vs", unit="%", seismic_model="vp_vs")


class Subsidence(SeismicModel):
    layers: tuple[int, int] | None = None

    def attributes(self):
        return frozenset({"pressure"})

    def adapted_to(self, stated):
        return self.model_copy(update={"layers": stated.layers})

    def quantity(self):
        return PredictedQuantity("subsidence", {"m": 1.0, "cm": 0.01}, most=1.0, per_column=True)

    def predict(self, grid, monitor, base):
        raise NotImplementedError


class Undeclared(Subsidence):
    def quantity(self):
        return PredictedQuantity()


class Stranger:
    @hookimpl
    def seismatch_seismic_models(self):
        return {"sinking": Subsidence}

    @hookimpl
    def seismatch_implied_seismic_model(self, stated):
        return "sinking" if stated.attribute in ("subsidence", "time_shift") else None


def test_a_strangers_model_is_treated_as_a_built_in_is(shifts):
    own = {"plugins": [Stranger()], "attribute": "subsidence", "unit": "cm"}
    data = shifts(lines(), **own)
    assert isinstance(data.model, Subsidence) and data.scale == 0.01 and data.points.shape == (1, 5, 6)
    assert shifts(lines(), map_layers=[2, 2], **own).model.layers == (2, 2)
    with pytest.raises(InputError, match="would fit the unit cm"):
        shifts(lines(), **own | {"unit": "m"})
    with pytest.raises(InputError, match=r"offer both .* name one"):
        shifts(lines(), plugins=[Stranger()])
    assert shifts(lines(), plugins=[Stranger()], seismic_model="time_shift").scale == 0.001


def test_a_unit_that_the_model_does_not_know_is_not_taken_for_si(shifts):
    own = {"seismic_model": Undeclared(), "map_layers": [1, 2]}
    with pytest.raises(InputError, match="names no units"):
        shifts(lines(), **own)
    assert shifts(lines(), scale=1000, **own).scale == 0.001


def test_erts_seismic_observation(shifts, reader, tmp_path):
    (tmp_path / "top--2003.csv").write_text("\n".join(lines("X_UTME,Y_UTMN,OBS,OBS_ERROR")))
    (tmp_path / "top--2005.csv").write_text(
        "\n".join(lines("X_UTME,Y_UTMN,OBS,OBS_ERROR", values=2 * SHIFTS))
    )
    outline = ORIGIN + np.array([(0, 0), (600, 0), (600, 40), (0, 40), (0, 0)]) @ TURN
    (tmp_path / "row.pol").write_text("".join(f"{x} {y} 0\n" for x, y in outline) + "999.0 999.0 999.0\n")
    (tmp_path / "obs.txt").write_text(
        "SUMMARY_OBSERVATION a { KEY=FOPR; DATE=2002-01-01; VALUE=1; ERROR=1; };\n"
        "SEISMIC_OBSERVATION ROW { OBS_FILE = top--2003.csv; BOUNDARY = row.pol; };\n"
        "SEISMIC_OBSERVATION ALL { OBS_FILE = top--*.csv; };\n"
    )

    def named(name):
        return {"file": "obs.txt", "ert_observation": name}

    np.testing.assert_allclose(shifts([], named("top--2005")).surveys[0].values, 2 * SHIFTS)
    row = shifts([], named("row")).surveys[0].values
    np.testing.assert_allclose(row, np.where(np.arange(29) < 6, SHIFTS, np.nan))
    files = reader("seismic", surveys=[{"date": "2003-01-01"} | named("ROW")]).files()
    assert [path.name for path in files] == ["obs.txt", "top--2003.csv", "row.pol"]
    for name, message in {"ALL": "stands for several maps", "NONE": "There are: ROW, top--2003, ALL"}.items():
        with pytest.raises(InputError, match=message):
            shifts([], named(name))


def test_the_seismic_model_decides_the_unit_and_the_scale(shifts):
    with pytest.raises(InputError, match="predicts `attribute: time_shift`"):
        shifts(lines(), attribute="delay", seismic_model="time_shift")
    own = {"attribute": "poisson", "seismic_model": "relative_change", "map_layers": [1, 2]}
    assert shifts(lines(), unit="%", **own).scale == 0.01
    with pytest.raises(InputError, match=r"needs its `unit`\. Use one of %"):
        shifts(lines(), unit=None, **own)
    near = CHANGE | {"seismic_model": {"use": "amplitude", "frequency": 30, "above": SHALE}}
    data = read_in_a_case(near, synthetic=True)
    assert data.unknown_scale and data.attribute == "amplitude"
    with pytest.raises(InputError, match="increase_is_peak"):
        read_in_a_case(near)
    with pytest.raises(InputError, match="cannot be matched as a change in %"):
        read_in_a_case(near | {"unit": "%"})
    inverted = CHANGE | {
        "seismic_model": {"use": "relative_impedance", "band": [4, 8, 50, 70], "above": SHALE}
    }
    assert read_in_a_case(inverted, synthetic=True).unknown_scale
    assert read_in_a_case(inverted | {"unit": "m/s*g/cc"}, synthetic=True).scale == 1000


def test_a_table_of_errors_in_another_unit_is_refused(shifts, tmp_path):
    (tmp_path / "errors.csv").write_text("\n".join(lines("x,y,value (s)", "{},{},0.00025")))
    with pytest.raises(InputError, match="this table is in s, and the data set in ms"):
        shifts(lines("x,y,value", "{},{},{}"), {"error_file": "errors.csv"})


def test_a_statement_named_like_a_file_that_another_shares_can_be_chosen(shifts, tmp_path):
    (tmp_path / "top.csv").write_text("\n".join(lines("X_UTME,Y_UTMN,OBS,OBS_ERROR")))
    statements = (f"SEISMIC_OBSERVATION {name} {{ OBS_FILE = top.csv; }};" for name in ("TOP", "EAST"))
    (tmp_path / "obs.txt").write_text("\n".join(statements))
    found = shifts([], {"file": "obs.txt", "ert_observation": "TOP"})
    np.testing.assert_allclose(found.surveys[0].values, SHIFTS)
