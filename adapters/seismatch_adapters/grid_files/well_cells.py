"""The cell that a row of well values stands for, by its position or by its indices."""

from collections.abc import Sequence

import numpy as np

from seismatch.api import InputError, Model, around_centres
from seismatch_adapters.grid_files.properties import undefined
from seismatch_adapters.observations.cell_finder import CellFinder
from seismatch_adapters.observations.table_cells import NumberReader
from seismatch_adapters.observations.table_points import POINT_HEADINGS
from seismatch_adapters.observations.units import metres_per_map_unit
from seismatch_adapters.tables import Columns, Table, TableCell, TableRow

POSITION, INDICES = ("x", "y", "tvd"), ("i", "j", "k")
PLACE = "x, y and tvd, or i, j and k"
PLACE_HEADINGS: dict[str, Sequence[str]] = {
    "x": POINT_HEADINGS["x"],
    "y": POINT_HEADINGS["y"],
    "tvd": (*POINT_HEADINGS["tvdss"], "tvd"),
} | {axis: (axis,) for axis in INDICES}
MOST_POSITIONS = 20_000
OUTSIDE = -1


class PlacedColumns(Columns):
    """`PLACE` counts as present if either way to give a place is complete."""

    def match(self, cells: Sequence[TableCell]) -> dict[str, list[int]]:
        found = super().match(cells)
        complete = [axes for axes in (POSITION, INDICES) if found.keys() >= set(axes)]
        return found | ({PLACE: found[complete[0][0]]} if complete else {})


class RowPlacer:
    def __init__(self, table: Table, numbers: NumberReader, model: Model) -> None:
        assert model.grid is not None
        self._grid, self._numbers = model.grid, numbers
        self._cells, self._finder = model.grid.box(np.arange(model.grid.size), OUTSIDE), None
        self._rows, self._outside = 0, list[str]()
        if table.units.keys() >= set(POSITION):
            if len(table.rows) > MOST_POSITIONS:
                raise InputError(f"at most {MOST_POSITIONS:,} rows may give a position", table.place)
            self._finder = CellFinder(model.corner_points() or around_centres(model.grid))

    def cell_of(self, row: TableRow) -> int:
        """Among the active cells, or `OUTSIDE`. Raises ValueError."""
        cell = self._by_position(row, self._finder) if self._finder else self._by_indices(row)
        self._rows += 1
        self._outside += [row.place] * (cell == OUTSIDE)
        return cell

    def check_most_inside(self) -> None:
        if 2 * len(self._outside) > self._rows:
            raise InputError(
                f"{len(self._outside):,} of {self._rows:,} values lie in no active cell, as this one does. "
                "Give the reservoir's rows alone, in the grid's map coordinates and depths",
                self._outside[0],
            )

    def _by_position(self, row: TableRow, finder: CellFinder) -> int:
        x, y, depth = position = np.array([self._numbers.read(row.cells[name], name) for name in POSITION])
        if undefined(position).any():
            raise ValueError("this value lacks its x, y or tvd")
        across, depth = metres_per_map_unit(self._grid), depth * self._grid.metres_per_unit
        crossings = finder.crossings(x * across, y * across, depth)
        cells = (int(self._cells[k, each.j, each.i]) for each in crossings for k in each.layers(depth))
        return next((cell for cell in cells if cell != OUTSIDE), OUTSIDE)

    def _by_indices(self, row: TableRow) -> int:
        indices = [self._numbers.read(row.cells[axis], axis) for axis in INDICES]
        for axis, index, size in zip(INDICES, indices, self._grid.shape, strict=True):
            if not 1 <= index <= size or index % 1:
                raise ValueError(
                    f"{axis} must be a whole number from 1 to {size}, not {str(row.cells[axis])!r}"
                )
        i, j, k = map(int, indices)
        if (cell := int(self._cells[k - 1, j - 1, i - 1])) == OUTSIDE:
            raise ValueError(
                f"the cell {i, j, k} is inactive. Check that the indices count from 1 and in the simulation "
                "grid's directions, and otherwise delete the row"
            )
        return cell
