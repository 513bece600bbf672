"""What the study asks for, and what it hears back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from seismatch.api import Inputs, Member, Request, Simulator


@dataclass(frozen=True)
class Task:
    """One simulation that the store does not have yet."""

    key: str
    """A hash of the simulator, the member and its inputs. A replayed step asks for the same keys."""
    member: Member
    iteration: int
    inputs: Callable[[], Inputs]
    """Made on demand, since a whole ensemble of them is large."""
    result: Path
    """Where `write_result` puts it."""


@dataclass(frozen=True)
class Failure:
    reason: str
    log: str | None = None
    """The last attempt's log, relative to the study's folder."""


@dataclass(frozen=True)
class Workload:
    """What the tasks of one simulator have in common."""

    simulator: Simulator
    source: Path | str | None
    """Where a worker finds the simulator's class: a plugin file, a module's name, or None for an object
    that was passed in Python."""
    request: Request
    cells: int
    shared: Path
    """The folder that `Simulator.prepare` filled."""
