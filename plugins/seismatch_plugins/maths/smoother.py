"""The regularized gain that both smoothers and kernel learning use.

    B = V S Uᵀ,    K = Aᵀ V diag(s / (s² + γ)) Uᵀ

A: parameter anomalies (members, parameters). B: whitened response anomalies (members, data). Both are
divided by √(members − 1). The cost is one thin SVD; K itself is never formed here.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.tiles import serial_blas

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Spectrum:
    V: Array
    s: Array
    U: Array

    @classmethod
    def of(cls, anomalies: Array, energy: float = 1.0) -> "Spectrum":
        """Cut at the first rank whose singular values pass `energy` of their sum, or at rounding."""
        with serial_blas():
            U, s, Vt = np.linalg.svd(anomalies.T, full_matrices=False)
        s /= np.sqrt(len(anomalies) - 1)
        rank = np.count_nonzero(s > s[0] * len(anomalies) * np.finfo(float).eps)
        rank = min(rank, int(np.searchsorted(np.cumsum(s), energy * s.sum(), side="right")) + 1)
        return cls(Vt[:rank].T, s[:rank], U[:, :rank])

    def weights(self, gamma: float) -> Array:
        """W in K = (members − their mean)ᵀ W Uᵀ."""
        return self.V * (self.s / (self.s**2 + gamma) / np.sqrt(len(self.V) - 1))


def anomalies_of(responses: Array) -> Array:
    """About the mean, and exactly 0 for a datum that no member changes."""
    anomalies = responses - responses[0]
    anomalies -= anomalies.mean(axis=0)
    return anomalies
