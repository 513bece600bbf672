"""Numbers and keys as people read them."""

import re
from math import floor, isfinite, log10

import numpy as np

from seismatch.api import Array


def number(value: float | None, digits: int = 3) -> str:
    if value is None or not isfinite(value):
        return "–"
    whole = 10**digits <= round(abs(value)) < 1e12
    rounded = round(value, digits - 1 - floor(log10(abs(value)))) if whole else value
    return (f"{rounded:,.0f}" if whole else f"{value + 0.0:.{digits}g}").replace("-", "−")


def distinct(values: Array) -> list[str]:
    """With enough digits to tell them apart."""
    size, span = np.abs(values).max(), np.ptp(values)
    digits = int(np.clip(log10(size / span) + 2.5, 3, 12)) if span else 3
    return [number(value, digits) for value in values]


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def natural(name: str) -> list[str]:
    """Sorts P2 before P10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())]


def well_of(key: str) -> str:
    return [*key.split(":"), key][1]
