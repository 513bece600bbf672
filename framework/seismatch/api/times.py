"""Times are `numpy.datetime64` in whole seconds, with no time zone."""

from datetime import date, datetime
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator


def parse_time(value: object) -> datetime:
    """The time that a user wrote. Raises ValueError, naming the cause."""
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    return datetime.fromisoformat(str(value).strip())


def format_time(time: np.datetime64 | datetime) -> str:
    """ISO 8601, without the time of day at midnight."""
    return str(np.datetime64(time, "s")).removesuffix("T00:00:00")


Time = Annotated[datetime, BeforeValidator(parse_time)]
"""A date in a component's settings."""
