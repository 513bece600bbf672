"""The check of executors."""

import secrets
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from seismatch.api import Executor, Job, Queue
from seismatch.testing import trial_job
from seismatch.testing.requirements import require

JOBS = 3
SILENCE = 0.5  # Seconds without a sign of life, after which a job counts as ended.


def check_executor(executor: Executor, folder: str | Path | None = None, patience: float = 60.0) -> None:
    """Runs three short jobs, and stops a long one.

    On a cluster, give a `folder` that the nodes share, and the seconds of `patience` that its queue needs.
    """
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        token = secrets.token_hex(8)

        def job(label: str, seconds: float) -> Job:
            (order := Path(scratch, f"{token}-{label}.order").absolute()).write_text(str(seconds))
            (log := order.with_suffix(".log")).write_text("earlier lines\n")
            return Job(order.stem, log, trial_job.__name__, str(order))

        queue = executor.open(token)
        try:
            require(getattr(queue, "capacity", 0) >= 1, "the queue needs a `capacity` of at least 1")
            _check_short_jobs(queue, [job(str(number), 0.3) for number in range(JOBS)], patience)
            queue.submit(long := job("long", 3 * patience + 10))

            def started() -> bool:
                require(not queue.wait(), "`wait` must name a job only once, and only when it has ended")
                return _file(long, ".alive").exists()

            require(_soon(started, patience), "a submitted job did not start")
        finally:
            queue.stop()

        def silent() -> bool:
            size = _file(long, ".alive").stat().st_size
            time.sleep(SILENCE)
            return _file(long, ".alive").stat().st_size == size

        require(_soon(silent, patience), "`stop` must end the jobs that still run")


def _check_short_jobs(queue: Queue, jobs: list[Job], patience: float) -> None:
    waiting, running = list(jobs), dict[str, Job]()

    def all_ended() -> bool:
        while waiting and len(running) < queue.capacity:
            queue.submit(job := waiting.pop())
            running[job.name] = job
        for name, cut_short in queue.wait().items():
            require(name in running, "`wait` must name a job only once, and by the job's own name")
            require(cut_short is None, f"a job that should end by itself was cut short: {cut_short}")
            done = _file(running.pop(name), ".done")
            require(_soon(done.exists, queue.disk_lag), "`wait` named a job that had not run to its end")
        return not waiting and not running

    require(_soon(all_ended, patience), f"`wait` did not name every job within {patience:g} seconds")
    for job in jobs:
        require(_file(job, ".starts").read_text() == "started\n", "each job must be started once")
        log = job.log.read_text()
        require(
            log.startswith("earlier") and f"output of {job.name}" in log, "output must be appended to `log`"
        )


def _file(job: Job, suffix: str) -> Path:
    return Path(job.argument).with_suffix(suffix)


def _soon(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
