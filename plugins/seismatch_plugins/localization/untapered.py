"""No localization: T = 1."""

from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Ensemble, Gain, Localization, Taper
from seismatch_plugins.maths import tapered_gain, tiles


class NoTaper(Taper):
    """T = 1. What all groups share of a gain is computed once, and goes when the gain does."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._projections: WeakKeyDictionary[Gain, Array] = WeakKeyDictionary()

    def projected_innovations(self, gain: Gain) -> Array:
        if gain not in self._projections:
            self._projections[gain] = gain.innovations @ gain.basis
        return self._projections[gain]

    def matrix(self, group: str, parameters: Array, data: Array) -> Array:
        return np.ones((len(parameters), len(data)))

    def increment(self, group: str, parameters: Array, gain: Gain) -> Array:
        with tiles.serial_blas():
            transform = self.projected_innovations(gain) @ gain.weights.T
        return tapered_gain.untapered_move(parameters, transform, self.threads)


class NoLocalization(Localization):
    """Every datum moves every parameter. Right for a few scalars; fields collapse unless N is large."""

    localizes: ClassVar[bool] = False

    def prepare(self, prior: Ensemble, untapered: frozenset[str], rng: Generator) -> Taper:
        return NoTaper(tiles.usable_threads())
