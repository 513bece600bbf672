"""What an export hands to the writer of a viewer's files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seismatch.api.component import Array
from seismatch.api.grid import CornerPoints, Grid
from seismatch.api.simulation import Series

CellStatistics = Mapping[str, Mapping[str, Array]]
"""Arrays on the grid by quantity, and then by `mean`, `std`, `P10`, `P50`, `P90` and a twin's `truth`.
A field of facies has `most likely`, and `probability of NAME` for each facies in order. NaN is no value."""


@dataclass(frozen=True, eq=False)
class MemberResults:
    """What one member was given, and the series that its run returned."""

    member: int
    scalars: Mapping[str, float]
    series: Mapping[str, Series]
    texts: Mapping[str, str] = field(default_factory=dict)
    """The scalars that are text, such as a design matrix's choice of a table."""


@dataclass(frozen=True, eq=False)
class CellResults:
    """An ensemble's statistics on the grid."""

    grid: Grid
    corner_points: CornerPoints
    fields: CellStatistics
    """In the model's own units."""
    states: Iterable[tuple[np.datetime64, CellStatistics]]
    """At each survey, in SI units."""


@dataclass(frozen=True, eq=False)
class EnsembleResults:
    """A study's prior or posterior, or a forecast. Each iterable can be read once."""

    name: str
    """`prior`, `posterior` or `forecast`."""
    iteration: int
    start: np.datetime64
    members: Iterable[MemberResults]
    units: Mapping[str, str]
    """Of the series."""
    shape: tuple[int, int, int] | None
    """The grid's (nx, ny, nz), if there is one."""
    metres_per_unit: float | None
    """The grid's length unit."""
    cells: CellResults | None = None


ViewerWriter = Callable[[Path, Sequence[EnsembleResults]], None]
"""Fills an empty folder."""
