import json

import numpy as np
import pytest

import seismatch
from results.cases import HOSTILE, command, line_case, read_csv
from results.toys import START, Line
from seismatch.analysis.forecast_series import ForecastSeries, lined_up
from seismatch.api import InputError, Series, StudyError, hookimpl

LONGER = {"simulator.months": 24}


class Counter:
    """Counts the runs, and interrupts after `limit`."""

    def __init__(self, limit=None):
        self.runs, self.limit = 0, limit

    @hookimpl
    def seismatch_member_finished(self):
        self.runs += 1
        if self.runs == self.limit:
            raise KeyboardInterrupt


def test_percentiles_are_those_of_the_posterior_less_the_failed_members(line_study, tmp_path):
    failing = {"simulator.fails": [5], "simulator.stops_early": [7]}
    result = seismatch.forecast(line_study, out=tmp_path, overrides=LONGER | failing)
    assert list(result.dropped) == [5, 7] and "ends early" in result.dropped[7]
    assert result.members == [member for member in range(30) if member not in (3, 5, 7)]
    posterior = line_study.posterior.sel(member=result.members)
    expected = (posterior[HOSTILE] + 24 * posterior["=1+$x$"]).values
    assert result.series[f"WOPR:{HOSTILE}"].values[:, -1] == pytest.approx(expected)
    last = read_csv(result.csv)[-1]
    assert (last["key"], last["date"], last["members"]) == (f"WOPR:{HOSTILE}", "2021-12-21", "27")
    figures = [float(last[name]) for name in ("P10 (low)", "P50", "P90 (high)")]
    assert figures == pytest.approx(np.percentile(expected, (10, 50, 90)))
    assert list(json.loads((tmp_path / "forecast.json").read_text())["dropped"]) == ["5", "7"]


def test_it_resumes_and_repeats_no_run(line_study, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        seismatch.forecast(line_study, out=tmp_path / "a", overrides=LONGER, plugins=[Counter(10)])
    resumed = seismatch.forecast(
        line_study, out=tmp_path / "a", overrides=LONGER, plugins=[count := Counter()]
    )
    whole = seismatch.forecast(line_study, out=tmp_path / "b", overrides=LONGER)
    assert count.runs == 29 - 10 and resumed.csv.read_text() == whole.csv.read_text()


def test_each_change_gets_its_own_folder(tmp_path):
    study = seismatch.run(line_case(tmp_path), tmp_path / "study", report=False)
    for months in (13, 14):
        assert "P10 is the low value" in command(
            "forecast", study.path, "--set", f"simulator.months={months}"
        )
    assert sorted(len(read_csv(path)) for path in study.path.glob("forecasts/*/forecast.csv")) == [13, 14]


def test_a_simulator_that_was_given_as_an_object(tmp_path):
    study = seismatch.run(line_case(tmp_path), tmp_path / "study", simulator=Line(), report=False)
    with pytest.raises(InputError, match="was given simulator in Python"):
        seismatch.forecast(study, overrides=LONGER)
    result = seismatch.forecast(study, overrides={"simulator": Line(months=20)}, simulator=Line())
    assert len(result.series["WOPR:P1"].times) == 20


def test_a_command_may_report_only_the_future(tmp_path):
    (tmp_path / "model.sh").write_text(
        'A=$(tr -dc 0-9.e- <parameters.json)\necho "key,date,value\n$1,$2,$A" >responses.csv\n'
    )
    (tmp_path / "rates.csv").write_text("key,date,value,error\nRATE,2020-01-01,1,1\n")
    run = ["sh", str(tmp_path / "model.sh")]
    case = {
        "ensemble_size": 3,
        "simulator": {"use": "command", "run": [*run, "RATE", "2020-01-01"]},
        "parameters": {"A": {"use": "normal", "mean": 0, "std": 1}},
        "observations": {"rates": {"use": "table", "file": str(tmp_path / "rates.csv")}},
        "updater": {"use": "es_mda", "steps": 1},
    }
    study = seismatch.run(case, tmp_path / "study")
    result = seismatch.forecast(study, overrides={"simulator.run": [*run, "=1+1", "2030-01-01"]})
    [row] = read_csv(result.csv)
    assert (row["key"], float(row["P50"])) == ("'=1+1", study.posterior["A"].median())


def test_too_few_members_give_no_percentiles(line_study, tmp_path):
    with pytest.raises(StudyError, match="only 10 of 29 members"):
        seismatch.forecast(line_study, out=tmp_path, overrides={"simulator.fails": list(range(20))})
    assert not (tmp_path / "forecast.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "say what to forecast"),
        ({"overrides": {"simulator.months": 12}}, "say what to forecast"),
        ({"overrides": ["seed=2"]}, "can change only the simulator"),
        ({"overrides": ["simulator.monts=2"]}, "monts"),
        ({"schedule": "absent.sch"}, "no such file"),
        ({"schedule": __file__}, "takes no schedule"),
    ],
)
def test_bad_input(line_study, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        seismatch.forecast(line_study, out=tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_another_grid_is_refused(tank_study, tmp_path):
    with pytest.raises(InputError, match="its grid differs"):
        seismatch.forecast(tank_study, out=tmp_path, overrides={"simulator.shape": [12, 16, 3]})


def test_it_overwrites_nothing_foreign(line_study, tmp_path):
    seismatch.forecast(line_study, out=tmp_path / "other", overrides={"simulator.months": 13})
    (tmp_path / "forecast.json").write_text("{}")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    places = {
        tmp_path: "other files",
        tmp_path / "other": "another forecast",
        line_study.path: "holds a study",
    }
    for out, message in places.items():
        with pytest.raises(InputError, match=message):
            seismatch.forecast(line_study, out=out, overrides=LONGER)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_members_with_other_time_steps_line_up():
    def series(days, values):
        return {"A": Series(START + np.array(days) * np.timedelta64(1, "D"), np.array(values, float))}

    members = [series([1, 2, 4], [1, 9, 3]), series([1, 3, 4], [3, 9, np.inf]), {}]
    [(_, times, values)] = lined_up(dict(enumerate(members)))
    outlook = ForecastSeries(times, values, "")
    assert outlook.percentiles[1].tolist() == [2, 3] and outlook.counts.tolist() == [2, 1]
