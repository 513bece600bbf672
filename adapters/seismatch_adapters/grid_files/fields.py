"""What the priors of fields share: their cells, their transform and their bounds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from seismatch.api import Array, Grid, InputError, Model, Parameter, Prior

TRANSFORMS: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "none": (np.asarray, np.asarray),
    "ln": (np.log, np.exp),
    "log10": (np.log10, lambda values: 10.0**values),
}


def transformed(transform: str, values: Array) -> Array:
    """Under a log, 0 becomes −∞, which maps back to 0 whatever is added to it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return TRANSFORMS[transform][0](np.asarray(values, float))


@dataclass(eq=False, kw_only=True)
class FieldParameter(Parameter):
    """value = clip(inverse transform(mean + std · z))."""

    cells: Array
    mean: Array
    std: Array | float
    transform: str
    bounds: tuple[float, float]

    def __post_init__(self) -> None:
        self.logarithmic = self.transform != "none"

    def physical(self, gaussian: Array) -> Array:
        values = TRANSFORMS[self.transform][1](self.mean + self.std * np.asarray(gaussian, float))
        return np.clip(values, *self.bounds)

    def gaussian(self, physical: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = (transformed(self.transform, physical) - self.mean) / self.std
        return np.where(np.isfinite(scores), scores, 0.0)


def covered_cells(name: str, model: Model, layers: list[int] | None) -> tuple[Grid, Array]:
    """The grid, and the field's positions among its active cells."""
    if (grid := model.grid) is None:
        raise InputError(f"{name} is a field, and the simulator declares no grid")
    if layers is None:
        return grid, np.arange(grid.size)
    layer = grid.ijk[:, 2] + 1
    if empty := sorted(set(layers) - set(np.unique(layer))):
        message = f"{name}: layer {empty[0]} has no active cells; the grid has {grid.shape[2]} layers"
        raise InputError(message, setting="layers")
    return grid, np.flatnonzero(np.isin(layer, layers))


class FieldPrior(Prior):
    keyword: str | None = None
    """The simulator's name for the field, if not the parameter's. Fields on separate layers may share one."""
    layers: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    """Every layer that the field covers, counted from 1. The others keep the model's values."""
    transform: Literal["none", "ln", "log10"] = "none"
    """The field is Gaussian, and is updated, after this transform."""
    min: float | None = None
    """Lower values are clipped to this physical value."""
    max: float | None = None
    """Higher values are clipped to this physical value."""
    property: str | None = None
    """The name to read in a file that holds several properties. By default, the field's own."""

    @model_validator(mode="after")
    def _possible_bounds(self) -> Self:
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"min ({self.min:g}) must be below max ({self.max:g})")
        if self.transform != "none" and any(
            bound is not None and bound < 0 for bound in (self.min, self.max)
        ):
            raise ValueError(f"min and max are physical values, not their {self.transform}, so not negative")
        return self

    def bounds(self, low: float = -np.inf, high: float = np.inf) -> tuple[float, float]:
        return low if self.min is None else self.min, high if self.max is None else self.max

    def check_values(self, what: str, values: Array, grid: Grid, cells: Array, place: str = "") -> None:
        problems = {"is undefined": ~np.isfinite(values)}
        if self.transform != "none":
            problems[f"is negative, and so has no {self.transform},"] = values < 0
        for problem, bad in problems.items():
            if bad.any():
                first = tuple((grid.ijk[cells[bad][0]] + 1).tolist())
                raise InputError(f"{what} {problem} in {bad.sum():,} active cells, such as {first}", place)
