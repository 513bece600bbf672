"""Studies that releases have stored. They must open for ever, so these values never change."""

import shutil
from pathlib import Path

import pytest

import seismatch
from support import cli


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored/format-1.zip", tmp_path / "study")
    return tmp_path / "study"


def test_format_1_opens_whole(stored):
    study = seismatch.Study(stored)
    prior, posterior = study.ensembles
    assert posterior.member.values.tolist() == [0, 1, 3, 4, 5, 6, 7, 8]
    assert [(failure["member"], failure["dropped"]) for failure in study.summary["failed"]] == [(2, True)]
    surveys, pressure = study.surveys("seismic"), study.simulation(8, states=True).states["pressure"]
    found = [
        posterior.RATE,
        posterior.FIXED,
        posterior.PORO,
        study.series("wells").predicted,
        study.truth("RATE"),
    ]
    found += [surveys.observed, surveys.correction, pressure]
    expected = [91.145723, 2, 0.24394512, 82.03115, 111.09455, 5930971, 20666.145, 2.444607e7]
    assert [float(values.mean()) for values in found] == pytest.approx(expected, rel=1e-5)
    assert float(prior.PORO.std()) == pytest.approx(0.02981323, rel=1e-5)
    assert study.series("wells").withheld.values.tolist() == [False, False, True]
    assert "water_saturation" in study.correction_curves()["impedance"]


def test_format_1_serves_every_command_that_reads_a_study(stored, tmp_path):
    assert "17 simulations" in cli("status", stored).stdout
    assert cli("report", stored).returncode == 0
    assert (
        cli("export", stored, "--scalars", tmp_path / "a.csv", "--fields", tmp_path / "fields").returncode
        == 0
    )
    assert (tmp_path / "a.csv").read_text().startswith("member,RATE,FIXED\n0,")
    assert len(list(tmp_path.glob("fields/PORO-*.grdecl"))) == 8


def test_a_later_format_is_refused_by_name(stored):
    manifest = stored / "study.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(seismatch.InputError, match="format 99, from a later seismatch"):
        seismatch.Study(stored)
