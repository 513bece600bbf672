"""Small synthetic models, as a plugin file. They run in-process, in milliseconds."""

import numpy as np

from seismatch.api import Grid, Model, Residual, Result, Series, SimulationError, Simulator, hookimpl

START = np.datetime64("2020-01-01", "s")


def months(count):
    return START + np.arange(1, count + 1) * np.timedelta64(30, "D")


class Line(Simulator):
    """Each well's rate is the first parameter plus the second times the month, plus `bend` × month²."""

    in_process = True
    wells: list[str] = ["P1"]
    months: int = 12
    bend: float = 0.0
    fails: list[int] = []
    stops_early: list[int] = []

    def describe(self):
        return Model(start=START, report_times=months(self.months))

    def simulate(self, run):
        if run.member in self.fails:
            raise SimulationError("<i>diverged</i>", retry=False)
        (level, slope), month = run.inputs.values(), np.arange(1, self.months + 1)
        rate = Series(months(self.months), level + slope * month + self.bend * month**2)
        if run.member in self.stops_early:
            rate = Series(rate.times[:-2], rate.values[:-2])
        return Result({f"WOPR:{well}": rate for well in self.wells})


class Tank(Simulator):
    """A box of cells that fill with water and lose pressure, the faster the lower their porosity."""

    in_process = True
    shape: tuple[int, int, int] = (16, 12, 3)
    well: str = "P1"
    feet: bool = False

    def describe(self):
        box = Grid.regular(self.shape, (50.0, 50.0, 5.0), 2000.0)
        grid = Grid(box.active, box.centres, box.thickness, 0.3048 if self.feet else 1.0)
        states = frozenset({"porosity", "pressure", "water_saturation"})
        return Model(grid, START, months(12), {self.well: (2, 3)}, states)

    def simulate(self, run):
        porosity = run.inputs["PORO"]
        years = ((run.request.state_times - START) / np.timedelta64(360, "D"))[:, None]
        states = {
            "porosity": porosity,
            "pressure": 250e5 - 10e5 * years / porosity,
            "water_saturation": 0.2 + 0.05 * years / porosity,
        }
        rate = Series(months(12), 400 * porosity[:20].mean() * 0.95 ** np.arange(12))
        return Result({f"WOPR:{self.well}": rate}, states)


class Slope(Residual):
    """A correction in proportion to the water saturation, with a factor near `factor`."""

    factor: float = 2e5
    spread: float = 2e4

    def initialize(self, evidence):
        factors = [evidence.rng(member).normal(self.factor, self.spread, 1) for member in evidence.members]
        return {}, {"factor": np.array(factors)}

    def correction(self, fixed, theta, inputs):
        return theta["factor"][0] * inputs["water_saturation"]


@hookimpl
def seismatch_simulators():
    return {"line": Line, "tank": Tank}


@hookimpl
def seismatch_residuals():
    return {"slope": Slope}
