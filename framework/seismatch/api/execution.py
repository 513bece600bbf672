"""Executors start the worker of each run somewhere, and say when it has ended."""

from abc import abstractmethod

from pydantic import NonNegativeInt, PositiveFloat

from seismatch.api.component import Component


class Executor(Component):
    timeout: PositiveFloat | None = None
    """Seconds after which a run is stopped and counts as failed."""
    retries: NonNegativeInt = 1
    """Further attempts at a run that crashed or was killed."""

    @abstractmethod
    def open(self) -> None: ...
