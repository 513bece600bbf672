"""The three ways in which things go wrong: the input, one run, or the study."""

from collections.abc import Iterable
from dataclasses import dataclass

SHOWN_FAULTS = 30


@dataclass(frozen=True)
class Fault:
    """One mistake in the input."""

    message: str
    place: str = ""
    """File and line, such as `wells.csv:12`. Left empty, it becomes the component's line in the case."""
    setting: str = ""
    """The component's setting that is at fault, dotted, which sharpens that line."""

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class InputError(Exception):
    """The user must change something. Exit status 2."""

    def __init__(self, faults: str | Iterable[Fault], place: str = "", setting: str = "") -> None:
        self.faults = [Fault(faults, place, setting)] if isinstance(faults, str) else list(faults)
        lines = [str(fault) for fault in self.faults[:SHOWN_FAULTS]]
        if len(self.faults) > SHOWN_FAULTS:
            lines.append(f"... and {len(self.faults) - SHOWN_FAULTS} more")
        super().__init__("\n".join(lines))


class SimulationError(Exception):
    """One run failed. `retry` says whether the same inputs might succeed another time."""

    def __init__(self, reason: str, retry: bool = True) -> None:
        super().__init__(reason)
        self.retry = retry


class StudyError(Exception):
    """The study cannot go on now, and can be resumed. Exit status 1."""
