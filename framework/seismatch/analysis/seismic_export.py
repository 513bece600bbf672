"""An ensemble's predicted surveys, as Irap binary maps and SEG-Y cubes."""

from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from seismatch.analysis.placed_surveys import PlacedSurveys
from seismatch.api import Array, ColumnMap, InputError, format_time
from seismatch.store.files import replacing
from seismatch.store.replaceable import check_replaceable
from seismatch.store.study import Study

MOST_VALUES = 500_000_000
REGULAR = 0.05  # Of a cell. Columns this close to the nodes of a lattice are taken to be those nodes.


@dataclass(frozen=True, eq=False)
class Lattice:
    """Nodes along the grid's i and across it."""

    origin: Array
    steps: Array
    """Rows: to the next node along each axis."""
    shape: tuple[int, int]

    @classmethod
    def over(cls, columns: ColumnMap, split: bool = False) -> "Lattice":
        """With a node at each column's centre, or with four around it if `split` or the grid is uneven."""
        along_i, along_j = np.median(columns.steps(), axis=0)
        across = along_i[::-1] * (-1, 1) / np.hypot(*along_i)
        steps = np.array([along_i, across * (abs(along_j @ across) or np.hypot(*along_i))])
        indices = (columns.positions - columns.positions[0]) @ np.linalg.inv(steps)
        first = columns.positions[0]
        if split or np.abs(indices - np.round(indices)).max() > REGULAR:
            steps, indices, first = steps / 2, 2 * indices + 0.5, first - steps.sum(axis=0) / 4
        low, high = np.round(indices.min(axis=0)) - 1, np.round(indices.max(axis=0)) + 1
        ncol, nrow = (high - low + 1).astype(int).tolist()
        return cls(first + low @ steps, steps, (ncol, nrow))

    @property
    def nodes(self) -> Array:
        return self.origin + np.argwhere(np.ones(self.shape, bool)) @ self.steps

    @property
    def for_xtgeo(self) -> dict[str, Any]:
        sizes = [*self.shape, *self.origin.tolist(), *np.hypot(*self.steps.T).tolist()]
        named = dict(zip(("ncol", "nrow", "xori", "yori", "xinc", "yinc"), sizes, strict=True))
        return named | {"rotation": float(np.degrees(np.arctan2(*self.steps[0, ::-1])) % 360)}


def export_seismic(study: Study, folder: str | Path, iteration: int = -1) -> list[Path]:
    """Writes NAME-DATE[-BASE]-mean and -spread, the standard deviation over the members, for each survey."""
    if not study.survey_names or study.grid is None:
        raise InputError("the study has no seismic data", str(study.path))
    files: dict[Path, tuple[PlacedSurveys, Array, str]] = {}
    for name in study.survey_names:
        placed = PlacedSurveys(data := study.survey_data(name, iteration), study.grid)
        if not placed.lies_on_the_grid or not (placed.is_cube or len(data.points) == 1):
            raise InputError(
                f"the points of {name} are neither a map nor a cube over the grid", str(study.path)
            )
        for dates, mean, variance in zip(data.dates, data.mean, data.variance, strict=True):
            stem = "-".join([quote(name, safe=""), *map(_digits, dates.tolist())])
            for part, values in (("mean", mean), ("spread", np.sqrt(variance))):
                title = f"Predicted {part}: {' minus '.join(map(format_time, dates))}"
                path = Path(folder) / f"{stem}-{part}.{'segy' if placed.is_cube else 'gri'}"
                files[path] = placed, values, title
    # Observed surveys have just such names.
    for path in files:
        check_replaceable(path)
    for path, (placed, values, title) in files.items():
        with replacing(path, durable=False) as partial:
            if placed.is_cube:
                _write_cube(partial, placed, values, title)
            else:
                _write_map(partial, placed, values)
    return list(files)


def _digits(date: datetime) -> str:
    return f"{date:%Y%m%d}" if date.time() == time() else f"{date:%Y%m%d%H%M%S}"


def _write_map(path: Path, placed: PlacedSurveys, values: Array) -> None:
    import xtgeo

    # Programs interpolate between four nodes, and give nothing beside an undefined one.
    lattice = Lattice.over(placed.columns, split=True)
    nodes = placed.on_map(placed.data.box(values)[0], lattice.nodes).reshape(lattice.shape)
    xtgeo.RegularSurface(**lattice.for_xtgeo, values=np.ma.masked_invalid(nodes)).to_file(path, "irap_binary")


def _write_cube(path: Path, placed: PlacedSurveys, values: Array, title: str) -> None:
    """SEG-Y has no undefined value, so the cube is 0 outside the data set's points."""
    lattice, mask = Lattice.over(placed.columns), placed.columns.mask
    axis = placed.axis(mask)
    if np.prod(lattice.shape) * len(axis) > MOST_VALUES:
        raise InputError(f"a cube of more than {MOST_VALUES:,} samples is not written")
    traces = np.nan_to_num(placed.traces(placed.data.box(values), mask, axis)).astype(np.float32)
    if (values >= 0).all():
        # The interpolation may overshoot, and a spread must not.
        traces = traces.clip(0)
    cube = np.pad(traces, ((0, 1), (0, 0)))[placed.columns.containing(lattice.nodes)]
    _write_segy(path, cube, lattice, axis, placed, title)


def _write_segy(
    path: Path, traces: Array, lattice: Lattice, axis: Array, placed: PlacedSurveys, title: str
) -> None:
    """xtgeo would call any length metres, and its centimetres overflow with a northing in feet."""
    import segyio
    from segyio import BinField, TraceField

    spec, nodes, in_metres = segyio.spec(), lattice.nodes, placed.metres_per_map_unit == 1
    spec.format, spec.sorting, spec.samples = segyio.SegySampleFormat.IEEE_FLOAT_4_BYTE, 2, axis
    spec.ilines, spec.xlines = (np.arange(1, count + 1) for count in lattice.shape)
    scalar = next(each for each in (100, 10, 1) if np.abs(nodes).max() * each < 2**31)
    interval = round(1000 * (axis[1] - axis[0]))
    shared = {
        TraceField.TraceIdentificationCode: 1,
        TraceField.SourceGroupScalar: -scalar,
        TraceField.DelayRecordingTime: int(axis[0]),
        TraceField.TRACE_SAMPLE_COUNT: len(axis),
        TraceField.TRACE_SAMPLE_INTERVAL: interval,
    }
    placing = (TraceField.INLINE_3D, TraceField.CROSSLINE_3D, TraceField.CDP_X, TraceField.CDP_Y)
    places = np.hstack([np.argwhere(np.ones(lattice.shape)) + 1, np.round(nodes * scalar).astype(int)])
    text = {
        1: f"Vertical axis: {'two-way time' if placed.axis_unit == 'ms' else 'depth'} in {placed.axis_unit}",
        2: f"X and Y in {'m' if in_metres else 'ft'}: bytes 181 and 185. Inline: 189. Crossline: 193",
        3: title,
    }
    with segyio.create(path, spec) as file:
        file.text[0] = segyio.tools.create_text_header(text)
        file.bin = {
            BinField.Interval: interval,
            BinField.SortingCode: 4,
            BinField.MeasurementSystem: 1 if in_metres else 2,
        }
        file.header = (shared | dict(zip(placing, place, strict=True)) for place in places.tolist())
        file.trace = traces
