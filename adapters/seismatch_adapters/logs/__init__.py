"""Well logs in LAS, RMS and CSV files."""

from collections.abc import Sequence
from pathlib import Path

from seismatch.api import WellLog, hookimpl
from seismatch_adapters.logs.las import read_las
from seismatch_adapters.logs.rms import read_rms
from seismatch_adapters.logs.table import read_log_table

RMS_SUFFIXES = (".rmswell", ".rms", ".w")


@hookimpl(trylast=True)
def seismatch_well_logs(path: Path, porosity_names: Sequence[str]) -> Sequence[WellLog]:
    """Whatever no other plugin takes, and is neither LAS nor RMS, is read as a table."""
    with path.open("rb") as file:
        first_line = file.readline(100).strip()
    if path.suffix.lower() == ".las" or first_line.startswith(b"~"):
        return [read_las(path)]
    if path.suffix.lower() in RMS_SUFFIXES or first_line == b"1.0":
        return [read_rms(path)]
    return read_log_table(path, porosity_names)
