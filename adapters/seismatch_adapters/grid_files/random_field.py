"""The parameter that a `gaussian_field` builds: its draws and its covariance."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Covariance, InputError, Parameter, StationaryField
from seismatch_adapters.grid_files.fields import FieldParameter
from seismatch_adapters.grid_files.kriging import Kriging, correlations_among
from seismatch_adapters.grid_files.well_values import KnownCells
from seismatch_plugins.maths.tiles import serial_blas

BOX_VALUES = 2**21
LEAST_ERROR = 0.01  # Of the field's std. Below it, the smoother's single precision would not hold the values.


@dataclass(frozen=True, eq=False)
class Link:
    """The part of a field that comes from an earlier one."""

    name: str
    weight: float
    positions: Array
    """Of this field's cells, among the earlier one's."""
    size: int
    """Of the earlier one."""


@dataclass(eq=False, kw_only=True)
class RandomField(FieldParameter):
    source: StationaryField
    mask: Array
    """The field's cells in the box of `source`."""
    links: list[Link]
    loadings: dict[str, float]
    """Its weights on the independent noise of each field, its own included. Their squares sum to 1."""
    shift: Array
    """How far values at wells have moved `mean`, in units of `std`."""
    kriging: Kriging | None = None

    def draw(self, rng: Generator, member: int | None, earlier: Mapping[str, Array]) -> Array:
        field = self.loadings[self.name] * self.source.draw(rng)[self.mask]
        for link in self.links:
            field += link.weight * earlier[link.name][link.positions]
        return self.kriging.conditioned(field, rng) if self.kriging else field

    def covariance(self) -> Covariance:
        product = self.kriging.product if self.kriging else self._own_product
        return Covariance(product, {link.name: self._inherited(link) for link in self.links})

    def shifted_with(self, earlier: Mapping[str, Parameter]) -> "RandomField":
        """With its share of what wells have shown of the fields that it is correlated with."""
        shift = np.zeros(self.size)
        for link in self.links:
            if isinstance(other := earlier[link.name], RandomField):
                shift += link.weight * other.shift[link.positions]
        return self._shifted(shift)

    def given_values(
        self, known: KnownCells, error: float, earlier: Mapping[str, Parameter]
    ) -> "RandomField":
        """They leave the earlier fields as they are, so those must be known in the same cells."""
        if not LEAST_ERROR <= (error := float(np.round(error / self.std, 12))) <= 1:
            message = (
                f"the error must be {LEAST_ERROR:.0%} to 100% of the std of {self.name}, in the same unit"
            )
            raise InputError(message, setting="well_values.error")
        inherited = sum(self._variance_from(earlier[link.name], link, known) for link in self.links)
        own = self.loadings[self.name] ** 2 * correlations_among(self.source, self.mask, known.positions)
        scores, identity = (known.values - self.mean[known.positions]) / self.std, np.eye(len(own))
        with serial_blas():
            inverse = np.linalg.inv(own + error**2 * identity)
        whole = np.linalg.inv(own + (error**2 + inherited) * identity) if inherited else inverse
        known.check_plausible(self.name, scores, whole)
        kriging = Kriging(self._own_product, self.size, known.positions, error, inverse)
        shifted = self._shifted(kriging.interpolated(scores[None])[0])
        return replace(shifted, kriging=kriging, pinned=known.positions.tolist())

    def _variance_from(self, other: Parameter, link: Link, known: KnownCells) -> float:
        """The most that an earlier field still adds in the known cells."""
        if not link.weight:
            return 0.0
        kriging = other.kriging if isinstance(other, RandomField) else None
        lacking = ~np.isin(link.positions[known.positions], kriging.known if kriging else [])
        if kriging is None or lacking.any():
            raise InputError(
                f"{self.name} is correlated with {other.name}, which has no well value in this cell. Give it "
                f"one, or let {self.name} stand first and state the correlation on {other.name}",
                known.places[lacking.argmax()],
            )
        return (link.weight * kriging.error) ** 2

    def _inherited(self, link: Link) -> Any:
        from scipy import sparse
        from scipy.sparse.linalg import LinearOperator, aslinearoperator

        weights = np.full(self.size, link.weight, np.float32)
        matrix = sparse.csr_array((weights, (np.arange(self.size), link.positions)), (self.size, link.size))
        if not (kriging := self.kriging):
            return matrix

        def by_columns(method: Callable[[Array], Array]) -> Callable[[Array], Array]:
            return lambda columns: method(columns.reshape(self.size, -1).T).T

        forward, adjoint = by_columns(kriging.freed), by_columns(kriging.freed_adjoint)
        freed = LinearOperator((self.size, self.size), forward, adjoint, forward, float, adjoint)
        return freed @ aslinearoperator(matrix)

    def _shifted(self, shift: Array) -> "RandomField":
        return replace(self, mean=self.mean + self.std * shift, shift=self.shift + shift)

    def _own_product(self, vectors: Array) -> Array:
        products, step = np.empty_like(vectors), max(1, BOX_VALUES // self.mask.size)
        for start in range(0, len(vectors), step):
            some = vectors[start : start + step]
            boxes = np.zeros((len(some), *self.mask.shape), vectors.dtype)
            boxes[:, self.mask] = some
            products[start : start + step] = self.source.covariance_product(boxes)[:, self.mask]
        return products * float(self.loadings[self.name] ** 2)
