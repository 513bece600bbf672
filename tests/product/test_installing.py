"""What users install, outside the checkout."""

import json
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from support import ROOT

SMALL = ["--set", "ensemble_size=4", "--set", "localization=none", "--set", "updater={use: es_mda, steps: 1}"]


def call(*command, cwd):
    done = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment(folder, *packages):
    """A new environment with these packages. It borrows the dependencies, but not seismatch itself."""
    venv.create(folder, symlinks=True)
    borrowed = folder / "borrowed"
    borrowed.mkdir()
    for path in Path(site.getsitepackages()[0]).iterdir():
        if "seismatch" not in path.name:
            (borrowed / path.name).symlink_to(path)
    (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(str(borrowed))
    install = ["-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", *packages]
    call(folder / "bin/python", *install, cwd=folder)
    assert str(folder) in call(folder / "bin/python", "-c", "import seismatch; print(seismatch)", cwd=folder)
    return folder / "bin/seismatch"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def test_a_wheel_runs_the_quickstart_on_the_flow_that_pip_installs(wheel, tmp_path):
    pytest.importorskip("opm.simulators", reason="pip has no Flow for this platform")
    seismatch = environment(tmp_path / "env", wheel)
    call(seismatch, "init", "case", "--example", "quickstart", cwd=tmp_path)
    assert "report.html" in call(
        seismatch, "run", "case", *SMALL, "--set", "simulator.program=wheel", cwd=tmp_path
    )
    assert (tmp_path / "studies/case/report.html").stat().st_size > 10_000


def test_a_git_install_runs_a_simulator_from_another_package(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    case = shutil.copytree(ROOT / "cases/custom_simulator", tmp_path / "mine")
    seismatch = environment(tmp_path / "env", f"git+{ROOT.resolve().as_uri()}", case)
    assert "seismatch-decline 1.0" in call(seismatch, "plugins", "decline", cwd=tmp_path)
    call(seismatch, "run", case, "--out", "out", cwd=tmp_path)
    prior, *_, last = json.loads((tmp_path / "out/summary.json").read_text())["iterations"]
    assert last["mismatch"]["wells"] < 3 < prior["mismatch"]["wells"]
