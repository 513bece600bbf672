"""What comes back from Flow: the right value on the right date and cell, or a failed run."""

import re

import numpy as np
import pytest
import resfo

from eclipse.decks import (
    CELLS,
    PARTS,
    at,
    both_flows,
    flow,
    needs_program,
    needs_wheel,
    new_run,
    simulate,
    times,
)
from seismatch.api import InputError, Request, SimulationError
from seismatch_adapters.eclipse import Eclipse, Flow
from seismatch_adapters.eclipse.output import Output
from seismatch_adapters.eclipse.series import Responses
from seismatch_plugins.rock_physics import SoftSand

SURVEYS = ["2020-01-01", "2020-01-20", "2020-03-01"]


@both_flows
def test_rates_hold_through_a_step_and_totals_and_pressures_interpolate(tmp_path, program):
    dates = ["2020-01-01T06", "2020-02-01", "2020-02-01T00:00:01", "2020-02-15", "2020-03-02"]
    keys = ("WOPR:P1", "WOPT:P1", "FPR", "RFT:P1:4,3,1")
    result, folder = simulate(flow(tmp_path, {"program": program}), series=dict.fromkeys(keys, dates))
    assert [at(result, "WOPR:P1", date) for date in dates[:4]] == pytest.approx([100, 100, 300, 300])
    assert [at(result, "WOPT:P1", date) for date in dates[:4]] == pytest.approx([25, 3100, 3100, 7300], 1e-5)
    assert result.series["WOPR:P1"].times[-1] == np.datetime64("2020-03-01")

    from resdata.summary import Summary

    summary = Summary(str(folder / "BOX"))
    for key, theirs in (("FPR", "FPR"), ("RFT:P1:4,3,1", "BPR:4,3,1")):
        assert at(result, key, "2020-02-15") == pytest.approx(
            np.interp(45, summary.days, summary.numpy_vector(theirs))
        )


@both_flows
def test_a_start_at_noon_and_times_past_single_precision_still_match(tmp_path, program):
    schedule = (
        "WCONHIST\n P1 OPEN ORAT 1 /\n/\nWELOPEN\n I1 SHUT /\n/\nDATES\n 1 JAN 2030 07:13:11 /\n/\n"
        "WCONHIST\n P1 OPEN ORAT 3 /\n/\nTSTEP\n 10.3 /\n"
    )
    dates = ["2020-01-02", "2030-01-01T07:13:11", "2030-01-01T07:13:12", "2030-01-11T14:25:11"]
    simulator = flow(tmp_path, {"program": program}, start="1 JAN 2020 12:00:00", schedule=schedule)
    result, _ = simulate(
        simulator, series={"WOPR:P1": dates, "WOPT:P1": dates}, surveys=["2030-01-05", dates[3]]
    )
    assert [at(result, "WOPR:P1", date) for date in dates] == pytest.approx([1, 1, 3, 3], 0.01)
    assert at(result, "WOPT:P1", dates[0]) == pytest.approx(0.5)
    assert result.states["pressure"].shape == (2, CELLS)


def test_members_with_different_time_steps_line_up(tmp_path):
    series = {"WOPT:P1": ["2020-01-09", "2020-02-15"]}
    fine, coarse = (
        simulate(flow(tmp_path, {"arguments": [f"--solver-max-time-step-in-days={days}"]}), series=series)
        for days in (3, 30)
    )
    assert len({(folder / "BOX.UNSMRY").stat().st_size for _, folder in (fine, coarse)}) == 2
    np.testing.assert_array_equal(fine[0].series["WOPT:P1"].times, coarse[0].series["WOPT:P1"].times)
    np.testing.assert_allclose(fine[0].series["WOPT:P1"].values, coarse[0].series["WOPT:P1"].values, 1e-5)


def test_a_pressure_is_not_interpolated_from_the_zero_of_a_shut_well(tmp_path):
    schedule = "TSTEP\n 31 /\nWCONHIST\n P1 OPEN ORAT 100 /\n/\nTSTEP\n 29 /\n"
    result, _ = simulate(flow(tmp_path, schedule=schedule), series={"WBHP:P1": ["2020-02-01T01"]})
    assert at(result, "WBHP:P1", "2020-02-01T01") > 200


@both_flows
def test_the_run_writes_only_what_is_asked_for(tmp_path, program):
    solution = PARTS["solution"] + "RPTRST\n BASIC=2 /\n"
    simulator = flow(tmp_path, {"program": program}, solution=solution)
    result, folder = simulate(simulator, series={"BPR:2,2,1": ["2020-01-20"]}, surveys=["2020-01-20"])
    days = [values[0] for name, values in resfo.read(folder / "BOX.UNRST") if name == "DOUBHEAD"]
    assert [day for day in days if day] == [19]
    vectors = {name.decode().strip() for name in dict(resfo.read(folder / "BOX.SMSPEC"))["KEYWORDS"]}
    assert vectors - {"YEARS"} == {"TIME", "FPR", "BPR"}
    assert result.states["pressure"][0, 5] == pytest.approx(1e5 * at(result, "BPR:2,2,1", "2020-01-20"))


@both_flows
def test_unified_split_and_formatted_output_give_one_result(tmp_path, program):
    series = {"WBHP:P1": ["2020-02-15"]}
    results = {}
    for output, file in {
        "UNIFOUT\n": "UNRST",
        "": "X0001",
        "FMTOUT\n": "A0001",
        "UNIFOUT\nFMTOUT\n": "FUNRST",
    }.items():
        results[file], folder = simulate(
            flow(tmp_path, {"program": program}, output=output), {}, series, SURVEYS
        )
        assert (folder / f"BOX.{file}").exists()
    for result in results.values():
        np.testing.assert_allclose(
            result.series["WBHP:P1"].values, results["UNRST"].series["WBHP:P1"].values, 1e-6
        )
        for name, state in result.states.items():
            np.testing.assert_allclose(state, results["UNRST"].states[name], 1e-6)


def test_members_that_lose_different_cells_stay_aligned(tmp_path):
    simulator = flow(tmp_path, grid="MINPV\n 1000 /\nACTNUM\n 2*1 0 21*1 /\n")
    for lost in (4, 16):
        poro = np.linspace(0.1, 0.3, 23)
        poro[lost] = 0.001
        result, _ = simulate(simulator, {"PORO": poro}, surveys=["2020-02-01"])
        assert np.flatnonzero(~result.active).tolist() == [lost]
        np.testing.assert_allclose(result.states["porosity"][result.active], poro[result.active], 1e-6)
        assert all(np.isfinite(state).all() for state in result.states.values())


@both_flows
def test_a_cell_lost_to_minpv_gives_no_pressure(tmp_path, program):
    simulator = flow(tmp_path, {"program": program}, grid="MINPV\n 1000 /\n")
    poro = np.where(np.arange(CELLS) == 17, 0.001, 0.2)
    with pytest.raises(SimulationError, match="RFT:P1:2,2,2 is inactive"):
        simulate(simulator, {"PORO": poro}, {"RFT:P1:2,2,2": ["2020-02-01"]})


def test_an_egrid_without_actnum_is_all_active(tmp_path):
    simulator = flow(tmp_path)
    result, folder = simulate(simulator, surveys=["2020-02-01"])
    egrid = folder / "BOX.EGRID"
    resfo.write(egrid, [entry for entry in resfo.read(egrid) if entry[0] != "ACTNUM  "])
    states, active = Output(folder / "BOX", simulator.describe().deck).states(
        times("2020-02-01"), np.ones(CELLS, bool)
    )
    assert active.all()
    np.testing.assert_array_equal(states["pressure"], result.states["pressure"])


def test_one_model_in_field_and_in_metric_units_gives_one_impedance(tmp_path):
    ft, psi, stb, mscf, lb = 1 / 0.3048, 14.503773773, 6.289810770, 0.0353146667, 0.062427961
    rs = mscf / stb
    field = {
        "runspec": "OIL\nWATER\nGAS\nDISGAS\nFIELD\n",
        "geometry": re.sub(r"\*(\d+)", lambda m: f"*{int(m[1]) * ft}", PARTS["geometry"]),
        "fluids": f"PVTW\n {200 * psi} 1.02 {4e-5 / psi} 0.4 0 /\nROCK\n {200 * psi} {4e-5 / psi} /\n"
        f"DENSITY\n {850 * lb} {1020 * lb} {0.9 * lb} /\n"
        f"PVDG\n {20 * psi} {0.06 / rs} 0.012\n {200 * psi} {0.005 / rs} 0.02\n"
        f" {500 * psi} {0.003 / rs} 0.03 /\n"
        f"PVTO\n {10 * rs} {20 * psi} 1.05 1.5 /\n {100 * rs} {150 * psi} 1.3 0.8\n"
        f" {500 * psi} 1.25 1.0 /\n/\n" + PARTS["fluids"][PARTS["fluids"].index("SWOF") :],
        "solution": f"EQUIL\n {2000 * ft} {200 * psi} {2100 * ft} 0 {1900 * ft} 0 1 0 0 /\n"
        f"RSVD\n {1900 * ft} {90 * rs}\n {2200 * ft} {90 * rs} /\n",
        "wells": PARTS["wells"]
        .replace("200 1* 450", f"{200 * stb} 1* {450 * psi}")
        .replace("0.2", f"{0.2 * ft}"),
        "schedule": PARTS["schedule"].replace("' 100", f"' {100 * stb}").replace("' 300", f"' {300 * stb}"),
    }
    impedances = []
    for parts in ({}, field):
        simulator = flow(tmp_path, **parts)
        states = simulate(simulator, {"PERMX": np.linspace(50, 300, CELLS)}, surveys=SURVEYS)[0].states
        depth = simulator.describe().grid.centres[:, 2]
        impedances.append(SoftSand().elastic({**states, "depth": depth})["impedance"])
    assert np.ptp(impedances[0], axis=0).max() > 5e4
    np.testing.assert_allclose(*impedances, rtol=1e-5)


GAS_WATER = {
    "runspec": "WATER\nGAS\n",
    "fluids": PARTS["fluids"].partition("PVTO")[0] + "SWFN\n 0.2 0 0\n 1 1 0 /\nSGFN\n 0 0 0\n 0.8 1 0 /\n",
    "solution": "PRESSURE\n 24*200 /\nSWAT\n 24*0.2 /\nSGAS\n 24*0.8 /\n",
    "wells": PARTS["wells"].replace("'OIL'", "'GAS'"),
    "schedule": "WCONPROD\n P1 OPEN GRAT 2* 1000 2* 50 /\n/\nTSTEP\n 31 /\n",
}
OIL_WATER = {
    "runspec": "OIL\nWATER\n",
    "fluids": PARTS["fluids"].partition("PVDG")[0]
    + "PVDO\n 20 1.1 1\n 500 1.0 1.1 /\nSWOF\n 0.2 0 1 0\n 1 1 0 0 /\n",
    "solution": "EQUIL\n 2000 200 2100 0 /\n",
}


@both_flows
def test_in_a_gas_water_run_the_missing_phase_is_gas(tmp_path, program):
    states = simulate(flow(tmp_path, {"program": program}, **GAS_WATER), surveys=["2020-02-01"])[0].states
    np.testing.assert_allclose(states["gas_saturation"] + states["water_saturation"], 1)
    assert states["gas_saturation"][0, 6] == pytest.approx(0.8, abs=0.01)


@needs_program
def test_in_an_oil_water_run_there_is_no_gas(tmp_path):
    simulator = flow(tmp_path, **OIL_WATER)
    states = simulate(simulator, surveys=["2020-02-01"])[0].states
    assert not states["gas_saturation"].any() and "dissolved_gas" not in states
    assert (
        simulator.describe().cannot_produce("WGPR:P1", times("2020-02-01")[0]) == "the deck has no gas phase"
    )


@needs_wheel
def test_without_a_usable_flow_the_check_says_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert at(simulate(flow(tmp_path), series={"FOPR": ()})[0], "FOPR", "2020-02-01") == pytest.approx(100)
    with pytest.raises(InputError, match=r"cannot run this oil-water deck.*apt install"):
        flow(tmp_path, **OIL_WATER).check({}, Request())
    with pytest.raises(InputError, match="there is no program eclrun"):
        flow(tmp_path, kind=Eclipse).check({}, Request())
    monkeypatch.setattr("seismatch_adapters.eclipse.programs.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"Flow is not installed.*apt install.*pip install"):
        flow(tmp_path).check({}, Request())


@pytest.mark.parametrize("suffix", ["UNSMRY", "SMSPEC", "UNRST", "INIT", "EGRID"])
def test_a_file_cut_anywhere_fails_the_run_or_changes_nothing(tmp_path, suffix):
    simulator = flow(tmp_path, grid="ACTNUM\n 2*1 0 21*1 /\nNTG\n 24*0.8 /\n")
    whole, folder = simulate(simulator, series={"FOPT": ()}, surveys=["2020-03-01"])
    file = folder / f"BOX.{suffix}"
    content, failures = file.read_bytes(), 0
    # Just before each keyword, where the rest is a well-formed file, and at random.
    cuts = [found.start() - 12 for found in re.finditer(b"INTE|REAL|DOUB|CHAR", content)]
    for cut in [*cuts, *np.random.default_rng(0).integers(len(content), size=10)]:
        file.write_bytes(content[: max(cut, 0)])
        try:
            output = Output(folder / "BOX", simulator.describe().deck)
            total = Responses(output.deck, {"FOPT": times()}).read(output)["FOPT"]
            states, _ = output.states(times("2020-03-01"), simulator.describe().grid.active.ravel())
        except SimulationError:
            failures += 1
            continue
        np.testing.assert_array_equal(total.values, whole.series["FOPT"].values)
        np.testing.assert_equal(states, whole.states)
    assert failures >= 3


def test_a_forecast_goes_on_from_the_history_with_the_main_series(tmp_path):
    (tmp_path / "future.sch").write_text("WCONPROD\n P1 OPEN ORAT 50 4* 20 /\n/\nDATES\n 1 APR 2020 /\n/\n")
    simulator = flow(tmp_path).forecasting(tmp_path / "future.sch")
    assert isinstance(simulator, Flow) and tmp_path / "future.sch" in simulator.files()
    result = simulator.simulate(new_run(simulator))
    assert at(result, "FOPT", "2020-04-01") == pytest.approx(31 * 100 + 29 * 300 + 31 * 50)
    assert {"WBHP:I1", "WWPR:P1", "FPR"} <= result.series.keys()
    (tmp_path / "past.sch").write_text("DATES\n 1 FEB 2020 /\n/\n")
    with pytest.raises(InputError, match=r"past.sch:2: 2020-02-01 is before 2020-03-01"):
        flow(tmp_path).forecasting(tmp_path / "past.sch").describe()


@both_flows
def test_odd_steps_a_repeated_date_and_a_long_well_name(tmp_path, program):
    schedule = "WCONHIST\n P1 OPEN ORAT 10 /\n/\nDATES\n 1 JAN 2020 /\n/\nTSTEP\n 1E-4 60*0.30416667 /\n"
    parts = {"wells": PARTS["wells"], "schedule": schedule}
    parts = {name: text.replace("P1", "PRODUCER-10") for name, text in parts.items()}
    simulator = flow(tmp_path, {"program": program}, **parts)
    result, _ = simulate(simulator, series={"WOPT:PRODUCER-10": ["2020-01-19"]}, surveys=["2020-01-11"])
    assert at(result, "WOPT:PRODUCER-10", "2020-01-19") == pytest.approx(180, 1e-4)
