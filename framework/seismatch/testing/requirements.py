"""What all checks share."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def require(condition: object, message: str) -> None:
    """As `assert`, which `python -O` would skip."""
    if not condition:
        raise AssertionError(message)


def same(first: Any, second: Any) -> bool:
    """Bit for bit, through mappings, sequences and dataclasses. NaN equals NaN, and functions are skipped."""
    if isinstance(first, Mapping):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(same, first, second))
    if is_dataclass(first):
        return all(same(getattr(first, each.name), getattr(second, each.name)) for each in fields(first))
    if hasattr(first, "nnz"):
        return first.shape == second.shape and not (first != second).nnz
    return callable(first) or np.array_equal(first, second, np.asarray(first).dtype.kind == "f")
