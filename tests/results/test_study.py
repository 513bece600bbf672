"""A stored study from Python, and its scalars as CSV."""

import numpy as np
import pytest

import seismatch
from results.cases import HOSTILE, SURVEYS, command, read_csv
from seismatch.api import InputError


def test_parameters_and_predictions_are_paired_by_member(line_study):
    for iteration, ensemble in enumerate(line_study.ensembles):
        assert 3 not in ensemble["member"]
        predicted = line_study.series("<u>rates", iteration)["predicted"].isel(datum=4)
        assert np.allclose(ensemble[HOSTILE] + 5 * ensemble["=1+$x$"], predicted)
    stored = line_study.simulation(7).series[f"WOPR:{HOSTILE}"].values[4]
    assert stored == predicted.sel(member=7)


def test_fields_states_and_surveys(tank_study):
    member = tank_study.posterior.sel(member=5)
    assert np.allclose(member["PORO"], tank_study.simulation(5, states=True).states["porosity"])
    assert [int(member[axis][17]) for axis in "ijk"] == [2, 2, 1]
    assert tank_study.ensemble(0, "gaussian")["PORO"].std() == pytest.approx(1, abs=0.1)
    surveys = tank_study.surveys("seismic")
    assert surveys["withheld"].sel(survey=SURVEYS[2])
    assert np.allclose((surveys["kept"] + surveys["discarded"])[-1], surveys["observed"][:2].mean("survey"))
    true = tank_study.grid.box(tank_study.truth("PORO"))
    assert np.corrcoef(true.ravel(), surveys["observed"][0].values.ravel())[0, 1] < -0.9


def test_what_a_study_lacks_is_named(tank_study):
    with pytest.raises(InputError, match="iterations 0 to 2"):
        tank_study.ensemble(3)
    with pytest.raises(InputError, match="wells is not among its series: rates"):
        tank_study.series("wells")


def test_scalars_are_exported_exactly_and_names_stay_text(line_study, tmp_path):
    command("export", line_study.path, "--scalars", path := tmp_path / "a.csv")
    rows = read_csv(path)
    assert list(rows[0]) == ["member", HOSTILE, "'=1+$x$"]
    assert {int(row["member"]): float(row[HOSTILE]) for row in rows} == (
        line_study.posterior[HOSTILE].to_series().to_dict()
    )
    command("export", line_study.path, "--scalars", path, "--iteration", 0, "--member", 4)
    assert [float(row[HOSTILE]) for row in read_csv(path)] == [line_study.prior[HOSTILE].sel(member=4)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scalars", "new.csv", "--member", 40], "member 40 is not in this ensemble"),
        (["--scalars", "PORO-1.grdecl"], "would be overwritten"),
        (["--scalars", "."], "would be overwritten"),
        (["--fields", "."], "would be overwritten"),
        (["--fields", "PORO-1.grdecl"], "a folder is needed"),
        (["--fields", "new", "--format", "vtk"], "grdecl, roff"),
        (["--deck", "new"], "needs --member"),
        (["--deck", ".", "--member", 0], "new or empty folder"),
    ],
)
def test_a_refused_export_writes_nothing(tank_study, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "PORO-1.grdecl").write_text("mine")
    with pytest.raises(InputError, match=message):
        command("export", tank_study.path, *options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_python_gets_the_verdict_of_the_report(line_study):
    verdict = seismatch.verdict(line_study)
    assert verdict.reasons and verdict == seismatch.verdict(str(line_study.path))
    assert f">{verdict.name.capitalize()}<" in line_study.folder.report.read_text()


@pytest.mark.parametrize(
    ("read", "complaint"),
    [
        (lambda study: study.field("poro"), "poro is not among its fields: PORO"),
        (lambda study: study.truth("poro"), "poro is not among its parameters: PORO"),
        (lambda study: study.simulation(999), "has no member 999"),
        (lambda study: study.ensemble(space="log"), "physical or gaussian"),
        (lambda study: study.field("PORO", space="log"), "physical or gaussian"),
    ],
)
def test_a_wrong_argument_is_named(tank_study, read, complaint):
    with pytest.raises(InputError, match=complaint):
        read(tank_study)
