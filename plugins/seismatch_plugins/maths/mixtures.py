"""The modes of a cloud of points, as a Gaussian mixture. Points are standardized, (points, inputs)."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seismatch_plugins.maths.kernel_layout import serial_scikit_learn

if TYPE_CHECKING:
    from sklearn.mixture import GaussianMixture

Array = NDArray[Any]
STARTS = 3
LEAST_POINTS = 20  # Distinct ones in a mode. A few, or one repeated, always look like a sharp mode.


def fit_mixture(points: Array, counts: range, rng: Generator) -> "GaussianMixture":
    """The best by the Bayesian information criterion, among these numbers of components."""
    from sklearn.mixture import GaussianMixture

    distinct, seed = np.unique(points, axis=0), int(rng.integers(2**32))

    def credible(mixture: GaussianMixture) -> bool:
        return bool(
            np.bincount(mixture.predict(distinct), minlength=mixture.n_components).min() >= LEAST_POINTS
        )

    possible = sorted({min(count, len(distinct)) for count in counts})
    with serial_scikit_learn():
        fewest, *others = (GaussianMixture(n, n_init=STARTS, random_state=seed).fit(points) for n in possible)
        return min([fewest, *filter(credible, others)], key=lambda mixture: mixture.bic(points))
