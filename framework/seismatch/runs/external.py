"""Runs that get a process each: submitting, retrying, and taking over from a killed driver."""

import hashlib
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from seismatch.api import Executor, Job, StudyError
from seismatch.case.environment import Environment
from seismatch.runs.attempts import Attempt, Outcome
from seismatch.runs.diagnosis import diagnosed, disk_trouble
from seismatch.runs.shipping import Reference, pack_request, pack_simulator
from seismatch.runs.tasks import Failure, Task, Workload
from seismatch.store.files import DamagedFileError, read_arrays

WORKER = "seismatch.runs.worker"
LAG_POLL_SECONDS = 0.2


@dataclass
class Submission:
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
    timeout: float = 0.0
    """The default one, as its worker was last told."""
    turn: float | None = None
    """Seconds after which it gives way to a waiting run, if none has finished by then."""
    submitted: float = field(default_factory=time.monotonic)

    @property
    def gives_way(self) -> bool:
        """Whether it may have timed out at the end of a turn, also one that a killed driver set."""
        had_its_time = 0 < self.timeout <= time.monotonic() - self.submitted
        return bool(self.turn or self.adopted) and not had_its_time

    def discard(self) -> None:
        keep = self.keep_output and self.result.exists()
        self.attempt.remove(keep_folder=keep, keep_log=keep)


class ExternalRuns:
    """Enter it while holding the study's lock. Leaving it ends every run."""

    def __init__(self, study: Path, executor: Executor, environment: Environment | None = None) -> None:
        self._reference = Reference.to(executor, environment or Environment())
        self._study = study.absolute()
        self.executor = executor
        self._submissions: dict[str, Submission] = {}

    def __enter__(self) -> Self:
        identity = bytes(self._study.resolve()) + b"%d" % self._study.stat().st_ino
        self._token = hashlib.sha256(identity).hexdigest()[:24]
        self._own_folders = [path for name in ("runs", "logs") if not (path := self._study / name).exists()]
        self._queue = self.executor.open(self._token)
        self._take_over()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._queue.stop()
        finally:
            while self._submissions:
                self._submissions.popitem()[1].discard()
            for folder in self._own_folders:
                with suppress(OSError):
                    folder.rmdir()

    def run(self, workload: Workload, tasks: Sequence[Task]) -> Iterator[tuple[Task, Failure | None]]:
        """Yields each task once: when its result is stored, or when it has failed for good."""
        simulator = pack_simulator(workload)
        keep_output = bool(getattr(workload.simulator, "keep_output", False)) and not workload.aside
        concealed = workload.environment.concealed
        common = {
            "study": self._token,
            "executor": asdict(self._reference),
            "timeout": self.executor.timeout,
            "keep_output": keep_output,
            "python_path": concealed([str(Path(entry).absolute()) for entry in sys.path]),
            "variables": list(workload.environment.values),
            "code": concealed(list(workload.code.items())),
            "request": pack_request(workload.request),
            "cells": int(workload.cells),
            "shared": str(workload.shared.absolute()),
        }
        waiting = deque((task, 0) for task in (tasks if workload.aside else self._not_submitted(tasks)))
        while waiting or any(submission.task for submission in self._submissions.values()):
            while waiting and self._running(adopted=not workload.aside) < self._queue.capacity:
                task, failures = waiting.popleft()
                if task.result.exists():
                    yield task, None
                    continue
                attempt = Attempt.new(self._study, task)
                self._submissions[attempt.name] = Submission(
                    attempt, task.result, keep_output, task, failures
                )
                attempt.create(task, simulator, common)
                if waiting and self._running() >= self._queue.capacity:
                    self._limit_turn(self._submissions[attempt.name], workload.run_times.turn)
                self._queue.submit(Job(attempt.name, attempt.log, WORKER, str(attempt.job_folder)))
            self._pass_on(workload.run_times.timeout)
            for submission, outcome in self._judged():
                if submission.task and outcome.kind == "stored":
                    with suppress(DamagedFileError, KeyError):
                        workload.run_times.note(read_arrays(submission.result, ())[1]["seconds"])
                timed_out = outcome.kind == "timed out" and not self.executor.timeout
                if timed_out and submission.task and submission.gives_way:
                    workload.run_times.given_up = submission.turn or workload.run_times.given_up
                    self._submissions.pop(submission.attempt.name).discard()
                    waiting.append((submission.task, submission.failures))
                else:
                    yield from self._settle(submission, outcome, waiting, workload.aside)

    def _limit_turn(self, submission: Submission, turn: float | None) -> None:
        if turn and not self.executor.timeout and not any(each.turn for each in self._submissions.values()):
            submission.turn = turn
            submission.attempt.set_timeout(turn)

    def _not_submitted(self, tasks: Sequence[Task]) -> Iterator[Task]:
        adopted = {
            submission.result.resolve(): submission
            for submission in self._submissions.values()
            if submission.adopted
        }
        for task in tasks:
            if adopted and (submission := adopted.pop(task.result.resolve(), None)):
                submission.task = task
            else:
                yield task
        # Made for a case that has changed since. They would hold places in the queue, perhaps for ever.
        for submission in adopted.values():
            submission.attempt.withdraw()

    def _running(self, adopted: bool = True) -> int:
        return sum(
            each.ended is None and (adopted or not each.adopted) for each in self._submissions.values()
        )

    def _pass_on(self, timeout: float | None) -> None:
        """Tells the workers the default timeout, whenever it has moved by a tenth."""
        for each in self._submissions.values() if timeout and not self.executor.timeout else ():
            if timeout and each.task and abs(each.timeout - timeout) > 0.1 * timeout:
                each.timeout = timeout
                each.attempt.set_timeout(timeout)

    def _judged(self) -> list[tuple[Submission, Outcome]]:
        if self._running():
            for name, cut_short in self._queue.wait().items():
                self._submissions[name].ended, self._submissions[name].cut_short = time.monotonic(), cut_short
        outcomes = [(submission, self._outcome(submission)) for submission in self._submissions.values()]
        judged = [(submission, outcome) for submission, outcome in outcomes if outcome]
        if self._submissions and not judged and not self._running():
            time.sleep(LAG_POLL_SECONDS)
        return judged

    def _outcome(self, submission: Submission) -> Outcome | None:
        """None while the job runs, or its files may still be on their way."""
        if submission.ended is None:
            return None
        if submission.result.exists():
            return Outcome("stored")
        reported = submission.attempt.outcome()
        overdue = time.monotonic() - submission.ended >= self._queue.disk_lag
        if reported and reported.kind == "stored":
            return Outcome("fatal", f"its result never appeared at {submission.result}") if overdue else None
        if reported and reported.kind == "fatal":
            return reported
        if reported and not submission.cut_short:
            trouble = disk_trouble(submission.attempt.job_folder)
            return Outcome("fatal", f"its output could not be written: {trouble}") if trouble else reported
        if submission.cut_short or submission.adopted or overdue:
            lost = Outcome("stopped", submission.cut_short or "its job ended and left no report")
            return diagnosed(lost, submission.attempt)
        return None

    def _settle(
        self, submission: Submission, outcome: Outcome, waiting: deque[tuple[Task, int]], aside: bool
    ) -> Iterator[tuple[Task, Failure | None]]:
        attempt, task = submission.attempt, submission.task
        if task and outcome.kind == "fatal":
            raise StudyError(f"member {task.member} is not at fault, but {outcome.reason}")
        # An adopted job may never have been submitted, or have been stopped along with its driver.
        if task is None or outcome.kind == "stored" or (submission.adopted and outcome.kind == "stopped"):
            submission.discard()
            del self._submissions[attempt.name]
            if task and outcome.kind == "stored":
                yield task, None
            elif task:
                waiting.appendleft((task, 0))
            return
        with attempt.log.open("a", encoding="utf-8", errors="replace") as log:
            log.writelines(f"{fault}\n" for fault in outcome.output_faults)
            log.write(f"\nseismatch: attempt {submission.failures + 1} failed: {outcome.reason}\n")
        retry = outcome.kind != "failed"
        final = not (retry and task.retried) or submission.failures >= self.executor.retries
        attempt.remove(keep_folder=(final and not aside) or submission.keep_output, keep_log=True)
        del self._submissions[attempt.name]
        if final:
            yield (
                task,
                Failure(
                    outcome.reason, str(attempt.log.relative_to(self._study)), retry, outcome.output_faults
                ),
            )
        else:
            waiting.appendleft((task, submission.failures + 1))

    def _take_over(self) -> None:
        """Adopts or ends the jobs of a killed driver, and removes their files."""
        left: list[Submission] = []
        by_executor: dict[Reference, list[str]] = {}
        for attempt in Attempt.left_in(self._study):
            if ticket := attempt.ticket():
                left.append(Submission(attempt, Path(ticket.result), ticket.keep_output, adopted=True))
                if ticket.study == self._token:
                    by_executor.setdefault(Reference(**ticket.executor), []).append(attempt.name)
            else:
                attempt.remove()
        ours, adopted = self._reference, set[str]()
        for executor, names in by_executor.items():
            if (executor.module, executor.name) == (ours.module, ours.name):
                # What failed while nobody watched starts afresh: its cause may have been mended since.
                unreported = [name for name in names if Attempt(self._study, name).outcome() is None]
                adopted.update(self._queue.adopt(unreported))
            else:
                self._end_jobs_of(executor, names)
        for submission in left:
            if submission.attempt.name in adopted:
                self._submissions[submission.attempt.name] = submission
            else:
                submission.discard()

    def _end_jobs_of(self, executor: Reference, names: list[str]) -> None:
        # If its plugin is gone, the workers still end, once they see that their tickets are.
        with suppress(ImportError, AttributeError, ValueError, StudyError):
            queue = executor.build().open(self._token)
            queue.adopt(names)
            queue.stop()
