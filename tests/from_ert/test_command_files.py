"""The steps of a `command`, its fields, and the Eclipse files that it reads, against other readers."""

import shutil

import numpy as np
import pytest
import resfo
import xtgeo
from resdata.summary import Summary

from eclipse.decks import needs_program
from from_ert.studies import copy_study, write_grid
from seismatch.api import InputError, Request, Run, SimulationError, StudyError
from seismatch.case.loading import load_case, read_document
from seismatch.case.starting import convert_case
from seismatch.study.plan import make_plan
from seismatch_adapters.command.simulator import Command
from seismatch_adapters.command.summary import SummaryFiles

ROCK = {"PORO": 0.2, "PERM": 500.0}


def times(*dates):
    return np.array(dates, "datetime64[s]")


def command(case, **settings):
    return Command.model_validate(settings, context={"case": case})


def simulate(simulator, folder, inputs=None, request=None, member=4):
    folder.mkdir()
    return simulator.simulate(Run(member, 0, inputs or {}, request or Request(), folder, folder))


def test_the_chain_ends_at_the_step_that_fails(tmp_path):
    steps = [{"run": ["touch", "m<IENS>"]}, {"run": ["false"]}, {"run": ["touch", "late"]}]
    with pytest.raises(SimulationError, match="step 2: false exited with status 1"):
        simulate(command(tmp_path, steps=steps), tmp_path / "run")
    assert [(tmp_path / "run" / name).exists() for name in ("m4", "late")] == [True, False]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"run": ["true"], "leaves": "done"}, "wrote no done"),
        ({"run": ["touch", "bad"], "error_file": "bad"}, "left the error file"),
        ({"run": ["sleep", "9"], "timeout": 0.1}, "stopped after 0.1 seconds"),
        ({"use": "render", "template": "{case}/t", "output": "o"}, "has no attribute 'B'"),
        (
            {"use": "eclipse", "deck": "t", "program": ["sh", "-c", "echo ' Errors 1' >t.PRT"]},
            "counts errors",
        ),
    ],
)
def test_a_step_that_exits_with_0_can_still_fail(tmp_path, step, cause):
    (tmp_path / "t").write_text("{{ parameters.B }}")
    with pytest.raises(SimulationError, match=cause):
        simulate(command(tmp_path, steps=[step], templates={"t.DATA": "t"}), tmp_path / "run")


def test_no_step_changes_the_users_files_through_a_link(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/x").write_text("mine")
    steps = [
        {"use": "link", "source": "{case}/data/x"},
        {"use": "copy", "source": "request.json", "target": "x"},
        {"use": "link", "source": "{case}/data"},
        {"use": "delete", "path": "data/x"},
    ]
    with pytest.raises(SimulationError, match="step 4: data/x lies outside"):
        simulate(command(tmp_path, steps=steps), tmp_path / "run")
    assert (tmp_path / "data/x").read_text() == "mine"


@pytest.mark.parametrize("stale", ["perm.inc", "poro.grdecl", "fixed.inc"])
def test_an_old_copy_cannot_replace_a_members_parameters(tmp_path, stale):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / stale).write_text("old")
    (tmp_path / "perm.tmpl").write_text("<K>")
    (tmp_path / "fixed.tmpl").write_text("<IENS>")
    simulator = command(
        tmp_path,
        steps=[{"use": "copy", "source": "{case}/include"}],
        templates={"include/perm.inc": "perm.tmpl", "include/fixed.inc": "fixed.tmpl"},
        grid={"shape": [2, 1, 1]},
        fields={"PORO": {"file": "include/poro.grdecl"}},
    )
    inputs = {"K": 3.0, "PORO": np.ones(2)}
    if stale == "fixed.inc":
        simulate(simulator, tmp_path / "run", inputs)
        assert (tmp_path / "run/include/perm.inc").read_text() == "3.0"
    else:
        with pytest.raises(StudyError, match=f"step 1 replaces include/{stale}"):
            simulate(simulator, tmp_path / "run", inputs)


def test_a_mistake_in_a_step_is_placed():
    case = {"parameters": {"A": {"use": "constant", "value": 1}}, "observations": {"o": {"use": "history"}}}
    simulator = {
        "use": "command",
        "steps": [{"run": ["true"]}, {"use": "copy", "source": "a", "target": "../b"}],
    }
    with pytest.raises(InputError, match=r"simulator.steps.1.target: '../b' must lie inside"):
        load_case(read_document(case | {"simulator": simulator}))


@pytest.mark.parametrize("suffix", ["roff", "roff_ascii", "grdecl", "bgrdecl"])
def test_a_field_lands_on_its_cells_and_comes_back(tmp_path, suffix):
    active = np.arange(12) != 4
    write_grid(tmp_path / "G.EGRID", (3, 2, 2), active.astype(int).tolist())
    values, name = np.arange(1.0, 12), f"f.{suffix}"
    given = command(tmp_path, run=["true"], grid="G.EGRID", fields={"PORO": {"file": name}})
    simulate(given, tmp_path / "run", {"PORO": values})
    grid = xtgeo.grid_from_file(tmp_path / "G.EGRID")
    read = xtgeo.gridproperty_from_file(tmp_path / "run" / name, fformat=suffix, name="PORO", grid=grid)
    assert read.values.ravel("F")[active].tolist() == values.tolist()
    centres = np.transpose([axis.values.ravel("F")[active] for axis in grid.get_xyz()])
    assert given.describe().grid.centres == pytest.approx(centres)
    fields = {"PORO": {"file": name, "first_run": f"{{case}}/run/{name}"}}
    made = simulate(command(tmp_path, run=["true"], grid="G.EGRID", fields=fields), tmp_path / "first").made
    assert made["PORO"].tolist() == values.tolist()


def test_a_grid_as_text_is_the_same_grid(tmp_path):
    grid = xtgeo.create_box_grid((3, 2, 2), origin=(4e5, 7e6, 2000), increment=(50, 40, 5), rotation=30)
    grid.to_file(tmp_path / "g.grdecl", fformat="grdecl")
    centres = np.transpose([axis.values.ravel("F") for axis in grid.get_xyz()])
    assert command(tmp_path, run=["true"], grid="g.grdecl").describe().grid.centres == pytest.approx(
        centres, abs=0.1
    )


def test_a_run_that_is_given_its_field_is_never_iteration_0(tmp_path):
    fields = {"F": {"file": "f.roff", "first_run": "f.roff"}}
    simulator = command(
        tmp_path, steps=[{"run": ["touch", "i<ITER>"]}], grid={"shape": [2, 1, 1]}, fields=fields
    )
    simulate(simulator, tmp_path / "run", {"F": np.ones(2)})
    assert (tmp_path / "run/i1").exists()


@pytest.mark.parametrize(
    ("text", "expected"), [("# head\n1\n2\n", 2), ("1 2 3\n", 2), ("#N/A\n5\n", 5), ("1\n2\n0", np.nan)]
)
def test_general_data_as_scripts_write_them(tmp_path, text, expected):
    script = 'printf %s "$0" >out' + "; echo 1 0 1 >out_active" * text.endswith("0")
    simulator = command(tmp_path, run=["sh", "-c", script, text], general_data={"D": "out"})
    found = simulate(simulator, tmp_path / "run", request=Request({"D:1": times("1970-01-01")}))
    np.testing.assert_equal(found.series["D:1"].values, [expected])


def write_summary(base, days, **columns):
    """Each row is a report step. `columns` are those of the well P1."""
    names = ["TIME", *columns]
    specification = {
        "DIMENS": np.array([len(names), 1, 1, 1, 0, 0], np.int32),
        "KEYWORDS": [f"{name:8}" for name in names],
        "WGNAMES": ["P1      "] * len(names),
        "UNITS": ["DAYS    "] + [" " * 8] * len(columns),
        "STARTDAT": np.array([1, 1, 2000], np.int32),
    }
    resfo.write(f"{base}.SMSPEC", [(f"{name:8}", array) for name, array in specification.items()])
    rows = np.array([days, *columns.values()], np.float32).T
    steps = ([("SEQHDR  ", np.zeros(1, np.int32)), ("PARAMS  ", row)] for row in rows)
    resfo.write(f"{base}.UNSMRY", [entry for step in steps for entry in step])


def test_a_summary_is_sampled_between_its_steps_and_never_beyond(tmp_path):
    write_summary(
        tmp_path / "A", [10, 20, 9000 + 1 / 3], WOPR=[1, 2, 3], WOPT=[10, 30, 90], WBHP=[200, 0, 100]
    )
    summary, wanted = SummaryFiles.at(tmp_path / "a"), times("2000-01-16", "2024-08-22T08:00", "2024-08-23")
    found = {
        key: dict(zip(*series, strict=True))
        for key, series in summary.series(dict.fromkeys(["WOPR:P1", "WOPT:P1", "WOPR:P2"], wanted)).items()
    }
    assert {key: [own.get(time) for time in wanted] for key, own in found.items()} == {
        "WOPR:P1": [2, 3, None],
        "WOPT:P1": [20, 90, None],
    }
    with pytest.raises(SimulationError, match="WBHP:P1 is 0 on 2000-01-21, which stands for a shut well"):
        summary.series({"WBHP:P1": times("2000-01-21")})


def test_a_refcase_gives_older_observations_their_dates_and_history(tmp_path):
    config = copy_study("flood", tmp_path / "ert")
    write_summary(config.with_name("REF"), [10, 20], WOPRH=[100, 50])
    config.write_text(config.read_text().replace("FORWARD_MODEL FLOW", "-- ") + "REFCASE REF\n")
    older = (
        "HISTORY_OBSERVATION WOPR:P1; SUMMARY_OBSERVATION W { KEY=WWCT:P1; RESTART=2; VALUE=1; ERROR=1; };"
    )
    config.with_name("observations.txt").write_text(older)
    convert_case(tmp_path / "case", "ert", config)
    (data,) = make_plan(load_case(read_document(tmp_path / "case"))).data.series
    assert (data.times == times("2000-01-11", "2000-01-21", "2000-01-21")).all()
    assert (data.values.tolist(), data.errors.tolist()) == ([100, 50, 1], [10, 5, 1])


@needs_program
def test_flows_summary_restart_and_rft_files_are_read(tmp_path):
    config = copy_study("flood", tmp_path / "ert")
    deck, schedule = config.with_name("FLOOD.DATA"), config.parent / "include/schedule.inc"
    deck.write_text(deck.read_text().replace("PROPS\n", "INIT\nPROPS\n"))
    schedule.write_text(
        schedule.read_text().replace("DATES", "RPTRST\n BASIC=2 /\nWRFTPLT\n P1 REPT /\n/\nDATES")
    )
    convert_case(tmp_path / "first", "ert", config)
    wanted = times("2020-03-01", "2021-01-01")
    unasked = simulate(load_case(read_document(tmp_path / "first")).simulator, tmp_path / "grid", ROCK)
    assert {"WOPR:P1", "WBHP:I1"} <= unasked.series.keys()
    shutil.copy(next(tmp_path.glob("grid/*/*/model/*.EGRID")), config.with_name("G.EGRID"))
    config.write_text(config.read_text() + "GRID G.EGRID\n")
    with config.with_name("observations.txt").open("a") as file:
        for quantity in ("PRESSURE", "SWAT"):
            where = "WELL=P1; DATE=2020-03-01; EAST=220; NORTH=20; TVD=2003"
            print(f"RFT_OBSERVATION R {{ {where}; PROPERTY={quantity}; VALUE=1; ERROR=1; }};", file=file)
    convert_case(tmp_path / "case", "ert", config)
    plan = make_plan(load_case(read_document(tmp_path / "case")))
    result = simulate(plan.case.simulator, tmp_path / "run", ROCK, Request(plan.data.request.series, wanted))

    base = next(tmp_path.glob("run/*/*/model")) / "FLOOD-4"
    own, rates = Summary(str(base)), result.series["WOPR:P1"]
    assert rates.times.astype("datetime64[D]").tolist() == own.report_dates
    assert rates.values == pytest.approx(own.numpy_vector("WOPR:P1", report_only=True))
    grid = xtgeo.grid_from_file(f"{base}.EGRID")
    pressure = xtgeo.gridproperty_from_file(f"{base}.UNRST", name="PRESSURE", date=20210101, grid=grid)
    assert result.states["pressure"][1] == pytest.approx(1e5 * pressure.values.ravel("F").data)
    oil = result.states["oil_density"][0, 4] * 9.80665 * 2
    gauge = result.series["RFT:P1:5,1,1@2003"].values
    assert gauge == pytest.approx((result.states["pressure"][0, 4] - oil) / 1e5)
    assert result.series["BWSAT:5,1,1"].values == pytest.approx(result.states["water_saturation"][0, 4])

    # A GRID that is not the simulator's would put positions in other cells.
    box = {"shape": [5, 1, 1], "cell_size": [50, 50, 10], "top": 1996}
    other = load_case(read_document(tmp_path / "case", {"simulator.grid": box})).simulator
    with pytest.raises(StudyError, match="wrong cells"):
        simulate(other, tmp_path / "other", ROCK, plan.data.request)
