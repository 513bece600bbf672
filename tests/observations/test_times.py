from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from seismatch.api import AmbiguousDate, Time, date_orders, format_time, parse_time

SPELLINGS = """2001-07-16|2001/7/16|20010716|2001-Jul-16|2001-07-16T00:00:00Z|16.07.2001|16/7/2001
7/16/2001|7/16/01
16-Jul-2001|16-JUL-01|16JUL2001|16 July 2001|July 16, 2001|Monday, 16th July 2001|16 JLY 2001
16 'JUL' 2001|16 'jly' 2001 /|16 "JUL" 2001 00:00:00 /|16  'JUL'\t2001 '00:00:00'/|15 JUL 2001 24:00:00"""


@pytest.mark.parametrize("text", SPELLINGS.replace("\n", "|").split("|"))
def test_spellings(text):
    assert parse_time(text) == datetime(2001, 7, 16)


@pytest.mark.parametrize(
    ("name", "month"), [("MAI", 5), ("OKT", 10), ("DES", 12), ("Sept", 9), ("AUGUST", 8)]
)
def test_other_month_names(name, month):
    assert parse_time(f"1 '{name}' 2001") == datetime(2001, month, 1)


@pytest.mark.parametrize(
    ("clock", "expected"),
    [
        ("12:30", "12:30:00"),
        ("6:05:09.6", "06:05:10"),
        ("12:15:00 AM", "00:15:00"),
        ("12:15 pm", "12:15:00"),
        ("1:15 PM", "13:15:00"),
    ],
)
def test_time_of_day(clock, expected):
    assert format_time(parse_time(f"16 JUL 2001 {clock}")) == f"2001-07-16T{expected}"


def test_any_time_survives_any_format():
    rng = np.random.default_rng(0)
    for seconds in rng.integers(0, 3e9, 300).tolist():
        time = datetime(1970, 1, 1) + timedelta(seconds=seconds)
        for form in ("%Y-%m-%dT%H:%M:%S", "%d '%b' %Y %H:%M:%S", "%B %d, %y %I:%M:%S %p"):
            assert parse_time(time.strftime(form)) == time
        assert parse_time(time.strftime("%d/%m/%Y %X"), "day_first") == time
        assert parse_time(time.strftime("%m/%d/%Y %X"), "month_first") == time


def test_only_dates_with_two_readings_are_ambiguous():
    with pytest.raises(AmbiguousDate, match=r"2003-02-01.*2003-01-02"):
        parse_time("01/02/2003")
    assert parse_time("02/02/2003") == datetime(2003, 2, 2)
    assert date_orders(["01/02/2003", "2003-02-21", "02/02/2003", "junk"]) == set()
    assert date_orders(["01/02/2003", "13/02/2003"]) == {"day_first"}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "2001",
        "37088",
        "Jul 2001",
        "31 JUN 2001",
        "01-07-16",
        "2001-07-16 25:00",
        "2001-07-16T12:00+02:00",
    ],
)
def test_refused(text):
    with pytest.raises(ValueError, match="is not a date"):
        parse_time(text)


def test_a_stated_order_is_never_overruled():
    with pytest.raises(ValueError, match="day-first"):
        parse_time("07/16/2001", "day_first")


def test_settings():
    assert TypeAdapter(Time).validate_python(datetime(2001, 7, 16, tzinfo=UTC)) == datetime(2001, 7, 16)
    with pytest.raises(ValidationError, match="write the one that you mean"):
        TypeAdapter(Time).validate_python("01/02/2003")
