"""What the study asks for, and what it hears back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seismatch.api import Inputs, Member, Request, Simulator
from seismatch.case.environment import Environment
from seismatch.runs.run_times import RunTimes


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
    retried: bool = True
    """Whether the executor's `retries` apply."""


@dataclass(frozen=True)
class Failure:
    reason: str
    log: str | None = None
    """The last attempt's log, relative to the study's folder."""
    retry: bool = False
    """Whether the same inputs might succeed another time."""
    output_faults: Sequence[str] = ()
    """The requested data that the run did not produce, if it failed for that."""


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
    environment: Environment = field(default_factory=Environment)
    code: Mapping[str, str] = field(default_factory=dict)
    """By path, the digest of each module that the simulator imports. Workers read them in place."""
    run_times: RunTimes = field(default_factory=RunTimes)
    aside: bool = False
    """For a run that only tests the simulator, beside the study's own."""
