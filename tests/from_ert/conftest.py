import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def python_on_path(monkeypatch):
    """For the scripts' first lines."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
