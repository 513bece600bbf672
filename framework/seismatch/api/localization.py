"""Localization: a taper T that says how far each datum may act on each parameter."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator

from seismatch.api.component import Array, Component
from seismatch.api.ensemble import Ensemble
from seismatch.api.errors import InputError
from seismatch.api.geometry import Geometry
from seismatch.api.upgrades import GAIN_OWN, GAIN_RESPONSES, TAPER_MATRIX, Removed

TILE_ENTRIES = 2**20


@dataclass(frozen=True, eq=False)
class Gain:
    """A Kalman gain in factors, K = Aᵀ · weights · basisᵀ, where A is a group's members minus their mean.

    K has the shape (parameters, data), and is too large to form. Member j moves by (T ∘ K) · innovations[j].
    """

    weights: Array
    """(members, rank)."""
    basis: Array
    """(data, rank)."""
    innovations: Array
    """The perturbed data minus each member's prediction, (members, data)."""

    own = Removed(GAIN_OWN)
    responses = Removed(GAIN_RESPONSES)

    def __new__(cls, *factors: Any, **named: Any) -> Self:
        if "own" in named or len(factors) > 4:
            raise InputError(GAIN_OWN)
        if "responses" in named or len(factors) > 3:
            raise InputError(GAIN_RESPONSES)
        return super().__new__(cls)


class Taper:
    """The matrix T of shape (parameters, data), with values between 0 and 1.

    Write `matrix`. Override `increment` as well only if you can compute it faster.
    """

    def adapted_to(self, ensemble: Ensemble) -> "Taper":
        """The taper for a step from this ensemble, which an updater asks for first. By default the same."""
        return self

    def matrix(self, group: str, parameters: Array, data: Array) -> Array:
        """T between these indices into a group and these indices into the data: (parameters, data)."""
        raise InputError(TAPER_MATRIX)

    def increment(self, group: str, parameters: Array, gain: Gain) -> Array:
        """Each member's move (T ∘ K) · innovations[j], in a new array like `parameters`, (members, size)."""
        moves, data = np.empty_like(parameters), np.arange(len(gain.basis))
        step = max(1, TILE_ENTRIES // len(data))
        for start in range(0, parameters.shape[1], step):
            columns = np.arange(start, min(start + step, parameters.shape[1]))
            anomalies = parameters[:, columns] - parameters[:, columns].mean(axis=0, dtype=float)
            K = anomalies.T @ gain.weights @ gain.basis.T
            moves[:, columns] = gain.innovations @ (self.matrix(group, columns, data) * K).T
        return moves


def as_taper(prepared: Any) -> Taper:
    """What `Localization.prepare` returned, with the methods that it lacks if it is no subclass of Taper."""
    if isinstance(prepared, Taper):
        return prepared
    taper = Taper()
    names = ("adapted_to", "matrix", "increment")
    vars(taper).update({name: getattr(prepared, name) for name in names if hasattr(prepared, name)})
    return taper


class Localization(Component):
    """Makes the taper of a study."""

    localizes: ClassVar[bool] = True
    """False if its taper is 1 everywhere. The verdict then watches for a collapse."""

    def check(self, members: int, sizes: Mapping[str, int]) -> None:
        """Raise InputError if it cannot work with so few members and groups of these sizes."""

    def check_geometry(self, geometry: Geometry) -> None:
        """Raise InputError if it cannot work with these places. It is called before any run.

        Surveys are not yet reduced then, so `geometry.data` holds their points and not their coefficients.
        """

    @abstractmethod
    def prepare(self, prior: Ensemble, untapered: frozenset[str], rng: Generator) -> Taper:
        """Called each time that the study starts or resumes. `prior.geometry` has the positions.

        T must be 1 for the `untapered` groups, which act on all data at once, as θ does. Later ensembles may
        have fewer members than the prior.
        """
