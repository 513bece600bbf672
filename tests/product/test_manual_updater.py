"""Subspace EnRML, taken from the manual as it stands there."""

import ast
import os
import re

import numpy as np
import pytest

import seismatch
from seismatch import testing
from seismatch.api import SimulationError, StudyError
from seismatch.case.plugin_files import import_file
from seismatch.data.randomness import stream
from seismatch.testing import toys
from support import ROOT

SOURCE = re.search(r"# file: enrml.py\n(.*?)```", (ROOT / "docs/plugins.md").read_text("utf-8"), re.DOTALL)[1]


@pytest.fixture
def plugin(tmp_path):
    (path := tmp_path / "enrml.py").write_text(SOURCE, "utf-8")
    return path


def test_it_is_short_and_imports_only_the_api():
    modules = {node.module for node in ast.parse(SOURCE).body if isinstance(node, ast.ImportFrom)}
    assert modules == {"pydantic", "seismatch.api"} and "import seismatch" not in SOURCE
    assert len(SOURCE.splitlines()) < 60


def test_it_conforms(plugin):
    testing.check_updater(import_file(plugin).SubspaceEnrml(steps=3, step_length=0.9))


class Fragile(toys.Linear):
    """In the first step, runs fail near the posterior's mean, and so have to stop short of it."""

    def simulate(self, run):
        if run.iteration == 1 and run.member in range(5) and abs(run.inputs["B"] - 0.95) < 0.25:
            raise SimulationError("no convergence", retry=False)
        return super().simulate(run)


@pytest.mark.parametrize("simulator", [toys.Linear(), Fragile()], ids=["plain", "with failing runs"])
def test_it_reaches_the_exact_linear_posterior(plugin, tmp_path, simulator):
    case = toys.scalar_case() | {"plugins": [str(plugin)], "ensemble_size": 400, "simulator": simulator}
    study = seismatch.run(
        case, tmp_path / "s", updater={"use": "enrml", "steps": 8, "step_length": 0.9}, report=False
    )
    assert bool(study.summary["failed"]) == isinstance(simulator, Fragile)
    prior, found = (np.transpose(list(study.scalars(iteration).values())) for iteration in (0, -1))
    prior = prior[study.members()]
    G, y = toys.SLOPES / toys.ERROR, toys.OBSERVED / toys.ERROR
    noise = np.array([stream(0, "perturbation", member, 0).standard_normal(3) for member in study.members()])
    C = np.cov(prior.T)
    kalman = prior + (y + noise - prior @ G.T) @ np.linalg.solve(G @ C @ G.T + np.eye(3), G @ C)
    exact = np.linalg.inv(np.eye(2) + G.T @ G)
    offsets, ratios = (found.mean(axis=0) - exact @ G.T @ y, found.std(axis=0, ddof=1)) / np.sqrt(
        np.diag(exact)
    )
    print(np.abs(found - kalman).max(), offsets, ratios)
    np.testing.assert_allclose(found, kalman, atol=1e-5)
    assert np.abs(offsets).max() < 0.15 and np.abs(ratios - 1).max() < 0.1


class Interrupted(toys.LinearField):
    def simulate(self, run):
        if run.iteration == 3 and run.member == 10 and "INTERRUPT" in os.environ:
            raise StudyError("the licence server is down")
        return super().simulate(run)


def test_it_resumes_bit_for_bit_from_the_middle_of_a_step(plugin, tmp_path, monkeypatch):
    case = toys.field_case() | {"plugins": [str(plugin)], "ensemble_size": 30, "simulator": Interrupted()}
    whole = seismatch.run(case, tmp_path / "whole", updater="enrml", report=False)
    monkeypatch.setenv("INTERRUPT", "1")
    with pytest.raises(StudyError, match="licence"):
        seismatch.run(case, tmp_path / "stopped", updater="enrml", report=False)
    assert seismatch.Study(tmp_path / "stopped").iterations == 3
    monkeypatch.delenv("INTERRUPT")
    resumed = seismatch.run(case, tmp_path / "stopped", updater="enrml", report=False)
    assert resumed.iterations == 7 and resumed.posterior.identical(whole.posterior)
    np.testing.assert_array_equal(resumed.updater_state()["W"], whole.updater_state()["W"])
