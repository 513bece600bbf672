from dataclasses import replace

import numpy as np
import pytest
import xtgeo
from pydantic import ValidationError

from seismatch.api import Grid, InputError, Model
from seismatch.data.sets import SeismicSet
from seismatch_adapters.grid_files.grdecl import write_grdecl

BOX = Grid.regular((5, 4, 3), (50, 40, 10), top=2000)
ACTIVE = BOX.active.copy()
ACTIVE[0, 1, 2] = ACTIVE[:, 3, 0] = False
GRID = Grid(ACTIVE, BOX.centres[ACTIVE.ravel()], BOX.thickness[ACTIVE.ravel()])
DIFFERENCE = {"date": "2003-08-12", "base": "2001-07-16"}


def impedance(x, y, depth):
    """Linear, so that interpolation and averaging are exact."""
    return 6e6 + 1000 * x - 3000 * y + 20_000 * (depth - 2000)


TRUTH = impedance(*GRID.centres.T)


@pytest.fixture
def seismic(reader):
    def read(file=None, survey=None, grid=GRID, **settings):
        surveys = [{"date": "2001-07-16", "file": file} | (survey or {})]
        settings = {"unit": "kg/m2/s", "surveys": surveys} | settings
        return reader("seismic", **settings).read(Model(grid), synthetic=file is None)

    return read


@pytest.fixture
def saved(tmp_path):
    def save(values, name="values.npy"):
        np.save(tmp_path / name, values)
        return name

    return save


def lattice(rotation, yflip, n=90):
    """Settings for xtgeo that cover the grid."""
    cos, sin = np.cos(np.radians(rotation)), np.sin(np.radians(rotation))
    x, y = 125 - 400 * (cos - yflip * sin), 80 - 400 * (sin + yflip * cos)
    return {"ncol": n, "nrow": n + 1, "xinc": 10, "yinc": 12, "xori": x, "yori": y} | {
        "rotation": rotation,
        "yflip": yflip,
    }


def write_cube(path, rotation=0, yflip=1, top=1980, metres=1.0, dead=False):
    shape = lattice(rotation, yflip)
    x, y = xtgeo.RegularSurface(**shape).get_xy_values()
    values = impedance(x[..., None], y[..., None], 1980 + 4 * np.arange(20))
    values[(x < 50) & dead] = 0
    xtgeo.Cube(**shape, nlay=20, zori=top / metres, zinc=4 / metres, values=np.array(values)).to_file(path)


@pytest.mark.parametrize("form", ["grdecl", "roff", "roffasc"])
def test_properties_written_by_xtgeo(seismic, tmp_path, form):
    values = np.ma.masked_invalid(GRID.box(TRUTH).T)
    written = xtgeo.GridProperty(ncol=5, nrow=4, nlay=3, values=values, name="AI")
    written.to_file(tmp_path / f"a.{form}", fformat=form)
    data = seismic(f"a.{form}", error=5e4)
    np.testing.assert_allclose(data.surveys[0].values, TRUTH)
    np.testing.assert_array_equal(data.operator @ TRUTH, TRUTH)
    np.testing.assert_array_equal(data.points, ACTIVE)
    assert (data.surveys[0].errors == 5e4).all() and not data.set_aside


def test_numpy_files(seismic, saved, tmp_path):
    np.savez(tmp_path / "a.npz", vp=TRUTH / 2000, impedance=TRUTH)
    for name in (saved(TRUTH), saved(GRID.box(TRUTH), "box.npy"), "a.npz"):
        np.testing.assert_array_equal(seismic(name).surveys[0].values, TRUTH)
    with pytest.raises(InputError, match=r"\(nz, ny, nx\) = \(3, 4, 5\)"):
        seismic(saved(GRID.box(TRUTH).T))


@pytest.mark.parametrize("marker", [9999900, 1e30, np.nan, -999.25, 0])
def test_undefined_cells_are_masked(seismic, tmp_path, marker):
    values = TRUTH.copy()
    values[7] = marker
    write_grdecl(tmp_path / "a.grdecl", GRID, {"AI": values})
    data = seismic("a.grdecl")
    assert np.flatnonzero(np.isnan(data.surveys[0].values)).tolist() == [7]
    assert "1 of 56 points" in data.set_aside[0].message


@pytest.mark.parametrize(("rotation", "yflip"), [(0, 1), (30, 1), (200, -1)])
def test_maps_are_sampled_at_the_columns(seismic, tmp_path, rotation, yflip):
    shape = lattice(rotation, yflip)
    values = impedance(*xtgeo.RegularSurface(**shape).get_xy_values(), 2020)
    xtgeo.RegularSurface(**shape, values=values).to_file(tmp_path / "a.gri")
    data = seismic("a.gri", map_layers=[2, 3])
    assert data.points.shape == (1, 4, 5) and data.points.sum() == 19
    np.testing.assert_allclose(data.surveys[0].values, data.operator @ TRUTH, rtol=1e-6)
    with pytest.raises(InputError, match="map_layers"):
        seismic("a.gri")


@pytest.mark.parametrize("marker", [9999900, 1e30, np.nan])
@pytest.mark.parametrize("name", ["a.gri", "a.irap", "a.zmap", "a.npy"])
def test_undefined_nodes_of_a_map_are_masked(seismic, saved, tmp_path, marker, name):
    values = np.arange(20.0).reshape(4, 5) * 1e4
    values[2, 1] = marker
    saved(values, "a.npy")
    surface = xtgeo.RegularSurface(ncol=5, nrow=4, xinc=50, yinc=40, xori=25, yori=20, values=values.T)
    for suffix, form in (("gri", "irap_binary"), ("irap", "irap_ascii"), ("zmap", "zmap_ascii")):
        surface.to_file(tmp_path / f"a.{suffix}", fformat=form)
    data = seismic(name, DIFFERENCE, grid=BOX, map_layers=[1, 3], sign="monitor_minus_base")
    values[2, 1] = np.nan
    np.testing.assert_allclose(data.surveys[0].values, values.ravel(), atol=1e-3)


@pytest.mark.parametrize(("rotation", "yflip"), [(0, 1), (30, 1), (200, -1)])
def test_a_cube_is_sampled_onto_the_cells(seismic, tmp_path, rotation, yflip):
    write_cube(tmp_path / "a.segy", rotation, yflip)
    np.testing.assert_allclose(seismic("a.segy", depth_unit="m").surveys[0].values, TRUTH, rtol=1e-4)


def test_dead_traces_are_masked_and_dilute_nothing(seismic, tmp_path):
    write_cube(tmp_path / "a.segy", 30, dead=True)
    values = seismic("a.segy", depth_unit="m").surveys[0].values
    np.testing.assert_allclose(values, np.where(GRID.centres[:, 0] < 50, np.nan, TRUTH), rtol=1e-4)


def test_a_cube_must_be_in_depth_and_on_the_grid(seismic, tmp_path):
    write_cube(tmp_path / "a.segy", metres=0.3048)
    np.testing.assert_allclose(seismic("a.segy", depth_unit="ft").surveys[0].values, TRUTH, rtol=1e-3)
    with pytest.raises(InputError, match="cube in time"):
        seismic("a.segy")
    with pytest.raises(InputError, match="spans depths"):
        seismic("a.segy", depth_unit="m")
    with pytest.raises(InputError, match="outside the grid"):
        seismic("a.segy", depth_unit="ft", grid=replace(GRID, centres=GRID.centres + np.array([4e5, 7e6, 0])))


UNITS = {"kg/m2/s": 1, "(m/s)*(g/cm³)": 1e3, "g/cc*ft/s": 304.8, "km/s g/cc": 1e6}


@pytest.mark.parametrize("written", UNITS)
@pytest.mark.parametrize("stated", UNITS)
def test_a_unit_is_right_or_refused(seismic, saved, written, stated):
    file = saved(TRUTH / UNITS[written])
    if written == stated:
        data = seismic(file, unit=stated)
        np.testing.assert_allclose(data.surveys[0].values * data.scale, TRUTH)
    else:
        with pytest.raises(InputError, match="would fit the unit"):
            seismic(file, unit=stated)


def test_differences_need_their_sign(seismic, saved):
    change = TRUTH - TRUTH.mean()
    with pytest.raises(InputError, match="sign: monitor_minus_base"):
        seismic(saved(change), DIFFERENCE)
    for sign, values in (("monitor_minus_base", change), ("base_minus_monitor", -change)):
        (survey,) = seismic(saved(values), DIFFERENCE, sign=sign).surveys
        np.testing.assert_array_equal(survey.values, change)
        assert survey.base == np.datetime64("2001-07-16")


@pytest.mark.parametrize(
    ("values", "survey", "settings", "cause"),
    [
        (TRUTH, {}, {"unit": None}, "needs its `unit`"),
        (TRUTH, {}, {"unit": "%"}, "has no unit %"),
        (TRUTH, {}, {"error": 50}, "not credible"),
        (TRUTH, DIFFERENCE, {}, "cannot be a change"),
        (TRUTH - 6e6, {}, {}, "have a `base`"),
        ((TRUTH - 6e6) / 1000, DIFFERENCE, {}, "cannot be a change"),
        (TRUTH - 6e6, DIFFERENCE, {"unit": "m/s*g/cc"}, "cannot be a change"),
        (TRUTH - TRUTH[0], DIFFERENCE, {"error": {"relative": 0.1}}, "survey of 2003-08-12 is 0"),
        (TRUTH * np.nan, {}, {}, "no defined value"),
        (TRUTH, {}, {"map_layers": [2, 4]}, "3 layers"),
    ],
)
def test_mistakes_are_refused(seismic, saved, values, survey, settings, cause):
    with pytest.raises(InputError, match=cause):
        seismic(saved(values), survey, sign="monitor_minus_base", **settings)


def test_mask_and_error_file(seismic, saved):
    kept = GRID.ijk[:, 0] >= 2
    survey = {"error_file": saved(np.where(GRID.ijk[:, 0] == 4, np.nan, TRUTH / 100), "error.npy")}
    data = seismic(saved(TRUTH), survey, mask=saved(kept, "mask.npy"))
    np.testing.assert_array_equal(data.points[ACTIVE], kept)
    np.testing.assert_array_equal(data.operator @ TRUTH, TRUTH[kept])
    known = np.isfinite(data.surveys[0].values)
    np.testing.assert_array_equal(known, GRID.ijk[kept, 0] < 4)
    np.testing.assert_array_equal(data.surveys[0].errors[known], TRUTH[kept][known] / 100)
    with pytest.raises(InputError, match="a mask holds 1"):
        seismic(saved(TRUTH), mask="values.npy")


def test_a_twin_gets_an_operator_and_errors_from_its_truth(seismic, reader):
    data = seismic(error={"relative": 0.01}, map_layers=[1, 2], vertical_resolution=10)
    assert data.surveys[0].values is None and data.operator.shape == (19, GRID.size)
    np.testing.assert_allclose(data.errors_for(0, data.operator @ TRUTH), data.operator @ TRUTH / 100)
    with pytest.raises(InputError, match=r"twin\.data"):
        reader("seismic", unit="kg/m2/s", surveys=[DIFFERENCE]).read(Model(GRID), False)


@pytest.mark.parametrize("surveys", [[DIFFERENCE] * 2, [{"date": "2001-01-01", "base": "2003-01-01"}], []])
def test_impossible_surveys(reader, surveys):
    with pytest.raises(ValidationError):
        reader("seismic", surveys=surveys)


def test_resolutions_are_in_the_unit_of_the_model(seismic):
    metric = seismic(vertical_resolution=15.24, lateral_resolution=91.44)
    field = seismic(
        vertical_resolution=50, lateral_resolution=300, grid=replace(GRID, metres_per_unit=0.3048)
    )
    np.testing.assert_allclose(metric.operator.toarray(), field.operator.toarray())
    np.testing.assert_allclose(metric.operator @ np.ones(GRID.size), 1)
    assert np.std(metric.operator @ TRUTH) < 0.9 * np.std(TRUTH)


def test_unchanged_surroundings_dilute_a_thin_reservoir(seismic):
    """A layer as thick as the resolution holds 76.1 % of the Gaussian."""
    settings = {"grid": Grid.regular((1, 1, 1), (50, 50, 10)), "vertical_resolution": 10}
    assert seismic(survey=DIFFERENCE, **settings).operator.sum() == pytest.approx(0.761, abs=1e-3)
    assert seismic(survey=DIFFERENCE, surroundings="alike", **settings).operator.sum() == pytest.approx(1)
    assert seismic(**settings).operator.sum() == pytest.approx(1)


def test_only_the_change_is_diluted_beside_absolute_surveys(seismic):
    grid, dates = Grid.regular((1, 1, 1), (50, 50, 10)), ["2001-07-16", "2003-08-12"]
    surveys = [{"date": dates[1]}, {"date": dates[0]}, DIFFERENCE]
    source = SeismicSet("s", seismic(grid=grid, vertical_resolution=10, surveys=surveys), grid, (False,) * 3)
    predicted = source.predict(np.array(dates, "datetime64[s]"), {"impedance": np.array([[6e6], [6.1e6]])})
    np.testing.assert_allclose(np.ravel(predicted), [6e6 + 76_100, 6e6, 76_100], atol=10)


def test_a_map_under_an_unknown_ending_is_told_the_known_ones(seismic, tmp_path):
    (tmp_path / "a.dat").write_text("@A, GRID, 1\n")
    with pytest.raises(InputError, match=r"read as GRDECL.*\.zmap"):
        seismic("a.dat", grid=BOX, map_layers=[1, 3])
