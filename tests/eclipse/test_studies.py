"""Whole studies of decks, through the command line."""

import json
import subprocess
import sys

import numpy as np
import pytest

import seismatch
from eclipse.decks import initial, needs_program, write_deck
from seismatch.api import InputError, Request, Run, hookimpl
from seismatch.case.loading import load_case, read_document
from seismatch.case.starting import start_case
from seismatch.study.plan import read_plan
from seismatch_adapters.eclipse import Flow
from support import ROOT, shared_data

SMALL = ["--set=ensemble_size=2", "--set=updater.steps=1", "--set=localization=none", "--set=executor.jobs=1"]
SPE1 = ["SPE1CASE1", "SPE1CASE2", "SPE1CASE2_ACTNUM"]
SPE1 += [pytest.param(name, marks=needs_program) for name in ("SPE1CASE2_2P", "SPE1CASE2_OILGAS")]

DAMAGING_FLOW = """\
import os, pathlib, subprocess, sys
subprocess.run(["flow", sys.argv[1]], check=True)
member = pathlib.Path.cwd().name.partition("member-")[2].partition("-")[0]
if member == "1":
    os.truncate("BOX.UNSMRY", os.path.getsize("BOX.UNSMRY") // 2)
if member == "2":
    with open("BOX.UNRST", "r+b") as file:
        file.write(bytes(range(256)) * 4)
"""
CASE = """\
ensemble_size: 5
simulator: {use: flow, deck: BOX.DATA, program: PROGRAM}
parameters:
  PHI: {use: uniform, min: 0.1, max: 0.3}
observations:
  wells: {use: table, file: wells.csv}
  cells:
    {use: seismic, attribute: pressure, unit: bar, error: 10, surveys: [{date: 2020-02-10, file: p.grdecl}]}
updater: {use: es_mda, steps: 1}
residual: none
reduction: none
executor: {use: local, jobs: 1, retries: 0}
"""


def cli(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "seismatch", *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("name", SPE1)
def test_init_then_run_on_each_spe1_deck(tmp_path, name):
    start_case(tmp_path, shared_data(f"spe1/{name}.DATA"), None)
    with (tmp_path / "observations.csv").open("a") as table:
        table.write("WBHP:PROD,2015-02-15,2500,100\nFOPR,2015-06-01,15000,1000\n")
    assert seismatch.check(tmp_path)["observations"] == {"wells": 2}
    cli("run", tmp_path, "--out", tmp_path / "study", *SMALL)
    summary = json.loads((tmp_path / "study/summary.json").read_text())
    assert summary["status"] == "finished" and [each["members"] for each in summary["iterations"]] == [2, 2]
    assert not list(tmp_path.rglob("*.UNSMRY"))


def test_a_starter_case_reads_the_decks_history_and_settles_overwrites(tmp_path):
    deck = write_deck(tmp_path / "it's: here", grid="EQUALS\n PORO 0.1 1 1 1 1 1 1 /\n/\n")
    cli("init", tmp_path / "case", "--deck", deck)
    found = seismatch.check(tmp_path / "case")
    assert (found["parameters"], found["observations"]) == (48, {"wells": 6})


def test_a_starter_case_keeps_the_cells_that_minpv_removes_tight(tmp_path):
    deck = write_deck(tmp_path / "deck", poro="PORO\n 5*0.25 1E-5 18*0.25 /\nMINPV\n 10 /\n")
    start_case(tmp_path / "case", deck, None)
    space = read_plan(load_case(read_document(tmp_path / "case"))).space
    assert max(space.physical(space.draw(1, member))["PORO"][5] for member in range(20)) < 2e-5


@pytest.fixture
def with_an_idle_scalar(tmp_path):
    """The skin changes only pressures, which are not observed. The limit is never reached."""
    schedule = "COMPDAT\n P1 2* 1 2 OPEN 2* 0.2 1* <SKIN> /\n/\nWECON\n P1 <LIMIT> /\n/\n"
    write_deck(
        tmp_path,
        poro="PORO\n 24*<PHI> /\n",
        schedule=schedule + "WCONPROD\n P1 OPEN ORAT 50 /\n/\nTSTEP\n 10 /\n",
    )
    (tmp_path / "wells.csv").write_text("key,date,value,error\nWOPR:P1,2020-01-11,50,5\n")
    case = {
        "simulator": {"use": "flow", "deck": "BOX.DATA"},
        "parameters": {name: {"use": "uniform", "min": 0.1, "max": 0.3} for name in ("PHI", "SKIN", "LIMIT")},
        "observations": {"wells": {"use": "table", "file": "wells.csv"}},
        "executor": {"use": "local", "jobs": 1},
    }
    (tmp_path / "case.yaml").write_text(json.dumps(case))


@pytest.mark.usefixtures("with_an_idle_scalar")
def test_a_study_names_an_idle_scalar_before_its_prior_and_tries_it_once(tmp_path, caplog):
    class Listener:
        runs, interrupts = 0, True

        @hookimpl
        def seismatch_member_finished(self):
            self.runs += 1
            if self.interrupts and "LIMIT has no effect" in caplog.text:
                self.interrupts = False
                raise KeyboardInterrupt

    def run(out, **more):
        settings = ["ensemble_size=2", "updater={use: es_mda, steps: 1}"]
        return seismatch.run(tmp_path, tmp_path / out, overrides=settings, plugins=[listener], **more).summary

    listener = Listener()
    with pytest.raises(KeyboardInterrupt):
        run("first")
    # The mean model, SKIN at one end, LIMIT at both, and one member.
    assert listener.runs == 5
    first = run("first")
    assert [flag["what"] for flag in first["flagged"] if not flag["data"]] == ["the parameter LIMIT"]
    assert first["status"] == "finished" and first["simulations"] == listener.runs > 5
    second = run("second", reuse=[tmp_path / "first"])
    assert (second["simulations"], second["flagged"]) == (0, first["flagged"])


@pytest.mark.usefixtures("with_an_idle_scalar")
def test_check_simulate_refuses_a_scalar_that_changes_no_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="LIMIT has no effect") as refusal:
        seismatch.check(tmp_path, simulate=True)
    assert len(refusal.value.faults) == 1


@needs_program
def test_a_truncated_and_a_garbled_result_fail_only_their_members(tmp_path):
    write_deck(tmp_path, poro="PORO\n 24*<PHI> /\n")
    (tmp_path / "damaging.py").write_text(DAMAGING_FLOW)
    (tmp_path / "wells.csv").write_text("key,date,value,error\nWBHP:P1,2020-02-15,200,5\n")
    (tmp_path / "p.grdecl").write_text("PRESSURE\n 24*210 /\n")
    program = json.dumps([sys.executable, str(tmp_path / "damaging.py")])
    (tmp_path / "case.yaml").write_text(CASE.replace("PROGRAM", program))
    cli("run", tmp_path, "--out", tmp_path / "study")
    summary = json.loads((tmp_path / "study/summary.json").read_text())
    reasons = {each["member"]: each["reason"] for each in summary["failed"]}
    assert summary["iterations"][-1]["members"] == 3 and reasons.keys() == {1, 2}
    assert "BOX.UNSMRY is damaged" in reasons[1] or "before the end" in reasons[1]
    assert "BOX.UNRST is damaged" in reasons[2]


@pytest.fixture
def norne(monkeypatch):
    deck = shared_data("norne/NORNE_ATW2013.DATA")
    monkeypatch.setenv("NORNE_DECK", str(deck))
    return deck


def test_the_norne_case_has_its_size(norne):
    found = seismatch.check(ROOT / "cases/norne")
    assert found["parameters"] >= 148_000 and 4_800 < found["observations"]["wells"] < 5_300


def test_the_g_segment_keeps_its_cells_and_its_production(norne, tmp_path):
    whole = Flow(deck=norne).describe()
    simulator = load_case(read_document(ROOT / "cases/norne_g")).simulator
    segment = simulator.describe()
    inside = whole.value("FIPNUM") == 4
    np.testing.assert_allclose(segment.grid.centres, whole.grid.centres[inside])
    for key in ("WOPT:E-4AH", "WWPT:E-4AH", "WGPT:E-4AH"):
        assert np.nanmax(segment.history(key).values) == pytest.approx(
            np.nanmax(whole.history(key).values), 1e-4
        )
    request = Request({"FWIT": segment.report_times}, segment.report_times[:1])
    result = simulator.simulate(Run(0, 0, {"SHARE": 0.5, "AQUIFER": 100.0}, request, tmp_path, tmp_path))
    assert result.series["FWIT"].values[-1] > 1e6
    found, permz = initial(tmp_path), whole.properties.final("PERMZ")[0][whole.grid.active.ravel()]
    np.testing.assert_allclose(found["PERMZ"], permz[inside][result.active], 1e-6)
    np.testing.assert_allclose(found["PORO"], whole.value("PORO")[inside][result.active], 1e-6)
