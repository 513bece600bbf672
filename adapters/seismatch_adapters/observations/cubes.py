"""SEG-Y cubes, read in bounded memory and only where the model lies.

The vertical axis is in the file's own unit, whether that is of depth or of time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from seismatch.api import Array, InputError
from seismatch_adapters.grid_files.properties import undefined
from seismatch_adapters.observations.bins import ABSENT, IrregularNodes, positioned_stencil
from seismatch_adapters.observations.footprint import Footprint
from seismatch_adapters.observations.segy_headers import HeaderReader, SegyHeaders, byte_order
from seismatch_adapters.user_files import reading

CUBE_SUFFIXES = (".segy", ".sgy")
MAX_BYTES = 100_000_000_000
SAMPLES_AT_ONCE = 1_000_000

BlankZeros = Literal["none", "traces", "samples"]
"""Which zeros stand for no value: none, those of a trace that holds nothing else, or all."""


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
        wanted = np.flatnonzero(self.stencil.covered & reached)
        # In the file's order, points that share traces come together.
        wanted = wanted[np.argsort(self.stencil.nodes[wanted].max(axis=1), kind="stable")]
        longest = min((base - top)[wanted].max(initial=0) / self.interval, self.samples + 1)
        parts = max(1, int(np.ceil(2 * longest)))
        shares, at_once = (
            (np.arange(parts) + 0.5) / parts,
            SAMPLES_AT_ONCE // (4 * max(parts, self.samples)) + 1,
        )
        with reading(self.path, "SEG-Y", MAX_BYTES), self._open() as file:
            for start in range(0, len(wanted), at_once):
                points = wanted[start : start + at_once]
                stencil, levels = (
                    self.stencil[points],
                    top[points, None] + np.outer(base[points] - top[points], shares),
                )
                nodes = np.where(stencil.nodes == ABSENT, stencil.nodes.max(), stencil.nodes)
                indices = (levels[:, None] - self.traces.first_samples[nodes, None]) / self.interval
                distinct, rows = np.unique(nodes, return_inverse=True)
                traces = _read(file, self.traces.numbers[distinct], blank)
                yield Windows(points, stencil.blend(_along(traces, rows.reshape(nodes.shape), indices)))

    def _open(self) -> Any:
        import segyio

        return segyio.open(self.path, ignore_geometry=True, endian=byte_order(self.path))


def _read(file: Any, numbers: Array, blank: BlankZeros) -> Array:
    """(traces, samples), NaN where undefined."""
    traces = np.array([file.trace.raw[number] for number in numbers.tolist()], float)
    traces[undefined(traces)] = np.nan
    if blank == "samples":
        traces[traces == 0] = np.nan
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
