"""The common mistakes of a simulator with a grid are named."""

from dataclasses import replace

import numpy as np
import pytest

import seismatch
from seismatch.api import InputError, Result, StudyError
from seismatch.testing import check_simulator, toys


class Mistaken(toys.Sweep):
    state: str = "pressure"
    factor: float = 1.0
    model: dict = {}

    def describe(self):
        return replace(super().describe(), **self.model)

    def simulate(self, run):
        states = super().simulate(run).states
        return Result(states={**states, self.state: self.factor * states[self.state]})


def conformance(simulator):
    check_simulator(simulator, {"PORO": np.full(144, 0.2)}, surveys=toys.DATES)


@pytest.mark.parametrize(
    ("state", "factor", "complaint"), [("pressure", 1e-5, "in Pa"), ("water_saturation", 100, "a percentage")]
)
def test_states_in_other_units(tmp_path, monkeypatch, caplog, state, factor, complaint):
    monkeypatch.chdir(tmp_path)
    simulator = Mistaken(state=state, factor=factor)
    case = toys.survey_case() | {"simulator": simulator, "residual": "none", "updater": {"steps": 1}}
    with pytest.raises(AssertionError, match=complaint):
        conformance(simulator)
    with pytest.raises(InputError, match=complaint):
        seismatch.check(case, simulate=True)
    study = seismatch.run(case, "study")
    assert complaint in study.summary["flagged"][0]["reason"]
    assert complaint in caplog.text and complaint in study.folder.report.read_text()


@pytest.mark.parametrize(
    ("model", "complaint"), [({"grid": None}, "with a `grid`"), ({"wells": {"P": (12, 1)}}, "count from 0")]
)
def test_a_faulty_model(model, complaint):
    with pytest.raises(AssertionError, match=complaint):
        conformance(Mistaken(model=model))


def test_impedance_without_a_rock_physics():
    with pytest.raises(InputError, match="Name a `rock_physics`"):
        seismatch.check(toys.survey_case(), rock_physics="none")


def test_a_forecast_with_no_dates_of_its_own(tmp_path):
    case = toys.survey_case() | {"simulator": Mistaken(), "residual": "none", "updater": {"steps": 1}}
    study = seismatch.run(case, tmp_path, report=False)
    objects = {key: case[key] for key in ("parameters", "observations", "rock_physics", "twin", "simulator")}
    with pytest.raises(StudyError, match="must report its own"):
        seismatch.forecast(study, overrides={"simulator": Mistaken(factor=2)}, **objects)
