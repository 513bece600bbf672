"""Everything after the simulator: from a stored result to a member's predictions and misfit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from seismatch.api import (
    Array,
    Arrays,
    Grid,
    Locations,
    Residual,
    Result,
    RockPhysics,
    ScalablePrior,
    SimulationError,
)
from seismatch.data.randomness import stream
from seismatch.data.sets import SeriesSet
from seismatch.data.surveys import ReducedSurveys
from seismatch.forward.attributes import cell_tables
from seismatch.forward.theta import ResidualSetup, ThetaGroup
from seismatch.store.results import sample

SAMPLED_POINTS = 2000
LARGEST_MISFIT = 1e30


@dataclass(eq=False)
class Prediction:
    """One member's, in the units of the observed data."""

    series: dict[str, Array] = field(default_factory=dict)
    surveys: dict[str, list[Array]] = field(default_factory=dict)
    """With the correction."""
    levelled: dict[str, list[Array]] = field(default_factory=dict)
    """For the sets that are used as differences, `ReducedSurveys.levelled`."""
    corrections: dict[str, list[Array]] = field(default_factory=dict)
    samples: dict[str, dict[str, Array]] = field(default_factory=dict)
    """By attribute, the residual's inputs and its `correction` at a fixed sample of points, in SI units."""


@dataclass(frozen=True, eq=False)
class MisfitColumns:
    """What the columns of the misfit are. `seismatch.api.Problem` describes each part."""

    data_sets: list[slice]
    quantities: Array
    locations: Locations


@dataclass(frozen=True, eq=False)
class ForwardChain:
    series: Sequence[SeriesSet]
    surveys: Sequence[ReducedSurveys]
    times: Array
    """Those of the cell states."""
    grid: Grid | None
    rock_physics: Callable[[Arrays], RockPhysics]
    """Gives a member's own, since constants may be uncertain."""
    residual: Residual
    blaming: Callable[..., AbstractContextManager[None]]
    """Takes a component's keys in the case, and names that component in any error that it raises."""
    setup: ResidualSetup = field(default_factory=ResidualSetup)

    @cached_property
    def attributes(self) -> list[str]:
        return sorted({name for each in self.surveys for name in each.source.attributes})

    def tables(self, result: Result, member: Arrays) -> dict[str, dict[str, Array]]:
        """The residual's inputs for each attribute, all of shape (times, cells)."""
        if not self.attributes or self.grid is None:
            return {}
        with self.blaming("rock_physics"):
            tables = cell_tables(
                result, self.grid, len(self.times), self.rock_physics(member), self.attributes
            )
        return {name: table | self._observed.get(name, {}) for name, table in tables.items()}

    def predict(self, result: Result, member: Arrays) -> tuple[Prediction, Array]:
        """Also the member's row of the misfit. `member` holds its parameter groups, θ included."""
        tables = self.tables(result, member)
        corrections = self._corrections(tables, member)
        series = {each.name: predicted_series(each, result) for each in self.series}
        surveys = {each.name: self._surveyed(each, tables, corrections, member) for each in self.surveys}
        prediction = Prediction(series)
        for name, correction in corrections.items():
            columns = {**tables[name], "correction": correction}
            prediction.samples[name] = {
                key: values.flat[self._sampled] for key, values in columns.items() if key != "initial"
            }
        for each, predicted in zip(self.surveys, surveys.values(), strict=True):
            prediction.surveys[each.name] = [values.astype(np.float32) for values in predicted]
            if corrections.keys() & set(each.source.attributes):
                pairs = zip(predicted, self._surveyed(each, tables, {}, member), strict=True)
                prediction.corrections[each.name] = [(a - b).astype(np.float32) for a, b in pairs]
            if each.source.differences:
                prediction.levelled[each.name] = each.levelled(predicted)
        return prediction, self._row(series.values(), surveys.values())

    def misfit(self, result: Result, tables: Mapping[str, Arrays], member: Arrays) -> Array:
        """The row that `predict` gives, without the work of what is only reported."""
        corrections = self._corrections(tables, member)
        return self._row(
            (predicted_series(each, result) for each in self.series),
            [self._surveyed(each, tables, corrections, member) for each in self.surveys],
        )

    def scalable(self) -> dict[str, ScalablePrior]:
        """By the groups' keys."""
        found = {}
        for attribute, fixed in self.setup.fixed.items():
            keys = {group.name: group.key for group in self.setup.groups if group.attribute == attribute}
            with self.blaming("residual"):
                for name, prior in self.residual.scalable(fixed).items():
                    found[keys[name]] = replace(
                        prior, along_with={keys[n]: f for n, f in prior.along_with.items()}
                    )
        return found

    def columns(self) -> MisfitColumns:
        locations, quantities, sizes = [], list[Array](), []
        numbers: dict[tuple[str, object], int] = {}
        for series in self.series:
            vectors = [key[: key.find(":") + 1] for key in series.keys[~series.withheld].tolist()]
            locations.append(series.locations[~series.withheld])
            quantities.append(
                np.array([numbers.setdefault((series.name, v), len(numbers)) for v in vectors], int)
            )
            sizes.append(len(vectors))
        for surveys in self.surveys:
            for each, located in zip(surveys.blocks, surveys.locations, strict=True):
                locations.append(located)
                number = numbers.setdefault((surveys.name, each.block.is_change), len(numbers))
                quantities.append(np.full(len(located), number))
            sizes.append(sum(map(len, surveys.locations)))
        ends = np.cumsum(sizes).tolist()
        data_sets = [slice(end - size, end) for end, size in zip(ends, sizes, strict=True) if size]
        return MisfitColumns(data_sets, np.concatenate(quantities), Locations.joined(locations))

    def _corrections(self, tables: Mapping[str, Arrays], member: Arrays) -> dict[str, Array]:
        """On (times, cells), for the attributes that have one."""
        found = {}
        for attribute in filter(self.setup.corrects, tables):
            inputs = {name: values.ravel() for name, values in tables[attribute].items()}
            fixed, theta = self.setup.fixed.get(attribute, {}), self.setup.theta(attribute, member)
            with self.blaming("residual"):
                correction = self.residual.correction(fixed, theta, inputs)
                found[attribute] = np.reshape(correction, tables[attribute]["predicted"].shape)
        return found

    def _surveyed(
        self, surveys: ReducedSurveys, tables: Mapping[str, Arrays], corrections: Arrays, member: Arrays
    ) -> list[Array]:
        cells = {name: tables[name]["predicted"] for name in surveys.source.attributes}
        cells |= {name: cells[name] + corrections[name] for name in cells.keys() & corrections.keys()}
        with self.blaming("observations", surveys.name, "seismic_model"):
            own = _gain(surveys, member), _seismic_model_errors(surveys, member)
            return surveys.source.predict(self.times, cells, *own)

    def _row(self, series: Iterable[Array], surveys: Iterable[list[Array]]) -> Array:
        parts = [each.misfit(values) for each, values in zip(self.series, series, strict=True)]
        with self.blaming("reduction"):
            for reduced, predicted in zip(self.surveys, surveys, strict=True):
                parts += reduced.misfit(predicted)
        row = np.concatenate(parts)
        if not (np.abs(row) < LARGEST_MISFIT).all():
            raise SimulationError("a response is NaN, or absurdly far from its datum")
        return row

    @cached_property
    def _sampled(self) -> Array:
        points = len(self.times) * (self.grid.size if self.grid else 0)
        return np.sort(stream(0, "diagnostics").permutation(points)[:SAMPLED_POINTS])

    @cached_property
    def _observed(self) -> dict[str, dict[str, Array]]:
        if not self.residual.reads_observed():
            return {}
        return {name: {"observed": self._on_cells(name)} for name in self.attributes}

    def _on_cells(self, attribute: str) -> Array:
        """The assimilated surveys spread back onto the cells: the absolute ones, or else the differences."""
        found = [
            (each, index, survey)
            for each in linear_surveys(self.surveys, attribute)
            for index, survey in enumerate(each.source.data.surveys)
            if not each.source.withheld[index]
        ]
        total, weight = np.zeros((2, len(self.times), self.grid.size if self.grid else 0))
        for each, index, survey in [entry for entry in found if entry[2].base is None] or found:
            row, data = np.searchsorted(self.times, survey.time), each.source.data
            total[row] += data.operator.T @ each.observed[index] * data.scale
            weight[row] += data.operator.T @ each.masks[index].astype(float)
        typical = total.sum() / weight.sum() if weight.any() else 0.0
        return np.divide(total, weight, out=np.full_like(total, typical), where=weight > 0)


def linear_surveys(surveys: Sequence[ReducedSurveys], attribute: str) -> list[ReducedSurveys]:
    """Those that observe the attribute itself, through no seismic model and at a known scale."""
    return [each for each in surveys if each.source.is_direct and attribute in each.source.attributes]


def _seismic_model_errors(surveys: ReducedSurveys, member: Arrays) -> dict[str, float]:
    keys = {
        name: ThetaGroup.seismic_model_of(surveys.name, name).key for name in surveys.source.uncertainties
    }
    return {name: float(member[key][0]) for name, key in keys.items() if key in member}


def _gain(surveys: ReducedSurveys, member: Arrays) -> float:
    """An unknown scale is 0 until the prior has set it up, so that it marks no member as an outlier."""
    if not surveys.source.data.unknown_scale:
        return 1.0
    key = ThetaGroup.scale_of(surveys.name).key
    return float(np.exp(member[key][0])) if key in member else 0.0


def predicted_series(source: SeriesSet, result: Result) -> Array:
    predicted = np.empty(len(source.keys))
    for key, rows in source.rows.items():
        predicted[rows] = sample(result.series[key], source.times[rows])
    return predicted
