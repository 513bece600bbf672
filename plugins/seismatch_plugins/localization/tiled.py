"""The taper of a study, from one tiled taper for each group."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

from numpy.typing import DTypeLike

from seismatch.api import Array, Gain
from seismatch_plugins.localization.untapered import NoTaper
from seismatch_plugins.maths import tapered_gain


class GroupTapers(NoTaper):
    """It computes in `dtype`. Groups that have no taper of their own are untapered."""

    def __init__(self, groups: Mapping[str, tapered_gain.TiledTaper], dtype: DTypeLike, threads: int) -> None:
        super().__init__(threads)
        self.groups, self.dtype = groups, dtype
        self._factors: WeakKeyDictionary[Gain, list[Array]] = WeakKeyDictionary()

    def matrix(self, group: str, parameters: Array, data: Array) -> Array:
        if group not in self.groups:
            return super().matrix(group, parameters, data)
        return self.groups[group].matrix(parameters, data)

    def increment(self, group: str, parameters: Array, gain: Gain) -> Array:
        if group not in self.groups:
            return super().increment(group, parameters, gain)
        if gain not in self._factors:
            self._factors[gain] = tapered_gain.factors(gain.weights, gain.basis, gain.innovations, self.dtype)
        weights, basis, innovations = self._factors[gain]
        current, taper = parameters.astype(self.dtype, copy=False), self.groups[group]
        move = tapered_gain.tapered_move(current, weights, basis, innovations, taper, self.threads)
        return move.astype(parameters.dtype, copy=False)
