import numpy as np
import pytest
from iterative_ensemble_smoother import ESMDA
from scipy.ndimage import gaussian_filter1d

from method.algebra import ArrayProblem
from seismatch_plugins.localization import Correlation
from seismatch_plugins.maths.smoother import Spectrum
from seismatch_plugins.updaters import EsMda, RlmMac


def linear(strength, members=2000, seed=0):
    rng = np.random.default_rng(seed)
    G = strength * rng.standard_normal((5, 3))
    d = G @ rng.standard_normal(3) + rng.standard_normal(5)
    covariance = np.linalg.inv(np.eye(3) + G.T @ G)
    problem = ArrayProblem(lambda m: m @ G.T - d, rng.standard_normal((members, 3)))
    return problem, covariance @ G.T @ d, covariance, (G, d)


@pytest.mark.parametrize("strength", [0.15, 1, 30])
@pytest.mark.parametrize("updater", [EsMda(steps=1), EsMda(steps=4), EsMda(weights=[4, 2, 1])], ids=str)
def test_the_exact_linear_gaussian_posterior_is_reached(updater, strength):
    problem, mean, covariance, _ = linear(strength)
    whitened = np.linalg.solve(
        np.linalg.cholesky(covariance), (problem.solve(updater).parameters["m"] - mean).T
    )
    sampling = 1 / np.sqrt(2000)
    assert np.abs(whitened.mean(axis=1)).max() < 5 * sampling
    assert np.abs(np.cov(whitened) - np.eye(3)).max() < 7 * sampling


def test_es_mda_agrees_with_an_independent_library():
    problem, _, covariance, (G, d) = linear(1)
    peer, X = ESMDA(np.ones(5), d, alpha=4, seed=0), problem.prior.parameters["m"].T.copy()
    for _ in range(4):
        peer.prepare_assimilation(Y=G @ X, truncation=1.0)
        X = peer.assimilate_batch(X=X)
    ours = problem.solve(EsMda(steps=4)).parameters["m"]
    assert np.abs(ours.mean(axis=0) - X.mean(axis=1)).max() < 0.15 * np.sqrt(covariance.diagonal().max())
    np.testing.assert_allclose(ours.std(axis=0), X.std(axis=1), rtol=0.08)


@pytest.mark.parametrize("tapered", [False, True])
def test_published_rlm_mac_equals_its_dense_formulae(tapered):
    rng = np.random.default_rng(4)
    G, d = rng.standard_normal((40, 12)), rng.standard_normal(40)

    def model(m):
        return 3 * np.sin(m @ G.T / 2) + m @ G.T / 4 - d

    m = rng.standard_normal((30, 12))
    problem = ArrayProblem(model, m, Correlation(taper="hard", threshold=0.2) if tapered else None)
    T = np.abs(np.corrcoef(m, model(m), rowvar=False)[:12, 12:]) > 0.2 if tapered else 1
    noise, lam, accepted, rejected = problem.noise(range(30), 0), 0.01, 0, 0
    while accepted < 6:
        A, B = (m - m.mean(axis=0)).T, (model(m) - model(m.mean(axis=0))).T
        U, s, Vt = np.linalg.svd(B, full_matrices=False)
        r = np.argmax(np.cumsum(s) > 0.99 * s.sum()) + 1
        K = A @ Vt[:r].T @ np.diag(s[:r] / (s[:r] ** 2 + lam * np.mean(s[:r] ** 2))) @ U[:, :r].T
        trial = m + (noise - model(m)) @ (T * K).T
        if np.mean(model(trial) ** 2) < np.mean(model(m) ** 2):
            m, lam, accepted = trial, 0.9 * lam, accepted + 1
        else:
            lam, rejected = 2 * lam, rejected + 1
        assert rejected < 20
    updater = RlmMac(
        form="published", first_lambda=0.01, max_iterations=6, least_gain=0, target=0, retries=20
    )
    np.testing.assert_allclose(problem.solve(updater).parameters["m"], m, atol=1e-8)
    assert problem.runs == 6 + 30 * (accepted + rejected)


def test_a_step_that_raises_the_mismatch_is_never_accepted():
    prior = np.random.default_rng(0).standard_normal((20, 1))
    problem = ArrayProblem(lambda m: m - 5, prior)
    problem.model = lambda m: m + 50
    assert problem.solve(RlmMac(retries=2)) is problem.prior
    assert (problem.reason, problem.runs) == ("no step lowers the mismatch", 1 + 3 * 20)


def test_losing_the_worst_member_is_no_gain():
    prior = np.random.default_rng(0).standard_normal((20, 1))
    prior[3] = 40
    problem = ArrayProblem(lambda m: m - 5, prior, failing=(3, "mean"))
    problem.model = lambda m: 1.1 * problem.prior.misfit[: len(m)]
    assert problem.solve(RlmMac(retries=0)) is problem.prior


@pytest.mark.parametrize("updater", [EsMda(), RlmMac()], ids=str)
def test_data_with_no_spread_change_nothing(updater):
    prior = np.random.default_rng(0).standard_normal((30, 2))
    flat = ArrayProblem(lambda m: np.full((len(m), 3), 7.3), prior)
    assert flat.solve(updater) is flat.prior
    updater = updater.model_copy(update={"max_iterations": 2}) if isinstance(updater, RlmMac) else updater
    alone = ArrayProblem(lambda m: 4 * m - 1, prior).solve(updater)
    beside = ArrayProblem(lambda m: np.c_[4 * m - 1, np.full(len(m), 1e6)], prior).solve(updater)
    np.testing.assert_allclose(beside.parameters["m"], alone.parameters["m"], atol=1e-7)


@pytest.mark.parametrize("data", [3, 5000])
def test_the_spectrum_is_the_svd_whatever_the_scales(data):
    responses = np.random.default_rng(0).standard_normal((12, data)) * np.geomspace(1e-3, 1e5, data)
    anomalies, B = (responses - responses.mean(axis=0)) / np.sqrt(11), Spectrum.of(responses)
    np.testing.assert_allclose(B.s, np.linalg.svd(anomalies, compute_uv=False)[: min(data, 11)], rtol=1e-6)
    np.testing.assert_allclose(B.V * B.s @ B.U.T, anomalies, atol=1e-6)


def test_many_fitted_data_do_not_speak_for_a_few_that_are_not():
    fields = gaussian_filter1d(np.random.default_rng(0).standard_normal((40, 400)), 4, mode="wrap")
    fields = (fields / fields.std()).astype(np.float32)
    problem = ArrayProblem(lambda m: np.c_[20.0 * m[:, :100:25] - 20, 0.1 * m], fields, Correlation())
    problem.data_sets = [slice(4), slice(4, None)]
    assert np.mean(problem.solve(RlmMac(target=2, max_iterations=40)).misfit[:, :4] ** 2) <= 2
    assert problem.reason == "the data are fitted"
