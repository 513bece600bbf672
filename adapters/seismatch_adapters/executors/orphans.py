"""Finding processes that have lost their parent, by a mark in their environment."""

import os
import time
from contextlib import suppress

import psutil

STUDY_MARK = "SEISMATCH_STUDY_TOKEN"
JOB_MARK = "SEISMATCH_JOB"
KILL_SECONDS = 10.0


def end_orphans(mark: str, value: str, session: int | None = None) -> None:
    """Kills the processes that carry the mark or belong to the session, and their descendants."""
    deadline = time.monotonic() + KILL_SECONDS
    while (orphans := _find(mark, value, session)) and time.monotonic() < deadline:
        # Oldest first, so that no worker lives to report its simulator's death as a failure.
        for process in sorted(orphans, key=lambda process: (process.create_time(), process.pid)):
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)


def _find(mark: str, value: str, session: int | None) -> set[psutil.Process]:
    found = set()
    for pid in set(psutil.pids()) - {0, os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            ours = os.getsid(pid) == session or process.environ().get(mark) == value
            if ours and process.status() != psutil.STATUS_ZOMBIE:
                found |= {process, *process.children(recursive=True)}
    return found
