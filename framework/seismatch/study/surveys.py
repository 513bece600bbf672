"""From a seismic data set's surveys to independent, reduced data for the update.

    surveys ─► differences, if asked for ─► shared base noise removed ─► reduction ─► / error

Every stage is linear, and is applied alike to the observed surveys and to each prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seismatch.api import Array, InputError, Reduced, Reduction, Survey
from seismatch.study.data import SeismicSet, label_of, mask_of, times_of


@dataclass(frozen=True, eq=False)
class Assimilated:
    """One survey, or the difference of two, as the update sees it."""

    survey: Survey
    mask: Array
    plus: int
    minus: int | None
    noise_by_date: dict[np.datetime64, Array | float]
    """For a difference: the signed share of each date in its noise, with squares that sum to 1."""

    def of(self, surveys: Sequence[Array]) -> Array:
        return surveys[self.plus] if self.minus is None else surveys[self.plus] - surveys[self.minus]


class Surveys:
    def __init__(self, source: SeismicSet, reduction: Reduction) -> None:
        self.source, self.data = source, source.data
        self.masks = [mask_of(survey, self.data) for survey in self.data.surveys]
        self.observed = [np.asarray(survey.values, float) for survey in self.data.surveys]
        self.assimilated = _assimilated(source, self.masks)
        self._mixing = _decorrelation(self.assimilated)
        independent = self._independent(self.observed)
        self.reduced = [
            self._fit(reduction, each.survey, each.mask, values)
            for each, values in zip(self.assimilated, independent, strict=True)
        ]
        self._targets = [fit.apply(values) for fit, values in zip(self.reduced, independent, strict=True)]
        self.errors = [self._errors(reduction, index) for index in range(len(self.observed))]

    def misfit(self, predicted: Sequence[Array]) -> list[Array]:
        return [
            (fit.apply(values) - target) / fit.errors * self.source.emphasis
            for fit, values, target in zip(
                self.reduced, self._independent(predicted), self._targets, strict=True
            )
        ]

    def kept(self) -> list[Array]:
        """Per assimilated survey, what its reduction keeps of the observed values, NaN where masked."""
        maps = [np.full(len(each.mask), np.nan) for each in self.assimilated]
        for kept, each, fit in zip(maps, self.assimilated, self.reduced, strict=True):
            kept[each.mask] = fit.restore(fit.apply(each.of(self.observed)[each.mask]))
        return maps

    def _independent(self, surveys: Sequence[Array]) -> list[Array]:
        values = [np.where(each.mask, each.of(surveys), 0.0) for each in self.assimilated]
        if self._mixing is not None:
            values = list(np.einsum("pkl,lp->kp", self._mixing, values))
        return [survey[each.mask] for survey, each in zip(values, self.assimilated, strict=True)]

    def _fit(self, reduction: Reduction, survey: Survey, mask: Array, values: Array) -> Reduced:
        points = np.zeros_like(self.data.points)
        points[self.data.points] = mask
        errors = None if survey.errors is None else survey.errors[mask]
        others = [each for each in self.assimilated if each.survey.base is None and each.survey is not survey]
        try:
            if survey.base is not None or not others:
                return reduction.fit(points, values, errors)
            other = min(others, key=lambda each: abs(each.survey.time - survey.time))
            repeat = np.where(other.mask, self.observed[other.plus], np.nan)[mask]
            its_errors = None if other.survey.errors is None else other.survey.errors[mask]
            return reduction.fit_repeated(points, values, errors, repeat, its_errors)
        except InputError as error:
            raise InputError(f"survey {label_of(survey)}: {error}") from error

    def _errors(self, reduction: Reduction, index: int) -> Array:
        """For scoring: as stated, or else as the reduction estimates them."""
        survey, mask = self.data.surveys[index], self.masks[index]
        errors = np.full(len(mask), np.nan)
        if survey.errors is None:
            errors[mask] = self._fit(reduction, survey, mask, self.observed[index][mask]).noise
        else:
            errors[mask] = survey.errors[mask]
        return errors


def observe(source: SeismicSet, survey: Survey, state_times: Array, cell_values: Array) -> Array:
    """From (times, cells, ...) to (points, ...), both in SI units."""
    rows = np.searchsorted(state_times, times_of(survey))
    values = cell_values[rows[0]] if len(rows) == 1 else cell_values[rows[0]] - cell_values[rows[1]]
    return (source.data.operator @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _assimilated(source: SeismicSet, masks: Sequence[Array]) -> list[Assimilated]:
    surveys = source.data.surveys
    used = [index for index in range(len(surveys)) if not source.withheld[index]]
    absolute = sorted((i for i in used if surveys[i].base is None), key=lambda i: surveys[i].time)
    found = []
    for index in used:
        survey = surveys[index]
        if survey.base is not None:
            found.append(Assimilated(survey, masks[index], index, None, _shares(survey, 0.5)))
        elif not source.differences:
            found.append(Assimilated(survey, masks[index], index, None, {}))
        elif index != absolute[0]:
            base = surveys[absolute[0]]
            errors, share = None, 0.5
            if survey.errors is not None and base.errors is not None:
                errors = np.hypot(survey.errors, base.errors)
                share = (base.errors / errors) ** 2
            difference = Survey(survey.time, None, errors, base.time)
            mask = masks[index] & masks[absolute[0]]
            found.append(Assimilated(difference, mask, index, absolute[0], _shares(difference, share)))
    return found


def _shares(survey: Survey, of_base: Array | float) -> dict[np.datetime64, Array | float]:
    monitor, base = (np.datetime64(time, "s") for time in times_of(survey))
    return {monitor: np.sqrt(1 - of_base), base: -np.sqrt(of_base)}


def _decorrelation(assimilated: Sequence[Assimilated]) -> Array | None:
    """Per point, the matrix that makes the surveys' noise independent and leaves its size as it is."""
    if sum(bool(each.noise_by_date) for each in assimilated) < 2:
        return None
    count, points = len(assimilated), len(assimilated[0].mask)
    correlation = np.tile(np.eye(count), (points, 1, 1))
    for k, first in enumerate(assimilated):
        for l, second in enumerate(assimilated[:k]):  # noqa: E741
            dates = first.noise_by_date.keys() & second.noise_by_date.keys()
            shared = sum(first.noise_by_date[date] * second.noise_by_date[date] for date in dates)
            correlation[:, k, l] = correlation[:, l, k] = np.where(first.mask & second.mask, shared, 0.0)
    if np.linalg.eigvalsh(correlation).min() < 1e-9:
        raise InputError("one survey difference follows from the others; leave it out", setting="surveys")
    scales = np.ones((points, count))
    if all(each.survey.errors is not None for each in assimilated):
        scales = np.transpose([np.where(each.mask, each.survey.errors, 1.0) for each in assimilated])  # type: ignore[arg-type]
    return np.linalg.inv(np.linalg.cholesky(correlation)) * scales[:, :, None] / scales[:, None, :]
