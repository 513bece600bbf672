"""What a command's case tells of its model without a run."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from seismatch.api import Array, CornerPoints, InputError, Model, Series, SimulationError, parse_time
from seismatch_adapters.command.summary import SummaryFiles
from seismatch_adapters.eclipse.vectors import Vector
from seismatch_adapters.observations.ert_syntax import uncommented_lines


@dataclass(eq=False)
class CommandModel(Model):
    corners: CornerPoints | None = None
    reference: SummaryFiles | None = None
    """An earlier run, whose vectors such as WOPRH hold the history."""

    def corner_points(self) -> CornerPoints | None:
        return self.corners

    def history(self, key: str) -> Series:
        if self.reference is None:
            raise InputError(f"the history of {key} comes from summary files: name them with `refcase`")
        try:
            vector = Vector.parse(key)
        except ValueError as error:
            raise InputError(str(error)) from None
        recorded = replace(vector, mnemonic=f"{vector.mnemonic}H")
        if (values := self.reference.reported(recorded)) is None:
            raise InputError(f"the refcase has no {recorded}")
        shut = vector.is_well_pressure & (values == 0)
        return Series(self.reference.report_times, np.where(shut, np.nan, values))


class RftModel(CommandModel):
    answers_gauges = True


def read_reference(specification: Path) -> SummaryFiles:
    reference = SummaryFiles.at(specification.with_suffix(""))
    try:
        if not len(reference.report_times):
            raise SimulationError("the summary has no report step")
    except SimulationError as error:
        raise InputError(str(error), str(specification)) from error
    return reference


def read_dates(path: Path) -> Array:
    """One a line, in ascending order."""
    dates: list[np.datetime64] = []
    for number, line in uncommented_lines(path):
        if line.strip():
            try:
                dates.append(np.datetime64(parse_time(line.strip(), "day_first"), "s"))
            except ValueError as error:
                raise InputError(str(error), f"{path}:{number}") from None
            if len(dates) > 1 and dates[-1] <= dates[-2]:
                raise InputError("this date is not after the one before it", f"{path}:{number}")
    if not dates:
        raise InputError("this file lists no date", str(path))
    return np.array(dates)
