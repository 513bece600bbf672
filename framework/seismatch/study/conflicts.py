"""Data that the prior ensemble does not come near, or does not respond to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seismatch.api import Array, Arrays, StudyError, format_time
from seismatch.data.sets import SeriesSet, label_of
from seismatch.data.surveys import ReducedSurveys
from seismatch.study.statistics import scored_moments

CONFLICT = 3.0  # Times the sum of the ensemble's standard deviation and the error.
WRONG_SIGN = -0.3
Flag = dict[str, str]
"""An entry of `set_aside` or `flagged` in summary.json."""


@dataclass(frozen=True)
class Screened:
    series: list[SeriesSet]
    """With what was set aside marked as withheld."""
    set_aside: list[Flag]
    flagged: list[Flag]
    masks: dict[str, Array]
    """By data set, which data were set aside."""


def screen_series(series: Sequence[SeriesSet], prior: Arrays, set_aside: bool, has_surveys: bool) -> Screened:
    """`prior` holds the arrays of the prior's record. Conflicting data are `set_aside`, or else flagged."""
    screened = Screened([], [], [], {})
    for data in series:
        predicted = prior[f"series/{data.name}"]
        gap = np.abs(predicted.mean(axis=0) - data.values)
        conflicting = (gap > CONFLICT * (predicted.std(axis=0, ddof=1) + data.errors)) & ~data.withheld
        flat = (np.ptp(predicted, axis=0) == 0) & ~data.withheld
        for row in np.flatnonzero(conflicting | flat):
            reasons = {"conflicts with the prior": conflicting[row], "has no spread in the prior": flat[row]}
            flag = {"data": data.name, "what": f"{data.keys[row]} on {format_time(data.times[row])}"}
            flag["reason"] = " and ".join(reason for reason, holds in reasons.items() if holds)
            (screened.set_aside if set_aside and conflicting[row] else screened.flagged).append(flag)
        screened.masks[data.name] = conflicting & set_aside
        screened.series.append(replace(data, withheld=data.withheld | (conflicting & set_aside)))
    if all(data.withheld.all() for data in screened.series) and not has_surveys:
        raise StudyError("every datum conflicts with the prior, so none is left")
    return screened


def runs_against(observed: Array, predicted: Array) -> bool:
    """Whether the two have opposite signs: as a whole or, where that is unclear, in their patterns."""

    def cosine(first: Array, second: Array) -> float:
        return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1))

    if not len(observed):
        return False
    if abs(whole := cosine(observed, predicted)) > -WRONG_SIGN or not (
        np.ptp(observed) and np.ptp(predicted)
    ):
        return whole < WRONG_SIGN
    return cosine(observed - observed.mean(), predicted - predicted.mean()) < WRONG_SIGN


def survey_flags(surveys: ReducedSurveys, prior: Arrays) -> Iterator[Flag]:
    """`prior` holds the arrays of the prior's record."""
    name = surveys.name
    for index, (survey, mask) in enumerate(zip(surveys.source.data.surveys, surveys.masks, strict=True)):
        mean, variance = (part[index, mask] for part in scored_moments(surveys, prior))
        corrections = prior.get(f"surveys/{name}/correction")
        simulated = mean - (0 if corrections is None else corrections[index, mask])
        observed, flag = surveys.observed[index][mask], {"data": name, "what": f"survey {label_of(survey)}"}
        share = np.mean(
            np.abs(mean - observed) > CONFLICT * (np.sqrt(variance) + surveys.errors[index][mask])
        )
        if share > 0.05:
            yield flag | {"reason": f"conflicts with the prior at {share:.0%} of its points"}
        if survey.base is not None and runs_against(observed, simulated):
            yield flag | {"reason": "runs against the prior's prediction: check its `sign`"}
