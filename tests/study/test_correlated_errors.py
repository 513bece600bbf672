"""Whole studies of one scalar A with a standard normal prior, which every datum measures."""

import numpy as np
import pytest

import seismatch
from seismatch.api import Grid, Model, Result, Series, Simulator

DAYS = [str(np.datetime64("2020-01-01") + day) for day in range(400)]
NORMAL = {"use": "normal", "mean": 0, "std": 1}


class Copies(Simulator):
    in_process = True
    shape: tuple[int, int, int] = (1, 1, 1)

    def describe(self):
        return Model(Grid.regular(self.shape, (50.0, 50.0, 5.0)), states=frozenset({"level"}))

    def simulate(self, run):
        series = {key: Series(t, np.full(len(t), run.inputs["A"])) for key, t in run.request.series.items()}
        return Result(series, {"level": np.full(np.prod(self.shape), run.inputs["A"])})


def wells(dates, **more):
    return {"use": "planned", "keys": ["Y"], "dates": DAYS[:dates], "error": 1, **more}


def survey(**more):
    return {"use": "seismic", "attribute": "level", "surveys": [{"date": DAYS[0]}], "error": 1, **more}


def case(data, shape=(1, 1, 1), **more):
    return {
        "ensemble_size": 300,
        "simulator": Copies(shape=shape),
        "parameters": {"A": NORMAL},
        "observations": {"data": data},
        "twin": {"data": ["data"], "values": {"A": 0.3}},
        "updater": {"use": "es_mda", "steps": 1},
        "residual": "none",
        "reduction": "none",
    } | more


def spread(folder, *arguments, **more):
    return float(seismatch.run(case(*arguments, **more), folder, report=False).posterior.A.std())


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    found = spread(tmp_path_factory.mktemp("one"), wells(1))
    assert found == pytest.approx(0.5**0.5, rel=0.08)
    return found


def test_ten_correlated_well_data_leave_the_spread_of_one(tmp_path, one):
    correlated = spread(tmp_path / "a", wells(10, error_correlation={"use": "exponential", "days": 1e4}))
    independent = spread(tmp_path / "b", wells(10))
    print(f"one {one:.3f}, correlated {correlated:.3f}, independent {independent:.3f}")
    assert correlated == pytest.approx(one, rel=0.1)
    assert independent == pytest.approx(11**-0.5, rel=0.1)


@pytest.mark.parametrize(
    "reduction, shape, use",
    [
        ("none", (10, 1, 1), "exponential"),
        ("wavelet", (10, 1, 1), "exponential"),
        ("wavelet", (16, 12, 4), "gaussian"),
        ("wavelet", (32, 24, 4), "gaussian"),
        ({}, (16, 12, 1), "exponential"),
    ],
)
def test_a_survey_of_correlated_copies_leaves_the_spread_of_one(tmp_path, one, reduction, shape, use):
    data = survey(error_correlation={"use": use, "range": [1e6, 1e6, 1e5]})
    found = spread(tmp_path, data, shape, reduction=reduction)
    print(f"{found:.3f}")
    assert found == pytest.approx(one, rel=0.1)


def test_a_twin_draws_well_noise_with_the_correlation_and_the_study_whitens_it(tmp_path):
    data = wells(400, keys=["Y", "Z"], error=2, error_correlation={"use": "exponential", "days": 3})
    study = seismatch.run(case(data, ensemble_size=20), tmp_path, report=False)
    noise = (study.well_data("data").observed.reshape(2, -1) - 0.3) / 2
    assert noise.std() == pytest.approx(1, abs=0.15)
    assert np.mean(noise[:, 1:] * noise[:, :-1]) / noise.var() == pytest.approx(np.exp(-1 / 3), abs=0.08)
    assert abs(np.corrcoef(noise)[0, 1]) < 0.25
    misfit = study.accepted().misfit.mean(axis=0)
    assert misfit.std() == pytest.approx(1, abs=0.1) and abs(np.mean(misfit[1:] * misfit[:-1])) < 0.12


@pytest.mark.parametrize("error, reduction", [(2, "none"), (2, "wavelet"), (None, "wavelet")])
def test_a_twin_draws_survey_noise_with_the_correlation_and_the_study_whitens_it(tmp_path, error, reduction):
    correlation = {"use": "exponential", "range": [200, 50], "angle": 90}
    data = survey(error=error, error_correlation=correlation, surveys=[{"date": day} for day in DAYS[:2]])
    twin = {"data": ["data"], "values": {"A": 0.3}, "noise": {"data": {"std": 2}}}
    settings = case(data, (48, 48, 1), ensemble_size=20, twin=twin, reduction=reduction)
    study = seismatch.run(settings, tmp_path, report=False)
    surveys = study.surveys("data")
    noise = (surveys.observed.values[:, 0] - 0.3) / 2
    along_y, along_x = np.mean(noise[:, 1:] * noise[:, :-1]), np.mean(noise[..., 1:] * noise[..., :-1])
    assert [noise.std(), along_y, along_x] == pytest.approx([1, np.exp(-1 / 4), np.exp(-1)], abs=0.12)
    assert float(surveys.error.mean()) == pytest.approx(2, rel=0.1)
    assert study.accepted().misfit.mean(axis=0).std() == pytest.approx(1, abs=0.15)


def test_a_noise_range_beside_it_is_refused_before_any_run():
    data = survey(error_correlation={"use": "gaussian", "range": 100})
    settings = case(data, (8, 8, 1), reduction={"use": "wavelet", "noise_range": [2, 2, 0]})
    with pytest.raises(seismatch.InputError, match=r"`noise_range` and this data set's `error_correlation`"):
        seismatch.check(settings)


@pytest.mark.parametrize("error", [1, None])
def test_surveys_may_have_different_masks(tmp_path, error):
    values, surveys = np.random.default_rng(0).normal(0.3, 1, (2, 1, 20, 20)), []
    values[1, :, 5:9, 5:9] = np.nan
    for day, each in zip(DAYS, values, strict=False):
        np.save(tmp_path / f"{day}.npy", each)
        surveys.append({"date": day, "file": str(tmp_path / f"{day}.npy")})
    data = survey(error=error, surveys=surveys, error_correlation={"use": "exponential", "range": 25})
    settings = case(data, (20, 20, 1), ensemble_size=50, twin=None, reduction="wavelet")
    found = seismatch.run(settings, tmp_path / "study", report=False).posterior.A
    assert float(found.mean()) == pytest.approx(0.3, abs=0.15) and 0.035 < float(found.std()) < 0.07
