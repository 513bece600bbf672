"""A wavelet in a text file: a time and an amplitude on each line, under any header."""

import re
from pathlib import Path

import numpy as np

from seismatch.api import Array
from seismatch_plugins.maths.reflection import Pulse, sampled_wavelet

MAX_BYTES, MOST_SAMPLES, FEWEST_SAMPLES = 1_000_000, 5000, 5
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
SHORTEST_IN_MS = 5  # No wavelet is shorter than 5 ms or longer than 5 s, so its length tells the unit.
FREQUENCIES = (3.0, 250.0)
MAIN_LOBE = 1.2  # Times the largest lobe of the other sign, which holds up to about 70° from zero phase.
ABRUPT_END, ALIASED = 0.5, 0.1  # Of the peak at an end, and of the power in the top fifth of the frequencies.
LONGEST_DELAY = 1.5  # Periods. Even a causal wavelet has peaked by then.


def read_wavelet(path: Path, interval: float | None, zero: float | None) -> Pulse:
    """`interval` and `zero` are the case's, in ms. Raises ValueError."""
    rows = _numbers(path)
    times: Array
    if rows.shape[1] == 2:
        times = rows[:, 0] * (1.0 if np.ptp(rows[:, 0]) >= SHORTEST_IN_MS else 1000.0)
    elif interval is None:
        raise ValueError(f"{path.name} holds amplitudes and no times: set `wavelet_interval`, in ms")
    else:
        times = interval * np.arange(len(rows))
    even = np.linspace(times[0], times[-1], len(times))
    if (step := even[1] - even[0]) <= 0 or np.abs(times - even).max() > 0.05 * step:
        raise ValueError(f"the times in the first column of {path.name} must rise in even steps")
    if interval is not None and not np.isclose(step, interval, rtol=0.01):
        raise ValueError(f"`wavelet_interval` is {interval:g} ms, and {path.name} has steps of {step:g} ms")
    if not rows[:, -1].any():
        raise ValueError(f"the amplitudes in {path.name} are all 0")
    if rows.shape[1] == 1 and _is_abrupt(rows[:, 0]):
        raise ValueError(
            f"the amplitudes in {path.name} jump as no wavelet's do. If its first numbers are a header, such "
            "as a start time or a count, delete them"
        )
    if _is_aliased(rows[:, -1]):
        raise ValueError(
            f"steps of {step:g} ms are too coarse for the wavelet in {path.name}: export it finer"
        )
    peak = times[np.abs(rows[:, -1]).argmax()]
    if zero is None and not times[0] < 0 < times[-1]:
        raise ValueError(
            f"{path.name} runs from {times[0]:g} to {times[-1]:g} ms, so say where the reflection lies in "
            f"it: `wavelet_zero: {peak:g}` if it is zero-phase, and `wavelet_zero: {times[0]:g}` if causal"
        )
    if zero is not None and not times[0] <= zero <= times[-1]:
        raise ValueError(f"`wavelet_zero` must lie within {path.name}, from {times[0]:g} to {times[-1]:g} ms")
    pulse = sampled_wavelet((even - (zero or 0.0)) / 1000, _upright(rows[:, -1]))
    if not FREQUENCIES[0] <= pulse.frequency <= FREQUENCIES[1]:
        found = f"with steps of {step:g} ms, {path.name} has a frequency of {pulse.frequency:.3g} Hz"
        raise ValueError(f"{found}, which is not seismic. Its times must be in ms or in s")
    if abs(peak - (zero or 0.0)) / 1000 * pulse.frequency > LONGEST_DELAY:
        raise ValueError(
            f"{path.name} peaks at {peak:g} ms, which is too far from a reflection at {zero or 0:g} ms. If "
            f"it is zero-phase, set `wavelet_zero: {peak:g}`"
        )
    return pulse


def _upright(values: Array) -> Array:
    """With its main lobe as a peak. One from a well tie has the data's polarity, which would count twice."""
    return -values if -values.min() > MAIN_LOBE * values.max() else values


def _is_abrupt(values: Array) -> bool:
    return _is_aliased(values) or bool(abs(values[0]) > ABRUPT_END * np.abs(values).max())


def _is_aliased(values: Array) -> bool:
    power = np.abs(np.fft.rfft(values, 8 * len(values))) ** 2
    return bool(power[4 * len(power) // 5 :].sum() > ALIASED * power.sum())


def _numbers(path: Path) -> Array:
    """The lines that hold nothing but numbers, (samples, 1 or 2)."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"a wavelet file may have at most {MAX_BYTES:,} bytes")
    try:
        lines = path.read_text("utf-8-sig").replace("−", "-").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text: export the wavelet as text") from None
    rows, texts = {}, []
    for number, line in enumerate(lines, 1):
        line = re.sub(r'"([^"]*)"', lambda quoted: quoted[1].replace(",", "."), line)
        # Commas are decimal marks where something else separates the columns.
        if re.fullmatch(r"[^,;\s]+(,\d[^,;\s]*)?[;\s]+[^,;\s]+(,\d[^,;\s]*)?;*", line.strip()):
            line = line.replace(",", ".")
        words = [word for word in re.split(r"[\s,;]+", line) if word]
        if words and all(map(NUMBER.fullmatch, words)):
            rows[number] = [float(word) for word in words]
        elif words and not words[0].startswith(("#", "--")):
            texts.append(number)
    if among := [number for number in texts if rows and min(rows) < number < max(rows)]:
        raise ValueError(f"{path.name}:{among[0]} lies among the samples, and holds more than numbers")
    if not FEWEST_SAMPLES <= len(rows) <= MOST_SAMPLES:
        limits = f"{FEWEST_SAMPLES} to {MOST_SAMPLES:,} lines that hold only numbers"
        raise ValueError(f"a wavelet has {limits}, and {path.name} has {len(rows):,}")
    width = len(rows[max(rows)])
    if odd := [number for number, row in rows.items() if len(row) != width or width > 2]:
        raise ValueError(
            f"{path.name}:{odd[0]} must hold a time and an amplitude, as every line of numbers must"
        )
    return np.array(list(rows.values()))
