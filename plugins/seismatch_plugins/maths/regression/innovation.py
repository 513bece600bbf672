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
from seismatch_plugins.maths.regression.sensitivities import Sensitivities
from seismatch_plugins.maths.regression.windows import TaperedCovariance, cosine_windows

Array = NDArray[Any]

# No datum counts as more exact than this share of its prior spread, which keeps Σ within double precision.
RESOLUTION = 1e-4


def centred(vectors: Array) -> Array:
    """Less their mean over axis 1."""
    return vectors - vectors.mean(axis=1, keepdims=True, dtype=float).astype(vectors.dtype)


class InnovationCovariance:
    def __init__(
        self,
        G: Sensitivities,
        prior_product: Callable[[Array], Array],
        jumps: Array | None,
        predicted: Array,
        constants: Constants,
        beta: float = 1.0,
    ) -> None:
        """`prior_product` multiplies by C, and `jumps` holds e. `predicted` holds Gᵀ p for prior draws p."""
        self._G, self._prior_product = G, prior_product
        tiles: dict[tuple[int, int, int], list[slice]] = {}
        for fit, span in zip(G.fits, G.spans, strict=True):
            tiles.setdefault(fit.neighbourhood.tile, []).append(span)
        self._tiles = [np.r_[tuple(spans)] for spans in tiles.values()]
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
        windows = [(rows, np.full(len(rows), np.sqrt(share))) for rows in self._tiles]
        for spacing in constants.windows:
            # Data with no place get a window to themselves, beyond the edge of the grid.
            indices = np.nan_to_num(centres + 0.5, nan=-2 * spacing if np.isfinite(spacing) else 0)
            windows += cosine_windows(indices, (spacing, spacing), share)
        self._unexplained = TaperedCovariance(residuals, windows)

        samples = np.hstack([centred(predicted) / np.sqrt(members), residuals], dtype=float) * beta**0.5
        spectra = (np.linalg.svd(samples[rows], full_matrices=False) for rows in self._tiles)
        self._factors = [U * (s / np.hypot(1, s)) for U, s, _ in spectra]

    def product(self, vectors: Array) -> Array:
        explained = self._G.forward(self._prior_product(self._G.adjoint(vectors)))
        return explained + self._unexplained.product(vectors) + self._noise * vectors

    def solve(self, sides: Array) -> Array:
        return solve(self.product, sides, self._block_inverse, np.sqrt(self._variances))

    def _block_inverse(self, vectors: Array) -> Array:
        """The inverse of Σ's diagonal blocks, as the members estimate them. It only saves time."""
        result = np.empty_like(vectors)
        for rows, factor in zip(self._tiles, self._factors, strict=True):
            result[rows] = vectors[rows] - factor @ (factor.T @ vectors[rows])
        return result
