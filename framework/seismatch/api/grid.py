"""The cells of a study."""

from dataclasses import dataclass
from math import prod

import numpy as np

from seismatch.api.component import Array
from seismatch.api.errors import InputError

MAX_CELLS = 20_000_000


def check_grid_size(shape: tuple[int, int, int], place: str = "") -> None:
    """Call it before allocating anything of the grid's size."""
    if min(shape) < 1 or prod(shape) > MAX_CELLS:
        size = " × ".join(map(str, shape))
        raise InputError(f"a grid of {size} cells is outside the limit of 1 to {MAX_CELLS:,} cells", place)


@dataclass(frozen=True, eq=False)
class Grid:
    """An array "on the grid" has one value per active cell, with i running fastest."""

    active: Array
    """Booleans of shape (nz, ny, nx), so that C order is the order of Eclipse files."""
    centres: Array
    """x, y and depth of each active cell, in metres: shape (cells, 3)."""
    thickness: Array
    """Of each active cell, in metres."""
    metres_per_unit: float = 1.0
    """The length unit of the user's files: 0.3048 for feet."""
    metres_per_map_unit: float | None = None
    """The unit of x and y in the user's maps and cubes, such as a deck's MAPUNITS. None if it is the same."""

    @classmethod
    def regular(
        cls,
        shape: tuple[int, int, int],
        cell_size: tuple[float, float, float] = (1.0, 1.0, 1.0),
        top: float = 0.0,
    ) -> "Grid":
        """A box of (nx, ny, nz) active cells."""
        check_grid_size(shape)
        active = np.ones(shape[::-1], bool)
        centres = (np.argwhere(active)[:, ::-1] + 0.5) * cell_size + (0.0, 0.0, top)
        return cls(active, centres, np.full(len(centres), float(cell_size[2])))

    @property
    def shape(self) -> tuple[int, int, int]:
        """(nx, ny, nz)."""
        nz, ny, nx = self.active.shape
        return nx, ny, nz

    @property
    def size(self) -> int:
        """The number of active cells."""
        return len(self.thickness)

    @property
    def ijk(self) -> Array:
        """Indices of the active cells, from 0: shape (cells, 3)."""
        return np.argwhere(self.active)[:, ::-1]

    def box(self, values: Array, fill: float = np.nan) -> Array:
        """Values on the grid, (..., cells), placed in the full box, (..., nz, ny, nx)."""
        box = np.full(values.shape[:-1] + self.active.shape, fill, np.result_type(values, fill))
        box[..., self.active] = values
        return box


@dataclass(frozen=True, eq=False)
class CornerPoints:
    """The shape of every cell, active or not, as Eclipse describes it. Viewers draw it."""

    pillars: Array
    """COORD: x, y and depth of both ends of each pillar, (ny + 1, nx + 1, 2, 3)."""
    depths: Array
    """ZCORN: (2 nz, 2 ny, 2 nx)."""
    metres_per_unit: float = 1.0
    """Of those two."""
    map_axes: Array | None = None
    """MAPAXES in metres, (3, 2): a point on the y axis, the origin, and a point on the x axis."""
