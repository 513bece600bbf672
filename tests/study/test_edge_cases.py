"""Studies at the edges: no localization, constants out of range, components that raise, short overrides."""

import numpy as np
import pytest

import seismatch
import toy_cases as toys
from seismatch.api import InputFile, Residual, Result, RockPhysics, Series, SeriesData, Step, hookimpl
from seismatch.case.fingerprint import fingerprint
from seismatch.case.loading import load_case, read_document
from seismatch.forward.parameters import SCALARS
from seismatch_plugins.learning import fit
from seismatch_plugins.maths.calibration import error_draws, probability_wrong
from seismatch_plugins.rock_physics import SoftSand
from seismatch_plugins.updaters import EsMda


def run(case, out, **overrides):
    return seismatch.run(case, out, overrides=overrides, report=False)


def test_more_scalars_than_members_end_no_wider_than_the_prior(tmp_path):
    rng, names = np.random.default_rng(0), [f"P{index}" for index in range(40)]
    slopes, truth = 10 * rng.standard_normal((30, 40)) * 0.85 ** np.arange(40), rng.standard_normal(40)
    dates, observed = toys.DATES[0] + np.arange(30), slopes @ truth + rng.standard_normal(30)

    class Model(toys.Linear):
        def simulate(self, run):
            return Result({"Y": Series(dates, slopes @ [run.inputs[name] for name in names])})

    class Data(toys.LinearData):
        def read(self, model, synthetic):
            return SeriesData(["Y"] * 30, dates, observed, np.ones(30), [""] * 30)

    parameters = {name: {"use": "normal", "mean": 0, "std": 1} for name in names}
    case = {"simulator": Model(), "parameters": parameters, "observations": {"y": Data()}}
    study = run(case, tmp_path, ensemble_size=36)
    posterior = np.array(list(study.scalars().values()))
    # Members may be new draws, whose spread scatters by 1/√(2 × 36) about the true one.
    assert posterior.std(axis=1).max() < 1.4 and posterior.std(axis=1).mean() < 1
    assert np.abs(posterior.mean(axis=1) - truth)[:5].max() < 0.3


def test_a_rock_constant_that_leaves_its_range_shortens_only_its_members_step(tmp_path):
    class Pushing(EsMda):
        def step(self, problem, ensemble, state, done):
            groups = {name: group.copy() for name, group in ensemble.parameters.items()}
            groups[SCALARS][2] = 6
            return "done" if done else Step(problem.predict(ensemble.members, groups), {})

    overrides = {
        "parameters.F": {"use": "normal", "mean": 0.5, "std": 0.12},
        "rock_physics": {"use": "soft_sand", "shear_factor": "<F>"},
    }
    study = run(
        toys.seismic_case(), tmp_path, ensemble_size=4, localization="none", updater=Pushing(), **overrides
    )
    assert "shear_factor should be less than or equal to 1" in study.summary["failed"][0]["reason"]
    assert (study.summary["status"], list(study.members(-1))) == ("finished", [0, 1, 2, 3])
    assert 0.7 < study.scalars()["F"][2] < 1


class BadRock(RockPhysics):
    def elastic(self, states):
        return states["absent"]


class BadResidual(Residual):
    def initialize(self, evidence):
        return {"fixed": np.ones(1)}, {}

    def correction(self, fixed, theta, inputs):
        return np.zeros(3)


@pytest.mark.parametrize(
    ("key", "component"),
    [("rock_physics", BadRock()), ("twin.rock_physics", BadRock()), ("residual", BadResidual())],
)
def test_a_component_that_raises_in_the_prior_is_named(tmp_path, key, component):
    with pytest.raises(seismatch.StudyError, match=rf"^{key} {type(component).__name__} \(Python\) failed"):
        run(toys.seismic_case(), tmp_path, ensemble_size=3, localization="none", **{key: component})


def test_a_setting_reaches_a_component_that_is_only_named_or_left_out():
    sets = ["executor.jobs=3", "updater.steps=7", "residual.amplitude=0.1"]
    case = load_case(read_document(toys.linear_case() | {"updater": "es_mda"}, sets))
    assert (case.component("executor").jobs, case.component("updater").steps) == (3, 7)
    assert case.component("residual").amplitude == 0.1


@pytest.mark.parametrize("sets", [["variants=[{a: 1}]", "variant=a"], ["seed=!!bool x"], ["updater.use.x=1"]])
def test_odd_overrides_are_bad_input(sets):
    with pytest.raises(seismatch.InputError):
        seismatch.check(toys.linear_case(), overrides=sets)


def test_workers_from_the_environment_may_change(monkeypatch):
    case, prints = toys.seismic_case() | {"executor": {"use": "local", "jobs": "${JOBS}"}}, []
    for jobs in ("2", "7"):
        monkeypatch.setenv("JOBS", jobs)
        prints.append(fingerprint(load_case(read_document(case))))
    assert prints[0] == prints[1]


def test_the_file_of_a_rock_physics_with_uncertain_constants_counts(tmp_path):
    class Tabled(SoftSand):
        table: InputFile

    class Plugin:
        @hookimpl
        def seismatch_rock_physics(self):
            return {"tabled": Tabled}

    rock, prints = {"use": "tabled", "table": str(tmp_path / "table"), "coordination": "<N>"}, []
    for content in ("1", "2"):
        (tmp_path / "table").write_text(content)
        prints.append(
            fingerprint(load_case(read_document(toys.seismic_case(), rock_physics=rock), [Plugin()]))
        )
    assert prints[0] != prints[1]


@pytest.mark.parametrize("doubt", [0, 0.3, 1])
def test_calibration_is_finite_for_a_glaring_error_and_a_statistic_with_no_spread(doubt):
    noise = np.random.default_rng(0).standard_normal((10, 2))
    statistics = np.array([1e3, 5]), noise * (1, 0) + 5, np.array([1e3, 0.15])
    assert probability_wrong(*statistics, doubt) == bool(doubt)
    np.testing.assert_allclose(error_draws(*statistics, noise).mean(axis=0), [995, 0], atol=1)


@pytest.mark.parametrize("x", [np.repeat(np.arange(5.0), 8), np.linspace(0, 2, 12) ** 2])
def test_few_or_repeated_inputs_are_not_taken_for_modes(x):
    between = np.array([0.4, 1.4, 2.6, 3.5])
    model = fit(x, x + 0.05 * np.random.default_rng(0).standard_normal(len(x)), 0.05, members=40)
    mean, std = model.predict(between)
    assert model.modes == 1
    assert (np.abs(mean - between) < 4 * std).all()
