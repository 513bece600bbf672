import re
import tracemalloc

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from seismatch.api import Ensemble, Gain, InputError, Taper
from seismatch_plugins.localization import Correlation, NoLocalization, correlation
from seismatch_plugins.maths import tapers

TOLERANCE = {"field": 1e-5, "scalars": 1e-5}
"""Of the largest move."""
EVERY_KIND = [{"taper": taper, "projected": projected} for taper in ("soft", "hard") for projected in (0, 1)]


def ensemble(members=60, cells=700, data=1300, seed=0):
    """Each datum sees one cell of a smooth field, and the first ones see a scalar too."""
    rng = np.random.default_rng(seed)
    field = gaussian_filter1d(rng.standard_normal((members, cells)), 8, mode="wrap")
    field /= field.std()
    scalars = rng.standard_normal((members, 5))
    misfit = 3 * field[:, np.linspace(0, cells - 1, data).astype(int)] + rng.standard_normal(data)
    misfit[:, :50] += 4 * np.tile(scalars, 10)
    return Ensemble(tuple(range(members)), {"field": field.astype(np.float32), "scalars": scalars}, misfit)


def gain_of(ensemble):
    V, s, Ut = np.linalg.svd(ensemble.misfit - ensemble.misfit.mean(axis=0), full_matrices=False)
    rank = np.searchsorted(np.cumsum(s), 0.99 * s.sum()) + 1
    noise = np.random.default_rng(1).standard_normal(ensemble.misfit.shape)
    return Gain((V * s / (s**2 + len(V) - 1))[:, :rank], Ut[:rank].T, noise - ensemble.misfit)


def prepared(prior, untapered=(), **settings):
    return Correlation(**settings).prepare(prior, frozenset(untapered), np.random.default_rng(2))


def moves(taper, ensemble):
    gain = gain_of(ensemble)
    return {name: taper.increment(name, group, gain) for name, group in ensemble.parameters.items()}


def gaspari_cohn(z):
    z = np.maximum(z, 1e-300)
    inner = -(z**5) / 4 + z**4 / 2 + 5 * z**3 / 8 - 5 * z**2 / 3 + 1
    outer = z**5 / 12 - z**4 / 2 + 5 * z**3 / 8 + 5 * z**2 / 3 - 5 * z + 4 - 2 / (3 * z)
    return np.select([z <= 1, z < 2], [inner, outer])


def dense_taper(parameters, data, taper, threshold=None):
    members, size = parameters.shape
    rho = np.abs(np.corrcoef(parameters, data, rowvar=False)[:size, size:])
    tau = threshold or np.sqrt(2 * np.log(max(size, 90)) / (members - 1))
    if taper == "hard":
        return rho > tau
    return gaspari_cohn((1 - rho) / (1 - tau) if size >= 90 else 2 * (tau - rho) / tau)


def anomalies(group):
    return group - group.mean(axis=0, dtype=np.float64)


def dense_move(group, gain, T):
    return gain.innovations @ (T * (anomalies(group).T @ gain.weights @ gain.basis.T)).T


def assert_same(name, found, expected):
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE[name] * np.abs(expected).max())


@pytest.mark.parametrize("taper", ["soft", "hard"])
@pytest.mark.parametrize("threshold", [None, 0.2, 0.7])
def test_equals_the_dense_float64_update(taper, threshold):
    prior = ensemble()
    for name, move in moves(prepared(prior, taper=taper, threshold=threshold), prior).items():
        group = prior.parameters[name]
        assert move.dtype == group.dtype
        T = dense_taper(group, prior.misfit, taper, threshold)
        assert_same(name, move, dense_move(group, gain_of(prior), T))


@pytest.mark.parametrize("taper", ["soft", "hard"])
def test_projected_equals_its_dense_version(taper):
    prior, later = ensemble(), ensemble(members=50, seed=5)
    gain = gain_of(later)
    for name, move in moves(prepared(prior, taper=taper, projected=True, threshold=0.3), later).items():
        group = later.parameters[name]
        K = dense_taper(group, gain.weights, taper, 0.3) * (anomalies(group).T @ gain.weights)
        assert_same(name, move, gain.innovations @ gain.basis @ K.T)


@pytest.mark.parametrize("taper", ["soft", "hard"])
def test_a_later_smaller_ensemble_keeps_the_priors_taper(taper):
    prior, later = ensemble(), ensemble(members=41, seed=5)
    fixed = prepared(prior, taper=taper)
    moves(fixed, prior)
    for name, move in moves(fixed, later).items():
        T = dense_taper(prior.parameters[name], prior.misfit, taper)
        assert_same(name, move, dense_move(later.parameters[name], gain_of(later), T))


def test_untapered_groups_get_the_whole_gain():
    prior = ensemble()
    every = frozenset(prior.parameters)
    none = NoLocalization().prepare(prior, frozenset(), np.random.default_rng(0))
    for taper in (none, prepared(prior, every), prepared(prior, every, projected=True)):
        for name, move in moves(taper, prior).items():
            assert_same(name, move, dense_move(prior.parameters[name], gain_of(prior), 1))


@pytest.mark.parametrize("settings", EVERY_KIND)
def test_threads_change_no_bit(settings):
    prior = ensemble(cells=4500, data=300)
    np.testing.assert_equal(*(moves(prepared(prior, threads=n, **settings), prior) for n in (1, 3)))


@pytest.mark.parametrize("taper", ["soft", "hard"])
@pytest.mark.parametrize("tile", [(7, 33), (100, 3), (10_000, 10_000)])
def test_tile_size_changes_only_rounding(taper, tile):
    prior = ensemble(cells=300, data=200)
    expected, retiled = moves(prepared(prior, taper=taper), prior), prepared(prior, taper=taper)
    for group in retiled.groups.values():
        group.tile = tile
    for name, move in moves(retiled, prior).items():
        assert_same(name, move, expected[name])


@pytest.mark.parametrize("taper", ["soft", "hard"])
def test_a_kept_taper_and_a_recomputed_one_give_the_same_bits(taper, monkeypatch):
    prior = ensemble()
    kept = prepared(prior, taper=taper)
    moves(kept, prior)
    monkeypatch.setattr(correlation, "KEPT_BYTES", 0)
    recomputed = prepared(prior, taper=taper)
    np.testing.assert_equal(moves(kept, prior), moves(recomputed, prior))
    assert kept.groups["field"].kept and not recomputed.groups["field"].kept


@pytest.mark.parametrize("settings", EVERY_KIND)
def test_no_parameters_by_data_matrix_is_held(settings):
    cells, data = 12_000, 8_000
    prior = ensemble(members=30, cells=cells, data=data)
    gain = gain_of(prior)
    tracemalloc.start()
    try:
        prepared(prior, threads=2, threshold=0.6, **settings).increment(
            "field", prior.parameters["field"], gain
        )
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < cells * data / 3  # A third of a matrix of booleans.


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", EVERY_KIND)
def test_what_has_no_spread_moves_nothing_and_stays(settings):
    prior = ensemble()
    prior.parameters["field"][:, :20] = 0.1
    prior.parameters["scalars"][:, 0] = 0
    constant = np.tile([0, 0.1, -1e6], (len(prior.members), 1))
    wider = Ensemble(prior.members, prior.parameters, np.hstack([prior.misfit, constant]))
    gain = gain_of(prior)
    padded = Gain(
        gain.weights, np.pad(gain.basis, [(0, 3), (0, 0)]), np.hstack([gain.innovations, -constant])
    )
    taper = prepared(wider, threshold=0.3, **settings)
    for name, expected in moves(prepared(prior, threshold=0.3, **settings), prior).items():
        move = taper.increment(name, prior.parameters[name], padded)
        assert_same(name, move, expected)
        assert not move[:, 0].any()


@pytest.mark.parametrize("draw", ["normal", "uniform", "exponential"])
def test_the_threshold_is_what_shuffled_members_give(draw):
    rng = np.random.default_rng(0)
    parameters, data = getattr(rng, draw)(size=(100, 2000)), ensemble(members=100).misfit
    rho = tapers.standardized(rng.permuted(parameters, axis=0)).T @ tapers.standardized(data)
    measured = np.median(np.abs(rho)) / 0.6745 * np.sqrt(2 * np.log(44_927))
    assert tapers.chance_threshold(100, 44_927) == pytest.approx(measured, rel=0.02)


def test_the_taper_saves_the_spread_where_there_are_no_data():
    whole = ensemble(members=40, cells=3000, data=600)
    prior = Ensemble(whole.members, whole.parameters, whole.misfit[:, :300])

    def spread(taper):
        return (prior.parameters["field"] + moves(taper, prior)["field"]).std(axis=0)

    for kind in ("soft", "hard"):
        left = spread(prepared(prior, taper=kind))
        assert left[1700:2800].mean() > 0.9
        assert left[300:1400].mean() < 0.8
    assert spread(prepared(prior, ["field"]))[1700:2800].mean() < 0.5


def test_too_few_members_are_refused_with_the_number_that_would_do():
    sizes = {"A": 1, "PORO": 44_927}
    with pytest.raises(InputError, match="PORO") as refusal:
        Correlation().check(20, sizes)
    needed = int(re.search(r"to (\d+) or more", str(refusal.value))[1])
    Correlation().check(needed, sizes)
    with pytest.raises(InputError):
        Correlation().check(needed - 1, sizes)
    Correlation(threshold=0.5).check(20, sizes)


@pytest.mark.parametrize("taper", ["soft", "hard"])
def test_a_refreshed_taper_follows_the_current_ensemble(taper):
    current = ensemble(seed=1)
    gain, prepared_taper = gain_of(current), prepared(ensemble(), taper=taper, refresh=True)
    refreshed = prepared_taper.adapted_to(current)
    for name, group in current.parameters.items():
        T = dense_taper(group, current.misfit, taper)
        assert_same(name, refreshed.increment(name, group, gain), dense_move(group, gain, T))
        with pytest.raises(InputError, match="does not adapt its taper"):
            prepared_taper.increment(name, group, gain)


def test_a_taper_that_gives_only_its_matrix_moves_as_the_tiled_one_does():
    prior = ensemble(cells=1700)
    tiled = prepared(prior)

    class Plain(Taper):
        matrix = staticmethod(tiled.matrix)

    for name, move in moves(Plain(), prior).items():
        assert_same(name, move, moves(tiled, prior)[name])
