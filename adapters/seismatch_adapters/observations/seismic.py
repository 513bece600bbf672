"""Seismic surveys: values in cells, or maps over layers."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from seismatch.api import (
    Array,
    Fault,
    Grid,
    InputError,
    InputFile,
    Model,
    ObservationReader,
    SeismicData,
    Settings,
    Survey,
    Time,
    format_time,
)
from seismatch_adapters.observations import operators
from seismatch_adapters.observations.cubes import BlankZeros
from seismatch_adapters.observations.errors import StatedError, zero_error
from seismatch_adapters.observations.maps import MAP_FORMATS
from seismatch_adapters.observations.segy_headers import SegyHeaders
from seismatch_adapters.observations.survey_points import SurveyPoints
from seismatch_adapters.observations.units import QUANTITIES

MAX_SURVEYS = 200


class SurveyFile(Settings):
    date: Time
    """When the survey was shot."""
    base: Time | None = None
    """If given, the values are the difference between the two dates."""
    file: InputFile | None = None
    """A GRDECL, ROFF, npy or npz property, a SEG-Y cube, or an Irap or ZMAP map. A twin needs none."""
    property: str | None = None
    """The name to read in a file that holds several properties."""
    error: StatedError | None = None
    """This survey's error, in place of the data set's."""
    error_file: InputFile | None = None
    """One standard deviation per point, in a file like `file`."""
    segy: SegyHeaders | None = None
    """How to read this survey's SEG-Y files, in place of the data set's setting."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.base is not None and self.base >= self.date:
            raise ValueError("the base must be earlier than the survey's date")
        if self.error and self.error_file:
            raise ValueError("give either error or error_file")
        return self


class Seismic(ObservationReader):
    """Surveys of one attribute, in each cell or as maps, absolute or as differences from a base survey."""

    attribute: str = "impedance"
    """An output of the rock physics (`impedance`, `vp`, `vs`, `density`) or a state, such as `pressure`."""
    unit: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """Of values and errors, such as `kg/m2/s`, `m/s*g/cc` or `ft/s*g/cc`. Only twins default to SI."""
    surveys: list[SurveyFile] = Field(min_length=1, max_length=MAX_SURVEYS)
    """One entry a survey."""
    sign: Literal["monitor_minus_base", "base_minus_monitor"] | None = None
    """What the files of differences hold. There is no default, since both conventions are common."""
    error: StatedError | None = None
    """One standard deviation: a number, or `{relative: 0.05, floor: 1000}`. Wavelets can estimate it."""
    map_layers: tuple[PositiveInt, PositiveInt] | None = None
    """The data are maps of the thickness-weighted mean from this first to this last layer, counted from 1."""
    mask: InputFile | None = None
    """A file like a survey's. Only points where it is 1 are used."""
    vertical_resolution: NonNegativeFloat = 0.0
    """Predictions are smoothed by a Gaussian this wide at half its height, in the model's unit of length."""
    lateral_resolution: NonNegativeFloat = 0.0
    """The same along each layer."""
    surroundings: Literal["alike", "unchanged"] = "unchanged"
    """What vertical smoothing assumes of changes outside the active cells: none, or like those inside."""
    depth_unit: Literal["m", "ft"] | None = None
    """The vertical axis of SEG-Y files. They need it, since their headers do not tell depth from time."""
    map_unit: Literal["m", "ft"] | None = None
    """Of x and y in maps and cubes. By default, that of the grid's map coordinates, a deck's MAPUNITS."""
    segy: SegyHeaders = SegyHeaders()
    """Header bytes and values, for SEG-Y files that depart from the standard."""
    zero_traces: Literal["masked", "data"] = "masked"
    """A cube's traces that hold only zeros. Programs pad a survey's outline with them."""

    @model_validator(mode="after")
    def _possible_surveys(self) -> Self:
        dates = [(survey.date, survey.base) for survey in self.surveys]
        if twice := [date for date, base in dates if dates.count((date, base)) > 1]:
            raise ValueError(f"the survey of {format_time(twice[0])} is listed twice")
        return self

    def read(self, model: Model, synthetic: bool) -> SeismicData:
        if model.grid is None:
            raise InputError("seismic data need a grid, and the simulator declares none")
        unit, scale = self._unit(synthetic)
        where = self._points(model.grid)
        kept = self._kept(where)
        surveys, faults, set_aside = [], [], list[Fault]()
        for index, entry in enumerate(self.surveys):
            try:
                values = None if synthetic else self._values(index, where, kept, scale)
                errors = self._errors(index, where, kept, values)
                if values is not None:
                    set_aside += self._review(entry, values, errors, scale)
            except InputError as error:
                faults += error.faults
                continue
            base = None if entry.base is None else np.datetime64(entry.base, "s")
            surveys.append(Survey(np.datetime64(entry.date, "s"), values, errors, base))
        if faults:
            raise InputError(dict.fromkeys(faults))
        points = where.points.copy()
        points[where.points] = kept

        def errors_for(index: int, values: Array) -> Any:
            return self._errors(index, where, kept, values.copy())

        relative = any((stated := entry.error or self.error) and stated.relative for entry in self.surveys)
        static = any(entry.base is None for entry in self.surveys)
        unchanged = self.surroundings == "unchanged" and self.vertical_resolution > 0
        mixed = unchanged and static and len(surveys) > 1
        operator = self._operator(where, kept, zero_outside=unchanged and not static)
        return SeismicData(
            self.attribute,
            points,
            operator,
            surveys,
            unit,
            scale,
            set_aside,
            errors_for if relative else None,
            change_operator=self._operator(where, kept, zero_outside=True) if mixed else None,
        )

    def _unit(self, synthetic: bool) -> tuple[str, float]:
        if (quantity := QUANTITIES.get(self.attribute)) is None:
            return self.unit or "", 1.0
        if self.unit is None and (synthetic or quantity.high == 1):
            return next(iter(quantity.units)), 1.0
        if self.unit is None or (scale := quantity.scale(self.unit)) is None:
            problem = "needs its `unit`" if self.unit is None else f"has no unit {self.unit}"
            raise InputError(
                f"{self.attribute} {problem}. Use one of {', '.join(quantity.units)}", setting="unit"
            )
        return self.unit, scale

    def _points(self, grid: Grid) -> SurveyPoints:
        stated = (self.map_layers is not None, self.attribute, self.map_unit, self.depth_unit)
        if self.map_layers is None:
            return SurveyPoints(
                grid, grid.active, operators.selection(np.arange(grid.size), grid.size), *stated
            )
        first, last = self.map_layers
        if not first <= last <= grid.shape[2] or not grid.active[first - 1 : last].any():
            message = (
                f"layers {first} to {last} must hold active cells, within the grid's {grid.shape[2]} layers"
            )
            raise InputError(message, setting="map_layers")
        points, means = operators.column_means(grid, first, last)
        return SurveyPoints(grid, points, means, *stated)

    def _operator(self, where: SurveyPoints, kept: Array, zero_outside: bool) -> Any:
        grid, operator = where.grid, where.gather
        if self.vertical_resolution:
            metres = self.vertical_resolution * grid.metres_per_unit
            operator = operator @ operators.vertical_smoothing(grid, metres, zero_outside)
        rows = operators.selection(np.flatnonzero(kept), len(kept))
        if self.lateral_resolution:
            positions, layers = where.gather @ grid.centres, np.nonzero(where.points)[0]
            rows = rows @ operators.lateral_smoothing(
                positions, layers, self.lateral_resolution * grid.metres_per_unit
            )
            return operators.chained(rows, operator)
        return rows @ operator

    def _at_points(
        self,
        path: Path,
        where: SurveyPoints,
        entry: SurveyFile,
        name: str | None = None,
        blank: BlankZeros = "none",
    ) -> Array:
        if path.suffix.lower() in MAP_FORMATS and not where.is_map:
            raise InputError("this is a map: say which layers it stands for with `map_layers`", str(path))
        return where.read(path, entry.segy or self.segy, name, blank)

    def _kept(self, where: SurveyPoints) -> Array:
        if self.mask is None:
            return np.ones(where.gather.shape[0], bool)
        values = where.read(self.mask, self.segy)
        if (np.abs(values - 0.5) > 0.75).any() or not (kept := values > 0.5).any():
            raise InputError(
                "a mask holds 1 at the points to use, and 0 or nothing elsewhere", str(self.mask)
            )
        return kept

    def _values(self, index: int, where: SurveyPoints, kept: Array, scale: float) -> Array:
        entry, quantity = self.surveys[index], QUANTITIES.get(self.attribute)
        if entry.file is None:
            message = "this survey has no file: name one, or list this data set under twin.data"
            raise InputError(message, setting=f"surveys.{index}")
        if entry.base is not None and self.sign is None:
            message = (
                "say what the differences hold: `sign: monitor_minus_base` or `sign: base_minus_monitor`"
            )
            raise InputError(message, setting="sign")
        # Programs write 0 where they have no value, and no rock has an impedance of 0.
        blank: BlankZeros = "traces" if self.zero_traces == "masked" else "none"
        if quantity is not None and quantity.low > 0 and entry.base is None:
            blank = "samples"
        values = self._at_points(entry.file, where, entry, entry.property, blank)[kept]
        if not len(known := values[np.isfinite(values)]):
            raise InputError("this file has no defined value at any point that is used", str(entry.file))
        if quantity and not quantity.plausible(known * scale, entry.base is not None):
            fitting = (
                u for u, s in quantity.units.items() if quantity.plausible(known * s, entry.base is not None)
            )
            what = f"a change in {self.attribute}" if entry.base else f"a reservoir's {self.attribute}"
            found = f"values from {known.min():.4g} to {known.max():.4g} {self.unit or ''}".strip()
            hint = f"They would fit the unit {fit}. " if (fit := next(fitting, None)) else ""
            advice = "Check `unit`, and that differences, and only they, have a `base`"
            raise InputError(f"{found} cannot be {what}. {hint}{advice}", str(entry.file))
        return -values if entry.base is not None and self.sign == "base_minus_monitor" else values

    def _errors(self, index: int, where: SurveyPoints, kept: Array, values: Array | None) -> Array | None:
        """Also masks the values whose error is undefined."""
        entry = self.surveys[index]
        if entry.error_file is not None:
            errors = self._at_points(entry.error_file, where, entry)[kept]
            if values is not None:
                values[np.isnan(errors)] = np.nan
            used = np.ones(len(errors), bool) if values is None else np.isfinite(values)
            if not used.any() or not (errors[used] > 0).all():
                raise InputError("errors must be above 0 at each point that is used", str(entry.error_file))
            return np.where(used, errors, np.median(errors[used]))
        if (stated := entry.error or self.error) is None:
            return None
        errors = stated.of(np.full(kept.sum(), np.nan) if values is None else values)
        if zeros := np.count_nonzero(errors == 0):
            what = f"at {zeros:,} points, the survey of {format_time(entry.date)}"
            raise InputError(zero_error(what), setting="error")
        return errors

    def _review(self, entry: SurveyFile, values: Array, errors: Array | None, scale: float) -> list[Fault]:
        """Refuses errors in another unit than the values, and lists the points that have no value."""
        known, quantity = np.isfinite(values), QUANTITIES.get(self.attribute)
        if errors is not None and quantity and quantity.elastic:
            typical = float(np.median(errors[known]))
            if not quantity.low / 2500 <= typical * scale <= quantity.high:
                message = f"an error of {typical:.4g} {self.unit} is not credible for {self.attribute}"
                raise InputError(f"{message}. Errors are in the unit of the values", setting="error")
        if known.all():
            return []
        message = f"{np.count_nonzero(~known):,} of {len(values):,} points are undefined or not covered"
        return [Fault(message, str(entry.file))]
