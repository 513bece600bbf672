"""The settings of the `seismic` reader, and which of them go together."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from seismatch.api import (
    InputFile,
    ObservationReader,
    PredictedQuantity,
    SeismicModel,
    Settings,
    StatedQuantity,
    Time,
    TraceModel,
    format_time,
)
from seismatch_adapters.observations.errors import StatedError
from seismatch_adapters.observations.segy_headers import SegyHeaders
from seismatch_adapters.observations.table_cells import DecimalMark
from seismatch_adapters.observations.windows import Tie, Window

MAX_SURVEYS = 200
LEAST_SHIFT = 0.25  # In ms. No survey is sampled more finely.


class SurveyFile(Settings):
    date: Time
    """When the survey was shot."""
    base: Time | None = None
    """If given, the values are the difference between the two dates."""
    file: InputFile | None = None
    """A grid property, a SEG-Y cube, a map, or a CSV table of points. A twin needs none."""
    base_file: InputFile | None = None
    """With a `window`: the base survey's cube, if `file` is the monitor's and not their difference."""
    property: str | None = None
    """The name to read in a file that holds several properties."""
    ert_observation: str | None = None
    """The name of a SEISMIC_OBSERVATION. `file` is then ERT's observation file."""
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
        if self.base_file and self.base is None:
            raise ValueError("a `base_file` needs the date of the `base`")
        return self


class SeismicSettings(ObservationReader):
    attribute: str = "impedance"
    """An output of the rock physics (`impedance`, `vp`, `vs`, `density`, `shear_impedance`, `vp_vs`), a state
    such as `pressure`, or what the seismic model predicts, such as `time_shift` or `amplitude`."""
    unit: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """Of values and errors, such as `m/s*g/cc`, `ms`, or `%` for a relative change. Twins default to SI."""
    surveys: list[SurveyFile] = Field(min_length=1, max_length=MAX_SURVEYS)
    """One entry a survey."""
    sign: Literal["monitor_minus_base", "base_minus_monitor"] | None = None
    """What the files of differences hold. There is no default, since both conventions are common."""
    polarity: Literal["increase_is_peak", "increase_is_trough"] | None = None
    """How amplitudes show an increase in impedance with depth. There is no default for files."""
    scale: PositiveFloat | Literal["unknown"] | None = None
    """The data's value where the prediction is 1 in SI units. An `unknown` one is estimated in the study,
    and is the default for amplitudes and for relative impedance with no `unit`."""
    error: StatedError | None = None
    """One standard deviation: a number, or `{relative: 0.05, floor: 1000}`. The reduction can estimate it."""
    map_layers: tuple[PositiveInt, PositiveInt] | None = None
    """The data are maps of the thickness-weighted mean from this first to this last layer, counted from 1."""
    window: Window | None = None
    """The part of each trace that the data come from, for amplitudes and relative impedance."""
    tie: Tie | None = None
    """What places the model in a cube in time."""
    time_shifts: Literal["kept", "removed"] | None = None
    """For a window: `removed` if the monitors were aligned with the earliest survey. By default they are
    `kept` in time, and `removed` in depth."""
    mask: InputFile | None = None
    """A file like a survey's. Only points where it is 1 are used."""
    vertical_resolution: NonNegativeFloat = 0.0
    """Predictions are smoothed by a Gaussian this wide at half its height, in the model's unit of length."""
    lateral_resolution: NonNegativeFloat = 0.0
    """The same along each layer."""
    surroundings: Literal["alike", "unchanged"] = "unchanged"
    """What vertical smoothing assumes of changes outside the active cells: none, or like those inside."""
    depth_unit: Literal["m", "ft"] | None = None
    """The vertical axis of cubes and windows in depth. SEG-Y headers do not tell depth from time."""
    time_unit: Literal["ms"] | None = None
    """In its place, for cubes and windows in two-way time. A `tie` implies it."""
    map_unit: Literal["m", "ft"] | None = None
    """Of x and y in maps and cubes. By default, that of the grid's map coordinates, a deck's MAPUNITS."""
    segy: SegyHeaders = SegyHeaders()
    """Header bytes and values, for SEG-Y files that depart from the standard."""
    zero_traces: Literal["masked", "data"] = "masked"
    """A cube's traces that hold only zeros. Programs pad a survey's outline with them."""
    decimal: DecimalMark | None = None
    """The decimal mark in tables of points, where a number such as 1,234 leaves it open."""
    ignore_columns: list[str] = []
    """Headings of columns to pass over in tables of points."""
    check_horizons: bool = True
    """Refuse horizons that seem to be in depth where time is needed, or the reverse."""
    check_wavelet: bool = True
    """Refuse a wavelet file whose frequency is far from that of the cubes in time."""
    check_polarity: bool = True
    """Stop after the prior's runs if amplitudes, or data of unknown scale, run against its prediction."""

    @model_validator(mode="after")
    def _possible_surveys(self) -> Self:
        dates = [(survey.date, survey.base) for survey in self.surveys]
        if twice := [date for date, base in dates if dates.count((date, base)) > 1]:
            raise ValueError(f"the survey of {format_time(twice[0])} is listed twice")
        return self

    @model_validator(mode="after")
    def _possible_window(self) -> Self:
        window, in_time = self.window, bool(self.time_unit or self.tie)
        if in_time and self.depth_unit:
            raise ValueError(
                "the data are either in depth, with `depth_unit`, or in time, with `time_unit` or a `tie`"
            )
        if window is None:
            if in_time or self.time_shifts == "removed" or any(survey.base_file for survey in self.surveys):
                raise ValueError(
                    "`time_unit`, `tie`, `time_shifts` and `base_file` need a `window`, which only "
                    "traces have. Other data must be maps, or be in depth"
                )
            return self
        differences = [survey.base is not None for survey in self.surveys]
        if not in_time and not self.depth_unit:
            raise ValueError(
                "say what the window's horizons and shifts are in: give a `tie` for a cube in time, "
                "`time_unit: ms` for a map, or a `depth_unit`"
            )
        if in_time and any(0 < abs(edge.shift) < LEAST_SHIFT for edge in (window.top, window.base)):
            raise ValueError("the window's shifts seem to be in seconds: give them in ms")
        if self.map_layers or self.vertical_resolution:
            raise ValueError(
                "a `window` takes the place of `map_layers`, and the wavelet that of `vertical_resolution`"
            )
        if any(differences) and not window.is_linear and window.of is None:
            choices = f"`of: difference` for the {window.statistic} of the difference, or `of: each_survey`"
            raise ValueError(
                f"the window needs {choices} for the monitor's {window.statistic} less the base's"
            )
        if window.of == "difference" and not window.is_linear and not all(differences):
            raise ValueError("with `of: difference` in the window, each survey needs a `base`")
        if window.quiet_shift is not None and not all(differences):
            raise ValueError(
                "a quiet window shows the noise of differences only, so each survey needs a `base`"
            )
        if window.quiet_shift is not None and any(
            self.error or s.error or s.error_file for s in self.surveys
        ):
            raise ValueError("give either an error, or the window's `quiet_shift` to estimate it")
        return self

    def stated_quantity(self) -> StatedQuantity:
        return StatedQuantity(self.attribute, self.unit, self.map_layers)

    @property
    def built_model(self) -> SeismicModel | None:
        return self.seismic_model if isinstance(self.seismic_model, SeismicModel) else None

    @property
    def predicted(self) -> PredictedQuantity:
        return self.built_model.quantity() if self.built_model else PredictedQuantity()

    @property
    def measured(self) -> str:
        """The `attribute`, which the seismic model may give."""
        return self.predicted.attribute or self.attribute

    @property
    def is_aligned(self) -> bool:
        return self.time_shifts == "removed" if self.time_shifts else self.depth_unit is not None

    @property
    def is_trace(self) -> bool:
        return self.window is not None or isinstance(self.seismic_model, TraceModel)
