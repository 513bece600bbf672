"""Members that fail, through the command line."""

import csv

import numpy as np
import pytest

import seismatch
from running import model
from running.harness import Rig
from seismatch.store.files import read_arrays
from seismatch.study.evaluation import WHOLE_STEP_SHARES

SIZE = 26
# What the member does, its attempts, and the reason given.
FAILURES = [
    ("crash", 2, "exited with status 1; its log says: Error: the solver diverged"),
    ("segfault", 2, "killed by signal 11"),
    ("daemon hang", 2, "timed out after 2 s"),
    ("silent", 2, "wrote no responses.csv"),
    ("short", 2, "the output has no FLAT (and 1 more)"),
    ("stale", 2, "stale"),
    ("garbled", 2, "responses.csv"),
    ("nan", 1, "Q is nan on 2020-02-01"),
    ("infinity", 1, "Q is -inf on 2020-02-01"),
    ("huge", 1, "far"),
    ("wild", 1, "outlier"),
]
# Its first attempt leaves a whole table, which the second must not be credited with.
HEIR, LUCKY, LATE = len(FAILURES), len(FAILURES) + 1, SIZE - 1
SURVIVORS = list(range(LUCKY, LATE))


@pytest.fixture(scope="module")
def battered(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("battered")) as rig:
        rig.configure(ensemble_size=SIZE, executor={"use": "local", "jobs": 2, "timeout": 2})
        rig.observe(model.responses(0.8, -0.5), "FLAT,2020-01-01,7,1\nFLAT,2020-02-01,50,1\n")
        plan = {str(member): [action] for member, (action, _, _) in enumerate(FAILURES)}
        rig.plan(plan | {HEIR: ["crash", "silent"], LUCKY: ["crash", "daemon"], f"{LATE}@1": ["wild"]})
        rig.said = rig.run()
        yield rig


@pytest.mark.parametrize("member", range(len(FAILURES)), ids=[action for action, _, _ in FAILURES])
def test_a_failed_member_is_dropped_with_its_reason_and_log(battered, member):
    _, attempts, reason = FAILURES[member]
    (failure,) = [each for each in battered.summary()["failed"] if each["member"] == member]
    assert failure["dropped"]
    assert reason in failure["reason"]
    assert f"this is member {member}" in (battered.out / failure["log"]).read_text()
    # Members that fail one after the other may have met an outage, and get further tries.
    assert len(battered.starts(member)) in ([1] if attempts == 1 else [2, 3, 4])


def test_survivors_keep_their_ids_and_their_own_predictions(battered):
    battered.cli("export", battered.out, "--scalars", "scalars.csv")
    with (battered.control / "scalars.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["member"]) for row in rows] == SURVIVORS
    assert len({row["A"] for row in rows}) == len(rows)
    stored = read_arrays(battered.out / "iterations/2/ensemble.nc")[0]["series/wells"]
    np.testing.assert_allclose(stored[:, -3:], [model.responses(float(r["A"]), float(r["B"])) for r in rows])
    assert np.mean([float(row["A"]) for row in rows]) == pytest.approx(0.8, abs=0.15)
    assert [each["members"] for each in battered.summary()["iterations"]] == [14, 13, 13]


def test_data_with_no_spread_or_in_conflict_are_flagged_once_and_kept(battered):
    summary = battered.summary()
    assert [(flag["what"], "conflicts" in flag["reason"]) for flag in summary["flagged"]] == [
        ("FLAT on 2020-01-01", False),
        ("FLAT on 2020-02-01", True),
    ]
    assert not summary["set_aside"]
    assert summary["iterations"][-1]["mismatch"]["wells"] == pytest.approx(43**2 / 5, rel=0.01)


def test_rescaling_a_datum_with_its_error_makes_no_outlier_and_changes_nothing(rig, finished):
    first, second, third = model.responses(0.8, -0.5)
    rig.observe([first, second * 1e9, third])
    table = rig.case / "observations.csv"
    table.write_text(table.read_text().replace(f"{second * 1e9},0.2", f"{second * 1e9},2e8"))
    rig.plan({"all": ["rescale"]})
    seismatch.run(rig.case, rig.out, report=False)
    scaled, plain = (read_arrays(each.out / "iterations/2/ensemble.nc")[0] for each in (rig, finished))
    np.testing.assert_allclose(scaled["scalars"], plain["scalars"], atol=1e-5)


def test_no_run_leaves_a_process_behind(battered):
    assert battered.daemons()
    assert not battered.processes()


def test_the_mean_model_may_fail(rig):
    rig.configure(ensemble_size=10, updater={"use": "rlm_mac", "max_iterations": 3})
    rig.plan({"mean": ["crash"]})
    rig.run()
    first, *_, last = rig.summary()["iterations"]
    assert rig.starts("mean")
    assert last["members"] == 10
    assert last["mismatch"]["wells"] < first["mismatch"]["wells"] / 5


def test_too_few_members_stop_a_study_that_then_resumes_in_full(rig, finished):
    rig.plan({f"{member}@1": ["crash"] for member in range(4)})
    said = rig.run(status=1)
    assert "only 2 of 6 members" in said
    assert "the solver diverged" in said
    assert rig.summary()["status"] == "failed"
    rig.plan({})
    rig.run()
    # The shorter steps of the other two were runs too.
    assert rig.answer() == finished.answer() | {"simulations": 18 + 2 * len(WHOLE_STEP_SHARES)}
