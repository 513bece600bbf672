"""Where the parameters and the data of a study lie."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from seismatch.api.component import Array
from seismatch.api.grid import Grid


@dataclass(frozen=True, eq=False)
class Locations:
    """The places of n cells or data, in metres and in the grid's map coordinates."""

    positions: Array
    """x, y and depth, (n, 3). All three are NaN for what has no place, such as a field's total rate. The
    depth alone is NaN for what spans the reservoir, such as a well."""
    extents: Array
    """Along the same axes, the standard deviation of the region that each one averages over, (n, 3)."""
    radii: Array
    """The localization radius that the user's files state for each, (n,), as `SeriesData.radii` defines it.
    NaN where they state none."""

    @classmethod
    def at(cls, positions: Array, extents: Array | None = None, radii: Array | None = None) -> Self:
        """By default they are points, with no stated radius."""
        extents = np.zeros(positions.shape) if extents is None else extents
        return cls(positions, extents, np.full(len(positions), np.nan) if radii is None else radii)

    @classmethod
    def joined(cls, parts: Sequence["Locations"]) -> Self:
        """All of them, one part after another."""
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def __len__(self) -> int:
        return len(self.radii)

    def __getitem__(self, rows: slice | Array) -> "Locations":
        return Locations(self.positions[rows], self.extents[rows], self.radii[rows])


@dataclass(frozen=True, eq=False)
class Geometry:
    """The places of an ensemble's parameters and data."""

    grid: Grid | None
    cells: Mapping[str, Array]
    """For each group that is a field, its indices among the grid's active cells. Scalars and θ have none."""
    data: Locations
    """One for each column of the misfit."""

    def of(self, group: str) -> Locations | None:
        """The places of a field's cells, or None for a group that has none."""
        if self.grid is None or group not in self.cells:
            return None
        cells = self.cells[group]
        extents = np.zeros((len(cells), 3))
        extents[:, 2] = self.grid.thickness[cells] / np.sqrt(12)
        return Locations.at(self.grid.centres[cells], extents)
