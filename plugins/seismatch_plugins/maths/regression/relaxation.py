"""Aitken's relaxation of a fixed-point iteration (Irons and Tuck 1969, doi:10.1002/nme.1620010306)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def relaxation(proposed: Array, last: Array, last_share: float, least: float) -> float:
    """The share of a `proposed` move to take, after a `last` move that was `last_share` of its proposal.

    Both are given as their effects on the whitened data. It is the secant step to where the proposals vanish:
    1 if the last move arrived, and ½ if it is undone. Swings within the noise leave it at 1.
    """
    change, noise = np.asarray(last, float) / last_share - proposed, len(proposed)
    if last @ change <= 0:
        # The proposals grow along the last move, so the secant would point backwards.
        return 1.0
    return float(np.clip((last @ change + noise) / (change @ change + noise), least, 1.0))
