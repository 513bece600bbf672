import numpy as np
import pytest
from scipy import stats
from threadpoolctl import threadpool_limits

from seismatch.api import random_field
from seismatch_plugins.maths.regression import conjugate_gradients
from seismatch_plugins.maths.regression.constants import Constants
from seismatch_plugins.maths.regression.features import Features
from seismatch_plugins.maths.regression.marginal import Marginal, Sizes
from seismatch_plugins.maths.regression.neighbourhoods import NOWHERE, Neighbourhoods
from seismatch_plugins.maths.regression.preconditioner import Preconditioner
from seismatch_plugins.maths.regression.ridge import RIDGES, Ridge, weighted_mean
from seismatch_plugins.maths.regression.sensitivities import Probed, Responses, Sensitivities
from seismatch_plugins.maths.regression.windows import TaperedCovariance, cosine_windows, fitted_windows
from seismatch_plugins.maths.tiles import serial_blas, usable_threads

IJK = np.argwhere(np.ones((3, 14, 18), bool))[:, ::-1]


def centred(values, axis=0):
    return values - values.mean(axis=axis, keepdims=True)


def test_a_members_miss_is_that_of_a_regression_without_it():
    rng, members, weights = np.random.default_rng(0), 15, np.random.default_rng(9).uniform(0.3, 1, (2, 15))
    runs = rng.standard_normal((2, members, 7))
    runs[..., 6] += runs[..., :6] @ rng.standard_normal(6)
    A, b = np.hsplit(
        np.vstack([each - weighted_mean(each, own) for each, own in zip(runs, weights, strict=True)]), [6]
    )
    ridge = Ridge.fit(A @ A.T, b, weights)
    by_run = weights.reshape(-1, 1)
    rho = 1 / ridge.inverses[0, 0]
    assert np.isclose(rho / np.mean(np.sum((A * by_run) ** 2, axis=1)), RIDGES).any()
    design = np.hstack([A, np.repeat(np.eye(2), members, axis=0)])
    for member in range(members):
        rest = np.arange(len(A)) % members != member
        X, y = (design * by_run)[rest], (b * by_run)[rest]
        slopes = np.linalg.solve(X.T @ X + np.diag([rho] * 6 + [0, 0]), X.T @ y)
        assert ridge.left_out()[member, 0] == pytest.approx((b - design @ slopes)[members + member, 0])


@pytest.mark.parametrize("noise", [0.01, 1.0])
def test_the_evidence_finds_the_noise_even_with_more_unknowns_than_runs(noise):
    rng = np.random.default_rng(1)
    A = centred(rng.standard_normal((200, 300)) * 0.9 ** np.arange(300))
    ridge = Ridge.fit(
        A @ A.T,
        centred(A @ rng.standard_normal((300, 8)) + noise * rng.standard_normal((200, 8))),
        np.ones((1, 200)),
    )
    assert np.sqrt(np.mean(ridge.scales / ridge.inverses[0])) == pytest.approx(noise, rel=0.2)


def test_the_sensitivities_of_local_data_are_found_and_the_adjoint_is_exact():
    rng, cells = np.random.default_rng(2), len(IJK)
    A = centred(rng.standard_normal((2 * cells + 3, 80)), 1)

    def model(m):
        return np.vstack([5 * m[:cells] + m[-2] + 3 * m[-1], 4 * m[-3]])

    places = np.vstack([np.column_stack([IJK, np.zeros(cells, int)]), [NOWHERE] * 4])
    quantities, misfit = np.r_[np.zeros(cells, int), 1], model(A).T
    near = Neighbourhoods(
        [IJK, IJK], [2], places, quantities, Constants(), lambda _, p, d: np.ones((len(p), len(d)))
    )
    gains = np.zeros((1, 2, near.labels.max() + 1))
    probed = Probed(A[-1:], np.r_[np.full(cells, 3.0), 0][None], gains, near.labels)
    responses = [
        Responses.of(each, [misfit], np.ones((1, 80)), misfit, probed, Constants()) for each in near.all
    ]
    G = Sensitivities(A, responses, near, {}, 2)
    new, x = rng.standard_normal((len(A), 30)), rng.standard_normal((len(G.mean), 30))
    np.testing.assert_allclose(x.T @ G.forward(new), G.adjoint(x).T @ new, atol=1e-8)
    # The combinations are a rotation of the data, which keeps their products.
    np.testing.assert_allclose(
        G.forward(new).T @ G.forward(new), model(new).T @ model(new), atol=0.01 * 35 * cells
    )
    assert np.std(G.residuals) < 0.05


@pytest.mark.parametrize("size, sides", [(3, 40), (600, 20)])
def test_block_conjugate_gradients_solve_an_ill_conditioned_system(size, sides):
    rng = np.random.default_rng(3)
    root = rng.standard_normal((size, size)) * 100 * 0.95 ** np.arange(size)
    matrix, b = root @ root.T + np.eye(size), rng.standard_normal((size, sides))
    b[:, 1] = b[:, 0]
    solution = conjugate_gradients.solve(lambda x: matrix @ x, b, np.copy, np.ones((size, 1)))
    assert np.std(solution - np.linalg.solve(matrix, b)) < (0.05 if size > sides else 1e-6)


def test_windows_keep_variances_and_cut_distant_covariances():
    A = np.random.default_rng(4).standard_normal((len(IJK), 5))
    tapered = TaperedCovariance(A, list(cosine_windows(IJK, (4, 4, 1)))).product(np.eye(len(IJK)))
    np.testing.assert_allclose(np.diag(tapered), np.sum(A**2, axis=1))
    assert not tapered[(np.abs(IJK[:, None] - IJK) >= (8, 8, 1)).any(axis=2)].any()
    assert np.linalg.eigvalsh(tapered).min() > -1e-9


@pytest.mark.parametrize("vertical", [0, 50])
def test_fitted_windows_bring_a_sample_covariance_nearer_to_the_true_one(vertical):
    rng, field = np.random.default_rng(5), random_field((3, 14, 18), (3, 3, vertical))
    true = np.exp(-np.sum(((IJK[:, None] - IJK) / (3, 3, vertical or 1e-3)) ** 2, axis=2))
    A = centred(np.array([field.draw(rng).ravel() for _ in range(30)])).T / np.sqrt(29)
    tapered = TaperedCovariance(A, fitted_windows(A, IJK, rng)).product(np.eye(len(IJK)))
    assert np.linalg.norm(tapered - true) < (0.6 if vertical else 0.4) * np.linalg.norm(A @ A.T - true)


def test_scalars_and_weights_are_sampled_from_their_joint_gaussian_posterior():
    rng, members = np.random.default_rng(6), 400
    effects = 3 * rng.standard_normal((40, 12))
    effects[:, 2:4] = 0
    data = effects @ rng.standard_normal(12) + rng.standard_normal(40)
    prior = np.array([[1, 0.6], [0.6, 1]])
    g = np.tile(-data @ effects, (members, 1))
    size, features = 0.7, Features.of(np.exp, 2, 0, 1.0)
    sizes = [Sizes.of(8, 0, size, np.zeros(1))]
    marginal = Marginal(effects.T @ effects, g, features, np.linalg.inv(prior), sizes)
    _, u = marginal.sample(rng.standard_normal((members, 2)), rng)
    kept = np.r_[:2, 4:12]
    precision = np.eye(10) / size**2
    precision[:2, :2] = np.linalg.inv(prior)
    precision += effects[:, kept].T @ effects[:, kept]
    whitened = (u[:, kept] - np.linalg.solve(precision, data @ effects[:, kept])) @ np.linalg.cholesky(
        precision
    )
    assert np.abs(whitened.mean(axis=0)).max() < 0.1
    assert np.abs(np.cov(whitened.T) - np.eye(10)).max() < 0.25


def sampled_weights(effects, data, sizes, members, rng):
    g, none = np.tile(-data @ effects, (members, 1)), Features.of(np.exp, 0, 0, 1.0)
    return Marginal(effects.T @ effects, g, none, np.zeros((0, 0)), sizes).sample(
        np.zeros((members, 0)), rng
    )[1]


@pytest.mark.parametrize("true", [0.0, 0.3, 6.0])
def test_weights_that_no_datum_sees_get_the_size_of_their_group(true):
    rng, groups = np.random.default_rng(7), np.repeat([0, 1], 40)
    effects = 3 * rng.standard_normal((300, 80)) * (np.arange(80) % 40 < 30)
    data = effects @ (np.array([true, 1])[groups] * rng.standard_normal(80)) + rng.standard_normal(300)
    weights = sampled_weights(effects, data, [Sizes.of(40, 1, 0, np.zeros(2))] * 2, 50, rng)
    assert [weights[:, 30:40].std(), weights[:, 70:].std()] == pytest.approx([true, 1], rel=0.3, abs=0.03)


@pytest.mark.parametrize("datum", [0.5, 3.0, 8.0])
def test_a_weight_that_is_in_doubt_gets_the_posterior_of_its_mixture(datum):
    sizes, x = Sizes.of(1, 0.1, 0.05, np.zeros(1)), np.linspace(-10, 20, 30_001)
    density = stats.norm.pdf(x[:, None], 0, sizes.values) @ sizes.chances * stats.norm.pdf(x, datum)
    weights = sampled_weights(np.ones((1, 1)), np.array([datum]), [sizes], 2000, np.random.default_rng(1))
    below = np.cumsum(density) / density.sum()
    assert stats.kstest(weights[:, 0], lambda values: np.interp(values, x, below)).statistic < 0.04


@pytest.mark.parametrize("seen, unseen", [(0.4, 0.6), (8, 1.5)])
def test_an_unseen_error_is_as_large_as_the_one_that_it_comes_along_with_up_to_its_guess(seen, unseen):
    rng = np.random.default_rng(2)
    effects = np.hstack([3 * rng.standard_normal((200, 40)), np.zeros((200, 1))])
    data = effects @ (seen * rng.choice([-1, 1], 41)) + rng.standard_normal(200)
    sizes = [Sizes.of(40, 1, 0, np.zeros(2)), Sizes.of(1, 0, 0, np.array([1.5, 0]))]
    weights = sampled_weights(effects, data, sizes, 400, rng)
    assert weights[:, -1].std() == pytest.approx(unseen, rel=0.15)


def test_a_members_weights_make_up_for_its_own_scalars():
    effect, rng = np.array([50.0, 0, 50]), np.random.default_rng(4)
    sizes, features = [Sizes.of(1, 0.1, 0, np.zeros(1))], Features.of(np.exp, 1, 0, 1.0)
    marginal = Marginal(np.outer(effect, effect), np.zeros((400, 3)), features, np.eye(1), sizes)
    _, u = marginal.sample(rng.standard_normal((400, 1)), rng)
    assert np.mean((u @ effect) ** 2) < 3


def test_the_preconditioner_inverts_a_covariance_in_which_each_tile_follows_the_last():
    rng, tiles = np.random.default_rng(3), {(n, 0, 0): np.arange(3 * n, 3 * n + 3) for n in range(6)}
    P = np.cumsum(rng.standard_normal((6, 3, 18)) * np.kron(np.eye(6), np.ones(3))[:, None], axis=0)
    P = np.pad(P.reshape(18, 18), ((0, 0), (0, 12)))
    inverse = Preconditioner(tiles, P, np.zeros((18, 1)), np.zeros((18, 1)), 1)
    np.testing.assert_allclose(inverse(P @ P.T), np.eye(18), atol=1e-6)


def test_a_bounded_scalar_gets_its_truncated_posterior():
    features, rng = Features.of(stats.norm.cdf, 1, 0, 1.0), np.random.default_rng(8)
    # A uniform value, which is 0.5 + feature / √12, observed as 0.98 ± 0.05.
    effect = np.array([0, 1 / np.sqrt(12) / 0.05])
    marginal = Marginal(
        np.outer(effect, effect),
        np.tile(effect * (0.5 - 0.98) / 0.05, (300, 1)),
        features,
        np.eye(1),
        [],
    )
    values = stats.norm.cdf(marginal.sample(rng.standard_normal((300, 1)), rng)[0][:, 0])
    assert stats.kstest(values, stats.truncnorm(-0.98 / 0.05, 0.02 / 0.05, 0.98, 0.05).cdf).statistic < 0.07


def test_the_usable_threads_are_not_those_of_serial_blas():
    with threadpool_limits(2), serial_blas():
        assert usable_threads() == 2
