"""Writes this case's synthetic grid, horizons, well data, cubes and time shifts into the folder data.

    pip install pylops
    python make_data.py [SEED]

The true reservoir is a draw from the case's prior, run on Flow. The traces come from pylops, and not from
seismatch. truth.npz keeps the truth, which no study reads.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import xtgeo
import yaml
from pylops.avo.avo import approx_zoeppritz_pp
from pylops.utils.wavelets import ricker
from scipy.ndimage import convolve1d, gaussian_filter

import seismatch

HERE = Path(__file__).parent
CELLS, LAYERS, WIDTH, THICKNESS = 14, 2, 50.0, 10.0
ORIGIN, ANGLE = np.array([462_000.0, 5_931_000.0]), np.radians(30)
AXES = np.array([[np.cos(ANGLE), np.sin(ANGLE)], [-np.sin(ANGLE), np.cos(ANGLE)]])
YEARS = (2020, 2021, 2022, 2023)
SHALE = {"vp": 2750.0, "vs": 1300.0, "density": 2350.0}
STACKS = {"near": ([5.0, 10.0, 15.0], 3.1e4), "far": ([25.0, 30.0, 35.0], 2.2e4)}  # Angles, and the scale.
FREQUENCY, TIMES = 26.0, np.arange(1520.0, 1800.0, 4.0)
NOISE = 0.006  # In a difference, in units of reflectivity.
SHIFT_NOISE = 0.12  # In ms.
# The survey's bins run north and east, across the grid's own axes.
BINS = {"ncol": 55, "nrow": 55, "xinc": 20.0, "yinc": 20.0, "xori": ORIGIN[0] - 410, "yori": ORIGIN[1] - 60}


def top_depth(x, y):
    """In metres, at positions along the grid's own axes."""
    return 2000 + 6e-5 * ((x - 300) ** 2 + (y - 400) ** 2)


def write_grid(path):
    edges = WIDTH * np.arange(CELLS + 1)
    pillars = [(x, y, depth) for y in edges for x in edges for depth in (1900, 2200)]
    corners = np.repeat(edges, 2)[1:-1]
    faces = THICKNESS * np.repeat(np.arange(LAYERS + 1), 2)[1:-1]
    keywords = {
        "MAPAXES": [ORIGIN + 1000 * AXES[1], ORIGIN, ORIGIN + 1000 * AXES[0]],
        "COORD": pillars,
        "ZCORN": faces[:, None, None] + top_depth(corners, corners[:, None]),
    }
    with path.open("w") as file:
        for name, values in keywords.items():
            file.write(name + "\n")
            np.savetxt(file, np.reshape(values, (-1, 2)), "%.3f")
            file.write("/\n")


def true_reservoir(case_folder, seed):
    """The well data, and the true cell properties of shape (..., layers, columns), from a tiny twin."""
    surveys = [{"date": f"{year}-01-01"} for year in YEARS]
    exact = {"use": "seismic", "error": 1e-6, "surveys": surveys, "withhold": "all"}
    states = {name: exact | {"attribute": name} for name in (*SHALE, "water_saturation")}
    wells = {"use": "planned", "keys": ["WOPR:P*", "WWPR:P*", "WBHP:I"]}
    wells |= {"error": {"relative": 0.08, "floor": 5}, "errors": {"WBHP": 4}}
    case = {
        "seed": 1000 + seed,
        "ensemble_size": 2,
        "simulator": {"use": "flow", "deck": str(case_folder / "FIELD.DATA")},
        "parameters": yaml.safe_load((HERE / "case.yaml").read_text())["parameters"],
        "observations": {"wells": wells, **states},
        "twin": {"data": ["wells", *states], "rock_physics": "soft_sand"},
        "rock_physics": "soft_sand",
        "updater": {"use": "es_mda", "steps": 1},
    }
    with tempfile.TemporaryDirectory() as scratch:
        study = seismatch.run(case, scratch, report=False, reduction="none", localization="none")
        true = {name: study.survey_data(name).observed.reshape(len(YEARS), LAYERS, -1) for name in states}
        return study.well_data("wells"), true | {name: study.truth(name) for name in ("PORO", "PERMX")}


def write_wells(path, wells):
    rows = zip(wells.keys, wells.times.astype("datetime64[D]"), wells.observed, wells.error, strict=True)
    path.write_text("key,date,value,error\n" + "".join("{},{},{:.2f},{:.2f}\n".format(*row) for row in rows))


def bins_on_the_grid():
    """Each bin's two-way time to the reservoir's top, its column, and whether it lies over the grid."""
    positions = np.stack([np.asarray(axis) for axis in xtgeo.RegularSurface(**BINS).get_xy_values()], axis=-1)
    local = (positions - ORIGIN) @ AXES.T
    i, j = np.moveaxis(np.clip(local // WIDTH, 0, CELLS - 1).astype(int), -1, 0)
    top = 2000 * top_depth(local[..., 0], local[..., 1]) / (2380 + 0.02 * local[..., 0])
    return top, j * CELLS + i, ((local > 0) & (local < CELLS * WIDTH)).all(axis=-1)


def arrivals(true, survey):
    """Of each interface, in ms after the reservoir's top: (layers + 1, columns)."""
    return np.pad(np.cumsum(2000 * THICKNESS / true["vp"][survey], axis=0), ((1, 0), (0, 0)))


def stack(true, survey, angles, top, column):
    """(bins, bins, samples), in units of reflectivity."""
    wavelet, lags, _ = ricker(1e-4 * np.arange(1001), FREQUENCY)
    layers = [np.pad(true[name][survey], ((1, 1), (0, 0)), constant_values=SHALE[name]) for name in SHALE]
    traces = np.zeros((*top.shape, len(TIMES)))
    for interface, arrival in enumerate(arrivals(true, survey)):
        sides = [values[interface + side] for side in (0, 1) for values in layers]
        strength = approx_zoeppritz_pp(*sides, np.array(angles)).mean(axis=0)
        delays = TIMES - (top + arrival[column])[..., None]
        traces += strength[column][..., None] * np.interp(delays, 1000 * lags, wavelet, 0, 0)
    return traces


def survey_noise(rng, shape):
    """With the wavelet's spectrum, and correlated over about 100 m."""
    wavelet = ricker(0.004 * np.arange(15), FREQUENCY)[0]
    noise = gaussian_filter(
        convolve1d(rng.standard_normal(shape), wavelet, mode="wrap"), (2, 2, 0), mode="wrap"
    )
    return NOISE / np.sqrt(2) * noise / noise.std()


def write_seismic(folder, true, rng):
    top, column, inside = bins_on_the_grid()
    xtgeo.RegularSurface(**BINS, values=top).to_file(folder / "top_time.gri")
    xtgeo.RegularSurface(**BINS, values=top + arrivals(true, 0)[-1][column]).to_file(folder / "base_time.gri")
    for name, (angles, scale) in STACKS.items():
        cubes = [inside[..., None] * stack(true, survey, angles, top, column) for survey in range(len(YEARS))]
        base, *monitors = (scale * (cube + survey_noise(rng, cube.shape)) for cube in cubes)
        for year, monitor in zip(YEARS[1:], monitors, strict=True):
            axis = {"nlay": len(TIMES), "zori": TIMES[0], "zinc": 4.0}
            cube = xtgeo.Cube(**BINS, **axis, values=(monitor - base).astype(np.float32))
            cube.to_file(folder / f"{name}_{year}.segy")


def write_time_shifts(path, true, rng):
    noise = gaussian_filter(rng.standard_normal((CELLS, CELLS)), 0.8, mode="wrap").ravel()
    shifts = arrivals(true, 2)[-1] - arrivals(true, 0)[-1] + SHIFT_NOISE * noise / noise.std()
    centres = ORIGIN + WIDTH * (np.argwhere(np.ones((CELLS, CELLS)))[:, ::-1] + 0.5) @ AXES
    table = np.column_stack([centres, shifts, np.full(len(shifts), SHIFT_NOISE)])
    np.savetxt(path, table, "%.4f", ",", header="X_UTME,Y_UTMN,OBS,OBS_ERROR", comments="")


def make_data(case_folder, seed=1):
    folder, rng = case_folder / "data", np.random.default_rng(seed)
    folder.mkdir(exist_ok=True)
    write_grid(folder / "grid.inc")
    wells, true = true_reservoir(case_folder.absolute(), seed)
    write_wells(folder / "wells.csv", wells)
    write_seismic(folder, true, rng)
    write_time_shifts(folder / "time_shift_2022.csv", true, rng)
    np.savez(folder / "truth.npz", **true)


if __name__ == "__main__":
    make_data(HERE, *map(int, sys.argv[1:2]))
