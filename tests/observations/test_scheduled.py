import numpy as np
import pytest
from pydantic import ValidationError

from seismatch.api import InputError, Model, format_time

RELATIVE = {"relative": 0.1, "floor": 15}


def test_history_leaves_out_shut_wells(reader, model, rows):
    data = reader("history", keys=["wopr:*", "WOPR:P1"], error=RELATIVE).read(model, False)
    assert rows(data)[:5] == [
        ("WOPR:P1", "2001-02-01", 100, 15),
        ("WOPR:P1", "2001-03-01", 200, 20),
        ("WOPR:P1", "2001-05-01", 400, 40),
        ("WOPR:P1", "2001-06-01", 500, 50),
        ("WOPR:P2", "2001-02-01", 10, 15),
    ]
    assert len(data.keys) == 9
    assert ["WOPR:I1" in fault.message for fault in data.set_aside] == [True]


def test_thinning_counts_from_the_last_datum_kept(reader, model):
    data = reader("history", keys=["WOPR:P?"], min_days_apart=45, error=1).read(model, False)
    assert data.values.tolist() == [100, 400, 10, 30, 50]


def test_the_name_of_the_record_stands_for_the_simulated_vector(reader, model):
    data = reader("history", keys=["WOPRH:P2"], errors={"WOPRH:*": 3}).read(model, False)
    assert data.keys == ["WOPR:P2"] * 5 and (data.errors == 3).all()


def test_a_period(reader, model):
    data = reader("history", keys=["WOPR:P2"], start="2001-03-01", end="2001-05-01", error=1).read(
        model, False
    )
    assert data.values.tolist() == [20, 30, 40]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"keys": ["WWPR:P1"], "error": {"relative": 0.1}}, "2 of its 4 dates, WWPR:P1 is 0.*floor"),
        ({"keys": ["WOPR:X*"], "error": 1}, "matches no well.*P1, P2, I1"),
        ({"keys": ["WOPR:P1", "WOPR:I1"], "error": 1}, "no history of WOPR:I1"),
        ({"keys": ["WOPR:P1"]}, "WOPR:P1 has no error"),
    ],
)
def test_history_refuses(reader, model, settings, cause):
    with pytest.raises(InputError, match=cause):
        reader("history", **settings).read(model, False)


@pytest.mark.parametrize("error", [0, -1, {}, {"relative": 10}, {"absolute": 1, "relative": 0.1}])
def test_impossible_errors(reader, error):
    with pytest.raises(ValidationError, match="error"):
        reader("history", keys=["WOPR:*"], error=error)


@pytest.mark.parametrize(
    ("settings", "dates"),
    [
        ({"every_days": 60}, ["2001-03-02", "2001-05-01"]),
        ({"every_days": 60, "start": "2001-01-10", "end": "2001-03-11"}, ["2001-01-10", "2001-03-11"]),
        ({"dates": ["1 MAY 2001", "2001-02-03"]}, ["2001-02-03", "2001-05-01"]),
        ({"end": "2001-03-15"}, ["2001-02-01", "2001-03-01"]),
    ],
)
def test_planned_dates(reader, model, settings, dates):
    data = reader("planned", keys=["WBHP:P*"], error=RELATIVE, **settings).read(model, True)
    assert list(map(format_time, data.times)) == dates * 2
    assert data.keys == ["WBHP:P1"] * 2 + ["WBHP:P2"] * 2
    assert np.isnan(data.values).all()
    assert data.errors_for(data.keys, np.array([0.0, 100, 200, 300])).tolist() == [15, 15, 20, 30]


def test_planned_refuses(reader, model):
    planned = reader("planned", keys=["A"], every_days=1e-4, error=1)
    with pytest.raises(InputError, match=r"twin\.data"):
        planned.read(model, False)
    with pytest.raises(InputError, match="give start and end"):
        planned.read(Model(), True)
    with pytest.raises(InputError, match="at most 500,000"):
        planned.read(model, True)


def test_a_pattern_of_wells_keeps_the_number_after_it(reader, model):
    data = reader("planned", keys=["WOPRL:P*:2", "WOPRL__1:I*"], dates=["2001-03-01"], error=1).read(
        model, True
    )
    assert list(data.keys) == ["WOPRL:P1:2", "WOPRL:P2:2", "WOPRL__1:I1"]
