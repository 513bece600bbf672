"""Helpers that tests of every area share."""

import subprocess
import sys
from pathlib import Path

import pytest

from seismatch.case.plugin_files import import_file

ROOT = Path(__file__).parents[1]


def shared_data(relative):
    path = (ROOT / "../shared/data" / relative).resolve()
    if not path.exists():
        pytest.skip(f"the public deck {relative} is not in ../shared/data")
    return path


def cli(*arguments, cwd=None, **options):
    command = [sys.executable, "-m", "seismatch", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)


def script(relative):
    """A file of the project, imported."""
    return import_file(ROOT / relative)
