"""What rock physics learns of a deck's fluids and regions."""

import numpy as np
import pytest

from eclipse.decks import CELLS, both_flows, flow, needs_program, needs_wheel, simulate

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
