"""The start and the report steps of a deck."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from seismatch.api import Array, InputError, format_time
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.syntax import Record

MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
MONTH_NUMBERS = {name: n for n, name in enumerate(MONTHS, 1)} | {"MAI": 5, "JLY": 7, "OKT": 10, "DES": 12}
CLOCK = re.compile(r"(\d\d?):(\d\d?)(?::(\d\d?)(?:\.\d*)?)?")
DEFAULT_START = datetime(1983, 1, 1)
MAX_STEPS = 100_000
DAY = 86400.0


@dataclass(frozen=True)
class Step:
    position: int
    """Of its DATES or TSTEP among the deck's keywords."""
    seconds: float
    """From the start to the step's end."""


@dataclass(frozen=True)
class Timeline:
    start: np.datetime64
    steps: list[Step]

    @classmethod
    def of(cls, deck: Deck) -> "Timeline":
        keyword = deck.last("START")
        start = read_date(keyword.first()) if keyword else DEFAULT_START
        latest = (datetime.max - start).total_seconds() - 1
        steps: list[Step] = []
        now = 0.0
        for position, keyword in enumerate(deck.keywords):
            if keyword.section != "SCHEDULE":
                continue
            if keyword.name == "DATES":
                for record in keyword.rows():
                    date, previous = read_date(record), start + timedelta(seconds=round(now))
                    if date == previous:
                        continue
                    if date < previous:
                        message = f"{format_time(date)} is before {format_time(previous)}"
                        raise InputError(f"{message}, which the deck has already reached", record.place)
                    now = (date - start).total_seconds()
                    steps.append(Step(position, now))
            elif keyword.name == "TSTEP":
                for days in keyword.numbers(MAX_STEPS).tolist():
                    now += days * DAY
                    if not (days > 0 and now < latest):
                        message = "TSTEP needs fixed numbers above 0, and must end before the year 10000"
                        raise InputError(message, keyword.place)
                    steps.append(Step(position, now))
            if len(steps) > MAX_STEPS:
                raise InputError(f"a deck may have at most {MAX_STEPS:,} report steps", keyword.place)
        if not steps:
            raise InputError("the deck has no DATES or TSTEP, so nothing would be simulated", str(deck.path))
        return cls(np.datetime64(start, "s"), steps)

    @property
    def seconds(self) -> Array:
        return np.array([step.seconds for step in self.steps])

    @property
    def times(self) -> Array:
        return self.start + np.round(self.seconds).astype("timedelta64[s]")

    def seconds_to(self, times: Array) -> Array:
        return (np.asarray(times, "datetime64[s]") - self.start).astype(float)


def read_date(record: Record) -> datetime:
    """Fractions of a second are dropped, as Flow drops them."""
    month, clock = record.word(2, "JAN"), CLOCK.fullmatch(record.text(4, "0:0"))
    try:
        if clock:
            hour, minute, second = (int(part or 0) for part in clock.groups())
            number = MONTH_NUMBERS.get(month) or int(month)
            return datetime(int(record.text(3)), number, int(record.text(1)), hour, minute, second)
    except (ValueError, OverflowError):
        pass
    message = f"{str(record).strip()[:60]} is not a date such as 16 'JUL' 2001 or 16 'JUL' 2001 12:00:00"
    raise InputError(message, record.place)


def date_record(time: np.datetime64) -> str:
    date = time.astype("datetime64[s]").item()
    clock = f" {date:%H:%M:%S}".removesuffix(" 00:00:00")
    return f" {date.day} '{MONTHS[date.month - 1]}' {date.year}{clock} /"
