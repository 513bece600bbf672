"""Surveys, combined point by point into blocks whose noise is independent.

Absolute surveys become their mean and each one's change from the earlier ones. Nothing is lost, and the
4D signal stands alone, where wavelets and localization can see it. Differences that share a base are
freed of the noise that they share.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seismatch.api import Array, InputError
from seismatch.data.sets import SeismicSet, label_of, times_of


@dataclass(frozen=True, eq=False)
class Block:
    label: str
    mask: Array
    weights: dict[int, Array | float]
    """By survey, its weight at each point. It is 0 where that survey is masked."""
    noise: Array
    """Per point: the standard deviation, or, if the surveys state none, its ratio to a survey's."""
    stated: bool
    repeat: "Block | None" = None
    """For the mean, a change, which shows the noise without the geology."""
    is_change: bool = False
    """Whether the static part of the surveys cancels in it."""

    def of(self, surveys: Sequence[Array]) -> Array:
        """From (points, ...) per survey to (unmasked points, ...)."""
        total = sum((surveys[index].T * weight).T for index, weight in self.weights.items())
        return np.asarray(total)[self.mask]


def make_blocks(source: SeismicSet, masks: Sequence[Array]) -> list[Block]:
    surveys = source.data.surveys
    used = sorted((i for i, out in enumerate(source.withheld) if not out), key=lambda i: times_of(surveys[i]))
    if len({surveys[index].errors is None for index in used}) > 1:
        raise InputError("state an error for every survey, or for none", setting="surveys")
    singles = {
        index: Block(
            label_of(survey),
            masks[index],
            {index: masks[index].astype(float)},
            np.where(masks[index], 1.0 if survey.errors is None else survey.errors, np.inf),
            survey.errors is not None,
            is_change=survey.base is not None,
        )
        for index, survey in enumerate(surveys)
    }
    absolute = [index for index in used if surveys[index].base is None]
    differences = [index for index in used if surveys[index].base is not None]
    blocks = list(_changes_and_mean([singles[index] for index in absolute]))
    blocks = blocks[:-1] if source.differences else blocks
    dates = [times_of(surveys[index]) for index in differences]
    blocks += _independent([singles[index] for index in differences], dates)
    return [block for block in blocks if block.mask.any()]


def _combined(blocks: Sequence[Block], factors: Sequence[Array | float]) -> dict[int, Array | float]:
    weights: dict[int, Array | float] = {}
    for block, factor in zip(blocks, factors, strict=True):
        for index, weight in block.weights.items():
            weights[index] = weights.get(index, 0.0) + factor * weight
    return weights


def _changes_and_mean(absolute: Sequence[Block]) -> Iterator[Block]:
    if not absolute:
        return
    mean = absolute[0]
    for count, new in enumerate(absolute[1:], 1):
        label = f"{new.label} − {mean.label if count == 1 else 'mean of the earlier'}"
        weights, noise = _combined([new, mean], [1.0, -1.0]), np.hypot(new.noise, mean.noise)
        yield (change := Block(label, new.mask & mean.mask, weights, noise, new.stated, is_change=True))
        mask, precision = new.mask | mean.mask, new.noise**-2 + mean.noise**-2
        variance = 1 / np.where(mask, precision, 1.0)
        weights = _combined([new, mean], [variance / new.noise**2, variance / mean.noise**2])
        noise = np.where(mask, np.sqrt(variance), np.inf)
        mean = Block(f"mean of {count + 1} surveys", mask, weights, noise, new.stated, change)
    yield mean


def _independent(differences: Sequence[Block], dates: Sequence[Sequence[np.datetime64]]) -> list[Block]:
    """Each difference, less what the earlier ones tell of its noise. Both dates add equally to that noise."""
    if len(differences) < 2:
        return list(differences)
    every = sorted({date for pair in dates for date in pair})
    incidence = np.array(
        [[int(date == monitor) - int(date == base) for date in every] for monitor, base in dates]
    )
    if np.linalg.matrix_rank(incidence) < len(dates):
        raise InputError("one survey difference follows from the others; leave it out", setting="surveys")
    masks = np.transpose([block.mask for block in differences])
    noise = np.where(masks, np.transpose([block.noise for block in differences]), 1.0)
    both = masks[:, :, None] & masks[:, None, :]
    lower = np.linalg.cholesky(np.where(both, incidence @ incidence.T / 2, np.eye(len(dates))))
    left = noise * np.diagonal(lower, axis1=1, axis2=2)
    mixing = np.linalg.inv(lower) * left[:, :, None] / noise[:, None, :]
    return [
        Block(
            block.label + ", less what the earlier share" * bool(np.any(mixing[:, k, :k])),
            block.mask,
            _combined(differences[: k + 1], list(mixing[:, k, : k + 1].T)),
            left[:, k],
            block.stated,
            is_change=True,
        )
        for k, block in enumerate(differences)
    ]
