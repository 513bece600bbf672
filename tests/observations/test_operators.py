import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from seismatch.api import Grid, InputError
from seismatch_adapters.observations import operators


def column(thickness):
    thickness = np.array(thickness, float)
    centres = np.zeros((len(thickness), 3))
    centres[:, 2] = np.cumsum(thickness) - thickness / 2
    return Grid(np.ones((len(thickness), 1, 1), bool), centres, thickness)


def test_a_thin_bed_spreads_to_the_stated_width():
    bed = np.arange(201) == 100
    seen = operators.vertical_smoothing(column([0.5] * 201), 12.0) @ bed
    assert seen[[88, 112]] / seen.max() == pytest.approx(0.5, abs=0.002)
    assert seen.sum() == pytest.approx(1)


def test_splitting_a_layer_changes_nothing_that_its_neighbours_see():
    whole = operators.vertical_smoothing(column([2, 9, 1]), 30.0) @ np.array([1, 5, 2])
    split = operators.vertical_smoothing(column([2, 3, 0, 6, 1]), 30.0) @ np.array([1, 5, 99, 5, 2])
    np.testing.assert_allclose(whole[[0, -1]], split[[0, -1]], rtol=1e-5)


def test_columns_do_not_mix():
    grid = Grid.regular((3, 2, 4))
    values = grid.centres[:, 0] + 10 * grid.centres[:, 1]
    np.testing.assert_allclose(operators.vertical_smoothing(grid, 5.0) @ values, values)


def test_lateral_smoothing_agrees_with_scipy_away_from_the_edges():
    grid = Grid.regular((30, 24, 2), (50, 100, 1))
    values = np.random.default_rng(0).standard_normal(grid.size)
    seen = grid.box(operators.lateral_smoothing(grid.centres, grid.ijk[:, 2], 300.0) @ values)
    expected = gaussian_filter(grid.box(values), 300 / 2.3548 * np.array([0, 1 / 100, 1 / 50]))
    np.testing.assert_allclose(seen[:, 4:-4, 8:-8], expected[:, 4:-4, 8:-8], atol=0.01)


def test_a_map_is_weighted_by_thickness():
    _, means = operators.column_means(column([5, 1, 3, 5]), 2, 3)
    assert means @ np.array([99, 4, 8, 99]) == pytest.approx([7])


def test_smoothing_past_the_limit_is_refused():
    grid = Grid.regular((200, 200, 1))
    with pytest.raises(InputError, match="50,000,000 weights"):
        operators.lateral_smoothing(grid.centres, grid.ijk[:, 2], 1000.0)
