"""Block conjugate gradients (O'Leary 1980, doi:10.1016/0024-3795(80)90247-5), for many right-hand sides.

They share one Krylov space, so each round deals with as many large eigenvalues as there are sides.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TOLERANCE = 0.05  # The residual's root mean square, in units of the errors.
PATIENCE = 40  # Rounds in which the residual must halve.
KEPT_BYTES = 2**29


class NoConvergence(ArithmeticError):
    pass


def solve(
    product: Callable[[Array], Array], sides: Array, precondition: Callable[[Array], Array], errors: Array
) -> Array:
    """X with product(X) = sides, both (n, sides), for a symmetric matrix whose eigenvalues are 1 or more.

    `errors` is (n, 1). Raises NoConvergence if the precision of `sides` does not suffice.
    """

    def size(residual: Array) -> float:
        return float(
            np.sqrt(np.mean(np.einsum("ij,ij->i", residual, residual) / errors[:, 0] ** 2) / sides.shape[1])
        )

    solution, residual = np.zeros(sides.shape), sides.astype(float)
    # In theory the last round's directions suffice. Rounding brings back any that are not kept.
    earlier = deque[tuple[Array, Array]](maxlen=max(1, KEPT_BYTES // (2 * residual.nbytes)))
    # A small system is solved to rounding in a round or two more, and that may as well be had.
    tolerance = TOLERANCE * min(1.0, len(sides) / (10 * sides.shape[1])) ** 2
    least, stalled = np.inf, 0
    while stalled < PATIENCE:
        least, stalled = (now, 0) if (now := size(residual)) < least / 2 else (least, stalled + 1)
        if now <= tolerance:
            # Rounding lets the running residual drift from the true one.
            residual = (sides - product(solution.astype(sides.dtype))).astype(float)
            if size(residual) <= 3 * TOLERANCE:
                return solution.astype(sides.dtype)
            earlier.clear()
        if sum(directions.shape[1] for directions, _ in earlier) >= len(sides):
            # They span everything, so what is left is rounding, which only a new start can remove.
            earlier.clear()
        search = precondition(residual)
        for directions, images in reversed(earlier):
            search -= directions @ (images.T @ search)
        directions = (search @ _normalizer(search.T @ search, 1e-30)).astype(sides.dtype)
        images = product(directions).astype(float)
        normalizer = _normalizer(directions.T @ images, 1e-15)
        directions, images = directions @ normalizer, images @ normalizer
        earlier.append((directions, images))
        lengths = directions.T @ residual
        solution += directions @ lengths
        residual -= images @ lengths
    raise NoConvergence("the update's equations could not be solved; are some errors far too small?")


def _normalizer(gram: Array, least: float) -> Array:
    """N with Nᵀ gram N = I. Directions that have become dependent are dropped."""
    values, vectors = np.linalg.eigh((gram + gram.T) / 2)
    kept = values > least * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])
