from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from seismatch.api import DataPoints, Grid, InputError
from seismatch_plugins.error_correlations import Exponential, Gaussian, Spherical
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
    return component.whitening(points).factor.toarray()


@pytest.mark.parametrize(
    "component", [Exponential(days=40, nugget=0, neighbours=1), Exponential(days=40), Gaussian(days=10)]
)
def test_in_time_it_is_the_inverse_cholesky_factor_of_each_key(component):
    days = np.cumsum(np.random.default_rng(0).integers(1, 30, (2, 150)), axis=1).ravel()
    keys = np.repeat(["WOPR:A", "WOPR:B"], 150)
    P = dense(component, np.abs(days[:, None] - days) / component.days) * (keys[:, None] == keys)
    exact = np.linalg.inv(np.linalg.cholesky(P))
    np.testing.assert_allclose(factor(component, well_data(days, keys)), exact, atol=1e-9)


@pytest.mark.parametrize("kind", RHO)
def test_in_space_it_is_exact_with_all_neighbours_for_rotated_ranges_in_feet(kind):
    points = replace(survey((6, 5, 3)), metres_per_unit=0.3048)
    component = kind(range=(900, 300, 30), angle=30, neighbours=90)
    x, y, z = points.positions.T / 0.3048
    scaled = np.column_stack([(x * 3**0.5 + y) / 2 / 900, (y * 3**0.5 - x) / 2 / 300, z / 30])
    W = factor(component, points)
    np.testing.assert_allclose(W @ dense(component, cdist(scaled, scaled)) @ W.T, np.eye(90), atol=1e-7)


@pytest.mark.parametrize("kind, worst", [(Exponential, 1.25), (Spherical, 1.3), (Gaussian, 1.45)])
@pytest.mark.parametrize("shape, cells", [((30, 30, 1), 3), ((30, 30, 1), 10), ((12, 12, 6), 3)])
def test_with_the_default_neighbours_it_is_close_to_dense_algebra(kind, worst, shape, cells):
    points, component = survey(shape), kind(range=(50 * cells, 50 * cells, 4 * cells))
    P, W = dense(component, cdist(points.ijk, points.ijk) / cells), factor(component, points)
    stds = np.sqrt(np.linalg.eigvalsh(W @ P @ W.T))
    anomaly = W @ np.exp(-np.sum((points.ijk[:, :2] - shape[0] / 2.5) ** 2, axis=1) / 36)
    true_over_claimed = np.sqrt(anomaly @ W @ P @ W.T @ anomaly / (anomaly @ anomaly))
    print(f"{stds.std():.3f} {stds.max():.2f} {true_over_claimed:.2f}")
    assert stds.std() < 0.11 and stds.max() < worst and 0.9 < true_over_claimed < 1.15


def test_the_correlation_follows_dipping_layers_and_a_vertical_range_of_0_parts_them():
    flat = survey((7, 6, 3))
    dipping = replace(flat, positions=flat.positions + np.outer(flat.ijk[:, 0], (0, 0, 9.0)))
    component = Exponential(range=(200, 200, 6), neighbours=126)
    np.testing.assert_allclose(factor(component, dipping), factor(component, flat), atol=1e-9)
    W = factor(Exponential(range=(200, 200, 0), neighbours=42), dipping)
    one_layer = factor(Exponential(range=200, neighbours=42), survey((7, 6, 1)))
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
