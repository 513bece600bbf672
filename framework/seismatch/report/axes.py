"""Ticks, and numbers as people read them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

import numpy as np

from seismatch.analysis.labels import number
from seismatch.api import Array

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SECONDS = {"Y": 31_556_952, "M": 2_629_746, "D": 86_400, "h": 3600, "m": 60, "s": 1}
CALENDAR_STEPS = {"s": (1, 5, 20), "m": (1, 5, 20), "h": (1, 3, 6, 12), "D": (1, 2, 5, 10), "M": (1, 2, 3, 6)}


def typeset(unit: str) -> str:
    return re.sub(r"(?<=m)[23]\b", lambda power: power[0].translate(SUPERSCRIPTS), unit)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    factor: str = ""
    """What the ticks are multiples of, such as 10⁶."""
    logarithmic: bool = False

    def share(self, values: Array | float) -> Array:
        """From 0 at `low` to 1 at `high`."""
        values = np.asarray(values, float)
        if self.logarithmic:
            return np.log(np.maximum(values, self.low) / self.low) / np.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def title(self, label: str, unit: str = "") -> str:
        within = f"{self.factor} {typeset(unit)}".strip()
        return f"{label} ({within})" if label and within else label or within


def linear_axis(low: float, high: float, most: int = 5, whole: bool = False) -> Axis:
    low, high = widened(low, high)
    rough = max((high - low) / most, whole)
    step = next(s for m in (1, 2, 5, 10) if (s := m * 10.0 ** floor(log10(rough))) >= rough)
    size = max(abs(low), abs(high))
    power = 0 if 1e-2 <= size < 1e4 else 3 * floor(log10(size) / 3)
    decimals = max(0, power - floor(log10(step) + 1e-9))
    ticks = [
        (n * step, f"{n * step / 10.0**power:,.{decimals}f}".replace("-", "−"))
        for n in range(ceil(low / step), floor(high / step) + 1)
    ]
    return Axis(low, high, ticks, "10" + str(power).translate(SUPERSCRIPTS) if power else "")


def log_axis(low: float, high: float, most: int = 6) -> Axis:
    low, high = (low, high) if high > low * (1 + 1e-9) else (low / 2, high * 2)
    decades = range(floor(log10(low)), ceil(log10(high)) + 1)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        values = [v for decade in decades for m in multiples if low <= (v := m * 10.0**decade) <= high]
        if len(values) <= most:
            break
    if len(values) < 2:
        even = linear_axis(low, high, most - 1)
        return Axis(low, high, even.ticks, even.factor, True)
    return Axis(low, high, [(v, number(v)) for v in values[:: ceil(len(values) / most)]], "", True)


def time_axis(low: float, high: float) -> Axis:
    """Times are seconds since 1970."""
    low, high = (low, high) if high > low else (low - SECONDS["D"], high + SECONDS["D"])
    steps = {**CALENDAR_STEPS, "Y": (1, 2, 5, 10, 20, 50, 100, 500, 5000)}
    room = {"Y": 6, "M": 4.5, "D": 3.5}
    unit, step = next(
        (unit, step)
        for unit in steps
        for step in steps[unit]
        if (high - low) / (step * SECONDS[unit]) <= room.get(unit, 2.5)
    )
    kind = f"datetime64[{unit}]"
    first, last = np.array([low, high], np.int64).astype("datetime64[s]").astype(kind).astype(np.int64)
    times = np.arange(first - (first + 1970 * (unit == "Y")) % step, last + 1, step).astype(kind)
    labels = [str(time).replace("T", " ") + " h" * (unit == "h") for time in times]
    ticks = zip(seconds(times), labels, strict=True)
    return Axis(low, high, [(at, label) for at, label in ticks if low <= at <= high])


def seconds(times: Array) -> Array:
    return times.astype("datetime64[s]").astype(np.int64).astype(float)


def widened(low: float, high: float) -> tuple[float, float]:
    """A range that is not a single point."""
    if high - low > 1e-9 * max(abs(low), abs(high), 1e-200):
        return float(low), float(high)
    margin = abs(low) / 20 if abs(low) > 1e-200 else 1.0
    return float(low - margin), float(high + margin)
