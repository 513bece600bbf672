"""From a seismic data set's surveys to reduced data for the update.

    surveys ─► independent blocks ─► reduction ─► / error

Every stage is linear, and is applied alike to the observed surveys and to each prediction.
"""

from collections.abc import Sequence

import numpy as np

from seismatch.api import Array, InputError, Reduced, Reduction, Survey
from seismatch.study.blocks import Block, make_blocks
from seismatch.study.data import SeismicSet, label_of, mask_of, times_of


class Surveys:
    def __init__(self, source: SeismicSet, reduction: Reduction) -> None:
        self.source, self.data, self._reduction = source, source.data, reduction
        self.masks = [mask_of(survey, self.data) for survey in self.data.surveys]
        pairs = zip(self.data.surveys, self.masks, strict=True)
        self.observed = [np.where(mask, np.asarray(survey.values), 0.0) for survey, mask in pairs]
        """0 where masked."""
        self.blocks = make_blocks(source, self.masks)
        self.reduced = [self._fit(block) for block in self.blocks]
        self._targets = self._reduce(self.observed)
        self.errors = [self._errors(index) for index in range(len(self.observed))]

    def misfit(self, predicted: Sequence[Array]) -> list[Array]:
        return [
            (values - target) / fit.errors * self.source.emphasis
            for fit, values, target in zip(self.reduced, self._reduce(predicted), self._targets, strict=True)
        ]

    def noise(self) -> list[Array]:
        """Per block, the standard deviation at its points."""
        return [fit.noise * _evening(block) for block, fit in zip(self.blocks, self.reduced, strict=True)]

    def kept(self) -> list[Array]:
        """Per block, what its reduction keeps of the observed values, NaN where masked."""
        maps = [np.full(len(block.mask), np.nan) for block in self.blocks]
        for kept, block, fit, target in zip(maps, self.blocks, self.reduced, self._targets, strict=True):
            kept[block.mask] = fit.restore(target) * _evening(block)
        return maps

    def _reduce(self, surveys: Sequence[Array]) -> list[Array]:
        pairs = zip(self.blocks, self.reduced, strict=True)
        return [fit.apply(block.of(surveys) / _evening(block)) for block, fit in pairs]

    def _fit(self, block: Block) -> Reduced:
        points = np.zeros_like(self.data.points)
        points[self.data.points] = block.mask
        values, noise = block.of(self.observed) / _evening(block), block.noise[block.mask]
        errors = noise if block.stated else None
        try:
            if (change := block.repeat) is None or not change.mask.any():
                return self._reduction.fit(points, values, errors)
            # As a second shooting of the mean would differ from it.
            step = np.full(len(block.mask), np.nan)
            step[change.mask] = np.sqrt(2) * change.of(self.observed) / change.noise[change.mask]
            repeat = values + step[block.mask] * noise / _evening(block)
            return self._reduction.fit_repeated(points, values, errors, repeat, errors)
        except InputError as error:
            raise InputError(f"survey {block.label}: {error}") from error

    def _errors(self, index: int) -> Array:
        """For scoring: as stated, or else as the reduction estimates them."""
        survey, mask = self.data.surveys[index], self.masks[index]
        errors = np.full(len(mask), np.nan)
        alone = Block(label_of(survey), mask, {index: 1.0}, np.ones(len(mask)), stated=False)
        errors[mask] = self._fit(alone).noise if survey.errors is None else survey.errors[mask]
        return errors


def _evening(block: Block) -> Array | float:
    """A reduction that estimates the noise takes it to be the same at every point."""
    return 1.0 if block.stated else block.noise[block.mask]


def observe(source: SeismicSet, survey: Survey, state_times: Array, cell_values: Array) -> Array:
    """From (times, cells, ...) to (points, ...), both in SI units."""
    rows = np.searchsorted(state_times, times_of(survey))
    values = cell_values[rows[0]] if len(rows) == 1 else cell_values[rows[0]] - cell_values[rows[1]]
    return (source.data.operator @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
