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
    def of(cls, responses: Array, centre: Array | None = None, energy: float = 1.0) -> "Spectrum":
        """Of responses − centre, (members, data), with the mean as the default centre.

        It is cut at the first rank whose singular values pass `energy` of their sum, or at rounding.
        """
        members, data = responses.shape

        def tile(columns: slice) -> Array:
            own = responses[:, columns]
            anomalies = anomalies_of(own) if centre is None else own - centre[columns]
            return anomalies.T / np.sqrt(members - 1)

        with serial_blas():
            # By tiles, so that no copy of the responses is made.
            triangle, tiles = np.empty((0, members)), spans(data, max(TILE, members))
            for columns in tiles:
                triangle = np.asarray(np.linalg.qr(np.vstack([triangle, tile(columns)]), mode="r"))
            _, s, Vt = np.linalg.svd(triangle, full_matrices=False)
            rank = int(np.count_nonzero(s > s[0] * members * np.finfo(float).eps))
            rank = min(rank, int(np.searchsorted(np.cumsum(s), energy * s.sum(), side="right")) + 1)
            U = np.empty((data, rank))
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
