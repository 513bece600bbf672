"""Reductions: from a survey's points to the fewer numbers that are assimilated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from seismatch.api import Array, InputError, Reduced, Reduction, hookimpl

if TYPE_CHECKING:
    from seismatch_plugins.maths.wavelets import Transform

VANISHING_MOMENTS = {"haar": 1, "db2": 2, "db3": 3}


@dataclass(eq=False)
class AllPoints:
    errors: Array
    noise: Array

    def apply(self, values: Array) -> Array:
        return values

    def restore(self, coefficients: Array) -> Array:
        return coefficients


class NoReduction(Reduction):
    """Every point is a datum, with its stated error. The errors are taken to be independent."""

    def fit(self, points: Array, observed: Array, errors: Array | None) -> Reduced:
        if errors is None:
            raise InputError(
                "the survey has no error: state one, or let `reduction: {use: wavelet}` estimate it"
            )
        return AllPoints(errors, errors)


@dataclass(eq=False)
class KeptCoefficients:
    errors: Array
    noise: Array
    transform: "Transform"
    weights: Array
    """Per point. They even out the errors before the transform."""
    kept: Array

    def apply(self, values: Array) -> Array:
        return self.transform.forward(values * self.weights)[self.kept]

    def restore(self, coefficients: Array) -> Array:
        every = np.zeros(len(self.weights))
        every[self.kept] = coefficients
        return self.transform.inverse(every) / self.weights


class Wavelet(Reduction):
    """Keeps a survey's smooth part, and the wavelet details that stand out from its noise.

    The transform is orthonormal on the survey's own points, in 2-D or 3-D, so nothing is filled in. The
    coefficients are chosen once, on the observed survey. Without stated errors it estimates the noise.
    """

    wavelet: Literal["haar", "db2", "db3"] = "db2"
    """Daubechies wavelets with filters of 2, 4 and 6 points. An axis shorter than the filter is not split."""
    levels: int = Field(2, ge=1, le=8)
    """How many times each axis is halved."""
    threshold: float = Field(1.0, ge=0)
    """Details are kept above this multiple of σ√(2 ln n), for n points. 0 keeps them all."""
    keep_approximation: bool = True
    """Keep the whole smooth part. If not, an anomaly simulated where none was seen goes unpunished."""
    noise: Literal["per_band", "white"] = "per_band"
    """`per_band` allows for spatially correlated noise. `white` gives every coefficient the same error."""

    def fit(self, points: Array, observed: Array, errors: Array | None) -> Reduced:
        from seismatch_plugins.maths import band_noise, wavelets

        size, white = len(observed), self.noise == "white"
        typical = 1.0 if errors is None else float(np.median(errors))
        weights = np.ones(size) if errors is None else typical / np.asarray(errors, np.float64)
        transform = wavelets.masked_transform(points, weights, VANISHING_MOMENTS[self.wavelet], self.levels)
        coefficients = transform.forward(observed * weights)
        if errors is not None:
            levels = typical * band_noise.stated_noise(transform, coefficients / typical, white)
        else:
            try:
                levels, noise = band_noise.estimated_noise(
                    transform, coefficients, transform.forward(weights), white
                )
            except band_noise.NoNoiseError:
                raise InputError(
                    f"the survey's {size:,} points are too few or too even to estimate noise: state its error"
                ) from None
            errors = np.full(size, noise)

        sigma = np.empty(size)
        for band, level in zip([*transform.details, transform.approximation], levels, strict=True):
            sigma[band.positions] = level
        keep = np.abs(coefficients) >= self.threshold * np.sqrt(2 * np.log(size)) * sigma
        keep[transform.approximation.positions] |= self.keep_approximation
        if not keep.any():
            raise InputError(
                "nothing in the survey stands out from its noise: keep the approximation",
                setting="keep_approximation",
            )
        return KeptCoefficients(sigma[keep], errors, transform, weights, np.flatnonzero(keep))


@hookimpl
def seismatch_reductions() -> Mapping[str, type[Reduction]]:
    return {"wavelet": Wavelet, "none": NoReduction}
