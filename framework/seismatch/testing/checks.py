"""What the study loop relies on in each kind of component."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import Inputs, Reduction, Request, Residual, RockPhysics, Simulator, StudyError, Updater
from seismatch.case.loading import load_case, read_document
from seismatch.runs.external import ExternalRuns
from seismatch.runs.simulations import Simulations
from seismatch.runs.tasks import Workload
from seismatch.store.folder import Folder
from seismatch.store.study import Study
from seismatch.testing import toys
from seismatch.workflows import run


def check_simulator(
    simulator: Simulator, inputs: Inputs, series: Mapping[str, Any] | None = None, surveys: Any = ()
) -> None:
    """Runs it as a study would. `series` holds the dates to ask for by key, and `surveys` those of states."""
    times = {key: np.unique(np.array(dates, "datetime64[s]")) for key, dates in (series or {}).items()}
    request = Request(times, np.unique(np.array(surveys, "datetime64[s]")))
    _require(times or len(request.state_times), "give `series` or `surveys`, or nothing is checked")
    model = simulator.describe()
    simulator.check(inputs, request)
    executor = load_case(read_document(toys.linear_case())).component("executor")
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
        _require(all(same), "the same inputs must give the same result, for any member and in any batch")
    if first.states and model.states is not None:
        _require(model.states <= first.states.keys(), "it must return every state that `describe` names")
    if "pressure" in first.states:
        _require(np.nanmax(first.states["pressure"]) > 1e5, "states are in SI units, so pressure is in Pa")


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
        _require(name in elastic, f"`gives` names {name}, which `elastic` does not return")
        values = np.broadcast_to(elastic[name], shape)
        _require(np.isfinite(values).all(), f"{name} must be finite for every possible state")
        low, high = plausible.get(name, (-np.inf, np.inf))
        _require(low < np.median(values) < high, f"{name} must be in SI units")
        _require(
            np.allclose(one_cell[name], values[:, 7:8]), f"{name} must depend on each cell's states alone"
        )


def check_reduction(reduction: Reduction) -> None:
    """On a masked 3-D survey with white noise."""
    rng = np.random.default_rng(0)
    k, j, i = np.indices((4, 24, 20))
    points = (i - 9) ** 2 + (j - 12) ** 2 < 100
    size = int(points.sum())
    signal, errors = (50 + 10 * np.sin(i / 4) * np.cos(j / 5) + k)[points], np.full(size, 2.0)
    observed = signal + errors * rng.standard_normal(size)
    reduced = reduction.fit(points, observed.copy(), errors.copy())
    kept = reduced.apply(observed)
    _require(
        kept.ndim == 1 and kept.size and kept.shape == reduced.errors.shape,
        "each coefficient needs one error",
    )
    _require(np.shape(reduced.noise) == (size,), "`noise` must have one value per point")
    _require(reduced.restore(kept).shape == (size,), "`restore` must give one value per point")
    a, b = rng.standard_normal((2, size))
    _require(
        np.allclose(reduced.apply(a + 2 * b), reduced.apply(a) + 2 * reduced.apply(b)), "it must be linear"
    )
    whitened = [reduced.apply(errors * rng.standard_normal(size)) / reduced.errors for _ in range(200)]
    _require(
        0.5 < np.std(whitened) < 1.2, f"noise over its errors has a std of {np.std(whitened):.2f}, not 1"
    )


def check_residual(residual: Residual) -> None:
    """In a small seismic twin, which is stopped once and resumed."""
    with _studies(toys.seismic_case() | {"residual": residual}) as (whole, resumed):
        _require_same(whole, resumed, "keep all state in the arrays that `initialize` returns")
        first, *_, last = (entry["mismatch"]["seismic"] for entry in whole.summary["iterations"] * 2)
        _require(last < first, "with it, the mismatch does not fall")


def check_updater(updater: Updater) -> None:
    """On a linear Gaussian problem, which is stopped once and resumed."""
    covariance = np.linalg.inv(np.eye(2) + toys.SLOPES.T @ toys.SLOPES / toys.ERROR**2)
    mean, std = covariance @ toys.SLOPES.T @ toys.OBSERVED / toys.ERROR**2, np.sqrt(np.diag(covariance))
    with _studies(toys.linear_case() | {"updater": updater}) as (whole, resumed):
        _require_same(whole, resumed, "a step must depend on its arguments alone")
        _require(whole.iterations <= updater.planned_steps() + 1, "it takes more than `planned_steps`")
        values = np.array(list(whole.scalars().values()))
    _require(
        (np.abs(values.mean(axis=1) - mean) < 1.5 * std).all(), "the mean is far from the exact posterior's"
    )
    ratio = values.std(axis=1) / std
    _require(
        ((ratio > 0.5) & (ratio < 2)).all(), f"the spread is {ratio.round(2)} times the exact posterior's"
    )


@contextmanager
def _studies(case: dict[str, Any]) -> Iterator[tuple[Study, Study]]:
    """One study that ran through, and one that lost its last iteration and was resumed with a fresh copy."""
    with tempfile.TemporaryDirectory() as scratch:

        def start(name: str) -> Study:
            fresh = {
                key: value.model_copy(deep=True)
                for key, value in case.items()
                if key in ("residual", "updater") and not isinstance(value, dict)
            }
            try:
                return run(case | fresh, Path(scratch, name), report=False)
            except StudyError as error:
                raise AssertionError(str(error)) from error

        whole, stopped = start("whole"), start("stopped")
        stopped.folder.ensemble(stopped.iterations - 1).unlink()
        stopped.folder.summary.unlink()
        yield whole, start("stopped")


def _require_same(whole: Study, resumed: Study, advice: str) -> None:
    same = whole.posterior.identical(resumed.posterior) and whole.summary == resumed.summary
    _require(same, f"a resumed study gives another result: {advice}")


def _require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)
