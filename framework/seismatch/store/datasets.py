"""A stored data set beside one ensemble's prediction of it, unreduced and in the data's own units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seismatch.api import Array


@dataclass(frozen=True, eq=False)
class Match:
    """One value per datum in each array."""

    observed: Array
    error: Array
    withheld: Array
    set_aside: Array
    """These are withheld too, but as doubtful, and so count in no score."""
    mean: Array
    variance: Array

    def __len__(self) -> int:
        return len(self.observed)

    def only(self, chosen: Array) -> Self:
        return replace(self, **{name: values[chosen] for name, values in vars(self).items()})

    @property
    def mismatch(self) -> float | None:
        """The mean over members and data of ((observed − predicted) / error)²."""
        return _mean(((self.observed - self.mean) ** 2 + self.variance) / self.error**2)

    @property
    def surprise(self) -> float | None:
        """The ensemble mean's squared miss, over the variance of noise and ensemble together."""
        return _mean((self.observed - self.mean) ** 2 / (self.variance + self.error**2))

    @property
    def log_score(self) -> float | None:
        """`surprise` plus a price for spread, so that the honest spread scores best (Dawid and Sebastiani
        1999, Annals of Statistics 27)."""
        ratio = 1 + self.variance / self.error**2
        return _mean(((self.observed - self.mean) / self.error) ** 2 / ratio + np.log(ratio))


@dataclass(frozen=True, eq=False)
class WellData:
    """Sorted by key and time."""

    keys: Array
    times: Array
    observed: Array
    error: Array
    withheld: Array
    set_aside: Array
    predicted: Array
    """(members, data)."""
    units: dict[str, str]

    @property
    def match(self) -> Match:
        mean, variance = self.predicted.mean(axis=0), self.predicted.var(axis=0)
        return Match(self.observed, self.error, self.withheld, self.set_aside, mean, variance)


@dataclass(frozen=True, eq=False)
class SurveyData:
    """Values have the shape (surveys, points). `observed` is NaN where a survey is masked."""

    attribute: str
    unit: str
    scale: float
    """SI units per `unit`."""
    labels: list[str]
    dates: list[Array]
    """Each survey's time, and then its base if it has one, as datetime64[s]."""
    is_difference: list[bool]
    withheld: list[bool]
    points: Array
    """A mask over (layer, j, i)."""
    assimilated: list[str]
    """The combinations of surveys that the update saw. The next four have an entry for each."""
    coefficients: list[int]
    kept: Array
    discarded: Array
    noise: Array
    observed: Array
    error: Array
    mean: Array
    """With the correction, as is `variance`."""
    variance: Array
    correction: Array | None = None
    correction_variance: Array | None = None
    levelled: Array | None = None
    """If the surveys are used as differences, `mean` without its static misfit. The scores then go by it."""
    levelled_variance: Array | None = None
    levels: Array | None = None
    """If the points are samples of traces, each one's time or depth, in `axis_unit`."""
    axis_unit: str = ""
    description: str = ""
    """How the points were taken from traces, if they were."""
    cell_attributes: list[str] | None = None
    """What its predictions are made from, if it has a seismic model or an unknown scale."""
    seen_cells: Array | None = None
    """Booleans on the grid: the cells that its points lie over. Older studies lack this and the next."""
    metres_per_map_unit: float | None = None

    @property
    def match(self) -> Match:
        mean = self.mean if self.levelled is None else self.levelled
        known = np.isfinite(self.observed) & np.isfinite(mean)
        withheld = np.broadcast_to(np.array(self.withheld)[:, None], known.shape)
        variance = self.variance if self.levelled_variance is None else self.levelled_variance
        return Match(self.observed, self.error, withheld, np.zeros_like(known), mean, variance).only(known)

    def box(self, values: Array) -> Array:
        """From (..., points) to (..., layer, j, i)."""
        box = np.full(values.shape[:-1] + self.points.shape, np.nan)
        box[..., self.points] = values
        return box


@dataclass(frozen=True, eq=False)
class Trials:
    """An ensemble that was tried, and which of its members failed."""

    names: list[str]
    """Of the parameters."""
    values: Array
    """(members, names), in the Gaussian space. A field has its mean over the cells."""
    failed: Array
    cell_chances: dict[str, float]
    """By field, the chance that failures at random would follow one of its cells as closely."""


def _mean(values: Array) -> float | None:
    return float(values.mean()) if values.size else None
