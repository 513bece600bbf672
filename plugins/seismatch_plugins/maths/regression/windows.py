"""Sample covariances that are tapered by overlapping windows.

With windows w_k whose squares sum to 1 everywhere, T = Σ_k w_k w_kᵀ is a taper, and

    (T ∘ A Aᵀ) x = Σ_k (w_k ∘ A) (w_k ∘ A)ᵀ x

is positive semi-definite and costs only a few thin products.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seismatch_plugins.maths.regression.neighbourhoods import split_by

Array = NDArray[Any]
Window = tuple[Array, Array]
"""Rows, and the window's value at each."""

SPACINGS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, np.inf)
PAIRS = 200_000
LEAST_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class TaperedCovariance:
    anomalies: Array
    """A, of shape (rows, members), divided by √(members − 1)."""
    windows: Sequence[Window]

    def product(self, vectors: Array) -> Array:
        result = np.zeros_like(vectors)
        for rows, window in self.windows:
            windowed = self.anomalies[rows] * window[:, None].astype(self.anomalies.dtype)
            result[rows] += windowed @ (windowed.T @ vectors[rows])
        return result

    def draw(self, count: int, rng: Generator) -> Array:
        """(rows, count)."""
        result = np.zeros((len(self.anomalies), count), self.anomalies.dtype)
        for rows, window in self.windows:
            mixing = rng.standard_normal((self.anomalies.shape[1], count), result.dtype)
            result[rows] += window[:, None] * (self.anomalies[rows] @ mixing)
        return result


def cosine_windows(indices: Array, spacings: Sequence[float], share: float = 1.0) -> Iterator[Window]:
    """On a lattice with these spacings, for points of shape (n, axes). Their squares sum to `share`."""
    corners, offsets = np.divmod(indices / spacings, 1)
    nodes, values = [], []
    for step in product((0, 1), repeat=len(spacings)):
        nodes.append(corners + step)
        values.append(np.cos(np.pi / 2 * (offsets - step)).prod(axis=1) * np.sqrt(share))
    rows, value = np.tile(np.arange(len(indices)), len(nodes)), np.concatenate(values)
    if (inside := np.flatnonzero(value > 1e-9)).size:
        for window in split_by(np.vstack(nodes)[inside]):
            yield rows[inside[window]], value[inside[window]]


def fitted_windows(anomalies: Array, ijk: Array, rng: Generator) -> list[Window]:
    """The mixture of spacings under which the sample covariance is expected to lie nearest to the true one.

    For a pair of cells with the sample covariance s and its sampling variance v, the squared error under a
    taper t is, up to a constant, t² s² − 2 t (s² − v). It is summed over random pairs.
    """
    from scipy.optimize import nnls

    first, second = rng.integers(len(ijk), size=(2, PAIRS))
    members = anomalies.shape[1]
    products = anomalies[first] * anomalies[second]
    squares = products.sum(axis=1, dtype=float) ** 2
    signal = squares - members * products.var(axis=1, ddof=1, dtype=float)

    def along(axis: int, spacing: float) -> Array:
        a, b = ijk[first, axis] / spacing, ijk[second, axis] / spacing
        nodes = np.floor(a) + np.array([[0], [1]])
        return np.sum(
            np.cos(np.pi / 2 * (a - nodes)) * np.cos(np.pi / 2 * np.abs(b - nodes).clip(max=1)), axis=0
        )

    lateral = np.array([along(0, spacing) * along(1, spacing) for spacing in SPACINGS[1:]]).T
    root, candidates = np.sqrt(squares + 1e-12), []
    for vertical in SPACINGS if np.ptp(ijk[:, 2]) else [np.inf]:
        tapers = lateral * (along(2, vertical) * root)[:, None]
        # The last row makes the shares sum to 1, which keeps each cell's variance.
        matrix, wanted = tapers.T @ tapers, tapers.T @ (signal / root)
        values, vectors = np.linalg.eigh(matrix)
        values, heavy = np.sqrt(values.clip(1e-12 * values[-1])), 100 * np.sqrt(values[-1])
        system = np.vstack([(vectors * values).T, np.full(len(values), heavy)])
        shares = nnls(system, np.append(wanted @ vectors / values, heavy))[0]
        error = shares @ matrix @ shares - 2 * shares @ wanted
        candidates.append((error, vertical, shares.tolist()))
    _, vertical, found = min(candidates)
    kept = {spacing: share for spacing, share in zip(SPACINGS[1:], found, strict=True) if share > LEAST_SHARE}
    return [
        window
        for spacing, share in kept.items()
        for window in cosine_windows(ijk, (spacing, spacing, vertical), share / sum(kept.values()))
    ]
