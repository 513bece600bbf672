"""Helpers that tests of every area share."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def shared_data(relative):
    path = (ROOT / "../shared/data" / relative).resolve()
    if not path.exists():
        pytest.skip(f"the public deck {relative} is not in ../shared/data")
    return path
