"""Any one file of a study is lost or cut short."""

import re
import shutil

import pytest
import yaml

import seismatch
from results.cases import TOYS, tank_case
from running.project import command
from seismatch.store.files import read_arrays

PLUGIN = """
from pathlib import Path
from seismatch.api import SimulationError, hookimpl
from toys import Slope, Tank

class Leaky(Tank):
    def prepare(self, shared, inputs, request):
        (shared / "answer").write_text("42")

    def simulate(self, run):
        with open(Path(__file__).with_name("ledger"), "a") as ledger:
            ledger.write("x")
        if run.member == 1 or (run.shared / "answer").read_text() != "42":
            raise SimulationError("diverged", retry=False)
        return super().simulate(run)

@hookimpl
def seismatch_simulators():
    return {"tank": Leaky}

@hookimpl
def seismatch_residuals():
    return {"slope": Slope}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("damage")
    (case := root / "case").mkdir()
    shutil.copy(TOYS, case)
    (case / "leaky.py").write_text(PLUGIN)
    keys = {"plugins": ["leaky.py"], "simulator": {"use": "tank", "shape": [4, 4, 1]}, "residual": "slope"}
    written = tank_case(ensemble_size=4, localization="none", reduction="none", **keys)
    written["parameters"]["A"] = {"use": "normal", "mean": 0, "std": 1}
    (case / "case.yaml").write_text(yaml.safe_dump(written))
    assert command("run", case, "--out", root / "whole").status == 0
    return root


def arrays_of(study):
    files = [*study.glob("*.nc"), *study.glob("iterations/*/*.nc"), *study.glob("simulations/[0-9]*.nc")]
    return {(f.relative_to(study), name): a.tobytes() for f in files for name, a in read_arrays(f)[0].items()}


def results(project):
    """What each command that reads the study gives, or its refusal."""
    study, out = project / "study", project / "out"
    shutil.rmtree(out, ignore_errors=True)
    commands = {
        "status": ["status", study],
        "report.html": ["report", study, "--out", out / "report.html"],
        "a.csv": ["export", study, "--scalars", out / "a.csv"],
        "fields/PORO-3.grdecl": ["export", study, "--fields", out / "fields"],
        "forecast/forecast.csv": [
            "forecast",
            study,
            "--set",
            "simulator.feet=true",
            "--out",
            out / "forecast",
        ],
        "pair/comparison.csv": ["compare", study, project / "whole", "--out", out / "pair"],
    }
    answers = {name: command(*words) for name, words in commands.items()}
    return {
        name: answer if answer.status or name == "status" else (out / name).read_text()
        for name, answer in answers.items()
    }


def test_every_command_gives_the_undamaged_result_or_a_refusal_whose_advice_works(project):
    whole, study, ledger = project / "whole", project / "study", project / "case/ledger"
    shutil.copytree(whole, study)
    expected, arrays, summary = results(project), arrays_of(whole), seismatch.Study(whole).summary
    assert [name for name, result in expected.items() if not isinstance(result, str)] == ["status"]
    files = sorted(path.relative_to(whole) for path in whole.rglob("*") if path.is_file())
    assert len(files) > 25
    refused = set()
    for file, harm in ((file, harm) for file in files for harm in ("lost", "cut")):
        shutil.rmtree(study)
        shutil.copytree(whole, study)
        content = (study / file).read_bytes()
        (study / file).unlink() if harm == "lost" else (study / file).write_bytes(
            content[: len(content) // 2]
        )
        for name, result in results(project).items():
            if result != expected[name]:
                assert re.match(rf"{study / file} is (missing|damaged).* `seismatch run`", result.text), (
                    file,
                    name,
                )
                refused.add(file.name)

        runs = len(ledger.read_text())
        assert (
            command("run", project / "case", "--out", study, "--set", "executor.repeat_check=false").status
            == 0
        )
        assert len(ledger.read_text()) - runs <= (file.parts[0] == "simulations"), file
        assert (arrays_of(study), seismatch.Study(study).summary) == (arrays, summary), file
        assert (study / "report.html").read_text().rstrip().endswith("</html>")
    assert {"ensemble.nc", "data.nc", "summary.json", "field-0-physical.nc"} <= refused


def test_a_study_that_has_lost_both_manifests_still_gives_its_runs(project, tmp_path):
    study = shutil.copytree(project / "whole", tmp_path / "study")
    for path in study.glob("study*.json"):
        path.unlink()
    status, said = command("run", project / "case", "--out", study)
    assert (status, f"`--reuse {study}`" in said) == (2, True)
    anew = seismatch.run(project / "case", tmp_path / "anew", reuse=study, report=False)
    assert (anew.summary["reused"], anew.summary["simulations"]) == (9, 1)
    assert anew.posterior.identical(seismatch.Study(project / "whole").posterior)
