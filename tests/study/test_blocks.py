import numpy as np
import pytest
from scipy import sparse

from seismatch.api import Grid, InputError, SeismicData, Survey
from seismatch.data.sets import SeismicSet
from seismatch.data.surveys import ReducedSurveys
from seismatch_plugins.reductions import NoReduction

DATES = np.array(["2001", "2002", "2003", "2004"], "datetime64[s]")
POINTS = 40


def surveys_of(pairs, seed, differences=False):
    """With unequal errors and masks."""
    rng = np.random.default_rng(seed)
    values = np.where(
        rng.random((len(pairs), POINTS)) < 0.2, np.nan, rng.standard_normal((len(pairs), POINTS))
    )
    errors = rng.uniform(0.5, 2, values.shape)
    surveys = [
        Survey(DATES[date], v, e, None if base is None else DATES[base])
        for (date, base), v, e in zip(pairs, values, errors, strict=True)
    ]
    data = SeismicData("x", np.ones((1, 1, POINTS), bool), sparse.eye_array(POINTS), surveys)
    source = SeismicSet("s", data, Grid.regular((POINTS, 1, 1)), (False,) * len(pairs), 1.0, differences)
    return ReducedSurveys(source, NoReduction()), values, errors, rng.standard_normal(values.shape)


@pytest.mark.parametrize("seed", range(3))
def test_mean_and_changes_lose_nothing_of_absolute_surveys(seed):
    surveys, values, errors, predicted = surveys_of([(2, None), (0, None), (1, None), (3, None)], seed)
    misfit = np.concatenate(surveys.misfit(predicted))
    assert len(misfit) == np.isfinite(values).sum()
    assert misfit @ misfit == pytest.approx(np.nansum(((predicted - values) / errors) ** 2))


@pytest.mark.parametrize("seed", range(3))
def test_differences_are_weighed_by_the_noise_that_they_share(seed):
    surveys, values, errors, predicted = surveys_of([(1, 0), (2, 0), (3, 2)], seed)
    correlation, expected = np.array([[1, 0.5, 0], [0.5, 1, -0.5], [0, -0.5, 1]]), 0
    for point in ((predicted - values) / errors).T:
        seen = np.isfinite(point)
        expected += point[seen] @ np.linalg.solve(correlation[np.ix_(seen, seen)], point[seen])
    assert sum(part @ part for part in surveys.misfit(predicted)) == pytest.approx(expected)


def test_differencing_makes_a_static_error_invisible():
    surveys, _, _, predicted = surveys_of([(0, None), (1, None), (2, None)], 0, differences=True)
    shifted = surveys.misfit(predicted + np.arange(POINTS))
    np.testing.assert_allclose(np.concatenate(shifted), np.concatenate(surveys.misfit(predicted)), atol=1e-10)


def test_a_difference_that_follows_from_the_others_is_refused():
    with pytest.raises(InputError, match="follows from the others"):
        surveys_of([(1, 0), (2, 0), (2, 1)], 0)
