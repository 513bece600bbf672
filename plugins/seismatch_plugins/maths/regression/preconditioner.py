"""An approximate inverse of Σ = noise + P Pᵀ + T ∘ R Rᵀ, which speeds up conjugate gradients.

Each tile's data are predicted from those of its earlier neighbours (Vecchia 1988), so Σ⁻¹ ≈ Σ_t W_t W_tᵀ with
a thin W_t for each tile. Tiles on their own would do for a rough prior, but not for a smooth one.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.tiles import map_tiles

Array = NDArray[Any]
Tile = tuple[int, int, int]

EARLIER = ((-1, 0, 0), (0, -1, 0), (-1, -1, 0), (-1, 1, 0), (0, 0, -1))  # The most useful first.
BETWEEN_TILES = 0.6  # About the value of T there.


class Preconditioner:
    def __init__(self, tiles: Mapping[Tile, Array], P: Array, R: Array, noise: Array, threads: int) -> None:
        """`tiles` holds each one's rows of P, R and the diagonal `noise`."""
        from scipy.linalg import solve_triangular

        def factor(tile: Tile) -> tuple[Array, Array]:
            parts = [tiles[tile]]
            for i, j, k in EARLIER:
                rows = tiles.get((tile[0] + i, tile[1] + j, tile[2] + k))
                # With too few samples for their number, the neighbours would seem to predict everything.
                if rows is not None and 2 * (sum(map(len, parts)) + len(rows)) <= P.shape[1]:
                    parts.insert(0, rows)
            rows, owner = np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))
            p, r, identity = P[rows].astype(float), R[rows].astype(float), np.eye(len(rows))
            local = p @ p.T + r @ r.T * np.where(owner[:, None] == owner, 1, BETWEEN_TILES)
            lower = np.linalg.cholesky(local + identity * noise[rows])
            return rows, solve_triangular(lower, identity[:, -len(parts[-1]) :], trans="T", lower=True)

        self._factors = map_tiles(factor, list(tiles), threads)

    def __call__(self, vectors: Array) -> Array:
        result = np.zeros_like(vectors)
        for rows, W in self._factors:
            result[rows] += W @ (W.T @ vectors[rows])
        return result
