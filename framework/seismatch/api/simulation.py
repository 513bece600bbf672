"""Forward simulators: what they are given and what they return."""

import re
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from seismatch.api.component import Array, Component
from seismatch.api.errors import InputError
from seismatch.api.gauges import Gauge
from seismatch.api.grid import CornerPoints, Grid

Member = int | Literal["mean", "truth"]
Inputs = Mapping[str, float | str | Array]
"""Physical values by name, in the model's own units. A field is an array on the grid, NaN where no
parameter covers a cell, so that the model keeps its own value there. A text column of a design matrix is a
`str`."""


class Series(NamedTuple):
    times: Array
    """datetime64[s]."""
    values: Array
    """In the model's own units, as the observations are."""


@dataclass(frozen=True)
class Request:
    """What every run of a study must return."""

    series: Mapping[str, Array] = field(default_factory=dict)
    """For each key, the sorted times at which it is observed."""
    state_times: Array = field(default_factory=lambda: np.array([], "datetime64[s]"))
    """The sorted times of the surveys, and of the RFT pressures that are computed from states."""
    from_states: Mapping[str, tuple[int, float, float]] = field(default_factory=dict)
    """The study's own note of those pressures: by key, the cell, the metres below its centre, and the pascals
    in its unit. It is empty in the request that a simulator gets."""


@dataclass(frozen=True)
class Run:
    """One attempt at one member."""

    member: Member
    iteration: int
    inputs: Inputs
    """A twin whose truth is the model as it stands leaves inputs out; the model then keeps its own values."""
    request: Request
    folder: Path
    """Fresh, and the working directory of a run in its own process. In-process runs share one."""
    shared: Path
    """What `Simulator.prepare` wrote. Read-only."""


@dataclass(frozen=True)
class Result:
    series: Mapping[str, Series] = field(default_factory=dict)
    """It must hold each requested time exactly. Further times and keys are kept for plots."""
    states: Mapping[str, Array] = field(default_factory=dict)
    """In SI units, on the grid: (cells,) if static, else (requested times, cells). Rock physics reads
    `porosity`, `pressure`, `water_saturation` and, where present, `gas_saturation`, `net_to_gross` and
    `dissolved_gas` (m³/m³). It also reads `oil_density`, `water_density`, `gas_density`, `temperature`,
    `salinity` and `co2_saturation`, which is a part of `gas_saturation`. The framework adds `depth`.
    RFT pressures need `pressure` and `fluid_density`, or else the saturations and the phases' densities."""
    active: Array | None = None
    """Booleans on the grid, if this run switched cells off. States there are ignored."""
    made: Mapping[str, Array] = field(default_factory=dict)
    """The fields of `Model.makes` that the inputs left out, as the run made them, each on the grid."""


@dataclass(eq=False)
class Model:
    """What a simulator knows without running. Subclass it to answer more."""

    grid: Grid | None = None
    start: np.datetime64 | None = None
    report_times: Array | None = None
    """datetime64[s], the start not included."""
    wells: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """Each well's (i, j), from 0."""
    states: frozenset[str] | None = None
    """The names of the states that runs return, if known."""
    drawn_regions: Mapping[str, Array] = field(default_factory=dict)
    """The study fills it in for checks: each field of whole numbers that facies set, such as SATNUM, in a few
    prior members. Each is (members, cells), and NaN where the model keeps its own value."""
    makes: frozenset[str] = frozenset()
    """The fields that a run makes for itself if its inputs leave them out, and returns in `Result.made`."""
    made: Mapping[str, Array] = field(default_factory=dict)
    """The study fills it in for the priors, once each member's first run has ended: those fields, each
    (members, cells). The row of a member that failed is NaN."""
    dates_series: bool = False
    """Whether runs choose their series' dates although `report_times` is unknown. A forecast then asks for
    the observed keys, with no times, as it does of a model with `report_times`."""

    answers_gauges: ClassVar[bool] = False
    """Whether runs return the series of each `Gauge` themselves. If not, it is computed from the states."""

    def telling_keys(self) -> Sequence[str]:
        """Series that nearly any change to the model would show in, whether or not they are observed."""
        return ()

    def value(self, name: str) -> float | Array:
        """The model's own value of an input: a number, or an array on the grid."""
        raise InputError(f"this simulator has no value of its own for {name}")

    def fixed_values(self, name: str) -> Array | None:
        """What the model itself puts in place of that field, on the grid. NaN where the field acts."""
        return None

    def history(self, key: str) -> Series:
        """Recorded values of a key such as `WOPR:B-2H` at each report time, NaN while the well is shut."""
        raise InputError(f"this simulator has no recorded history of {key}")

    def position(self, key: str) -> tuple[float, float, float] | None:
        """x, y and depth in metres of what a series measures, or None if it has no one place.

        The depth is NaN for a whole well. By default, `WOPR:P1` lies in the column of the well P1, and
        `BPR:4,7,2` in that cell.
        """
        if self.grid is None:
            return None
        parts = (key.partition("@")[0] if Gauge.parse(key) else key).split(":")[1:]
        if parts and re.fullmatch(r"\d+,\d+,\d+", parts[-1]):
            index = [int(number) - 1 for number in parts[-1].split(",")]
        elif parts and parts[0] in self.wells:
            index = list(self.wells[parts[0]])
        else:
            return None
        steps = np.abs(self.grid.ijk[:, : len(index)] - index).sum(axis=1)
        x, y, depth = self.grid.centres[steps == steps.min()].mean(axis=0).tolist()
        return x, y, depth if len(index) == 3 else np.nan

    def corner_points(self) -> CornerPoints | None:
        """The shape of the grid's cells. Without it, exports draw flat cells around their centres."""
        return None

    def spelling(self, key: str) -> str:
        """The model's own spelling of a key that a user wrote, if letter case means nothing to it."""
        return key

    def unit(self, key: str) -> str:
        """The unit of a series or an input, for labels. By default a `Gauge` is in bar, or psia with feet."""
        if self.grid and Gauge.parse(key):
            return "psia" if np.isclose(self.grid.metres_per_unit, 0.3048) else "bar"
        return ""

    def cannot_produce(self, key: str | None, time: np.datetime64) -> str | None:
        """Why no run could give that datum, or the cell states if `key` is None. None if it could."""
        return None


class Simulator(Component):
    """Turns inputs into series and cell states. Only `simulate` is required."""

    in_process: ClassVar[bool] = False
    """Run inside the driver and in batches, with no process per run, no timeout and no executor."""

    def describe(self) -> Model:
        return Model()

    def version(self) -> str:
        """That of the program behind the simulator, so that the results of two versions are never mixed."""
        return ""

    def check(self, inputs: Inputs, request: Request) -> None:
        """Raise InputError for what would fail or have no effect. `inputs` is the prior's centre."""

    def unproven_scalars(self, inputs: Inputs) -> Collection[str]:
        """Those whose effect only a run can show. A study tries each in a run of its own."""
        return ()

    def prepare(self, shared: Path, inputs: Inputs, request: Request) -> None:
        """Write what all runs share. Only the names and the NaN pattern of `inputs` may matter.

        The folder is renamed afterwards, so its files must not hold its path.
        """

    @abstractmethod
    def simulate(self, run: Run) -> Result:
        """Raise SimulationError, or anything else, to fail the run. What it prints goes to the run's log.

        StudyError stops the study instead, for trouble that is no member's fault.
        """

    def simulate_batch(self, runs: Sequence[Run]) -> Sequence[Result]:
        """Used when `in_process`. If it raises, the runs are tried one by one."""
        return [self.simulate(run) for run in runs]

    def write_inputs(self, run: Run) -> None:
        """Fill `run.folder` with files that run without seismatch and without `run.shared`."""
        raise InputError("this simulator has no input files to export")

    def forecasting(self, schedule: Path) -> Self:
        """A copy that goes on past the history with that schedule. Its runs return their main series."""
        raise InputError("this simulator takes no schedule; change its settings with --set instead")
