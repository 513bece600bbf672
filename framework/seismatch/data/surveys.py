"""From a seismic data set's surveys to its columns of the misfit.

    surveys ─► independent blocks ─► whitening ─► reduction ─► / error

Every stage is linear, and is applied alike to the observed surveys and to each prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seismatch.api import Array, InputError, Locations, Reduced, Reduction, Whitening
from seismatch.data.blocks import Block, make_blocks
from seismatch.data.sets import SeismicSet, label_of, mask_of

PROBES = 16


@dataclass(frozen=True, eq=False)
class ReducedBlock:
    block: Block
    scale: Array | float
    """What the block's points are divided by first."""
    whitening: Whitening | None
    reduced: Reduced

    def coefficients(self, surveys: Sequence[Array]) -> Array:
        return self.reduced.apply(_whitened(self.block.of(surveys) / self.scale, self.whitening))

    def restore(self, coefficients: Array) -> Array:
        """The values at the block's points that these coefficients stand for."""
        values = self.reduced.restore(coefficients)
        return (self.whitening.restore(values) if self.whitening else values) * self.scale

    @property
    def noise(self) -> Array:
        """The standard deviation at the block's points."""
        return self.reduced.noise * self.scale

    def locations(self, points: Locations) -> Locations:
        """The centre and the spread of each coefficient's squared weights w², for any linear reduction.

        For random signs ε, the mean of (w · ε)(w · εx) is Σ w² x, and that of (w · εx)² is Σ w² x².
        """
        own, rng = points[self.block.mask], np.random.default_rng(0)
        origin = own.positions.mean(axis=0)
        factors = np.vstack([np.ones(len(own)), (own.positions - origin).T, own.extents.T])
        products, squares = np.zeros((2, len(factors), len(self.reduced.errors)))
        for _ in range(PROBES):
            signs = rng.choice([-1.0, 1.0], len(own))
            probed = np.array([self.reduced.apply(signs * factor) for factor in factors])
            products += probed * probed[0]
            squares += probed**2
        total = np.maximum(squares[0], np.finfo(float).tiny)
        centres = products[1:4] / total
        variances = np.maximum(squares[1:4] / total - centres**2, 0) + squares[4:] / total
        return Locations.at(centres.T + origin, np.sqrt(variances).T)


class ReducedSurveys:
    def __init__(self, source: SeismicSet, reduction: Reduction) -> None:
        self.source, self.name, surveys = source, source.name, source.data.surveys
        self._reduction = reduction if source.correlation is None else reduction.for_white_noise()
        self._whitenings: dict[bytes, Whitening | None] = {}
        self.masks = [mask_of(survey, source.data) for survey in surveys]
        pairs = zip(surveys, self.masks, strict=True)
        self.observed = [np.where(mask, np.asarray(survey.values), 0.0) for survey, mask in pairs]
        """0 where masked."""
        self.blocks = [self._fit(block) for block in make_blocks(source, self.masks)]
        self._targets = [each.coefficients(self.observed) for each in self.blocks]
        self.errors = [self._errors(index) for index in range(len(surveys))]
        """Of each survey's points, for scoring: as stated, or else as the reduction estimates them."""

    def misfit(self, predicted: Sequence[Array]) -> list[Array]:
        """Per block."""
        return [
            (each.coefficients(predicted) - target) / each.reduced.errors * self.source.misfit_factor
            for each, target in zip(self.blocks, self._targets, strict=True)
        ]

    @cached_property
    def locations(self) -> list[Locations]:
        """Per block, of its coefficients."""
        return [each.locations(self.source.locations) for each in self.blocks]

    def split(self) -> Array:
        """What the reduction keeps of the observed values, what it discards, and their noise.

        The shape is (3, blocks, points), with NaN where a block is masked.
        """
        parts = np.full((3, len(self.blocks), len(self.masks[0])), np.nan)
        for row, (each, target) in enumerate(zip(self.blocks, self._targets, strict=True)):
            kept = each.restore(target)
            parts[:, row, each.block.mask] = kept, each.block.of(self.observed) - kept, each.noise
        return parts

    def _fit(self, block: Block) -> ReducedBlock:
        points = np.zeros_like(self.source.data.points)
        points[self.source.data.points] = block.mask
        if (mask := block.mask.tobytes()) not in self._whitenings:
            self._whitenings[mask] = self.source.whitening(block.mask)
        whitening, noise = self._whitenings[mask], block.noise[block.mask]
        # A reduction that estimates the noise takes it to be the same at every point.
        scale = noise if whitening or not block.stated else 1.0
        values, errors = block.of(self.observed) / scale, noise / scale if block.stated else None
        try:
            if (change := block.repeat) is None or not change.mask.any():
                reduced = self._reduction.fit(points, _whitened(values, whitening), errors)
            else:
                # As a second shooting of the mean would differ from it.
                step = np.full(len(block.mask), np.nan)
                step[change.mask] = np.sqrt(2) * change.of(self.observed) / change.noise[change.mask]
                repeat = _whitened(values + step[block.mask] * noise / scale, whitening)
                reduced = self._reduction.fit_repeated(
                    points, _whitened(values, whitening), errors, repeat, errors
                )
        except InputError as error:
            raise InputError(f"survey {block.label}: {error}") from error
        return ReducedBlock(block, scale, whitening, reduced)

    def _errors(self, index: int) -> Array:
        survey, mask = self.source.data.surveys[index], self.masks[index]
        errors = np.full(len(mask), np.nan)
        alone = Block(label_of(survey), mask, {index: 1.0}, np.ones(len(mask)), stated=False)
        errors[mask] = self._fit(alone).noise if survey.errors is None else survey.errors[mask]
        return errors


def _whitened(values: Array, whitening: Whitening | None) -> Array:
    return whitening.apply(values) if whitening else values
