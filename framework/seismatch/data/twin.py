"""Synthetic data: a true model's predictions plus noise. They never depend on the study's methods."""

from dataclasses import replace

import numpy as np

from seismatch.api import Array, InputError, Survey, format_time, random_field
from seismatch.data.randomness import stream
from seismatch.data.sets import SeismicSet, SeriesSet, label_of, mask_of, times_of


def noisy_series(source: SeriesSet, true: Array, seed: int) -> SeriesSet:
    noise = np.empty(len(true))
    for key, rows in source.rows.items():
        noise[rows] = stream(seed, "twin noise", source.name, key).standard_normal(rows.stop - rows.start)
    if whitening := source.whitening(np.ones(len(true), bool)):
        noise = whitening.restore(noise)
    errors = source.errors_for(source.keys.tolist(), true) if source.errors_for else source.errors
    if not (errors > 0).all():
        key = source.keys[np.argmin(errors > 0)]
        raise InputError(f"observations.{source.name}: the true {key} is 0, so its error needs a floor")
    return replace(source, values=true + errors * noise, errors=errors)


def noisy_surveys(
    source: SeismicSet, true: list[Array], seed: int, std: float | None, smoothing: float
) -> SeismicSet:
    """`smoothing` is the noise's range in cells. If it is 0, the data set's own correlation applies."""
    data = source.data
    size = data.operator.shape[0]
    field = random_field(data.points.shape, (smoothing, smoothing, 0)) if smoothing else None
    whitening = None if field else source.whitening(np.ones(size, bool))

    def unit_noise(*purpose: str) -> Array:
        rng = stream(seed, "twin noise", source.name, *purpose)
        noise = field.draw(rng)[data.points] if field else rng.standard_normal(size)
        return whitening.restore(noise) if whitening else noise

    def noisy(index: int, survey: Survey) -> Survey:
        if data.errors_for:
            survey = replace(survey, errors=data.errors_for(index, true[index]))
        if survey.base is None:
            noise = unit_noise(label_of(survey))
        else:
            # Differences against one base share its noise.
            monitor, base = (unit_noise("in a difference", format_time(time)) for time in times_of(survey))
            noise = (monitor - base) / np.sqrt(2)
        values = true[index] + noise * (std or survey.errors)
        return replace(survey, values=np.where(mask_of(survey, data), values, np.nan))

    return replace(source, data=replace(data, surveys=[noisy(*each) for each in enumerate(data.surveys)]))
