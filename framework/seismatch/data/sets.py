"""The observed data of a study, in a fixed order, with what is withheld marked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from seismatch.api import (
    Array,
    Arrays,
    DataPoints,
    ErrorCorrelation,
    Grid,
    Locations,
    Request,
    SeismicData,
    Survey,
    TraceModel,
    Whitening,
    format_time,
)

NO_TIMES = np.array([], "datetime64[s]")


@dataclass(frozen=True, eq=False)
class SeriesSet:
    """Well data, sorted by key and time. Each array has one value per datum."""

    name: str
    keys: Array
    times: Array
    values: Array
    errors: Array
    withheld: Array
    locations: Locations
    misfit_factor: float = 1.0
    """From the case's `weight` and `inflate`."""
    errors_for: Callable[[Sequence[str], Array], Array] | None = None
    correlation: ErrorCorrelation | None = None
    metres_per_unit: float = 1.0

    @cached_property
    def rows(self) -> dict[str, slice]:
        keys, starts, counts = np.unique(self.keys, return_index=True, return_counts=True)
        return {str(key): slice(start, start + n) for key, start, n in zip(keys, starts, counts, strict=True)}

    def whitening(self, chosen: Array) -> Whitening | None:
        """Of the data that this mask marks. None if their errors are independent."""
        if self.correlation is None or not chosen.any():
            return None
        positions = self.locations.positions[chosen]
        points = DataPoints(positions, self.keys[chosen], self.times[chosen], self.metres_per_unit)
        return self.correlation.whitening(points)

    @cached_property
    def _assimilated_whitening(self) -> Whitening | None:
        return self.whitening(~self.withheld)

    def misfit(self, predicted: Array) -> Array:
        """Whitened, and without the withheld data."""
        scaled = ((predicted - self.values) / self.errors * self.misfit_factor)[~self.withheld]
        return self._assimilated_whitening.apply(scaled) if self._assimilated_whitening else scaled


@dataclass(frozen=True, eq=False)
class SeismicSet:
    name: str
    data: SeismicData
    grid: Grid
    withheld: tuple[bool, ...]
    """One for each survey."""
    misfit_factor: float = 1.0
    differences: bool = False
    correlation: ErrorCorrelation | None = None
    _whitenings: dict[tuple[int, bytes], Whitening] = field(default_factory=dict)
    """They take seconds to make, so the copies that hold a twin's values share them."""

    @property
    def attributes(self) -> frozenset[str]:
        """The cell attributes that its predictions are made from."""
        return self.data.model.attributes() if self.data.model else frozenset({self.data.attribute})

    @property
    def is_direct(self) -> bool:
        """Whether its values are a known linear function of one cell attribute."""
        return self.data.model is None and not self.data.unknown_scale

    @cached_property
    def locations(self) -> Locations:
        """Of its points: the centre and the spread of the cells that the operator averages."""
        weights, origin = abs(self.data.operator), self.grid.centres.mean(axis=0)
        total = np.maximum(weights @ np.ones((self.grid.size, 1)), np.finfo(float).tiny)
        centres = self.grid.centres - origin
        squares = centres**2 + np.outer(self.grid.thickness**2 / 12, (0, 0, 1))
        mean = weights @ centres / total
        positions, extents = mean + origin, np.sqrt(np.maximum(weights @ squares / total - mean**2, 0))
        if self.data.sampling and (depths := self.data.sampling.depths) is not None:
            # A sample of a trace has its own depth, and still depends on the whole column.
            extents[:, 2], positions[:, 2] = np.hypot(extents[:, 2], depths - positions[:, 2]), depths
        return Locations.at(positions, extents)

    def whitening(self, chosen: Array) -> Whitening | None:
        """Of the points that this mask marks. None if their errors are independent."""
        if self.correlation is None:
            return None
        if (key := (id(self.correlation), chosen.tobytes())) not in self._whitenings:
            positions, ijk = self.locations.positions[chosen], np.argwhere(self.data.points)[chosen, ::-1]
            points = DataPoints(positions, metres_per_unit=self.grid.metres_per_unit, ijk=ijk)
            self._whitenings[key] = self.correlation.whitening(points)
        return self._whitenings[key]

    def at_points(self, survey: Survey, times: Array, cell_values: Array) -> Array:
        """The linear operator on one attribute: from (times, cells, ...) to (points, ...), in SI units."""
        rows = np.searchsorted(times, times_of(survey))
        values = cell_values[rows[0]] if len(rows) == 1 else cell_values[rows[0]] - cell_values[rows[1]]
        if survey.base is not None or self.data.change_operator is None:
            return _applied(self._operator_of(survey), values)
        earliest = min(each.time for each in self.data.surveys if each.base is None)
        first = cell_values[np.searchsorted(times, earliest)]
        return _applied(self.data.operator, first) + _applied(self.data.change_operator, values - first)

    def _operator_of(self, survey: Survey) -> Any:
        own = survey.base is not None and self.data.change_operator is not None
        return self.data.change_operator if own else self.data.operator

    @property
    def uncertainties(self) -> Mapping[str, float]:
        return self.data.model.uncertainties() if self.data.model else {}

    def predict(
        self,
        times: Array,
        attributes: Arrays,
        gain: float | None = 1.0,
        errors: Mapping[str, float] | None = None,
    ) -> list[Array]:
        """Each survey in the data's own unit, from attributes of shape (times, cells) in SI units.

        `gain` is a member's estimate of an unknown scale. None stands for 1, and leaves out what the data's
        noise adds to an RMS or an extreme. `errors` are its values of the seismic model's `uncertainties`.
        """
        data, model = self.data, self.data.model
        factor = data.polarity / data.scale * (1.0 if gain is None else gain)
        if model is None:
            return [factor * self.at_points(s, times, attributes[data.attribute]) for s in data.surveys]
        if errors:
            model = model.varied(errors)
        rocks = self._rocks(times, attributes)
        if not isinstance(model, TraceModel):
            pairs = ((rocks[s.time], None if s.base is None else rocks[s.base]) for s in data.surveys)
            on_cells = [model.predict(self.grid, monitor, base) for monitor, base in pairs]
        elif data.sampling:
            traces = {time: model.traces(self.grid, rock) for time, rock in rocks.items()}
            return data.sampling.predict(traces, factor, with_noise=gain is not None)
        else:
            # A base that several surveys share is computed once.
            alone = {time: model.predict(self.grid, rock, None) for time, rock in rocks.items()}
            on_cells = [alone[s.time] - (0 if s.base is None else alone[s.base]) for s in data.surveys]
        return [
            factor * (self._operator_of(s) @ each) for s, each in zip(data.surveys, on_cells, strict=True)
        ]

    def signed_samples(self, times: Array, attributes: Arrays) -> dict[int, Array]:
        """As `TraceSampling.signed_samples`, with the prediction in the data's polarity."""
        data = self.data
        if not data.sampling or not isinstance(model := data.model, TraceModel):
            return {}
        traces = {
            time: model.traces(self.grid, rock) for time, rock in self._rocks(times, attributes).items()
        }
        pairs = data.sampling.signed_samples(traces)
        return {index: pair * [[1], [data.polarity]] for index, pair in pairs.items()}

    def _rocks(self, times: Array, attributes: Arrays) -> dict[np.datetime64, Arrays]:
        return {
            time: {name: attributes[name][np.searchsorted(times, time)] for name in self.attributes}
            for survey in self.data.surveys
            for time in times_of(survey)
        }


@dataclass(eq=False)
class Data:
    series: list[SeriesSet] = field(default_factory=list)
    seismic: list[SeismicSet] = field(default_factory=list)
    set_aside: list[dict[str, str]] = field(default_factory=list)
    from_states: dict[str, tuple[int, float, float]] = field(default_factory=dict)

    @cached_property
    def request(self) -> Request:
        series: dict[str, Array] = {}
        for each in self.series:
            for key, rows in each.rows.items():
                series[key] = np.union1d(series.get(key, NO_TIMES), each.times[rows])
        times = [time for each in self.seismic for survey in each.data.surveys for time in times_of(survey)]
        return Request(series, np.unique(np.array(times, "datetime64[s]")), self.from_states)

    @property
    def attributes(self) -> list[str]:
        return sorted({name for each in self.seismic for name in each.attributes})

    def counts(self) -> dict[str, int]:
        counts = {each.name: len(each.keys) for each in self.series}
        for each in self.seismic:
            counts[each.name] = sum(int(mask_of(survey, each.data).sum()) for survey in each.data.surveys)
        return counts


def _applied(operator: Any, values: Array) -> Array:
    return (operator @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def times_of(survey: Survey) -> list[np.datetime64]:
    return [survey.time] if survey.base is None else [survey.time, survey.base]


def label_of(survey: Survey) -> str:
    return " − ".join(map(format_time, times_of(survey)))


def mask_of(survey: Survey, data: SeismicData) -> Array:
    mask = np.ones(data.operator.shape[0], bool)
    for values in (survey.values, survey.errors):
        mask &= True if values is None else np.isfinite(values)
    return mask
