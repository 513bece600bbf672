"""Scores that mean the same in several studies: on the unreduced data that they share, with common errors."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from seismatch.api import Array
from seismatch.store.datasets import Match, SurveyData
from seismatch.store.study import Study

SAME = 1e-6  # Relative. Files hold single precision.


@dataclass(frozen=True)
class CommonScores:
    """Of one data set, for the studies that share it. Each has a score per iteration."""

    title: str
    mismatch: dict[str, list[float]]
    """On the data that at least one of them assimilated."""
    withheld: dict[str, list[float]]
    """On the data that none did, and none set aside."""
    log_score: dict[str, list[float]]
    """On the same data as `withheld`."""
    notes: list[str]


LOG_SCORE = "withheld log score"
FIGURES = {"mismatch": "mismatch", "withheld score": "withheld", LOG_SCORE: "log_score"}
"""The field of `CommonScores` that holds each figure."""


@dataclass(frozen=True, eq=False)
class StudyData:
    """One study's version of a data set."""

    ids: Array
    """Equal where two studies observe the same thing."""
    match: Match
    scale: float

    def rows(self, ids: Array) -> Array:
        return np.intersect1d(ids, self.ids, assume_unique=True, return_indices=True)[2]

    def shared_with(self, other: "StudyData") -> Array:
        both = np.intersect1d(self.ids, other.ids, assume_unique=True)
        ours, theirs = (each.match.observed[each.rows(both)] * each.scale for each in (self, other))
        equal = np.isclose(ours, theirs, rtol=SAME, atol=0)
        # Unrelated data agree here and there, at zero.
        telling = equal[(ours != 0) | (theirs != 0)]
        return both[equal] if 2 * telling.sum() >= len(telling) else both[:0]


def common_scores(studies: Mapping[str, Study]) -> Iterator[CommonScores]:
    """A data set appears once for each group of studies that have the same values in it."""
    names = {label: study.series_names + study.survey_names for label, study in studies.items()}
    for name in dict.fromkeys(name for held in names.values() for name in held):
        numbers: dict[Hashable, int] = {}
        left = {
            label: _study_data(studies[label], name, numbers) for label in studies if name in names[label]
        }
        lacking = [label for label in studies if label not in left]
        first = next(iter(left))
        notes = [f"{', '.join(lacking)}: no data set {name}, so no score on it."] * bool(lacking)
        while left:
            group, ids = _group(left)
            left = {label: version for label, version in left.items() if label not in group}
            title = name if first in group else f"{name} of {next(iter(group))}"
            if first not in group:
                notes = [f"{', '.join(group)}: other data in {name} than {first}, so scored apart."]
            yield _scored(title, name, {label: studies[label] for label in group}, group, ids, notes)


def _study_data(study: Study, name: str, numbers: dict[Hashable, int]) -> StudyData:
    def numbered(identity: Hashable) -> int:
        return numbers.setdefault(identity, len(numbers))

    data = study.data_set(name, 0)
    if isinstance(data, SurveyData):
        # Without its static misfit a survey is easier to predict, so it then counts as other data.
        kind = data.attribute, data.points.shape, data.levelled is None
        surveys = np.array([numbered((*kind, label)) for label in data.labels])
        ids = ((surveys[:, None] + 1) << 32) + np.flatnonzero(data.points)
        return StudyData(ids[np.isfinite(data.observed)], data.match, data.scale)
    seen: Counter[Hashable] = Counter()
    rows = []
    for datum in zip(np.char.lower(data.keys).tolist(), data.times.tolist(), strict=True):
        seen[datum] += 1
        rows.append(numbered((datum, seen[datum])))
    return StudyData(np.array(rows), data.match, 1.0)


def _group(versions: Mapping[str, StudyData]) -> tuple[dict[str, StudyData], Array]:
    """Those that share data with the first, and the ids of the data that all of them have."""
    first = next(iter(versions.values()))
    group, ids = {}, first.ids
    for label, version in versions.items():
        if len(shared := np.intersect1d(ids, first.shared_with(version), assume_unique=True)):
            group[label], ids = version, shared
    return group, ids


def _scored(
    title: str,
    name: str,
    studies: Mapping[str, Study],
    group: Mapping[str, StudyData],
    ids: Array,
    notes: list[str],
) -> CommonScores:
    rows = {label: version.rows(ids) for label, version in group.items()}
    first = next(iter(group))
    errors = group[first].match.error[rows[first]] * group[first].scale
    withheld = reduce(np.logical_and, (group[label].match.withheld[rows[label]] for label in group))
    doubtful = reduce(np.logical_or, (group[label].match.set_aside[rows[label]] for label in group))
    scores = CommonScores(title, {}, {}, {}, list(notes))
    if any(len(version.ids) > len(ids) for version in group.values()):
        scores.notes.append(f"{title} is scored on the {len(ids):,} data that the studies share.")
    for label, version in group.items():
        own, error = version.match.only(rows[label]), errors / version.scale
        if not np.allclose(own.error, error, rtol=SAME, atol=0):
            scores.notes.append(f"{label}: other errors in {name}; it is scored with those of {first}.")
        if unseen := int((own.withheld & ~withheld).sum()):
            scores.notes.append(f"{label}: withheld {unseen:,} data in {name} that count in its mismatch.")
        for iteration in range(studies[label].iterations):
            match = replace(studies[label].data_set(name, iteration).match.only(rows[label]), error=error)
            tested = match.only(withheld & ~doubtful)
            for history, score in (
                (scores.mismatch, match.only(~withheld).mismatch),
                (scores.withheld, tested.mismatch),
                (scores.log_score, tested.log_score),
            ):
                if score is not None:
                    history.setdefault(label, []).append(score)
    return scores
