import numpy as np
import pytest
from pydantic import ValidationError

from seismatch.api import Grid, InputError, Model
from seismatch_adapters.grid_files.grdecl import write_grdecl

THEORY = {
    "gaussian": lambda h: np.exp(-(h**2)),
    "exponential": lambda h: np.exp(-h),
    "spherical": lambda h: 1 - 1.5 * min(h, 1) + 0.5 * min(h, 1) ** 3,
}


def field(**settings):
    return {"use": "gaussian_field", "mean": 0, "std": 1, "range": [2, 2, 0]} | settings


@pytest.mark.parametrize("variogram", THEORY)
@pytest.mark.parametrize("angle", [0, 30, 90])
def test_mean_variance_and_anisotropic_correlation(build, sample, variogram, angle):
    grid = Grid.regular((24, 20, 5))
    prior = field(mean=3, std=2, range=[6, 2.5, 1.5], variogram=variogram, angle=angle)
    z = (grid.box(sample(build(Model(grid), F=prior), 250)["F"]) - 3) / 2
    assert z.mean() == pytest.approx(0, abs=0.04)
    assert z.var() == pytest.approx(1, abs=0.04)
    assert z[:, :, :, 0].var() == pytest.approx(1, abs=0.08)
    major = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    # The last two span the box, so they would show a field that wraps around.
    for i, j, k in [(3, 0, 0), (0, 2, 0), (0, 0, 1), (3, 2, 0), (2, 1, 1), (23, 0, 0), (0, 0, 4)]:
        h = np.linalg.norm([major @ (i, j) / 6, major @ (j, -i) / 2.5, k / 1.5])
        found = np.mean(z[:, k:, j:, i:] * z[:, : 5 - k, : 20 - j, : 24 - i])
        assert found == pytest.approx(THEORY[variogram](h), abs=0.05)


def test_a_range_of_zero_makes_layers_independent(build, sample):
    grid = Grid.regular((20, 20, 2))
    for variogram in THEORY:
        z = grid.box(sample(build(Model(grid), F=field(variogram=variogram)), 200)["F"])
        assert np.mean(z[:, 0] * z[:, 1]) == pytest.approx(0, abs=0.04)


def test_correlation_between_fields(build, sample, grid):
    parameters = build(
        Model(grid),
        A=field(),
        B=field(mean=100, transform="ln", correlation={"A": 0.7}),
        C=field(correlation={"A": 0.6, "B": 0.1}, layers=[2]),
    )
    drawn, layer = sample(parameters, 3000), grid.ijk[:, 2] == 1
    z = [drawn["A"][:, layer], np.log(drawn["B"][:, layer] / 100), drawn["C"]]
    expected = [[1, 0.7, 0.6], [0.7, 1, 0.1], [0.6, 0.1, 1]]
    np.testing.assert_allclose(np.cov([values.ravel() for values in z]), expected, atol=0.04)


def test_mean_from_a_file_with_a_transform_and_bounds(build, grid, tmp_path):
    mean = np.arange(float(grid.size))
    write_grdecl(tmp_path / "k.grdecl", grid, {"PORO": mean / 100, "PERMX": mean})
    parameter = build(Model(grid), PERMX=field(mean="k.grdecl", transform="log10", max=300))["PERMX"]
    np.testing.assert_allclose(parameter.physical(np.zeros(grid.size)), mean)
    np.testing.assert_allclose(parameter.physical(np.ones(grid.size)), np.minimum(10 * mean, 300))
    np.testing.assert_allclose(parameter.gaussian(mean / 10), np.where(mean, -1, 0))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"keyword": "PORO", "mean": 0.25}, [0, 1]),
        ({"keyword": "PORO", "mean": 0.25, "min": 0.1}, [0.1, 1]),
        ({"keyword": "PORO", "mean": 25}, [20, 30]),
        ({"keyword": "PERMX", "mean": 2}, [0, 7]),
        ({"mean": 0.25}, [-4.75, 5.25]),
    ],
)
def test_rock_properties_stay_possible_with_no_bounds_given(build, settings, expected):
    parameter = build(Model(Grid.regular((2, 1, 1))), F=field(**settings))["F"]
    assert parameter.physical(np.array([-5, 5])).tolist() == expected


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"std": -1}, "std"),
        ({"range": [1, -1, 0]}, "range"),
        ({"min": 1, "max": 0}, "must be below max"),
        ({"mean": 5, "max": 1}, "mean of F is outside"),
        ({"mean": -2, "transform": "log10"}, "mean of F is negative"),
        ({"mean": 100, "transform": "ln", "std": 50}, "std of F"),
        ({"layers": [4]}, "layer 4"),
        ({"correlation": {"A": 1.2}}, "correlation"),
        ({"correlation": {"Z": 0.5}}, "Z must be a field"),
        ({"correlation": {"A": 0.9, "B": -0.9}}, "all at once"),
    ],
)
def test_impossible_arguments_are_refused_by_name(build, grid, settings, cause):
    with pytest.raises((InputError, ValidationError), match=cause):
        build(Model(grid), A=field(), B=field(correlation={"A": 0.9}), F=field(**settings))


def test_a_field_needs_a_grid(build):
    with pytest.raises(InputError, match="no grid"):
        build(F=field())
