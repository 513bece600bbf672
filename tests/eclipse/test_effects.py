"""A parameter reaches the place that it is meant for, or is refused."""

import sys

import numpy as np
import pytest

from eclipse.decks import CELLS, PARTS, at, both_flows, flow, initial, needs_program, new_run, simulate
from eclipse.test_inputs import FIELD, LISTED_PERMS, TOP, close, received
from seismatch.api import InputError, Request
from seismatch_adapters.eclipse import Eclipse

PORV, TRANX = "EDIT\nPORV\n 24*1E4 /\n", "EDIT\nTRANX\n 24*5 /\n"
FAULTS = "FAULTS\n NORTHERN1 1 1 1 3 1 2 X /\n NORTHERN2 2 2 1 3 1 2 X /\n F 3 3 1 3 1 2 X /\n/\n"
CONTROL = "WCONPROD\n P1 OPEN ORAT {} 4* 20 /\n/\n"
STEP = "TSTEP\n 10 /\n"


def factor(keyword, **more):
    return {"edits": {"A": {"keyword": keyword, "operation": "multiply", **more}}}


@pytest.mark.parametrize(
    ("parts", "settings", "inputs", "message"),
    [
        ({"grid": PORV}, {}, {"MULTPV": FIELD}, "this sets PORV"),
        ({"grid": PORV}, {"overwritten": {"MULTPV": "deck"}}, {"MULTPV": FIELD}, "MULTPV has no effect"),
        ({"grid": TRANX}, {}, {"MULTX": FIELD}, "this sets TRANX"),
        ({"grid": PORV}, factor("PORO"), {}, "A has no effect"),
        ({"grid": TRANX}, factor("MULTX"), {}, "A has no effect"),
        ({"grid": "MULTZ\n 24*0 /\n"}, factor("MULTZ"), {}, "A has no effect"),
        ({"grid": "ACTNUM\n 1 0 22*1 /\n"}, factor("PERMX", box=[2, 2, 1, 1, 1, 1]), {}, "A has no effect"),
        ({"poro": "PORO\n 24*<A> /\nEQUALS\n PORO 0.2 /\n/\n"}, {}, {}, r"BOX.DATA:\d+: .*A has no effect"),
        ({"solution": "EQUIL\n 2000 200 <A> /\n" + PARTS["solution"]}, {}, {}, "a later EQUIL replaces it"),
        ({"grid": FAULTS + "MULTFLT\n F <A> /\n 'F*' 1 /\n/\n"}, {}, {}, "a later record replaces it"),
        ({"grid": "MULTNUM\n 24*1 /\nMULTREGT\n 1 2 <A> /\n/\n"}, {}, {}, "no cell is in one of its regions"),
        ({"schedule": CONTROL.format("<A>") + CONTROL.format(9) + STEP}, {}, {}, "before any time passes"),
        ({"schedule": STEP + CONTROL.format("<A>")}, {}, {}, "after the deck's last date"),
        ({"schedule": "WCONHIST\n P1 OPEN ORAT 9 <A> /\n/\n" + STEP}, {}, {}, "only records a measurement"),
        ({"schedule": "WCONINJH\n I1 WATER OPEN 9 <A> /\n/\n" + STEP}, {}, {}, "only records a measurement"),
        ({"summary": "SUMMARY\nSUMTHIN\n <A> /\n"}, {}, {}, "only in a request for output"),
        ({"grid": FAULTS}, factor("MULTFLT", record="NORTHERN1"), {}, "NORTHERN1 and NORTHERN2 are one"),
        ({"grid": FAULTS + "MULTFLT\n NORTHERN2 <A> /\n/\n"}, {}, {}, "NORTHERN1 and NORTHERN2 are one"),
        ({"schedule": "COMPDAT\n P1 2* 1 2 OPEN 1* 9 0.2 99 <A> /\n/\n" + STEP}, {}, {}, "skin are not used"),
        ({"props": "EHYSTR\n 0.1 0 <A> 1* KR /\n"}, {}, {}, "that item of EHYSTR"),
        ({"schedule": "ZIPPY2\n <A> /\n" + STEP}, {}, {}, "does not support ZIPPY2"),
        ({}, {}, {"SATNUM": FIELD}, "a prior of whole numbers"),
    ],
)
def test_a_parameter_that_cannot_act_as_meant_is_refused(tmp_path, parts, settings, inputs, message):
    with pytest.raises(InputError, match=message):
        flow(tmp_path, settings, **parts).check(inputs or {"A": 0.5}, Request())


@pytest.mark.parametrize(
    "parts",
    [
        {"grid": "FLUXNUM\n 12*1 12*2 /\nMULTREGT\n 1 2 1 X ALL F /\n 1 2 <A> Z /\n/\n"},
        {"schedule": "COMPDAT\n P1 2* 1 2 OPEN 2* 0.2 1* <A> /\n/\n" + STEP},
        {"schedule": "WCONHIST\n P1 OPEN LRAT 9 <A> /\n/\n" + STEP},
        {"schedule": "WHISTCTL\n RESV /\nWCONHIST\n P1 OPEN ORAT 9 <A> /\n/\n" + STEP},
        {"props": "EHYSTR\n <A> 0 0.5 1* KR /\n"},
    ],
)
@needs_program
def test_a_scalar_that_may_act_is_accepted(tmp_path, parts):
    assert flow(tmp_path, **parts).check({"A": 0.5}, Request()) is None


@pytest.mark.parametrize("later", ["'I*'", "'*WAT'", "'*W*'"])
def test_an_edit_of_a_well_reaches_its_records_under_a_pattern_and_no_other_wells(tmp_path, later):
    wells = PARTS["wells"] + "WELSPECS\n I2 G 1 3 1* WATER /\n/\nCOMPDAT\n I2 2* 1 2 OPEN 2* 0.2 /\n/\n"
    schedule = (
        f"WLIST\n '*WAT' NEW I1 I2 /\n/\n{STEP}WCONINJE\n {later} WATER OPEN RATE 40 1* 450 /\n/\n{STEP}"
    )
    simulator = flow(tmp_path, factor("WCONINJE", record="I1", item=5), wells=wells, schedule=schedule)
    result, _ = simulate(simulator, {"A": 0.5}, {"WWIR:I1": (), "WWIR:I2": ()})
    close([result.series[key].values for key in ("WWIR:I1", "WWIR:I2")], [[100, 20], [0, 40]])


@both_flows
@pytest.mark.parametrize(("keyword", "default"), [("NTG", 1), ("SWCR", 0.2), ("KRW", 1)])
def test_a_factor_acts_on_an_array_that_the_deck_leaves_at_its_default(tmp_path, program, keyword, default):
    settings = factor(keyword, box=[1, 4, 1, 3, 1, 1]) | {"program": program}
    simulator = flow(tmp_path, settings, output="ENDSCALE\n/\n", props="FILLEPS\n")
    value = 1.1 if keyword == "SWCR" else 0.5
    close(received(simulator, {"A": value})[keyword], default * np.where(TOP, value, 1))


@pytest.mark.parametrize(
    ("perm", "settings", "permy", "permz"),
    [
        (LISTED_PERMS, {}, FIELD / 2, FIELD * np.where(TOP, 0.1, 0.01)),
        (LISTED_PERMS, {"dependents": {"PERMZ": "none"}}, FIELD / 2, np.where(TOP, 20, 2)),
        (LISTED_PERMS, {"edits": {"A": {"keyword": "PERMZ"}}}, FIELD / 2, 0.5),
        (LISTED_PERMS.replace("12*20 12*2", "24*<A>"), {}, FIELD / 2, 0.5),
        (LISTED_PERMS + "EQUALS\n PERMZ <A> 4* 1 1 /\n/\n", {}, FIELD / 2, np.where(TOP, 0.5, FIELD / 100)),
        (
            LISTED_PERMS,
            {"edits": {"A": {"keyword": "PERMZ", "box": [1, 4, 1, 3, 1, 1]}}},
            FIELD / 2,
            np.where(TOP, 0.5, FIELD / 100),
        ),
        (
            "PERMY\n 24*50 /\nCOPY\n PERMY PERMX /\n PERMY PERMZ /\n/\nMULTIPLY\n PERMZ <A> /\n/\n",
            {},
            FIELD,
            FIELD / 2,
        ),
    ],
)
def test_listed_permeabilities_follow_a_field_unless_the_case_says_otherwise(
    tmp_path, perm, settings, permy, permz
):
    scalars = {"A": 0.5} if "<A>" in perm or "edits" in settings else {}
    found = received(flow(tmp_path, settings, perm=perm), {"PERMX": FIELD, **scalars})
    close(found["PERMY"], permy)
    close(found["PERMZ"], permz)


def test_only_the_rocks_arrays_and_multipliers_need_no_run_to_prove_them(tmp_path):
    grid = FAULTS + "MULTFLT\n F <FAULT> /\n/\nEQUALS\n NTG <NET> /\n/\nMINPV\n <LEAST> /\n"
    edits = {"ROCK": {"keyword": "PERMX"}, "CONTACT": {"keyword": "EQUIL", "record": 1, "item": 3}}
    inputs = dict.fromkeys(["FAULT", "NET", "LEAST", *edits], 0.5)
    assert flow(tmp_path, {"edits": edits}, grid=grid).unproven_scalars(inputs) == {"LEAST", "CONTACT"}


def test_a_field_may_hold_region_numbers(tmp_path):
    regions = 1.0 + (FIELD > 0.75)
    close(received(flow(tmp_path, output="REGDIMS\n 2 /\n"), {"FIPNUM": regions})["FIPNUM"], regions)


def test_a_discrete_scalar_picks_a_layer_a_box_or_a_file(tmp_path):
    for number in (1, 2):
        (tmp_path / f"poro_{number}.inc").write_text(f"PORO\n 24*0.{number} /\n")
    parts = {"poro": "INCLUDE\n 'poro_<L>.inc' /\n", "grid": "EQUALS\n NTG 0.5 1 4 1 3 1 <K> /\n/\n"}
    simulator = flow(tmp_path, wells=PARTS["wells"].replace("'P1' 2* 1 2", "'P1' 2* 1 <K>"), **parts)
    assert {"poro_1.inc", "poro_2.inc"} < {path.name for path in simulator.files()}
    for number in (1.0, 2.0):
        result, folder = simulate(simulator, {"L": number, "K": number}, {"COPR:P1:4,3,1": ()})
        close(initial(folder)["PORO"], [number / 10] * CELLS)
        close(initial(folder)["NTG"], np.where(TOP | (number == 2), 0.5, 1))
        assert (at(result, "COPR:P1:4,3,1", "2020-02-01") > 99) == (number == 1)
    with pytest.raises(InputError, match=r"BOX.DATA:\d+: there is no file .*poro_1.5.inc"):
        new_run(simulator, {"L": 1.5, "K": 1.0})
    with pytest.raises(InputError, match="differ in PORO"):
        simulator.describe().value("PORO")


def test_eclipse_refuses_names_that_it_would_cut_to_one(tmp_path):
    parts = {
        name: PARTS[name].replace("P1", "PRODUCER1").replace("I1", "PRODUCER2")
        for name in ("wells", "schedule")
    }
    with pytest.raises(InputError, match="PRODUCER1 and PRODUCER2 are one to Eclipse"):
        new_run(flow(tmp_path, {"program": sys.executable}, Eclipse, **parts))
