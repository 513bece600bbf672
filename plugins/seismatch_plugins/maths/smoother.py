"""The regularized gain that both smoothers and kernel learning use.

    B = V S Uᵀ,    K = Aᵀ V diag(s / (s² + γ)) Uᵀ

A: parameter anomalies (members, parameters). B: whitened response anomalies (members, data). Both are
divided by √(members − 1). The cost is one thin QR; K itself is never formed here.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.tiles import serial_blas, spans

Array = NDArray[Any]
TILE = 2048


@dataclass(frozen=True, eq=False)
class Spectrum:
    V: Array
    s: Array
    U: Array

    @classmethod
    def of(
        cls, responses: Array, centre: Array | None = None, damping: Array | None = None, energy: float = 1.0
    ) -> "Spectrum":
        """Of (responses − centre) · damping, with the mean as the default centre. U has `damping`'s dtype.

        It is cut at the first rank whose singular values pass `energy` of their sum, or at rounding.
        """
        members, data = responses.shape

        def tile(columns: slice) -> Array:
            own = responses[:, columns]
            anomalies = anomalies_of(own) if centre is None else own - centre[columns]
            return (anomalies if damping is None else anomalies * damping[columns]).T / np.sqrt(members - 1)

        with serial_blas():
            # By tiles, so that no copy of the responses is made.
            triangle, tiles = np.empty((0, members)), spans(data, max(TILE, members))
            for columns in tiles:
                triangle = np.asarray(np.linalg.qr(np.vstack([triangle, tile(columns)]), mode="r"))
            _, s, Vt = np.linalg.svd(triangle, full_matrices=False)
            rank = int(np.count_nonzero(s > s[0] * members * np.finfo(float).eps))
            rank = min(rank, int(np.searchsorted(np.cumsum(s), energy * s.sum(), side="right")) + 1)
            U = np.empty((data, rank), float if damping is None else damping.dtype)
            for columns in tiles:
                U[columns] = tile(columns) @ (Vt[:rank].T / s[:rank])
        return cls(Vt[:rank].T, s[:rank], U)

    def weights(self, gamma: float) -> Array:
        """W in K = (members − their mean)ᵀ W Uᵀ."""
        return self.V * (self.s / (self.s**2 + gamma) / np.sqrt(len(self.V) - 1))


def anomalies_of(responses: Array) -> Array:
    """About the mean, and exactly 0 for a datum that no member changes."""
    anomalies = responses - responses[0]
    anomalies -= anomalies.mean(axis=0)
    return anomalies


def variances_of(responses: Array) -> Array:
    return np.concatenate([responses[:, columns].var(axis=0) for columns in spans(responses.shape[1], TILE)])


def limit_variance(ensemble: Array, most: Array) -> None:
    """Draws the members towards their mean, in place, wherever their variance is above `most`."""
    for columns in spans(ensemble.shape[1], TILE):
        tile = ensemble[:, columns]
        shrink = np.sqrt(most[columns] / np.maximum(tile.var(axis=0), most[columns]))
        tile -= (tile - tile.mean(axis=0)) * (1 - shrink)


def unrelated_noise(noise: Array, B: Spectrum) -> Array:
    """Without its chance mean and, if the members can spare it, its chance correlation with the responses."""
    members, rank = B.V.shape
    basis = np.column_stack([np.ones(members), B.V[:, : rank * (2 * rank < members - 1)]])
    with serial_blas():
        left = noise - basis @ (np.linalg.pinv(basis, rcond=1e-6) @ noise)
    return left * np.sqrt((members - 1) / (members - basis.shape[1]))


def own_share(B: Spectrum, gamma: float, innovations: Array) -> tuple[Array, Array]:
    """What each member adds to the gain that then moves it, as a transform and a load on the data.

    A gain fits its own members better than it fits the truth, so their spread shrinks faster than their
    error. Leaving member j out of a ridge regression changes K by e_j h_jᵀ / (1 − H_jj), with e_j its
    residual and h_j its row of V diag(s / (s² + γ)) Uᵀ. Under a taper T it therefore moves by
    e_j · Σ_d T_d h_jd R_jd / (1 − H_jj) less. The sum is taken as a member's total times a common pattern
    over the data, which is exact for T = 1.
    """
    members = len(B.V)
    with serial_blas():
        unexplained = np.eye(members) - 1 / members - (B.V * (B.s**2 / (B.s**2 + gamma))) @ B.V.T
        W = B.weights(gamma)
        totals = np.einsum("jr,jr->j", W, innovations @ B.U)
        tiles = spans(len(B.U), TILE)
        pattern = np.concatenate([np.sum(B.U[rows] * (innovations.T[rows] @ W), axis=1) for rows in tiles])
    # A member's own anomaly always pulls it inwards. Any other sign is chance, and has no pattern to share.
    if not pattern.sum() < 0:
        return np.zeros_like(unexplained), np.zeros_like(pattern)
    return unexplained * (totals / np.diag(unexplained))[:, None], pattern / pattern.sum()


def ridge_step(sensitivity: Array, weights: Array, innovation: Array, offset: Array) -> tuple[Array, Array]:
    """The δ with least Σ_d weights_d (innovation − δ J)_d² + ‖offset + δ‖², and its covariance's root."""
    with serial_blas():
        weighted = sensitivity * weights
        curvatures, axes = np.linalg.eigh(weighted @ sensitivity.T)
        root = axes / np.sqrt(1 + curvatures.clip(0)) @ axes.T
        return root @ (root @ (weighted @ innovation - offset)), root
