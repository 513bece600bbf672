import numpy as np
import pytest

import seismatch
import toy_cases as toys
from benchmarks.accuracy import scalars
from benchmarks.accuracy.linear import DATES, LinearField
from seismatch.api import Result, Series, SimulationError
from seismatch.testing.toys import LinearRock, NormalParameter, survey_case
from seismatch_plugins.updaters import IteratedRegression
from seismatch_plugins.updaters.theta import recentred
from support import ROOT


class WithScalar(LinearField):
    """The scalar SHIFT adds to the wells' data, and one member always fails."""

    side: int = 12

    def simulate_batch(self, runs):
        if any(run.member == 5 for run in runs):
            raise SimulationError("it does not converge")
        return [
            Result(
                {key: Series(s.times, s.values + run.inputs["SHIFT"]) for key, s in r.series.items()},
                r.states,
            )
            for run, r in zip(runs, super().simulate_batch(runs), strict=True)
        ]


def run(folder, dates=3, **overrides):
    wells = {
        "use": "planned",
        "keys": ["WBHP:*"],
        "dates": [str(date) for date in DATES[:dates]],
        "error": 0.2,
    }
    case = {
        "ensemble_size": 60,
        "simulator": WithScalar(),
        "parameters": {
            "SEEN": {"use": "gaussian_field", "mean": 0, "std": 1, "range": [3, 3, 0]},
            "SHIFT": {"use": "normal", "mean": 0, "std": 1},
        },
        "observations": {"wells": wells},
        "updater": {"max_iterations": 3},
        "twin": {"data": ["wells"]},
    }
    return seismatch.run(case, folder, overrides=overrides, report=False)


def test_a_scalar_beside_a_field_gets_its_exact_posterior(tmp_path):
    study, (j, i) = run(tmp_path), np.indices((12, 12)).reshape(2, -1)
    C = np.eye(145)
    C[:-1, :-1] = np.exp(-((i[:, None] - i) ** 2 + (j[:, None] - j) ** 2) / 9)
    H = np.column_stack([WithScalar().averages().reshape(27, -1), np.ones(27)])
    gain = C @ H.T @ np.linalg.inv(H @ C @ H.T + 0.04 * np.eye(27))
    mean, covariance = gain @ study.well_data("wells").observed, C - gain @ H @ C
    members = np.column_stack([study.field("SEEN"), study.scalars()["SHIFT"]])
    assert len(members) == 59
    assert np.abs((members.mean(axis=0) - mean) / np.sqrt(np.diag(covariance))).max() < 0.3
    assert members[:, -1].std() == pytest.approx(np.sqrt(covariance[-1, -1]), rel=0.1)
    assert np.std(members @ H.T, axis=0).mean() == pytest.approx(
        np.sqrt(np.diag(H @ covariance @ H.T)).mean(), rel=0.15
    )


def test_one_more_member_or_one_more_weak_datum_changes_little(tmp_path):
    weak = {"use": "planned", "keys": ["WBHP:W0"], "dates": [str(DATES[0])], "error": 10}
    changes = [{}, {"ensemble_size": 61}, {"observations.weak": weak, "twin.data": ["wells", "weak"]}]
    base, *others = (run(tmp_path / str(n), **overrides).field("SEEN") for n, overrides in enumerate(changes))
    for other in others:
        # The mean of SHIFT, which moves the whole field, has a sampling error of about 0.04.
        assert np.sqrt(np.mean((other.mean(axis=0) - base.mean(axis=0)) ** 2)) < 0.06
        assert other.std(axis=0).mean() == pytest.approx(base.std(axis=0).mean(), rel=0.03)


def test_threads_change_no_bit(tmp_path):
    one, three = (run(tmp_path / str(n), updater={"max_iterations": 2, "threads": n}) for n in (1, 3))
    assert one.posterior.identical(three.posterior)


def test_a_localization_that_the_case_names_confines_the_sensitivities(tmp_path):
    far = {
        "simulator": WithScalar(side=30),
        "observations.wells.keys": ["WBHP:W0"],
        "parameters.SHIFT": {"use": "constant", "value": 0},
    }
    study = run(tmp_path, localization={"use": "distance", "range": [1, 1]}, **far)
    mean = np.abs(study.field("SEEN").mean(axis=0)).reshape(30, 30)
    assert mean[:10, :10].max() > 0.1
    assert mean[18:].max() < 1e-4


@pytest.mark.parametrize("members", [2, 3, 8])
def test_the_smallest_ensembles_run_to_the_end(tmp_path, members):
    case = toys.seismic_case() | {"ensemble_size": members, "updater": {"max_iterations": 4}}
    assert seismatch.run(case, tmp_path, report=False).iterations == 5


def test_the_size_of_the_model_error_follows_the_physics(tmp_path):
    def size(name, **rock):
        settings = {"seed": 201, "ensemble_size": 50, "updater.max_iterations": 3, **rock}
        study = seismatch.run(ROOT / "cases/five_spot", tmp_path / name, overrides=settings, report=False)
        return np.std(np.diff(study.survey_data("seismic").correction[[0, -1]], axis=0))

    assert size("right") < 0.25 * size("wrong", variant="fluids")


@pytest.mark.parametrize(
    "formula, error, true",
    [(np.exp, 0.5, 3.4), (np.exp, 0.005, -2.3), (lambda a: np.tanh(2 * a), 0.002, 1.32)],
    ids=["far up a steep slope", "far down a gentle one", "at the edge of a plateau"],
)
def test_a_scalar_is_found_where_the_response_bends_strongly(tmp_path, formula, error, true):
    class Bent(toys.Linear):
        def simulate(self, run):
            return Result({"Y": Series(toys.DATES[:1], np.array([formula(run.inputs["A"])]))})

    (tmp_path / "y.csv").write_text(f"key,date,value,error\nY,2020-01-01,{formula(true)},{error}\n")
    case = {
        "ensemble_size": 40,
        "simulator": Bent(),
        "parameters": {"A": {"use": "normal", "mean": 0, "std": 1}},
        "observations": {"y": {"use": "table", "file": str(tmp_path / "y.csv")}},
    }
    found = seismatch.run(case, tmp_path / "study", report=False).scalars()["A"]
    std = error * 1e-4 / (formula(true + 1e-4) - formula(true))
    assert found.mean() == pytest.approx(true, abs=std)
    assert found.std() == pytest.approx(std, rel=0.5)


def test_a_discrete_scalar_stays_on_the_level_that_the_data_show(tmp_path, monkeypatch):
    monkeypatch.setitem(scalars.PROBLEMS, "level", (("levels", "normal"), lambda a, b: [10 * a, 2 * b]))
    scalars.scores(tmp_path, "level", 1, {"ensemble_size": 50})
    study = seismatch.Study(tmp_path / "study")
    assert all((study.scalars(step)["A"] == study.truth("A")).all() for step in range(1, 7))


def test_a_scalar_that_is_the_porosity_of_a_facies_is_found(tmp_path):
    values = {"shale": 0.1, "sand": "<SAND>"}
    facies = {"use": "truncated_gaussian", "range": [3, 3, 0], "properties": {"SEEN": values}}
    survey = {"use": "seismic", "attribute": "seen", "error": 0.02, "surveys": [{"date": str(DATES[0])}]}
    case = {
        "ensemble_size": 60,
        "simulator": LinearField(side=12),
        "parameters": {
            "SAND": {"use": "normal", "mean": 0.25, "std": 0.04},
            "FACIES": facies | {"proportions": {"shale": 0.5, "sand": 0.5}},
        },
        "observations": {"survey": survey},
        "residual": "none",
        "updater": {"max_iterations": 4},
        "twin": {"data": ["survey"], "values": {"SAND": 0.3}},
    }
    sand = seismatch.run(case, tmp_path, report=False).scalars()["SAND"]
    assert abs(sand.mean() - 0.3) < 0.01 and sand.std() < 0.01


class Probing(IteratedRegression):
    """After each step it probes every stored ensemble, with its own θ and with one that is out of range."""

    def step(self, problem, ensemble, state, done):
        step = super().step(problem, ensemble, state, done)
        for runs in map(problem.ensemble, range(done + 1)):
            np.testing.assert_array_equal(problem.probe(runs, {}), runs.misfit)
            moved = recentred(problem, runs, ensemble.parameters)
            for name in problem.theta - problem.held:
                shift = moved.parameters[name] - runs.parameters[name]
                needed = ensemble.parameters[name].mean(axis=0) - runs.parameters[name].mean(axis=0)
                np.testing.assert_allclose(shift, np.broadcast_to(needed, shift.shape), 1e-3, 1)
            assert recentred(problem, runs, {k: v * np.nan for k, v in runs.parameters.items()}) is runs
        return step


def test_probing_earlier_ensembles_costs_no_run_and_changes_nothing(tmp_path):
    case = survey_case() | {"rock_physics": LinearRock()}
    plain, probing = (
        seismatch.run(case, tmp_path / kind.__name__, updater=kind(max_iterations=2), report=False)
        for kind in (IteratedRegression, Probing)
    )
    np.testing.assert_array_equal(probing.field("PORO"), plain.field("PORO"))
    assert probing.summary["simulations"] == plain.summary["simulations"]


def test_probes_of_a_resumed_study_read_its_runs_though_an_inputs_last_bit_differs(tmp_path, monkeypatch):
    case = survey_case() | {"rock_physics": LinearRock(), "ensemble_size": 12}
    seismatch.run(case, tmp_path, updater={"max_iterations": 2}, report=False)
    physical = NormalParameter.physical
    monkeypatch.setattr(NormalParameter, "physical", lambda *given: np.nextafter(physical(*given), 1))
    study = seismatch.run(case, tmp_path, updater={"max_iterations": 3}, report=False)
    assert len(study.folder.keys("simulations")) <= 4 * 12 + 2
