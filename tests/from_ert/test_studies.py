"""Three ERT studies run after `init --ert`, with no edit to them or to the case."""

import shutil

import numpy as np
import pytest
import xtgeo

import seismatch
from eclipse.decks import needs_program
from from_ert.studies import SCALARS, WELLS, copy_study, field_posterior, linear_posterior
from seismatch.analysis.export import export_deck
from seismatch.case.starting import convert_case
from support import cli


def converted(name, folder):
    convert_case(folder / "case", "ert", copy_study(name, folder / "ert"))
    return folder / "case"


def run(case, steps=1, **options):
    return seismatch.run(
        case, case.parent / "study", report=False, updater={"max_iterations": steps}, **options
    )


def test_scalars_with_general_data_give_the_exact_posterior(tmp_path):
    config = copy_study("linear", tmp_path / "here/ert")
    before = sorted(config.parent.rglob("*"))
    done = cli("init", "case", "--ert", "ert/linear.ert", cwd=tmp_path / "here")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "the case is valid"), done.stderr
    assert sorted(config.parent.rglob("*")) == before
    # The case and the ERT study move together.
    (tmp_path / "here").rename(tmp_path / "there")
    study = run(tmp_path / "there/case")
    assert tuple(study.scalars()) == SCALARS
    samples, (mean, std) = np.array(list(study.scalars().values())), linear_posterior()
    # Three standard errors of 30 independent draws.
    assert (np.abs(samples.mean(axis=1) - mean) < 3 * std / np.sqrt(30)).all()
    assert (np.abs(samples.std(axis=1, ddof=1) / std - 1) < 3 / np.sqrt(60)).all()


@needs_program
def test_templates_with_summary_output_find_the_rock_behind_the_data(tmp_path):
    study = run(converted("flood", tmp_path), steps=2)
    prior, *_, posterior = (each["mismatch"]["observations"] for each in study.summary["iterations"])
    assert posterior < min(3, prior / 3)
    assert study.scalars()["PORO"].mean() == pytest.approx(0.2, abs=0.02)
    assert study.scalars()["PERM"].mean() == pytest.approx(500, rel=0.15)


def test_a_field_gets_its_prior_from_the_first_runs(tmp_path):
    case = converted("field", tmp_path)
    study = run(case)
    # The first runs are also the prior's.
    assert study.summary["simulations"] == 2 * 20
    prior = study.field("PORO", 0)
    for member in (0, 19):
        logs = [study.simulation(member, 0).series[f"LOGS:{n}"].values[0] for n in range(3)]
        assert prior[member, WELLS] == pytest.approx(logs, rel=1e-6)
    assert prior.std() == pytest.approx(0.03, rel=0.2)
    (mean, std), posterior = field_posterior(), study.field("PORO")
    assert (np.abs(posterior.mean(axis=0) - mean) < std)[WELLS].all()
    assert (posterior.std(axis=0) < 0.6 * prior.std(axis=0))[WELLS].all()

    written = (export_deck(study, tmp_path / "deck", member=3) / "poro.grdecl").read_text()
    assert np.array(written.split()[1:-1], float) == pytest.approx(posterior[3], rel=1e-6)
    viewed = xtgeo.grid_from_file(seismatch.export_resinsight(study, tmp_path / "view") / "POSTERIOR.EGRID")
    own = xtgeo.grid_from_file(tmp_path / "ert/BOX.EGRID")
    assert viewed.get_xyz_cell_corners((8, 3, 1)) == pytest.approx(own.get_xyz_cell_corners((8, 3, 1)))

    # What the first runs made can be rebuilt from them.
    (study.path / "made.nc").unlink()
    shutil.rmtree(study.path / "iterations/1")
    again = run(case)
    assert again.summary["simulations"] == 2 * 20
    assert (again.field("PORO") == posterior).all()
