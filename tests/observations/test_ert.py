from dataclasses import replace
from math import nan

import numpy as np
import pytest

from seismatch.api import Grid, InputError, Model
from support import shared_data

TABLE = "keyword,well,value,error,date\nWOPR,P1,4200,400,2001-03-01\nWBHP,P2,250.5,2,2001-04-01\n"
CURRENT = """
SUMMARY_OBSERVATION a { KEY=WOPR:P1; DATE=2001-03-01; VALUE=4200; ERROR=400; };
SUMMARY_OBSERVATION { KEY=WBHP:P2; DATE=2001-04-01; VALUE=250.5; ERROR=2; };
"""
SAME = {
    "current": CURRENT,
    "day first": CURRENT.replace("2001-03-01", "01/03/2001").replace("2001-04-01", "01.04.2001"),
    "days and hours": CURRENT.replace("DATE=2001-03-01", "DAYS=59").replace("DATE=2001-04-01", "HOURS=2160"),
    "restart": CURRENT.replace("DATE=2001-03-01", "RESTART=2").replace("DATE=2001-04-01", "RESTART=3"),
    "laid out": CURRENT.replace("=", "\r\n = ").replace(";", " ; -- VALUE = 1; }\n"),
    "one line": "\ufeff" + CURRENT.replace("\n", "").lower(),
    "table": "SUMMARY { VALUES = data/table.csv; };",
}


def summary(body):
    return f"SUMMARY_OBSERVATION a {{ KEY=WOPR:P1; {body} }};"


@pytest.mark.parametrize("name", SAME)
def test_same_data_as_a_table(read, rows, tmp_path, name):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/table.csv").write_text(TABLE)
    expected = [("WOPR:P1", "2001-03-01", 4200, 400), ("WBHP:P2", "2001-04-01", 250.5, 2)]
    assert rows(read(SAME[name], "ert")) == rows(read(TABLE)) == expected


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("VALUE=-200; ERROR=0.1; ERROR_MODE=ABS;", 0.1),
        ("VALUE=-200; ERROR=0.1; ERROR_MODE=REL; ERROR_MIN=50;", 20),
        ("VALUE=200; ERROR=0.1; ERROR_MODE=RELMIN; ERROR_MIN=50;", 50),
        ("VALUE=900; ERROR=0.1; ERROR_MODE=RELMIN; ERROR_MIN=50;", 90),
        ("VALUE=0; ERROR=0.1; ERROR_MODE=RELMIN;", 0.1),
    ],
)
def test_error_modes(read, body, error):
    assert read(summary(f"DAYS=1; {body}"), "ert").errors.tolist() == [error]


def test_history_with_segments(read, rows):
    data = read(
        """HISTORY_OBSERVATION WWPR:P1;
        HISTORY_OBSERVATION WOPR:P1 {
            ERROR=7; ERROR_MODE=ABS; SEGMENT s { START=1; STOP=4; ERROR=0.5; }; };""",
        "ert",
    )
    assert data.errors[:4].tolist() == [0.1, 0.1, 0.5, 8]
    assert rows(data)[4:] == [
        ("WOPR:P1", "2001-02-01", 100, 7),
        ("WOPR:P1", "2001-03-01", 200, 100),
        ("WOPR:P1", "2001-05-01", 400, 200),
        ("WOPR:P1", "2001-06-01", 500, 7),
    ]
    assert all("shut" in fault.message for fault in data.set_aside) and len(data.set_aside) == 2


@pytest.mark.parametrize(
    ("indices", "expected"),
    [("", [0, 1, 2]), ("INDEX_LIST = 5-6, 0;", [0, 5, 6]), ("INDEX_FILE=at.txt;", [5, 6, 0])],
)
def test_general_observation(read, reader, rows, tmp_path, indices, expected):
    (tmp_path / "pairs.txt").write_text("1 0.1\n2 0.2 3\n0.3\n")
    (tmp_path / "at.txt").write_text("5\n6\n0\n")
    data = read(f"GENERAL_OBSERVATION g {{ DATA=dp; RESTART=1; OBS_FILE=pairs.txt; {indices} }};", "ert")
    assert rows(data) == [(f"dp:{i}", "2001-02-01", n, n / 10) for n, i in enumerate(expected, 1)]
    assert tmp_path / "pairs.txt" in reader("ert", file="obs.txt").files()


def test_a_simulator_with_no_calendar(read, rows):
    general = "GENERAL_OBSERVATION g { DATA=dp; VALUE=1; ERROR=2; INDEX_LIST=4; };"
    assert rows(read(general, "ert", model=Model())) == [("dp:4", "1970-01-01", 1, 2)]
    text = summary("DAYS=1.5; VALUE=1; ERROR=1;")
    with pytest.raises(InputError, match="set `start`"):
        read(text, "ert", model=Model())
    assert rows(read(text, "ert", model=Model(), start="2010-01-01"))[0][1] == "2010-01-02T12:00:00"


@pytest.mark.parametrize(
    "kind", ["BLOCK_OBSERVATION", "BREAKTHROUGH_OBSERVATION", "SEISMIC_OBSERVATION", "SUMARY"]
)
def test_no_statement_is_skipped_silently(read, kind):
    text = CURRENT + kind + " x { WELL=P1; };"
    with pytest.raises(InputError, match=f"obs.txt:4: {kind} x: .*leave_out"):
        read(text, "ert")
    data = read(text, "ert", leave_out=[kind])
    assert len(data.keys) == 2 and kind in str(data.set_aside[0])


def test_localization_gives_positions_and_radii_in_metres(read, model):
    text = CURRENT + "".join(
        summary(f"DAYS=1; VALUE=1; ERROR=1; LOCALIZATION {{ EAST=100; NORTH=200; {radius} }};")
        for radius in ("RADIUS=500;", "")
    )
    assert read(CURRENT, "ert").positions is None
    for metres in (1, 0.3048):
        model.grid = replace(Grid.regular((3, 3, 1)), metres_per_unit=metres)
        data = read(text, "ert")
        np.testing.assert_allclose(data.positions / metres, [[nan] * 3] * 2 + [[100, 200, nan]] * 2)
        np.testing.assert_allclose(data.radii / metres, [nan, nan, 500, 3000])
        assert not data.set_aside


def test_the_wells_of_a_summary_table_are_located(read, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE + "FOPR,,1,1,2001-04-01\nWWCT:P1,,1,1,2001-04-01")
    text = """SUMMARY { VALUES = t.csv;
        WELL P1 { LOCALIZATION { EAST=1; NORTH=2; RADIUS=3; }; BREAKTHROUGH { KEY=WWCT; }; };
        WELL P9 { LOCALIZATION { EAST=4; NORTH=5; }; }; };"""
    with pytest.raises(InputError, match=r"BREAKTHROUGH is not read.*leave_out"):
        read(text, "ert")
    data = read(text, "ert", leave_out=["BREAKTHROUGH_OBSERVATION"])
    np.testing.assert_array_equal(data.positions[:, 1], [2, nan, nan, 2])
    np.testing.assert_array_equal(data.radii, [3, nan, nan, 3])
    assert len(data.set_aside) == 2 and "WELL P9 has no data" in data.set_aside[1].message


def test_drogon(reader):
    path = shared_data("drogon/observations/drogon_wbhp_rft_wct_gor_tracer_plt_local.obs")
    data = reader("ert", file=path, leave_out=["RFT_OBSERVATION"]).read(Model(), False)
    assert data.keys[0] == "WOPRL__1:A3" and len(data.set_aside) == 1
    np.testing.assert_array_equal(data.positions[0], [462753.44, 5932869.64, nan])
    assert np.isfinite(data.radii).sum() == path.read_text().count("LOCALIZATION {")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (summary("DAYS=1; VALUE=0; ERROR=0.1; ERROR_MODE=REL;"), "WOPR:P1 on 2001-01-02 is 0"),
        (summary("DAYS=1; VALUE=1; ERROR=0;"), "above 0"),
        (summary("DAYS=1; VALUE=1;"), "ERROR is missing"),
        (summary("VALUE=1; ERROR=1;"), "needs one of DATE"),
        (summary("DAYS=1; RESTART=1; VALUE=1; ERROR=1;"), "different times"),
        (summary("RESTART=6; VALUE=1; ERROR=1;"), "5 report steps"),
        (summary("DATE=07/16/2001; VALUE=1; ERROR=1;"), "day-first"),
        (summary("DAYS=1; VALUE=1,5; ERROR=1;"), "decimal point"),
        (summary("DAYS=1; VALUE=1; ERROR=1; EROR_MODE=REL;"), "EROR_MODE has no meaning"),
        (summary("DAYS=1; VALUE=1; VALUE=2; ERROR=1;"), "VALUE twice"),
        (summary("DAYS=1; VALUE=1 ERROR=1;"), "expected KEY = value"),
        (summary("DAYS=1; VALUE=1; ERROR=1; SEGMENT s { START=1; };"), "SEGMENT s is not read"),
        (summary("DAYS=1; VALUE=1; ERROR=1; LOCALIZATION { EAST=1; };"), "NORTH is missing"),
        (summary("DAYS=1; VALUE=1; ERROR=1; LOCALIZATION { EAST=1; NORTH=1; RADIUS=0; };"), "above 0"),
        (summary("DAYS=1; VALUE=1; ERROR=1; LOCALIZATION { EAST=1; NORTH=1; RANGE=9; };"), "RANGE has no"),
        ("SUMMARY_OBSERVATION a { KEY=A;", "no closing }"),
        ("HISTORY_OBSERVATION WOPR:P1\nHISTORY_OBSERVATION WOPR:P2;", "Is a ;"),
        ("HISTORY_OBSERVATION WGPR:P1;", "no history of WGPR:P1"),
        ("SUMMARY { VALUES=absent.csv; };", "no file"),
        ("GENERAL_OBSERVATION g { DATA=d; VALUE=1; ERROR=1; INDEX_LIST=1,2; };", "2 indices for 1 values"),
        ("GENERAL_OBSERVATION g { DATA=d; VALUE=1; ERROR=1; INDEX_LIST=0-99999999999; };", "500,000"),
        pytest.param("A;" * 500_000, "at most 500,000 statements", id="long"),
        pytest.param("A {" * 10_000, "nested at most", id="deep"),
    ],
)
def test_faults_name_file_and_line(read, text, cause):
    with pytest.raises(InputError, match=f"obs.txt:4: .*{cause}"):
        read(CURRENT + text, "ert")
