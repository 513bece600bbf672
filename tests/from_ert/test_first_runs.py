"""Priors that the first run makes, when runs fail, bounds bite or a twin needs a truth."""

import numpy as np
import pytest

import seismatch
from seismatch.api import Grid, InputError, Model, Result, Series, SimulationError, Simulator, StudyError
from seismatch.store.results import read_result

CALLS = []


def own_field(member):
    return np.random.default_rng(member).uniform(0.1, 0.3, 4).astype(np.float32)


class Maker(Simulator):
    in_process = True
    failing: list[int] = []

    def describe(self):
        return Model(Grid.regular((4, 1, 1)), makes=frozenset({"F"}))

    def simulate(self, run):
        CALLS.append((run.member, "F" in run.inputs))
        made = {} if "F" in run.inputs else {"F": own_field(run.member)}
        if made and run.member in self.failing:
            raise SimulationError("no geology", retry=False)
        value = float({**run.inputs, **made}["F"][0])
        return Result(
            {key: Series(t, np.full(len(t), value)) for key, t in run.request.series.items()}, made=made
        )


def run(folder, failing=(), prior=None, out="study", **more):
    (folder / "data.csv").write_text("key,date,value,error\nY,2020-01-01,0.25,0.02\n")
    CALLS.clear()
    case = {
        "ensemble_size": 8,
        "simulator": Maker(failing=list(failing)),
        "parameters": {"F": {"use": "first_run", **(prior or {})}},
        "observations": {"wells": {"use": "table", "file": str(folder / "data.csv")}},
        "updater": {"use": "es_mda", "steps": 1},
        "localization": "none",
    }
    return seismatch.run(case, folder / out, report=False, **more)


def test_a_member_that_fails_is_dropped_and_the_others_keep_their_own_fields(tmp_path):
    study = run(tmp_path, failing=[2])
    assert list(study.members(0)) == [0, 1, 3, 4, 5, 6, 7]
    assert (study.field("F", 0) == [own_field(member) for member in study.members(0)]).all()
    assert [(each["member"], each["reason"]) for each in study.summary["failed"]] == [(2, "no geology")]
    assert (2, True) not in CALLS


def test_too_many_failures_stop_the_study_with_their_reasons(tmp_path):
    with pytest.raises(StudyError, match=r"only 3 of 8 members made their fields.*\n  member \d: no geology"):
        run(tmp_path, failing=range(5))


def test_only_a_field_that_its_bounds_change_is_run_again(tmp_path):
    study = run(tmp_path, prior={"max": 0.27})
    clipped = sum(own_field(member).max() > 0.27 for member in range(8))
    assert 0 < clipped < 8
    assert study.summary["simulations"] == 8 + clipped + 8
    first_cells = [study.simulation(member, 0).series["Y"].values[0] for member in range(8)]
    assert first_cells == pytest.approx(study.field("F", 0)[:, 0])


def test_a_twins_truth_is_one_more_first_run(tmp_path):
    study = run(tmp_path, twin={"data": ["wells"]})
    assert (8, False) in CALLS
    (true_run,) = study.path.glob("simulations/truth-*")
    assert read_result(true_run).series["Y"].values == [own_field(8)[0]]
    assert len(study.members()) == 8


def test_another_study_takes_the_first_runs_over(tmp_path):
    first = run(tmp_path)
    second = run(tmp_path, out="second", reuse=first.path)
    assert second.summary["simulations"] == 0
    assert (second.field("F") == first.field("F")).all()


def test_the_simulator_must_make_that_field(tmp_path):
    with pytest.raises(InputError, match="runs make F, not G"):
        run(tmp_path, prior={"keyword": "G"})
