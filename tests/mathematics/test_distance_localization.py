import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from seismatch.api import Ensemble, Gain, Geometry, Grid, InputError, Locations, Taper, random_field
from seismatch_plugins.localization import Correlation, Distance, NoLocalization
from seismatch_plugins.maths.smoother import Spectrum

NAN = np.nan
FAR_ORIGIN = np.array([456_000.0, 7_320_000.0, 0.0])
GRID = Grid.regular((30, 24, 4), (100.0, 100.0, 10.0), top=2000.0)
GRID = replace(GRID, centres=GRID.centres + FAR_ORIGIN)
MIDDLE = FAR_ORIGIN + np.array([1450.0, 1150.0, 2005.0])


def gaspari_cohn(z):
    z = np.clip(z, 1e-9, 2)
    inner = -(z**5) / 4 + z**4 / 2 + 5 * z**3 / 8 - 5 * z**2 / 3 + 1
    return np.where(
        z <= 1, inner, z**5 / 12 - z**4 / 2 + 5 * z**3 / 8 + 5 * z**2 / 3 - 5 * z + 4 - 2 / (3 * z)
    )


def prior_with(data, grid=GRID, members=30):
    rng = np.random.default_rng(0)
    groups = {"field": rng.standard_normal((members, grid.size), np.float32)}
    groups |= {"scalars": rng.standard_normal((members, 3)), "theta": rng.standard_normal((members, 4))}
    geometry = Geometry(grid, {"field": np.arange(grid.size)}, data)
    return Ensemble(tuple(range(members)), groups, rng.standard_normal((members, len(data))), geometry)


def prepared(prior, **settings):
    return Distance(**settings).prepare(prior, frozenset({"theta"}), None)


def taper_of(position, extents=(0, 0, 0), radius=NAN, grid=GRID, **settings):
    data = Locations.at(np.array([position]), np.array([extents], float), np.array([radius]))
    return prepared(prior_with(data, grid), **settings).matrix("field", np.arange(grid.size), np.array([0]))[
        :, 0
    ]


def scattered(count, grid=GRID, seed=1):
    """Points, wells, regions, stated radii and data with no place, all mixed."""
    rng = np.random.default_rng(seed)
    positions, kind = grid.centres[rng.integers(grid.size, size=count)], rng.integers(20, size=count)
    positions[kind < 4, 2], positions[kind == 4] = NAN, NAN
    extents = rng.uniform(0, (150, 150, 8), (count, 3)) * (kind > 12)[:, None]
    return Locations.at(positions, extents, np.where(kind == 0, 300.0, NAN))


def gain_of(prior):
    rng, (members, data) = np.random.default_rng(2), prior.misfit.shape
    return Gain(rng.standard_normal((members, 20)), rng.standard_normal((data, 20)), prior.misfit)


@pytest.mark.parametrize("metres_per_unit", [1.0, 0.3048])
def test_a_well_s_taper_is_gaspari_cohn_of_the_rotated_distance_at_any_depth(metres_per_unit):
    grid = replace(GRID, metres_per_unit=metres_per_unit)
    T = taper_of(MIDDLE * (1, 1, NAN), grid=grid, range=np.divide((900, 300, 5), metres_per_unit), angle=30)
    x, y, _ = (GRID.centres - MIDDLE).T
    along, across = x * 3**0.5 / 2 + y / 2, y * 3**0.5 / 2 - x / 2
    np.testing.assert_allclose(T, gaspari_cohn(np.hypot(along / 900, across / 300)), atol=1e-5)


def test_a_stated_radius_is_ert_s_and_takes_the_place_of_the_ranges():
    expected = gaspari_cohn(np.hypot(*(GRID.centres - MIDDLE).T[:2]) / 500)
    for settings in {}, {"range": (2000, 100, 1), "angle": 70}:
        np.testing.assert_allclose(taper_of(MIDDLE, radius=500.0, **settings), expected, atol=1e-5)


def test_a_datum_acts_in_full_on_the_region_that_it_averages():
    in_column = np.flatnonzero((GRID.centres[:, :2] == MIDDLE[:2]).all(axis=1))
    in_top_cell = taper_of(MIDDLE, range=(400, 400, 10))[in_column]
    np.testing.assert_allclose(in_top_cell, gaspari_cohn(np.array([0, 0.5, 1.5, 2.5])), atol=1e-5)
    on_a_map = taper_of(np.add(MIDDLE, (0, 0, 15)), (0, 0, 40 / 12**0.5), range=(400, 400, 10))[in_column]
    assert (on_a_map == 1).all()
    coarse = GRID.box(taper_of(MIDDLE, (600 / 12**0.5, 0, 0), range=200))[0, 11]
    np.testing.assert_allclose(
        coarse, gaspari_cohn((np.abs(np.arange(30) - 14) * 100 - 300) / 200), atol=1e-5
    )


def test_what_has_no_place_is_tapered_by_correlation_or_not_at_all():
    prior = prior_with(scattered(200))
    unplaced, cells = np.flatnonzero(np.isnan(prior.geometry.data.positions[:, 0])), np.arange(500)
    by_correlation = Correlation().prepare(prior, frozenset({"theta"}), None)
    for pairs in (
        ("field", cells, unplaced),
        ("scalars", cells[:3], cells[:200]),
        ("theta", cells[:4], unplaced),
    ):
        expected = by_correlation.matrix(*pairs)
        np.testing.assert_allclose(prepared(prior, range=300).matrix(*pairs), expected, atol=1e-5)
        assert (prepared(prior, range=300, unplaced="untapered").matrix(*pairs) == 1).all()


@pytest.mark.parametrize("settings", [{"range": 250}, {"range": (700, 150, 12), "angle": -40}])
def test_the_tiled_move_is_the_dense_one_with_the_same_bits_on_any_threads(settings):
    prior = prior_with(scattered(900))
    gain = gain_of(prior)
    for name, group in prior.parameters.items():
        one, three = (prepared(prior, threads=threads, **settings) for threads in (1, 3))
        move, dense = one.increment(name, group, gain), Taper.increment(one, name, group, gain)
        np.testing.assert_allclose(move, dense, atol=1e-5 * np.abs(dense).max())
        np.testing.assert_array_equal(move, three.increment(name, group, gain))


def test_memory_does_not_grow_with_cells_times_data():
    grid = Grid.regular((100, 100, 2), (100.0, 100.0, 10.0))
    prior = prior_with(scattered(10_000, grid), grid)
    gain = gain_of(prior)
    tracemalloc.start()
    prepared(prior, range=400, threads=1).increment("field", prior.parameters["field"], gain)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # T alone would take 800 MB.


@pytest.mark.parametrize(
    "position, fields, settings, cause",
    [
        (MIDDLE, False, {"range": 500}, "no parameter is a field"),
        (MIDDLE * NAN, True, {"range": 500}, "no datum has a place"),
        (MIDDLE, True, {}, "give a `range`"),
        (MIDDLE, True, {"range": 8}, "not a number of cells"),
        (MIDDLE - FAR_ORIGIN, True, {"range": 500}, "x = 1,450 m.*spans x = 456,050 to 458,950 m"),
    ],
)
def test_it_refuses_where_it_cannot_work(position, fields, settings, cause):
    geometry = Geometry(GRID, {"field": np.arange(9)} if fields else {}, Locations.at(np.array([position])))
    with pytest.raises(InputError, match=cause):
        Distance(**settings).check_geometry(geometry)


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_it_keeps_a_field_s_spread_and_the_correlation_keeps_an_unseen_scalar_s(seed):
    rng, grid = np.random.default_rng(seed), Grid.regular((40, 40, 1), (100.0, 100.0, 10.0))
    sampler, seen = random_field((1, 40, 40), (3, 3, 0)), np.flatnonzero(grid.ijk[:, 0] < 20)[::2]
    truth, *fields = (sampler.draw(rng).ravel() for _ in range(61))
    groups = {"field": np.array(fields, np.float32), "scalars": rng.standard_normal((60, 5))}
    misfit = (groups["field"][:, seen] - truth[seen]) / 0.5 + rng.standard_normal(len(seen))
    geometry = Geometry(grid, {"field": np.arange(1600)}, Locations.at(grid.centres[seen]))
    prior = Ensemble(tuple(range(60)), groups, misfit, geometry)
    B = Spectrum.of(misfit)
    gain = Gain(B.weights(1.0), B.U, rng.standard_normal(misfit.shape) - misfit)
    results = []
    for localization in Distance(range=600), Distance(range=600, unplaced="untapered"), NoLocalization():
        taper = localization.prepare(prior, frozenset(), None)
        field, scalars = (group + taper.increment(name, group, gain) for name, group in groups.items())
        error = np.sqrt(np.mean((field.mean(axis=0) - truth)[grid.ijk[:, 0] < 20] ** 2))
        results.append([error, field[:, grid.ijk[:, 0] > 32].std(axis=0).mean(), scalars.std(axis=0).mean()])
    print(np.round(results, 2))
    (error, far, scalar), (_, _, untapered_scalar), (plain_error, plain_far, _) = results
    assert error < plain_error and far > 0.9 > 2 * plain_far and scalar > 0.7 > 2 * untapered_scalar
