"""The keys of case.yaml, apart from the settings of its components."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from seismatch.api import InputFile, Settings

MAX_MEMBERS = 10_000


class TwinNoise(Settings):
    std: PositiveFloat | None = None
    """Of a seismic data set's noise, in its unit. By default, its stated error."""
    correlation: NonNegativeFloat = 0.0
    """The lateral range of seismic noise in cells: the correlation is exp(−(distance / range)²)."""


class Twin(Settings):
    data: list[str] = Field(min_length=1)
    """The data sets to synthesize. The others stay real."""
    truth: Literal["prior", "deck"] = "prior"
    """A draw from the prior, or the model as it stands."""
    values: dict[str, Annotated[float | str, Field(union_mode="left_to_right")]] = {}
    """True values of scalars, in place of the drawn ones or the deck's."""
    simulator: Any = None
    """The simulator that makes the data. By default, the study's."""
    rock_physics: Any = None
    """The rock physics that makes the data. Required where the data are elastic attributes."""
    noise: dict[str, TwinNoise] = {}
    """By seismic data set."""


class CaseFile(Settings):
    seed: int = Field(0, ge=0)
    """Every random number derives from it."""
    ensemble_size: int = Field(100, ge=2, le=MAX_MEMBERS)
    """The number of members."""
    minimum_share: float = Field(0.5, gt=0, le=1)
    """The study stops, resumable, when less than this share of the members is left."""
    conflicting_data: Literal["keep", "set_aside"] = "keep"
    """What to do with well data that the prior ensemble does not come near. Both list them."""
    plugins: list[InputFile] = []
    """Python files that register components."""
    simulator: Any
    """The forward model."""
    parameters: dict[str, Any] = Field(min_length=1)
    """A prior for each name."""
    observations: dict[str, Any] = Field(min_length=1)
    """A reader for each data set."""
    rock_physics: Any = None
    """From cell states to elastic attributes. A setting may be `<NAME>`, a scalar parameter."""
    residual: Any = None
    """Learns the model error in seismic data. Well data are never corrected."""
    reduction: Any = None
    """Reduces seismic data."""
    updater: Any = None
    """The smoother."""
    localization: Any = None
    """Limits which data act on which parameters. Fields get one by default, if the updater needs it."""
    executor: Any = None
    """Where runs start."""
    twin: Twin | None = None
    """Makes synthetic data from a known truth."""
    variants: dict[str, dict[str, Any] | None] = {}
    """Named sets of overrides, with dotted keys as for `--set`. `seismatch compare` runs them."""
    variant: str | None = None
    """The variant to apply."""
