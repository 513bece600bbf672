"""What is kept of an accepted ensemble's predictions, and the figures that sum it up."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seismatch.api import Array, Arrays
from seismatch.data.sets import SeriesSet
from seismatch.data.surveys import ReducedSurveys
from seismatch.forward.chain import Prediction

BINS = 12
PERCENTILES = (10, 50, 90)


def prediction_arrays(predictions: Sequence[Prediction]) -> dict[str, Array]:
    """Well data member by member; surveys as mean and variance, of shape (surveys, points)."""
    first = predictions[0]
    arrays = {
        f"series/{name}": np.array([each.series[name] for each in predictions]) for name in first.series
    }
    for name in first.surveys:
        moments = _moments([each.surveys[name] for each in predictions])
        arrays[f"surveys/{name}/mean"], arrays[f"surveys/{name}/variance"] = moments
    for name in first.levelled:
        moments = _moments([each.levelled[name] for each in predictions])
        arrays[f"surveys/{name}/levelled"], arrays[f"surveys/{name}/levelled_variance"] = moments
    for name in first.corrections:
        moments = _moments([each.corrections[name] for each in predictions])
        arrays[f"surveys/{name}/correction"], arrays[f"surveys/{name}/correction_variance"] = moments
    for attribute, sample in first.samples.items():
        columns = {name: np.array([each.samples[attribute][name] for each in predictions]) for name in sample}
        correction = columns.pop("correction")
        for name, values in columns.items():
            if np.ptp(values) > 0:
                arrays[f"curves/{attribute}/{name}"] = _curve(values, correction)
    return arrays


def mismatches(
    series: Sequence[SeriesSet], set_aside: Arrays, seismic: Sequence[ReducedSurveys], arrays: Arrays
) -> dict[str, dict[str, float]]:
    """The mean of ((observed − predicted) / error)² on unreduced data, with no weights.

    `set_aside` marks, by data set, the well data that count in neither score.
    """
    scores: dict[str, dict[str, float]] = {"mismatch": {}, "withheld": {}}

    def add(name: str, squares: Array, withheld: Array) -> None:
        for score, chosen in (("mismatch", ~withheld), ("withheld", withheld)):
            if np.isfinite(squares[chosen]).any():
                scores[score][name] = float(np.nanmean(squares[chosen]))

    for each in series:
        squares = ((arrays[f"series/{each.name}"] - each.values) / each.errors) ** 2
        add(each.name, np.where(set_aside[each.name], np.nan, squares.mean(axis=0)), each.withheld)
    for surveys in seismic:
        name = surveys.source.name
        mean, variance = scored_moments(surveys, arrays)
        squares = (mean - surveys.observed) ** 2 + variance
        add(name, squares / np.square(surveys.errors), np.array(surveys.source.withheld))
    return scores


def scored_moments(surveys: ReducedSurveys, arrays: Arrays) -> tuple[Array, Array]:
    """The predictions' mean and variance, without the static part where the update does not see it."""
    parts = ("levelled", "levelled_variance") if surveys.source.differences else ("mean", "variance")
    return arrays[f"surveys/{surveys.name}/{parts[0]}"], arrays[f"surveys/{surveys.name}/{parts[1]}"]


def spreads(ensemble: Arrays) -> dict[str, float]:
    """The root of the mean variance. The prior has about 1, or less where wells pin it."""
    return {
        name: float(np.sqrt(np.mean(by_columns(values, np.var, ddof=1)))) for name, values in ensemble.items()
    }


def truth_scores(ensemble: Arrays, truth: Mapping[str, Array]) -> dict[str, dict[str, Any]]:
    scores = {}
    for name, true in truth.items():
        low, high = by_columns(ensemble[name], np.percentile, q=(10, 90))
        error = ensemble[name].mean(axis=0, dtype=float) - true
        covered = (low <= true) & (true <= high)
        scores[name] = {"rmse": float(np.sqrt(np.mean(error**2))), "coverage": float(covered.mean())}
    return scores


def by_columns(values: Array, statistic: Any, **options: Any) -> Array:
    """So that no copy of a whole ensemble is made."""
    blocks = (values[:, start : start + 8192] for start in range(0, values.shape[1], 8192))
    return np.concatenate([statistic(block, axis=0, **options) for block in blocks], axis=-1)


def _moments(members: Sequence[Sequence[Array]]) -> tuple[Array, Array]:
    mean, variance = np.zeros((2, *np.shape(members[0])))
    for surveys in members:
        mean += surveys
    mean /= len(members)
    for surveys in members:
        variance += (np.array(surveys) - mean) ** 2
    return mean, variance / len(members)


def _curve(values: Array, correction: Array) -> Array:
    """Rows: the input's mean in each bin, then P10, P50 and P90 of the members' mean correction there."""
    low, high = np.percentile(values, (0.5, 99.5))
    bins = np.digitize(values, np.linspace(low, high, BINS + 1)[1:-1])
    columns = []
    for inside in (bins == index for index in np.unique(bins)):
        counts = inside.sum(axis=1)
        means = (correction * inside).sum(axis=1)[counts > 0] / counts[counts > 0]
        columns.append([values[inside].mean(), *np.percentile(means, PERCENTILES)])
    return np.transpose(columns)
