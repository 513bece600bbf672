"""The move (T ∘ K) R of an ensemble, one tile at a time, with K = Aᵀ W Uᵀ.

A: anomalies (members, parameters). W: weights (members, rank). U: basis (data, rank).
R: innovations (members, data). Neither T nor K is ever whole: a tile of parameters meets the data in
blocks, in a fixed order. A soft taper costs three products per block (ρ, K and the move). A hard one
costs ρ once, and then two products on only those data that the tile touches.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths import tapers
from seismatch_plugins.maths.tiles import map_tiles, spans

Array = NDArray[Any]
Blocks = Iterable[tuple[slice | Array, Array]]
"""Some data, and the taper between them and one tile of parameters."""

WIDE = 2048  # Parameters per tile where no data axis is involved.


class TiledTaper(Protocol):
    """T between one group and all data."""

    @property
    def tiles(self) -> Sequence[Any]:
        """Slices or index arrays that together hold each parameter once."""

    def blocks(self, columns: Any) -> Blocks:
        """T for one tile, in blocks of (data, parameters). It is 0 for the data that no block holds."""

    def matrix(self, parameters: Array, data: Array) -> Array:
        """T at these indices: (parameters, data)."""


@dataclass
class Allowance:
    """Bytes that tapers may keep between updates. What does not fit is computed again, to the same bits."""

    left: int
    lock: Lock = field(default_factory=Lock)

    def take(self, size: int) -> bool:
        with self.lock:
            fits = size <= self.left
            self.left -= size * fits
            return fits


@dataclass(eq=False)
class PriorTaper:
    """T between one group and all data. It holds the prior by reference."""

    prior: Array
    data: Array
    """Standardized, (data, members)."""
    tau: float
    hard: bool
    allowance: Allowance
    tile: tuple[int, int] = (512, 256)
    """Data and parameters."""
    kept: dict[int, Any] = field(default_factory=dict)

    @property
    def tiles(self) -> list[slice]:
        return spans(self.prior.shape[1], self.tile[1])

    def blocks(self, columns: slice) -> Blocks:
        return self._hard(columns) if self.hard else self._soft(columns)

    def matrix(self, parameters: Array, data: Array) -> Array:
        """T at these indices: (parameters, data)."""
        own = tapers.standardized(self.prior[:, parameters])
        return _taper(self.data[data], own, self.tau, self.hard, self.prior.shape[1]).T

    def _rows(self, count: int, columns: slice) -> list[slice]:
        """A narrow tile takes more data at a time."""
        return spans(count, self.tile[0] * self.tile[1] // (columns.stop - columns.start))

    def _tapers(self, columns: slice) -> Iterator[tuple[slice, Array]]:
        parameters = tapers.standardized(self.prior[:, columns])
        for rows in self._rows(len(self.data), columns):
            yield rows, _taper(self.data[rows], parameters, self.tau, self.hard, self.prior.shape[1])

    def _soft(self, columns: slice) -> Blocks:
        if columns.start in self.kept:
            return self.kept[columns.start]
        size = self.prior.shape[1]
        blocks = self._tapers(columns)
        per_parameter = len(self.data) * self.prior.itemsize
        # Keeping a sliver of a large taper would cost memory and save nothing.
        worthwhile = size * per_parameter <= 2**26
        if worthwhile and self.allowance.take((columns.stop - columns.start) * per_parameter):
            return self.kept.setdefault(columns.start, list(blocks))
        return blocks

    def _hard(self, columns: slice) -> Blocks:
        touched, bits = self.kept.get(columns.start) or self._touched(columns)
        for rows in self._rows(len(touched), columns):
            yield touched[rows], np.unpackbits(bits[rows], axis=1, count=columns.stop - columns.start)

    def _touched(self, columns: slice) -> tuple[Array, Array]:
        """The data that any parameter of the tile passes τ with, and their rows of T as bits."""
        bits = np.vstack([np.packbits(T, axis=1) for _, T in self._tapers(columns)])
        touched = np.flatnonzero(bits.any(axis=1)).astype(np.int32)
        found = touched, bits[touched]
        if self.allowance.take(sum(array.nbytes for array in found)):
            self.kept[columns.start] = found
        return found


def _taper(data: Array, parameters: Array, tau: float, hard: bool, group_size: int) -> Array:
    if hard:
        return tapers.hard_taper(data, parameters, tau)
    return tapers.soft_taper(data, parameters, tau, group_size < tapers.SMALL_GROUP)


def _by_tiles(
    move: Callable[[Any, Array], Array], parameters: Array, tiles: Sequence[Any], threads: int
) -> Array:
    """Gives `move` each tile's columns and anomalies, and joins the answers."""
    moves = np.empty(parameters.shape, parameters.dtype)

    def work(columns: slice | Array) -> None:
        tile = parameters[:, columns]
        moves[:, columns] = move(columns, tile - tile.mean(axis=0, dtype=np.float64).astype(tile.dtype))

    map_tiles(work, tiles, threads)
    return moves


def untapered_move(parameters: Array, transform: Array, threads: int) -> Array:
    """T = 1. `transform` is R U Wᵀ, (members, members)."""
    transform = transform.astype(parameters.dtype)
    return _by_tiles(
        lambda _, anomalies: transform @ anomalies, parameters, spans(parameters.shape[1], WIDE), threads
    )


def factors(weights: Array, basis: Array, innovations: Array, dtype: Any) -> list[Array]:
    """W, U and Rᵀ for `tapered_move`, laid out so that tiles can gather their rows quickly."""
    return [np.ascontiguousarray(factor, dtype) for factor in (weights, basis, innovations.T)]


def tapered_move(
    parameters: Array,
    weights: Array,
    basis: Array,
    innovations: Array,
    taper: TiledTaper,
    threads: int,
) -> Array:
    """`innovations` is Rᵀ, (data, members). All arrays have the dtype of `parameters`."""

    def move(columns: slice | Array, anomalies: Array) -> Array:
        projected, total = weights.T @ anomalies, np.zeros_like(anomalies)
        for rows, T in taper.blocks(columns):
            K = basis[rows] @ projected
            K *= T
            total += innovations[rows].T @ K
        return total

    return _by_tiles(move, parameters, taper.tiles, threads)


def projected_move(
    parameters: Array, weights: Array, innovations: Array, tau: float, hard: bool, threads: int
) -> Array:
    """(T ∘ AᵀW) UᵀR, with T from the parameters' correlation with W. `innovations` is R U."""
    data = tapers.standardized(weights, parameters.dtype).T
    weights, innovations = weights.astype(parameters.dtype), innovations.astype(parameters.dtype)

    def move(columns: slice, anomalies: Array) -> Array:
        T = _taper(data, tapers.standardized(parameters[:, columns]), tau, hard, parameters.shape[1])
        return innovations @ (T * (weights.T @ anomalies))

    return _by_tiles(move, parameters, spans(parameters.shape[1], WIDE), threads)
