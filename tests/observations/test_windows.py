"""Cubes made by pylops from known rock must equal what a data set predicts from that rock."""

from contextlib import nullcontext
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import xtgeo
from pydantic import ValidationError

import synthetic_traces as oracle
from seismatch.api import Grid, InputError, Model
from seismatch.data.reading import read_data_set
from seismatch.data.sets import SeismicSet
from seismatch.data.surveys import ReducedSurveys
from seismatch.forward.scales import PriorStrength
from seismatch_plugins.maths.reflection import ricker
from seismatch_plugins.reductions import Decorrelate, NoReduction
from seismatch_plugins.seismic_models.traces import Amplitude
from synthetic_traces import SHALE

NX, NY, TURN = 5, 4, 30
LATTICE = {"ncol": NX, "nrow": NY, "xinc": 50, "yinc": 50, "xori": 4.6e5, "yori": 5.9e6, "rotation": TURN}
X, Y = (np.asarray(axis).T for axis in xtgeo.RegularSurface(**LATTICE).get_xy_values())
TOP = 2000 + 9.0 * np.arange(NX) + 4.0 * np.arange(NY)[:, None]
TOP_TIME = 1700 + 0.83 * (TOP - 2000)
BOX = Grid.regular((NX, NY, 4), (50, 50, 9))
CENTRES = np.column_stack(
    [np.tile(X.ravel(), 4), np.tile(Y.ravel(), 4), BOX.centres[:, 2] + np.tile(TOP.ravel(), 4)]
)
GRID = oracle.without(replace(BOX, centres=CENTRES), np.s_[1, 1, 1])
BASE = oracle.sand(GRID, np.random.default_rng(0))
MONITOR = {
    name: values * np.random.default_rng(1).uniform(0.9, 1, GRID.size) for name, values in BASE.items()
}
DATES = np.array(["2001-01-01", "2003-01-01"], "datetime64[s]")
ROCKS = {name: np.array([BASE[name], MONITOR[name]]) for name in BASE}
MODEL = Amplitude(above=SHALE, frequency=30, angles=[20])
AXES = {"time": 1500 + 4.0 * np.arange(90), "depth": 1900 + 4.0 * np.arange(70)}
AROUND = {"top": {"shift": -16}, "base": {"shift": 48}}


@cache
def cube(survey, domain="time", aligned=False):
    """(ny, nx, samples)."""
    values = np.empty((NY, NX, len(AXES[domain])))
    for j, i in np.ndindex(NY, NX):
        depths, arrivals, rocks = oracle.column(GRID, (BASE, MONITOR)[survey], j, i)
        known, reference = depths, oracle.column(GRID, BASE, j, i)[1]
        if domain == "time":
            known = TOP_TIME[j, i] + 1000 * (reference if aligned else arrivals)
        reach = 1000 if domain == "time" else SHALE["vp"] / 2
        known = [known[0] - reach, *known, known[-1] + reach]
        times = np.interp(AXES[domain], known, [-1, *arrivals, arrivals[-1] + 1])
        values[j, i] = oracle.trace(times, arrivals, rocks, [20], 30)
    return values


@pytest.fixture
def files(tmp_path):
    class Files:
        def cube(self, values, name="cube.segy", domain="time", **lattice):
            axis, values = AXES[domain], values.transpose(1, 0, 2).astype(np.float32)
            shape = LATTICE | lattice | {"nlay": len(axis), "zori": axis[0], "zinc": 4}
            xtgeo.Cube(**shape, values=values).to_file(tmp_path / name)
            return name

        def map(self, values, name):
            xtgeo.RegularSurface(**LATTICE, values=np.array(values).T).to_file(tmp_path / name)
            return name

    Files().map(TOP_TIME, "top.gri")
    return Files()


@pytest.fixture
def surveyed(reader, files):
    """The data set, and what it predicts from the true rock."""

    def read(values, window=AROUND, survey=None, domain="time", grid=GRID, model=MODEL, **settings):
        file = values if isinstance(values, str) else files.cube(values, domain=domain)
        stated = {"tie": {"horizon": "top.gri"}} if domain == "time" else {"depth_unit": "m"}
        stated |= {"attribute": "amplitude", "window": window, "scale": 1}
        stated["error"] = None if "quiet_shift" in (window or {}) else 1
        stated |= {"polarity": "increase_is_peak", "sign": "monitor_minus_base"}
        stated["surveys"] = [{"date": "2003-01-01", "base": "2001-01-01", "file": file} | (survey or {})]
        found = read_data_set("a", reader("seismic", **stated | settings), Model(grid), False, None, model)[0]
        return found.data, found.predict(DATES, ROCKS)[0] if grid is GRID else None

    return read


def assert_alike(data, predicted, share=0.02):
    observed = data.surveys[0].values
    assert np.isfinite(observed).all()
    np.testing.assert_allclose(predicted, observed, atol=share * np.abs(observed).max())


def test_the_samples_of_a_cube_in_time(surveyed):
    data, predicted = surveyed(cube(1) - cube(0))
    assert data.points.shape == (9, NY, NX) and data.points.all()
    np.testing.assert_allclose(
        data.sampling.levels, (TOP_TIME + np.arange(-16, 49, 8)[:, None, None]).ravel(), atol=0.1
    )
    assert_alike(data, predicted)
    assert_alike(*surveyed(cube(1), survey={"base": None}))


@pytest.mark.parametrize("statistic", ["mean", "rms", "min", "max"])
@pytest.mark.parametrize("domain", ["time", "depth"])
def test_statistics_of_a_difference_and_differences_of_a_statistic(surveyed, files, statistic, domain):
    edges = {"top": {"shift": -12}, "base": {"horizon": files.map(TOP_TIME + 10 + X % 7, "base.gri")}}
    if domain == "depth":
        edges = {"top": {"horizon": files.map(-TOP, "depth.gri"), "shift": -15}, "base": {"layer": 2}}
    window, base, monitor = edges | {"statistic": statistic}, cube(0, domain), cube(1, domain)
    of_difference = surveyed(monitor - base, window | {"of": "difference"}, domain=domain)
    pair = {"base_file": files.cube(base, "base.segy", domain)}
    of_each = surveyed(monitor, window | {"of": "each_survey"}, pair, domain)
    for data, predicted in (of_difference, of_each):
        assert data.points.shape == (1, NY, NX)
        assert_alike(data, predicted, 0.03)
    assert np.allclose(of_difference[1], of_each[1]) == (statistic == "mean")


def test_the_statistics_are_what_they_are_called(surveyed):
    ramp = np.broadcast_to(AXES["time"] - TOP_TIME[..., None], cube(0).shape)
    expected = {"mean": 16, "rms": np.sqrt((48**3 + 16**3) / 3 / 64), "min": -16, "max": 48}
    for statistic, value in expected.items():
        data, _ = surveyed(ramp, AROUND | {"statistic": statistic}, {"base": None})
        np.testing.assert_allclose(data.surveys[0].values, value, atol=0.9)


@pytest.mark.parametrize("statistic", [None, "mean", "max"])
def test_polarity_sign_and_scale(surveyed, statistic):
    window, change = AROUND | {"statistic": statistic, "of": "difference"}, cube(1) - cube(0)
    if statistic == "mean":
        window["base"] = {"shift": 4}
    assert_alike(*surveyed(-700 * change, window, polarity="increase_is_trough", scale=700))
    assert_alike(*surveyed(-change, window, sign="base_minus_monitor"))


def test_monitors_that_were_aligned_with_the_base(surveyed):
    change = cube(1, aligned=True) - cube(0)
    assert_alike(*surveyed(change, time_shifts="removed"))
    with pytest.raises(AssertionError):
        assert_alike(*surveyed(change))


def test_a_tie_at_a_deeper_layer_or_a_horizon_in_depth(surveyed, files):
    change = cube(1) - cube(0)
    third = [[1000 * oracle.column(GRID, BASE, j, i)[1][2] for i in range(NX)] for j in range(NY)]
    assert_alike(*surveyed(change, tie={"horizon": files.map(TOP_TIME + third, "third.gri"), "layer": 3}))
    shallower = {"horizon": files.map(TOP_TIME - 20, "t.gri"), "depth": files.map(TOP - 27, "z.gri")}
    assert_alike(*surveyed(change, tie=shallower))


def test_columns_whose_tie_layer_is_inactive_are_masked(surveyed):
    eroded = oracle.without(replace(BOX, centres=CENTRES), np.s_[0, 0, :2])
    data, _ = surveyed(cube(1) - cube(0), grid=eroded)
    assert not data.points[:, 0, :2].any() and "2 of 20 columns have no window" in data.set_aside[0].message
    assert surveyed(cube(1) - cube(0), grid=eroded, tie={"horizon": "top.gri", "layer": "top"})[
        0
    ].points.all()


def test_a_delivered_map_between_layers_needs_no_tie(surveyed, files):
    expected = np.empty((NY, NX))
    for j, i in np.ndindex(NY, NX):
        columns = [oracle.column(GRID, rock, j, i)[1:] for rock in (BASE, MONITOR)]
        times = np.linspace(-0.01, columns[0][0][-1] + 0.005, 400)
        base, monitor = (oracle.trace(times, *each, [20], 30) for each in columns)
        expected[j, i] = np.sqrt(np.mean((monitor - base) ** 2))
    window = {"top": {"layer": 1, "shift": -10}, "base": {"layer": 4, "shift": 5}}
    window |= {"statistic": "rms", "of": "difference"}
    stated = {"tie": None, "time_unit": "ms", "sign": None, "polarity": None}
    assert_alike(*surveyed(files.map(expected, "rms.gri"), window, **stated))


def test_a_cube_in_depth_needs_no_window(surveyed):
    assert_alike(*surveyed(cube(1, "depth") - cube(0, "depth"), None, domain="depth"), 0.08)


def test_a_quiet_window_gives_the_noise_and_what_it_adds_to_an_rms(surveyed):
    from scipy.ndimage import gaussian_filter1d

    change = cube(1) - cube(0)
    rms, found, misses = AROUND | {"statistic": "rms", "of": "difference"}, [], []
    for seed in range(8):
        noise = gaussian_filter1d(np.random.default_rng(seed).standard_normal(change.shape), 1.0)
        noisy = change + 0.04 * noise / noise.std()
        found.append(surveyed(noisy, AROUND | {"quiet_shift": -150})[0].surveys[0].errors[0])
        data, predicted = surveyed(noisy, rms | {"quiet_shift": -150})
        misses.append((predicted - data.surveys[0].values) / data.surveys[0].errors)
    assert np.mean(found) == pytest.approx(0.04, rel=0.07)
    assert abs(np.mean(misses)) < 0.3 and 0.75 < np.std(misses) < 1.25
    assert np.mean((surveyed(noisy, rms)[1] - data.surveys[0].values) / data.surveys[0].errors) < -1


@pytest.mark.parametrize("known", [{"quiet_shift": -150}, {}], ids=["quiet", "stated"])
def test_finer_samples_of_a_band_limited_cube_hold_no_more_information(surveyed, known):
    from scipy.ndimage import convolve1d

    change, wavelet = cube(1) - cube(0), ricker(30).at(0.004 * np.arange(-12, 13))
    noise = convolve1d(np.random.default_rng(0).standard_normal(change.shape), wavelet, mode="wrap")
    found = {Decorrelate: [], NoReduction: []}
    for step in (8, 2):
        data, predicted = surveyed(change + noise / noise.std(), AROUND | known | {"step": step})
        for kind, squares in found.items():
            surveys = ReducedSurveys(SeismicSet("a", data, GRID, (False,)), kind())
            squares.append(np.sum((surveys.misfit([predicted])[0] - surveys.misfit([0 * predicted])[0]) ** 2))
    assert found[Decorrelate][1] == pytest.approx(found[Decorrelate][0], rel=0.25)
    assert found[NoReduction][1] > 3 * found[NoReduction][0]


@pytest.mark.parametrize(
    ("horizon", "message"),
    [
        (TOP + 3, "seems to be in depth, in m"),
        (-TOP, "seems to be in depth, in m"),
        (TOP / 0.3048, "seems to be in depth, in ft"),
        (TOP_TIME / 1000, "must be in two-way time, in ms"),
        (TOP_TIME / 2, "the cube spans 1500 to 1856 ms, and the window 834 to"),
    ],
)
def test_a_tie_in_the_wrong_domain(surveyed, files, horizon, message):
    with pytest.raises(InputError, match=message):
        surveyed(cube(0), tie={"horizon": files.map(horizon, "wrong.gri")})


def test_a_window_in_the_wrong_domain(surveyed, files):
    in_depth = {"horizon": files.map(TOP + 36, "depth.gri")}
    with pytest.raises(InputError, match=r"depth.gri: this horizon seems to be in depth"):
        surveyed(cube(0), AROUND | {"base": in_depth})
    in_time = {"top": {"horizon": "top.gri"}, "base": {"horizon": "top.gri", "shift": 30}}
    with pytest.raises(InputError, match="must be in depth, in m, and not in time"):
        surveyed(cube(0, "depth"), in_time, domain="depth")
    with pytest.raises(InputError, match="Both must be in time"):
        surveyed(files.cube(cube(0, "depth"), domain="depth"))
    same = {"horizon": files.map(TOP, "same.gri")}
    assert surveyed(files.cube(cube(0, "depth"), domain="depth"), tie=same, check_horizons=False)[
        0
    ].points.all()


def test_a_cube_that_misses_the_model(surveyed, files):
    with pytest.raises(InputError, match=r"far.segy: .* lies outside the grid: it spans x 469"):
        surveyed(files.cube(cube(0), "far.segy", xori=4.7e5))


@pytest.mark.parametrize(
    ("window", "settings", "message"),
    [
        (AROUND | {"statistic": "rms"}, {}, "`of: difference` for the rms of the difference"),
        (AROUND | {"statistic": "rms", "of": "each_survey"}, {}, "add `base_file`"),
        (AROUND | {"base": {"layer": 2}}, {}, "does not show where a layer lies"),
        (AROUND | {"base": {"shift": -30}}, {}, "its base lies above its top"),
        (AROUND | {"quiet_shift": -20}, {}, "overlaps the window"),
        (AROUND | {"quiet_shift": -900}, {}, "lies outside the cube"),
        ({"top": {"shift": -0.016}, "base": {"shift": 0.048}}, {}, "seem to be in seconds"),
        ({"top": {}, "base": {}}, {}, "For a slice"),
        (AROUND, {"polarity": None}, "increase_is_peak"),
        (AROUND, {"tie": None, "time_unit": "ms"}, "needs a `tie`"),
        (AROUND, {"tie": None}, "say what the window's horizons and shifts are in"),
        (AROUND, {"depth_unit": "m"}, "either in depth"),
        (None, {}, "need a `window`"),
        (None, {"tie": None}, "A cube in time needs a `tie` and a `window`"),
    ],
)
def test_what_is_left_open_is_refused(surveyed, window, settings, message):
    with pytest.raises((InputError, ValidationError), match=message):
        surveyed(cube(1) - cube(0), window, **settings)


def test_a_cube_in_depth_may_keep_its_time_shifts(surveyed):
    """As when every survey is converted to depth with the base's velocities."""
    change = np.empty_like(cube(0, "depth"))
    for j, i in np.ndindex(NY, NX):
        depths, arrivals, _ = oracle.column(GRID, BASE, j, i)
        reach = SHALE["vp"] / 2
        known = [depths[0] - reach, *depths, depths[-1] + reach]
        times = np.interp(AXES["depth"], known, [-1, *arrivals, arrivals[-1] + 1])
        base, monitor = (
            oracle.trace(times, *oracle.column(GRID, r, j, i)[1:], [20], 30) for r in (BASE, MONITOR)
        )
        change[j, i] = monitor - base
    window = {"top": {"layer": 1, "shift": -20}, "base": {"layer": 4, "shift": 40}}
    assert_alike(*surveyed(change, window, domain="depth", time_shifts="kept"))
    with pytest.raises(AssertionError):
        assert_alike(*surveyed(change, window, domain="depth"))


@pytest.mark.parametrize("statistic", [None, "rms"])
def test_smoothing_draws_on_what_lies_beyond_the_mask_and_a_neighbours_window(surveyed, files, statistic):
    change, kept = cube(1) - cube(0), np.arange(NX) < np.full((NY, 1), 3)
    window = AROUND | {"statistic": statistic, "of": "difference"}
    whole, expected = surveyed(change, window, lateral_resolution=120)
    if statistic is None:
        window["base"] = {"horizon": files.map(TOP_TIME + 21 + 8 * (np.arange(NX) % 3), "base.gri")}
    part, found = surveyed(change, window, lateral_resolution=120, mask=files.map(kept * 1.0, "mask.gri"))
    levels = len(part.points)
    assert not part.points[:, ~kept].any()
    np.testing.assert_allclose(found, expected.reshape(whole.points.shape)[:levels][part.points], atol=1e-4)


def test_a_muted_part_of_the_quiet_window_is_no_sign_of_less_noise(surveyed):
    noisy = cube(1) - cube(0) + 0.04 * np.random.default_rng(0).standard_normal(cube(0).shape)
    window = AROUND | {"quiet_shift": -150, "step": 4}
    muted = np.where(AXES["time"] < 1590, 0, noisy)
    whole, cut = (surveyed(values, window)[0].surveys[0].errors[0] for values in (noisy, muted))
    assert cut == pytest.approx(whole, rel=0.12)


@pytest.mark.parametrize("unit", ["ms", "m"])
def test_a_horizon_in_a_table_must_have_the_windows_unit(surveyed, tmp_path, unit):
    rows = np.column_stack([X.ravel(), Y.ravel(), TOP_TIME.ravel()])
    np.savetxt(tmp_path / "top.csv", rows, "%.2f", ",", header=f"x,y,value ({unit})", comments="")
    with pytest.raises(InputError, match="this table is in m,") if unit == "m" else nullcontext():
        assert_alike(*surveyed(cube(1) - cube(0), tie={"horizon": "top.csv"}))


def test_a_horizon_in_a_table_may_be_headed_as_its_domain(surveyed, tmp_path):
    def tied_by(heading):
        rows = np.column_stack([X.ravel(), Y.ravel(), TOP_TIME.ravel()])
        np.savetxt(tmp_path / "top.csv", rows, "%.2f", ",", header=f"X,Y,{heading}", comments="")
        return surveyed(cube(1) - cube(0), tie={"horizon": "top.csv"})

    assert_alike(*tied_by("Z"))
    assert_alike(*tied_by("TWT (ms)"))
    with pytest.raises(InputError, match="found no column value"):
        tied_by("Depth")


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("interval", [1, 2, 4])
def test_a_wavelet_read_at_a_wrong_interval_is_refused(surveyed, tmp_path, interval, noise):
    np.savetxt(tmp_path / "w.txt", ricker(30).at(np.arange(-80, 81, 2) / 1000))
    wavelet = {"wavelet": tmp_path / "w.txt", "wavelet_interval": interval, "wavelet_zero": 40 * interval}
    model, change = Amplitude(above=SHALE, angles=[20], **wavelet), cube(1) - cube(0)
    change = change + noise * np.abs(change).max() * np.random.default_rng(0).normal(size=change.shape) / 2
    with nullcontext() if interval == 2 else pytest.raises(InputError, match="Hz, and the wavelet at"):
        surveyed(change, model=model)
    assert surveyed(change, model=model, check_wavelet=False)[0].points.all()


@pytest.mark.parametrize("of", ["difference", "each_survey"])
@pytest.mark.parametrize("sign", ["monitor_minus_base", "base_minus_monitor"])
def test_the_polarity_behind_an_extreme_is_checked_on_the_samples(surveyed, files, of, sign):
    def check(factor, polarity):
        window, values = AROUND | {"statistic": "min", "of": of}, factor * (cube(1) - cube(0))
        survey = {"base_file": files.cube(factor * cube(0), "base.segy")} if of == "each_survey" else {}
        values = factor * cube(1) if survey else values if sign == "monitor_minus_base" else -values
        data, _ = surveyed(values, window, survey, polarity=polarity, sign=sign)
        strength = PriorStrength(ReducedSurveys(SeismicSet("a", data, GRID, (False,)), NoReduction()))
        for _ in range(2):
            strength.add(DATES, ROCKS)
        strength.check_polarity()

    for factor, polarity in ((1, "increase_is_peak"), (-1, "increase_is_trough")):
        check(factor, polarity)
        with pytest.raises(InputError, match=r"correlation of -1\.00"):
            check(-factor, polarity)
