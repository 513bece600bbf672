import os
import shutil

import numpy as np
import pytest

import seismatch
import toy_cases as toys
from seismatch import testing
from seismatch.api import Result, Series, Step
from seismatch.case.registry import Registry
from seismatch_adapters.command.simulator import Command
from seismatch_adapters.eclipse.programs import Eclipse, Flow
from seismatch_plugins.reductions import AllPoints, NoReduction
from seismatch_plugins.residuals import Kernel, NoResidual
from seismatch_plugins.rock_physics import SoftSand
from seismatch_plugins.updaters import EsMda, RlmMac
from support import ROOT, cli, script

CHECKS = {
    "rock_physics": testing.check_rock_physics,
    "residual": testing.check_residual,
    "reduction": testing.check_reduction,
    "updater": testing.check_updater,
}
BUILT_IN = [entry for entry in Registry().entries if entry.kind in CHECKS and entry.origin.built_in]
BUILT_IN = [entry for entry in BUILT_IN if entry.name != "by_region"]  # It only holds the others.


@pytest.mark.parametrize("entry", BUILT_IN, ids=lambda entry: f"{entry.kind}.{entry.name}")
def test_built_ins_conform(entry):
    CHECKS[entry.kind](entry.component())


def test_the_published_forms_conform():
    testing.check_updater(RlmMac(form="published"))
    testing.check_residual(Kernel(form="published", inputs=["porosity", "water_saturation", "observed"]))


def test_simulators_conform(tmp_path):
    deck, dates = ROOT / "cases/quickstart/QUICKSTART.DATA", ["2021-01-01"]
    porosity = {"PORO": np.full(512, 0.2)}
    testing.check_simulator(Flow(deck=deck), porosity, {"WOPR:P1": dates}, dates)
    (tmp_path / "model.py").write_text("open('responses.csv', 'w').write('key,date,value\\nY,2021-01-01,3')")
    testing.check_simulator(Command(run=["python3", str(tmp_path / "model.py")]), {"A": 1.0}, {"Y": dates})
    fields = {"PORO": np.full(1024, 0.2), "PERMX": np.geomspace(10, 900, 1024)}
    waterflood = script("cases/five_spot/waterflood.py").Waterflood()
    testing.check_simulator(waterflood, fields, {"WWPR:P4": ["2020-12-26"]}, ["2020-12-26"])
    if shutil.which("flow"):
        testing.check_simulator(Eclipse(deck=deck, program="flow"), porosity, {"WOPR:P1": dates}, dates)


class Noisy(toys.Linear):
    def simulate(self, run):
        return Result({"Y": Series(toys.DATES, np.random.default_rng().random(3))})


class InKilometres(SoftSand):
    def elastic(self, states):
        return {name: values / 1000 for name, values in super().elastic(states).items()}


class Overconfident(NoReduction):
    def fit(self, points, observed, errors):
        return AllPoints(errors / 3, errors)


class Remembering(NoResidual):
    _shift = 0.0

    def initialize(self, evidence):
        self._shift = 1e5
        return {"unused": np.zeros(1)}, {}

    def correction(self, fixed, theta, inputs):
        return np.full(len(inputs["predicted"]), self._shift)


class Idle(EsMda):
    def step(self, problem, ensemble, state, done):
        return "done" if done else Step(ensemble, {})


@pytest.mark.parametrize(
    "check, complaint",
    [
        (lambda: testing.check_simulator(Noisy(), {}, {"Y": toys.DATES}), "same inputs"),
        (lambda: testing.check_simulator(Noisy(), {}, {"Z": toys.DATES}), "has no Z"),
        (lambda: testing.check_rock_physics(InKilometres()), "SI units"),
        (lambda: testing.check_reduction(Overconfident()), "not 1"),
        (lambda: testing.check_residual(Remembering()), "resumed study"),
        (lambda: testing.check_updater(Idle()), "exact posterior"),
    ],
)
def test_the_checks_catch_faulty_components(check, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check()


def test_a_broken_package_is_named_and_stops_only_its_users(tmp_path):
    (tmp_path / "wreck.py").write_text("raise SystemExit('no licence')")
    (info := tmp_path / "wreck-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: wreck\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[seismatch]\nwreck = wreck\n")
    options = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    assert "plugin wreck of wreck 1.0 is broken: SystemExit: no licence" in cli("plugins", **options).stdout
    assert cli("check", ROOT / "cases/cellwise", **options).returncode == 0
    using = cli("check", ROOT / "cases/cellwise", "--set", "simulator=wreck", **options)
    assert (using.returncode, "no licence" in using.stderr) == (2, True)


@pytest.mark.parametrize(
    "source, expected",
    [
        ("\n1 / 0", "plugin mine.py is broken: ZeroDivisionError: division by zero (line 3)"),
        ("def seismatch_updaters(): ...", "lacks the @hookimpl decorator"),
        ("@hookimpl\ndef seismatch_updater(): ...", "did you mean seismatch_updaters?"),
        ("@hookimpl\ndef seismatch_updaters(): return {'x': int}", "not a subclass of seismatch.api.Updater"),
        ("@hookimpl\ndef seismatch_updaters(): return {'x': Updater}", "lacks the method"),
        ("@hookimpl\ndef seismatch_updaters(): return {'es_mda': EsMda}", "es_mda is registered twice"),
    ],
)
def test_a_faulty_plugin_file_is_explained(tmp_path, source, expected):
    imports = "from seismatch.api import *; from seismatch_plugins.updaters import EsMda\n"
    (tmp_path / "mine.py").write_text(imports + source)
    with pytest.raises(seismatch.InputError) as raised:
        seismatch.check(toys.linear_case() | {"plugins": [str(tmp_path / "mine.py")]})
    assert expected in str(raised.value)


def test_a_component_that_raises_is_named_and_the_study_can_resume(tmp_path):
    class Faulty(EsMda):
        def step(self, *arguments):
            raise KeyError("oops")

    with pytest.raises(seismatch.StudyError, match=r"updater Faulty \(Python\) failed: KeyError"):
        seismatch.run(toys.linear_case(), tmp_path, ensemble_size=5, updater=Faulty())
    assert (seismatch.Study(tmp_path).summary["status"], seismatch.Study(tmp_path).iterations) == (
        "failed",
        1,
    )
