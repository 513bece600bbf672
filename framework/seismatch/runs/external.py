"""Runs that get a process each: submitting, retrying, and taking over from a killed driver."""

import hashlib
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from seismatch.api import Executor, Job, StudyError
from seismatch.runs.attempts import Attempt, Outcome
from seismatch.runs.diagnosis import diagnosed, disk_trouble
from seismatch.runs.shipping import Reference, pack_request, pack_simulator
from seismatch.runs.tasks import Failure, Task, Workload

WORKER = "seismatch.runs.worker"
LAG_POLL_SECONDS = 0.2


@dataclass
class Flight:
    """An attempt that has been handed to the queue and not yet judged."""

    attempt: Attempt
    result: Path
    keep_output: bool
    task: Task | None = None
    """None for an adopted job, until the study asks for its result."""
    failures: int = 0
    adopted: bool = False
    ended: float | None = None
    cut_short: str | None = None

    def discard(self) -> None:
        keep = self.keep_output and self.result.exists()
        self.attempt.remove(keep_folder=keep, keep_log=keep)


class ExternalRuns:
    """Enter it while holding the study's lock. Leaving it ends every run."""

    def __init__(self, study: Path, executor: Executor) -> None:
        self._study = study.absolute()
        self._executor = executor
        self._flights: dict[str, Flight] = {}

    def __enter__(self) -> Self:
        identity = bytes(self._study.resolve()) + b"%d" % self._study.stat().st_ino
        self._token = hashlib.sha256(identity).hexdigest()[:24]
        self._own_folders = [path for name in ("runs", "logs") if not (path := self._study / name).exists()]
        self._queue = self._executor.open(self._token)
        self._take_over()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._queue.stop()
        finally:
            while self._flights:
                self._flights.popitem()[1].discard()
            for folder in self._own_folders:
                with suppress(OSError):
                    folder.rmdir()

    def run(self, workload: Workload, tasks: Sequence[Task]) -> Iterator[tuple[Task, Failure | None]]:
        """Yields each task once: when its result is stored, or when it has failed for good."""
        simulator = pack_simulator(workload)
        keep_output = bool(getattr(workload.simulator, "keep_output", False))
        common = {
            "study": self._token,
            "executor": asdict(Reference.to(self._executor)),
            "timeout": self._executor.timeout,
            "keep_output": keep_output,
            "python_path": [str(Path(entry).absolute()) for entry in sys.path],
            "request": pack_request(workload.request),
            "cells": int(workload.cells),
            "shared": str(workload.shared.absolute()),
        }
        waiting = deque((task, 0) for task in self._not_in_flight(tasks))
        while waiting or any(flight.task for flight in self._flights.values()):
            while waiting and self._running() < self._queue.capacity:
                task, failures = waiting.popleft()
                if task.result.exists():
                    yield task, None
                    continue
                attempt = Attempt.new(self._study, task)
                self._flights[attempt.name] = Flight(attempt, task.result, keep_output, task, failures)
                attempt.create(task, simulator, common)
                self._queue.submit(Job(attempt.name, attempt.log, WORKER, str(attempt.job_folder)))
            for flight, outcome in self._landed():
                yield from self._settle(flight, outcome, waiting)

    def _not_in_flight(self, tasks: Sequence[Task]) -> Iterator[Task]:
        adopted = {flight.result.resolve(): flight for flight in self._flights.values() if flight.adopted}
        for task in tasks:
            if adopted and (flight := adopted.pop(task.result.resolve(), None)):
                flight.task = task
            else:
                yield task
        # Made for a case that has changed since. They would hold places in the queue, perhaps for ever.
        for flight in adopted.values():
            flight.attempt.withdraw()

    def _running(self) -> int:
        return sum(flight.ended is None for flight in self._flights.values())

    def _landed(self) -> list[tuple[Flight, Outcome]]:
        if self._running():
            for name, cut_short in self._queue.wait().items():
                self._flights[name].ended, self._flights[name].cut_short = time.monotonic(), cut_short
        outcomes = [(flight, self._outcome(flight)) for flight in self._flights.values()]
        landed = [(flight, outcome) for flight, outcome in outcomes if outcome]
        if self._flights and not landed and not self._running():
            time.sleep(LAG_POLL_SECONDS)
        return landed

    def _outcome(self, flight: Flight) -> Outcome | None:
        """None while the job runs, or its files may still be on their way."""
        if flight.ended is None:
            return None
        if flight.result.exists():
            return Outcome("stored")
        reported = flight.attempt.outcome()
        overdue = time.monotonic() - flight.ended >= self._queue.disk_lag
        if reported and reported.kind == "stored":
            return Outcome("fatal", f"its result never appeared at {flight.result}") if overdue else None
        if reported and reported.kind == "fatal":
            return reported
        if reported and not flight.cut_short:
            trouble = disk_trouble(flight.attempt.job_folder)
            return Outcome("fatal", f"its output could not be written: {trouble}") if trouble else reported
        if flight.cut_short or flight.adopted or overdue:
            lost = Outcome("stopped", flight.cut_short or "its job ended and left no report")
            return diagnosed(lost, flight.attempt)
        return None

    def _settle(
        self, flight: Flight, outcome: Outcome, waiting: deque[tuple[Task, int]]
    ) -> Iterator[tuple[Task, Failure | None]]:
        attempt, task = flight.attempt, flight.task
        if task and outcome.kind == "fatal":
            raise StudyError(f"member {task.member} is not at fault, but {outcome.reason}")
        # An adopted job may never have been submitted, or have been stopped along with its driver.
        if task is None or outcome.kind == "stored" or (flight.adopted and outcome.kind == "stopped"):
            flight.discard()
            del self._flights[attempt.name]
            if task and outcome.kind == "stored":
                yield task, None
            elif task:
                waiting.appendleft((task, 0))
            return
        with attempt.log.open("a", encoding="utf-8", errors="replace") as log:
            log.write(f"\nseismatch: attempt {flight.failures + 1} failed: {outcome.reason}\n")
        final = outcome.kind == "failed" or flight.failures >= self._executor.retries
        attempt.remove(keep_folder=final or flight.keep_output, keep_log=True)
        del self._flights[attempt.name]
        if final:
            yield task, Failure(outcome.reason, str(attempt.log.relative_to(self._study)))
        else:
            waiting.appendleft((task, flight.failures + 1))

    def _take_over(self) -> None:
        """Adopts or ends the jobs of a killed driver, and removes their files."""
        left: list[Flight] = []
        by_executor: dict[Reference, list[str]] = {}
        for attempt in Attempt.left_in(self._study):
            if ticket := attempt.ticket():
                left.append(Flight(attempt, Path(ticket.result), ticket.keep_output, adopted=True))
                if ticket.study == self._token:
                    by_executor.setdefault(Reference(**ticket.executor), []).append(attempt.name)
            else:
                attempt.remove()
        ours, adopted = Reference.to(self._executor), set[str]()
        for executor, names in by_executor.items():
            if (executor.module, executor.name) == (ours.module, ours.name):
                # What failed while nobody watched starts afresh: its cause may have been mended since.
                unreported = [name for name in names if Attempt(self._study, name).outcome() is None]
                adopted.update(self._queue.adopt(unreported))
            else:
                self._end_jobs_of(executor, names)
        for flight in left:
            if flight.attempt.name in adopted:
                self._flights[flight.attempt.name] = flight
            else:
                flight.discard()

    def _end_jobs_of(self, executor: Reference, names: list[str]) -> None:
        # If its plugin is gone, the workers still end, once they see that their tickets are.
        with suppress(ImportError, AttributeError, ValueError, StudyError):
            queue = executor.build().open(self._token)
            queue.adopt(names)
            queue.stop()
