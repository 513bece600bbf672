"""Times are `numpy.datetime64` in whole seconds, with no time zone."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator

DateOrder = Literal["day_first", "month_first"]

LONGEST_DATE = 80
MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:n]: month for month, name in enumerate(MONTH_NAMES.split(), 1) for n in (3, 4, 9)}
# Decks also allow these.
MONTHS |= {"jly": 7, "mai": 5, "okt": 10, "des": 12}
NOISE = re.compile(r"['\"‘’“”]|/\s*$|^\W*(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b")
CLOCK = re.compile(
    r"(?:(?<=\d)t|\s)(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?P<zone>z|utc|gmt|[+-]\d\d:?(?:\d\d)?)?$"
)
NO_ZONES = "simulators know no time zones, so leave the offset out"


class AmbiguousDate(ValueError):
    """Day and month could stand in either order."""


def parse_time(value: object, order: DateOrder | None = None) -> datetime:
    """The time that a user wrote. `order` settles dates such as 01/02/2003. Raises ValueError."""
    if isinstance(value, datetime):
        if value.utcoffset():
            raise ValueError(f"{value}: {NO_ZONES}")
        return value.replace(microsecond=0, tzinfo=None) + timedelta(seconds=value.microsecond >= 500_000)
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    text = str(value).strip()
    try:
        readings = _readings(text)
    except ValueError as error:
        raise ValueError(f"{text[:LONGEST_DATE]!r} is not a date: {error}") from None
    if None in readings:
        return readings[None]
    if order is None and len(set(readings.values())) > 1:
        first, second = (format_time(time) for time in readings.values())
        raise AmbiguousDate(f"{text!r} could be day-first ({first}) or month-first ({second})")
    if order is not None and order not in readings:
        raise ValueError(f"{text!r} is not a date when read {order.replace('_', '-')}")
    return readings[order or next(iter(readings))]


def date_orders(texts: Iterable[str]) -> set[DateOrder]:
    """The orders that these dates prove, as 16/07/2001 proves day-first."""
    proven: set[DateOrder] = set()
    for text in texts:
        try:
            readings = _readings(text)
        except ValueError:
            continue
        if len(readings) == 1:
            proven.update(order for order in readings if order)
    return proven


def format_time(time: np.datetime64 | datetime) -> str:
    """ISO 8601, without the time of day at midnight."""
    return str(np.array(time, "datetime64[s]")).removesuffix("T00:00:00")


def _readings(text: str) -> dict[DateOrder | None, datetime]:
    """What the text means under each order, or under None if its form leaves no choice."""
    text, clock = _split_clock(NOISE.sub(" ", text[: LONGEST_DATE + 1].lower()).strip())
    readings = {}
    for order, (year, month, day) in _arrangements(text).items():
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        try:
            readings[order] = datetime(century + int(year), int(month), int(day)) + clock
        except (ValueError, OverflowError):
            continue
    if not readings:
        raise ValueError("the calendar has no such day")
    return readings


def _split_clock(text: str) -> tuple[str, timedelta]:
    if not (found := CLOCK.search(text)):
        return text, timedelta()
    if re.search("[1-9]", found["zone"] or ""):
        raise ValueError(NO_ZONES)
    hour, minute = int(found["hour"]), int(found["minute"])
    second = float((found["second"] or "0").replace(",", "."))
    if minute > 59 or second >= 60 or (hour, minute, second) > ((12, 60, 0) if found["half"] else (24, 0, 0)):
        raise ValueError("the day has no such time")
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    return text[: found.start()], timedelta(hours=hour, minutes=minute, seconds=int(second + 0.5))


def _arrangements(text: str) -> dict[DateOrder | None, tuple[str, str, str]]:
    """Year, month and day, in each way that the text allows."""
    parts = re.findall(r"[0-9]+|[a-z]+|[^\s,./-]", text)
    words = " ".join("M" if part in MONTHS else part for part in parts)
    month = next((str(MONTHS[part]) for part in parts if part in MONTHS), "")
    if found := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", words) or re.fullmatch(
        r"(\d{4}) (\d\d?|M) (\d\d?)", words
    ):
        return {None: (found[1], month or found[2], found[3])}
    if found := re.fullmatch(r"(?:(\d\d?) M|M (\d\d?)) (\d{4}|\d\d)", words):
        return {None: (found[3], month, found[1] or found[2])}
    if found := re.fullmatch(r"(\d\d?) (\d\d?) (\d{4}|\d\d)", words):
        if len(found[3]) == 2 and "-" in text:
            raise ValueError("the year could stand first or last, so write it with four digits")
        return {"day_first": (found[3], found[2], found[1]), "month_first": (found[3], found[1], found[2])}
    raise ValueError("write year, month and day, as in 2001-07-16")


def _setting(value: object) -> datetime:
    try:
        return parse_time(value)
    except AmbiguousDate as error:
        raise ValueError(f"{error}: write the one that you mean") from None


Time = Annotated[datetime, BeforeValidator(_setting)]
"""A date in a component's settings."""
