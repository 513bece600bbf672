"""A small two-phase simulator that runs in-process and in batches.

One layer, incompressible oil and water, straight-line relative permeabilities. Water enters at the
centre and four corner wells produce, all at fixed bottom-hole pressures. The pressure is solved every
other step, and the saturation at each step, fully implicitly, from the injector downstream.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import solveh_banded

from seismatch.api import Array, Grid, Model, Result, Run, Series, Simulator, hookimpl

SIDE, CELL, HEIGHT, TOP = 32, 20.0, 10.0, 2000.0
START, STEP_DAYS, STEPS, STEPS_PER_SOLVE = np.datetime64("2020-01-01", "s"), 90, 12, 2
INITIAL_BAR, INJECTOR_BAR, PRODUCER_BAR = 250.0, 310.0, 190.0
CONNATE, MOVABLE = 0.2, 0.6
OIL_MOBILITY, MOBILITY_RATIO = 0.5, 0.6  # 1/cP, and water's end point over oil's.
DARCY = 0.008527  # m³/day from mD·m·bar/cP.
WELL_FACTOR = 2 * np.pi / np.log(0.2 * CELL / 0.1)
WELLS = {"I": (16, 16), "P1": (2, 2), "P2": (29, 2), "P3": (2, 29), "P4": (29, 29)}
AT_WELLS = np.array([j * SIDE + i for i, j in WELLS.values()])
WELL_BAR = np.array([INJECTOR_BAR, *[PRODUCER_BAR] * 4])
NEIGHBOURS = np.array([-1, 1, -SIDE, SIDE])
TIMES = START + np.arange(STEPS + 1) * np.timedelta64(STEP_DAYS, "D")


def water_share(movable: Array) -> Array:
    return MOBILITY_RATIO * movable / (1 + (MOBILITY_RATIO - 1) * movable)


def solve_pressure(conductivity: Array) -> tuple[Array, Array, Array]:
    """Pressure (members, cells), the flow into each cell from its four neighbours, and into it from wells."""
    faces = np.zeros((4, *conductivity.shape))
    for side, offset in ((1, 1), (3, SIDE)):
        here, there = conductivity[:, :-offset], conductivity[:, offset:]
        faces[side, :, :-offset] = 2 * here * there / (here + there)
    faces[1, :, SIDE - 1 :: SIDE] = 0
    faces[0], faces[2] = np.roll(faces[1], 1, axis=1), np.roll(faces[3], SIDE, axis=1)
    wells = WELL_FACTOR * conductivity[:, AT_WELLS]
    diagonal, pressure = faces.sum(axis=0), np.zeros_like(conductivity)
    diagonal[:, AT_WELLS] += wells
    pressure[:, AT_WELLS] = wells * WELL_BAR
    band = np.zeros((SIDE + 1, SIDE * SIDE), order="F")
    for member, source in enumerate(pressure):
        band[0], band[1], band[SIDE] = diagonal[member], -faces[1, member], -faces[3, member]
        source[:] = solveh_banded(band, source, lower=True, check_finite=False)
    inflow = [
        face * (np.roll(pressure, -step, axis=1) - pressure)
        for face, step in zip(faces, NEIGHBOURS, strict=True)
    ]
    return pressure, np.reshape(inflow, (4, -1)), wells * (WELL_BAR - pressure[:, AT_WELLS])


def downstream_order(inflow: Array) -> list[Array]:
    """Groups of cells, of all members at once, each fed only by earlier groups."""
    waiting = (inflow > 0).sum(axis=0)
    groups, ready = [], np.flatnonzero(waiting == 0)
    while len(ready):
        groups.append(ready)
        found = []
        for flow, step in zip(inflow, NEIGHBOURS, strict=True):
            fed = ready[flow[ready] < 0] + step
            waiting[fed] -= 1
            found.append(fed[waiting[fed] == 0])
        ready = np.concatenate(found)
    return groups


def flood(porosity: Array, permeability: Array) -> tuple[Array, Array, Array]:
    """Pressure and movable water at each time, (times, members, cells), and well rates at each step."""
    movable, pore_volume = np.zeros(porosity.size), porosity.ravel() * MOVABLE * CELL**2 * HEIGHT
    pressures, saturations, rates = [np.full(porosity.shape, INITIAL_BAR)], [movable.copy()], []
    share, bend = np.zeros(porosity.size + 2 * SIDE), MOBILITY_RATIO - 1
    for _ in range(STEPS // STEPS_PER_SOLVE):
        mobility = OIL_MOBILITY * (1 + bend * movable.reshape(porosity.shape))
        pressure, inflow, well_rates = solve_pressure(DARCY * HEIGHT * permeability * mobility)
        groups = downstream_order(inflow)
        injected = np.zeros(porosity.shape)
        injected[:, AT_WELLS[0]] = well_rates[:, 0]
        entering = np.maximum([*inflow, injected.ravel()], 0) * (STEP_DAYS / pore_volume)
        throughput = entering.sum(axis=0)
        for _ in range(STEPS_PER_SOLVE):
            for cells in groups:
                water = movable[cells] + entering[4, cells]
                for side, step in enumerate(NEIGHBOURS):
                    water += entering[side, cells] * share[cells + (SIDE + step)]
                # s + throughput · f(s) = water is a quadratic in s.
                linear = 1 + MOBILITY_RATIO * throughput[cells] - bend * water
                movable[cells] = new = 2 * water / (linear + np.sqrt(linear**2 + 4 * bend * water))
                share[cells + SIDE] = water_share(new)
            pressures.append(pressure)
            saturations.append(movable.copy())
            rates.append(np.abs(well_rates))
    return np.array(pressures), np.reshape(saturations, (-1, *porosity.shape)), np.array(rates)


class Metric(Model):
    def unit(self, key: str) -> str:
        return {"PORO": "", "PERMX": "mD"}.get(key, "m³/day")


class Waterflood(Simulator):
    """A five-spot of 32 × 32 cells. It takes PORO and PERMX, and reports every 90 days for three years."""

    in_process = True

    def describe(self) -> Model:
        grid = Grid.regular((SIDE, SIDE, 1), (CELL, CELL, HEIGHT), TOP)
        return Metric(grid, START, TIMES[1:], WELLS, frozenset({"porosity", "pressure", "water_saturation"}))

    def simulate(self, run: Run) -> Result:
        return self.simulate_batch([run])[0]

    def simulate_batch(self, runs: Sequence[Run]) -> Sequence[Result]:
        porosity, permeability = (np.array([run.inputs[name] for run in runs]) for name in ("PORO", "PERMX"))
        pressure, movable, rates = flood(porosity, permeability)
        water = rates * water_share(movable[1:, :, AT_WELLS])
        results = []
        for member, run in enumerate(runs):
            series = {"WWIR:I": Series(TIMES[1:], rates[:, member, 0])}
            for well, name in enumerate(list(WELLS)[1:], 1):
                series[f"WOPR:{name}"] = Series(TIMES[1:], (rates - water)[:, member, well])
                series[f"WWPR:{name}"] = Series(TIMES[1:], water[:, member, well])
            surveyed = np.isin(TIMES, run.request.state_times)
            states = {
                "porosity": porosity[member],
                "pressure": pressure[surveyed, member] * 1e5,
                "water_saturation": CONNATE + MOVABLE * movable[surveyed, member],
            }
            results.append(Result(series, states))
        return results


@hookimpl
def seismatch_simulators() -> Mapping[str, type[Simulator]]:
    return {"waterflood": Waterflood}
