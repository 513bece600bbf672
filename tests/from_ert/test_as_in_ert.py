"""What a run is given. The expected texts are those that ERT 26.0.3 gives for such lines."""

import json

import numpy as np
import openpyxl
import pytest
import xtgeo

from from_ert.studies import write_grid
from from_ert.test_conversion import Study
from seismatch.api import Grid, InputError, Model, SimulationError
from seismatch_adapters.design.table import read_design
from seismatch_adapters.observations.ert import Ert

RFT = "RFT_OBSERVATION R {WELL=W; DATE=2020-01-01; VALUE=200; ERROR=1; EAST=5; NORTH=5; TVD=2; ZONE=A;};"


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def say(text):
    return f"\nFORWARD_MODEL SH(<CODE>=\"echo '{text}' >said\")\n"


def write_design(study, rows):
    book = openpyxl.Workbook()
    book.active.title = "DesignSheet"
    for row in rows:
        book.active.append(row)
    book.save(study.ert / "d.xlsx")
    return book


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ('DEFINE <S> ""\nDEFINE <N> $NOTHING' + say("x<S>y<N>z"), "xyz"),
        (say("$FLANK_2/$FLANK"), "north_2/north"),
        ('SETENV OWN $FLANK_2\nFORWARD_MODEL SH(<CODE>="echo $OWN >said")', "north_2"),
        ("JOBNAME J%d" + say("<ECLBASE>"), "J2"),
        ("ECLBASE M\nDATA_FILE m.DATA" + say("<NUM_CPU>"), "4"),
        ("ECLBASE M\nDATA_FILE m.DATA\nNUM_CPU 2" + say("<NUM_CPU>"), "2"),
        ("QUEUE_OPTION LOCAL NUM_CPU 3\nNUM_CPU 2" + say("<NUM_CPU>"), "3"),
        ("DEFINE <F_2> two\nDEFINE <W> <F_<IENS>>\nDEFINE <G_two> b\nRUN_TEMPLATE t said", "two b <<EOF >>x"),
        ("DEFINE <UP> ../../../near\nRUN_TEMPLATE up.sh up.sh\nFORWARD_MODEL SH(<CODE>='sh up.sh')", "near"),
        (
            "FORWARD_MODEL COPY_FILE(<FROM>=<CONFIG_PATH>/near, <TO>=<RUNPATH>/in/)\n"
            "FORWARD_MODEL MOVE_FILE(<FROM>=in/near, <TO>=said)",
            "near",
        ),
    ],
)
def test_names_are_filled_in(study, monkeypatch, lines, said):
    monkeypatch.setenv("NOTHING", "")
    monkeypatch.setenv("FLANK", "north")
    deck = "-- PARALLEL\n-- 8 /\nPARALLEL -- cores\n-- of a node\n 4 DISTRIBUTED /\n"
    files = {"m.DATA": deck, "t": "<F_<IENS>> <G_<W>> <<EOF >>x", "near": "near", "up.sh": "cat <UP> >said"}
    study.convert(lines, files)
    assert (study.simulate() / "said").read_text().strip() == said


def test_paths_in_a_linked_file_start_from_where_it_lies(study):
    study.write({"lib/more.ert": "RUN_TEMPLATE t t\n", "lib/t": "library's", "t": "another"})
    (study.ert / "more.ert").symlink_to("lib/more.ert")
    study.convert("INCLUDE more.ert")
    assert (study.simulate() / "t").read_text() == "library's"


def test_a_designs_text_reaches_a_run_as_it_was_typed(study):
    cells = ["--", "1 100", "10%", "1,5", "NA", "1d1", "<CONFIG_FILE_BASE>/<IENS>", False, "007"]
    names = ["Real", *(f"C{n}" for n in range(1, len(cells))), "MIXED", "SHARE"]
    rows = [[*cells, mixed, 0.07] for mixed in (0.5, "1*", 2.5)]
    book = write_design(study, [names, *rows])
    for (cell,) in book.active["K2:K4"]:
        cell.number_format = "0%"
    book.save(study.ert / "d.xlsx")
    study.convert("DESIGN_MATRIX d.xlsx\nRUN_TEMPLATE t t", {"t": "|".join(f"<{name}>" for name in names)})
    folder = study.simulate(member=1)
    assert (folder / "t").read_text() == "--|1 100|10%|1,5|NA|1d1|my/1|False|7|1*|0.07"
    assert json.loads((folder / "parameters.json").read_text())["C7"]["value"] is False


def test_a_text_that_holds_its_own_name_fails_the_run(study):
    write_design(study, [["C"], *[["<C><C>"]] * 3])
    study.convert("DESIGN_MATRIX d.xlsx\nRUN_TEMPLATE t t", {"t": "<C>"})
    with pytest.raises(SimulationError, match="circle"):
        study.simulate()


def test_real_numbers_the_rows_before_any_other_spelling(study):
    write_design(study, [("Realization", "REAL", "x"), (1, 0, 0.5), (0, 1, 1.5)])
    assert read_design(study.ert / "d.xlsx").columns["x"].tolist() == [0.5, 1.5]


@pytest.mark.parametrize(("line", "least"), [("", 8), ("MIN_REALIZATIONS 50%", 5)])
def test_as_many_members_must_be_left(study, line, least):
    write_design(study, [["x"], *([n] for n in range(8))])
    case = study.convert(f"NUM_REALIZATIONS 10\nDESIGN_MATRIX d.xlsx\n{line}")
    assert least - 1 < case["minimum_share"] * case["ensemble_size"] <= least


@pytest.mark.parametrize("suffix", ["roff", "grdecl", "bgrdecl"])
@pytest.mark.parametrize("outside", ["values", "undefined"])
def test_a_field_keeps_its_cells_and_the_inactive_ones(study, suffix, outside):
    active = np.arange(24) % 5 != 1
    write_grid(study.ert / "G.EGRID", (4, 3, 2), active.astype(int).tolist())
    box = xtgeo.create_box_grid((4, 3, 2))
    values = np.random.default_rng(0).uniform(1, 2, (3, 24))
    if outside == "undefined":
        values[:, ~active] = np.nan
    for member, own in enumerate(values):
        cells = np.ma.masked_invalid(own.reshape((4, 3, 2), order="F"))
        xtgeo.GridProperty(ncol=4, nrow=3, nlay=2, name="K", values=cells).to_file(
            study.ert / f"k{member}.roff"
        )
    files = {"k_mean.roff": "", "kz1.roff": ""}
    study.convert(f"GRID G.EGRID\nFIELD K PARAMETER k.{suffix} INIT_FILES:k%d.roff", files)
    found = xtgeo.gridproperty_from_file(study.simulate() / f"k.{suffix}", suffix, name="K", grid=box)
    np.testing.assert_allclose(found.values.filled(0).ravel("F"), np.nan_to_num(values[2]), 1e-6)


@pytest.mark.parametrize(
    ("line", "expected"),
    [("", "none"), ("PARAMETERS FIELD ADAPTIVE", None), ("STD_ENKF LOCALIZATION True", None)],
)
def test_es_mda_localizes_only_if_ert_would(study, line, expected):
    write_grid(study.ert / "G.EGRID", (3, 1, 1))
    field = "GRID G.EGRID\nFIELD K PARAMETER k.roff INIT_FILES:k.roff FORWARD_INIT:True\n"
    case = study.convert(field + f"ANALYSIS_SET_VAR {line}" * bool(line))
    assert (case["updater"]["use"], case.get("localization")) == ("es_mda", expected)


def test_a_first_run_makes_the_inactive_cells_too(study):
    write_grid(study.ert / "G.EGRID", (3, 1, 1), [1, 0, 1])
    case = study.convert("GRID G.EGRID\nFIELD K PARAMETER k.roff INIT_FILES:k.roff FORWARD_INIT:True")
    assert case["simulator"]["all_cells"]


@pytest.mark.parametrize(
    "lines",
    [
        "ZONEMAP <CONFIG_PATH>/in/z.txt",
        "ZONEMAP ../../../in/z.txt",
        "ZONEMAP z.txt\nRUN_TEMPLATE in/z.txt z.txt",
        "ZONEMAP z.txt\nFORWARD_MODEL COPY_FILE(<FROM>=<CONFIG_PATH>/in/z.txt, <TO>=.)",
        "ZONEMAP <RUNPATH>/own/z.txt\nFORWARD_MODEL COPY_DIRECTORY(<FROM>=<CONFIG_PATH>/in, <TO>=own)",
        "ZONEMAP z.txt\nFORWARD_MODEL MAKE_SYMLINK(<TARGET>=../../../in/z.txt, <LINKNAME>=z.txt)",
    ],
)
def test_the_zone_map_is_the_one_that_a_run_would_hold(study, lines):
    write_grid(study.ert / "G.EGRID", (1, 1, 1))
    files = {"obs.txt": RFT, "in/z.txt": "1 A", "z.txt": "1 B"}
    case = study.convert(f"GRID G.EGRID\nJOBNAME M.DATA\n{lines}", files)
    assert case["observations"]["observations"]["zones"] == "../my ert/in/z.txt"
    assert case["simulator"]["eclipse_output"] == "M"


def test_a_zone_map_that_runs_make_is_refused(study):
    write_grid(study.ert / "G.EGRID", (1, 1, 1))
    with pytest.raises(InputError, match=r"ert:7: ZONEMAP.*All members share one"):
        study.convert("ZONEMAP rms/z.txt\nGRID G.EGRID\nECLBASE M", {"obs.txt": RFT})


def test_one_table_serves_several_properties_and_numbers_may_have_comments(study):
    statements = "RFT_OBSERVATION P {CSV=r.csv;}; RFT_OBSERVATION S {CSV=r.csv; PROPERTY=SWAT;};"
    study.write(
        {
            "obs.txt": statements + "GENERAL_OBSERVATION G {DATA=D; OBS_FILE=g.txt;};",
            "r.csv": "WELL_NAME,DATE,ERROR,NORTH,EAST,TVD,PRESSURE,SWAT\n"
            "W,2020-01-01,0.1,0.5,1.5,0.5,200,0.3\n",
            "g.txt": "# value error\n7 2 # first\n",
        }
    )
    data = Ert(file=study.ert / "obs.txt").read(Model(grid=Grid.regular((2, 2, 2))), False)
    found = dict(zip(data.keys, data.values, strict=True))
    assert found == {"RFT:W:2,1,1@0.5": 200, "BWSAT:2,1,1": 0.3, "D:0": 7}
