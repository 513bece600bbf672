"""Well logs, as a reader finds them in a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from seismatch.api.component import Array
from seismatch.api.errors import Fault


@dataclass(frozen=True)
class LogCurve:
    name: str
    values: Array
    """(samples,): numbers in the file's own unit, NaN in gaps. Or texts, such as zone names, "" in gaps."""
    unit: str = ""
    """As written. Empty if the file does not say."""
    labels: Mapping[int, str] = field(default_factory=dict)
    """The name of each code of a discrete curve."""
    fault: Fault | None = None
    """Why the values cannot be taken as numbers. It is reported only if they are needed as numbers."""


@dataclass(frozen=True)
class WellLog:
    well: str
    file: str
    curves: list[LogCurve]
    """All of one length."""
