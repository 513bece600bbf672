"""Reductions: from a survey's points to numbers whose errors are independent."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from seismatch.api import Array, InputError, ObservedSurvey, Reduced, Reduction, hookimpl, random_field

if TYPE_CHECKING:
    from seismatch_plugins.maths.box_whitening import BoxWhitening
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
            raise InputError("the survey has no error: state one, or let the default reduction estimate it")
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


@dataclass(eq=False)
class Decorrelated:
    noise: Array
    whitening: "BoxWhitening"
    after_whitening: Reduced

    def __post_init__(self) -> None:
        self.errors = self.after_whitening.errors

    def apply(self, values: Array) -> Array:
        return self.after_whitening.apply(self.whitening.apply(values / self.noise))

    def restore(self, coefficients: Array) -> Array:
        return self.whitening.restore(self.after_whitening.restore(coefficients)) * self.noise


class MeasuredNoise(Reduction):
    """What the reductions share that measure a survey's noise."""

    wavelet: Literal["haar", "db2", "db3"] = "db2"
    """Daubechies wavelets with filters of 2, 4 and 6 points. An axis shorter than the filter is not split.
    `decorrelate` uses them only to estimate an error that is not stated."""
    levels: int = Field(2, ge=1, le=8)
    """How many times each axis is halved."""
    noise: Literal["per_band", "white"] = "per_band"
    """`per_band` allows for spatially correlated noise. `white` gives every coefficient the same error."""
    noise_range: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] | None = None
    """The noise's correlation lengths in points along i, j and k, if known, as in `gaussian_field`. It needs
    stated errors. By default the correlation is measured on the surveys."""

    @model_validator(mode="after")
    def _white_has_no_range(self) -> Self:
        if self.noise == "white" and self.noise_range:
            raise ValueError("white noise has no noise_range: leave one of the two out")
        return self

    def _for_white_noise(self) -> Self:
        if self.noise_range:
            raise InputError(
                "the reduction's `noise_range` and this data set's `error_correlation` both state how the "
                "noise is correlated: leave one of the two out"
            )
        return self if "noise" in self.model_fields_set else self.model_copy(update={"noise": "white"})

    def fit(self, points: Array, observed: Array, errors: Array | None) -> Reduced:
        return self.fit_survey(ObservedSurvey(points, observed, errors))

    def fit_survey(self, survey: ObservedSurvey) -> Reduced:
        errors, changes = survey.errors, []
        if (other := survey.repeat) is not None:
            # Scaled so that its noise is this survey's.
            share = (
                0.5**0.5
                if errors is None or other.errors is None
                else errors / np.hypot(errors, other.errors)
            )
            changes.append((survey.values - other.values) * share)
        reduction = self._for_white_noise() if survey.is_whitened else self
        return reduction._fit(survey, [survey.values, *changes])

    @abstractmethod
    def _fit(self, survey: ObservedSurvey, samples: list[Array]) -> Reduced:
        """Each sample holds noise like the survey's, plus some signal."""

    def _bands(self, points: Array, samples: list[Array], weights: Array) -> tuple["Transform", list[Array]]:
        from seismatch_plugins.maths.band_noise import unmuted
        from seismatch_plugins.maths.wavelets import masked_transform

        transform = masked_transform(points, weights, VANISHING_MOMENTS[self.wavelet], self.levels)
        return transform, [transform.forward(unmuted(values) * weights) for values in samples]

    def _whitening(self, survey: ObservedSurvey, samples: list[Array]) -> tuple[Array, "BoxWhitening | None"]:
        """The noise per point, and what makes it independent, unless it is."""
        from seismatch_plugins.maths.survey_noise import noise_whitening, stated_whitening

        if (noise := survey.errors) is None:
            noise = self._estimated_noise(*self._bands(survey.points, samples, np.ones(len(samples[0]))))[1]
        if self.noise == "white":
            return noise, None
        if self.noise_range:
            return noise, stated_whitening(survey.points, self.noise_range[::-1])
        return noise, noise_whitening(survey.points, samples, noise, survey.quiet, survey.trace_correlation)

    def _estimated_noise(self, transform: "Transform", samples: list[Array]) -> tuple[Array, Array]:
        """Per coefficient and per point. A difference misses the noise that repeats, so the larger counts."""
        from seismatch_plugins.maths import band_noise

        if self.noise_range:
            raise InputError("noise_range needs the survey's error: state it", setting="noise_range")
        size, white, found = len(samples[0]), self.noise == "white", []
        constant = transform.forward(np.ones(size))
        for sample in samples:
            with suppress(band_noise.NoNoiseError):
                found.append(band_noise.estimated_noise(transform, sample, constant, white, random_field))
        if not found:
            raise InputError(
                f"the survey's {size:,} points are too few or too even to estimate noise: state its error"
            )
        sigmas, noises = zip(*found, strict=True)
        return np.max(sigmas, axis=0), np.full(size, max(noises))


class Decorrelate(MeasuredNoise):
    """Keeps every point, and evens out noise that is correlated in space or along traces. Nothing is lost.

    Each datum still stands for one place. Under white noise nothing changes. Without stated errors it
    estimates the noise.
    """

    def _fit(self, survey: ObservedSurvey, samples: list[Array]) -> Reduced:
        noise, whitening = self._whitening(survey, samples)
        if whitening is None:
            return AllPoints(noise, noise)
        return Decorrelated(noise, whitening, AllPoints(*np.ones((2, len(noise)))))


class Wavelet(MeasuredNoise):
    """Keeps a survey's smooth part, and the wavelet details that stand out from its noise.

    The transform is orthonormal on the survey's own points, in 2-D or 3-D, so nothing is filled in. The
    coefficients are chosen once, on the observed survey. Without stated errors it estimates the noise.
    """

    threshold: float = Field(1.0, ge=0)
    """Details are kept above this multiple of σ√(2 ln n), for n points. 0 keeps them all."""
    keep_approximation: bool = True
    """Keep the whole smooth part. If not, an anomaly simulated where none was seen goes unpunished."""

    def _fit(self, survey: ObservedSurvey, samples: list[Array]) -> Reduced:
        errors, ones = survey.errors, np.ones(len(survey.values))
        if survey.quiet or survey.trace_correlation is not None:
            # Bands an octave wide cannot follow a wavelet's spectrum.
            noise, whitening = self._whitening(survey, samples)
            if whitening:
                transform, whitened = (
                    self._bands(survey.points, [], ones)[0],
                    whitening.apply(survey.values / noise),
                )
                return Decorrelated(noise, whitening, self._kept(whitened, ones, transform, ones, ones))
        typical = 1.0 if errors is None else float(np.median(errors))
        weights = ones if errors is None else typical / np.asarray(errors, np.float64)
        transform, bands = self._bands(survey.points, samples, weights)
        if errors is None:
            sigma, errors = self._estimated_noise(transform, bands)
        else:
            sigma = typical * self._stated_noise(transform, [each / typical for each in bands])
        return self._kept(survey.values, errors, transform, weights, sigma)

    def _stated_noise(self, transform: "Transform", samples: list[Array]) -> Array:
        from seismatch_plugins.maths import band_noise

        if self.noise == "white" or self.noise_range == (0, 0, 0):
            return np.ones_like(samples[0])
        if self.noise_range:
            return band_noise.known_noise(transform, self.noise_range, random_field)
        return band_noise.stated_noise(transform, samples, random_field)

    def _kept(
        self, observed: Array, noise: Array, transform: "Transform", weights: Array, sigma: Array
    ) -> Reduced:
        """`noise` is per point, and `sigma` per coefficient of the values times `weights`."""
        keep = (
            np.abs(transform.forward(observed * weights))
            >= self.threshold * np.sqrt(2 * np.log(len(noise))) * sigma
        )
        keep[transform.approximation.positions] |= self.keep_approximation
        if not keep.any():
            raise InputError(
                "nothing in the survey stands out from its noise: keep the approximation",
                setting="keep_approximation",
            )
        return KeptCoefficients(sigma[keep], noise, transform, weights, np.flatnonzero(keep))


@hookimpl
def seismatch_reductions() -> Mapping[str, type[Reduction]]:
    return {"decorrelate": Decorrelate, "wavelet": Wavelet, "none": NoReduction}
