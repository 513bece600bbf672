"""Everything after the simulator: from a stored result to a member's predictions and misfit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from seismatch.api import Array, Arrays, InputError, Residual, Result, SimulationError
from seismatch.store.results import sample
from seismatch.study.attributes import cell_tables
from seismatch.study.data import Data
from seismatch.study.plan import Plan
from seismatch.study.randomness import stream
from seismatch.study.surveys import Surveys, observe

THETA = "(residual)"
SAMPLED_POINTS = 2000
LARGEST_MISFIT = 1e30


@dataclass(eq=False)
class Prediction:
    """In the units of the observed data."""

    series: dict[str, Array] = field(default_factory=dict)
    surveys: dict[str, list[Array]] = field(default_factory=dict)
    """With the correction."""
    corrections: dict[str, list[Array]] = field(default_factory=dict)
    samples: dict[str, dict[str, Array]] = field(default_factory=dict)
    """By attribute, the residual's inputs and its `correction` at a fixed sample of points, in SI units."""


class Forward:
    def __init__(self, plan: Plan, data: Data) -> None:
        self.plan, self.data = plan, data
        self.residual: Residual = plan.case.component("residual")
        with plan.case.blaming("reduction"):
            self.surveys = [Surveys(each, plan.case.component("reduction")) for each in data.seismic]
        self.attributes = sorted({each.data.attribute for each in data.seismic})
        self.fixed: dict[str, Arrays] = {}
        """By attribute, what the residual set up."""
        self._times = data.request.state_times
        points = len(self._times) * plan.cells
        self._sampled = np.sort(stream(0, "diagnostics").permutation(points)[:SAMPLED_POINTS])
        reads_observed = self.residual.reads_observed()
        self._observed = {
            name: {"observed": self._on_cells(name)} for name in self.attributes if reads_observed
        }

    def tables(self, result: Result, member: Arrays) -> dict[str, dict[str, Array]]:
        """The residual's inputs for each attribute."""
        if not self.attributes or self.plan.model.grid is None:
            return {}
        choice = self.plan.case.choices["rock_physics",]
        try:
            rock_physics = choice.build(self.plan.space.physical(member, choice.uncertain.values()))
        except InputError as error:
            reasons = "; ".join(f"{fault.setting} {fault.message}".strip() for fault in error.faults)
            raise SimulationError(f"rock physics: {reasons}; give the prior `min` and `max`") from error
        with self.plan.case.blaming("rock_physics"):
            tables = cell_tables(
                result, self.plan.model.grid, len(self._times), rock_physics, self.attributes
            )
        return {name: table | self._observed.get(name, {}) for name, table in tables.items()}

    def series(self, result: Result) -> dict[str, Array]:
        predicted = {each.name: np.empty(len(each.keys)) for each in self.data.series}
        for each in self.data.series:
            for key, rows in each.rows.items():
                predicted[each.name][rows] = sample(result.series[key], each.times[rows])
        return predicted

    def predict(self, result: Result, member: Arrays) -> tuple[Prediction, Array]:
        """Also the member's row of the misfit. `member` holds its parameter groups, θ included."""
        prediction = Prediction(self.series(result))
        misfit = [
            ((prediction.series[each.name] - each.values) / each.errors * each.emphasis)[~each.withheld]
            for each in self.data.series
        ]
        tables = self.tables(result, member)
        corrections = {
            name: self._correction(name, table, member, prediction) for name, table in tables.items()
        }
        for each in self.surveys:
            name, attribute = each.source.name, each.data.attribute
            predicted = self._observe(each, tables[attribute]["predicted"])
            if (correction := corrections[attribute]) is not None:
                added = self._observe(each, correction)
                predicted = [values + extra for values, extra in zip(predicted, added, strict=True)]
                prediction.corrections[name] = [values.astype(np.float32) for values in added]
            with self.plan.case.blaming("reduction"):
                misfit += each.misfit(predicted)
            prediction.surveys[name] = [values.astype(np.float32) for values in predicted]
        row = np.concatenate(misfit)
        if not (np.abs(row) < LARGEST_MISFIT).all():
            raise SimulationError("a response is NaN, or absurdly far from its datum")
        return prediction, row

    def _observe(self, surveys: Surveys, cell_values: Array) -> list[Array]:
        data = surveys.data
        return [observe(surveys.source, each, self._times, cell_values) / data.scale for each in data.surveys]

    def _correction(
        self, attribute: str, table: Mapping[str, Array], member: Arrays, prediction: Prediction
    ) -> Array | None:
        prefix = f"{THETA} {attribute}/"
        theta = {
            name.removeprefix(prefix): values for name, values in member.items() if name.startswith(prefix)
        }
        if not theta and not self.fixed.get(attribute):
            return None
        inputs = {name: values.ravel() for name, values in table.items()}
        with self.plan.case.blaming("residual"):
            correction = self.residual.correction(self.fixed.get(attribute, {}), theta, inputs)
            correction = np.reshape(correction, table["predicted"].shape)
        columns = {**inputs, "correction": correction.ravel()}
        prediction.samples[attribute] = {name: values[self._sampled] for name, values in columns.items()}
        return correction

    def _on_cells(self, attribute: str) -> Array:
        """The assimilated surveys spread back onto the cells: the absolute ones, or else the differences."""
        found = [
            (each, index, survey)
            for each in self.surveys
            for index, survey in enumerate(each.data.surveys)
            if each.data.attribute == attribute and not each.source.withheld[index]
        ]
        total, weight = np.zeros((2, len(self._times), self.plan.cells))
        for each, index, survey in [entry for entry in found if entry[2].base is None] or found:
            row, back = np.searchsorted(self._times, survey.time), each.data.operator.T
            total[row] += back @ each.observed[index] * each.data.scale
            weight[row] += back @ each.masks[index].astype(float)
        typical = total.sum() / weight.sum() if weight.any() else 0.0
        return np.divide(total, weight, out=np.full_like(total, typical), where=weight > 0)
