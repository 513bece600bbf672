"""What may change between two starts, what `--reuse` takes over, and whose files are safe."""

import pytest

import seismatch
from running import model
from running.harness import contents
from seismatch.store.files import PARTIAL_SUFFIX


@pytest.fixture
def done(rig):
    seismatch.run(rig.case, rig.out, report=False)
    return rig


def test_a_finished_study_is_left_as_it_is(finished):
    before, starts = contents(finished.out), finished.starts()
    assert "finished" in finished.run("--set", "executor.jobs=7")
    assert (contents(finished.out), finished.starts()) == (before, starts)


def test_changed_settings_are_refused_by_name(finished):
    changes = {
        "parameters.A.std=2": "parameters.A.std was 1.0 and is now 2.0",
        "updater={use: rlm_mac}": "updater.use was es_mda and is now rlm_mac",
        "seed=2": "seed was 1 and is now 2",
    }
    before = contents(finished.out)
    said = finished.run(*(f"--set={change}" for change in changes), status=2)
    assert [named for named in changes.values() if named not in said] == []
    assert contents(finished.out) == before


def test_changed_files_are_refused_by_name(done):
    done.observe(model.responses(0.7, -0.5))
    with (done.case / "model.py").open("a") as script:
        script.write("# edited\n")
    said = done.run(status=2)
    assert "observations.csv has changed" in said
    assert "model.py has changed" in said


def test_workers_and_a_higher_limit_may_change(rig):
    def run(out, limit, jobs):
        rig.configure(
            updater={"use": "rlm_mac", "max_iterations": limit}, executor={"use": "local", "jobs": jobs}
        )
        rig.out = rig.out.with_name(out)
        seismatch.run(rig.case, rig.out, report=False)
        return rig.answer()

    assert len(run("extended", 1, jobs=1)["iterations"]) == 2
    extended = run("extended", 2, jobs=3)
    assert len(extended["iterations"]) == 3
    assert not rig.repeats()
    assert "max_iterations was 2 and is now 1" in rig.run("--set", "updater.max_iterations=1", status=2)
    assert run("at once", 2, jobs=2) == extended


def test_a_damaged_simulation_is_run_again(done):
    expected = done.answer()
    (done.out / "summary.json").unlink()
    (done.out / "iterations/2/ensemble.nc").unlink()
    last = max(done.out.glob("simulations/*.nc"), key=lambda path: path.stat().st_mtime_ns)
    last.write_bytes(last.read_bytes()[:-20])
    seismatch.run(done.case, done.out, report=False)
    assert done.answer() == expected
    assert done.repeats().total() == 1


def test_reuse_takes_identical_simulations_and_only_when_asked(done):
    def prior_runs():
        return sum(start.iteration == "0" for start in done.starts())

    donor, before = done.out, contents(done.out)
    done.configure(updater={"use": "es_mda", "steps": 1})
    done.out = donor.with_name("reusing")
    done.run("--reuse", donor)
    reusing = done.answer()
    assert (prior_runs(), reusing["reused"], reusing["simulations"]) == (6, 6, 6)

    done.out = donor.with_name("unasked")
    seismatch.run(done.case, done.out, report=False)
    assert prior_runs() == 12
    assert done.answer() == reusing | {"reused": 0, "simulations": 12}

    with (done.case / "model.py").open("a") as script:
        script.write("# edited\n")
    seismatch.run(done.case, donor.with_name("edited"), reuse=donor, report=False)
    assert prior_runs() == 18
    assert contents(donor) == before


@pytest.mark.parametrize("target", ["", "case", "case/model.py", "case/model.py/study", "theirs", "link"])
def test_nothing_foreign_is_touched_whatever_out_names(rig, tmp_path, target):
    for name in ("study.json", "summary.json", "report.html", "runs/a", "simulations/0.nc"):
        (tmp_path / "theirs" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "theirs" / name).write_text("{}")
    (tmp_path / "link").symlink_to("theirs")
    before = contents(tmp_path)
    with pytest.raises(seismatch.InputError):
        seismatch.run(rig.case, tmp_path / target)
    assert contents(tmp_path) == before


def test_a_users_files_inside_a_study_survive_its_resumption(done):
    (done.out / "iterations/2/ensemble.nc").unlink()
    (done.out / "summary.json").unlink()
    notes = [done.out / name / "notes.txt" for name in ("", "runs", "logs", "simulations", "iterations/2")]
    for note in notes:
        note.parent.mkdir(exist_ok=True)
        note.write_text("mine")
    (torn := done.out / f"simulations/.0{PARTIAL_SUFFIX}").touch()
    seismatch.run(done.case, done.out, report=False)
    assert not torn.exists()
    assert [note.read_text() for note in notes] == ["mine"] * len(notes)
