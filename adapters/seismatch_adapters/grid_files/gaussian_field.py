"""A Gaussian random field as a prior."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from seismatch.api import Array, Grid, InputError, InputFile, Model, Parameter, Settings, random_field
from seismatch_adapters.grid_files.fields import FieldPrior, covered_cells, transformed
from seismatch_adapters.grid_files.properties import read_property
from seismatch_adapters.grid_files.random_field import Link, RandomField
from seismatch_adapters.grid_files.well_values import WellValues

LARGEST_CORRELATION_ERROR = 0.1
LARGEST_LOG_STD = 10.0
NATURAL_BOUNDS = dict.fromkeys(("PORO", "NTG", "SWATINIT"), (0.0, 1.0)) | dict.fromkeys(
    ("PERMX", "PERMY", "PERMZ", "MULTX", "MULTY", "MULTZ", "MULTPV"), (0.0, np.inf)
)


class Variogram(Settings):
    """The spatial pattern of a Gaussian field."""

    range: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]
    """Correlation lengths in cells along i, j and k. 0 makes the cells along that axis independent."""
    angle: float = 0.0
    """Turns the direction of the first range from i towards j, in degrees."""
    variogram: Literal["gaussian", "exponential", "spherical"] = "gaussian"
    """With h = distance / range, the correlation is exp(−h²), exp(−h), or 1 − 1.5 h + 0.5 h³ up to h = 1."""

    def shape_settings(self) -> dict[str, Any]:
        return self.model_dump(include=set(Variogram.model_fields))


class GaussianField(Variogram, FieldPrior):
    """A spatially correlated field: transform(value) = transform(mean) + std · z, clipped to the bounds."""

    mean: Annotated[float | Literal["deck"] | InputFile, Field(union_mode="left_to_right")]
    """A physical value, `deck`, or a GRDECL, ROFF, npy or npz file. Under a log it is the median, and
    cells where it is 0 stay at 0, or at `min`."""
    std: PositiveFloat
    """The standard deviation, after the transform."""
    correlation: dict[str, Annotated[float, Field(ge=-1, le=1)]] = {}
    """The correlation in each cell, after the transforms, with fields that stand earlier in the case."""
    well_values: WellValues | None = None
    """The values that wells have measured, which the members then honour. It cannot act within a facies."""

    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> list[Parameter]:
        grid, cells = covered_cells(name, model, self.layers)
        if self.transform != "none" and self.std > LARGEST_LOG_STD:
            message = f"the std of {name} is that of its {self.transform}, so {self.std:g} is far too large"
            raise InputError(message, setting="std")
        if self.angle % 90 and (self.range[0] == 0) != (self.range[1] == 0):
            raise InputError(f"{name}: with an angle, the first two ranges must be above 0", setting="range")
        ijk = grid.ijk[cells]
        ijk -= ijk.min(axis=0)
        mask = np.zeros(ijk.max(axis=0)[::-1] + 1, bool)
        mask[tuple(ijk.T[::-1])] = True
        source = random_field(mask.shape, self.range, self.variogram, self.angle)
        if source.error > LARGEST_CORRELATION_ERROR:
            message = f"{name}: these ranges are too long for this grid, with this variogram and angle"
            raise InputError(f"{message}; the gaussian variogram with no angle takes any", setting="range")
        links, loadings = self._links(name, cells, earlier)
        mean = self._mean(name, model, grid, cells)
        field = RandomField(
            name=name,
            cells=cells,
            target=self.keyword or "",
            mean=transformed(self.transform, mean),
            std=self.std,
            transform=self.transform,
            bounds=self._bounds(self.keyword or name, mean),
            source=source,
            mask=mask,
            links=links,
            loadings=loadings,
            shift=np.zeros(len(cells)),
        )
        field = field.shifted_with(earlier)
        if self.well_values:
            known = self.well_values.read(field, model)
            field = field.given_values(known, self.well_values.error, earlier)
        return [field]

    def _bounds(self, target: str, mean: Array) -> tuple[float, float]:
        """A Gaussian has tails that no rock has. A mean outside nature's bounds shows another meaning."""
        low, high = NATURAL_BOUNDS.get(target.upper(), (-np.inf, np.inf))
        natural = mean.any() and low <= mean.min() and mean.max() <= high
        return self.bounds(low, high) if natural else self.bounds()

    def _mean(self, name: str, model: Model, grid: Grid, cells: Array) -> Array:
        target, place = self.keyword or name, ""
        values: Array | float
        if isinstance(self.mean, Path):
            values, place = read_property(self.mean, grid, self.property, target), str(self.mean)
        else:
            values = model.value(target) if self.mean == "deck" else self.mean
        mean = np.broadcast_to(np.asarray(values, float), grid.size)[cells]
        self.check_values(f"the mean of {name}", mean, grid, cells, place)
        low, high = self.bounds()
        if self.transform != "none" and not mean.any():
            message = f"the mean of {name} is 0 in every cell, and 0 has no {self.transform}"
            raise InputError(f"{message}. State it as a physical value", setting="mean")
        if ((mean < low) | (mean > high)).all():
            message = f"the mean of {name} is outside min and max ({low:g}, {high:g}) in every cell"
            raise InputError(f"{message}. All three are physical values", setting="mean")
        return mean

    def _links(
        self, name: str, cells: Array, earlier: Mapping[str, Parameter]
    ) -> tuple[list[Link], dict[str, float]]:
        """Regress on the earlier fields, which may be correlated among themselves."""
        positions, parts = [], []
        for other in self.correlation:
            field = earlier.get(other)
            if field is None or field.cells is None or not np.isin(cells, field.cells).all():
                message = f"{other} must be a field that stands before {name} and covers all of its cells"
                raise InputError(message, setting=f"correlation.{other}")
            order = np.argsort(field.cells)
            positions.append(order[np.searchsorted(field.cells, cells, sorter=order)])
            parts.append(field.loadings if isinstance(field, RandomField) else {other: 1.0})
        if not parts:
            return [], {name: 1.0}
        noises = sorted({noise for part in parts for noise in part})
        matrix = np.array([[part.get(noise, 0.0) for noise in noises] for part in parts])
        wanted = np.array(list(self.correlation.values()))
        weights = np.linalg.lstsq(matrix @ matrix.T, wanted)[0]
        inherited = weights @ matrix
        own = 1 - inherited @ inherited
        if own < -1e-9 or not np.allclose(matrix @ inherited, wanted):
            message = f"{name} cannot have these correlations with {', '.join(self.correlation)} all at once"
            raise InputError(message, setting="correlation")
        pairs = zip(self.correlation, weights, positions, strict=True)
        links = [Link(other, weight, at, earlier[other].size) for other, weight, at in pairs]
        return links, dict(zip(noises, inherited, strict=True)) | {name: np.sqrt(max(own, 0.0))}
