"""Runs inside the driver, in batches."""

import logging
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from seismatch.api import Result, Run, SimulationError, Simulator, StudyError
from seismatch.data.gauges import asked
from seismatch.runs.tasks import Failure, Task, Workload
from seismatch.store.files import PARTIAL_SUFFIX
from seismatch.store.results import IncompleteOutputError, write_result

logger = logging.getLogger("seismatch")

BATCH_SECONDS = 2.0  # The most work that a killed driver loses.
BATCH_VALUES = 5_000_000


class TurnOverError(Exception):
    """The run gives way to another, and has not failed."""


class InProcessRuns:
    def __init__(self, study: Path, timeout: float | None) -> None:
        self._study, self._timeout = study, timeout
        self._batch_size, self._warned = 1, False

    def run(self, workload: Workload, tasks: Sequence[Task]) -> Iterator[tuple[Task, Failure | None]]:
        """Yields each task once: when its result is stored, or when it has failed."""
        request = asked(workload.request)
        largest = max(1, BATCH_VALUES // max(1, workload.cells * (1 + len(request.state_times))))
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", self._study) as scratch:
            while tasks:
                batch, tasks = tasks[: self._batch_size], tasks[self._batch_size :]
                place = Path(scratch), workload.shared
                runs = [Run(t.member, t.iteration, t.inputs(), request, *place) for t in batch]
                started = time.monotonic()
                results = self._together(workload, runs)
                for task, run, result in zip(batch, runs, results, strict=True):
                    turn = workload.run_times.turn if tasks and not self._timeout else None
                    try:
                        failure = self._store(workload, task, run, result, turn)
                    except TurnOverError:
                        workload.run_times.given_up, tasks = time.monotonic() - started, [*tasks, task]
                    else:
                        yield task, failure
                each = (time.monotonic() - started) / len(batch) if workload.run_times.count else np.inf
                self._batch_size = int(np.clip(BATCH_SECONDS / max(each, 1e-6), 1, largest))

    def _together(self, workload: Workload, runs: Sequence[Run]) -> Sequence[Result | None]:
        """None for each run that is to be made alone."""
        simulator = workload.simulator
        # The inherited `simulate_batch` would lose the runs before one that fails.
        if len(runs) > 1 and type(simulator).simulate_batch is not Simulator.simulate_batch:
            try:
                with self._timed(workload, len(runs)):
                    results = list(simulator.simulate_batch(runs))
                if len(results) != len(runs):
                    raise ValueError(f"it gave {len(results)} results for {len(runs)} runs")
                return results
            except StudyError:
                raise
            except (Exception, SystemExit) as error:
                if not self._warned:
                    self._warned, log = True, self._log(workload, "batch.log", error)
                    message = "simulate_batch failed, so its runs are made one by one: %s: %s (see %s)"
                    logger.warning(message, type(error).__name__, error, log)
        return [None] * len(runs)

    def _store(
        self, workload: Workload, task: Task, run: Run, result: Result | None, turn: float | None
    ) -> Failure | None:
        try:
            if result is None:
                with self._timed(workload, 1, turn):
                    result = workload.simulator.simulate(run)
        except (StudyError, TurnOverError):
            raise
        except (Exception, SystemExit) as error:
            return self._failure(workload, task, error)
        about = {"member": task.member, "iteration": task.iteration}
        try:
            write_result(task.result, result, workload.request, workload.cells, about, durable=False)
        except (SimulationError, ValueError, TypeError) as error:
            return self._failure(workload, task, error)
        return None

    @contextmanager
    def _timed(self, workload: Workload, runs: int, turn: float | None = None) -> Iterator[None]:
        started, limit = time.monotonic(), self._timeout or workload.run_times.timeout
        seconds = turn or (limit or 0) * runs
        with _time_limit(seconds, TurnOverError if turn else SimulationError):
            yield
        workload.run_times.note((time.monotonic() - started) / runs)

    def _failure(self, workload: Workload, task: Task, error: BaseException) -> Failure:
        log = self._log(workload, f"iteration-{task.iteration}-member-{task.key}.log", error)
        reason = str(error) if isinstance(error, SimulationError) else f"{type(error).__name__}: {error}"
        faults = error.faults if isinstance(error, IncompleteOutputError) else []
        retry = error.retry if isinstance(error, SimulationError) else True
        return Failure(workload.environment.masked(reason), log, retry, faults)

    def _log(self, workload: Workload, name: str, error: BaseException) -> str:
        (log := self._study / "logs" / name).parent.mkdir(exist_ok=True)
        text = workload.environment.masked("".join(traceback.format_exception(error)))
        log.write_text(text, encoding="utf-8", errors="replace")
        return str(log.relative_to(self._study))


@contextmanager
def _time_limit(seconds: float, error: type[Exception]) -> Iterator[None]:
    """By an alarm, which only the main thread gets, and only while the program has set none of its own."""
    rang = False

    def stop(*_: object) -> None:
        nonlocal rang
        rang = True
        raise error(f"timed out after {seconds:g} s")

    ours = threading.current_thread() is threading.main_thread()
    if not (seconds and ours and signal.getsignal(signal.SIGALRM) == signal.SIG_DFL):
        yield
        return
    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        # The simulator may have caught the error, and gone on to a result that is not its own.
        if rang and isinstance(sys.exception(), Exception | None):
            stop()
