"""Measurement errors that the case states."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from seismatch.api import Array, Fault, InputError, ObservationReader, Settings


class ErrorModel(Settings):
    """One standard deviation. A bare number is an absolute error."""

    absolute: PositiveFloat | None = None
    """In the unit of the values."""
    relative: Annotated[float, Field(gt=0, le=1)] | None = None
    """A share of the value: 0.1 is 10 %."""
    floor: NonNegativeFloat = 0.0
    """The least that a relative error may be, in the unit of the values."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.absolute is None) == (self.relative is None) or (self.absolute and self.floor):
            raise ValueError("an error is either {absolute: A} or {relative: R, floor: F}")
        return self

    def of(self, values: Array | float) -> Array:
        """Where a twin has yet to make the value, a relative error is a stand-in."""
        if self.relative is None:
            return np.full(np.shape(values), self.absolute, float)
        errors = np.maximum(self.relative * np.abs(values), self.floor)
        return np.where(np.isnan(values), self.floor or 1.0, errors)


def _bare_number(value: Any) -> Any:
    return {"absolute": value} if isinstance(value, int | float | str) else value


StatedError = Annotated[ErrorModel, BeforeValidator(_bare_number, json_schema_input_type=float | ErrorModel)]


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name.casefold(), pattern.casefold())


def zero_error(what: str, cure: str = "give the error a `floor`") -> str:
    return f"{what} is 0, so its relative error is 0 too: {cure}"


class SeriesReader(ObservationReader):
    """A reader whose errors may come from the case."""

    error: StatedError | None = None
    """For data with no error of their own: a number, `{absolute: 5}` or `{relative: 0.1, floor: 50}`."""
    errors: dict[str, StatedError] = {}
    """The same by key or pattern, such as `WGPR:*`. The first that matches applies, and otherwise `error`."""

    def error_model(self, key: str) -> ErrorModel | None:
        found = (
            e for pattern, e in self.errors.items() if matches(key, pattern) or matches(key, f"{pattern}:*")
        )
        return next(found, self.error)

    def check_patterns(self, keys: Sequence[str]) -> None:
        for pattern in self.errors:
            if not any(matches(key, pattern) or matches(key, f"{pattern}:*") for key in set(keys)):
                raise InputError(f"{pattern} matches no key of this data set", setting="errors")

    def errors_for(self, keys: Sequence[str], values: Array) -> Array:
        errors, faults = np.empty(len(keys)), []
        names, groups = np.unique(np.asarray(keys, str), return_inverse=True)
        for group, key in enumerate(names.tolist()):
            rows = groups == group
            if (model := self.error_model(key)) is None:
                faults.append(Fault(f"{key} has no error: set `error`", setting="error"))
                continue
            errors[rows] = model.of(values[rows])
            if zeros := np.count_nonzero(errors[rows] == 0):
                what = f"on {zeros} of its {rows.sum()} dates, {key}"
                faults.append(Fault(zero_error(what), setting="error"))
        if faults:
            raise InputError(faults)
        return errors
