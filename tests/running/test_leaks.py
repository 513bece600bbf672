"""Values from the environment, code that a study names, and other people's files."""

import json
import sys

import pytest

import seismatch
from results.cases import tank_case
from running.project import Project, command
from seismatch.api import RockPhysics, SimulationError, Simulator, hookimpl
from seismatch.case.environment import Environment
from seismatch.runs.shipping import pack_simulator, unpickled
from seismatch.runs.tasks import Workload

SECRET = 'made-up "s3cr3t" é'
# Each run looks through the study's folder, since no value may lie there even for a moment.
SEARCH = """
print("my token is", self.token, flush=True)
assert self.token == "--token=" + os.environ["TOKEN"] and self.limit == float(os.environ["PIN"])
for file in (HERE.parent / "study").rglob("*"):
    if file.is_file() and (b"s3cr3t" in file.read_bytes() or b"8152367" in file.read_bytes()):
        (HERE.parent / "leaks").write_text(str(file))
if run.member == 1:
    raise RuntimeError("refused " + self.token)
"""


@pytest.mark.parametrize("in_process", [False, True])
def test_no_value_from_the_environment_is_ever_written(tmp_path, monkeypatch, in_process):
    simulator = {"use": "model", "token": "--token=${TOKEN}", "limit": "${PIN}"}
    data = {"y": {"use": "table", "file": "${DATA}/y.csv"}}
    project = Project(tmp_path, simulator=simulator, observations=data, ensemble_size=4, executor={"jobs": 1})
    project.model(SEARCH, in_process=in_process)
    table = project.write("../s3cr3t folder/y.csv", "key,date,value,error\n" + "Y,2001-01-01,1,0.1\n" * 2)
    for name, value in {"TOKEN": SECRET, "PIN": "8152367", "DATA": f"{table.parent.resolve()}/"}.items():
        monkeypatch.setenv(name, value)
    assert project.cli().status == project.forecast().status == 0
    summary = seismatch.Study(project.out).summary
    assert [failure["reason"] for failure in summary["failed"]] == ["RuntimeError: refused --token=${TOKEN}"]
    assert "${TOKEN}" in (project.out / summary["failed"][0]["log"]).read_text()
    assert summary["set_aside"][0]["what"].startswith("${DATA}")
    assert not (tmp_path / "leaks").exists()
    assert not [file for file in project.out.rglob("*") if file.is_file() and b"s3cr3t" in file.read_bytes()]


class Local(Simulator):
    token: str

    def simulate(self, run):
        raise NotImplementedError


def test_a_simulator_that_travels_as_a_pickle_holds_no_value_either(monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    packed = pack_simulator(
        Workload(Local(token=f"a {SECRET}"), None, None, 0, None, Environment.of(["TOKEN"]))
    )
    assert b"s3cr3t" not in packed
    assert unpickled(packed).token == f"a {SECRET}"


@pytest.mark.parametrize("edited", ["model.py", "physics.py", "lib/deep.py", "listener.py"])
def test_code_that_differs_from_the_studys_is_never_imported(tmp_path, edited):
    project = Project(tmp_path, plugins=["model.py", "listener.py"])
    for name in ("physics.py", "lib/deep.py", "listener.py"):
        project.write(name, "")
    project.model(
        imports="import sys, physics\nsys.path.append(str(Path(__file__).parent / 'lib'))\nimport deep"
    )
    project.run()
    del sys.modules["deep"]
    if edited != "listener.py":
        # As in a new process, where the plugin has not yet put it on the path.
        sys.path.remove(str(project.case / "lib"))
    with (project.case / edited).open("a") as file:
        file.write(f"\nopen({str(tmp_path / 'ran')!r}, 'w')\n")
    deck = command("export", project.out, "--deck", tmp_path / "deck", "--member", 0)
    if edited == "listener.py":
        assert project.forecast().status == 0
    else:
        assert "so it is not imported" in deck.text
        assert "so it is not imported" in project.forecast().text
    assert not (tmp_path / "ran").exists()


def test_an_export_replaces_only_an_export_that_nobody_has_edited(tmp_path):
    project, table = Project(tmp_path), tmp_path / "table.csv"
    project.run()

    def export(*arguments):
        return command("export", project.out, "--scalars", table, *arguments).status

    assert export("--iteration", 0) == export("--member", 3) == export() == 0
    exported = table.read_text()
    selection = "".join(exported.splitlines(keepends=True)[:5])
    for theirs in ("member,ranking\n0,1\n", "member,A\n0,1.5\n", selection, exported + "20,0.5\n"):
        table.write_text(theirs)
        assert (export(), table.read_text()) == (2, theirs)
    table.unlink()
    table.write_text(exported)
    assert export("--iteration", 0) == 0
    table.unlink()
    table.symlink_to("nowhere")
    assert export() == 2


def test_a_value_is_masked_as_python_and_json_quote_it():
    value = "s3cr3t\\é"
    masked = Environment({"TOKEN": value}).masked([str(KeyError(value)), json.dumps(value)])
    assert masked == ["'${TOKEN}'", '"${TOKEN}"']


def test_a_value_in_an_error_of_the_rock_physics_is_masked(tmp_path, monkeypatch):
    refusals = [True]

    class Picky(RockPhysics):
        gives = frozenset({"impedance"})
        token: str

        def elastic(self, states):
            if any(tmp_path.glob("simulations/*")) and refusals and refusals.pop():
                raise SimulationError(f"refused {self.token}")
            return {"impedance": 8e6 * (1 - states["porosity"])}

    class Offer:
        @hookimpl
        def seismatch_rock_physics(self):
            return {"picky": Picky}

    monkeypatch.setenv("TOKEN", SECRET)
    physics = {"use": "picky", "token": "${TOKEN}"}
    case = tank_case(ensemble_size=5, rock_physics=physics, localization="none", reduction="none")
    (failure,) = seismatch.run(case, tmp_path, plugins=[Offer()], report=False).summary["failed"]
    assert "refused ${TOKEN}" in failure["reason"]
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"s3cr3t" in file.read_bytes()]
