"""Where a SEG-Y file's traces lie. Bytes are counted from 1, as in the SEG-Y standard, revision 2."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from seismatch.api import Array, InputError, Settings
from seismatch_adapters.observations.footprint import Footprint
from seismatch_adapters.observations.units import FOOT

FILE_HEADER, TEXT_HEADER, TRACE_HEADER = 3600, 3200, 240
# In the file's header.
FILE_INTERVAL, FORMAT, MEASUREMENT_SYSTEM = 3217, 3225, 3255
REVISION, EXACT_INTERVAL, MORE_TRACE_HEADERS, TRAILERS = 3501, 3273, 3507, 3529
# In a trace's header.
WEIGHTING = 169
TRACE_KIND, SCALAR, COORDINATE_KIND, LAG, DELAY, INTERVAL, DELAY_SCALAR = 29, 71, 89, 105, 109, 117, 215
CDP, SOURCE, RECEIVER = (181, 185), (73, 77), (81, 85)
SAMPLE_FORMATS = (1, 2, 3, 5, 6, 8, 9, 10, 11, 12, 16)
INTEGER_FORMATS = (2, 3, 8, 9, 10, 11, 12, 16)
DEAD_OR_DUMMY, GEOGRAPHIC, SCALARS = (2, 3), (2, 3, 4), (10, 100, 1000, 10_000)
LARGEST_LINE_STEP = 4
"""Numbers that grow by no more than this from trace to trace count lines, since no bin is so narrow."""
BYTES_AT_ONCE = 16_000_000

HeaderByte = Annotated[int, Field(ge=1, le=TRACE_HEADER - 3)]
BytePair = tuple[int, int]


class SegyHeaders(Settings):
    """What a SEG-Y file's headers keep in an unusual place, lack or have wrong."""

    x_byte: HeaderByte | None = None
    """The first of the four bytes that hold a trace's x. By default 181, 73 and 81 are tried."""
    y_byte: HeaderByte | None = None
    """The same for y."""
    coordinate_factor: PositiveFloat | None = None
    """Multiplies x and y, in place of the scalar in byte 71: 0.01 for hundredths."""
    first_sample: float | None = None
    """The depth or time of each trace's first sample, in place of byte 109."""
    sample_interval: PositiveFloat | None = None
    """The distance between samples, in place of the headers' thousandths."""

    @model_validator(mode="after")
    def _both_bytes(self) -> Self:
        if (self.x_byte is None) != (self.y_byte is None):
            raise ValueError("give both x_byte and y_byte")
        return self


@dataclass(frozen=True, eq=False)
class TracePositions:
    """The live traces near the model."""

    numbers: Array
    """In the file, from 0, ascending."""
    positions: Array
    """x and y in metres, (traces, 2)."""
    first_samples: Array
    """In the unit of the vertical axis."""
    weights: Array
    """The value of 1 in each trace's samples."""
    rounding: float
    """Of the positions, in metres."""
    extent: Array
    """The least and the greatest x and y of the whole file, in its own unit: (2, 2)."""


def byte_order(path: Path) -> Literal["big", "little"]:
    """The one in which the code of the samples' format is a known one."""
    code = np.fromfile(path, np.uint8, 2, offset=FORMAT - 1).tobytes()
    for order in ("big", "little"):
        if int.from_bytes(code, order) in SAMPLE_FORMATS:
            return order
    raise InputError(f"this is no SEG-Y file: byte {FORMAT} names no known format of samples", str(path))


def refuse_unread_layout(path: Path) -> None:
    """Revision 2 may add bytes between and after the traces, which segyio would take for samples."""
    header = np.fromfile(path, np.uint8, FILE_HEADER)
    for byte, what in {MORE_TRACE_HEADERS: "extended trace headers", TRAILERS: "a trailer"}.items():
        # In revision 2.1 the last two of the first four bytes have another use.
        size = 2 if byte == MORE_TRACE_HEADERS and header[REVISION] else 4
        if header[REVISION - 1] == 2 and header[byte - 1 : byte - 1 + size].any():
            message = f"by byte {byte} it has {what}, which cannot be read: export the cube as revision 1"
            raise InputError(message, str(path))


class HeaderReader:
    """Reads any bytes of the trace headers, a part of the file at a time. segyio reads only named fields."""

    def __init__(self, path: Path, traces: int, extra_text_headers: int, stated: SegyHeaders) -> None:
        self.path, self.traces, self.stated = path, traces, stated
        self.order = ">" if byte_order(path) == "big" else "<"
        self.file_header = np.fromfile(path, np.uint8, FILE_HEADER)[None]
        self.start = FILE_HEADER + TEXT_HEADER * extra_text_headers
        self.stride = (path.stat().st_size - self.start) // traces

    def sample_interval(self) -> float:
        if self.stated.sample_interval:
            return self.stated.sample_interval
        exact = float(self.file_header[0, EXACT_INTERVAL - 1 : EXACT_INTERVAL + 7].view(self.order + "f8")[0])
        if self.file_header[0, REVISION - 1] == 2 and 1 <= exact < np.inf:
            return exact / 1000
        fields = ((self.file_header, FILE_INTERVAL), (next(self._live())[1][:1], INTERVAL))
        found = sorted({int(self._field(header, byte, "u2")[0]) for header, byte in fields} - {0})
        if len(found) != 1:
            problem = f"the sample intervals {found[0]} and {found[1]}" if found else "no sample interval"
            raise self._fault(f"the headers give {problem}: set `segy: {{sample_interval: ...}}`")
        return found[0] / 1000

    def locate(self, footprint: Footprint) -> TracePositions:
        """Finds the bytes and the unit that put the traces on the model, and keeps the traces near it."""
        pairs = [CDP, SOURCE, RECEIVER]
        if self.stated.x_byte and self.stated.y_byte:
            pairs = [(self.stated.x_byte, self.stated.y_byte)]
        extents = self._extents(pairs)
        said = {1: 1.0, 2: FOOT}.get(int(self._field(self.file_header, MEASUREMENT_SYSTEM, "i2")[0]))
        units = {footprint.metres_per_unit, *([said] if said and not footprint.unit_stated else [])}
        fits = [(pair, unit) for pair in extents for unit in units if footprint.meets(extents[pair] * unit)]
        if not fits:
            raise self._fault(self._why_missed(extents, footprint))
        pair, unit = fits[0]
        if sum(other == pair for other, _ in fits) > 1:
            names = ("feet", "metres") if said == FOOT else ("metres", "feet")
            conflict = "the header gives lengths in {}, and the grid's map coordinates are in {}".format(
                *names
            )
            raise self._fault(f"{conflict}. Say which the traces' x and y are in: `map_unit: m` or `ft`")
        if pair == SOURCE and (RECEIVER, unit) in fits and (extents[SOURCE] != extents[RECEIVER]).any():
            advice = "Say which to use, as in `segy: {x_byte: 73, y_byte: 77}`"
            raise self._fault(f"bytes 73 and 77, and bytes 81 and 85, hold different positions. {advice}")
        sizes = {other: np.ptp(extents[other], axis=0).max() for other, _ in fits}
        if sizes[pair] < sizes[widest := max(sizes, key=sizes.__getitem__)] / 2:
            conflict = f"bytes {pair[0]} and {pair[1]} span far less than bytes {widest[0]} and {widest[1]}"
            raise self._fault(f"{conflict}. Say which hold positions with `segy: {{x_byte, y_byte}}`")
        return self._near(footprint, pair, unit, extents[pair])

    def _fault(self, message: str) -> InputError:
        return InputError(message, str(self.path))

    def _live(self) -> Iterator[tuple[Array, Array]]:
        """The numbers and the headers, (traces, 240), of the live traces."""
        at_once, any_live = max(1, BYTES_AT_ONCE // self.stride), False
        for first in range(0, self.traces, at_once):
            shape = (min(at_once, self.traces - first), self.stride)
            part = np.memmap(self.path, np.uint8, "r", self.start + first * self.stride, shape)
            headers = np.array(part[:, :TRACE_HEADER])
            live = ~np.isin(self._field(headers, TRACE_KIND, "i2"), DEAD_OR_DUMMY)
            if live.any():
                any_live = True
                yield first + np.flatnonzero(live), headers[live]
        if not any_live:
            raise self._fault(f"byte {TRACE_KIND} marks every trace as dead")

    def _field(self, headers: Array, byte: int, kind: str) -> Array:
        raw = np.ascontiguousarray(headers[:, byte - 1 : byte - 1 + int(kind[1])])
        return raw.view(self.order + kind)[:, 0].astype(np.int64)

    def _integers(self, headers: Array, pair: BytePair) -> Array:
        return np.column_stack([self._field(headers, byte, "i4") for byte in pair])

    def _coordinate_factors(self, headers: Array) -> Array:
        if self.stated.coordinate_factor:
            return np.full(len(headers), self.stated.coordinate_factor)
        return _factors(self._field(headers, SCALAR, "i2"))

    def _coordinates(self, headers: Array, pair: BytePair) -> Array:
        return self._integers(headers, pair) * self._coordinate_factors(headers)[:, None]

    def _extents(self, pairs: list[BytePair]) -> dict[BytePair, Array]:
        """Of each pair that could hold positions. Traces with no position have 0 there."""
        corners: dict[BytePair, list[Array]] = {pair: [] for pair in pairs}
        counts_lines = dict.fromkeys(pairs, not self.stated.x_byte)
        for _, headers in self._live():
            for pair in pairs:
                given = headers[self._integers(headers, pair).any(axis=1)]
                if len(given):
                    coordinates = self._coordinates(given, pair)
                    corners[pair] += [coordinates.min(axis=0), coordinates.max(axis=0)]
                    counts_lines[pair] &= _counts_lines(self._integers(given, pair))
        return {
            pair: np.array([np.min(found, axis=0), np.max(found, axis=0)])
            for pair, found in corners.items()
            if found and not counts_lines[pair]
        }

    def _near(self, footprint: Footprint, pair: BytePair, unit: float, extent: Array) -> TracePositions:
        low, high = footprint.points.min(axis=0), footprint.points.max(axis=0)
        margin = max(1000.0, (high - low).max() / 4)
        parts = []
        for numbers, headers in self._live():
            positions = self._coordinates(headers, pair) * unit
            near = ((positions > low - margin) & (positions < high + margin)).all(axis=1)
            own = (
                get(headers[near]) for get in (self._first_samples, self._weights, self._coordinate_factors)
            )
            parts.append((numbers[near], positions[near], *own))
        numbers, positions, first_samples, weights, factors = map(np.concatenate, zip(*parts, strict=True))
        # One trace may lie at the origin. Several there have no position.
        placed = positions.any(axis=1)
        placed |= np.count_nonzero(~placed) == 1
        rounding = float(factors[placed].max(initial=0)) * unit
        return TracePositions(
            numbers[placed], positions[placed], first_samples[placed], weights[placed], rounding, extent
        )

    def _weights(self, headers: Array) -> Array:
        """Whole numbers may be scaled trace by trace, with 2⁻ᴺ for their last bit."""
        whole = self._field(self.file_header, FORMAT, "i2")[0] in INTEGER_FORMATS
        return 2.0 ** -(whole * self._field(headers, WEIGHTING, "i2"))

    def _first_samples(self, headers: Array) -> Array:
        if self.stated.first_sample is not None:
            return np.full(len(headers), self.stated.first_sample)
        delays, lags, scalars = (self._field(headers, byte, "i2") for byte in (DELAY, LAG, DELAY_SCALAR))
        if (doubtful := lags[(delays == 0) & (lags != 0)]).size:
            conflict = f"byte {DELAY} puts the first sample at 0, but byte {LAG} holds {doubtful[0]}"
            raise self._fault(f"{conflict}: set `segy: {{first_sample: ...}}`")
        # Before revision 1, the scalar's bytes were free for any use.
        return delays * _factors(np.where(np.isin(np.abs(scalars), SCALARS), scalars, 1))

    def _why_missed(self, extents: dict[BytePair, Array], footprint: Footprint) -> str:
        headers, unit = next(self._live())[1], footprint.metres_per_unit
        if self._field(headers, COORDINATE_KIND, "i2")[0] in GEOGRAPHIC:
            return "the traces' positions are longitudes and latitudes: export the cube in map coordinates"
        if not extents:
            message = (
                "found no positions in the trace headers, where `segy: {x_byte, y_byte}` names the bytes"
            )
        else:
            pair, extent = next(iter(extents.items()))
            message = f"by bytes {pair[0]} and {pair[1]}, {footprint.why_missed(extent)}"
            own = self._coordinate_factors(headers)[0]
            for factor in (1.0, 0.1, 0.01, 0.001):
                if footprint.meets(extent / own * factor * unit):
                    return f"{message}. It would fit with `segy: {{coordinate_factor: {factor:g}}}`"
        for x_byte in range(1, TRACE_HEADER - 6, 4):
            for pair in ((x_byte, x_byte + 4), (x_byte + 4, x_byte)):
                integers = self._integers(headers, pair)
                varied = np.ptp(integers, axis=0).all() and not _counts_lines(integers)
                if varied and footprint.meets(self._coordinates(headers, pair) * unit):
                    return f"{message}. It would fit with `segy: {{x_byte: {pair[0]}, y_byte: {pair[1]}}}`"
        return message


def _factors(scalars: Array) -> Array:
    """A positive scalar multiplies, a negative one divides, and 0 stands for 1."""
    return np.maximum(scalars, 1) / np.maximum(-scalars, 1)


def _counts_lines(integers: Array) -> bool:
    """Whether pairs of numbers lie too close together for positions, in the file's order or in any."""
    steps = np.abs(np.diff(integers, axis=0)).max(axis=1)
    # Rows and columns with spacing d have a squared diagonal of at least 2 d² per trace.
    if np.square(np.ptp(integers, axis=0), dtype=float).sum() <= 2 * LARGEST_LINE_STEP**2 * len(steps):
        return True
    return bool(np.median(steps[steps > 0]) <= LARGEST_LINE_STEP)
