"""Whatever shapes a run invalidates it, declared or not. What shapes nothing blocks nothing."""

import json
import shutil
import sys

import numpy as np
import pytest

import seismatch
from results.cases import tank_case
from running.harness import contents
from running.project import NORMAL, Project, command, mean
from seismatch.api import Request, Result, RockPhysics, Series, hookimpl
from seismatch.runs.repeating import changed_quantity
from seismatch.study import manifest, resuming
from seismatch.testing.toys import LinearData, scalar_case
from seismatch_plugins.updaters import RlmMac

SCRIPT = """\
import json
from helpers.physics import FACTOR
y = FACTOR * json.load(open("parameters.json"))["A"]
open("responses.csv", "w").write(f"key,date,value\\nY,2001-01-01,{y}\\n")
"""


def imported_module(project, factor, _):
    project.write("physics.py", "from rock.constants import FACTOR\n")
    project.write("rock/constants.py", f"FACTOR = {factor}\n")
    project.model("y = physics.FACTOR * a", imports="import physics")
    return "module rock.constants"


def module_of_a_script(project, factor, _):
    project.write("helpers/physics.py", f"FACTOR = {factor}\n")
    project.write("script.py", SCRIPT)
    run = [sys.executable, "-SB", "{case}/script.py"]
    project.configure(simulator={"use": "command", "run": run, "date_order": None}, ensemble_size=6)
    return "module helpers.physics"


def module_on_a_path_that_a_script_adds(project, factor, _):
    project.write("code/lib/helpers/physics.py", f"FACTOR = {factor}\n")
    adding = "import os, sys\nsys.path.insert(0, os.path.join(os.path.dirname(__file__), 'code', 'lib'))\n"
    project.write("script.py", adding + SCRIPT)
    run = [sys.executable, "-SB", "{case}/script.py"]
    project.configure(simulator={"use": "command", "run": run}, ensemble_size=3)


def file_that_it_reads(project, factor, _):
    (project.root / "factor.txt").write_text(str(factor))
    project.model("y = a * float((HERE.parent / 'factor.txt').read_text())")
    return "now gives other values of Y"


def file_that_it_prepares_from(project, factor, _):
    (project.root / "factor.txt").write_text(str(factor))
    prepare = "def prepare(self, shared, *_):\n"
    prepare += "    (shared / 'f').write_text((HERE.parent / 'factor.txt').read_text())"
    project.model("y = a * float((run.shared / 'f').read_text())", more=prepare)
    return "now gives other values of Y"


def version(project, factor, monkeypatch):
    monkeypatch.setenv("FACTOR", str(factor))
    project.model(
        "y = a * float(os.environ['FACTOR'])", more="def version(self):\n    return os.environ['FACTOR']"
    )
    return "(version) was 1 and is now -2"


@pytest.mark.parametrize(
    "shape", [imported_module, module_of_a_script, file_that_it_reads, file_that_it_prepares_from, version]
)
def test_a_changed_model_is_refused_for_resuming_reuse_and_forecasts(tmp_path, monkeypatch, shape):
    project = Project(tmp_path)
    shape(project, 1, monkeypatch)
    assert mean(project.run()) == pytest.approx(1, abs=0.15)
    assert project.run("unchanged", reuse=project.out).summary["simulations"] == 0
    before = contents(project.out)

    named = shape(project, -2, monkeypatch)
    status, said = project.cli()
    assert (status, named in said) == (2, True), said
    assert contents(project.out) == before
    setting = "simulator.decimal=point" if shape is module_of_a_script else "simulator.days=5"
    assert "changed since the study ran" in command("forecast", project.out, "--set", setting).text
    reusing = project.run("reusing", reuse=project.out)
    assert (reusing.summary["reused"], mean(reusing)) == (0, pytest.approx(-0.5, abs=0.1))


def test_runs_that_now_fail_stop_their_own_study_and_are_not_reused(tmp_path):
    project = Project(tmp_path, "assert run.member > 2 or not (HERE / 'stricter').exists()")
    project.run()
    project.write("stricter", "")
    assert "runs that succeeded before now fail" in project.cli().text
    anew = project.run("anew", reuse=project.out)
    assert (anew.summary["reused"], len(anew.members())) == (0, 17)


def test_a_comparison_shows_no_stale_variant(tmp_path):
    project = Project(tmp_path, variants={"longer": {"updater.steps": 2}})
    file_that_it_reads(project, 1, None)
    assert command("compare", project.case, "--out", project.out).status == 0
    file_that_it_reads(project, -2, None)
    status, said = command("compare", project.case, "--out", project.out)
    assert (status, "now gives other values" in said) == (1, True)


def test_a_module_that_is_edited_while_workers_read_it_stops_the_study(tmp_path):
    project = Project(tmp_path, ensemble_size=3, executor={"jobs": 1})
    project.write("physics.py", "FACTOR = 1\n")
    project.model(
        "(HERE / 'physics.py').write_text('FACTOR = 2')", imports="import physics", in_process=False
    )
    with pytest.raises(seismatch.StudyError, match=r"physics\.py changed while the study ran"):
        project.run()
    assert not list(project.out.glob("simulations/*"))


def test_a_file_behind_the_rock_physics_counts_and_costs_no_run(tmp_path):
    class Tabled(RockPhysics):
        gives = frozenset({"impedance"})

        def elastic(self, states):
            return {"impedance": float((tmp_path / "table").read_text()) * (1 - states["porosity"])}

    case = tank_case(ensemble_size=4, rock_physics=Tabled(), localization="none", reduction="none")
    (tmp_path / "table").write_text("8e6")
    seismatch.run(case, tmp_path / "study", report=False)
    (tmp_path / "table").write_text("9e6")
    with pytest.raises(seismatch.InputError, match="another misfit from the stored runs"):
        seismatch.run(case, tmp_path / "study", report=False)


def test_each_start_repeats_one_run_unless_told_not_to(tmp_path):
    project = Project(tmp_path, "open(HERE.parent / 'ledger', 'a').write('x')")
    counts = []
    for repeat in (True, True, False):
        project.run(overrides={"executor.repeat_check": repeat})
        counts.append(len((tmp_path / "ledger").read_text()))
    assert counts == [40, 41, 41]


def test_a_simulator_that_scatters_is_told_from_one_that_has_changed():
    times, rng = np.arange(5).astype("datetime64[s]"), np.random.default_rng(0)

    def run(level):
        return Result({"Y": Series(times, level + 0.05 * rng.standard_normal(5))})

    def alarms(shift):
        repeats = ((run(1), run(2), run(1 + shift), lambda: run(1 + shift)) for _ in range(200))
        return sum(bool(changed_quantity(*each, Request({"Y": times}))) for each in repeats)

    assert (alarms(0), alarms(1)) == (0, 200)


@pytest.mark.parametrize("change", ["release", "source"])
def test_two_versions_of_an_algorithm_never_mix(tmp_path, monkeypatch, change):
    project = Project(tmp_path, updater={"use": "rlm_mac", "max_iterations": 1})
    project.cli()
    before = contents(project.out)
    if change == "release":
        for module in (manifest, resuming):
            monkeypatch.setattr(module, "__version__", "9.0")
    else:
        monkeypatch.setattr(resuming, "algorithms", lambda case: {"updater": "revised"})
    assert project.cli().status == 0
    status, said = project.cli("--set", "updater.max_iterations=2")
    assert (status, f"`--reuse {project.out}`" in said) == (2, True)
    assert contents(project.out) == before
    anew = project.run("anew", reuse=project.out, overrides=["updater.max_iterations=2"])
    assert anew.summary["reused"] == 41


class Noted(LinearData):
    note: int | None = None


def test_a_changed_object_is_not_answered_by_a_study_that_other_algorithms_finished(tmp_path, monkeypatch):
    project = Project(tmp_path)
    project.run(updater=RlmMac(max_iterations=1))
    monkeypatch.setattr(resuming, "algorithms", lambda case: {"updater": "revised"})
    assert project.run(updater=RlmMac(max_iterations=1)).iterations == 2
    with pytest.raises(seismatch.InputError, match="--reuse"):
        project.run(updater=RlmMac(max_iterations=2))


def test_nor_is_an_object_among_the_observations_whose_setting_was_none(tmp_path, monkeypatch):
    case = scalar_case() | {"ensemble_size": 10, "updater": {"max_iterations": 1}}
    seismatch.run(case | {"observations": {"y": Noted()}}, tmp_path, report=False)
    monkeypatch.setattr(manifest, "__version__", "9.0")
    with pytest.raises(seismatch.InputError, match="--reuse"):
        seismatch.run(case | {"observations": {"y": Noted(note=1)}}, tmp_path, report=False)


def test_what_shapes_nothing_blocks_nothing(tmp_path):
    project = Project(tmp_path, updater={"use": "rlm_mac", "max_iterations": 1})
    project.write("listener.py", "")
    project.run(overrides={"plugins": ["model.py", "listener.py"]})
    project.write("listener.py", "# edited")
    project.write("unused.py", "")
    written_out = ["localization=none", "updater.first_lambda=1", "parameters.A.std=1.0", "minimum_share=0.9"]
    without_seismic = ["residual=none", "reduction=none"]
    assert project.run(overrides=[*written_out, *without_seismic, "updater.max_iterations=2"]).iterations == 3


def test_a_study_keeps_to_the_realizations_that_it_started_with(tmp_path):
    def add(numbers):
        for number in numbers:
            (folder := tmp_path / f"real-{number}").mkdir()
            np.save(folder / "poro.npy", np.random.default_rng(number).uniform(0.2, 0.3, 16 * 12 * 3))

    prior = {"PORO": {"use": "ensemble", "pattern": str(tmp_path / "real-*/poro.npy")}}
    case = tank_case(
        ensemble_size=4, parameters=prior, localization="none", reduction="none", updater="rlm_mac"
    )

    def run(out, limit):
        return seismatch.run(case, tmp_path / out, overrides={"updater.max_iterations": limit}, report=False)

    add(range(1, 6))
    expected = run("at once", 2).posterior
    run("study", 1)
    add([0, 6, 7])
    assert run("study", 2).posterior.identical(expected)


def test_a_case_and_its_study_move_together_or_are_joined_again(tmp_path):
    project = Project(tmp_path / "old")
    project.run()
    shutil.move(tmp_path / "old", root := tmp_path / "new")
    project.case, project.out = root / project.case.name, root / "study"
    assert project.forecast().status == 0

    project.case = project.case.rename(root / "renamed")
    status, said = project.forecast()
    assert (status, "--case" in said) == (2, True)
    assert project.forecast("--case", project.case).status == 0
    assert project.cli().status == project.forecast().status == 0
    assert json.loads((project.out / "study.json").read_text())["case_from_study"] == "../renamed"


def test_a_bug_in_a_plugin_is_named_as_one_while_planning(tmp_path):
    project = Project(tmp_path, parameters={"A": NORMAL})
    project.model(more="def check(self, inputs, request):\n    inputs['B']")
    status, said = command("check", project.case)
    assert (status, said.split(" at ")[0]) == (
        1,
        "simulator model (model.py) failed: KeyError: 'B' (a bug in the plugin,",
    )


def test_a_listener_may_wrap_the_others(tmp_path):
    heard = []

    class Wrapper:
        @hookimpl(wrapper=True)
        def seismatch_iteration_finished(self, iteration):
            heard.append(iteration)
            return (yield)

    Project(tmp_path).run(plugins=[Wrapper()])
    assert heard == [0, 1]


def test_a_variable_that_shapes_nothing_blocks_nothing(tmp_path, monkeypatch):
    simulator = {"use": "model", "token": "long 4", "limit": "${LIMIT}", "queue": "${QUEUE}", "n": "${N}"}
    project = Project(tmp_path, simulator=simulator, executor={"jobs": "${JOBS}"})
    more = "operational = frozenset({'queue', 'n'})\nqueue: str\nn: int\n"
    project.model(more=more + "def version(self):\n    return 'build 1000'")
    for name, value in {"LIMIT": "98.25", "QUEUE": "long", "N": "4", "JOBS": "1000"}.items():
        monkeypatch.setenv(name, value)
    project.run()
    for name, value in {"QUEUE": "short", "N": "8", "JOBS": "2"}.items():
        monkeypatch.setenv(name, value)
    assert project.run("reusing", reuse=project.out).summary["simulations"] == 0
    assert project.cli().status == project.cli("--set", "simulator.limit=98.25").status == 0


def test_a_version_counts_although_a_variable_holds_it(tmp_path, monkeypatch):
    project = Project(tmp_path, simulator={"use": "model", "token": "${RELEASE}"})
    more = "operational = frozenset({'token'})\ndef version(self):\n    return 'v' + self.token"
    project.model(more=more)
    monkeypatch.setenv("RELEASE", "2031.04")
    project.run()
    assert "2031.04" not in (project.out / "study.json").read_text()
    monkeypatch.setenv("RELEASE", "2031.10")
    assert "(version) was" in project.cli().text


def test_a_lost_run_that_cannot_be_made_again_is_reported_and_tried_afresh(tmp_path):
    project = Project(tmp_path, "assert run.member != 7 or not (HERE / 'trouble').exists()")
    lost = dict(project.run().runs(1))[7]
    lost.unlink()
    trouble = project.write("trouble", "")
    status, said = project.cli()
    assert (status, "member 7" in said) == (1, True)
    trouble.unlink()
    assert (project.cli().status, lost.exists()) == (0, True)


def test_a_comparison_of_stored_studies_notes_an_undeclared_change(tmp_path):
    project = Project(tmp_path, ensemble_size=5)
    file_that_it_reads(project, 1, None)
    first, same = project.run("first"), project.run("same")
    file_that_it_reads(project, -2, None)
    notes = seismatch.compare(first, same, project.run("other"), out=tmp_path / "all").notes
    assert [note.split(" than ")[0] for note in notes] == ["other: the same inputs gave other values of Y"]


def test_an_edited_copy_of_a_case_never_falls_back_on_the_original(tmp_path):
    project = Project(tmp_path / "old", ensemble_size=5)
    imported_module(project, 1, None)
    project.run()
    original = project.case
    shutil.copytree(tmp_path / "old", root := tmp_path / "new")
    project.case, project.out = root / project.case.name, root / "study"
    imported_module(project, -2, None)
    status, said = project.forecast()
    assert (status, "--case" in said) == (2, True)
    assert project.forecast("--case", original).status == 0


def test_output_of_an_unfinished_study_is_not_passed_off_as_the_posterior(tmp_path):
    project = Project(tmp_path, "if run.iteration and (HERE / 'stop').exists(): raise StudyError('stop')")
    stop, warning = project.write("stop", ""), "from the prior and not from the posterior"
    assert project.cli().status == 1
    export = ("export", project.out, "--scalars", tmp_path / "table.csv")
    assert warning in command(*export).text
    assert warning in project.forecast().text
    stop.unlink()
    project.run()
    assert "posterior" not in command(*export).text.replace(str(tmp_path), "")


def test_a_module_counts_on_a_path_that_a_script_adds(tmp_path, monkeypatch):
    project = Project(tmp_path)
    project.write("elsewhere/helpers/physics.py", "FACTOR = 0\n")
    monkeypatch.syspath_prepend(project.root / "elsewhere")
    module_on_a_path_that_a_script_adds(project, 1, None)
    project.run()
    module_on_a_path_that_a_script_adds(project, 2, None)
    assert "module helpers.physics" in project.cli("--set", "executor.repeat_check=false").text


@pytest.mark.parametrize("twin", [None, {"data": ["y"]}])
def test_a_change_is_noticed_although_all_runs_are_deleted(tmp_path, twin):
    project = Project(tmp_path, ensemble_size=5, twin=twin)
    file_that_it_reads(project, 1, None)
    expected = project.run().posterior.load()
    shutil.rmtree(project.out / "simulations")
    file_that_it_reads(project, 0.8, None)
    assert "now gives another misfit" in project.cli().text
    assert "its runs are lost" in project.forecast().text
    file_that_it_reads(project, 1, None)
    assert project.run().posterior.identical(expected)
    assert project.forecast().status == 0
