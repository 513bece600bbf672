"""Members and data that stand apart from the ensemble."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from seismatch.api import Array, format_time
from seismatch.study.data import SeriesSet, label_of
from seismatch.study.scores import by_columns
from seismatch.study.surveys import Surveys

CONFLICT = 3.0  # Times the sum of the ensemble's standard deviation and the error.
WRONG_SIGN = -0.3


@dataclass(frozen=True, eq=False)
class Crowd:
    """Where the misfits of most members lie.

    A heavy tail thins out gradually, while a broken run lies beyond a gap. So a member is wild if it is
    many times farther from the median than every member inside it, and fits the data worse for it.
    """

    centre: Array
    radius: float
    gap: float

    @classmethod
    def of(cls, misfit: Array) -> "Crowd":
        members, data = misfit.shape
        centre = by_columns(misfit, np.median)
        # Among few members, wide gaps arise by chance.
        gap = 10.0 if members >= 20 else 30.0 if members >= 8 else 1000.0
        # Within the noise, nobody is far from anybody.
        distances = np.maximum(np.sort([np.linalg.norm(row - centre) for row in misfit]), np.sqrt(data))
        outer = distances[members // 2 :]
        breaks = np.flatnonzero(outer[1:] > gap * outer[:-1])
        return cls(centre, float(outer[breaks[0] if len(breaks) else -1]), gap)

    def objection(self, misfit: Array) -> str | None:
        ratio = np.linalg.norm(misfit - self.centre) / self.radius
        if ratio > self.gap and np.linalg.norm(misfit) > np.linalg.norm(self.centre):
            return f"outlier: its responses lie {ratio:.3g} times farther from the median than the others'"
        return None


def conflicts(data: SeriesSet, predicted: Array) -> Array:
    gap = np.abs(predicted.mean(axis=0) - data.values)
    return (gap > CONFLICT * (predicted.std(axis=0, ddof=1) + data.errors)) & ~data.withheld


def series_flags(data: SeriesSet, predicted: Array) -> Iterator[dict[str, str]]:
    conflicting = conflicts(data, predicted)
    flat = (np.ptp(predicted, axis=0) == 0) & ~data.withheld
    for row in np.flatnonzero(conflicting | flat):
        reasons = ["conflicts with the prior"] * int(conflicting[row]) + ["has no spread in the prior"] * int(
            flat[row]
        )
        what = f"{data.keys[row]} on {format_time(data.times[row])}"
        yield {"data": data.name, "what": what, "reason": " and ".join(reasons)}


def survey_flags(surveys: Surveys, prior: Mapping[str, Array]) -> Iterator[dict[str, str]]:
    """`prior` holds the arrays of the prior's record."""
    name = surveys.source.name
    for index, (survey, mask) in enumerate(zip(surveys.data.surveys, surveys.masks, strict=True)):
        mean, variance = (prior[f"surveys/{name}/{part}"][index, mask] for part in ("mean", "variance"))
        corrections = prior.get(f"surveys/{name}/correction")
        simulated = mean - (0 if corrections is None else corrections[index, mask])
        observed, flag = surveys.observed[index][mask], {"data": name, "what": f"survey {label_of(survey)}"}
        share = np.mean(
            np.abs(mean - observed) > CONFLICT * (np.sqrt(variance) + surveys.errors[index][mask])
        )
        if share > 0.05:
            yield flag | {"reason": f"conflicts with the prior at {share:.0%} of its points"}
        varies = np.ptp(observed) > 0 and np.ptp(simulated) > 0
        if survey.base is not None and varies and np.corrcoef(observed, simulated)[0, 1] < WRONG_SIGN:
            yield flag | {"reason": "runs against the prior's prediction: check its `sign`"}
