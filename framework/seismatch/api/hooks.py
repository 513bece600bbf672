"""Every hook. A plugin is a module with `@hookimpl` functions of these names.

Component hooks fire once, when the plugin is loaded, and return classes by the name that `use:` takes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pluggy

from seismatch.api.component import Array
from seismatch.api.error_correlation import ErrorCorrelation
from seismatch.api.errors import Fault
from seismatch.api.execution import Executor
from seismatch.api.grid import Grid
from seismatch.api.localization import Localization
from seismatch.api.logs import WellLog
from seismatch.api.observations import ObservationReader
from seismatch.api.parameters import Prior
from seismatch.api.reduction import Reduction
from seismatch.api.residual import Residual
from seismatch.api.rock_physics import RockPhysics
from seismatch.api.seismic_model import SeismicModel, StatedQuantity
from seismatch.api.simulation import Member, Simulator
from seismatch.api.updating import Updater
from seismatch.api.viewing import ViewerWriter

hookspec = pluggy.HookspecMarker("seismatch")
hookimpl = pluggy.HookimplMarker("seismatch")
"""The decorator that marks a plugin's function as one of the `Hooks`."""

FieldWriter = Callable[[Path, Grid, Mapping[str, Array]], None]
"""Writes named arrays on the grid, all finite, to one file."""


@dataclass(frozen=True)
class MemberFinished:
    """The argument of the hook `seismatch_member_finished`."""

    member: Member
    iteration: int
    failure: str | None
    """Why the run failed, or None if it succeeded."""
    done: int
    """How many runs of this batch have ended, out of `total`."""
    total: int


@dataclass(frozen=True)
class ConvertedCase:
    """What the hook `seismatch_converted_case` returns."""

    files: Mapping[str, str]
    """The text of each file of the new case."""
    notes: Sequence[Fault] = ()
    """What was not carried over, or was carried over with a difference."""


class Hooks:
    """The signature of every hook."""

    @hookspec
    def seismatch_simulators(self) -> Mapping[str, type[Simulator]] | None:
        """For `simulator:`."""

    @hookspec
    def seismatch_rock_physics(self) -> Mapping[str, type[RockPhysics]] | None:
        """For `rock_physics:`."""

    @hookspec
    def seismatch_residuals(self) -> Mapping[str, type[Residual]] | None:
        """For `residual:`."""

    @hookspec
    def seismatch_reductions(self) -> Mapping[str, type[Reduction]] | None:
        """For `reduction:`."""

    @hookspec
    def seismatch_updaters(self) -> Mapping[str, type[Updater]] | None:
        """For `updater:`."""

    @hookspec
    def seismatch_localizations(self) -> Mapping[str, type[Localization]] | None:
        """For `localization:`."""

    @hookspec
    def seismatch_priors(self) -> Mapping[str, type[Prior]] | None:
        """For the entries of `parameters:`."""

    @hookspec
    def seismatch_observation_readers(self) -> Mapping[str, type[ObservationReader]] | None:
        """For the entries of `observations:`."""

    @hookspec
    def seismatch_error_correlations(self) -> Mapping[str, type[ErrorCorrelation]] | None:
        """For a data set's `error_correlation:`."""

    @hookspec
    def seismatch_seismic_models(self) -> Mapping[str, type[SeismicModel]] | None:
        """For a data set's `seismic_model:`."""

    @hookspec
    def seismatch_executors(self) -> Mapping[str, type[Executor]] | None:
        """For `executor:`."""

    @hookspec
    def seismatch_defaults(self, needs_taper: bool) -> Mapping[str, str] | None:
        """By key of the case, the component to use where a case names none. Only one plugin may name each.

        `needs_taper` says whether the study has fields, and an updater under which they would collapse.
        The key `field_format` gives the default format of `export --fields`.
        """

    @hookspec
    def seismatch_implied_seismic_model(self, stated: StatedQuantity) -> str | None:
        """The seismic model for a data set that names none, or None. Only one plugin may answer."""

    @hookspec
    def seismatch_field_writers(self) -> Mapping[str, FieldWriter] | None:
        """Fires on `export --fields`. The names are formats, and become the files' suffixes."""

    @hookspec
    def seismatch_viewer_writers(self) -> Mapping[str, ViewerWriter] | None:
        """Fires on `export --resinsight`, which takes the one named `resinsight`."""

    @hookspec(firstresult=True)
    def seismatch_starter_case(self, deck: Path, folder: Path) -> Mapping[str, str] | None:
        """Fires on `init --deck`. The text of each file of a new case, or None for a foreign deck."""

    @hookspec(firstresult=True)
    def seismatch_converted_case(self, program: str, file: Path, folder: Path) -> ConvertedCase | None:
        """Fires on `init --ert`, with the option's name as `program`. None for a foreign program.

        Raise InputError for whatever cannot be left out without changing the answer.
        """

    @hookspec(firstresult=True)
    def seismatch_well_logs(self, path: Path, porosity_names: Sequence[str]) -> Sequence[WellLog] | None:
        """Fires on `calibrate`. The wells in a file, or None for a foreign format.

        One of `porosity_names` is among the curves, which tells a table's header from the titles above it.
        """

    @hookspec(firstresult=True)
    def seismatch_regional_section(
        self, region: str, sections: Mapping[int, Mapping[str, Any]], elsewhere: Mapping[str, Any]
    ) -> Mapping[str, Any] | None:
        """Fires on `calibrate --by`. One `rock_physics:` section that applies each of these to its region."""

    @hookspec
    def seismatch_member_finished(self, event: MemberFinished) -> None:
        """Fires in the driver when a simulation has been stored, or has failed for good."""

    @hookspec
    def seismatch_iteration_finished(self, iteration: int, summary: Mapping[str, Any]) -> None:
        """Fires when an accepted ensemble has been stored, with its entry in summary.json. 0 is the prior."""
