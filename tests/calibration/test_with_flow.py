"""The built-in rock physics on real runs of Flow."""

import numpy as np
import pytest

import seismatch
from eclipse.decks import PARTS, at, both_flows, flow, needs_wheel, simulate, write_deck
from seismatch_plugins.rock_physics import CementedSand, Regression, SoftSand

DATES = ("2020-02-01", "2020-03-01")
CELLS = {"1,1,1": 0, "2,1,1": 1, "4,3,1": 11, "1,1,2": 12}
BULK_VOLUMES = np.repeat([100 * 50 * 10, 100 * 50 * 20], 12)
REPORTS = "DATES\n 1 FEB 2020 /\n 1 MAR 2020 /\n/\n"
RIGID = "ROCK\n 200 1E-12 /"


def injector_and_brine_producer(rate):
    return (
        "WELSPECS\n I1 G 1 1 1* GAS /\n/\nCOMPDAT\n I1 2* 1 2 OPEN 2* 0.2 /\n/\n"
        f"WCONINJE\n I1 GAS OPEN RATE {rate} 1* 450 /\n/\n"
        "WELSPECS\n P1 G 4 3 1* WATER /\n/\nCOMPDAT\n P1 2* 2 2 OPEN 2* 0.2 /\n/\n"
        "WCONPROD\n P1 OPEN BHP 5* 112 /\n/\n"
    )


def assert_densities_follow_masses(simulator, surface_densities):
    """Flow reports each component in place as a volume at the surface."""
    keys = {f"{vector}:{cell}": DATES for vector in surface_densities for cell in CELLS}
    result, _ = simulate(simulator, series=keys, surveys=DATES)
    masses = [
        [
            sum(density * at(result, f"{v}:{cell}", date) for v, density in surface_densities.items())
            for cell in CELLS
        ]
        for date in DATES
    ]
    cells = list(CELLS.values())
    expected = np.diff(masses, axis=0)[0] / BULK_VOLUMES[cells]
    for model in (SoftSand(), CementedSand(), Regression()):
        found = np.diff(model.elastic({**result.states, "depth": 2000.0})["density"], axis=0)[0, cells]
        np.testing.assert_allclose(found, expected, atol=0.005 * np.abs(expected).max())
    return expected


@needs_wheel
@pytest.mark.parametrize("net_to_gross", [1.0, 0.1])
def test_stored_co2_changes_a_cells_density_by_the_mass_that_flow_moves(tmp_path, net_to_gross):
    simulator = flow(
        tmp_path,
        {"program": "wheel"},
        runspec="GAS\nWATER\nCO2STORE\nMETRIC\n",
        grid=f"NTG\n 24*{net_to_gross} /\n",
        fluids=f"SGWFN\n 0 0 1 0\n 0.4 0.2 0.1 0\n 0.8 0.9 0 0 /\n{RIGID}\nRTEMP\n 40 /\n",
        solution="EQUIL\n 2000 110 1900 0 /\n",
        summary="SUMMARY\n",
        wells=injector_and_brine_producer(20_000 * net_to_gross),
        schedule=REPORTS,
    )
    # CO2 and fresh water at 1 atmosphere and 60 °F, as Flow prints them.
    change = assert_densities_follow_masses(simulator, {"BGIP": 1.868433, "BWIP": 998.1077})
    assert change.min() < -3 * net_to_gross


@both_flows
@pytest.mark.parametrize("net_to_gross", [1.0, 0.1])
def test_oil_gas_and_water_do_so_too(tmp_path, program, net_to_gross):
    simulator = flow(
        tmp_path,
        {"program": program},
        grid=f"NTG\n 24*{net_to_gross} /\n",
        fluids=PARTS["fluids"].replace("ROCK\n 200 4E-5 /", RIGID),
        wells=PARTS["wells"].replace("'RATE' 200", f"'RATE' {200 * net_to_gross}"),
        schedule=f"WCONPROD\n P1 OPEN ORAT {300 * net_to_gross} 4* 20 /\n/\n{REPORTS}",
    )
    change = assert_densities_follow_masses(simulator, {"BOIP": 850, "BGIP": 0.9, "BWIP": 1020})
    assert np.abs(change).max() > 3 * net_to_gross


@needs_wheel
def test_a_study_takes_its_regions_from_the_deck(tmp_path):
    write_deck(
        tmp_path,
        perm="PERMX\n 24*<K> /\nPERMY\n 24*200 /\nPERMZ\n 24*20 /\n",
        props="REGIONS\nFIPNUM\n 12*1 12*2 /\n",
    )
    np.save(tmp_path / "d.npy", np.full((2, 3, 4), 2200.0))
    survey = {"date": DATES[0], "file": str(tmp_path / "d.npy")}
    regions = {1: "soft_sand", 2: {"use": "soft_sand", "sand_density": "<GRAINS>"}}
    case = {
        "ensemble_size": 2,
        "simulator": {"use": "flow", "deck": str(tmp_path / "BOX.DATA"), "program": "wheel"},
        "parameters": {
            "K": {"use": "uniform", "min": 150, "max": 250},
            "GRAINS": {"use": "constant", "value": 2850},
        },
        "observations": {
            "s": {
                "use": "seismic",
                "attribute": "density",
                "unit": "kg/m3",
                "error": 100,
                "surveys": [survey],
            }
        },
        "rock_physics": {"use": "by_region", "region": "fipnum", "regions": regions},
        "updater": {"use": "es_mda", "steps": 1},
        "executor": {"use": "local", "jobs": 1},
    } | dict.fromkeys(("localization", "reduction", "residual"), "none")
    top, bottom = seismatch.run(case, tmp_path / "study").surveys("s", 0)["mean"].values.reshape(2, 12)
    assert np.median(bottom - top) == pytest.approx(0.75 * 200, abs=3)

    del regions[1]
    with pytest.raises(seismatch.InputError, match="no rock physics for fipnum 1"):
        seismatch.check(case)
    case["rock_physics"] |= {"region": "satnum", "elsewhere": "soft_sand"}
    with pytest.raises(seismatch.InputError, match=r"no cell has satnum 2; there are 1$"):
        seismatch.check(case)
