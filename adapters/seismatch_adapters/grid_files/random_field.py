"""The parameter that a `gaussian_field` builds: its draws and its covariance."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Covariance, InputError, Parameter, StationaryField
from seismatch_adapters.grid_files.fields import FieldParameter
from seismatch_adapters.grid_files.kriging import Kriging
from seismatch_adapters.grid_files.well_values import KnownCells

BOX_VALUES = 2**21
LEAST_ERROR = 0.01  # Of the field's std. Below it, the smoother's single precision would not hold the values.
FAR_OFF, MOSTLY_OFF = 6.0, 3.0  # In standard deviations: one value, and the root mean square of all.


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
        if self.kriging:
            field = self.kriging.conditioned(field, rng)
        for link in self.links:
            field += link.weight * earlier[link.name][link.positions]
        return field

    def covariance(self) -> Covariance:
        from scipy import sparse

        def matrix(link: Link) -> Any:
            weights = np.full(self.size, link.weight, np.float32)
            return sparse.csr_array((weights, (np.arange(self.size), link.positions)), (self.size, link.size))

        product = self.kriging.product if self.kriging else self._own_product
        return Covariance(product, {link.name: matrix(link) for link in self.links})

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
        """The values inform only its own part, so the earlier fields must be known in the same cells."""
        if np.round(error / self.std, 9) < LEAST_ERROR:
            message = f"the error must be at least {LEAST_ERROR:.0%} of the std of {self.name}"
            raise InputError(message, setting="well_values.error")
        variances = np.full(len(known.positions), (error / self.std) ** 2)
        for link in (link for link in self.links if link.weight):
            variances += (link.weight * self._errors_of(earlier[link.name], link, known)) ** 2
        kriging = Kriging.of(self._own_product, self.size, known.positions, np.sqrt(variances))
        scores = (known.values - self.mean[known.positions]) / self.std
        surprises, overall = (
            np.abs(kriging.surprises(scores)),
            scores @ kriging.inverse @ scores / len(scores),
        )
        if surprises.max() > FAR_OFF or overall > MOSTLY_OFF**2:
            raise InputError(
                f"the well values do not suit the prior of {self.name}. This one is {surprises.max():.1f} "
                "standard deviations from what the prior and the others predict. Check the values and their "
                "unit, or else raise `error` or `std`, or shorten `range`",
                known.places[surprises.argmax()],
            )
        return replace(self._shifted(kriging.interpolated(scores[None])[0]), kriging=kriging)

    def _errors_of(self, other: Parameter, link: Link, known: KnownCells) -> Array:
        """Those of an earlier field's values, in the known cells of this one."""
        errors = np.full(other.size, np.nan)
        if isinstance(other, RandomField) and other.kriging:
            errors[other.kriging.known] = other.kriging.errors
        if (lacking := np.isnan(errors := errors[link.positions[known.positions]])).any():
            raise InputError(
                f"{self.name} is correlated with {other.name}, which has no well value in this cell. Give it "
                f"one, or let {self.name} stand first and state the correlation on {other.name}",
                known.places[lacking.argmax()],
            )
        return errors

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
