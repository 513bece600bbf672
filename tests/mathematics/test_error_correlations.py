from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from seismatch.api import DataPoints, Grid, InputError
from seismatch_plugins.error_correlations import Exponential, Gaussian, Spherical
from seismatch_plugins.maths import layered_points, whitening
from seismatch_plugins.maths.vecchia import ABSENT, earlier_neighbours

RHO = {
    Exponential: lambda h: np.exp(-h),
    Gaussian: lambda h: np.exp(-(h**2)),
    Spherical: lambda h: (1 - 1.5 * h + 0.5 * h**3) * (h < 1),
}


def well_data(days, keys):
    times = np.datetime64("2020-01-01", "s") + np.array(days) * np.timedelta64(1, "D")
    return DataPoints(np.full((len(days), 3), np.nan), np.array(keys), times)


def survey(shape, cell_size=(50.0, 50.0, 4.0)):
    grid = Grid.regular(shape, cell_size, top=2000.0)
    return DataPoints(np.add(grid.centres, (456_000, 7_320_000, 0)), ijk=grid.ijk)


def dense(component, h):
    return (1 - component.nugget) * RHO[type(component)](h) + component.nugget * np.eye(len(h))


def factor(component, points):
    return np.apply_along_axis(component.whitening(points).apply, 0, np.eye(len(points.positions)))


@pytest.fixture
def as_if_large(monkeypatch):
    """Sets that dense algebra can check are treated as large ones are, on the coarsest lattice."""
    monkeypatch.setattr(whitening, "DENSE_ENTRIES", 0)
    monkeypatch.setattr(layered_points, "CHEAP_NODES", 1)


def assert_white(component, points, h, tolerance):
    """For every combination of the whitened values, true over assumed noise is within this of 1."""
    found = component.whitening(points)
    W = np.apply_along_axis(found.apply, 0, np.eye(len(h)))
    stds = np.sqrt(np.linalg.eigvalsh(W @ dense(component, h) @ W.T))
    print(f"{component.variogram}: {stds.min():.3f} to {stds.max():.3f}")
    assert 1 - tolerance < stds.min() and stds.max() < 1 + tolerance
    noise = np.random.default_rng(0).standard_normal(len(h))
    np.testing.assert_allclose(found.apply(found.restore(noise)), noise, atol=1e-3)


@pytest.mark.parametrize(
    "component", [Exponential(days=40, nugget=0), Exponential(days=40), Gaussian(days=10)]
)
def test_in_time_it_is_the_inverse_cholesky_factor_of_each_key(component):
    days = np.cumsum(np.random.default_rng(0).integers(1, 30, (2, 150)), axis=1).ravel()
    keys = np.repeat(["WOPR:A", "WOPR:B"], 150)
    P = dense(component, np.abs(days[:, None] - days) / component.days) * (keys[:, None] == keys)
    exact = np.linalg.inv(np.linalg.cholesky(P))
    np.testing.assert_allclose(factor(component, well_data(days, keys)), exact, atol=1e-9)


@pytest.mark.parametrize("kind", RHO)
def test_in_space_it_is_exact_for_rotated_ranges_in_feet(kind):
    points = replace(survey((6, 5, 3)), metres_per_unit=0.3048)
    component = kind(range=(900, 300, 30), angle=30)
    x, y, z = points.positions.T / 0.3048
    scaled = np.column_stack([(x * 3**0.5 + y) / 2 / 900, (y * 3**0.5 - x) / 2 / 300, z / 30])
    W = factor(component, points)
    np.testing.assert_allclose(W @ dense(component, cdist(scaled, scaled)) @ W.T, np.eye(90), atol=1e-7)


@pytest.mark.parametrize("kind", RHO)
@pytest.mark.parametrize("shape", [(24, 22, 1), (10, 9, 6)])
@pytest.mark.parametrize("seed", range(4))
def test_a_large_survey_is_within_a_few_percent_of_dense_algebra(as_if_large, kind, shape, seed):
    """With any outline, ranges and angle. Odd seeds bend the grid and vary its cells' sizes."""
    rng, uneven = np.random.default_rng([seed, *shape]), seed % 2
    ijk = np.argwhere(rng.random(shape[::-1]) > rng.uniform(0, 0.2))[:, ::-1]
    sizes = [
        np.exp(uneven * spread * rng.standard_normal(n))
        for n, spread in zip(shape, (0.3, 0.3, 0.7), strict=True)
    ]
    x, y, z = (np.cumsum(each)[index] for each, index in zip(sizes, ijk.T, strict=True))
    positions = np.column_stack([x + uneven * 2 * np.sin(y / 8), 0.2 * x - y, z])
    ranges, angle = np.exp(rng.uniform(np.log(2), np.log(20), 3)), rng.uniform(0, 180)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    scaled = positions @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]] / ranges
    component, points = kind(range=tuple(ranges), angle=angle), DataPoints(positions, ijk=ijk)
    assert_white(component, points, cdist(scaled, scaled), 0.05 if uneven else 0.02)


@pytest.mark.parametrize("kind", RHO)
@pytest.mark.parametrize("longest_gap, days", [(1, 200), (30, 60), (30, 2000)])
def test_a_long_series_is_within_a_few_percent_of_dense_algebra(as_if_large, kind, longest_gap, days):
    times = np.cumsum(np.random.default_rng(0).integers(1, longest_gap + 1, 400))
    assert_white(kind(days=days), well_data(times, ["A"] * 400), np.abs(times[:, None] - times) / days, 0.05)


@pytest.mark.parametrize("shape", [(1, 1, 130), (130, 1, 1), (1, 130, 1)])
def test_a_large_survey_may_be_one_line_of_points(as_if_large, shape):
    points = survey(shape)
    assert_white(Gaussian(range=(400, 400, 32)), points, cdist(points.ijk, points.ijk) / 8, 0.02)


def test_the_correlation_follows_dipping_layers_and_a_vertical_range_of_0_parts_them():
    flat = survey((7, 6, 3))
    dipping = replace(flat, positions=flat.positions + np.outer(flat.ijk[:, 0], (0, 0, 9.0)))
    component = Exponential(range=(200, 200, 6))
    np.testing.assert_allclose(factor(component, dipping), factor(component, flat), atol=1e-9)
    W = factor(Exponential(range=(200, 200, 0)), dipping)
    one_layer = factor(Exponential(range=200), survey((7, 6, 1)))
    np.testing.assert_allclose(W[:42], np.hstack([one_layer, np.zeros((42, 84))]), atol=1e-9)
    assert not W[84:, :84].any()


@pytest.mark.parametrize("size, count", [(1, 5), (2, 1), (400, 1), (400, 9), (30, 40)])
def test_neighbours_are_distinct_and_earlier_and_half_are_the_nearest(size, count):
    points = np.random.default_rng(size).random((size, 3))
    points = points[np.argsort(points[:, 0])]
    for row, found in enumerate(earlier_neighbours(points, count)):
        found = found[found != ABSENT].tolist()
        nearest = np.argsort(np.linalg.norm(points[:row] - points[row], axis=1))[: (count + 1) // 2]
        assert len(set(found)) == len(found) == min(row, count) and all(each < row for each in found)
        assert found[: len(nearest)] == nearest.tolist()


@pytest.mark.parametrize(
    "component, points, cause",
    [
        (Exponential(range=100), well_data([0, 1], ["A", "A"]), "give `days`"),
        (Exponential(days=100), survey((3, 3, 1)), "give `range`"),
        (Exponential(range=100), survey((3, 3, 2)), "several layers"),
        (Exponential(range=3), survey((3, 3, 1)), "not a number of cells"),
        (Exponential(days=9, nugget=0), well_data([0, 0], ["A", "A"]), "raise the nugget"),
        (Gaussian(range=2000, nugget=0), survey((9, 9, 1)), "raise the nugget"),
    ],
)
def test_settings_that_do_not_suit_the_data_are_refused(component, points, cause):
    with pytest.raises(InputError, match=cause):
        component.whitening(points)
