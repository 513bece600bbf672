"""SEG-Y cubes, read in bounded memory and only where the model lies.

The vertical axis is in the file's own unit, whether that is of depth or of time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from seismatch.api import Array, InputError
from seismatch_adapters.grid_files.properties import undefined
from seismatch_adapters.observations.bins import ABSENT, IrregularNodes, positioned_stencil
from seismatch_adapters.observations.footprint import Footprint
from seismatch_adapters.observations.segy_headers import (
    HeaderReader,
    SegyHeaders,
    byte_order,
    refuse_unread_layout,
)
from seismatch_adapters.user_files import reading

CUBE_SUFFIXES = (".segy", ".sgy")
MAX_BYTES = 100_000_000_000
SAMPLES_AT_ONCE = 1_000_000
LOBES = 4  # Of Lanczos's window. It is exact to about 1 % up to half of the Nyquist frequency.

Interpolation = Callable[[Array, Array, Array], Array]

BlankZeros = Literal["none", "traces", "runs", "samples"]
"""Which zeros stand for no value: none, those of a trace that holds nothing else, long runs, or all."""
RUN = 4  # Samples.


@dataclass(frozen=True, eq=False)
class Windows:
    """The cube's values between a top and a base, below some of the points."""

    points: Array
    """Their numbers in the footprint."""
    values: Array
    """At the middles of equal parts of each window, (points, parts). NaN where undefined."""


class Cube:
    """A cube below the points of a footprint. Opening it reads the trace headers, and no samples."""

    def __init__(self, path: Path, footprint: Footprint, stated: SegyHeaders) -> None:
        self.path = path
        with reading(path, "SEG-Y", MAX_BYTES), self._open() as file:
            self.samples = len(file.samples)
            headers = HeaderReader(path, file.tracecount, file.ext_headers, stated)
            self.interval, self.traces = headers.sample_interval(), headers.locate(footprint)
        try:
            self.stencil = positioned_stencil(self.traces.positions, footprint.points, self.traces.rounding)
        except IrregularNodes as error:
            raise InputError(f"the traces are not those of a stacked cube: {error}", str(path)) from None
        if not self.stencil.covered.any():
            raise InputError(footprint.why_missed(self.traces.extent), str(path))

    @property
    def span(self) -> tuple[float, float]:
        """The first and the last sample on the vertical axis."""
        first = self.traces.first_samples
        return float(first.min()), float(first.max() + self.interval * (self.samples - 1))

    def means(self, top: Array, base: Array, blank: BlankZeros) -> Array:
        """For each point, the mean between its top and base. NaN unless the cube covers all of that."""
        means = np.full(len(top), np.nan)
        for windows in self.windows(top, base, blank):
            means[windows.points] = windows.values.mean(axis=1)
        return means

    def windows(self, top: Array, base: Array, blank: BlankZeros) -> Iterator[Windows]:
        """For some covered points at a time, values from top to base, at least two to a sample."""
        reached = (top <= self.span[1] + self.interval) & (base >= self.span[0] - self.interval)
        wanted = self._in_file_order(self.stencil.covered & reached)
        longest = min((base - top)[wanted].max(initial=0) / self.interval, self.samples + 1)
        parts = max(1, int(np.ceil(2 * longest)))
        shares = (np.arange(parts) + 0.5) / parts
        with reading(self.path, "SEG-Y", MAX_BYTES), self._open() as file:
            for points in self._batches(wanted, parts):
                levels = top[points, None] + np.outer(base[points] - top[points], shares)
                yield Windows(points, self._sampled(file, points, levels, blank, _along))

    def at(self, levels: Array, blank: BlankZeros) -> Array:
        """Band-limited values at these places on the axis, (points, levels). NaN where it has none."""
        values, wanted = np.full(levels.shape, np.nan), self._in_file_order(self.stencil.covered)
        with reading(self.path, "SEG-Y", MAX_BYTES), self._open() as file:
            for points in self._batches(wanted, levels.shape[1]):
                values[points] = self._sampled(file, points, levels[points], blank, _band_limited)
        return values

    def _in_file_order(self, chosen: Array) -> Array:
        """So that points which share traces come together."""
        wanted = np.flatnonzero(chosen)
        return wanted[np.argsort(self.stencil.nodes[wanted].max(axis=1), kind="stable")]

    def _batches(self, points: Array, levels: int) -> Iterator[Array]:
        at_once = SAMPLES_AT_ONCE // (4 * max(levels, self.samples)) + 1
        return (points[start : start + at_once] for start in range(0, len(points), at_once))

    def _sampled(
        self, file: Any, points: Array, levels: Array, blank: BlankZeros, along: Interpolation
    ) -> Array:
        stencil = self.stencil[points]
        nodes = np.where(stencil.nodes == ABSENT, stencil.nodes.max(), stencil.nodes)
        indices = (levels[:, None] - self.traces.first_samples[nodes, None]) / self.interval
        distinct, rows = np.unique(nodes, return_inverse=True)
        traces = _read(file, self.traces.numbers[distinct], blank) * self.traces.weights[distinct, None]
        return stencil.blend(along(traces, rows.reshape(nodes.shape), indices))

    def _open(self) -> Any:
        import segyio

        order = byte_order(self.path)
        refuse_unread_layout(self.path)
        return segyio.open(self.path, ignore_geometry=True, endian=order)


def _read(file: Any, numbers: Array, blank: BlankZeros) -> Array:
    """(traces, samples), NaN where undefined."""
    traces = np.array([file.trace.raw[number] for number in numbers.tolist()], float)
    traces[undefined(traces)] = np.nan
    if blank == "samples":
        traces[traces == 0] = np.nan
    elif blank == "runs":
        from scipy.ndimage import binary_opening

        traces[binary_opening(traces == 0, np.ones((1, RUN)))] = np.nan
    elif blank == "traces":
        traces[~np.nan_to_num(traces).any(axis=1)] = np.nan
    return traces


def _along(traces: Array, rows: Array, indices: Array) -> Array:
    """Linear between samples. Beside an undefined one or an end, a sample holds for half an interval."""
    padded = np.pad(traces, ((0, 0), (1, 2)), constant_values=np.nan)
    indices = np.clip(indices + 1, 0, traces.shape[1] + 1)
    share, above = indices % 1, indices.astype(int)
    upper, lower = padded[rows[..., None], above], padded[rows[..., None], above + 1]
    between = upper + share * (lower - upper)
    return np.where(np.isnan(between), np.where(share < 0.5, upper, lower), between)


def _band_limited(traces: Array, rows: Array, indices: Array) -> Array:
    """A windowed sinc, since a straight line between 4 ms samples loses 10 % of a 40 Hz peak.

    Near an undefined sample or an end of the trace it is linear.
    """
    padded = np.pad(traces, ((0, 0), (LOBES, LOBES)), constant_values=np.nan)
    inside = np.clip(indices, 0, traces.shape[1] - 1)
    above, (total, weights) = inside.astype(int), np.zeros((2, *indices.shape))
    for step in range(1 - LOBES, LOBES + 1):
        weight = np.sinc(distance := above + step - inside) * np.sinc(distance / LOBES)
        total += weight * padded[rows[..., None], above + step + LOBES]
        weights += weight
    return np.where(np.isnan(total), _along(traces, rows, indices), total / weights)
