import itertools

import numpy as np
import pytest

import seismatch
import toy_cases as toys
from seismatch.api import Grid, Result, hookimpl
from seismatch.forward.attributes import cell_tables
from seismatch.study.outliers import OutlierRule
from seismatch_plugins.rock_physics import NoRockPhysics

ROWS = [
    ("Y", str(date)[:10], value, toys.ERROR) for date, value in zip(toys.DATES, toys.OBSERVED, strict=True)
]


def run(case, out, **overrides):
    return seismatch.run(case, out, overrides=overrides, report=False)


def with_table(folder, rows, **settings):
    folder.mkdir()
    (folder / "y.csv").write_text(
        "key,date,value,error\n" + "".join(",".join(map(str, r)) + "\n" for r in rows)
    )
    table = {"use": "table", "file": str(folder / "y.csv"), **settings}
    return toys.linear_case() | {"ensemble_size": 30, "observations": {"y": table}}


def test_a_study_reaches_the_exact_posterior_and_reports_the_defined_mismatch(tmp_path):
    study = run(toys.linear_case(), tmp_path, ensemble_size=600, updater={"use": "es_mda", "steps": 2})
    covariance = np.linalg.inv(np.eye(2) + toys.SLOPES.T @ toys.SLOPES / toys.ERROR**2)
    mean, std = covariance @ toys.SLOPES.T @ toys.OBSERVED / toys.ERROR**2, np.sqrt(covariance.diagonal())
    members = study.posterior[["A", "B"]].to_dataarray().values
    assert (np.abs(members.mean(axis=1) - mean) < 4 * std / np.sqrt(600)).all()
    np.testing.assert_allclose(members.std(axis=1), std, rtol=4 / np.sqrt(1200))
    mismatch = np.mean(((members.T @ toys.SLOPES.T - toys.OBSERVED) / toys.ERROR) ** 2)
    assert study.summary["iterations"][-1]["mismatch"]["y"] == pytest.approx(mismatch)
    assert (study.summary["status"], study.summary["simulations"]) == ("finished", 1800)


def test_a_withheld_well_value_changes_its_score_and_nothing_else(tmp_path):
    first, second = (
        run(with_table(tmp_path / name, rows, withhold={"dates": ["2022-01-01"]}), tmp_path / name / "out")
        for name, rows in (("a", ROWS), ("b", [*ROWS[:2], ("Y", "2022-01-01", 1e4, 3)]))
    )
    assert first.posterior.identical(second.posterior)
    assert first.series("y").predicted.equals(second.series("y").predicted)
    assert (
        second.summary["iterations"][-1]["withheld"]["y"]
        > 1e6
        > first.summary["iterations"][-1]["withheld"]["y"]
    )


def test_a_withheld_survey_changes_its_score_and_nothing_else(tmp_path):
    observed = run(toys.seismic_case(), tmp_path / "twin").surveys("seismic").observed.values
    studies = []
    for factor in (1.0, 1.2):
        surveys = []
        for index, date in enumerate(toys.DATES):
            np.save(
                file := tmp_path / f"{factor}-{index}.npy",
                observed[index].ravel() * (factor if index == 1 else 1),
            )
            surveys.append({"date": str(date), "file": str(file)})
        data = {
            "use": "seismic",
            "unit": "kg/m2/s",
            "surveys": surveys,
            "withhold": {"dates": ["2021-01-01"]},
        }
        studies.append(
            run(toys.seismic_case(), tmp_path / str(factor), twin=None, observations={"seismic": data})
        )
    first, second = studies
    assert first.posterior.identical(second.posterior)
    assert first.surveys("seismic")["mean"].equals(second.surveys("seismic")["mean"])
    assert first.summary["iterations"][-1]["withheld"] != second.summary["iterations"][-1]["withheld"]


def test_a_residual_that_reads_the_data_cannot_be_scored_on_withheld_ones():
    reading = {"residual": {"use": "kernel", "inputs": ["porosity", "observed"]}}
    assert seismatch.check(toys.seismic_case(), overrides=reading)["pending"] == ["seismic"]
    with pytest.raises(seismatch.InputError, match="withheld survey cannot be scored"):
        seismatch.check(
            toys.seismic_case(), overrides=reading | {"observations.seismic.withhold.after": "2021-06-01"}
        )


def test_weight_and_inflation_equal_larger_errors_and_leave_the_score_alone(tmp_path):
    doubled = [(*row[:3], 2 * row[3]) for row in ROWS]
    cases = {
        "errors": (doubled, {}),
        "weight": (ROWS, {"weight": 0.25}),
        "inflate": (ROWS[::-1], {"inflate": 2}),
    }
    errors, *others = (
        run(with_table(tmp_path / n, rows, **s), tmp_path / n / "out") for n, (rows, s) in cases.items()
    )
    for other in others:
        np.testing.assert_allclose(other.posterior["A"], errors.posterior["A"], atol=1e-9)
        ratio = (
            other.summary["iterations"][0]["mismatch"]["y"] / errors.summary["iterations"][0]["mismatch"]["y"]
        )
        assert ratio == pytest.approx(4)


def test_conflicting_data_are_flagged_once_and_kept_unless_asked(tmp_path):
    case = with_table(tmp_path / "case", [*ROWS, ROWS[0], ("Y", "2021-01-01", 50, 0.5)])
    kept, aside = (run(case, tmp_path / rule, conflicting_data=rule) for rule in ("keep", "set_aside"))
    assert [flag["what"] for flag in kept.summary["flagged"]] == ["Y on 2021-01-01"]
    assert [len(study.summary["set_aside"]) for study in (kept, aside)] == [1, 2]
    assert kept.posterior["B"].mean() > 5 > aside.posterior["B"].mean()


def test_the_twin_follows_the_seed_and_never_the_studys_components(tmp_path):
    other = {"rock_physics": "stiff_sand", "reduction": "none", "residual": "none", "ensemble_size": 25}
    base, changed, reseeded = (
        run(
            toys.seismic_case() | {"updater": {"use": "es_mda", "steps": 1}},
            tmp_path / str(index),
            **overrides,
        )
        for index, overrides in enumerate([{}, other, {"seed": 5}])
    )
    assert base.surveys("seismic").observed.equals(changed.surveys("seismic").observed)
    np.testing.assert_array_equal(base.field("PORO", 0)[:25], changed.field("PORO", 0))
    assert not np.allclose(base.truth("PORO"), reseeded.truth("PORO"))
    gaussian, true = base.field("PORO", space="gaussian"), (base.truth("PORO") - 0.25) / 0.03
    low, high = np.percentile(gaussian, (10, 90), axis=0)
    score = base.summary["truth"]["PORO"]
    assert score["rmse"] == pytest.approx(np.sqrt(np.mean((gaussian.mean(axis=0) - true) ** 2)), rel=1e-4)
    assert score["coverage"] == pytest.approx(np.mean((low <= true) & (true <= high)))


def test_a_rock_physics_constant_is_estimated_like_any_parameter(tmp_path):
    uncertain = {
        "parameters.N": {"use": "uniform", "min": 3, "max": 12},
        "rock_physics": {"use": "soft_sand", "coordination": "<N>"},
        "parameters.PORO.std": 0.005,
        "updater.max_iterations": 5,
        "twin.values": {"N": 9},
    }
    study = run(toys.seismic_case(), tmp_path / "a", residual="none", **uncertain)
    assert float(study.posterior["N"].mean()) == pytest.approx(9, abs=0.6)
    assert study.posterior["N"].std() < 0.3 * study.prior["N"].std()
    with pytest.raises(seismatch.InputError, match="give it `min` and `max`"):
        run(
            toys.seismic_case(),
            tmp_path / "b",
            **uncertain | {"parameters.N": {"use": "normal", "mean": 9, "std": 4}},
        )


def test_every_combination_of_built_ins_lowers_the_mismatch_or_is_refused(tmp_path):
    refused, donors = [], []
    combinations = itertools.product(
        ["soft_sand", "stiff_sand", "none"],
        ["kernel", "offset", "none"],
        ["wavelet", "none"],
        [{"use": "rlm_mac", "max_iterations": 1}, {"use": "es_mda", "steps": 1}],
        ["correlation", "none"],
    )
    for index, chosen in enumerate(combinations):
        keys = dict(
            zip(["rock_physics", "residual", "reduction", "updater", "localization"], chosen, strict=True)
        )
        case = toys.seismic_case() | keys | {"ensemble_size": 20}
        try:
            seismatch.check(case)
        except seismatch.InputError as error:
            refused.append((chosen[0], "gives impedance" in str(error)))
            continue
        study = seismatch.run(case, tmp_path / str(index), reuse=donors[:1], report=False)
        donors.append(study.path)
        before, after = (entry["mismatch"]["seismic"] for entry in study.summary["iterations"])
        assert after < before, chosen
    assert refused == [("none", True)] * 24


def test_a_lost_cell_takes_its_neighbours_state():
    result = Result(states={"x": np.array([[1.0, 2.0, 3.0, np.nan]])}, active=np.array([1, 1, 1, 0], bool))
    tables = cell_tables(result, Grid.regular((4, 1, 1)), 1, NoRockPhysics(), ["x"])
    assert tables["x"]["predicted"].tolist() == [[1, 2, 3, 3]]


@pytest.mark.parametrize("members", [4, 10, 100])
def test_healthy_heavy_tails_are_kept_and_broken_runs_are_not(members):
    def dropped(misfit):
        rule = OutlierRule.of(misfit)
        return [row for row, values in enumerate(misfit) if rule.objection(values)]

    healthy = [100 * np.random.default_rng(seed).lognormal(0, 1, (members, 1)) for seed in range(100)]
    assert sum(bool(dropped(misfit)) for misfit in healthy) <= 1
    healthy[0][1] = 1e8
    assert dropped(healthy[0]) == [1]
    # The only member with water breakthrough is the only one that fits.
    assert not dropped(np.array([[-1e5]] * (members - 1) + [[0.0]]))


def test_listeners_hear_of_members_and_iterations_and_cannot_break_the_study(tmp_path):
    heard = []

    class Listener:
        @hookimpl
        def seismatch_iteration_finished(self, iteration, summary):
            heard.append((iteration, summary["members"]))

        @hookimpl
        def seismatch_member_finished(self, event):
            heard.append(event.total)
            raise RuntimeError

    case = toys.linear_case() | {"ensemble_size": 5, "updater": {"use": "es_mda", "steps": 1}}
    seismatch.run(case, tmp_path, plugins=[Listener()], report=False)
    assert heard == [5, (0, 5), (1, 5)]
