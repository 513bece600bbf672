"""Decks that are easy to read otherwise than the simulator does."""

import re
import sys

import numpy as np
import pytest
import resfo

from eclipse.decks import (
    CELLS,
    PARTS,
    at,
    both_flows,
    deck_text,
    flow,
    initial,
    needs_program,
    needs_wheel,
    new_run,
    simulate,
)
from eclipse.test_fluids import BRINE_AS_OIL, CO2_DENSITY, STORAGE
from seismatch.api import InputError, Request, Run, SimulationError, StudyError
from seismatch_adapters.eclipse import Eclipse
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.processes import answer

PRODUCE = "WCONHIST\n P1 OPEN ORAT 60 /\n/\nTSTEP\n 10 /\n"
STEP = "TSTEP\n 10 /\n"
LOCAL_GRID = "CARFIN\n L1 2 2 2 2 1 2 3 3 2 /\nPORO\n 18*0.1 /\nENDFIN\n"
LOCAL_WELL = "WELSPECL\n P2 G L1 2 2 1* OIL /\n/\nCOMPDATL\n P2 L1 2 2 1 2 OPEN /\n/\n"
NO_PROGRAM = {"program": sys.executable}


@pytest.mark.parametrize("title", ["-- name\nField case A", "\nField study 2", "Field case A", "\nGas / oil"])
def test_a_title_is_no_keyword(tmp_path, title):
    simulator = flow(tmp_path, runspec=PARTS["runspec"].replace("METRIC\n", ""))
    simulator.deck.write_text(simulator.deck.read_text().replace(" GRID\nDIMENS", f"{title}\nDIMENS"))
    assert simulator.describe().unit("FPR") == "bar"
    assert initial(simulate(simulator)[1])["INTEHEAD"][2] == 1


@needs_wheel
def test_a_formula_keeps_its_division(tmp_path):
    udq = "UDQ\n DEFINE FUSHARE <A> * FOPR / FWIR / a share\n DEFINE FUREST FOPR-<B> /\n ASSIGN FUC 1 /\n/\n"
    settings = {
        "program": "wheel",
        "edits": {"C": {"keyword": "UDQ", "record": ["ASSIGN", "FUC"], "item": 3}},
    }
    parts = {
        "output": "UDQDIMS\n 10*9 /\n",
        "summary": "SUMMARY\nFUSHARE\nFUREST\nFUC\n",
        "schedule": udq + PRODUCE,
    }
    series = {key: ["2020-01-05"] for key in ("FUSHARE", "FUREST", "FUC")}
    result, _ = simulate(flow(tmp_path, settings, **parts), {"A": 2.0, "B": -1.0, "C": 7.0}, series)
    assert [at(result, key, "2020-01-05") for key in series] == pytest.approx([0.6, 61, 7])


@pytest.mark.parametrize(
    ("events", "rate"),
    [
        ("WLIST\n '*PRD1' NEW P1 /\n/\nWELOPEN\n '*PRD*' SHUT /\n/\n", np.nan),
        ("WELOPEN\n P1 SHUT 3* 1 2 /\n/\n", np.nan),
        ("WELOPEN\n P1 SHUT 3* 2 2 /\n/\n", 60),
        (f"WELOPEN\n P1 SHUT 0 0 0 /\n/\n{STEP}WELOPEN\n P1 OPEN 0 0 0 /\n/\n", np.nan),
        ("WCONHIST\nSKIP\n P1 OPEN ORAT 90 /\nENDSKIP\n P1 OPEN ORAT 30 /\n/\n", 30),
        ("WELTARG\n P1 ORAT 45 /\n/\n", 45),
    ],
)
def test_history_follows_the_schedule_as_flow_does(tmp_path, events, rate):
    simulator = flow(tmp_path, schedule=PRODUCE + events + STEP)
    np.testing.assert_equal(simulator.describe().history("WOPR:P1").values[[0, -1]], [60, rate])
    result, _ = simulate(simulator, series={"WOPR:P1": ()})
    assert result.series["WOPR:P1"].values[-1] == pytest.approx(np.nan_to_num(rate))


def test_a_local_grid_has_wells_and_leaves_the_global_arrays_alone(tmp_path):
    settings = NO_PROGRAM | {"edits": {"A": {"keyword": "PORO", "operation": "multiply"}}}
    schedule = f"{LOCAL_WELL}WCONHIST\n P2 OPEN ORAT 40 /\n/\n{PRODUCE}"
    simulator = flow(tmp_path, settings, Eclipse, grid=LOCAL_GRID, schedule=schedule)
    assert simulator.describe().history("FOPR").values.tolist() == [100]
    assert simulator.describe().cannot_produce("WBHP:P2", np.datetime64("2020-01-05")) is None
    simulator.write_inputs(run := new_run(simulator, {"A": 0.5}))
    text = (run.folder / "BOX.DATA").read_text()
    assert text.index("'PORO' 0.5 1 4 1 3 1 2 /") < text.index("CARFIN")


@both_flows
def test_pillars_that_stand_on_the_map_are_not_moved_again(tmp_path, program):
    pillars = " ".join(
        f"{450000 + 50 * i} {7300000 + 50 * j} {z}" for j in range(4) for i in range(5) for z in (2000, 2020)
    )
    geometry = "MAPAXES\n 450000 7300100 450000 7300000 450100 7300000 /\nGRIDUNIT\n METRES MAP /\n"
    geometry += f"COORD\n {pillars} /\nZCORN\n 48*2000 96*2010 48*2020 /\n"
    simulator = flow(tmp_path, {"program": program}, geometry=geometry)
    np.testing.assert_allclose(simulator.describe().grid.centres[0], [450025, 7300025, 2005])
    simulate(simulator, surveys=["2020-02-01"])


@both_flows
def test_a_grid_in_metres_in_a_deck_in_feet(tmp_path, program):
    parts = {"runspec": PARTS["runspec"].replace("METRIC", "FIELD"), "grid": "GRIDUNIT\n METRES /\n"}
    parts["solution"] = "PRESSURE\n 24*200 /\nSWAT\n 24*0.3 /\nSGAS\n 24*0 /\nRS\n 24*20 /\n"
    simulator = flow(tmp_path, {"program": program}, **parts)
    np.testing.assert_allclose(simulator.describe().grid.centres[0], [50, 25, 2005])
    new_run(simulator, {"PORO": np.full(CELLS, 0.2)})


def test_a_study_does_not_hold_the_decks_folder(tmp_path):
    resfo.write(tmp_path / "poro_1.bin", [("PORO    ", np.full(CELLS, 0.1))])
    simulator = flow(tmp_path, poro="IMPORT\n 'poro_<L>.bin' /\n")
    run = new_run(simulator, {"L": 1.0})
    simulator.simulate(run)
    assert str(tmp_path) not in (run.shared / "deck.json").read_text() + (run.folder / "BOX.DATA").read_text()
    np.testing.assert_allclose(initial(run.folder)["PORO"], 0.1)


def test_map_units_are_apart_from_the_grids(tmp_path):
    grid = (
        flow(tmp_path, grid="MAPUNITS\n FEET /\nMAPAXES\n 1000 2100 1000 2000 1100 2000 /\n").describe().grid
    )
    assert (grid.metres_per_unit, grid.metres_per_map_unit) == (1, 0.3048)
    np.testing.assert_allclose(grid.centres[0, :2], [304.8 + 50, 609.6 + 25])


@both_flows
def test_flow_stacks_layers_whatever_tops_says_and_eclipse_does_not(tmp_path, program):
    geometry = PARTS["geometry"].replace("12*2000", "12*2000 12*2050")
    simulator = flow(tmp_path, {"program": program}, geometry=geometry)
    assert simulator.describe().grid.centres[-1, 2] == initial(simulate(simulator)[1])["DEPTH"][-1] == 2020
    assert flow(tmp_path, kind=Eclipse, geometry=geometry).describe().grid.centres[-1, 2] == 2060


@both_flows
@pytest.mark.parametrize(
    "poro",
    [
        "BOX\n 1 4 1 3 1 1 /\nPORO\n 12*0.2 /\nENDBOX\n",
        "PORO\n 12*0.2 /\n",
        "EQUALS\n PORO 0.2 4* 1 1 /\n/\n",
    ],
)
def test_the_top_layers_porosity_is_copied_down(tmp_path, program, poro):
    simulator = flow(tmp_path, {"program": program}, poro=poro)
    assert simulator.describe().value("PORO").tolist() == [0.2] * CELLS
    np.testing.assert_allclose(initial(simulate(simulator)[1])["PORO"], [0.2] * CELLS)


def test_a_copy_gets_the_layers_that_were_copied_down_before_a_later_change(tmp_path):
    perm = "EQUALS\n PERMX 9 4* 1 1 /\n/\nCOPY\n PERMX PERMY /\n/\nEQUALS\n PERMX 5 1 1 1 1 2 2 /\n/\n"
    assert flow(tmp_path, perm=perm).describe().value("PERMY").tolist() == [9] * CELLS


@needs_wheel
@pytest.mark.parametrize(
    ("parts", "message"),
    [
        *(
            ({"output": f"{name}\n"}, f"simulate {name}.*the `flow` program")
            for name in ("SOLVENT", "BRINE", "THERMAL")
        ),
        (STORAGE | {"output": "DISGASW\n"}, "DISGASW.*the `flow` program"),
        (STORAGE | {"props": "RTEMPVD\n 2000 40\n 2030 60 /\n"}, "would ignore RTEMPVD"),
        ({"grid": LOCAL_GRID}, "CARFIN. This deck needs `use: eclipse`"),
    ],
)
def test_physics_that_a_flow_lacks_is_refused(tmp_path, parts, message):
    with pytest.raises(InputError, match=rf"BOX.DATA:\d+: .*{message}"):
        flow(tmp_path, {"program": "wheel"}, **parts).check({}, Request())


@pytest.mark.parametrize(
    ("program", "parts", "deepest"),
    [
        pytest.param("wheel", STORAGE, 40, marks=needs_wheel),
        pytest.param("flow", BRINE_AS_OIL, 60, marks=needs_program),
    ],
)
def test_a_storage_decks_temperature_table_is_honoured(tmp_path, program, parts, deepest):
    props = f"RTEMPVD\n 1900 40\n 2010 40\n 2100 {deepest} /\n"
    result, _ = simulate(
        flow(tmp_path, {"program": program}, **parts | {"props": props}), surveys=["2020-01-01"]
    )
    assert result.states["gas_density"][0, 0] == pytest.approx(CO2_DENSITY, 5e-3)


@both_flows
@pytest.mark.parametrize("mistake", ["NONSENSE\n", "ROCK\n 200 x /\n"])
def test_flows_complaint_names_the_users_file_and_line(tmp_path, capsys, program, mistake):
    (tmp_path / "more.inc").write_text("-- A comment.\n" * 416 + mistake)
    simulator = flow(tmp_path, {"program": program}, props="INCLUDE\n 'more.inc' /\n")
    with pytest.raises(InputError, match=rf"{tmp_path}/more.inc:417: .* cannot run this deck"):
        simulator.check({}, Request())
    (folder := tmp_path / "run").mkdir()
    with pytest.raises(SimulationError, match=r"20\d\d.*\) exited with status 1 at more.inc:417: \w"):
        simulator.simulate(Run(0, 0, {}, Request(), folder, folder))
    assert "BOX.DATA line" not in (log := capsys.readouterr().out) and str(tmp_path / "more") not in log


def test_runs_do_not_share_the_folder_that_open_mpi_removes_at_its_end():
    folders = {answer(["printenv", "OMPI_MCA_orte_top_session_dir"]) for _ in range(2)}
    assert len(folders) == 2


FAULT = "FAULTS\n F1 1 {} 1 3 1 2 X /\n/\n"


@needs_program
@pytest.mark.parametrize(
    ("parts", "keyword", "said"),
    [
        ({"grid": FAULT.format(1) + "MULTFLT\n 'F*' 0.5 /\n/\n"}, "MULTFLT", r"Could not .* F\* not found\."),
        ({"grid": FAULT.format(2)}, "FAULTS", "When the face .* I1 == I2"),
        ({"fluids": PARTS["fluids"].replace("1 1 0 0 /", "0.1 1 0 0 /")}, "SWOF", "Incorrect .* SW"),
        ({"schedule": "WEFAC\n NO 0.5 /\n/\nTSTEP\n 1 /\n"}, "WEFAC", "WEFAC: No wells.*'NO'"),
    ],
)
def test_a_complaint_is_flows_own_sentence_with_its_program_and_place(tmp_path, capsys, parts, keyword, said):
    simulator = flow(tmp_path, **parts)
    lines = simulator.deck.read_text().splitlines()
    place = f"BOX.DATA:{lines.index(keyword) + 1}"
    if not simulator.version().startswith("flow 2022"):
        pytest.skip("these are the words of Flow 2022.10")
    with pytest.raises(InputError, match=rf"{place}: flow 2022.10 \(/\S+\) cannot run this deck: {said}$"):
        simulator.check({}, Request())
    (folder := tmp_path / "run").mkdir()
    with pytest.raises(SimulationError, match=rf"^flow 2022.10 \(/\S+\) .* at {place}: {said}$") as failure:
        simulator.simulate(Run(0, 0, {}, Request(), folder, folder))
    log = capsys.readouterr().out
    assert log.endswith(f"Error: {failure.value}\n") and not re.search(r"line \d", log)


@needs_program
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("METRIC", "FIELD", "its units: FIELD, and not METRIC"),
        ("12\\*2000", "12*2005", r"the cell \S+ at \(.*\) m"),
        ("24\\*0.25", "23*0.25 0.3", "PORO in 1 cells: 0.3 in 4,3,2, and not 0.25"),
        ("ORAT 60", "ORAT 70", "WOPRH:P1 on 2020-01-11: 70, and not 60"),
    ],
)
def test_a_simulator_that_reads_the_deck_otherwise_stops_the_study(tmp_path, old, new, message):
    program = ["sh", "-c", f'sed -i "s/{old}/{new}/" "$0" && exec flow "$0"']
    simulator = flow(tmp_path, {"program": program}, schedule=PRODUCE)
    simulator.describe().history("WOPR:P1")
    with pytest.raises(StudyError, match=message):
        simulate(simulator, series={"WOPR:P1": ["2020-01-11"]}, surveys=["2020-01-11"])


def test_a_record_may_start_with_a_word_on_a_line_of_its_own(tmp_path):
    schedule = f"GCONPROD\n FIELD ORAT\n 50 /\n/\nWVFPEXP\n 'P1' 1*\n YES1\n /\n/\n{PRODUCE}"
    (tmp_path / "A.DATA").write_text(deck_text(schedule=schedule))
    deck = Deck.read(tmp_path / "A.DATA")
    assert [deck.last(name).first().items[2] for name in ("GCONPROD", "WVFPEXP")] == ["50", "YES1"]


def test_data_lie_where_they_are_measured(tmp_path):
    segments = "WELSEGS\n P1 2000 0 1* INC /\n 2 2 1 1 5 5 0.2 1E-4 /\n 3 3 1 2 15 15 0.2 1E-4 /\n/\n"
    segments += "COMPSEGS\n P1 /\n 4 3 1 1 0 10 /\n 4 3 2 1 10 30 /\n/\n"
    model = flow(tmp_path, wells=PARTS["wells"] + "COMPDAT\n I1 2 1 2 2 /\n/\n" + segments).describe()
    places = {"WOPR:P1": (350, 125, 2012.5), "WOPRL__2:P1": (350, 125, 2020), "SPR:P1:2": (350, 125, 2005)}
    places |= {"RFT:A1:2,2,2": (150, 75, 2020), "BPR:1,1,1": (50, 25, 2005), "WBHP:I1": (250 / 3, 25, 2015)}
    for key, place in places.items():
        assert model.position(key) == pytest.approx(place), key
    assert [model.position(key) for key in ("FOPR", "GOPR:G", "RPR:1")] == [None] * 3


@both_flows
def test_a_turned_grid_agrees_with_the_simulators_rounded_axes(tmp_path, program):
    axes = "MAPAXES\n 456013.88 7321637.83 456063.88 7321551.23 456150.48 7321601.23 /\n"
    blocks = PARTS["geometry"].replace("24*100", "24*2000").replace("24*50", "24*2000")
    simulator = flow(tmp_path, {"program": program}, geometry=axes + blocks)
    result, _ = simulate(simulator, surveys=["2020-02-01"])
    assert result.active.all()


@both_flows
def test_the_decks_axes_hold_over_those_of_its_grid_file(tmp_path, program):
    axes = "MAPAXES\n {0} 100 {0} 0 9000 0 /\n"
    _, folder = simulate(flow(tmp_path, geometry=axes.format(1000) + PARTS["geometry"]))
    (folder / "BOX.EGRID").rename(tmp_path / "G.EGRID")
    simulator = flow(tmp_path, {"program": program}, geometry=axes.format(5000) + "GDFILE\n 'G.EGRID' /\n")
    simulate(simulator, surveys=["2020-02-01"])
    assert simulator.describe().grid.centres[0].tolist() == [5050, 25, 2005]
