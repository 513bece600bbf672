"""Forecasts of studies that run as a `command`."""

import numpy as np
import pytest

import seismatch
from eclipse.decks import needs_program
from from_ert.test_command_files import command, simulate, times, write_summary
from from_ert.test_studies import converted
from seismatch.api import Request, SimulationError


def test_general_data_and_a_designs_text_come_back(tmp_path):
    (tmp_path / "design.csv").write_text("A,TABLE\n1.5,low\n0.2,very high\n0.9,low\n-0.7,base\n")
    (tmp_path / "obs").write_text("GENERAL_OBSERVATION G { DATA=D; RESTART=2; VALUE=1; ERROR=1; };")
    (tmp_path / "now.txt").write_text("<A>\n")
    (tmp_path / "later.txt").write_text("7\n<A>\n")
    (tmp_path / "case.yaml").write_text(
        """
        ensemble_size: 4
        simulator:
          {use: command, run: [cp, in.txt, 2], templates: {in.txt: now.txt}, general_data: {D: {2: "2"}}}
        parameters: {design: {use: design_matrix, file: design.csv}}
        observations: {o: {use: ert, file: obs}}
        updater: {use: es_mda, steps: 1}
        executor: {use: local, jobs: 1}
        """
    )
    study = seismatch.run(tmp_path, tmp_path / "study", report=False)
    changed = {"simulator.templates.in.txt": "later.txt"}
    found = seismatch.forecast(study, overrides=changed, out=tmp_path / "forecast").series
    assert {key: each.values.ravel().tolist() for key, each in found.items()} == {
        "D:0": [7] * 4,
        "D:1": study.posterior["A"].values.tolist(),
    }
    assert found["D:0"].times == study.series("o")["time"].values
    for source, step in (("study", "iter-1"), ("forecast", "pred")):
        view = seismatch.export_resinsight(tmp_path / source, tmp_path / f"{source}-view")
        lines = (view / "realization-1" / step / "parameters.txt").read_text().splitlines()
        assert lines == [f"A {study.posterior['A'].values[1]}", "TABLE very_high"]


def test_general_data_take_their_report_dates_and_a_long_file_gives_what_is_observed(tmp_path):
    (tmp_path / "dates").write_text("2020-01-01\n2020-02-01\n2020-03-01\n")
    script = ["sh", "-c", "echo 5 >a; echo 6 >b; seq 1001 >map"]
    files = {"D": {2: "b", 0: "a", 1: "absent"}, "MAP": "map"}
    simulator = command(tmp_path, run=script, general_data=files, report_dates="dates")
    found = simulate(simulator, tmp_path / "run", request=Request({"map:3": times()})).series
    assert {key: each.values.tolist() for key, each in found.items()} == {"D:0": [5, 6], "map:3": [4]}
    np.testing.assert_equal(found["D:0"].times, times("2020-01-01", "2020-03-01"))
    with pytest.raises(SimulationError, match="a is of report step 3, which has no date"):
        simulate(
            command(tmp_path, run=script, general_data={"D": {3: "a"}}, report_dates="dates"), tmp_path / "b"
        )


def test_an_rft_that_a_forecast_lacks_fails_no_run(tmp_path):
    write_summary(tmp_path / "A", [10], WOPR=[1])
    run = ["cp", "{case}/A.SMSPEC", "{case}/A.UNSMRY", "."]
    request = Request({"RFT:P1:1,1,1@2000": times()})
    simulator = command(tmp_path, run=run, eclipse_output="A", rft_file=True)
    found = simulate(simulator, tmp_path / "run", request=request).series
    assert {key: each.values.tolist() for key, each in found.items()} == {
        "RFT:P1:1,1,1@2000": [],
        "WOPR:P1": [1],
    }


@needs_program
def test_a_longer_deck_gives_the_observed_vectors_too(tmp_path):
    case, deck = converted("flood", tmp_path), tmp_path / "ert/FLOOD.DATA"
    settings = {"ensemble_size": 3, "updater": {"use": "es_mda", "steps": 1}}
    study = seismatch.run(case, tmp_path / "study", report=False, overrides=settings)
    (longer := deck.with_name("LONGER.DATA")).write_text(
        deck.read_text().replace("END\n", "DATES\n 1 JAN 2030 /\n/\n")
    )
    found = seismatch.forecast(
        study, overrides={"simulator.templates.model/FLOOD-<IENS>.DATA": str(longer)}
    ).series
    cut, matched = found["WWCT:P1"], study.series("observations")
    assert cut.times[-1] == np.datetime64("2030-01-01") and "WBHP:I1" in found
    before = matched["predicted"].values[:, matched["key"].values == "WWCT:P1"]
    assert cut.values[:, cut.times == np.datetime64("2020-03-01")] == pytest.approx(before)
