"""The priors of the kernel residual's groups, kept among its fixed arrays."""

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Arrays, ScalablePrior

ROOT, SIZE = "root of ", "size of "


def as_fixed(group: str, prior: ScalablePrior) -> dict[str, Array]:
    return {ROOT + group: prior.root, SIZE + group: np.array([prior.doubt, prior.least])}


def stored_priors(fixed: Arrays) -> dict[str, ScalablePrior]:
    groups = [name.removeprefix(ROOT) for name in fixed if name.startswith(ROOT)]
    return {group: ScalablePrior(fixed[ROOT + group], *fixed[SIZE + group].tolist()) for group in groups}


def draws_of(root: Array, members: int, rng: Generator) -> Array:
    """With a mean of 0: (members, size)."""
    noise = rng.standard_normal((members, root.shape[1]))
    return (noise - noise.mean(axis=0)) @ root.T
