"""Traces by pylops, one column at a time, for tests to compare with."""

import numpy as np
from pylops.avo.avo import zoeppritz_pp
from pylops.utils.wavelets import ricker

from seismatch.api import Grid

SHALE = {"vp": 2700.0, "vs": 1250.0, "density": 2350.0}
CARBONATE = {"vp": 3400.0, "vs": 1800.0, "density": 2500.0}
COAL = {"vp": 2300.0, "vs": 1000.0, "density": 1800.0}
NAMES = ("vp", "vs", "density")
FINE = 2e-5


def sand(grid, rng):
    typical = {"vp": 2900.0, "vs": 1650.0, "density": 2150.0}
    return {name: value * rng.uniform(0.93, 1.07, grid.size) for name, value in typical.items()}


def without(grid, *cells):
    """Each cell is given as (k, j, i), where a slice stands for several."""
    active = grid.active.copy()
    for cell in cells:
        active[cell] = False
    return Grid(active, grid.centres[active.ravel()], grid.thickness[active.ravel()])


def column(grid, rock, j, i, above=SHALE, below=SHALE, inactive=SHALE):
    """The depth and the two-way time of each interface, and the rocks around them."""
    cells = np.flatnonzero((grid.ijk[:, :2] == (i, j)).all(axis=1))
    rocks, depths = [above], [grid.centres[cells[0], 2] - grid.thickness[cells[0]] / 2]
    for cell in cells:
        if (top := grid.centres[cell, 2] - grid.thickness[cell] / 2) > depths[-1] + 1e-6:
            rocks.append(inactive)
            depths.append(top)
        rocks.append({name: rock[name][cell] for name in NAMES})
        depths.append(top + grid.thickness[cell])
    times = np.append(0, np.cumsum(2 * np.diff(depths) / [each["vp"] for each in rocks[1:]]))
    return np.array(depths), times, [*rocks, below]


def trace(times, arrivals, rocks, angles, frequency):
    wavelet, axis, _ = ricker(FINE * np.arange(6001), frequency)
    total = np.zeros(np.shape(times))
    for arrival, upper, lower in zip(arrivals, rocks, rocks[1:], strict=False):
        sides = [float(each[name]) for each in (upper, lower) for name in NAMES]
        strength = zoeppritz_pp(*sides, np.array(angles, float)).real.mean()
        total += strength * np.interp(times - arrival, axis, wavelet, 0, 0)
    return total
