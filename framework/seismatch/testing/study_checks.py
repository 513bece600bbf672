"""Checks that run whole studies, which are stopped once and resumed: of updaters and of residuals."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import Array, Component, InputError, Residual, StudyError, Updater
from seismatch.store.files import write_json
from seismatch.store.study import Study
from seismatch.testing import toys
from seismatch.testing.requirements import require
from seismatch.workflows import run


def check_residual(residual: Residual) -> None:
    """In a small seismic twin whose rock physics is wrong."""
    with _studies(toys.survey_case(), "residual", residual) as (whole, resumed):
        _require_same(whole, resumed, "keep all state in the arrays that `initialize` returns")
        mismatches = [entry["mismatch"]["seismic"] for entry in whole.summary["iterations"]]
        require(mismatches[-1] < mismatches[0], "with it, the mismatch does not fall")


def check_updater(updater: Updater) -> None:
    """On two linear Gaussian problems with 200 members, against their exact posteriors.

    The first has two scalars. The second adds a field that four wells measure, a field that nothing
    measures, and a member that fails after the prior.
    """
    exact_scalars = _posterior(np.eye(2), toys.SLOPES, toys.OBSERVED)
    with _studies(toys.scalar_case(), "updater", updater) as (whole, resumed):
        _require_same(whole, resumed, "a step must depend on its arguments alone")
        require(whole.iterations <= updater.planned_steps() + 1, "it takes more than `planned_steps`")
        _require_near("the scalars", np.transpose(list(whole.scalars().values())), *exact_scalars)

    lags = (toys.FIELD_GRID.ijk[:, None] - toys.FIELD_GRID.ijk) / toys.FIELD_RANGE
    exact_field = _posterior(np.exp(-np.sum(lags**2, axis=2)), toys.FIELD_SLOPES, toys.FIELD_OBSERVED)
    case = toys.field_case() | ({"localization": toys.ExactLocalization()} if updater.needs_taper else {})
    with _studies(case, "updater", updater) as (whole, resumed):
        _require_same(whole, resumed, "a step must depend on its arguments alone")
        _require_near("the field", whole.field("F"), *exact_field)
        _require_near("scalars beside a field", np.transpose(list(whole.scalars().values())), *exact_scalars)
        moved = whole.field("UNSEEN") - whole.field("UNSEEN", 0)[whole.members()]
        if updater.needs_taper:
            require(np.abs(moved).max() < 1e-3, "a field moves where T is 0: use `problem.taper`")
        require(np.sqrt(np.mean(moved.mean(axis=0) ** 2)) < 0.5, "a field that no datum sees moves far")


def _posterior(prior: Array, slopes: Array, observed: Array) -> tuple[Array, Array]:
    """The mean and the standard deviations, for a prior with mean 0 and this covariance."""
    gain = prior @ slopes.T @ np.linalg.inv(slopes @ prior @ slopes.T + toys.ERROR**2 * np.eye(len(slopes)))
    return gain @ observed, np.sqrt(np.diag(prior - gain @ slopes @ prior))


def _require_near(what: str, members: Array, mean: Array, std: Array) -> None:
    distance, ratio = np.abs(members.mean(axis=0) - mean) / std, members.std(axis=0) / std
    require(distance.max() < 1.5, f"the mean of {what} is far from the exact posterior's")
    require(
        ratio.min() > 0.5 and ratio.max() < 2,
        f"the spread of {what} is {ratio.min():.2f} to {ratio.max():.2f} times the exact posterior's",
    )


@contextmanager
def _studies(case: dict[str, Any], key: str, component: Component) -> Iterator[tuple[Study, Study]]:
    """One study that ran through, and one that lost its last iteration and was resumed with a fresh copy."""
    with tempfile.TemporaryDirectory() as scratch:

        def start(name: str) -> Study:
            try:
                return run(case | {key: component.model_copy(deep=True)}, Path(scratch, name), report=False)
            except (InputError, StudyError) as error:
                raise AssertionError(str(error)) from error

        whole, stopped = start("whole"), start("stopped")
        stopped.folder.ensemble(stopped.iterations - 1).unlink()
        summary = stopped.summary
        killed = summary | {"status": "running", "iterations": summary["iterations"][:-1]}
        write_json(stopped.folder.summary, killed)
        yield whole, start("stopped")


def _require_same(whole: Study, resumed: Study, advice: str) -> None:
    same = whole.posterior.identical(resumed.posterior) and whole.summary == resumed.summary
    require(same, f"a resumed study gives another result: {advice}")
