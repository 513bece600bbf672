"""Each verdict, on a study that earns it."""

import numpy as np
import pytest

import seismatch
from results.cases import DATES, MONTHS, line_case, tank_case
from seismatch.analysis.findings import gather
from seismatch.analysis.verdict import DataFit, Findings, ParameterFit, judge


def verdict_of(case, folder, **overrides):
    study = seismatch.run(case, folder / "study", overrides=overrides)
    verdict = judge(gather(study, study.iterations - 1))
    assert f"<h2>{verdict.name.capitalize()}</h2>" in study.folder.report.read_text()
    return verdict


@pytest.mark.parametrize("seed", range(3))
def test_the_exact_posterior_is_fitted_however_narrow(tmp_path, seed):
    verdict = verdict_of(line_case(tmp_path, error=0.01, seed=seed), tmp_path)
    assert verdict.name == "fitted"
    assert "proves nothing about the geology" in verdict.cautions[-1]


def test_a_right_model_predicts_withheld_data_and_is_fitted(tmp_path):
    withhold = {"observations.rates.withhold": {"after": str(DATES[3])}}
    verdict = verdict_of(line_case(tmp_path), tmp_path, **withhold)
    assert (verdict.name, list(verdict.cautions)) == ("fitted", [])


def test_one_short_step_is_not_yet_fitted(tmp_path):
    verdict = verdict_of(line_case(tmp_path), tmp_path, **{"observations.rates.inflate": 20})
    assert verdict.name == "not yet fitted"
    assert "a fit is 2.2 or less" in verdict.reasons[0]


def test_data_beyond_the_prior(tmp_path):
    verdict = verdict_of(line_case(tmp_path, 100 + MONTHS), tmp_path)
    assert verdict.name == "prior does not cover the data"
    assert verdict.reasons[0].startswith("100% of the data in rates")


def test_a_line_through_the_start_of_a_curve_is_overfitted(tmp_path):
    rates = np.minimum(MONTHS, 12 - MONTHS) + np.random.default_rng(0).normal(0, 0.3, 12)
    withhold = {"observations.rates.withhold": {"after": str(DATES[5])}}
    verdict = verdict_of(line_case(tmp_path, rates, error=0.3), tmp_path, **withhold)
    assert verdict.name == "overfitted"
    assert "withheld" in verdict.reasons[0]


@pytest.mark.parametrize(("shear_factor", "expected"), [(1.0, "fitted"), (0.5, "overfitted")])
def test_the_truth_tells_wrong_physics_from_right_where_the_mismatch_cannot(tmp_path, shear_factor, expected):
    case = tank_case(ensemble_size=60, localization="none", reduction="none", updater="es_mda")
    overrides = {"simulator.shape": [4, 4, 1], "observations.rates": None, "twin.data": ["seismic"]}
    overrides |= {"observations.seismic.error": 2e5, "rock_physics.shear_factor": shear_factor}
    assert verdict_of(case, tmp_path, **overrides).name == expected
    assert seismatch.Study(tmp_path / "study").summary["iterations"][-1]["mismatch"]["seismic"] < 2


def test_few_members_without_localization_collapse(tmp_path):
    verdict = verdict_of(tank_case(ensemble_size=10, localization={"use": "none"}), tmp_path)
    assert verdict.name == "collapsed"


def test_members_that_all_miss_alike_have_collapsed(tmp_path):
    verdict = verdict_of(line_case(tmp_path, 3 + (-1.0) ** MONTHS, error=0.05), tmp_path)
    assert verdict.name == "collapsed"
    assert "in the same way" in verdict.reasons[0]


def test_a_fit_far_inside_the_errors_is_overfitted_only_if_the_data_are_many():
    def named(count):
        return judge(Findings([DataFit("a", count, 9, 0.3)], [ParameterFit("A", False, 0.5, 0.5)], True)).name

    assert (named(2), named(500)) == ("fitted", "overfitted")


def test_a_narrow_field_is_not_trusted_without_localization():
    def named(short_of_members):
        field = ParameterFit("PORO", True, 0.1, 0.1)
        return judge(Findings([DataFit("a", 500, 9, 1.2)], [field], True, short_of_members)).name

    assert (named(False), named(True)) == ("fitted", "collapsed")


def test_a_correction_may_close_a_gap_to_the_prior():
    def named(corrected, mismatch):
        data = DataFit("seismic", 500, 90, mismatch, uncovered=0.5, corrected=corrected)
        return judge(Findings([data], [ParameterFit("PORO", True, 0.5, 0.5)], True)).name

    assert named(True, 1.2) == "fitted"
    assert named(False, 1.2) == named(True, 30) == "prior does not cover the data"


def test_the_truth_judges_only_what_it_can():
    def named(rmse, spread, partly_real=False):
        field = ParameterFit("PORO", True, spread, spread, prior_rmse=0.1, rmse=rmse, coverage=0.8)
        return judge(Findings([DataFit("a", 500, 9, 1.2)], [field], True, partly_real=partly_real)).name

    # The prior is centred on the truth, so even a sound update moves away from it.
    assert (named(0.4, 0.6), named(1.2, 0.6)) == ("fitted", "overfitted")
    assert named(1.2, 0.6, partly_real=True) == "fitted"


def test_discarded_detail_raises_the_limit_only_so_far():
    limits = [DataFit("seismic", 500, 9, 3, unseen=unseen).limit for unseen in (0, 0.5, 50)]
    assert limits == [2, 3, 4]
