"""Calling a function in a process group of its own, of which nothing is left afterwards."""

import ctypes
import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NoReturn

import psutil

from seismatch.runs.attempts import OUTCOME_BYTES, Outcome

PR_SET_CHILD_SUBREAPER = 36
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
CHECK_SECONDS = 2.0
KILL_SECONDS = 10.0
SUSPENDED_CHECKS = 5  # A longer gap between two checks means that the job was suspended, as Slurm may do.
Timeout = Callable[[], float | None]


def supervise(work: Callable[[], Outcome], timeout: Timeout, wanted: Callable[[], bool]) -> Outcome:
    """Takes over this process's signals and children for good. It asks the last two every few seconds."""
    signals = _take_over()
    answers, answer = os.pipe()
    try:
        if (child := os.fork()) == 0:
            _work_and_exit(work, answer)
        try:
            ending = _wait(child, signals, timeout, wanted)
        finally:
            _end_descendants(child)
        answered = select.select([answers], [], [], 0)[0] and Outcome.decode(os.read(answers, OUTCOME_BYTES))
    finally:
        os.close(answers)
        os.close(answer)
    # A scheduler signals the whole job, so a crash at that moment says nothing of the member.
    return answered if answered and ending.kind != "stopped" else ending


@cache
def _take_over() -> int:
    """Returns the pipe on which signals arrive."""
    if sys.platform == "linux":
        # Descendants that detach themselves become our children, and so can be found.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (*STOP_SIGNALS, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    return signals


def _work_and_exit(work: Callable[[], Outcome], answer: int) -> NoReturn:
    try:
        signal.set_wakeup_fd(-1)
        for number in (*STOP_SIGNALS, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        os.setpgid(0, 0)
        os.write(answer, work().encode())
    finally:
        os._exit(1)


def _wait(child: int, signals: int, timeout: Timeout, wanted: Callable[[], bool]) -> Outcome:
    worked, checked = 0.0, time.monotonic()
    while (left := (limit := timeout() or float("inf")) - worked) > 0:
        if select.select([signals], [], [], min(left, CHECK_SECONDS))[0]:
            if stops := set(os.read(signals, 256)).intersection(STOP_SIGNALS):
                return Outcome("stopped", f"stopped by {signal.Signals(min(stops)).name}")
        elif not wanted():
            return Outcome("stopped", "withdrawn")
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended and os.WIFSIGNALED(status):
            number = os.WTERMSIG(status)
            return Outcome("crashed", f"killed by signal {number} ({signal.strsignal(number)})")
        if ended:
            return Outcome("crashed", f"exited with status {os.WEXITSTATUS(status)} and no result")
        before, checked = checked, time.monotonic()
        worked += min(checked - before, SUSPENDED_CHECKS * CHECK_SECONDS)
    return Outcome("timed out", f"timed out after {limit:g} s")


def _end_descendants(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    deadline = time.monotonic() + KILL_SECONDS
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        process.kill()
                time.sleep(0.005)
