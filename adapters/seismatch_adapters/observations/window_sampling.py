"""From traces to a data set's points. Observed cubes and synthetic traces pass through the same steps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from seismatch.api import Array, InputError, Traces
from seismatch_adapters.observations.windows import Level, PlacedWindow, Window

STATISTICS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda values: values.mean(axis=-1),
    "rms": lambda values: np.sqrt(np.mean(values**2, axis=-1)),
    "min": lambda values: values.min(axis=-1),
    "max": lambda values: values.max(axis=-1),
}
NAMES = {"rms": "RMS", "min": "minimum", "max": "maximum"}
PART = 2.0  # Metres between the levels of a statistic, which is about 1.4 ms.
PARTS = (8, 500)
STEPS = {"ms": 8.0, "m": 10.0, "ft": 30.0}
MOST_LEVELS = 1000
NOISE_TRACES = 16


class Smoothing(NamedTuple):
    columns: Array
    """The numbers of those that it draws on."""
    weights: Any
    """A sparse array of shape (used columns, those columns)."""


@dataclass(eq=False)
class WindowSampling:
    """Implements `seismatch.api.TraceSampling`. Samples have the shape (used columns, levels)."""

    window: Window
    placed: PlacedWindow
    used: Array
    """The numbers of the columns that have points."""
    dates: Sequence[tuple[np.datetime64, np.datetime64 | None]]
    """Each survey's date and base."""
    aligned: bool
    """Whether the monitors were moved to the earliest survey's times."""
    sign: float
    """−1 if a statistic is that of the base minus the monitor."""
    smoothing: Smoothing | None = None
    noise: dict[int, Array] = field(default_factory=dict)
    """By survey, some traces of its quiet window."""
    signed: dict[int, Array] = field(default_factory=dict)
    """By survey, the samples that an extreme was taken from."""

    @property
    def axis_unit(self) -> str:
        return self.placed.axis_unit

    @property
    def description(self) -> str:
        if (statistic := self.window.statistic) is None:
            return "samples in a window"
        of = {"difference": " of the difference", "each_survey": " of each survey", None: ""}[self.window.of]
        return f"{NAMES.get(statistic, statistic)}{of} in a window"

    @cached_property
    def shares(self) -> Array:
        """Each level's place from the window's top, 0, to its base, 1. Samples may pass the base."""
        return self._shares(self.used)

    def _shares(self, columns: Array) -> Array:
        if self.window.statistic:
            upper, lower = self.placed.rough_depths()
            parts = int(np.clip(np.ceil((lower - upper)[self.used].max() / PART), *PARTS))
            return np.tile((np.arange(parts) + 0.5) / parts, (len(columns), 1))
        top, base = self.placed.in_cube()
        steps = (base - top) / (self.window.step or STEPS[self.axis_unit])
        if (most := steps[self.used].max()) > MOST_LEVELS:
            raise InputError(f"a window may hold at most {MOST_LEVELS:,} samples", setting="window")
        return np.arange(int(most + 1e-6) + 1) / steps[columns, None]

    @cached_property
    def inside(self) -> Array:
        """Which samples are points, (levels, used columns). A map has one level."""
        return np.ones((1, len(self.used)), bool) if self.window.statistic else self.shares.T <= 1 + 1e-6

    @property
    def levels(self) -> Array | None:
        return None if self.window.statistic else self.points_of(self.between(*self.placed.in_cube()))

    @property
    def depths(self) -> Array | None:
        return None if self.window.statistic else self.points_of(self.between(*self.placed.rough_depths()))

    def between(self, top: Array, base: Array) -> Array:
        """The levels of the samples, from a top and a base for every column of the grid."""
        return top[self.used, None] + np.minimum(self.shares, 1) * (base - top)[self.used, None]

    def points_of(self, samples: Array) -> Array:
        return STATISTICS[self.window.statistic](samples) if self.window.statistic else samples.T[self.inside]

    def of_pair(self, monitor: Array, base: Array) -> Array:
        """Monitor minus base, unless the statistic of a difference makes its sign a part of the data."""
        if self.window.of == "each_survey":
            return self.points_of(monitor) - self.points_of(base)
        return self.points_of(self.sign * (monitor - base))

    def keep_signed(self, survey: int, samples: Array) -> None:
        """A map of troughs looks much like one of peaks, so only the samples show the polarity."""
        if self.window.statistic in ("min", "max"):
            self.signed[survey] = samples.astype(np.float32)

    def signed_samples(self, traces: Mapping[np.datetime64, Traces]) -> dict[int, Array]:
        samples, pairs = self._samples(traces) if self.signed else {}, {}
        for index, observed in self.signed.items():
            date, base = self.dates[index]
            predicted = samples[date] if base is None else self.sign * (samples[date] - samples[base])
            pairs[index] = np.array([observed, predicted])[:, np.isfinite(observed)]
        return pairs

    def measure_noise(self, survey: int, signal: Array, quiet: Array) -> Array:
        """A sample of the points' noise: how far the quiet window moves them when added to the signal.

        It also keeps some quiet traces, since noise raises an RMS or an extreme even where nothing changed.
        """
        moves = self.points_of(signal + quiet) - self.points_of(signal)
        if not np.nan_to_num(moves).any():
            raise InputError(
                "the quiet window holds no noise, or lies outside the cube", setting="window.quiet_shift"
            )
        if self.window.is_linear:
            return moves
        if self.window.of == "difference":
            whole = quiet[np.isfinite(quiet).all(axis=1)]
            # One from each part of the range of strengths, so that a few stand for all.
            ranks = ((np.arange(NOISE_TRACES) + 0.5) / NOISE_TRACES * len(whole)).astype(int)
            chosen = whole[np.argsort(np.square(whole).sum(axis=1))[ranks]]
            self.noise[survey] = np.vstack([chosen, -chosen])
        # A signal makes the statistic linear in the noise, and so smoother than the moves show.
        known = np.nan_to_num(quiet)
        linear = quiet @ np.linalg.eigh(known.T @ known)[1][:, -1]
        return linear * np.nanstd(moves) / np.sqrt(np.nanmean(linear**2))

    def predict(self, traces: Mapping[np.datetime64, Traces], gain: float, with_noise: bool) -> list[Array]:
        samples = {date: gain * each for date, each in self._samples(traces).items()}
        predicted = []
        for index, (date, base) in enumerate(self.dates):
            if base is None:
                predicted.append(self.points_of(samples[date]))
            elif with_noise and index in self.noise:
                change = self.sign * (samples[date] - samples[base])
                predicted.append(
                    np.mean([self.points_of(change + each) for each in self.noise[index]], axis=0)
                )
            else:
                predicted.append(self.of_pair(samples[date], samples[base]))
        return predicted

    def _samples(self, traces: Mapping[np.datetime64, Traces]) -> dict[np.datetime64, Array]:
        first, in_time = traces[min(traces)], self.placed.in_time

        def on_axis(level: Level) -> Array:
            depth, offset = np.nan_to_num(level.depth), level.offset
            return (first.time_at(depth[:, None])[:, 0] if in_time else depth) + offset

        # Columns with no points are sampled at their own top, which costs nothing more.
        top = np.zeros((len(first.times), 1))
        top = top if in_time else first.depth_at(top)
        levels = np.repeat(top, self.shares.shape[1], axis=1)
        columns = self.smoothing.columns if self.smoothing else self.used
        upper, lower = (on_axis(level)[columns, None] for level in (self.placed.top, self.placed.base))
        # A sample below its own column's window is no point, but its neighbours' points may draw on it.
        levels[columns] = upper + self._shares(columns) * (lower - upper)
        if self.aligned:
            depths = first.depth_at(levels) if in_time else levels
            samples = {date: each.at(each.time_at(depths))[columns] for date, each in traces.items()}
        else:
            times = levels if in_time else first.time_at(levels)
            samples = {date: each.at(times)[columns] for date, each in traces.items()}
        if self.smoothing:
            return {date: self.smoothing.weights @ each for date, each in samples.items()}
        return samples
