from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from seismatch_plugins.maths.kernels import kernel_matrix, kernel_sum
from seismatch_plugins.maths.tiles import usable_threads


def kernels(points, centres, inputs, precision=0.2):
    rng = np.random.default_rng(0)
    shape = (centres, inputs)
    return (
        rng.standard_normal((points, inputs)),
        rng.standard_normal(shape),
        precision * rng.lognormal(0, 0.5, shape),
        rng.standard_normal(centres),
    )


def plain(points, centres, precisions):
    return np.exp(-(precisions * (points[:, None] - centres) ** 2).sum(axis=-1))


@pytest.mark.parametrize("shape", [(1, 1, 1), (3000, 60, 5), (1300, 1000, 2), (5000, 3, 6)])
def test_equals_the_plain_formula(shape):
    *geometry, weights = kernels(*shape)
    expected = plain(*geometry)
    matrix, total = kernel_matrix(*geometry), kernel_sum(*geometry, weights)
    assert (matrix.dtype, total.dtype) == (np.float32, np.float64)
    np.testing.assert_allclose(matrix, expected, rtol=0, atol=2e-6)
    np.testing.assert_allclose(total, expected @ weights, rtol=0, atol=1e-6 * np.abs(weights).sum())


@pytest.mark.parametrize("precision", [3, 1e2, 1e6])
def test_narrow_kernels_stay_accurate_at_their_centres(precision):
    offsets, centres, precisions, _ = kernels(50, 50, 3, precision)
    points = centres + 0.3 * offsets / np.sqrt(precision)
    expected = plain(points, centres, precisions)
    np.testing.assert_allclose(kernel_matrix(points, centres, precisions), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("unit", [0.0, 1e-60, 1e60])
def test_weights_may_have_any_unit(unit):
    *geometry, weights = kernels(100, 10, 2)
    expected = unit * kernel_sum(*geometry, weights)
    np.testing.assert_allclose(kernel_sum(*geometry, unit * weights), expected, rtol=0, atol=1e-6 * unit)


def test_nothing_underflows():
    points, centres, precisions, weights = kernels(2000, 60, 5, precision=10)
    with np.errstate(under="raise"):
        kernel_sum(points, centres, precisions, weights * np.logspace(0, -40, 60))
        squares = kernel_matrix(points, centres, precisions) ** 2
    assert 0.5 < (squares == 0).mean() < 1


def test_threads_change_no_bit():
    arguments = kernels(40_000, 130, 5)
    np.testing.assert_array_equal(kernel_sum(*arguments, threads=1), kernel_sum(*arguments, threads=3))


def test_concurrent_callers_leave_blas_its_threads():
    arguments = kernels(3000, 60, 5)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = usable_threads()
        list(pool.map(lambda _: kernel_sum(*arguments), range(40)))
        assert usable_threads() == before


def test_no_points_and_no_centres():
    assert kernel_sum(*kernels(0, 5, 2)).shape == (0,)
    np.testing.assert_array_equal(kernel_sum(*kernels(4, 0, 2)), np.zeros(4))


def test_a_nan_point_spoils_only_itself():
    points, *rest = kernels(10, 5, 2)
    points[3, 0] = np.nan
    assert np.flatnonzero(np.isnan(kernel_sum(points, *rest))).tolist() == [3]
