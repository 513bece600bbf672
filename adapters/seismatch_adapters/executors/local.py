"""Runs on the driver's own machine."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress

from pydantic import PositiveInt

from seismatch.api import Executor, Job, Queue, StudyError

LAUNCHER = "seismatch_adapters.executors.launcher"
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
STOP_SECONDS = 10.0


class Local(Executor):
    """Runs members side by side on this machine, each in its own process and with one thread."""

    jobs: PositiveInt | None = None
    """Runs at a time. By default, the cores that this process may use."""

    def open(self, study: str) -> Queue:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        return LocalQueue(study, self.jobs or cores or 1)


class LocalQueue(Queue):
    def __init__(self, study: str, capacity: int) -> None:
        self.capacity = capacity
        self._study = study
        self._launcher: subprocess.Popen[bytes] | None = None
        self._unread = b""

    def submit(self, job: Job) -> None:
        if self._launcher is None:
            self._launch()
        try:
            os.write(
                self._orders, json.dumps([job.name, str(job.log), job.module, job.argument]).encode() + b"\n"
            )
        except BrokenPipeError:
            raise self._death() from None

    def wait(self) -> dict[str, str | None]:
        if not select.select([self._reports], [], [], 1.0)[0]:
            return {}
        if not (received := os.read(self._reports, 65536)):
            raise self._death()
        *lines, self._unread = (self._unread + received).split(b"\n")
        return {name: cut_short for line in lines for name, cut_short in json.loads(line).items()}

    def adopt(self, names: Collection[str]) -> Collection[str]:
        self._end_orphans()
        return ()

    def stop(self) -> None:
        if self._launcher is None:
            return
        os.close(self._orders)
        os.close(self._reports)
        with suppress(subprocess.TimeoutExpired):
            self._launcher.wait(STOP_SECONDS)
        if self._launcher.returncode != 0:
            self._end_orphans()
            self._launcher.poll()

    def _launch(self) -> None:
        from seismatch_adapters.executors.orphans import STUDY_MARK

        orders, self._orders = os.pipe()
        self._reports, reports = os.pipe()
        threads = dict.fromkeys(THREAD_VARIABLES, os.environ.get("OMP_NUM_THREADS", "1"))
        self._launcher = subprocess.Popen(
            [sys.executable, "-P", "-m", LAUNCHER, str(orders), str(reports)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=(orders, reports),
            env={**threads, **os.environ, STUDY_MARK: self._study},
            # Out of reach of Ctrl-C, which would look like failing members.
            start_new_session=True,
        )
        os.close(orders)
        os.close(reports)

    def _end_orphans(self) -> None:
        from seismatch_adapters.executors.orphans import STUDY_MARK, end_orphans

        end_orphans(STUDY_MARK, self._study)

    def _death(self) -> StudyError:
        status = self._launcher and self._launcher.wait()
        return StudyError(f"the process that starts local runs ended unexpectedly, with status {status}")
