"""RFT points in tables and ERT's files, and a study in which a simulator's states answer them."""

import re
import sys

import numpy as np
import pytest

import seismatch
from seismatch.api import Grid, InputError, Model, Result, Simulator, StudyError
from seismatch.report.wells import well_plots
from seismatch.study.checking import check

GRID = Grid.regular((3, 2, 4), (100.0, 100.0, 20.0), top=2000.0)
BOX = Model(GRID)
TABLE = """\
well,date,x,y,tvd,pressure,error,md
A1,2020-03-01,150,50,2003.25,200.5,0.5,2100
A1,2020-03-01,150,50,2060,205,0.5,2170
"""
EXPECTED = [("RFT:A1:2,1,1@2003.25", "2020-03-01", 200.5, 0.5), ("RFT:A1:2,1,4@2060", "2020-03-01", 205, 0.5)]
INLINE = """
RFT_OBSERVATION a { WELL=A1; DATE=2020-03-01; PROPERTY=PRESSURE; VALUE=200.5; ERROR=0.5;
    EAST=150; NORTH=50; TVD=2003.25; MD=2100; };
RFT_OBSERVATION { WELL=A1; DATE=01/03/2020; PROPERTY=PRESSURE; VALUE=205; ERROR=0.5;
    EAST=150; NORTH=50; TVD=2060; ZONE=Lower; LOCALIZATION { RADIUS=400; }; };
"""


def test_a_unit_of_length_in_the_title_must_be_the_grids(read, rows):
    assert rows(read(f"Depths in metres\n{TABLE}", "rft", model=BOX)) == EXPECTED
    with pytest.raises(InputError, match="this line says 'ft', but the grid is in m"):
        read(f"Depths in ft\n{TABLE}", "rft", model=BOX)


def test_every_form_gives_the_same_data(read, rows, tmp_path):
    keyed = TABLE.replace("well,", "key,well,").replace("A1", "RFT,A1").replace("pressure", "value")
    by_cell = keyed.replace("x,y", "i,j,k").replace("150,50,2003", "2,1,1,2003").replace("150,50,", "2,1,4,")
    whole_keys = "key,date,value,error\n" + "\n".join(",".join(map(str, row)) for row in EXPECTED)
    european = (
        TABLE.replace(",", ";").replace(".", ",").replace("x;y;tvd", "Easting [m];Northing [m];TVDSS [m]")
    )
    (tmp_path / "rft.csv").write_text(TABLE.replace("well,date,x,y", "WELL_NAME,DATE,EAST,NORTH"))
    from_csv = "RFT_OBSERVATION { CSV=rft.csv; LOCALIZATION { RADIUS=400; }; };"
    forms = [(TABLE, "rft"), (european, "rft"), (keyed, "table"), (by_cell, "table"), (whole_keys, "table")]
    for text, use in [*forms, (INLINE, "ert"), (from_csv, "ert")]:
        assert rows(read(text, use, model=BOX)) == EXPECTED
    inline = read(INLINE, "ert", model=BOX)
    assert inline.positions.tolist() == [[150, 50, 2003.25], [150, 50, 2060]]
    assert inline.radii.tolist() == [3000, 400] and read(from_csv, "ert", model=BOX).radii.tolist() == [
        400,
        400,
    ]
    assert ["not checked" in note.message for note in inline.set_aside] == [True]


def test_erts_zones_saturations_and_missing_pressures(read, reader, tmp_path):
    (tmp_path / "zones.txt").write_text("1 Upper\n2 Upper\n3 Lower\n4 Lower\n")
    assert not read(INLINE, "ert", model=BOX, zones="zones.txt").set_aside
    wrong = INLINE.replace("Lower", "Upper")
    with pytest.raises(InputError, match=r"obs.txt:4: .* in Lower and not in Upper"):
        read(wrong, "ert", model=BOX, zones="zones.txt")
    kept = read(wrong, "ert", model=BOX, zones="zones.txt", misplaced="set_aside")
    assert len(kept.keys) == len(kept.set_aside) == 1
    assert read(INLINE.replace("PRESSURE", "SWAT"), "ert", model=BOX).keys == ["BWSAT:2,1,1", "BWSAT:2,1,4"]
    (tmp_path / "rft.csv").write_text(TABLE.replace("205,0.5", "-1,0"))
    data = read("RFT_OBSERVATION { CSV=rft.csv; };", "ert", model=BOX)
    assert len(data.keys) == 1 and data.set_aside[0].place.endswith("rft.csv:3")
    named = reader("ert", file="obs.txt", zones="zones.txt").files()
    assert {path.name for path in named} == {"obs.txt", "zones.txt", "rft.csv"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("PROPERTY=PRESSURE", "PROPERTY=ORAT", "PROPERTY must be one of PRESSURE, SWAT"),
        ("TVD=2060;", "", "TVD is missing"),
        ("RADIUS=400", "EAST=1", "EAST has no meaning here"),
        ("MD=2100", "CSV=rft.csv", "WELL has no meaning here"),
        ("TVD=2060", "TVD=2090", "is below the grid"),
    ],
)
def test_faults_in_statements(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(INLINE.replace(old, new), "ert", model=BOX)


def test_a_depth_needs_a_grid_and_must_lie_in_its_cell(read):
    with pytest.raises(InputError, match="needs a grid"):
        read(TABLE, "rft", model=Model())
    by_cell = "key,date,value,error,depth\nRFT:A1:2,1,1,2020-03-01,200,1,2100"
    with pytest.raises(InputError, match=r"2100 of A1 is not in its cell .* from 2000.0 to 2020.0 m"):
        read(by_cell, model=BOX)
    assert read(by_cell, model=BOX, ignore_columns=["depth"]).keys == ["RFT:A1:2,1,1"]


class Tank(Simulator):
    """Oil over water, depleted by 10 bar a month. It knows nothing of RFTs."""

    in_process = True
    densities: bool = True

    def describe(self):
        return Model(GRID)

    def simulate(self, run):
        assert not run.request.series
        months = run.request.state_times.astype("datetime64[M]") - np.datetime64("2020-03")
        depth, ones = GRID.centres[:, 2], np.ones(GRID.size)
        states = {
            "pressure": 1e5 * (run.inputs["P"] + head(depth) - 10 * months.astype(float)[:, None]),
            "water_saturation": np.where(depth > 2040, 1.0, 0.3),
            "porosity": 0.2 * ones,
        }
        return Result(
            states=states
            | ({"oil_density": 700 * ones, "water_density": 1000 * ones} if self.densities else {})
        )


def head(depth):
    return 9.80665e-5 * (700 * (depth - 2000) + 300 * np.maximum(depth - 2040, 0))


DEPTHS = np.array([2001.0, 2018, 2039, 2042, 2079])


@pytest.fixture
def case(tmp_path):
    lines = [
        f"{well},{date},{x},50,{depth},{start + head(depth)},1"
        for well, date, x, start in (("A1", "2020-03-01", 50, 203), ("A2", "2020-05-01", 250, 183))
        for depth in DEPTHS
    ]
    (tmp_path / "rft.csv").write_text("\n".join(["well,date,x,y,tvd,pressure,error", *lines]))
    return {
        "ensemble_size": 40,
        "simulator": Tank(),
        "parameters": {"P": {"use": "normal", "mean": 200, "std": 3}},
        "observations": {"rft": {"use": "rft", "file": str(tmp_path / "rft.csv")}},
        "updater": {"steps": 2},
    }


def test_states_answer_gauges_and_the_report_plots_them_downwards(case, tmp_path):
    study = seismatch.run(case, tmp_path / "study")
    prior, posterior = study.well_data("rft", 0), study.well_data("rft")
    assert prior.predicted == pytest.approx(prior.observed + study.scalars(0)["P"][:, None] - 203, abs=1e-6)
    variance, found = 1 / (1 / 9 + 10), study.scalars()["P"]
    assert (found.mean(), found.std()) == pytest.approx((200 + 30 * variance, variance**0.5), abs=0.06)
    assert not len(study.state_times())

    charts = well_plots(prior, posterior, study.grid).charts
    assert [chart.title for chart in charts] == ["RFT:A1, 2020-03-01", "RFT:A2, 2020-05-01"]
    svg = charts[0].svg()
    assert "depth (m)" in svg and "pressure (bar)" in svg
    dots = re.search(r'class="dots observed" d="(.*?)"', svg)[1]
    x, y = np.array(re.findall(r"([\d.]+),([\d.]+)", dots), float).T
    # On the page y grows downwards, as depth does.
    assert np.corrcoef([y, DEPTHS, x, head(DEPTHS)])[[0, 2], [1, 3]] == pytest.approx(1, abs=1e-4)
    assert svg in (tmp_path / "study/report.html").read_text()


def test_gauges_beside_a_survey_and_in_a_twin(case, tmp_path):
    survey = {
        "use": "seismic",
        "attribute": "pressure",
        "unit": "bar",
        "error": 5,
        "surveys": [{"date": "2020-04-01"}],
    }
    case["observations"]["seismic"] = survey
    twin = {"data": ["seismic", "rft"], "values": {"P": 203}}
    more = {"twin": twin, "ensemble_size": 10, "residual": "none", "updater": {"steps": 1}}
    study = seismatch.run(case | more, tmp_path / "study")
    stored = study.simulation(0, 0, states=True).states["pressure"]
    assert stored / 1e5 == pytest.approx(study.scalars(0)["P"][0] - 10 + head(GRID.centres[None, :, 2]))
    assert study.well_data("rft").observed[:5] == pytest.approx(203 + head(DEPTHS), abs=3.5)


def test_a_simulator_without_densities_is_told_so(case, tmp_path):
    class Declared(Tank):
        def describe(self):
            return Model(GRID, states=frozenset({"pressure"}))

    with pytest.raises(InputError, match=r"rft.csv:2: .*fluid_density"):
        check(case | {"simulator": Declared()})
    with pytest.raises(StudyError, match="fluid_density"):
        seismatch.run(case | {"simulator": Tank(densities=False), "ensemble_size": 2}, tmp_path / "study")


PROGRAM = """
import json, numpy as np
dates, start = json.load(open("request.json"))["states"], json.load(open("parameters.json"))["P"]
np.savez("states.npz", pressure=np.full((len(dates), 24), 1e5 * start), fluid_density=np.full(24, 800.0))
"""


def test_any_program_can_answer_them(case, tmp_path):
    (tmp_path / "model.py").write_text(PROGRAM)
    grid = {"shape": [3, 2, 4], "cell_size": [100, 100, 20], "top": 2000}
    simulator = {"use": "command", "run": [sys.executable, str(tmp_path / "model.py")], "grid": grid}
    more = {"simulator": simulator, "ensemble_size": 2, "updater": {"use": "es_mda", "steps": 1}}
    study = seismatch.run(case | more, tmp_path / "study")
    below = np.tile([-9, 8, 9, -8, 9], 2)
    expected = study.scalars(0)["P"][:, None] + 800 * 9.80665e-5 * below
    assert study.well_data("rft", 0).predicted == pytest.approx(expected)
