"""Eclipse summary files that some program wrote, read without their deck."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from seismatch.api import Array, Series, SimulationError, format_time
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.keywords import NAME_LENGTH
from seismatch_adapters.eclipse.output import Output, Summary
from seismatch_adapters.eclipse.series import sample
from seismatch_adapters.eclipse.simulator import FIELD_VECTORS, WELL_VECTORS
from seismatch_adapters.eclipse.timeline import DAY
from seismatch_adapters.eclipse.vectors import Vector

HOUR = 3600.0
SINGLE_PRECISION = 2.0**-23


def output_base(base: Path) -> Path:
    """Flow names its output in capitals, whatever its deck is called."""
    capitals = base.with_name(base.name.upper())
    return capitals if _has_output(capitals) and not _has_output(base) else base


def _has_output(base: Path) -> bool:
    return any(base.with_name(f"{base.name}.{suffix}").exists() for suffix in ("SMSPEC", "FSMSPEC", "EGRID"))


class SummaryFiles(Output):
    """Its methods raise SimulationError for files that are missing or damaged."""

    @classmethod
    def at(cls, base: Path) -> Self:
        return cls(output_base(base), Deck(base, []))

    @cached_property
    def _header(self) -> dict[str, Array]:
        header = self.arrays("SMSPEC", {"DIMENS", "STARTDAT"})
        if len(header.get("DIMENS", ())) < 4 or len(header.get("STARTDAT", ())) < 3:
            raise SimulationError("the SMSPEC file is damaged or cut short")
        return header

    @cached_property
    def start(self) -> np.datetime64:
        day, month, year, hour, minute, microsecond = [*self._header["STARTDAT"].tolist(), 0, 0, 0][:6]
        try:
            time = datetime(year, month, day, hour, minute) + timedelta(microseconds=microsecond)
        except ValueError as error:
            raise SimulationError(f"the SMSPEC file has no start date: {error}") from None
        return np.datetime64(time, "s")

    @cached_property
    def _steps(self) -> tuple[Array, list[int]]:
        """A row for each time step, and the rows that end a report step."""
        rows: list[Array] = []
        ends, width = set(), len(self.arrays("SMSPEC", {"KEYWORDS"}).get("KEYWORDS", ()))
        for name, array in self._read("summary", {"SEQHDR", "PARAMS"}):
            if name == "SEQHDR":
                ends.add(len(rows) - 1)
            elif len(array) != width:
                raise SimulationError("the summary file does not belong to its SMSPEC file")
            else:
                rows.append(array)
        if not rows:
            raise SimulationError("the summary file holds no time step")
        return np.array(rows, float), sorted((ends | {len(rows) - 1}) - {-1})

    @cached_property
    def summary(self) -> Summary:
        (columns, units), table = self._labels(), self._steps[0]
        unit = HOUR if units.get("TIME", "").upper() == "HOURS" else DAY
        seconds = table[:, columns["TIME", "", 0][0]] * unit
        if not (np.diff(seconds) >= 0).all():
            raise SimulationError("the summary file is damaged: its times are out of order")
        nx, ny, nz = self._header["DIMENS"][1:4].tolist()
        return Summary(seconds, table, columns, units, (nx, ny, nz))

    @cached_property
    def _report_rows(self) -> list[int]:
        return [row for row in self._steps[1] if self.summary.seconds[row] > 0]

    @property
    def report_times(self) -> Array:
        """Without the start."""
        return self.start + self.summary.seconds[self._report_rows].round().astype("timedelta64[s]")

    def reported(self, vector: Vector) -> Array | None:
        """At the report times."""
        return None if (values := self._column(vector)) is None else values[self._report_rows]

    @property
    def main_keys(self) -> list[str]:
        """The usual rates, totals and pressures of the field and its wells, as far as the files hold them."""
        labels = (label for label in self.summary.columns if label[0] in (*FIELD_VECTORS, *WELL_VECTORS))
        return [str(Vector(mnemonic, name)) for mnemonic, name, _ in labels]

    def series(self, wanted: Mapping[str, Array]) -> dict[str, Series]:
        """Those of the keys that the files hold, at the report times and at the wanted ones in between."""
        found = {}
        for key, times in wanted.items():
            try:
                vector = Vector.parse(key)
            except ValueError:
                continue
            if vector.depth is None and (values := self._column(vector)) is not None:
                found[key] = self._sampled(key, vector, values, times)
        return found

    def _column(self, vector: Vector) -> Array | None:
        summary = self.summary
        if vector.cell and not all(1 <= i <= n for i, n in zip(vector.cell, summary.shape, strict=True)):
            return None
        number = vector.number(summary.shape)
        alike = summary.table[
            :, summary.columns.get((vector.mnemonic, vector.name[:NAME_LENGTH], number), [])
        ]
        if (vector.mnemonic, vector.name, number) not in summary.columns and (alike != alike[:, :1]).any():
            message = (
                f"the summary does not tell {vector} from others that start with {vector.name[:NAME_LENGTH]}"
            )
            raise SimulationError(message, retry=False)
        return summary.column(vector)

    def _sampled(self, key: str, vector: Vector, values: Array, times: Array) -> Series:
        steps = self.summary.seconds
        seconds = (np.asarray(times, "datetime64[s]") - self.start).astype(float)
        # The files hold times in single precision. The last of the steps that end at a time ends the report.
        slack = 0.5 + SINGLE_PRECISION * seconds
        ending = np.searchsorted(steps, seconds + slack, "right") - 1
        on_step = (ending >= 0) & (steps[ending] >= seconds - slack)
        between = ~on_step & (seconds > steps[0]) & (seconds < steps[-1])
        pressure = vector.is_well_pressure or vector.is_cell_pressure
        holds = vector.is_rate or self.summary.is_rate(vector)
        sampled = values[ending]
        sampled[between] = sample(
            steps, values, seconds[between], holds, vector.is_total, pressure & (values != 0)
        )
        times, sampled = times[on_step | between], sampled[on_step | between]
        if pressure and (sampled == 0).any():
            cause = "a shut well" if vector.is_well_pressure else "an inactive cell"
            message = f"{key} is 0 on {format_time(times[sampled == 0][0])}, which stands for {cause}"
            raise SimulationError(f"{message}, and is no pressure", retry=False)
        every = np.concatenate([times, self.report_times]).astype("datetime64[s]")
        every, first = np.unique(every, return_index=True)
        return Series(every, np.concatenate([sampled, values[self._report_rows]])[first])
