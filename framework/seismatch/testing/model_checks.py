"""Checks of the forward model: simulators, rock physics and seismic models."""

import copy
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import (
    Array,
    Arrays,
    Grid,
    InputError,
    Inputs,
    Model,
    Request,
    RockPhysics,
    SeismicModel,
    Simulator,
)
from seismatch.case.loading import load_case, read_document
from seismatch.runs.external import ExternalRuns
from seismatch.runs.simulations import Simulations
from seismatch.runs.tasks import Workload
from seismatch.store.folder import Folder
from seismatch.study.state_units import unit_faults
from seismatch.testing import toys
from seismatch.testing.requirements import require, same

TYPICAL = {
    "vp": 3000.0,
    "vs": 1600.0,
    "density": 2200.0,
    "impedance": 6.6e6,
    "pressure": 250e5,
    "depth": 2000.0,
}


def check_simulator(
    simulator: Simulator, inputs: Inputs, series: Mapping[str, Any] | None = None, surveys: Any = ()
) -> None:
    """Runs it as a study would. `series` holds the dates to ask for by key, and `surveys` those of states."""
    times = {key: np.unique(np.array(dates, "datetime64[s]")) for key, dates in (series or {}).items()}
    request = Request(times, np.unique(np.array(surveys, "datetime64[s]")))
    require(times or len(request.state_times), "give `series` or `surveys`, or nothing is checked")
    model = simulator.describe()
    _check_model(model, request)
    simulator.check(inputs, request)
    executor = load_case(read_document(toys.scalar_case())).component("executor")
    with tempfile.TemporaryDirectory() as scratch, ExternalRuns(Path(scratch), executor) as external:
        workload = Workload(
            simulator, None, request, model.grid.size if model.grid else 0, Path(scratch, "shared")
        )
        simulations = Simulations(Folder(Path(scratch)), workload, "check", external)
        keys, failures = simulations.ensure([0, 1, "mean"], lambda _: dict(inputs), 0)
        for member, failure in failures.items():
            raise AssertionError(f"the run of member {member} failed: {failure.reason}")
        first, *others = (simulations.result(key) for key in keys.values())
    for other in others:
        same = [np.array_equal(other.series[key].values, first.series[key].values, True) for key in times]
        same += [np.array_equal(other.states[name], state, True) for name, state in first.states.items()]
        require(all(same), "the same inputs must give the same result, for any member and in any batch")
    if first.states and model.states is not None:
        require(model.states <= first.states.keys(), "it must return every state that `describe` names")
    faults = unit_faults(first, first.states)
    require(not faults, "; ".join(faults))


def _check_model(model: Model, request: Request) -> None:
    if model.grid is None:
        require(not len(request.state_times), "cell states need a `Model` with a `grid` from `describe`")
        return
    nx, ny, _ = model.grid.shape
    for well, (i, j) in model.wells.items():
        require(0 <= i < nx and 0 <= j < ny, f"the well {well} lies outside the grid; i and j count from 0")


def check_rock_physics(rock_physics: RockPhysics) -> None:
    """On states from clean to shaly, swept to gas-filled, and below the bubble point."""
    rng, shape = np.random.default_rng(0), (3, 50)
    water = rng.uniform(0.1, 1, shape)
    states = {
        "porosity": rng.uniform(0.05, 0.38, shape[1]),
        "net_to_gross": rng.uniform(0.3, 1, shape[1]),
        "depth": rng.uniform(2000, 3000, shape[1]),
        "pressure": rng.uniform(50e5, 400e5, shape),
        "water_saturation": water,
        "gas_saturation": (1 - water) * rng.choice([0, 0.1, 1], shape),
    }
    states |= {name: rng.uniform(0.1, 1, shape) for name in sorted(rock_physics.needs - states.keys())}
    elastic = rock_physics.elastic({name: values.copy() for name, values in states.items()})
    one_cell = rock_physics.elastic({name: values[..., 7:8].copy() for name, values in states.items()})
    plausible = {"vp": (500, 9000), "vs": (50, 6000), "density": (800, 5000), "impedance": (1e6, 3e7)}
    for name in sorted(rock_physics.gives):
        require(name in elastic, f"`gives` names {name}, which `elastic` does not return")
        values = np.broadcast_to(elastic[name], shape)
        require(np.isfinite(values).all(), f"{name} must be finite for every possible state")
        low, high = plausible.get(name, (-np.inf, np.inf))
        require(low < np.median(values) < high, f"{name} must be in SI units")
        require(
            np.allclose(one_cell[name], values[:, 7:8]), f"{name} must depend on each cell's states alone"
        )


def check_seismic_model(seismic_model: SeismicModel, grid: Grid | None = None) -> None:
    """On a 4D change in random rock. The default grid has 6 × 5 × 8 cells, some of them inactive."""
    rng, grid = np.random.default_rng(0), grid or _ragged_grid()
    names = seismic_model.attributes()
    require(names and not isinstance(names, str), "`attributes` must give a set of the names that it reads")
    base = {name: TYPICAL.get(name, 0.3) * rng.uniform(0.9, 1.1, grid.size) for name in sorted(names)}
    monitor = {name: values * rng.uniform(1.01, 1.05, grid.size) for name, values in base.items()}

    def predicted(monitor: Arrays, base: Arrays | None) -> Array | None:
        """None if it refuses this kind of survey."""
        given = copy.deepcopy((monitor, base))
        try:
            values = np.array(seismic_model.predict(grid, *given))
        except InputError:
            return None
        except KeyError as error:
            raise AssertionError(f"it reads {error}, which `attributes` does not name") from error
        require(same((monitor, base), given), "`predict` must not change its arguments")
        require(values.shape == (grid.size,), "`predict` must give one value for each active cell")
        require(np.isfinite(values).all(), "the prediction must be finite, also beside inactive cells")
        if seismic_model.quantity().per_column:
            box = grid.box(values)[:, grid.active.any(axis=0)]
            alike = np.allclose(np.nanmin(box, axis=0), np.nanmax(box, axis=0), atol=0)
            require(alike, "its quantity is `per_column`, so the cells of a column must share one value")
        return values

    change, absolute = predicted(monitor, base), predicted(monitor, None)
    require(change is not None or absolute is not None, "it refuses both differences and absolute surveys")
    if change is not None:
        unchanged = predicted(base, base)
        require(change.any(), "a change in its attributes must change the prediction")
        require(
            unchanged is not None and np.abs(unchanged).max() <= 1e-6 * np.abs(change).max(),
            "the difference between equal surveys must be 0",
        )
    if absolute is not None:
        require(not same(absolute, predicted(base, None)), "the prediction must depend on its attributes")
    again = predicted(monitor, base), predicted(monitor, None)
    require(same((change, absolute), again), "the same attributes must give the same prediction")
    _check_uncertainties(seismic_model, grid, monitor, base if change is not None else None)


def _check_uncertainties(model: SeismicModel, grid: Grid, monitor: Arrays, base: Arrays | None) -> None:
    sizes, stated = model.uncertainties(), model.predict(grid, monitor, base)
    zeros = dict.fromkeys(sizes, 0.0)
    for name, size in sizes.items():
        require(size > 0, f"the standard deviation of its uncertainty {name} must be above 0")
        varied = model.varied(zeros | {name: size}).predict(grid, monitor, base)
        require(not same(varied, stated), f"its uncertainty {name} must change the prediction of `varied`")
    require(same(model.predict(grid, monitor, base), stated), "`varied` must not change the model itself")
    nominal = model.varied(zeros).predict(grid, monitor, base)
    require(np.allclose(nominal, stated, atol=0), "with errors of 0, `varied` must predict as the model does")


def _ragged_grid() -> Grid:
    whole = Grid.regular((6, 5, 8), (50.0, 50.0, 4.0), top=2000.0)
    active = whole.active.copy()
    active[:, 0, 0] = active[3, 2, :3] = active[:2, 4, 5] = False
    return Grid(active, whole.centres[active.ravel()], whole.thickness[active.ravel()])
