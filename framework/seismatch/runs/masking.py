"""Keeping the values of `${NAME}` out of a run's log, whatever the simulator prints."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from seismatch.case.environment import Environment

LAST_LINES_SECONDS = 5.0


@contextmanager
def masked_output(environment: Environment) -> Iterator[None]:
    """What this process and its children print passes through a pipe, a line at a time."""
    if not environment.has_secrets:
        yield
        return
    lines = ((name, line) for name, value in environment.values.items() for line in value.splitlines())
    by_line = [Environment({name: line}) for name, line in lines if line != environment.values[name]]
    sys.stdout.flush()
    log, (printed, printing) = os.dup(1), os.pipe()

    def copy() -> None:
        with os.fdopen(printed, "rb") as output:
            for line in map(os.fsdecode, output):
                # A value of several lines is never seen whole here.
                for each in (environment, *by_line):
                    line = each.masked(line)
                # A full disk is found out afterwards. Meanwhile the simulator must not block on the pipe.
                with suppress(OSError):
                    os.write(log, os.fsencode(line))
        os.close(log)

    restored = os.dup(log)
    for descriptor in (1, 2):
        os.dup2(printing, descriptor)
    os.close(printing)
    (copier := threading.Thread(target=copy, daemon=True)).start()
    try:
        yield
    finally:
        for descriptor in (1, 2):
            os.dup2(restored, descriptor)
        os.close(restored)
        copier.join(LAST_LINES_SECONDS)
