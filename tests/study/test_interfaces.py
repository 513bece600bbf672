"""The interfaces of seismatch.api, used as somebody else's plugin would use them."""

import csv
import logging
from types import SimpleNamespace

import numpy as np
import pytest

import seismatch
import toy_cases
from seismatch.analysis.export import export_fields, export_scalars
from seismatch.api import (
    Gain,
    Grid,
    Localization,
    Model,
    Reduction,
    Result,
    RockPhysics,
    Series,
    Step,
    Taper,
    Updater,
    hookimpl,
)
from seismatch.case.loading import load_case, read_document
from seismatch.data.surveys import ReducedSurveys
from seismatch.forward.covariance import JointPrior
from seismatch.forward.geometry import planned_geometry
from seismatch.study.plan import make_plan
from seismatch.testing import toys
from seismatch_plugins.updaters import EsMda
from support import ROOT

STRANGERS = str(ROOT / "tests/study/strangers.py")
ES_MDA = {"use": "es_mda", "steps": 3}
FIELD = {"use": "gaussian_field", "mean": 1, "std": 1, "range": [3, 2, 1]}


def plan_of(case):
    return make_plan(load_case(read_document(case)))


class Storing(toys.Sweep):
    factor: float = 1.0

    def simulate(self, run):
        assert run.inputs.keys() == {"PORO"}
        total = Series(toys.DATES, np.full(3, self.factor * run.inputs["PORO"].sum()))
        return Result({"VOLUME": total}, super().simulate(run).states)


class Offering:
    @hookimpl
    def seismatch_simulators(self):
        return {"storing": Storing}


PLUGIN = Offering()


class Velocity(RockPhysics):
    gives = frozenset({"vp"})
    stiffening: float

    def elastic(self, states):
        return {"vp": 4500 - 6000 * states["porosity"] + self.stiffening * states["water_saturation"]}


class Box(toys.Linear):
    shape: tuple[int, int, int] = (5, 4, 3)

    def describe(self):
        return Model(Grid.regular(self.shape, (50.0, 50.0, 4.0)), wells={"P": (1, 2)})


def test_a_facies_prior_is_matched_stored_reported_exported_and_forecast(tmp_path):
    case = toy_cases.seismic_case() | {
        "plugins": [STRANGERS],
        "simulator": {"use": "storing"},
        "updater": ES_MDA,
    }
    case |= {"parameters": {"FACIES": "three_facies"}, "ensemble_size": 60, "residual": "none"}
    case |= {
        "rock_physics": "soft_sand",
        "reduction": "none",
        "localization": {"use": "distance", "range": 3},
    }
    study = seismatch.run(case, tmp_path / "study", plugins=[PLUGIN])
    facies, truth = study.posterior.FACIES.values, study.truth("FACIES")
    assert set(np.unique(facies)) == {1, 2, 3}
    np.testing.assert_allclose(study.posterior.PORO, np.take([0.3, 0.22, 0.15], facies.astype(int) - 1), 1e-6)
    np.testing.assert_array_equal(study.truth("PORO"), np.take([0.3, 0.22, 0.15], truth.astype(int) - 1))
    assert np.mean(facies == truth) > np.mean(study.prior.FACIES.values == truth) + 0.2
    assert study.accepted().parameters.keys() == study.summary["truth"].keys() == {"FACIES_1", "FACIES_2"}
    assert "FACIES" in study.folder.report.read_text()
    assert [path.name for path in export_fields(study, tmp_path / "fields", member=4)] == ["PORO-4.grdecl"]
    seismatch.forecast(study, out=tmp_path / "forecast", overrides={"simulator.factor": 2}, plugins=[PLUGIN])
    with next((tmp_path / "forecast").glob("*.csv")).open() as file:
        row = next(csv.DictReader(file))
    assert float(row["mean"]) == pytest.approx(2 * float(study.posterior.PORO.sum("cell").mean()), rel=1e-5)
    assert export_scalars(study, tmp_path / "scalars.csv").read_text().startswith("member")


def test_the_residual_learns_through_a_nonlinear_seismic_model(tmp_path):
    surveys = [{"date": str(date), "base": str(toys.DATES[0])} for date in toys.DATES[1:]]
    data = {"use": "seismic", "attribute": "delay", "error": 2e-6, "surveys": surveys}
    case = toy_cases.seismic_case() | {"plugins": [STRANGERS], "updater": ES_MDA | {"steps": 6}}
    case |= {"ensemble_size": 60, "localization": {"use": "distance", "range": 4}}
    case["observations"] = {"seismic": data | {"seismic_model": "column_delay"}}
    case["rock_physics"], case["twin"]["rock_physics"] = Velocity(stiffening=560), Velocity(stiffening=400)
    learned, plain = (seismatch.run(case, tmp_path / name, residual=name) for name in ("kernel", "none"))
    last = [study.summary["iterations"][-1]["mismatch"]["seismic"] for study in (learned, plain)]
    print(last, learned.summary["truth"], plain.summary["truth"])
    assert last[0] < last[1] / 2
    assert np.abs(learned.surveys("seismic").correction).max() > 3e-6
    assert "vp" in learned.correction_curves()
    np.testing.assert_array_equal(learned.surveys("seismic").observed, plain.surveys("seismic").observed)


def test_the_joint_prior_is_the_covariance_of_the_draws(tmp_path):
    for number, values in enumerate(np.random.default_rng(0).random((4, 60))):
        np.save(tmp_path / f"real-{number}.npy", values)
    parameters = {
        "A": {"use": "normal", "mean": 3, "std": 2},
        "P": FIELD,
        "K": FIELD | {"variogram": "exponential", "angle": 30, "correlation": {"P": 0.7}},
        "B": {"use": "uniform", "min": 0, "max": 1},
        "N": FIELD | {"variogram": "spherical", "layers": [1, 3], "correlation": {"P": -0.2, "K": 0.3}},
    }
    case = toy_cases.linear_case() | {"simulator": Box(), "parameters": parameters, "updater": ES_MDA}
    prior = JointPrior(plan_of(case).space, 0)
    draws = prior.draw(range(5000), 1)
    sizes = {name: group.shape[1] for name, group in draws.items()}
    units = np.split(np.eye(sum(sizes.values())), np.cumsum(list(sizes.values()))[:-1], axis=1)
    product = prior.covariance_product(dict(zip(sizes, units, strict=True)))
    C = np.hstack([product[name] for name in sizes])
    np.testing.assert_allclose(C, C.T, atol=1e-6)
    np.testing.assert_allclose(np.diag(C), 1, atol=1e-5)
    np.testing.assert_allclose(C, np.cov(np.hstack(list(draws.values())).T), atol=0.075)
    np.testing.assert_array_equal(prior.draw([7], 1)["N"][0], draws["N"][7])

    parameters["P"] = {"use": "ensemble", "pattern": f"{tmp_path}/real-*.npy"}
    parameters["FREE"] = FIELD
    partly = JointPrior(plan_of(case | {"ensemble_size": 4, "localization": "none"}).space, 0)
    assert partly.groups == {"FREE", "(scalars)"}
    assert partly.draw(range(10), 1)["FREE"].shape == (10, 60)


@pytest.mark.parametrize("reduction", ["none", {"use": "wavelet", "threshold": 0}])
def test_a_coefficient_lies_where_its_weights_do(tmp_path, reduction):
    np.save(tmp_path / "survey.npy", np.random.default_rng(0).normal(6e6, 1e5, 16 * 12 * 4))
    surveys = [{"date": "2020-01-01", "file": str(tmp_path / "survey.npy")}]
    data = {"use": "seismic", "unit": "kg/m2/s", "error": 1e5, "surveys": surveys}
    case = toy_cases.linear_case() | {"simulator": Box(shape=(16, 12, 4)), "reduction": reduction}
    plan = plan_of(case | {"observations": {"survey": data}, "rock_physics": "soft_sand"})
    reduced = ReducedSurveys(plan.data.seismic[0], plan.case.component("reduction"))
    squares = np.transpose([reduced.blocks[0].coefficients([unit]) for unit in np.eye(768)]) ** 2
    cells, found = plan.model.grid.centres, reduced.locations[0]
    centres = squares @ cells
    extents = np.sqrt(np.maximum(squares @ cells**2 - centres**2, 0) + np.array([0, 0, 16 / 12]))
    errors = np.abs(found.positions - centres) / (extents + 1e-3)
    ratios = (found.extents + 1e-2) / (extents + 1e-2)
    print(errors.mean(), errors.max(), ratios.min(), ratios.max())
    assert errors.mean() < 0.12 and errors.max() < 0.6
    assert ratios.min() > 0.5 and ratios.max() < 1.7


def test_a_wrapper_sees_each_event_and_a_failing_listener_is_dropped_alone(tmp_path, caplog):
    heard = []

    class Wrapper:
        @hookimpl(wrapper=True)
        def seismatch_iteration_finished(self, iteration):
            heard.append(("before", iteration))
            return (yield)

    class Sound:
        @hookimpl
        def seismatch_iteration_finished(self, iteration):
            heard.append(("sound", iteration))

    class Failing:
        @hookimpl
        def seismatch_iteration_finished(self, iteration):
            raise RuntimeError("no network")

    class FailingWrapper:
        @hookimpl(wrapper=True)
        def seismatch_iteration_finished(self, iteration):
            yield
            raise RuntimeError("no disk")

    case = toy_cases.linear_case() | {"ensemble_size": 5, "updater": ES_MDA}
    with caplog.at_level(logging.WARNING):
        seismatch.run(case, tmp_path, plugins=[Sound(), Failing(), FailingWrapper(), Wrapper()], report=False)
    for listener in "before", "sound":
        assert [number for name, number in heard if name == listener] == [0, 1, 2, 3]
    assert heard[0] == ("before", 0)
    assert [caplog.text.count(text) for text in ("no network", "no disk")] == [1, 1]


STATE = {
    "matrix": np.arange(6, dtype=np.float32).reshape(2, 3).T / 7,
    "large": np.array([2**53 - 1]),
    "unsigned": np.array([200], np.uint8),
    "flags": np.array([True, False]),
    "empty": np.zeros((0, 3)),
    "a/b c": np.array([np.nan, np.inf]),
    "number": 0.1,
    "count": 3,
    "flag": True,
}


def test_an_updater_s_state_and_earlier_ensembles_come_back_bit_for_bit(tmp_path):
    class Keeping(EsMda):
        def step(self, problem, ensemble, state, done):
            for name, value in STATE.items() if done else ():
                assert type(state[name]) is type(value), name
                np.testing.assert_array_equal(state[name], value, strict=True)
            if done:
                np.testing.assert_array_equal(problem.ensemble(done - 1).misfit, state["misfit"])
            step = super().step(problem, ensemble, state, done)
            return step if isinstance(step, str) else Step(step.ensemble, STATE | {"misfit": ensemble.misfit})

    study = seismatch.run(toy_cases.linear_case(), tmp_path, ensemble_size=5, updater=Keeping(), report=False)
    assert study.iterations == 5


def test_a_plugin_may_name_a_default_that_no_other_names():
    class Defaults:
        @hookimpl
        def seismatch_defaults(self):
            return {"simulator": "mine", "updater": "es_mda"}

        @hookimpl
        def seismatch_simulators(self):
            return {"mine": toys.Linear}

    case = toy_cases.linear_case() | {"simulator": {}}
    with pytest.raises(seismatch.InputError, match="as the default updater"):
        load_case(read_document(case), [Defaults()])
    for updater in ES_MDA, "es_mda":
        assert isinstance(
            load_case(read_document(case, updater=updater), [Defaults()]).simulator, toys.Linear
        )


def test_distance_localization_moves_only_cells_within_twice_ert_s_radius(tmp_path):
    (tmp_path / "observations.txt").write_text(
        "SUMMARY_OBSERVATION a { KEY=F:W1; DATE=2020-01-01; VALUE=2; ERROR=0.5; "
        "LOCALIZATION { EAST=250; NORTH=150; RADIUS=120; }; };"
    )
    case = toys.field_case() | {"ensemble_size": 40, "updater": ES_MDA, "localization": "distance"}
    case["observations"] = {"wells": {"use": "ert", "file": str(tmp_path / "observations.txt")}}
    study = seismatch.run(case, tmp_path / "study", report=False)
    moved = (study.field("F") != study.field("F", 0)[study.members()]).any(axis=0)
    np.testing.assert_array_equal(moved, np.hypot(*(study.grid.centres[:, :2] - (250, 150)).T) < 240)
    with pytest.raises(seismatch.InputError, match=r"localization.*4 data have a place and no radius"):
        seismatch.check(toys.field_case() | {"localization": "distance"})


def only_increment(base):
    class Old(base):
        def increment(self, group, parameters, gain):
            return gain.innovations @ gain.basis @ gain.weights.T @ (parameters - parameters.mean(axis=0))

    class Preparing(Localization):
        def prepare(self, prior, untapered, rng):
            return Old()

    return Preparing()


def asking(question):
    class Asking(Updater):
        def planned_steps(self):
            return 1

        def step(self, problem, ensemble, state, done):
            return str(question(problem))

    return Asking()


@pytest.mark.parametrize("base", [Taper, SimpleNamespace])
def test_a_taper_with_only_increment_works_until_an_updater_needs_its_matrix(tmp_path, base):
    case = toy_cases.linear_case() | {"ensemble_size": 9, "updater": ES_MDA}
    plain = seismatch.run(case, tmp_path / "a", report=False)
    own = seismatch.run(case, tmp_path / "b", report=False, localization=only_increment(base))
    np.testing.assert_allclose(own.posterior.A, plain.posterior.A)
    updater = asking(lambda problem: problem.taper.matrix("(scalars)", [0], [0]))
    with pytest.raises(seismatch.InputError, match="give the taper a method `matrix"):
        seismatch.run(case, tmp_path / "c", localization=only_increment(base), updater=updater)


@pytest.mark.parametrize(
    "question, upgrade_step",
    [
        (lambda problem: problem.localized, "call `problem.taper`"),
        (lambda problem: problem.theta["weights"], "problem.prior.parameters"),
        (lambda problem: problem.theta.items(), "problem.prior.parameters"),
        (lambda _: Gain(*np.ones((3, 2, 2)), own=None), "`Gain.own` is gone"),
        (lambda _: Gain(*np.ones((5, 2, 2))), "`Gain.own` is gone"),
        (lambda _: Gain(*np.ones((3, 2, 2))).own, "`Gain.own` is gone"),
        (lambda _: Gain(*np.ones((4, 2, 2))), "adapted_to"),
        (lambda _: Gain(*np.ones((3, 2, 2))).responses, "adapted_to"),
        (lambda _: type("Old", (Reduction,), {"fit_repeated": lambda *_: None}), "override `fit_survey"),
    ],
)
def test_what_has_changed_in_the_interfaces_gives_its_upgrade_step(tmp_path, question, upgrade_step):
    with pytest.raises(seismatch.InputError, match=upgrade_step):
        seismatch.run(toy_cases.linear_case(), tmp_path, ensemble_size=3, updater=asking(question))


def test_a_vertical_range_limits_a_cell_s_datum_and_not_a_whole_well_s():
    class Placed(Model):
        def position(self, key):
            return 75.0, 125.0, 2.0

    class Layered(Box):
        def describe(self):
            return Placed(**vars(super().describe()))

    data = {"use": "planned", "keys": ["BPR:2,3,1", "WOPR:P"], "dates": ["2020-01-01"], "error": 1}
    case = {
        "simulator": Layered(),
        "parameters": {"F": FIELD},
        "observations": {"y": data},
        "updater": ES_MDA,
    }
    plan = plan_of(
        case | {"twin": {"data": ["y"]}, "localization": {"use": "distance", "range": [99, 99, 1]}}
    )
    prior = SimpleNamespace(
        parameters={"F": None}, geometry=planned_geometry(plan.model.grid, plan.space, plan.data)
    )
    taper = plan.localization.built.prepare(prior, frozenset(), None)
    np.testing.assert_allclose(
        taper.matrix("F", np.array([11, 31, 51]), np.arange(2)).T, [[1, 0, 0], [1, 1, 1]], atol=1e-6
    )
