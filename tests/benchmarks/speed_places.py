"""Times distance localization and correlated errors at Norne's size, on a synthetic box of cells."""

import time
import tracemalloc

import numpy as np

from seismatch.api import DataPoints, Ensemble, Gain, Geometry, Grid, Locations
from seismatch_plugins.error_correlations import Exponential, Gaussian
from seismatch_plugins.localization import Distance

MEMBERS, DATA = 100, 20_000


def report(label, work):
    started = time.process_time()
    work()
    seconds = time.process_time() - started
    tracemalloc.start()
    work()
    print(f"{label}: {seconds:.2f} s of one core, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()


def main():
    rng, grid = np.random.default_rng(0), Grid.regular((26, 79, 22), (90.0, 100.0, 8.0))
    data = Locations.at(rng.choice(grid.centres, DATA), rng.uniform(0, (100, 100, 8), (DATA, 3)))
    field, misfit = (
        rng.standard_normal((MEMBERS, grid.size), np.float32),
        rng.standard_normal((MEMBERS, DATA)),
    )
    prior = Ensemble(
        tuple(range(MEMBERS)), {"F": field}, misfit, Geometry(grid, {"F": np.arange(grid.size)}, data)
    )
    gain = Gain(rng.standard_normal((MEMBERS, 99)), rng.standard_normal((DATA, 99)), misfit)
    for ranges in (500, 500, 20), 500, 5000:
        taper = Distance(range=ranges, threads=1).prepare(prior, frozenset(), rng)
        report(
            f"update of {grid.size:,} cells, range {ranges}", lambda t=taper: t.increment("F", field, gain)
        )
    bent = grid.centres + 50 * np.sin(grid.centres[:, [1, 0, 2]] / 600) * (1, 1, 0)
    noise = rng.standard_normal(grid.size)
    for name, positions in {"regular": grid.centres, "bent": bent}.items():
        for correlation in Exponential(range=(400, 400, 20)), Gaussian(range=(400, 400, 20)):
            started = time.process_time()
            whitening = correlation.whitening(DataPoints(positions, ijk=grid.ijk))
            print(f"{correlation.variogram} whitening, {name} grid: {time.process_time() - started:.1f} s")
            report("  applied once", lambda w=whitening: w.apply(noise))


if __name__ == "__main__":
    main()
