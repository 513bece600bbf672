"""Fields, templates and edits, as Flow receives them."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import seismatch
from eclipse.decks import CELLS, PARTS, at, both_flows, flow, initial, needs_program, new_run, simulate, times
from seismatch.api import InputError, Request
from seismatch_adapters.eclipse import Eclipse
from seismatch_adapters.eclipse.reporting import with_reports

FIELD = np.random.default_rng(1).uniform(0.5, 1.0, CELLS)
TOP = np.arange(CELLS) < 12
LISTED_PERMS = "PERMX\n 24*200 /\nPERMY\n 24*100 /\nPERMZ\n 12*20 12*2 /\n"
BARRIER = "MULTZ\n 24*0.5 /\nEQUALS\n MULTZ 0.001 1 2 1 1 1 1 /\n/\n"


def received(simulator, inputs):
    return initial(simulate(simulator, inputs)[1])


def close(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-6)


@both_flows
def test_fields_come_back_on_their_cells_with_what_the_deck_derives(tmp_path, program):
    (tmp_path / "perm.inc").write_text(PARTS["perm"])
    grid = "ACTNUM\n 3*1 0 9*1 0 10*1 /\n"
    simulator = flow(tmp_path, {"program": program}, perm="INCLUDE\n 'perm.inc' /\n", grid=grid)
    field = FIELD[:22]
    found = received(simulator, {"PORO": field / 4, "PERMX": 300 * field, "NTG": field})
    for name, factor in {"PORO": 0.25, "NTG": 1, "PERMX": 300, "PERMY": 300, "PERMZ": 30}.items():
        close(found[name], factor * field)


LAYERED = "EQUALS\n PERMX 1 /\n PERMY 1 /\n PERMZ 1 /\n/\n" + "".join(
    f"BOX\n 1 4 1 3 {k} {k} /\nPERMX\n 12*{k}00 /\nCOPY\n PERMX PERMY /\n PERMY PERMZ /\n/\n" for k in (1, 2)
)


@pytest.mark.parametrize(
    ("perm", "name", "factors"),
    [
        (LAYERED + "ENDBOX\n", "PERMX", (1, 1, 1)),
        (LAYERED + "ENDBOX\n", "PERMY", (None, 1, 1)),
        (PARTS["perm"] + "MULTIPLY\n PERMX 2 /\n/\n", "PERMX", (2, 1, 0.1)),
        (PARTS["perm"], "PERMZ", (None, None, 0.1)),
        (
            "EQUALS\n PERMX 9 4* 1 1 /\n PERMY 9 /\n PERMX 5 4* 2 2 /\n PERMY 5 /\n/\n"
            "COPY\n PERMX PERMZ /\n/\n",
            "PERMX",
            (1, 1, 1),
        ),
    ],
)
def test_a_field_replaces_its_definition_however_that_is_written(tmp_path, perm, name, factors):
    simulator = flow(tmp_path, perm=perm)
    own = received(simulator, {})
    unchanged = received(simulator, {name: simulator.describe().value(name)})
    found = received(simulator, {name: 100 * FIELD})
    for array, factor in zip(("PERMX", "PERMY", "PERMZ"), factors, strict=True):
        close(unchanged[array], own[array])
        close(found[array], own[array] if factor is None else factor * 100 * FIELD)


def test_cells_outside_a_field_keep_the_decks_values_and_templates(tmp_path):
    simulator = flow(tmp_path, poro="PORO\n 12*0.3 12*<DEEP> /\n")
    found = received(simulator, {"PORO": np.where(TOP, FIELD / 4, np.nan), "DEEP": 0.11})
    close(found["PORO"], np.where(TOP, FIELD / 4, 0.11))


def test_declared_properties_follow_a_field(tmp_path):
    dependents = {"PERMY": {"follows": "PERMX", "factor": "RATIO"}, "permz": "PERMX"}
    found = received(
        flow(tmp_path, {"dependents": dependents}, perm=LISTED_PERMS), {"PERMX": FIELD, "RATIO": 3.0}
    )
    close(found["PERMY"], 3 * FIELD)
    close(found["PERMZ"], FIELD * np.where(TOP, 0.1, 0.01))


def test_a_later_keyword_never_overwrites_a_field_silently(tmp_path):
    with pytest.raises(InputError, match=r"BOX.DATA:\d+: this overwrites the field MULTZ in 2 cells"):
        new_run(flow(tmp_path, grid=BARRIER), {"MULTZ": FIELD})
    new_run(flow(tmp_path, grid=BARRIER), {"MULTZ": np.where(TOP, np.nan, FIELD)})
    open_faces = received(flow(tmp_path), {})["TRANZ"][TOP]
    for winner, wanted in {"field": FIELD, "deck": np.append([0.001, 0.001], FIELD[2:])}.items():
        simulator = flow(tmp_path, {"overwritten": {"MULTZ": winner}}, grid=BARRIER)
        close(received(simulator, {"MULTZ": FIELD})["TRANZ"][TOP], wanted[TOP] * open_faces)


@needs_program
def test_a_stored_field_holds_the_deck_s_values_where_the_deck_wins(tmp_path):
    case = {
        "simulator": flow(tmp_path, {"overwritten": {"MULTZ": "deck"}}, grid=BARRIER),
        "ensemble_size": 3,
        "parameters": {"MULTZ": {"use": "gaussian_field", "mean": 0.5, "std": 0.05, "range": [2, 2, 1]}},
        "observations": {"wells": {"use": "planned", "keys": ["FPR"], "error": 1}},
        "twin": {"data": ["wells"]},
        "updater": {"use": "es_mda", "steps": 1},
        "localization": "none",
    }
    stored = seismatch.run(case, tmp_path / "study", report=False).field("MULTZ")
    close(stored[:, :2], 0.001)
    assert (stored[:, 2:] > 0.1).all()


@pytest.mark.parametrize(
    ("parts", "settings", "inputs", "message"),
    [
        ({"poro": "PORO\n 24*<PHI> /\n"}, {}, {}, r"BOX.DATA:\d+: <PHI> is no scalar parameter"),
        ({"grid": "-- <A>\n"}, {}, {"A": 1.0}, "A reaches no file"),
        ({}, {}, {"POROSITY": FIELD}, "POROSITY reaches no file"),
        ({"poro": "PORO\n 24*<A> /\n"}, {}, {"A": 0.2, "PORO": FIELD}, "<A> has no effect here"),
        ({}, {"edits": {"A": {"keyword": "PORO"}}}, {"A": 0.2, "PORO": FIELD}, "replace what A sets"),
        ({}, {}, {"SWCR": FIELD}, "needs ENDSCALE"),
        ({"grid": "EDIT\nPORV\n 24*1000 /\n"}, {}, {"PORO": FIELD}, "this sets PORV"),
        ({}, {"dependents": {"PERMY": "PERMZ"}}, {"PERMX": FIELD}, "PERMZ must be a field"),
        ({}, {"edits": {"A": {"keyword": "MULTFLT", "record": "F9"}}}, {"A": 1.0}, "no fault F9"),
        ({}, {"edits": {"A": {"keyword": "EQUIL", "record": 2, "item": 3}}}, {"A": 1.0}, "record 2"),
    ],
)
def test_what_would_have_no_effect_is_refused(tmp_path, parts, settings, inputs, message):
    with pytest.raises(InputError, match=message):
        flow(tmp_path, settings, **parts).check(inputs, Request())


def test_a_template_keeps_every_digit_and_fits_an_integer(tmp_path):
    simulator = flow(tmp_path, grid="MAPAXES\n 0 <N> 0 0 <X> 0 /\n")
    run = new_run(simulator, {"X": 7320000.25, "N": 3.0})
    simulator.write_inputs(run)
    assert " 0 3 0 0 7320000.25 0 /" in (run.folder / "BOX.DATA").read_text()


@both_flows
def test_declared_edits_reach_flow(tmp_path, program):
    grid = """\
FAULTS
 'F1' 1 1 1 3 1 2 X /
 'F2' 2 2 1 3 1 2 X /
/
MULTFLT
 'F1' 0.5 / sealing
/
FLUXNUM
 12*1 12*2 /
MULTREGT
 2 1 0.25 2* F /
/
"""
    edits = {
        "F1": {"keyword": "MULTFLT", "record": "F1"},
        "F2": {"keyword": "MULTFLT", "record": "F2"},
        "SHALE": {"keyword": "MULTREGT", "record": [1, 2]},
        "OWC": {"keyword": "EQUIL", "record": 1, "item": 3},
        "CRITICAL": {"keyword": "SWCR", "box": [1, 4, 1, 3, 1, 1]},
        "SHARE": {"keyword": "WCONINJE", "record": "I1", "item": 5, "operation": "multiply"},
    }
    settings = {"edits": edits, "program": program}
    simulator = flow(tmp_path, settings, grid=grid, output="UNIFOUT\nENDSCALE\n/\nFAULTDIM\n 2 /\n")
    own = {name: simulator.describe().value(name) for name in ("F1", "F2", "SHALE", "OWC", "SHARE")}
    assert own == {"F1": 0.5, "F2": 1, "SHALE": 0.25, "OWC": 2100, "SHARE": 1}
    inputs = {"F1": 0.05, "F2": 0.2, "SHALE": 0.75, "OWC": 2012.0, "CRITICAL": 0.3, "SHARE": 0.4}
    result, folder = simulate(simulator, inputs, {"WWIR:I1": ()}, ["2020-01-01"])
    before, after = received(simulator, {}), initial(folder)
    close(after["TRANX"][:3] / before["TRANX"][:3], [0.1, 0.2, 1])
    close(after["TRANZ"][TOP] / before["TRANZ"][TOP], 3)
    assert list(np.isclose(after["SWCR"], 0.3)) == list(TOP)
    close(result.states["water_saturation"][0], np.where(TOP, 0.2, 1))
    close(at(result, "WWIR:I1", "2020-02-01"), 80)


def test_members_use_the_deck_as_it_was_when_the_study_began(tmp_path):
    run = new_run(flow(tmp_path))
    flow(tmp_path, poro="PORO\n 24*0.1 /\n").simulate(run)
    close(initial(run.folder)["PORO"], 0.25)


@needs_program
def test_an_exported_deck_runs_on_its_own(tmp_path):
    (tmp_path / "case").mkdir()
    (tmp_path / "case/perm.inc").write_text(PARTS["perm"])
    simulator = flow(tmp_path / "case", perm="INIT\nINCLUDE\n 'perm.inc' /\n")
    run = new_run(simulator, {"PERMX": FIELD})
    simulator.write_inputs(run)
    moved = run.folder.rename(tmp_path / "moved")
    shutil.rmtree(tmp_path / "case")
    subprocess.run(["flow", "BOX.DATA"], cwd=moved, check=True, capture_output=True)
    close(initial(moved)["PERMY"], FIELD)


@needs_program
def test_eclipse_gets_text_within_132_columns_with_flow_standing_in(tmp_path):
    poro = "PORO\n" + " <A>" * CELLS + " /\n"
    simulator = flow(tmp_path, {"program": ["flow"]}, Eclipse, poro=poro)
    result, folder = simulate(simulator, {"PERMX": 100 * FIELD, "A": 1 / 7}, {"FOPR": ()}, ["2020-02-01"])
    text = (folder / "BOX.DATA").read_text()
    assert "IMPORT" not in text and max(map(len, text.splitlines())) <= 132
    close(initial(folder)["PERMZ"], 10 * FIELD)
    close(result.states["porosity"], 1 / 7)


def test_unknown_text_after_a_replaced_keyword_still_reaches_the_simulator(tmp_path):
    unknown = ["LONGKEYWORD\n 1 /\n", "DRSDT 0 /\n"]
    parts = {"poro": PARTS["poro"] + unknown[0], "schedule": PARTS["schedule"] + unknown[1]}
    simulator = flow(tmp_path, {"program": sys.executable}, Eclipse, **parts)
    deck, _ = simulator._placed(new_run(simulator, {"PORO": FIELD}))
    text = "".join(keyword.text for keyword in with_reports(deck, [], times()).keywords)
    assert "24*0.25" not in text and all(each in text for each in unknown)
