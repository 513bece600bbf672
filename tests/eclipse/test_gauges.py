"""RFT points by position: their cells against resdata's, and their pressures on Flow against hydrostatics."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from eclipse.decks import at, both_flows, flow, needs_program, needs_wheel, simulate
from eclipse.test_fluids import BEYOND_TABLES
from seismatch.api import Gauge, InputError
from seismatch_adapters.observations.rft_table import RftTable

FOOT, PSI, POUNDS, BARREL = 0.3048, 0.06894757293168, 16.01846337396, 0.158987294928
ORIGIN, TURN = np.array([456_000.0, 7_321_000.0]), np.radians(35)


def listing(name, values):
    return f"{name}\n" + "".join(f" {value!r}\n" for value in np.ravel(values).tolist()) + "/\n"


def faulted(twist=0.0, mirrored=False):
    """4 × 3 × 2 uneven cells on leaning pillars. They dip, and a fault throws half of them down by 14."""
    x, y = np.meshgrid([0.0, 80, 200, 260, 400], [0.0, 50, 130, 180])
    y = y + 0.2 * x
    tops = np.dstack([x, y, np.full(x.shape, 1950.0)])
    i, j = np.repeat(np.arange(5), 2)[1:-1], np.repeat(np.arange(4), 2)[1:-1]
    surface = (2000 + 0.05 * x - 0.03 * y + twist * x * y)[j][:, i] + 14 * (np.arange(8) >= 4)
    along, across = np.array([np.cos(TURN), np.sin(TURN)]), np.array([-np.sin(TURN), np.cos(TURN)])
    return "".join(
        [
            "MAPUNITS\n METRES /\n",
            listing(
                "MAPAXES", [ORIGIN + across * (-1000 if mirrored else 1000), ORIGIN, ORIGIN + 1000 * along]
            ),
            listing("COORD", np.stack([tops, tops + np.array([60, -25, 150])], axis=2)),
            listing("ZCORN", [surface, surface + 10, surface + 10, surface + 30]),
            "ACTNUM\n 5*1 0 18*1 /\n",
        ]
    )


def read(folder, model, points, header="well,date,x,y,tvd,pressure,error", date="2020-02-01", **settings):
    rows = [f"A1,{date},{','.join(map(str, point))},200,1" for point in points]
    (folder / "rft.csv").write_text("\n".join([header, *rows]))
    return RftTable(file=folder / "rft.csv", **settings).read(model, False)


@needs_wheel
@pytest.mark.parametrize("mirrored", [False, True])
def test_cells_are_those_that_resdata_finds(tmp_path, mirrored):
    from resdata.grid import Grid

    simulator = flow(tmp_path, geometry=faulted(mirrored=mirrored))
    model, folder = simulator.describe(), simulate(simulator)[1]
    theirs = Grid(str(next(folder.glob("*.EGRID"))))
    rng = np.random.default_rng(0)
    points = (rng.choice(model.grid.centres, 500) + rng.normal(0, (35, 35, 6), (500, 3))).round(2).tolist()
    # resdata's own cells are off by the rounding of MAPAXES, so points on a face are left out.
    shifts = np.vstack([np.zeros(3), np.diag([0.3, 0.3, 0.03]), -np.diag([0.3, 0.3, 0.03])])
    found = [{theirs.find_cell(*(point + shift)) for shift in shifts} for point in points]
    points, expected = zip(
        *((p, own.pop()) for p, own in zip(points, found, strict=True) if len(own) == 1), strict=True
    )
    data = read(tmp_path, model, points, misplaced="set_aside")
    usable = [cell is not None and theirs.active(ijk=cell) for cell in expected]
    assert [Gauge.parse(key).cell for key in data.keys] == [
        tuple(index + 1 for index in cell) for cell, use in zip(expected, usable, strict=True) if use
    ]
    assert len({key.partition("@")[0] for key in data.keys}) == 23 and len(data.set_aside) > 100
    assert data.positions == pytest.approx(np.array(points)[usable])


def test_twisted_cells_in_feet_on_a_map_in_metres(tmp_path):
    model = flow(
        tmp_path, geometry=faulted(twist=2e-4), runspec="OIL\nWATER\nGAS\nDISGAS\nFIELD\n"
    ).describe()
    points = model.grid.centres / (1, 1, FOOT)
    data = read(
        tmp_path, model, points.tolist(), "well,date,east (m),north (m),tvd (ft),pressure (psi),error"
    )
    assert [Gauge.parse(key).cell for key in data.keys] == list(map(tuple, (model.grid.ijk + 1).tolist()))
    assert data.positions == pytest.approx(model.grid.centres)
    with pytest.raises(InputError, match="the column tvd is in m, and the grid's is in ft"):
        read(tmp_path, model, points.tolist(), "well,date,x,y,tvd (m),pressure,error")


def test_misplaced_points_are_refused_together(tmp_path):
    (tmp_path / "zones.txt").write_text("1 Upper Reservoir\n2 Lower Reservoir -- two names\n")
    points = [
        (50, 25, 2005, "upper"),
        (50, 25, 2015, "Reservoir"),
        (50, 25, 2015, "Upper"),
        (450, 25, 2005, ""),
        (50, 25, -2005, ""),
        (150, 75, 2005, ""),
        (50, 25, 2005, "Uper"),
        (50, "", 2005, ""),
    ]
    model = flow(tmp_path, grid="ACTNUM\n 5*1 0 18*1 /\n").describe()
    with pytest.raises(InputError) as refusal:
        read(tmp_path, model, points, "well,date,x,y,tvd,zone,pressure,error", zones=tmp_path / "zones.txt")
    expected = {
        4: "is in the cell (1, 1, 2), which is in Lower and Reservoir and not in Upper",
        5: "is outside the grid, which lies within x from 0 to 400, and y from 0 to 150",
        6: "is above the grid, whose column (1, 1) reaches from 2000.0 to 2030.0 m",
        7: "is in the inactive cell (2, 2, 1). To go on without it, set `misplaced: set_aside`",
        8: "there is no zone Uper, only Upper, Reservoir, Lower",
        9: "needs its well and cell (i, j, k), or its position",
    }
    for fault, (line, message) in zip(refusal.value.faults, expected.items(), strict=True):
        assert fault.place.endswith(f"rft.csv:{line}") and message in fault.message


SURFACE = {"oil": 800.0, "water": 1030.0, "gas": 0.9}
VOLUME_FACTORS = {"oil": (1.22, 1.16), "gas": (0.012, 0.003)}  # At 100 and 400 bar.
GOC, WOC = 1950.0, 2100.0


def density(depth, pressure):
    if depth > WOC:
        return SURFACE["water"] / 1.02 * np.exp(4e-5 * (pressure - 200))
    phase = "gas" if depth < GOC else "oil"
    return SURFACE[phase] * np.interp(pressure, (100, 400), 1 / np.array(VOLUME_FACTORS[phase]))


def hydrostatic(depth):
    """In bar, from 200 at the depth of 2000 m."""
    slope = lambda z, p: density(z, p[0]) * 9.80665e-5  # noqa: E731
    return solve_ivp(slope, (2000, depth), [200.0], rtol=1e-9, atol=1e-9).y[0, -1]


def still_reservoir(field):
    """Columns in the gas cap, the oil leg and the aquifer. A third of the pores holds connate water."""
    z, p, rho, bg = (1 / FOOT, 1 / PSI, 1 / POUNDS, 1000 * FOOT**3 / BARREL) if field else (1, 1, 1, 1)
    (bo_low, bo_high), (bg_low, bg_high) = VOLUME_FACTORS.values()
    tops = listing("TOPS", z * np.tile([1850.0, 2000, 2150, 2150], 3))
    return {
        "runspec": "OIL\nWATER\nGAS\n" + ("FIELD\n" if field else "METRIC\n"),
        "geometry": f"DX\n 24*{100 * z} /\nDY\n 24*{50 * z} /\nDZ\n 24*{40 * z} /\n{tops}",
        "fluids": f"PVTW\n {200 * p} 1.02 {4e-5 / p} 0.4 0 /\nROCK\n {200 * p} {4e-5 / p} /\n"
        + listing("DENSITY", rho * np.array(list(SURFACE.values())))
        + f"PVDO\n {100 * p} {bo_low} 2\n {400 * p} {bo_high} 2 /\n"
        + f"PVDG\n {100 * p} {bg_low * bg} 0.02\n {400 * p} {bg_high * bg} 0.02 /\n"
        + "SWOF\n 0.33 0 1 0\n 1 1 0 0 /\nSGOF\n 0 0 1 0\n 0.66 1 0 0 /\n",
        "solution": f"EQUIL\n {2000 * z} {200 * p} {WOC * z} 0 {GOC * z} 0 0 0 0 /\n",
        "wells": "",
        "schedule": "DATES\n 1 FEB 2020 /\n/\n",
    }


@both_flows
@pytest.mark.parametrize("field", [False, True])
def test_pressures_are_hydrostatic_in_gas_oil_and_water(tmp_path, program, field):
    length, pressure = (FOOT, PSI) if field else (1, 1)
    points = np.array([(50, 25, 1852), (50, 25, 1928), (150, 25, 2001), (150, 25, 2079), (250, 75, 2188)])
    simulator = flow(tmp_path, {"program": program}, **still_reservoir(field))
    keys = read(tmp_path, simulator.describe(), (points / length).tolist()).keys
    dates = ["2020-01-01", "2020-01-20", "2020-02-01"]
    result = simulate(simulator, series=dict.fromkeys(keys, dates))[0]
    for key, depth in zip(keys, points[:, 2], strict=True):
        # The correction is 0.3 bar in gas and 1.8 in water. Connate water would add 0.2 to it in oil.
        assert [at(result, key, date) * pressure for date in dates] == pytest.approx(
            [hydrostatic(depth)] * 3, abs=0.01
        )


@both_flows
def test_the_gradient_follows_live_oil_and_then_the_water_that_sweeps_it(tmp_path, program):
    simulator = flow(tmp_path, {"program": program}, poro="PORO\n 12*0.25 0.002 11*0.25 /\n")
    keys = ["RFT:A1:1,1,2@2015", "RFT:A1:1,1,2@2025", "RFT:A1:2,3,2@2010", "RFT:A1:2,3,2@2030", "BPR:2,3,2"]
    result = simulate(simulator, series={key: ["2020-03-01"] for key in keys})[0]
    top, bottom, upper, lower, centre = (at(result, key, "2020-03-01") for key in keys)
    assert (bottom - top) / (10 * 9.80665e-5) == pytest.approx(1020 / 1.02, rel=0.01)
    # The oil has 90 m³ of gas in each, and a volume factor of about 1.25.
    assert (lower - upper) / (20 * 9.80665e-5) == pytest.approx((850 + 90 * 0.9) / 1.25, rel=0.015)
    assert (upper + lower) / 2 == pytest.approx(centre)


@needs_program
@pytest.mark.parametrize("physics", BEYOND_TABLES)
def test_fluids_that_the_tables_do_not_give_weigh_what_flow_says(tmp_path, physics):
    """The upper layer holds oil or CO2, and the lower one water."""
    parts = BEYOND_TABLES[physics] | {"wells": "", "schedule": "TSTEP\n 0.01 /\n"}
    parts["solution"] = parts["solution"].replace("2100 0 1900", "2010 0 1900").replace("24*0.4", "12*1 12*0")
    simulator = flow(tmp_path, {"arguments": ["--enable-opm-rst-file=true"]}, **parts)
    keys, date = [f"RFT:A1:4,1,{k}@{z}" for k in (1, 2) for z in (2005, 2015)], "2020-01-01T00:14:24"
    result = simulate(simulator, series={key: [date] for key in keys}, surveys=[date])[0]
    found = np.diff(np.reshape([at(result, key, date) for key in keys], (2, 2))).ravel() / (10 * 9.80665e-5)
    upper = result.states["gas_density" if physics == "co2" else "oil_density"]
    assert found == pytest.approx([upper[0, 3], result.states["water_density"][0, 15]], rel=0.005)
