import os
import shutil
import subprocess
import tempfile

import pytest

from running.harness import Rig
from support import ROOT


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The default case, run once and undisturbed. Tests only read it."""
    with Rig(tmp_path_factory.mktemp("finished")) as made:
        made.run()
        yield made


@pytest.fixture(scope="session")
def slurm_conf():
    search = os.environ["PATH"] + ":/usr/sbin"
    needed = ("sbatch", "slurmctld", "slurmd", "munged", "mungekey")
    if missing := [name for name in needed if not shutil.which(name, path=search)]:
        pytest.skip(f"there is no Slurm here ({', '.join(missing)}); install slurm-wlm and munge")
    if os.getuid():
        pytest.skip("starting a one-node Slurm takes root")
    # Not tmp_path: munge's socket needs a short path that everyone may enter.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as folder:
        os.chmod(folder, 0o755)  # noqa: PTH101
        script = ROOT / ".ci/slurm"
        started = subprocess.run([script, "start", folder], stdout=subprocess.PIPE, text=True)
        if started.returncode == 77:
            pytest.skip("Slurm would listen beyond loopback, since this host's name resolves elsewhere")
        started.check_returncode()
        yield started.stdout.strip()
        subprocess.run([script, "stop", folder], check=True)


@pytest.fixture
def slurm(slurm_conf, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", slurm_conf)
