"""From a seismic data set's surveys to its columns of the misfit.

    surveys ─► independent blocks ─► decorrelation ─► reduction ─► / error

Every stage is linear, and is applied alike to the observed surveys and to each prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seismatch.api import Array, InputError, Locations, ObservedSurvey, Reduced, Reduction, Whitening
from seismatch.data.blocks import Block, make_blocks
from seismatch.data.sets import SeismicSet, label_of, mask_of
from seismatch.data.trace_noise import trace_correlation

PROBES = 64  # They place a coefficient within about a tenth of its extent.
LEAST_RESPONSE = 1e-6  # Of the largest. It keeps a division finite, and changes no whitened value.


@dataclass(frozen=True, eq=False)
class Decorrelation:
    """Takes a block's values x to u = W (x / scale) / response, whose errors are independent.

    `response` is W (1 / scale), so a constant stays that constant. Without it W would turn a constant into
    spikes along the survey's edge, and a reduction that keeps the smooth part would discard the level.
    """

    scale: Array | float = 1.0
    whitening: Whitening | None = None
    response: Array | float = 1.0

    @classmethod
    def keeping_constants(cls, scale: Array, whitening: Whitening) -> "Decorrelation":
        response = whitening.apply(1 / scale)
        least = LEAST_RESPONSE * np.abs(response).max()
        return cls(scale, whitening, np.where(np.abs(response) < least, least, response))

    def apply(self, values: Array) -> Array:
        values = values / self.scale
        return self.whitening.apply(values) / self.response if self.whitening else values

    def restore(self, values: Array) -> Array:
        return (self.whitening.restore(values * self.response) if self.whitening else values) * self.scale


@dataclass(frozen=True, eq=False)
class ReducedBlock:
    block: Block
    decorrelation: Decorrelation
    reduced: Reduced

    def coefficients(self, surveys: Sequence[Array]) -> Array:
        return self.reduced.apply(self.decorrelation.apply(self.block.of(surveys)))

    def restore(self, coefficients: Array) -> Array:
        """The values at the block's points that these coefficients stand for."""
        return self.decorrelation.restore(self.reduced.restore(coefficients))

    @property
    def noise(self) -> Array:
        """The standard deviation at the block's points."""
        return self.reduced.noise * np.abs(self.decorrelation.response) * self.decorrelation.scale

    def locations(self, points: Locations) -> Locations:
        """The centre and the spread of each coefficient's squared weights w², for any linear reduction.

        For random signs ε, the mean of (w · ε)(w · εx) is Σ w² x, and that of (w · εx)² is Σ w² x².
        """
        own, rng = points[self.block.mask], np.random.default_rng(0)
        reduced: Reduced = getattr(self.reduced, "after_whitening", self.reduced)
        origin = own.positions.mean(axis=0)
        factors = np.vstack([np.ones(len(own)), (own.positions - origin).T, own.extents.T])
        products, squares = np.zeros((2, len(factors), len(self.reduced.errors)))
        # Points in single cells have no lateral extent.
        used = np.flatnonzero(np.abs(factors).max(axis=1) > 1e-3)
        for _ in range(PROBES):
            signs = rng.choice([-1.0, 1.0], len(own))
            probed = np.array([reduced.apply(signs * factor) for factor in factors[used]])
            products[used] += probed * probed[0]
            squares[used] += probed**2
        total = np.maximum(squares[0], np.finfo(float).tiny)
        centres = products[1:4] / total
        variances = np.maximum(squares[1:4] / total - centres**2, 0) + squares[4:] / total
        return Locations.at(centres.T + origin, np.sqrt(variances).T)


class ReducedSurveys:
    def __init__(self, source: SeismicSet, reduction: Reduction) -> None:
        self.source, self.name, surveys = source, source.name, source.data.surveys
        self._reduction, self._trace_correlation = reduction, trace_correlation(source)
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
    def baseline(self) -> int | None:
        """The index of the first assimilated survey whose absolute values count, if there is one."""
        surveys, withheld = self.source.data.surveys, self.source.withheld
        absolute = [(s.time, i) for i, s in enumerate(surveys) if s.base is None and not withheld[i]]
        return min(absolute)[1] if absolute and not self.source.differences else None

    def levelled(self, predicted: Sequence[Array]) -> list[Array]:
        """The predictions less their static misfit, by which a set that is used as differences is scored.

        Taking out a mean changes the noise of what is left, so that is scaled back to each survey's error.
        It is NaN where a survey has no other to differ from.
        """
        surveys, withheld = self.source.data.surveys, np.array(self.source.withheld)[:, None]
        absolute = np.array([survey.base is None for survey in surveys])[:, None]
        precisions, used = np.nan_to_num(np.power(self.errors, -2.0)), absolute & ~withheld
        total, misfits = np.sum(precisions * used, axis=0), np.subtract(predicted, self.observed)
        shares = np.divide(precisions, total, out=np.full_like(precisions, np.nan), where=total > 0)
        misfits -= np.sum(shares * misfits * used, axis=0)
        variances = 1 + np.where(withheld, shares, -shares)
        scaled = misfits / np.sqrt(np.where(variances > 1e-9, variances, np.nan))
        return list(np.where(absolute, self.observed + scaled, predicted).astype(np.float32))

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
        whitening, noise = self.source.whitening(block.mask), block.noise[block.mask]
        if whitening is None and block.stated:
            return self._reduced(block, Decorrelation(), noise)
        if not block.stated:
            # A reduction that estimates the noise takes it to be the same at every point.
            estimated = self._reduced(block, Decorrelation(noise, whitening), None)
            if whitening is None:
                return estimated
            noise = estimated.noise
        assert whitening is not None
        decorrelation = Decorrelation.keeping_constants(noise, whitening)
        return self._reduced(block, decorrelation, 1 / np.abs(decorrelation.response))

    def _reduced(self, block: Block, decorrelation: Decorrelation, errors: Array | None) -> ReducedBlock:
        points = np.zeros_like(self.source.data.points)
        points[self.source.data.points] = block.mask
        values = decorrelation.apply(block.of(self.observed))
        survey = ObservedSurvey(points, values, errors, decorrelation.whitening is not None)
        if not survey.is_whitened:
            used = (
                s for s, out in zip(self.source.data.surveys, self.source.withheld, strict=True) if not out
            )
            quiet = [each.quiet[block.mask] for each in used if each.quiet is not None]
            survey = replace(survey, quiet=quiet, trace_correlation=self._trace_correlation)
        if (change := block.repeat) is not None and change.mask.any():
            # As a second shooting of the mean would differ from it.
            step = np.zeros(len(block.mask))
            step[change.mask] = np.sqrt(2) * change.of(self.observed) / change.noise[change.mask]
            repeat = values + decorrelation.apply(step[block.mask] * block.noise[block.mask])
            repeat[~change.mask[block.mask]] = np.nan
            survey = replace(survey, repeat=replace(survey, values=repeat))
        try:
            reduced = self._reduction.fit_survey(survey)
        except InputError as error:
            raise InputError(f"survey {block.label}: {error}") from error
        return ReducedBlock(block, decorrelation, reduced)

    def _errors(self, index: int) -> Array:
        survey, mask = self.source.data.surveys[index], self.masks[index]
        errors = np.full(len(mask), np.nan)
        alone = Block(label_of(survey), mask, {index: 1.0}, np.ones(len(mask)), stated=False)
        errors[mask] = self._fit(alone).noise if survey.errors is None else survey.errors[mask]
        return errors
