from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from pylops.avo.avo import zoeppritz_pp

import synthetic_traces as oracle
from seismatch import testing
from seismatch.api import Grid, GridColumns, InputError, SimulationError
from seismatch_plugins.maths import reflection
from seismatch_plugins.seismic_models import seismatch_seismic_models
from seismatch_plugins.seismic_models.wavelet_file import read_wavelet
from synthetic_traces import CARBONATE, COAL, SHALE

MODELS = seismatch_seismic_models()
Amplitude = MODELS["amplitude"]
BOX = Grid.regular((4, 3, 6), (50, 50, 7), top=2000)
GRID = oracle.without(BOX, np.s_[:, 0, 0], np.s_[2:4, 1, 1], np.s_[:2, 2, 3], np.s_[4:, 0, 2])
TIMES = np.arange(-0.07, 0.11, 0.0013)
ONE_CELL = Grid.regular((1, 1, 1), (50, 50, 12), top=2000)


def values(model, grid, rock, times=TIMES):
    return model.traces(grid, rock).at(np.tile(times, (len(GridColumns.of(grid).cells), 1)))


@pytest.mark.parametrize(
    "model",
    [
        Amplitude(above=SHALE, frequency=30, angles=[10, 25]),
        Amplitude(above=SHALE, frequency=30),
        MODELS["relative_impedance"](above=SHALE, band=(4, 8, 50, 70)),
        *(MODELS[name]() for name in ("time_shift", "relative_change", "shear_impedance", "vp_vs")),
    ],
    ids=lambda model: type(model).__name__,
)
def test_built_ins_conform(model):
    testing.check_seismic_model(model)


def test_reflectivity_agrees_with_pylops():
    rng, angles = np.random.default_rng(0), np.array([0.0, 10, 20, 30, 38])
    for _ in range(30):
        upper, lower = np.array([2900, 1500, 2250]) * rng.uniform(0.8, 1.2, (2, 3))
        ours = [reflection.zoeppritz(upper, lower, angle) for angle in np.radians(angles)]
        np.testing.assert_allclose(ours, zoeppritz_pp(*upper, *lower, angles), atol=1e-12)


def test_past_the_critical_angle_fluids_reflect_as_theory_says():
    """Between fluids R = (a − ib) / (a + ib), with a = ρ₂ cos θ / v₁ and b = ρ₁ √(p² − 1 / v₂²)."""
    angle = np.radians(55)
    a, b = 2400 * np.cos(angle) / 2000, 2000 * np.sqrt((np.sin(angle) / 2000) ** 2 - 1 / 3500**2)
    found = reflection.zoeppritz(np.array([2000, 1e-3, 2000]), np.array([3500, 1e-3, 2400]), angle)
    assert found == pytest.approx((a**2 - b**2) / (a**2 + b**2), abs=1e-5)


@pytest.mark.parametrize(("angles", "frequency"), [([0], 25), ([5, 15], 30), ([25, 30, 35], 55)])
def test_traces_agree_with_pylops_beside_inactive_cells(angles, frequency):
    rock = oracle.sand(GRID, np.random.default_rng(1))
    outer = {"above": SHALE, "below": CARBONATE, "inactive": COAL}
    ours = values(Amplitude(angles=angles, frequency=frequency, **outer), GRID, rock)
    theirs = [
        oracle.trace(TIMES, *oracle.column(GRID, rock, j, i, **outer)[1:], angles, frequency)
        for j, i in np.argwhere(GRID.active.any(axis=0))
    ]
    np.testing.assert_allclose(ours, theirs, atol=0.003 * np.abs(theirs).max())


def test_in_depth_a_cell_has_the_mean_of_its_own_times():
    rock = oracle.sand(GRID, np.random.default_rng(2))
    ours = GRID.box(Amplitude(above=SHALE, frequency=30).predict(GRID, rock, None))[[0, 1, 4, 5], 1, 1]
    _, times, rocks = oracle.column(GRID, rock, 1, 1)
    spans = [np.linspace(times[n], times[n + 1], 201)[1::2] for n in (0, 1, 3, 4)]
    np.testing.assert_allclose(ours, oracle.trace(spans, times, rocks, [0], 30).mean(axis=1), atol=2e-4)


@pytest.mark.parametrize("frequency", [20, 35])
def test_a_wedge_tunes_where_theory_says(frequency):
    """At √6 / 2πf of two-way time, to 1 + 2 exp(−3/2) times one reflection (Kallweit and Wood 1982)."""
    thickness, box = np.linspace(0.1, 60, 600), Grid.regular((600, 1, 1))
    wedge = Grid(box.active, np.column_stack([box.centres[:, :2], 2000 + thickness / 2]), thickness)
    rock = {"vp": np.full(600, 3000.0), "density": np.full(600, 2500.0)}
    peaks = values(Amplitude(above=SHALE, frequency=frequency), wedge, rock, np.arange(-0.02, 0.02, 1e-4))
    peaks, alone = peaks.max(axis=1), (3000 * 2500 - 2700 * 2350) / (3000 * 2500 + 2700 * 2350)
    assert thickness[peaks.argmax()] == pytest.approx(
        3000 / 2 * np.sqrt(6) / (2 * np.pi * frequency), rel=0.02
    )
    assert peaks.max() == pytest.approx(alone * (1 + 2 * np.exp(-1.5)), rel=0.003)
    # A bed far thinner than a sample still reflects in proportion to its thickness.
    assert peaks[1] / peaks[0] == pytest.approx(2, rel=0.02)


def test_relative_impedance_is_the_filtered_log():
    rock, band = oracle.sand(GRID, np.random.default_rng(3)), (4, 8, 50, 70)
    ours = values(MODELS["relative_impedance"](above=SHALE, band=band), GRID, rock)[4]
    _, arrivals, rocks = oracle.column(GRID, rock, 1, 1)
    axis = np.arange(-(2**17), 2**17) * 2e-5
    log = np.array([each["vp"] * each["density"] for each in rocks])[np.searchsorted(arrivals, axis)]
    passed = np.interp(np.fft.rfftfreq(len(axis), 2e-5), band, [0, 1, 1, 0])
    filtered = np.interp(TIMES, axis, np.fft.irfft(np.fft.rfft(log) * passed))
    np.testing.assert_allclose(ours, filtered, atol=0.01 * np.abs(filtered).max())


def test_time_shifts_match_their_closed_form():
    base = {"vp": np.full(GRID.size, 3000.0)}
    monitor = {"vp": 0.95 * base["vp"]}
    per_cell = 2 * 7 / 3000 * (1 / 0.95 - 1)
    counts = np.broadcast_to(GRID.active.sum(axis=0), GRID.active.shape)[GRID.active]
    np.testing.assert_allclose(MODELS["time_shift"]().predict(GRID, monitor, base), per_cell * counts)
    part = GRID.box(MODELS["time_shift"](layers=(2, 3)).predict(GRID, monitor, base))
    np.testing.assert_allclose(part[0, 1, :3], per_cell * np.array([2, 1, 2]))


def write_wavelet(path, interval, form="{:g} {:.6f}", factor=1.0, start=None, header="Time Amplitude\n"):
    times = np.arange(-80, 80.1, interval)
    amplitudes = reflection.ricker(30).at(times / 1000)
    times = (times if start is None else times - times[0] + start) * factor
    path.write_text(header + "\n".join(form.format(*row) for row in zip(times, amplitudes, strict=True)))
    return path


@pytest.mark.parametrize(
    ("written", "settings"),
    [
        ({"interval": 4}, {}),
        ({"interval": 0.5, "form": "{:g},{:.6f}"}, {}),
        (
            {"interval": 2, "factor": 1e-3, "form": "{:g}\t{:.5e}\r\n", "header": "\ufeffSAMPLE-RATE 2\n\n"},
            {},
        ),
        ({"interval": 4, "start": 0}, {"wavelet_zero": 80}),
        ({"interval": 2, "form": "{1:.6f}"}, {"wavelet_interval": 2, "wavelet_zero": 80}),
    ],
)
def test_a_wavelet_at_any_sampling_gives_the_same_traces(tmp_path, written, settings):
    rock, path = oracle.sand(GRID, np.random.default_rng(4)), write_wavelet(tmp_path / "w.txt", **written)
    expected = values(Amplitude(above=SHALE, frequency=30), GRID, rock)
    found = values(Amplitude(above=SHALE, wavelet=path, **settings), GRID, rock)
    np.testing.assert_allclose(found, expected, atol=0.004 * np.abs(expected).max())


@pytest.mark.parametrize("form", ["{:.1f};{:.6f}", "{:g}\t{:.6f}", '"{:.1f}"|"{:.6f}"'])
def test_a_wavelet_with_decimal_commas(tmp_path, form):
    path, rock = write_wavelet(tmp_path / "w.csv", 2, form), oracle.sand(ONE_CELL, np.random.default_rng(4))
    path.write_text(path.read_text().replace(".", ",").replace("|", ","))
    expected = values(Amplitude(above=SHALE, frequency=30), ONE_CELL, rock)
    found = values(Amplitude(above=SHALE, wavelet=path), ONE_CELL, rock)
    np.testing.assert_allclose(found, expected, atol=0.004 * np.abs(expected).max())


def test_a_delayed_wavelet_delays_the_trace(tmp_path):
    rock, path = (
        oracle.sand(ONE_CELL, np.random.default_rng(5)),
        write_wavelet(tmp_path / "w.txt", 2, start=-70),
    )
    expected = values(Amplitude(above=SHALE, frequency=30), ONE_CELL, rock, TIMES - 0.01)
    found = values(Amplitude(above=SHALE, wavelet=path), ONE_CELL, rock)
    np.testing.assert_allclose(found, expected, atol=0.004 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("written", "settings", "message"),
    [
        ({"form": "{1:.6f}"}, {}, "no times: set `wavelet_interval`"),
        ({"start": 0}, {}, "`wavelet_zero: 80` if it is zero-phase"),
        ({}, {"wavelet_interval": 4}, "has steps of 2 ms"),
        ({"factor": 1000}, {}, "not seismic"),
        ({"form": "{1:.6f} {0:g}"}, {}, "must rise in even steps"),
        ({"form": "1 {:g} {:.6f}"}, {}, "w.txt:2 must hold a time and an amplitude"),
        ({"header": "0 0\n-82 n/a\n"}, {}, "w.txt:2 lies among the samples"),
        ({"form": "{:g} 0"}, {}, "all 0"),
        ({}, {"frequency": 30}, "either"),
        ({"interval": 16}, {}, "steps of 16 ms are too coarse"),
        ({"start": 0}, {"wavelet_zero": 0}, "peaks at 80 ms, which is too far"),
        ({}, {"angles": [0.1, 0.3]}, "in radians"),
    ],
)
def test_a_doubtful_wavelet_is_refused(tmp_path, written, settings, message):
    with pytest.raises(ValidationError, match=message):
        Amplitude(
            above=SHALE, wavelet=write_wavelet(tmp_path / "w.txt", **{"interval": 2} | written), **settings
        )


def test_impossible_rock_and_grids_are_refused():
    with pytest.raises(ValidationError, match="density"):
        Amplitude(above=SHALE | {"density": 2.35}, frequency=30)
    model, rock = Amplitude(above=SHALE, frequency=30), oracle.sand(GRID, np.random.default_rng(6))
    with pytest.raises(SimulationError, match="vp is not above 0"):
        model.traces(GRID, rock | {"vp": -rock["vp"]})
    with pytest.raises(InputError, match="from the top down"):
        model.check(replace(GRID, centres=GRID.centres * (1, 1, -1)), False)


@pytest.mark.parametrize("degrees, sign", [(0, 1), (180, -1), (45, 1), (225, -1), (90, 1), (270, 1)])
def test_a_wavelet_in_the_datas_polarity_does_not_reverse_it_again(tmp_path, degrees, sign):
    from scipy.signal import hilbert

    times = np.arange(-200, 201, 2.0)
    rotated = np.real(hilbert(reflection.ricker(30).at(times / 1000)) * np.exp(1j * np.radians(degrees)))
    np.savetxt(path := tmp_path / "w.txt", np.column_stack([times, rotated]))
    found = read_wavelet(path, None, None).at(times / 1000)
    np.testing.assert_allclose(found, sign * rotated, atol=1e-9)


@pytest.mark.parametrize("header", ["-80\n2\n81\n", "0\n2\n81\n", "81\n"])
def test_numbers_in_a_header_are_not_taken_for_amplitudes(tmp_path, header):
    path = write_wavelet(tmp_path / "w.txt", 2, "{1:.6f}", header=header)
    with pytest.raises(ValidationError, match="first numbers are a header"):
        Amplitude(above=SHALE, wavelet=path, wavelet_interval=2, wavelet_zero=80)
