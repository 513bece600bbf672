"""Localization by the correlation between each parameter and each datum over the members.

Luo and Bhakta (2020), Journal of Petroleum Science and Engineering 184. `maths.tapers` has the formulae.
"""

from collections.abc import Callable, Mapping
from functools import partial
from math import ceil
from typing import ClassVar, Literal

from numpy.random import Generator
from pydantic import Field, PositiveInt

from seismatch.api import Array, Ensemble, Gain, InputError, Localization, Taper
from seismatch_plugins.localization.tiled import GroupTapers
from seismatch_plugins.localization.untapered import NoTaper
from seismatch_plugins.maths import tapered_gain, tapers, tiles

KEPT_BYTES = 2**28


class RefreshedTaper(Taper):
    """Has no T of its own, and makes one from each ensemble."""

    def __init__(self, make: Callable[[Ensemble], Taper]) -> None:
        self._make = make

    def adapted_to(self, ensemble: Ensemble) -> Taper:
        return self._make(ensemble)

    def matrix(self, group: str, parameters: Array, data: Array) -> Array:
        raise InputError("this updater does not adapt its taper: leave out `localization.refresh`")


class ProjectedTaper(NoTaper):
    """T between the current parameters and the gain's projected data."""

    def __init__(self, taus: Mapping[str, float], hard: bool, threads: int) -> None:
        super().__init__(threads)
        self.taus, self.hard = taus, hard

    def matrix(self, group: str, parameters: Array, data: Array) -> Array:
        raise InputError("this updater has no projected data: leave out `localization.projected`")

    def increment(self, group: str, parameters: Array, gain: Gain) -> Array:
        if group not in self.taus:
            return super().increment(group, parameters, gain)
        with tiles.serial_blas():
            innovations = self.projected_innovations(gain)
        tau = self.taus[group]
        return tapered_gain.projected_move(
            parameters, gain.weights, innovations, tau, self.hard, self.threads
        )


class Correlation(Localization):
    """A datum moves a parameter only as far as their correlation stands out from chance.

    It needs no distances, so it serves scalars, well data and wavelet coefficients alike.
    """

    operational: ClassVar[frozenset[str]] = frozenset({"threads"})

    taper: Literal["soft", "hard"] = "soft"
    """`soft` fades with the correlation. `hard` is 1 above the threshold and 0 below, and is faster."""
    threshold: float | None = Field(None, gt=0, le=tapers.HIGHEST_THRESHOLD)
    """The correlation that counts as real. By default √(2 ln n / (N − 1)), for n parameters and N members."""
    refresh: bool = False
    """Compute the taper anew from the ensemble at each step. If not, the prior fixes it."""
    projected: bool = False
    """Taper against the gain's few projected data, anew at each step. Much cheaper, and much cruder."""
    threads: PositiveInt | None = None
    """By default every core, or `OMP_NUM_THREADS`. The result does not depend on it."""

    def check(self, members: int, sizes: Mapping[str, int]) -> None:
        if self.threshold is not None or not sizes:
            return
        name = max(sizes, key=sizes.__getitem__)
        tau = tapers.chance_threshold(members, sizes[name])
        if tau > tapers.HIGHEST_THRESHOLD:
            needed = 1 + ceil((members - 1) * (tau / tapers.HIGHEST_THRESHOLD) ** 2)
            raise InputError(
                f"with {members} members, only correlations above {tau:.2f} stand out from chance for {name} "
                f"(the limit is {tapers.HIGHEST_THRESHOLD}), so almost nothing would move: raise "
                f"ensemble_size to {needed} or more, set a lower `threshold`, or use "
                "`localization: {use: none}`"
            )

    def _tau(self, members: int, size: int) -> float:
        # Failed members may have pushed it past the limit since `check`.
        return self.threshold or min(tapers.chance_threshold(members, size), tapers.HIGHEST_THRESHOLD)

    def prepare(self, prior: Ensemble, untapered: frozenset[str], rng: Generator) -> Taper:
        threads, hard = self.threads or tiles.usable_threads(), self.taper == "hard"
        taus = {
            name: self._tau(*group.shape) for name, group in prior.parameters.items() if name not in untapered
        }
        if self.projected:
            return ProjectedTaper(taus, hard, threads)
        tapers_of = partial(self._tapers, taus, hard, threads)
        return RefreshedTaper(partial(tapers_of, 0)) if self.refresh else tapers_of(KEPT_BYTES, prior)

    @staticmethod
    def _tapers(taus: Mapping[str, float], hard: bool, threads: int, kept: int, ensemble: Ensemble) -> Taper:
        tapered = {name: ensemble.parameters[name] for name in taus}
        # Beside fields, scalars work in float32 too, which spares a second copy of everything per datum.
        dtype = min(
            (group.dtype for group in tapered.values()), key=lambda kind: kind.itemsize, default=float
        )
        data, allowance = tapers.standardized_rows(ensemble.misfit, dtype), tapered_gain.Allowance(kept)
        groups = {
            name: tapered_gain.PriorTaper(group.astype(dtype, copy=False), data, taus[name], hard, allowance)
            for name, group in tapered.items()
        }
        return GroupTapers(groups, dtype, threads)
