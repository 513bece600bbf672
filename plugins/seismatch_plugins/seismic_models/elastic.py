"""Seismic models that need no wavelet."""

from typing import Self

import numpy as np
from pydantic import PositiveInt

from seismatch.api import Array, Arrays, Grid, InputError, PredictedQuantity, SeismicModel, StatedQuantity


def _required(base: Arrays | None, what: str) -> Arrays:
    if base is None:
        raise InputError(f"{what} is a difference, so each survey needs a `base`")
    return base


class RelativeChange(SeismicModel):
    """(monitor − base) / base in each cell. A data set of an elastic attribute with `unit: "%"` uses it."""

    attribute: str = "impedance"
    """An output of the rock physics. By default the data set's."""

    def adapted_to(self, stated: StatedQuantity) -> Self:
        own = "attribute" in self.model_fields_set
        return self if own else self.model_copy(update={"attribute": stated.attribute})

    def quantity(self) -> PredictedQuantity:
        return PredictedQuantity(self.attribute, {"%": 0.01}, least=0.002, most=1.0)

    def attributes(self) -> frozenset[str]:
        return frozenset({self.attribute})

    def check(self, grid: Grid, absolute: bool) -> None:
        _required(None if absolute else {}, "a relative change")

    def predict(self, grid: Grid, monitor: Arrays, base: Arrays | None) -> Array:
        return monitor[self.attribute] / _required(base, "a relative change")[self.attribute] - 1


class TimeShift(SeismicModel):
    """The change in vertical two-way time through each column, from vp. It is positive where rock slows down.

    A data set with `attribute: time_shift` uses it. The rock outside the active cells does not change.
    """

    layers: tuple[PositiveInt, PositiveInt] | None = None
    """The first and the last layer that the shift builds up over, counted from 1. By default the data set's
    `map_layers`, or else all."""

    def adapted_to(self, stated: StatedQuantity) -> Self:
        return self.model_copy(update={"layers": self.layers or stated.layers})

    def quantity(self) -> PredictedQuantity:
        return PredictedQuantity("time_shift", {"s": 1.0, "ms": 1e-3}, least=1e-5, most=0.2, per_column=True)

    def attributes(self) -> frozenset[str]:
        return frozenset({"vp"})

    def check(self, grid: Grid, absolute: bool) -> None:
        _required(None if absolute else {}, "a time shift")
        if self.layers and not self.layers[0] <= self.layers[1] <= grid.shape[2]:
            raise InputError(f"the time shift's layers must ascend, within the grid's {grid.shape[2]}")

    def predict(self, grid: Grid, monitor: Arrays, base: Arrays | None) -> Array:
        slowing = 1 / monitor["vp"] - 1 / _required(base, "a time shift")["vp"]
        first, last = self.layers or (1, grid.shape[2])
        shifts = grid.box(2 * grid.thickness * slowing, fill=0.0)[first - 1 : last].sum(axis=0)
        return np.broadcast_to(shifts, grid.active.shape)[grid.active]


class ShearImpedance(SeismicModel):
    """Density times vs, for a rock physics that does not give `shear_impedance` itself."""

    def quantity(self) -> PredictedQuantity:
        return PredictedQuantity("shear_impedance")

    def attributes(self) -> frozenset[str]:
        return frozenset({"vs", "density"})

    def predict(self, grid: Grid, monitor: Arrays, base: Arrays | None) -> Array:
        return monitor["vs"] * monitor["density"] - (0 if base is None else base["vs"] * base["density"])


class VpVs(SeismicModel):
    """vp over vs, for a rock physics that does not give `vp_vs` itself."""

    def quantity(self) -> PredictedQuantity:
        return PredictedQuantity("vp_vs")

    def attributes(self) -> frozenset[str]:
        return frozenset({"vp", "vs"})

    def predict(self, grid: Grid, monitor: Arrays, base: Arrays | None) -> Array:
        return monitor["vp"] / monitor["vs"] - (0 if base is None else base["vp"] / base["vs"])
