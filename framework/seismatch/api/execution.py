"""Executors start the worker of each run somewhere, and say when it has ended.

The worker does the rest: it keeps the timeout, ends what the simulator left running, stores the result
and reports failures. It needs the driver's Python, the case and the study's folder under the same paths.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from seismatch.api.component import Component


@dataclass(frozen=True)
class Job:
    """Start `command` once, in any folder, with its output appended to `log`."""

    name: str
    """Letters, digits and hyphens. Never used twice, and stored before the job is submitted."""
    log: Path
    module: str
    """The worker. `module.load(argument)()` equals `command` without its imports. A process that does
    nothing else may call it for one job after another."""
    argument: str

    @property
    def command(self) -> list[str]:
        return [sys.executable, "-P", "-m", self.module, self.argument]


class Queue(ABC):
    """The jobs of one driver. Raise StudyError for trouble that is no member's fault."""

    capacity: int
    """How many jobs may be submitted and not yet ended."""
    disk_lag: float = 0.0
    """Seconds that a job's files may take to become visible to the driver."""

    @abstractmethod
    def submit(self, job: Job) -> None: ...

    @abstractmethod
    def wait(self) -> Mapping[str, str | None]:
        """Block for some seconds at most, and name the jobs that have ended, each once.

        The value says what cut the job short, such as "the node failed". None if nothing is known to have.
        """

    @abstractmethod
    def stop(self) -> None:
        """End every job, submitted or adopted. It is the last call, and does not raise."""

    def adopt(self, names: Collection[str]) -> Collection[str]:
        """Offers the jobs of a killed driver, some of which may have ended or never been submitted.

        Return those that `wait` will report. The others are withdrawn, which their workers notice.
        """
        return ()


class Executor(Component):
    timeout: PositiveFloat | None = None
    """Seconds after which a run is stopped and counts as failed. Time in a queue does not count. By default,
    some ten times the longest run so far, and at least 30."""
    retries: NonNegativeInt = 1
    """Further attempts at a run that crashed, timed out, was killed or left its output short."""
    outage_wait: NonNegativeFloat | None = None
    """Seconds to wait while even a run that succeeded before fails. Then the study stops, and can be resumed.
    By default, ten times the longest run so far, at least 30 and at most 3600."""
    repeat_check: bool = True
    """At each start, repeat one stored run, and refuse the stored runs if its answer has changed."""

    @abstractmethod
    def open(self, study: str) -> Queue:
        """`study` is a token that all drivers of one study folder share. Start nothing yet."""
