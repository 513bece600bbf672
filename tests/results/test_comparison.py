import numpy as np
import pytest
import yaml
from scipy.stats import norm

import seismatch
from results.cases import DATES, MONTHS, SURVEYS, command, line_case, read_csv, tank_case
from seismatch.api import InputError, StudyError


def test_variants_share_the_prior_and_are_scored_alike(tmp_path):
    variants = {
        "same": {"residual.use": "none"},
        "corrected": {"residual.use": "slope"},
        "unreduced": {"reduction": "none"},
        "wells only": {"observations.seismic.withhold": "all"},
    }
    overrides = {"updater.steps": 1}
    case = tank_case(variants=variants, reduction="wavelet")
    case["observations"]["seismic"]["withhold"] = {"dates": SURVEYS[2:]}
    result = seismatch.compare(case, out=tmp_path, overrides=overrides)
    assert list(result.studies) == ["base", "corrected", "unreduced", "wells only"]
    assert list(result["simulations spent"].values()) == [80, 40, 40, 40]
    assert list(result["simulations reused"].values()) == [0, 40, 40, 40]
    assert result.notes == [
        "same is the same study as base.",
        "wells only: withheld 1,152 data in seismic that count in its mismatch.",
    ]
    for label, study in result.studies.items():
        surveys = study.surveys("seismic")
        squares = ((surveys["observed"] - surveys["mean"]) ** 2 + surveys["variance"]) / 1e5**2
        assert result["mismatch: seismic"][label] == pytest.approx(float(squares[:2].mean()))
        assert result["withheld score: seismic"][label] == pytest.approx(float(squares[2].mean()))
        assert result["error against the truth: PORO"][label] == study.summary["truth"]["PORO"]["rmse"]
    assert result["withheld score: seismic"]["base"] < result["withheld score: seismic"]["wells only"]
    [row] = [row for row in read_csv(result.csv) if row["figure"] == "withheld score"]
    assert float(row["corrected"]) == result["withheld score: seismic"]["corrected"]

    times = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/simulations/*")}
    assert str(seismatch.compare(case, out=tmp_path, overrides=overrides)) == str(result)
    assert times == {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/simulations/*")}


def test_the_marked_study_is_the_honest_one_and_not_the_collapsed(tmp_path):
    """Data of one month pin neither line. Both studies miss alike, and only one says so."""
    rates = 3 + 0.5 * MONTHS
    case = line_case(tmp_path, rates, ensemble_size=200)
    case["observations"]["rates"]["withhold"] = {"after": DATES[0]}
    case["parameters"]["LEVEL"] = {"use": "normal", "mean": 3, "std": 1}
    case["parameters"]["SLOPE"]["std"] = 0.5
    case["variants"] = {"sure": {"parameters.SLOPE.std": 0.01}}
    result = seismatch.compare(case, out=tmp_path / "out")
    plain, proper = result["withheld score: rates"], result["withheld log score: rates"]
    assert plain["sure"] < plain["base"] and proper["base"] < proper["sure"] / 2
    marked = {line.title: line.best for line in result.lines if line.best}
    assert marked == {"withheld log score: rates": ["base"]}
    for label, study in result.studies.items():
        predicted = study.series("rates")["predicted"].values[:, 1:]
        densities = norm.logpdf(rates[1:], predicted.mean(axis=0), np.hypot(1, predicted.std(axis=0)))
        assert proper[label] == pytest.approx(-2 * densities.mean() - np.log(2 * np.pi), rel=1e-5)


def test_a_study_of_differences_does_not_win_by_its_easier_score(tmp_path):
    case = tank_case(variants={"changes": {"observations.seismic.differences": True}})
    case["observations"]["seismic"]["withhold"] = {"dates": SURVEYS[2:]}
    result = seismatch.compare(case, out=tmp_path, overrides={"updater.steps": 1})
    assert set(result["withheld log score: seismic"]) == {"(prior)", "base"}
    assert set(result["withheld log score: seismic of changes"]) == {"(prior)", "changes"}
    marked = {line.title: line.best for line in result.lines if line.best}
    assert marked == {"error against the truth: PORO": ["base"]}


def test_larger_errors_do_not_buy_a_better_score(tmp_path):
    rates = 3 + 0.5 * MONTHS + np.random.default_rng(1).normal(0, 1, 12)
    strict = seismatch.run(line_case(tmp_path, rates), tmp_path / "strict")
    case = line_case(tmp_path, rates, error=10)
    table = tmp_path / "rates-1.csv"
    table.write_text(table.read_text().rstrip().rpartition("\n")[0])
    loose = seismatch.run(case, tmp_path / "loose")
    assert loose.summary["iterations"][-1]["mismatch"]["rates"] < 0.5

    result = seismatch.compare(strict, loose.path, out=tmp_path)
    for label, study in result.studies.items():
        expected = np.mean((study.series("rates")["predicted"].values[:, :11] - rates[:11]) ** 2)
        assert result["mismatch: rates"][label] == pytest.approx(expected)
    assert result["mismatch: rates"]["loose"] > 5
    assert "the 11 data that the studies share" in str(result) and "loose: other errors" in str(result)


def test_studies_that_share_no_data_truth_or_prior_are_not_ranked(tmp_path):
    variants = {"redrawn": {"seed": 2}, "wider": {"parameters.SLOPE.std": 2}}
    result = seismatch.compare(line_case(tmp_path, twin={"data": ["rates"]}, variants=variants), out=tmp_path)
    assert set(result["mismatch: rates"]) == {"(prior)", "base"}
    assert set(result["mismatch: rates of redrawn"]) == {"(prior)", "redrawn"}
    for note in ("redrawn: another seed", "redrawn: does not share the truth", "wider: another prior"):
        assert note in str(result) and note in result.page.read_text()
    assert not any(line.best for line in result.lines)


def test_a_variant_that_fails_loses_no_other(tmp_path):
    variants = {"=broken": {"simulator.fails": list(range(30))}, "../slow": {"updater.steps": 2}}
    (tmp_path / "case.yaml").write_text(
        yaml.safe_dump(line_case(tmp_path, variants=variants), sort_keys=False)
    )
    with pytest.raises(StudyError, match="=broken failed"):
        command("compare", tmp_path, "--out", tmp_path / "out")
    status = read_csv(tmp_path / "out/comparison.csv")[0]
    assert (status["base"], status["'=broken"], status["../slow"]) == ("finished", "failed", "finished")
    assert "only 0 of 30 members" in (tmp_path / "out/comparison.html").read_text()
    assert not (tmp_path / "slow").exists()
    assert "broken" not in command("compare", tmp_path, "--out", tmp_path / "out", "--variant", "../slow")


@pytest.mark.parametrize(
    ("variants", "chosen", "message"),
    [
        ({}, [], "no `variants`"),
        ({"a": {"seed": 2}}, ["b"], "no variant b"),
        ({"a": {"updater.stepz": 2}}, [], r"stepz.*\(in a\)"),
        ({"a": {"observations.rates.withhold": {"dates": [str(DATES[0] + 1)]}}}, [], "matches no datum"),
    ],
)
def test_a_mistake_is_refused_before_any_simulation(tmp_path, variants, chosen, message):
    with pytest.raises(InputError, match=message):
        seismatch.compare(line_case(tmp_path, variants=variants), out=tmp_path / "out", variants=chosen)
    assert not (tmp_path / "out").exists()


def test_a_changed_variant_is_refused_before_another_runs(tmp_path):
    case = line_case(tmp_path, variants={"b": {"seed": 2}})
    seismatch.compare(case, out=tmp_path / "out")
    case["variants"] = {"a": {"seed": 3}, "b": {"seed": 4}}
    with pytest.raises(InputError, match="seed was 2 and is now 4"):
        seismatch.compare(case, out=tmp_path / "out")
    assert not (tmp_path / "out/a").exists()


def test_unrelated_studies_and_foreign_files(tmp_path, line_study, tank_study):
    (tmp_path / "comparison.csv").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        seismatch.compare(line_study, tank_study, out=tmp_path)
    assert (tmp_path / "comparison.csv").read_text() == "mine"
    with pytest.raises(InputError, match="two or more studies"):
        seismatch.compare(line_study)
    assert "study: no data set seismic" in command(
        "compare", line_study.path, tank_study.path, "--out", tmp_path / "new"
    )
