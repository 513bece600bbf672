"""Exports and forecasts of a study on real Flow."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import resfo
import xtgeo
import yaml
from resdata.summary import Summary

import seismatch
from results.cases import command, read_csv
from seismatch.api import InputError

pytestmark = pytest.mark.skipif(not shutil.which("flow"), reason="there is no flow program on PATH")
SCHEDULE = "INCLUDE\n 'wells.inc' /\nDATES\n 1 APR 2020 /\n 1 MAY 2020 /\n/\n"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Porosity is uncertain in the upper layer only."""
    folder = tmp_path_factory.mktemp("flow")
    shutil.copy(Path(__file__).with_name("SMALL.DATA"), folder)
    (folder / "rates.csv").write_text("key,date,value,error\nWOPR:P1,2020-03-01,400,200\n")
    field = {"use": "gaussian_field", "range": [2, 2, 0]}
    case = {
        "ensemble_size": 2,
        "simulator": {"use": "flow", "deck": "SMALL.DATA"},
        "parameters": {
            "PORO": {**field, "mean": 0.2, "std": 0.02, "layers": [1]},
            "PERMX": {**field, "mean": 200, "transform": "ln", "std": 0.3},
            "BHP": {"use": "normal", "mean": 220, "std": 2},
        },
        "observations": {"rates": {"use": "table", "file": "rates.csv"}},
        "updater": {"use": "es_mda", "steps": 1},
        "localization": {"use": "none"},
    }
    (folder / "case.yaml").write_text(yaml.safe_dump(case))
    return seismatch.run(folder, folder / "study")


def oil_rates(deck):
    subprocess.run(["flow", deck.name], cwd=deck.parent, check=True, capture_output=True)
    return Summary(str(deck.with_suffix(""))).numpy_vector("WOPR:P1", report_only=True)


def test_a_members_deck_runs_to_the_stored_result(study, tmp_path):
    command("export", study.path, "--deck", tmp_path / "deck", "--member", 1)
    [deck] = (tmp_path / "deck").rename(tmp_path / "moved").glob("*.DATA")
    assert oil_rates(deck) == pytest.approx(study.simulation(1).series["WOPR:P1"].values, rel=1e-6)


def test_flow_and_xtgeo_read_the_fields_back(study, tmp_path):
    for file_format in ("grdecl", "roff"):
        command("export", study.path, "--fields", tmp_path, "--format", file_format)
    member = study.posterior.sel(member=1)
    expected = {"PORO": member["PORO"].fillna(0.15).values, "PERMX": member["PERMX"].values}
    assert np.isnan(member["PORO"]).sum() == 12

    text = (study.path.parent / "SMALL.DATA").read_text().replace("<BHP>", str(float(member["BHP"])))
    includes = "".join(f"INCLUDE\n '{name}-1.grdecl' /\n" for name in expected)
    (deck := tmp_path / "BACK.DATA").write_text(text.replace("COPY", includes + "COPY"))
    assert oil_rates(deck) == pytest.approx(study.simulation(1).series["WOPR:P1"].values, rel=1e-4)
    initial = {name.strip(): values for name, values in resfo.read(tmp_path / "BACK.INIT")}
    grid = xtgeo.grid_from_file(tmp_path / "BACK.EGRID")
    for name, values in expected.items():
        assert initial[name] == pytest.approx(values, rel=1e-6)
        for suffix in ("grdecl", "roff"):
            read = xtgeo.gridproperty_from_file(tmp_path / f"{name}-1.{suffix}", suffix, name=name, grid=grid)
            assert read.values.T.compressed() == pytest.approx(values, rel=1e-6)


def test_a_forecast_follows_its_schedule_and_what_that_includes(study, tmp_path):
    (schedule := tmp_path / "plan.sch").write_text(SCHEDULE)
    for rate in (50, 20):
        (tmp_path / "wells.inc").write_text(f"WCONPROD\n P1 OPEN ORAT {rate} 4* 100 /\n/\n")
        result = seismatch.forecast(study, schedule)
        rates = result.series["WOPR:P1"].values
        assert rates[:, 2:] == pytest.approx(rate, rel=1e-3)
        assert rates[:, 1] == pytest.approx(study.series("rates")["predicted"].values[:, 0], rel=1e-6)
    assert result.csv == study.path / "forecasts/plan/forecast.csv"
    totals = [row for row in read_csv(result.csv) if row["key"] == "FOPT"]
    assert float(totals[3]["P50"]) - float(totals[1]["P50"]) == pytest.approx(20 * 61, rel=1e-3)
    assert "FOPT on 2020-05-01" in str(result) and totals[0]["unit"] in result.page.read_text()


def test_a_changed_deck_is_refused(study, tmp_path):
    deck = study.path.parent / "SMALL.DATA"
    original = deck.read_text()
    deck.write_text(original.replace("5* 180", "5* 170"))
    (schedule := tmp_path / "plan.sch").write_text("TSTEP\n 10 /\n")
    try:
        for arguments in (
            ("export", "--deck", tmp_path / "d", "--member", 0),
            ("forecast", "--schedule", schedule),
        ):
            with pytest.raises(InputError, match=r"the content of SMALL\.DATA has changed"):
                command(*arguments, study.path)
    finally:
        deck.write_text(original)
