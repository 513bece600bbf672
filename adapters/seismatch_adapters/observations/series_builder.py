"""Collects well data row by row, with every fault on the way."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np

from seismatch.api import Array, Fault, InputError, SeriesData

MAX_DATA = 500_000
MAX_FAULTS = 1000


class Location(NamedTuple):
    """Where a datum lies, and the radius of its influence, in metres."""

    x: float = np.nan
    y: float = np.nan
    radius: float = np.nan
    depth: float = np.nan


NOWHERE = Location()


class Misplaced(ValueError):
    """A datum's position does not fit the grid."""


@dataclass
class SeriesBuilder:
    data: list[tuple[str, datetime | np.datetime64, float, float, str]] = field(default_factory=list)
    locations: list[Location] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    set_aside: list[Fault] = field(default_factory=list)
    drops_misplaced: bool = False

    def add(
        self,
        key: str,
        time: datetime | np.datetime64,
        value: float,
        error: float,
        place: str,
        location: Location = NOWHERE,
    ) -> None:
        if not 0 < error < np.inf:
            raise ValueError(f"the error of {key} is a standard deviation and must be above 0, not {error:g}")
        if len(self.data) >= MAX_DATA:
            raise InputError(f"a data set may have at most {MAX_DATA:,} well data", place)
        self.data.append((key, time, value, error, place))
        self.locations.append(location)

    @contextmanager
    def at(self, place: str, subject: str = "") -> Iterator[None]:
        """Turns a ValueError into a fault at that place, and goes on."""
        try:
            yield
        except ValueError as error:
            message = f"{subject}: {error}" if subject else str(error)
            if not isinstance(error, Misplaced):
                self.faults.append(Fault(message, place))
            elif self.drops_misplaced:
                self.set_aside.append(Fault(message, place))
            else:
                self.faults.append(
                    Fault(f"{message}. To go on without it, set `misplaced: set_aside`", place)
                )
            if len(self.faults) >= MAX_FAULTS:
                raise InputError(self.faults) from None

    def finish(
        self, place: str, errors_for: Callable[[Sequence[str], Array], Array] | None = None
    ) -> SeriesData:
        if self.faults or not self.data:
            raise InputError(self.faults or [Fault("no data are left to use", place), *self.set_aside])
        keys, times, values, errors, places = (list(column) for column in zip(*self.data, strict=True))
        x, y, radii, depths = np.array(self.locations).T
        located = not np.isnan(x).all()
        return SeriesData(
            keys,
            np.array(times, "datetime64[s]"),
            np.array(values),
            np.array(errors),
            places,
            errors_for,
            self.set_aside,
            positions=np.column_stack([x, y, depths]) if located else None,
            radii=radii if located else None,
        )
