"""The covariance of the innovations, which is applied and never formed:

    Σ = Gᵀ C G + (I + κ T ∘ cov(r)) / β + T ∘ cov(Gᵀ e)

Without facies, β is 1 and there is no e.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.regression.conjugate_gradients import solve
from seismatch_plugins.maths.regression.constants import Constants
from seismatch_plugins.maths.regression.preconditioner import Preconditioner, Tile
from seismatch_plugins.maths.regression.ridge import centred
from seismatch_plugins.maths.regression.sensitivities import Sensitivities
from seismatch_plugins.maths.regression.windows import TaperedCovariance, cosine_windows
from seismatch_plugins.maths.tiles import map_tiles, spans

Array = NDArray[Any]

# No datum counts as more exact than this share of its prior spread, which keeps Σ within double precision.
RESOLUTION = 1e-4
SIDES = 104  # The most that are multiplied at a time, which bounds the memory.


class InnovationCovariance:
    def __init__(
        self,
        G: Sensitivities,
        prior_product: Callable[[Array], Array],
        jumps: Array | None,
        predicted: Array,
        constants: Constants,
        threads: int,
        beta: float = 1.0,
    ) -> None:
        """`prior_product` multiplies by C, and `jumps` holds e. `predicted` holds Gᵀ p for many draws p."""
        self._G, self._prior_product, self._threads = G, prior_product, threads
        parts: dict[Tile, list[slice]] = {}
        for fit, span in zip(G.fits, G.spans, strict=True):
            parts.setdefault(fit.neighbourhood.tile, []).append(span)
        tiles = {tile: np.r_[tuple(own)] for tile, own in parts.items()}
        members = G.residuals.shape[1]
        residuals = G.residuals * (constants.unexplained / beta / (members - 1)) ** 0.5
        self._noise = 1 / beta + RESOLUTION**2 * predicted.var(axis=1, keepdims=True)
        self._variances = self._noise + G.residuals.var(axis=1, keepdims=True) / beta
        if jumps is not None:
            effects = centred(G.forward(jumps))
            residuals = np.hstack([residuals, effects / (members - 1) ** 0.5])
            self._variances += effects.var(axis=1, keepdims=True)

        # T is an even mixture of the tiles and of the windows at each spacing.
        share = 1 / (1 + len(constants.windows))
        centres = np.vstack([np.tile(fit.neighbourhood.centre, (len(fit.near), 1)) for fit in G.fits])
        windows = [(rows, np.full(len(rows), np.sqrt(share))) for rows in tiles.values()]
        for spacing in constants.windows:
            # Data with no place get a window to themselves, beyond the edge of the grid.
            indices = np.nan_to_num(centres + 0.5, nan=-2 * spacing if np.isfinite(spacing) else 0)
            windows += cosine_windows(indices, (spacing, spacing), share)
        self._unexplained = TaperedCovariance(residuals, windows)

        P = centred(predicted) / predicted.shape[1] ** 0.5
        self._preconditioner = Preconditioner(tiles, P, residuals, self._noise, threads)

    def product(self, vectors: Array) -> Array:
        count = vectors.shape[1]
        parts = spans(count, -(-count // -(-count // SIDES)))
        return np.hstack(map_tiles(lambda part: self._product(vectors[:, part].copy()), parts, self._threads))

    def solve(self, sides: Array) -> Array:
        return solve(self.product, sides, self._preconditioner, np.sqrt(self._variances))

    def _product(self, vectors: Array) -> Array:
        explained = self._G.forward(self._prior_product(self._G.adjoint(vectors)))
        return explained + self._unexplained.product(vectors) + self._noise * vectors
