"""What rock physics learns of a deck's fluids and regions."""

import re

import numpy as np
import pytest

from eclipse.decks import CELLS, PARTS, both_flows, flow, needs_program, needs_wheel, simulate
from support import shared_data

SURVEYS = ["2020-01-01", "2020-02-01"]
STORAGE = {
    "runspec": "GAS\nWATER\nCO2STORE\n",
    "fluids": "SGWFN\n 0 0 1 0\n 0.8 0.9 0 0 /\nROCK\n 100 5E-5 /\n",
    "props": "RTEMP\n 40 /\nSALINITY\n 0.7 /\n",
    "solution": "PRESSURE\n 24*110 /\nSWAT\n 24*0.6 /\nSGAS\n 24*0.4 /\n",
    "summary": "",
    "wells": "",
    "schedule": "TSTEP\n 31 /\n",
}
BRINE_AS_OIL = STORAGE | {
    "runspec": "GAS\nOIL\nCO2STORE\nDISGAS\n",
    "fluids": STORAGE["fluids"].replace("SGWFN", "SGOF"),
    "solution": "PRESSURE\n 24*110 /\nSGAS\n 24*0.4 /\nRS\n 24*0 /\n",
}
CO2_DENSITY = 683.5  # kg/m³ at 110 bar and 40 °C, after Span and Wagner (1996).


def states_of(simulator):
    states = simulate(simulator, surveys=SURVEYS)[0].states
    assert states.keys() == simulator.describe().states
    return states


@both_flows
def test_densities_temperature_and_regions_come_with_the_states(tmp_path, program):
    props = "RTEMPVD\n 2000 70\n 2100 80 /\nREGIONS\nFIPNUM\n 12*1 12*2 /\nFIPZONE\n 6*2 18*1 /\n"
    states = states_of(flow(tmp_path, {"program": program}, props=props, output="UNIFOUT\nREGDIMS\n 2 2 /\n"))
    # PVTW and PVDG at the datum's 200 bar.
    assert states["water_density"][0, 0] == pytest.approx(1020 / 1.02, 1e-3)
    assert states["gas_density"][0, 0] == pytest.approx(0.9 / 0.005, 1e-2)
    assert states["oil_density"].shape == (2, CELLS)
    np.testing.assert_allclose(states["temperature"][[0, -1]], [343.65, 345.15])
    assert states["fipnum"].tolist() == [1] * 12 + [2] * 12 and states["fipzone"].sum() == 30
    assert (states["oil_surface_density"] == 850).all() and (states["satnum"] == 1).all()


WET_GAS = "PVTG\n 20 1E-5 0.06 0.012\n 0 0.0598 0.012 /\n 200 1E-4 0.005 0.02\n 0 0.0049 0.02 /\n"
WET_GAS += " 500 3E-4 0.003 0.03\n 0 0.0028 0.03 /\n/\n"
WET = {
    "runspec": PARTS["runspec"] + "VAPOIL\n",
    "fluids": re.sub(r"PVDG[^/]*/\n", WET_GAS, PARTS["fluids"]),
    "solution": "EQUIL\n 2010 140 2100 0 2010 0 0 1 /\nRVVD\n 1900 2E-5\n 2010 2E-5 /\n",
    "wells": "",
    "summary": "",
    "schedule": "TSTEP\n 0.01 /\n",
}
DEAD = {
    "runspec": "OIL\nWATER\nGAS\n",
    "fluids": re.sub(r"PVTO.*?\n/\n", "PVDO\n 50 1.2 1\n 400 1.1 1.2 /\n", PARTS["fluids"], flags=re.DOTALL),
    "solution": "EQUIL\n 2000 200 2100 0 1900 0 /\n",
}


@needs_program
@pytest.mark.parametrize("parts", [{}, WET, DEAD, "SPE1CASE2"], ids=["live", "wet", "dead", "field units"])
def test_densities_from_the_tables_are_flows_own(tmp_path, parts):
    found = []
    for own_format in ("true", "false"):
        settings = {"arguments": [f"--enable-opm-rst-file={own_format}"]}
        if isinstance(parts, str):
            text = shared_data(f"spe1/{parts}.DATA").read_text()
            (tmp_path / "SPE1.DATA").write_text(
                re.sub(r"\nTSTEP.*?\nEND", "\nTSTEP\n 31 /\nEND", text, flags=re.S)
            )
            simulator = flow(tmp_path, settings | {"deck": "SPE1.DATA"})
        else:
            simulator = flow(tmp_path, settings, **parts)
        found.append(simulate(simulator, surveys=simulator.describe().report_times[-1:])[0].states)
    for name in ("oil_density", "water_density", "gas_density"):
        np.testing.assert_allclose(found[1][name], found[0][name], 2e-3)
        assert not np.array_equal(found[1][name], found[0][name])


@both_flows
def test_a_member_whose_well_is_shut_before_a_survey_has_its_states(tmp_path, program):
    schedule = "WCONPROD\n P1 OPEN ORAT 60 4* 50 /\n/\nWECON\n P1 80 /\n/\nTSTEP\n 10 10 11 /\n"
    states = states_of(flow(tmp_path, {"program": program}, schedule=schedule))
    assert 700 < states["oil_density"][1].mean() < 800


SALTY = "PVTWSALT\n 200 0 /\n 0 1.02 4E-5 0.4 0\n 100 1.0 4E-5 0.5 0 /\nBDENSITY\n 1020 1090 /\n"
BEYOND_TABLES = {
    # Dissolution is slow, so the brine beside the gas is not saturated.
    "co2": BRINE_AS_OIL | {"wells": PARTS["wells"].replace("'WATER'", "'GAS'") + "DRSDT\n 0.1 /\n"},
    "brine": {
        "runspec": PARTS["runspec"] + "BRINE\n",
        "fluids": re.sub(r"PVTW\n.*\n", SALTY, PARTS["fluids"]),
        "grid": "ACTNUM\n 5*1 0 18*1 /\n",
        "solution": PARTS["solution"] + "SALTVD\n 1900 40\n 2200 90 /\n",
    },
    "thermal": {
        "runspec": PARTS["runspec"] + "THERMAL\n",
        "grid": "THCONR\n 24*200 /\n",
        "props": "SPECHEAT\n 0 2 4 1\n 200 2 4 1 /\nSPECROCK\n 0 2000\n 200 2000 /\n"
        "WATDENT\n 293 3E-4 3E-6 /\n",
        "solution": PARTS["solution"] + "RTEMPVD\n 1900 70\n 2200 90 /\n",
        "wells": PARTS["wells"] + "WTEMP\n I1 30 /\n/\n",
    },
}
PRODUCE = "WCONPROD\n P1 OPEN ORAT 60 4* 50 /\n/\nTSTEP\n 10 /\n"


@needs_program
@pytest.mark.parametrize("physics", BEYOND_TABLES)
@pytest.mark.parametrize("end", ["WECON\n P1 80 /\n/\n", "WCONPROD\n P1 OPEN ORAT 60 4* 480 /\n/\n"])
def test_densities_that_no_table_gives_are_flows_own_also_once_it_has_shut_a_well(tmp_path, physics, end):
    def run(schedule, dates, **settings):
        parts = BEYOND_TABLES[physics] | {"schedule": schedule}
        simulator = flow(tmp_path, settings, **parts)
        return simulate(simulator, {"PORO": simulator.describe().value("PORO") / 2}, {"WOPR:P1": ()}, dates)[
            0
        ]

    own = run(PRODUCE, ["2020-01-11"], arguments=["--enable-opm-rst-file=true"]).states
    shut = run(f"{PRODUCE}{end}TSTEP\n 10 11 /\n", ["2020-01-11", "2020-02-01"])
    assert shut.series["WOPR:P1"].values[-1] == 0 and shut.states.keys() == own.keys()
    for name in ("water_density", "gas_density"):
        np.testing.assert_allclose(shut.states[name][0], own[name][0], 1e-5)
        assert 0 < np.abs(shut.states[name][1] / own[name][0] - 1).max() < 0.4


def test_a_deck_that_states_no_temperature_gives_none(tmp_path):
    assert not {"temperature", "salinity", "co2_saturation"} & flow(tmp_path).describe().states


@pytest.mark.parametrize(
    ("program", "parts"),
    [
        pytest.param("wheel", STORAGE, marks=needs_wheel),
        pytest.param("wheel", STORAGE | {"runspec": "GASWAT\nCO2STORE\n"}, marks=needs_wheel),
        pytest.param("flow", BRINE_AS_OIL, marks=needs_program),
    ],
)
def test_stored_co2_is_co2_in_brine_however_the_phases_are_declared(tmp_path, program, parts):
    states = states_of(flow(tmp_path, {"program": program}, **parts))
    for name, value in {"co2_saturation": 0.4, "gas_saturation": 0.4, "water_saturation": 0.6}.items():
        np.testing.assert_allclose(states[name][0], value, 1e-6)
    np.testing.assert_allclose(states["gas_density"][0], CO2_DENSITY, 5e-3)
    np.testing.assert_allclose(states["temperature"], 313.15)
    np.testing.assert_allclose(states["salinity"], 0.0393, 1e-3)
    assert (
        1010 < states["water_density"][0, 0] < 1040 and not {"oil_density", "dissolved_gas"} & states.keys()
    )


@both_flows
def test_flow_tells_its_version(tmp_path, program):
    assert " 20" in flow(tmp_path, {"program": program}).version()
