"""Pressures from Flow's RFT file, at the gauge's depth, against hydrostatics and Flow's own densities."""

import numpy as np
import pytest

from eclipse.decks import at, both_flows, needs_program, times, write_deck
from eclipse.test_fluids import BEYOND_TABLES, WET
from eclipse.test_gauges import FOOT, PSI, hydrostatic, still_reservoir
from from_ert.test_command_files import command, simulate
from seismatch.api import Request, StudyError

DATE = "2020-02-01"


def gauges(folder, depths, parts, program="flow", then=(), restart="", **settings):
    """`depths` are by cell. Each cell has a well that hardly flows."""
    heads = "".join(f" W{n} G {i} {j} 1* OIL /\n" for n, (i, j, _) in enumerate(depths))
    holes = "".join(f" W{n} 2* {k} {k} OPEN 1* 1E-6 0.2 /\n" for n, (_, _, k) in enumerate(depths))
    wells = f"WELSPECS\n{heads}/\nCOMPDAT\n{holes}/\n"
    wells += "WCONPROD\n 'W*' OPEN BHP 5* 50 /\n/\nWRFTPLT\n 'W*' REPT /\n/\n"
    write_deck(folder, **parts | {"wells": wells, "schedule": f"{restart}DATES\n 1 FEB 2020 /\n/\n"})
    arguments = ["--enable-opm-rst-file=true"] * ("DEN" in restart)
    steps = [{"use": "flow", "deck": "BOX", "program": [program], "arguments": arguments}, *then]
    settings |= {"templates": {"BOX.DATA": "BOX.DATA"}, "eclipse_output": "BOX", "rft_file": True}
    keys = [
        [f"RFT:W{n}:{i},{j},{k}@{depth:.3f}" for depth in own]
        for n, ((i, j, k), own) in enumerate(depths.items())
    ]
    request = Request({key: times(DATE) for own in keys for key in own})
    result = simulate(command(folder, steps=steps, **settings), folder / "run", request=request)
    return np.array([[at(result, key, DATE) for key in own] for own in keys])


def weight(pressures, metres):
    return np.diff(pressures).item() / (metres * 9.80665e-5)


@both_flows
@pytest.mark.parametrize("field", [False, True])
def test_pressures_are_hydrostatic_in_gas_oil_and_water(tmp_path, program, field):
    length, pressure = (FOOT, PSI) if field else (1, 1)
    depths = {(1, 1, 1): (1852, 1888), (2, 1, 2): (2041, 2079), (3, 2, 1): (2151, 2188)}
    own = {cell: np.divide(pair, length) for cell, pair in depths.items()}
    found = gauges(tmp_path, own, still_reservoir(field), program) * pressure
    assert found == pytest.approx(np.vectorize(hydrostatic)(list(depths.values())), abs=0.01)


@needs_program
@pytest.mark.parametrize(
    ("restart", "dissolved", "factor"), [("RPTRST\n BASIC=2 /\n", 90, 1.255), ("", 134.6, 1.42)]
)
def test_live_oil_has_the_restart_files_gas_or_else_is_saturated(tmp_path, restart, dissolved, factor):
    found = gauges(tmp_path, {(2, 2, 2): (2010, 2030)}, {}, restart=restart)
    assert weight(found, 20) == pytest.approx((850 + 0.9 * dissolved) / factor, rel=0.01)


@needs_program
def test_wet_gas_is_saturated_too(tmp_path):
    found = gauges(tmp_path, {(2, 2, 1): (2000, 2010)}, WET)
    # Two thirds of the way from 20 to 200 bar in PVTG.
    assert weight(found, 10) == pytest.approx((0.9 + 850 * 7e-5) * (1 / 0.06 + 2 / 0.005) / 3, rel=0.01)


@needs_program
def test_other_fluids_need_the_restart_files_densities(tmp_path):
    parts = BEYOND_TABLES["co2"] | {"solution": "PRESSURE\n 24*110 /\nSGAS\n 24*0 /\nRS\n 24*0 /\n"}
    depths = {(2, 2, 2): (2010, 2030)}
    assert 1010 < weight(gauges(tmp_path / "a", depths, parts, restart="RPTRST\n BASIC=2 DEN /\n"), 20) < 1040
    with pytest.raises(StudyError, match=r"tables do not give it.*rft_density"):
        gauges(tmp_path / "b", depths, parts)


@needs_program
def test_without_a_deck_the_density_is_stated(tmp_path):
    given = {(2, 2, 2): (2010, 2030)}, {}, "flow", [{"use": "delete", "path": "BOX.DATA"}]
    with pytest.raises(StudyError, match=r"there is no deck BOX.DATA.*rft_density"):
        gauges(tmp_path / "none", *given)
    own, corrected = (gauges(tmp_path / str(rho), *given, rft_density=rho) for rho in (0, 700))
    assert (corrected - own).ravel() == pytest.approx([-0.6864655, 0.6864655])
