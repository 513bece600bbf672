"""Which data share a prior for their sensitivities, and how that prior fades with distance.

A datum's sensitivity to parameter p has the prior variance Σ_c w_c · envelope_c(p). Each field has two near
envelopes, cell by cell within the datum's own layers, and several far ones, zone by zone through all layers.
Each group without a place has one envelope, which is flat. All distances are in cells.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.regression.constants import Constants

Array = NDArray[Any]
TaperMatrix = Callable[[int, Array, Array], Array]
"""From a block's number, indices into it and indices of data to a taper of (parameters, data)."""

NOWHERE = -1
NEAR_REACH = 2.4  # Widths, beyond which the near envelope is under 6 %.
MOST_DATA = 256
TAPERED_DATA = 16


def split_by(keys: Array) -> list[Array]:
    """The indices of each distinct row of `keys`, in sorted order."""
    order = np.lexsort(keys.T[::-1])
    return np.split(order, np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Data of one quantity in one tile."""

    data: Array
    quantity: int
    zone: int
    tile: tuple[int, int, int]
    centre: Array
    """i and j, or NaN."""


@dataclass(frozen=True, eq=False)
class Column:
    """The cells of one field in one zone."""

    field: int
    rows: Array
    centre: Array


class Neighbourhoods:
    def __init__(
        self,
        fields: Sequence[Array],
        others: Sequence[int],
        places: Array,
        quantities: Array,
        constants: Constants,
        taper: TaperMatrix,
    ) -> None:
        """The parameters stand in blocks: `fields` holds the i, j, k of each one's cells, and `others` the
        sizes of the blocks that follow. `places` holds i, j, k and the reach in layers of each datum, with k
        NOWHERE for one that spans all layers, and i NOWHERE for one with no place.
        """
        self._places, self._constants, self._taper = places, constants, taper
        self._starts = np.cumsum([0, *map(len, fields), *others])
        self._boxes = [_box_of(ijk) for ijk in fields]
        area = len(np.unique(np.vstack([np.zeros((1, 3), int), *fields])[:, :2], axis=0))
        tile = constants.tile
        self._side = tile * max(1, round(np.sqrt(area / constants.zones) / tile))
        self.columns = [
            Column(number, cells + self._starts[number], ijk[cells, :2].mean(axis=0))
            for number, ijk in enumerate(fields)
            for cells in split_by(ijk[:, :2] // self._side)
        ]
        self.zones = split_by(np.column_stack([quantities, places[:, :2] // self._side]))
        """The data of one quantity that share their far envelopes."""
        tiles = np.column_stack([places[:, :2] // tile, places[:, 2]])
        self.all = [
            Neighbourhood(data, int(quantities[data[0]]), zone, tuple(tiles[data[0]]), self._centre(data))
            for zone, members in enumerate(self.zones)
            for within in split_by(tiles[members])
            for data in np.array_split(members[within], -(-len(within) // MOST_DATA))
        ]
        self.labels = np.empty(len(places), int)
        """For each datum, the number of its neighbourhood."""
        for number, each in enumerate(self.all):
            self.labels[each.data] = number

    def near(self, neighbourhood: Neighbourhood) -> tuple[Array, Array]:
        """The parameters that its near and flat envelopes cover, and those envelopes, one to a row."""
        blocks = [self._near_cells(box, neighbourhood) for box in self._boxes]
        blocks += [(np.arange(size), np.ones((1, size))) for size in np.diff(self._starts)[len(blocks) :]]
        rows = np.concatenate(
            [cells + start for (cells, _), start in zip(blocks, self._starts, strict=False)]
        )
        envelopes, row, column = np.zeros((sum(len(own) for _, own in blocks), len(rows))), 0, 0
        for number, (cells, own) in enumerate(blocks):
            taper = self._largest_taper(number, cells, neighbourhood.data)
            envelopes[row : row + len(own), column : column + len(cells)] = own * taper
            row, column = row + len(own), column + len(cells)
        return rows, envelopes

    def far(self, zone: int) -> Array:
        """Its far envelopes, of shape (envelopes, columns)."""
        data, widths = self.zones[zone], np.array(self._constants.far_widths)[:, None]
        envelopes = np.zeros((len(self._boxes), len(widths), len(self.columns)))
        for field, envelope in enumerate(envelopes):
            own = [number for number, column in enumerate(self.columns) if column.field == field]
            squares = np.sum(([self.columns[n].centre for n in own] - self._centre(data)) ** 2, axis=1)
            fading = np.nan_to_num(np.exp(-squares / (2 * (widths * self._side) ** 2)))
            middles = np.array([(rows := self.columns[n].rows)[len(rows) // 2] for n in own])
            taper = self._largest_taper(field, middles - self._starts[field], data)
            envelope[:, own] = np.where(np.isinf(widths), 1.0, fading * (fading > 1e-6)) * taper
        return envelopes.reshape(len(self._boxes) * len(widths), len(self.columns))

    def _centre(self, data: Array) -> Array:
        places = self._places[data]
        return np.full(2, np.nan) if places[0, 0] == NOWHERE else places[:, :2].mean(axis=0)

    def _largest_taper(self, block: int, parameters: Array, data: Array) -> Array:
        some = data[:: -(-len(data) // TAPERED_DATA)]
        return self._taper(block, parameters, some).max(axis=1) if len(parameters) else np.zeros(0)

    def _near_cells(self, box: Array, neighbourhood: Neighbourhood) -> tuple[Array, Array]:
        places, centre, width = (
            self._places[neighbourhood.data],
            neighbourhood.centre,
            self._constants.near_width,
        )
        if np.isnan(centre[0]):
            return np.zeros(0, int), np.zeros((2, 0))
        k, reach = places[0, 2], int(np.median(places[:, 3]))
        layers = slice(None) if k == NOWHERE else slice(max(k - reach, 0), k + reach + 1)
        low, high = np.maximum(centre - NEAR_REACH * width, 0).astype(int), centre + NEAR_REACH * width + 1
        window = box[low[0] : int(high[0]), low[1] : int(high[1]), layers]
        ij = np.argwhere(window >= 0)[:, :2] + low
        squares = np.sum((ij - centre) ** 2, axis=1) / width**2
        inside = np.all((places[:, :2].min(axis=0) <= ij) & (ij <= places[:, :2].max(axis=0)), axis=1)
        kept = inside | (squares < NEAR_REACH**2)
        return window[window >= 0][kept], np.array([inside, np.exp(-squares / 2)])[:, kept]


def _box_of(ijk: Array) -> Array:
    """Over (i, j, k), each cell's index in the field, or −1."""
    box = np.full(ijk.max(axis=0) + 1, -1, np.int32)
    box[tuple(ijk.T)] = np.arange(len(ijk))
    return box
