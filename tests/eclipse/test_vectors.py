"""Each kind of key gets its own values, and no placeholder among them."""

import numpy as np
import pytest

from eclipse.decks import PARTS, at, both_flows, flow, needs_wheel, simulate
from eclipse.test_fluids import STORAGE
from seismatch.api import InputError, SimulationError
from seismatch_adapters.observations.table import TableReader

PRODUCE = "WCONPROD\n P1 OPEN ORAT 60 4* 50 /\n/\nTSTEP\n 10 /\n"
STEP = "TSTEP\n 10 /\n"
SEGMENTS = "WELSEGS\n P1 2000 0 1* INC HF- /\n 2 2 1 1 5 5 0.2 1E-4 /\n 3 3 1 2 15 15 0.2 1E-4 /\n/\n"
SEGMENTS += "COMPSEGS\n P1 /\n 4 3 1 1 0 10 /\n 4 3 2 1 10 30 /\n/\n"


def values_of(simulator, keys, date, inputs=None):
    for key in keys:
        assert simulator.describe().cannot_produce(key, np.datetime64(date, "s")) is None
    result, _ = simulate(simulator, inputs, {key: [date] for key in keys})
    return [at(result, key, date) for key in keys]


@both_flows
def test_completions_and_segments_add_up_to_their_well(tmp_path, program):
    simulator = flow(
        tmp_path, {"program": program}, output="WSEGDIMS\n 1 5 2 /\n", schedule=SEGMENTS + PRODUCE
    )
    upper, lower, top, bottom = values_of(
        simulator, ["WOPRL:P1:1", "WOPRL__2:P1", "SOFR:P1:1", "SOFR:P1:3"], "2020-01-05"
    )
    assert (upper + lower, top, bottom) == pytest.approx((60, 60, lower), 1e-2) and lower > upper
    assert simulator.describe().spelling("woprl__2:p1") == "WOPRL:P1:2"


@both_flows
def test_wells_and_groups_whose_names_start_alike_keep_their_own_rates(tmp_path, program):
    wells = "WELSPECS\n PRODUCER9 PLATFORM-B 1 1 1* OIL /\n PRODUCER10 PLATFORM-A 4 3 1* OIL /\n/\n"
    wells += "COMPDAT\n '*' 2* 1 2 OPEN 2* 0.2 /\n/\nUDQ\n ASSIGN FUX 1 /\n/\n"
    schedule = f"WCONHIST\n PRODUCER9 OPEN ORAT 9 /\n PRODUCER10 OPEN ORAT 10 /\n/\n{STEP}"
    simulator = flow(
        tmp_path, {"program": program}, output="UDQDIMS\n 10*9 /\n", wells=wells, schedule=schedule
    )
    keys = ["WOPR:PRODUCER9", "WOPT:PRODUCER10", "GOPR:PLATFORM-A", "GOPT:PLATFORM-B"]
    assert values_of(simulator, keys, "2020-01-11") == pytest.approx([9, 100, 10, 90], 1e-4)
    assert "PRODUCER9 or PRODUCER10" in simulator.describe().cannot_produce(
        "WOPR:PRODUCER", np.datetime64("2020-01-11")
    )


@needs_wheel
def test_user_defined_quantities_of_wells_whose_names_start_alike_stay_apart(tmp_path):
    names = ["PRODUCER9", "PRODUCER10"]
    wells = PARTS["wells"].replace("P1", names[0]).replace("I1", names[1])
    schedule = f"UDQ\n ASSIGN WUX {names[0]} 9 /\n ASSIGN WUX {names[1]} 10 /\n/\n{STEP}"
    parts = {
        "output": "UDQDIMS\n 10*9 /\n",
        "summary": "SUMMARY\nWUX\n/\n",
        "wells": wells,
        "schedule": schedule,
    }
    simulator = flow(tmp_path, {"program": "wheel"}, **parts)
    assert values_of(simulator, [f"WUX:{name}" for name in names], "2020-01-05") == [9, 10]


@both_flows
def test_flows_between_regions_have_their_direction(tmp_path, program):
    parts = {"props": "REGIONS\nFIPNUM\n 12*1 12*2 /\n"}
    simulator = flow(tmp_path, {"program": program}, output="REGDIMS\n 2 /\n", **parts)
    down, up = values_of(simulator, ["ROFT:1-2", "ROFT:2-1"], "2020-02-01")
    assert down == -up != 0


@both_flows
def test_an_rft_may_be_from_the_start_and_from_a_well_that_the_deck_lacks(tmp_path, program):
    keys = ["RFT:P1:4,3,1", "RFT:APPRAISAL:1,3,2"]
    # The datum's 200 bar, and 5 and 20 m of oil at 740 kg/m³.
    assert values_of(flow(tmp_path, {"program": program}), keys, "2020-01-01") == pytest.approx(
        [200.36, 201.45], abs=0.02
    )


@pytest.mark.parametrize(
    ("key", "reason"),
    [
        ("RFT:P1:1,1,1", "far from P1"),
        ("WOPRL:P1:3", "no completion 3"),
        ("SOFR:P1:2", "no segment 2"),
        ("WTHP:P1", "no VFP table"),
        ("RPR__ZON:1", "FIPZONE1 and FIPZONE2 are one"),
    ],
)
def test_keys_that_would_give_another_value_are_refused(tmp_path, key, reason):
    props = "REGIONS\nFIPZONE1\n 24*1 /\nFIPZONE2\n 24*1 /\n"
    model = flow(tmp_path, props=props, summary="SUMMARY\nRPR__ZON\n/\n").describe()
    assert reason in model.cannot_produce(key, np.datetime64("2020-01-05"))


@both_flows
def test_a_stopped_well_gives_its_shut_in_pressure_and_flows_again_when_opened(tmp_path, program):
    action = "ACTIONX\n A 1 /\n FPR > 900 /\n/\nWELOPEN\n I1 SHUT /\n/\nENDACTIO\n"
    schedule = f"{action}{PRODUCE}WELOPEN\n P1 STOP /\n/\n{STEP}WELOPEN\n P1 OPEN /\n/\n{STEP}"
    series = dict.fromkeys(["WOPR:P1", "WBHP:P1", "BPR:4,3,1"], ())
    result, _ = simulate(flow(tmp_path, {"program": program}, schedule=schedule), series=series)
    np.testing.assert_allclose(result.series["WOPR:P1"].values, [60, 0, 60], atol=1e-3)
    assert at(result, "WBHP:P1", "2020-01-21") == pytest.approx(
        at(result, "BPR:4,3,1", "2020-01-21"), abs=0.1
    )


def action(condition, status):
    return f"ACTIONX\n {status} 1 /\n {condition} /\n/\nWELOPEN\n P1 {status} /\n/\nENDACTIO\n"


@both_flows
def test_a_well_that_the_deck_stops_stands_still_until_an_action_opens_it(tmp_path, program):
    actions = action("FWIT > 5900", "OPEN") + action("FWIT > 7900", "STOP")
    schedule = f"{actions}{PRODUCE}WELOPEN\n P1 STOP /\n/\n{STEP * 4}"
    simulator = flow(tmp_path, {"program": program}, summary="SUMMARY\nFWIT\n", schedule=schedule)
    result, _ = simulate(simulator, series=dict.fromkeys(["WOPR:P1", "WGOR:P1"], ()))
    np.testing.assert_allclose(result.series["WOPR:P1"].values, [60, 0, 0, 60, 0], atol=1e-3)
    np.testing.assert_allclose(result.series["WGOR:P1"].values, [90, 0, 0, 90, 90], atol=0.1)


@both_flows
@pytest.mark.parametrize("well", ["P1", "I1"])
def test_the_pressure_of_a_well_that_an_action_stops_is_not_mixed_with_the_flowing_one(
    tmp_path, program, well
):
    schedule = f"{action('FWIT > 1990', 'STOP').replace('P1', well)}{PRODUCE}TSTEP\n 0.5 /\n"
    parts = {"perm": PARTS["perm"].replace("200", "20"), "summary": "SUMMARY\nFWIT\n", "schedule": schedule}
    result, _ = simulate(
        flow(tmp_path, {"program": program}, **parts), series={f"WBHP:{well}": ["2020-01-11T01"]}
    )
    flowing, early, late = result.series[f"WBHP:{well}"].values
    assert early == late and abs(late - flowing) > 5


@both_flows
def test_a_well_that_the_simulator_shuts_has_its_shut_in_pressure_and_its_last_ratio(tmp_path, program):
    wells = PARTS["wells"].replace("4 3 1*", "4 3 1905")
    simulator = flow(
        tmp_path, {"program": program}, wells=wells, schedule=f"{PRODUCE}WECON\n P1 80 /\n/\n{STEP * 2}"
    )
    keys = ["WOPR:P1", "WBHP:P1", "CPR:P1:4,3,1", "BPR:4,3,1", "WGOR:P1"]
    rate, well, connection, cell, ratio = values_of(simulator, keys, "2020-01-31")
    assert (rate, connection) == (0, cell) and ratio == pytest.approx(90, 1e-3)
    assert 7 < cell - well < 8.5  # 100 m of oil.


@both_flows
@pytest.mark.parametrize("phase", ["OIL", "WATER", "GAS"])
@pytest.mark.parametrize("units", ["METRIC", "FIELD"])
def test_a_shut_in_pressure_is_moved_with_the_density_in_the_reservoir(tmp_path, program, phase, units):
    in_feet = units == "FIELD"
    fluids = PARTS["fluids"].replace("850 1020 0.9", "53 64 1E-4") if in_feet else PARTS["fluids"]
    simulator = flow(
        tmp_path,
        {"program": program},
        runspec=PARTS["runspec"].replace("METRIC", units),
        fluids=fluids,
        solution="PRESSURE\n 24*150 /\nSWAT\n 24*0.3 /\nSGAS\n 24*0.1 /\nRS\n 24*100 /\n",
        wells=PARTS["wells"].replace("4 3 1* 'OIL'", f"4 3 1905 '{phase}'") + "WELOPEN\n I1 SHUT /\n/\n",
        schedule="WCONPROD\n P1 OPEN ORAT 0.1 4* 50 /\n/\nWECON\n P1 80 /\n/\nTSTEP\n 1 1 /\n",
    )
    result, _ = simulate(simulator, series={"WBHP:P1": (), "BPR:4,3,1": ()}, surveys=["2020-01-03"])
    head = at(result, "BPR:4,3,1", "2020-01-03") - at(result, "WBHP:P1", "2020-01-03")
    weight = result.states[f"{phase.lower()}_density"][0, 11] * 9.80665 * 100
    assert head == pytest.approx(weight * (0.3048 / 6894.757 if in_feet else 1e-5), 0.01)


def test_a_shut_in_pressure_is_that_of_the_zone_that_is_open_then(tmp_path):
    wells = PARTS["wells"].replace("'I1' 2* 1 2", "'I1' 2* 1 1") + "WELOPEN\n P1 SHUT 0 0 1 /\n/\n"
    schedule = f"{PRODUCE}WECON\n P1 80 /\n/\n{STEP * 2}WELOPEN\n P1 OPEN 0 0 1 /\n/\n{STEP}"
    simulator = flow(tmp_path, grid="MULTZ\n 24*0 /\n", wells=wells, schedule=schedule)
    well, flooded, drained = values_of(simulator, ["WBHP:P1", "BPR:4,3,1", "BPR:4,3,2"], "2020-01-31")
    assert flooded > 400 and 1 < drained - well < 1.3  # 15 m of oil.


@both_flows
@pytest.mark.parametrize(
    ("change", "ratio"),
    [
        ("WECON\n P1 80 /", 90),
        ("WCONPROD\n P1 OPEN ORAT 60 4* 400 /", 90),
        ("WCONPROD\n P1 OPEN ORAT 0 /", 0),
    ],
)
def test_a_well_that_dies_or_is_stopped_in_one_member_keeps_its_last_ratio(tmp_path, program, change, ratio):
    wells = PARTS["wells"].replace("1* 'OIL' /", "1* 'OIL' 2* STOP /")
    simulator = flow(
        tmp_path, {"program": program}, wells=wells, schedule=f"{PRODUCE}{change}\n/\n{STEP * 2}"
    )
    assert values_of(simulator, ["WOPR:P1", "WGOR:P1"], "2020-01-31") == pytest.approx([0, ratio], abs=0.1)


def test_a_shut_in_pressure_is_not_mixed_with_the_flowing_one_before_it(tmp_path):
    schedule = f"{PRODUCE}WELOPEN\n P1 STOP /\n/\nTSTEP\n 0.5 /\n"
    simulator = flow(tmp_path, perm=PARTS["perm"].replace("200", "5"), schedule=schedule)
    result, _ = simulate(simulator, series={"WBHP:P1": ["2020-01-11T01"]})
    flowing, early, late = result.series["WBHP:P1"].values
    assert early == late > flowing + 20


def test_a_lost_cell_gives_no_saturation(tmp_path):
    poro = np.where(np.arange(24) == 17, 0.001, 0.2)
    with pytest.raises(SimulationError, match="BWSAT:2,2,2 is inactive"):
        values_of(flow(tmp_path, grid="MINPV\n 1000 /\n"), ["BWSAT:2,2,2"], "2020-02-01", {"PORO": poro})


@both_flows
def test_an_aquifers_cell_is_no_cell_of_the_study(tmp_path, program):
    grid = "AQUNUM\n 1 4 1 2 1E5 2000 0.35 500 2015 /\n/\nAQUCON\n 1 3 3 1 1 2 2 I+ /\n/\n"
    simulator = flow(tmp_path, {"program": program}, output="AQUDIMS\n 1 1 /\n", grid=grid)
    assert np.flatnonzero(~simulator.describe().grid.active).tolist() == [15]
    poro = np.linspace(0.1, 0.3, 23)
    np.testing.assert_allclose(
        simulate(simulator, {"PORO": poro}, surveys=["2020-02-01"])[0].states["porosity"], poro, 1e-6
    )


@needs_wheel
def test_a_mass_rate_holds_for_its_step_and_its_total_starts_at_0(tmp_path):
    inject = "WCONINJE\n I1 GAS OPEN RATE {} 1* 400 /\n/\nTSTEP\n 10 /\n"
    wells = "WELSPECS\n I1 G 1 1 1* GAS /\n/\nCOMPDAT\n I1 2* 1 2 OPEN 2* 0.2 /\n/\n"
    parts = {
        "wells": wells,
        "schedule": inject.format(1000) + inject.format(3000),
        "summary": "SUMMARY\nFGMIT\nWGMIR\n/\n",
    }
    series = {"FGMIT": ["2020-01-01T12"], "WGMIR:I1": ["2020-01-11T01"]}
    result, _ = simulate(flow(tmp_path, {"program": "wheel"}, **STORAGE | parts), series=series)
    assert [at(result, key, date) for key, (date,) in series.items()] == pytest.approx([934, 5605], 1e-3)


def table(folder, text):
    (folder / "wells.csv").write_text(text)
    return TableReader(file=folder / "wells.csv").read(flow(folder).describe(), False)


def test_a_dead_gauge_is_set_aside_and_a_rate_with_the_wrong_sign_is_refused(tmp_path):
    rows = "key,date,value,error\nWBHP:P1,2020-02-01,0,7\nWBHP:P1,2020-03-01,-1,7\nWWIR:I1,2020-02-01,{},7\n"
    data = table(tmp_path, rows.format(-10))
    assert (data.values.tolist(), len(data.set_aside)) == ([-10], 2)
    with pytest.raises(InputError, match="injection as positive"):
        table(tmp_path, rows.format(-100))


@both_flows
def test_an_aquifers_influx_needs_no_request_in_the_deck(tmp_path, program):
    aquifer = "AQUFETP\n 1 2000 200 1E9 1E-4 50 1 /\n/\nAQUANCON\n 1 4 4 1 3 2 2 I+ /\n/\n"
    parts = {"output": "AQUDIMS\n 4* 1 9 /\n", "solution": PARTS["solution"] + aquifer}
    simulator = flow(tmp_path, {"program": program}, **parts)
    rate, pressure = values_of(simulator, ["AAQR:1", "AAQP:1"], "2020-02-01")
    assert rate < 0 and pressure == pytest.approx(200, abs=1)
    assert "no analytic aquifer 2" in simulator.describe().cannot_produce(
        "AAQR:2", np.datetime64("2020-02-01")
    )
