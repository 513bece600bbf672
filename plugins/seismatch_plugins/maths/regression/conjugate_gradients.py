"""Block conjugate gradients (O'Leary 1980, doi:10.1016/0024-3795(80)90247-5), for many right-hand sides.

They share one Krylov space, so each round deals with as many large eigenvalues as there are sides.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TOLERANCE = 0.03  # The residual's root mean square, in units of the noise.
MOST_ROUNDS = 200


class NoConvergence(ArithmeticError):
    pass


def solve(product: Callable[[Array], Array], sides: Array, precondition: Callable[[Array], Array]) -> Array:
    """X with product(X) = sides, both (n, sides), for a symmetric matrix whose eigenvalues are 1 or more."""
    solution, residual = np.zeros(sides.shape), sides.astype(float)
    directions = images = np.zeros((len(sides), 0))
    # A small system is solved to rounding in a round or two more, and that may as well be had.
    tolerance = TOLERANCE * min(1.0, len(sides) / (10 * sides.shape[1])) ** 2
    for _ in range(MOST_ROUNDS):
        if np.linalg.norm(residual) <= tolerance * np.sqrt(residual.size):
            return solution.astype(sides.dtype)
        search = precondition(residual)
        search -= directions @ (images.T @ search)
        directions = (search @ _normalizer(search.T @ search, 1e-13)).astype(sides.dtype)
        images = product(directions).astype(float)
        normalizer = _normalizer(directions.T @ images, 1e-15)
        directions, images = directions @ normalizer, images @ normalizer
        lengths = directions.T @ residual
        solution += directions @ lengths
        residual -= images @ lengths
    raise NoConvergence(f"the update's equations were not solved in {MOST_ROUNDS} rounds")


def _normalizer(gram: Array, least: float) -> Array:
    """N with Nᵀ gram N = I. Directions that have become dependent are dropped."""
    values, vectors = np.linalg.eigh((gram + gram.T) / 2)
    kept = values > least * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])
