import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from seismatch_plugins.learning import fit
from seismatch_plugins.maths.kernel_layout import k_means
from seismatch_plugins.maths.mixtures import fit_mixture
from support import script


@pytest.mark.parametrize("modes", [[-5.0], [-5.0, 0.0, 5.0]])
def test_the_example_reaches_the_noise_level_on_held_out_samples(modes):
    model, before, after = script("cases/kernel_learning/learn.py").experiment(modes, per_mode=1000, seed=5)
    assert model.modes == len(modes)
    assert before > 50
    assert after < 1.5


def test_two_inputs_are_learned_and_doubt_grows_away_from_the_samples():
    rng = np.random.default_rng(0)
    x, new = rng.standard_normal((600, 2)) * (1, 100), rng.standard_normal((200, 2)) * (0.8, 80)

    def function(x):
        return np.sin(x[:, 0]) + x[:, 1] / 100

    model = fit(x, function(x) + 0.1 * rng.standard_normal(600), 0.1, centres=30, modes=1)
    mean, std = model.predict(new)
    assert np.sqrt(np.mean((mean - function(new)) ** 2)) < 0.06
    assert 0.4 < np.sqrt(np.mean(((mean - function(new)) / std) ** 2)) < 2.5
    assert model.predict([[4.0, 400.0]])[1][0] > 3 * np.median(std)


@pytest.mark.parametrize("y, error", [([1, np.nan, 3], 1), ([1, 2], 1), ([1, 2, 3], 0)])
def test_bad_samples_are_refused(y, error):
    with pytest.raises(ValueError, match="must"):
        fit([1, 2, 3], y, error)


def test_k_means_and_mixtures_depend_on_the_seed_and_not_on_the_threads():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((3000, 2)) + 8 * rng.integers(3, size=(3000, 1))

    def fitted(seed, threads):
        with threadpool_limits(threads):
            rng = np.random.default_rng(seed)
            return k_means(points, 12, rng), fit_mixture(points, range(1, 5), rng).means_

    (centres, means), other_seed = fitted(1, 1), fitted(2, 1)
    np.testing.assert_equal(fitted(1, 4), (centres, means))
    assert not np.array_equal(other_seed[0], centres)
    np.testing.assert_allclose(np.sort(means[:, 0]), [0, 8, 16], atol=0.15)
    assert len(k_means(np.tile(points[:3], (9, 1)), 12, rng)) == 3
