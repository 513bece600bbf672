"""The local executor's helper process. It imports once, and forks for each job.

It reads one job a line, writes one line for each job that ends, and ends all jobs when its input closes,
which also happens when the driver is killed.
"""

import gc
import json
import os
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from seismatch_adapters.executors.strays import JOB_MARK, end_strays

STOP_SECONDS = 5.0


class Launcher:
    def __init__(self, orders: int, reports: int) -> None:
        self._orders, self._reports = orders, reports
        self._children: dict[int, str] = {}
        self._signals, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, lambda *_: None)

    def serve(self) -> None:
        unread = b""
        while True:
            ready = select.select([self._orders, self._signals], [], [])[0]
            if self._signals in ready and signal.SIGTERM in os.read(self._signals, 4096):
                return
            for name, cut_short in self._reap():
                os.write(self._reports, json.dumps({name: cut_short}).encode() + b"\n")
            if self._orders in ready:
                if not (received := os.read(self._orders, 65536)):
                    return
                *lines, unread = (unread + received).split(b"\n")
                for line in lines:
                    self._start(*json.loads(line))

    def stop(self) -> None:
        for child in self._children:
            os.kill(child, signal.SIGTERM)
        deadline = time.monotonic() + STOP_SECONDS
        while self._children and time.monotonic() < deadline:
            time.sleep(0.005)
            self._reap()
        for child, name in self._children.items():
            end_strays(JOB_MARK, name, session=child)

    def _start(self, name: str, log: str, module: str, argument: str) -> None:
        work = import_module(module).load(argument)
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        sys.stdout.flush()
        # A collection in the child would touch, and so copy, every page that it shares with us.
        gc.freeze()
        # Until the child has dropped our handler, that would swallow the signal.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        try:
            if (child := os.fork()) == 0:
                self._become(name, output, work)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        os.close(output)
        self._children[child] = name

    def _become(self, name: str, output: int, work: Callable[[], None]) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
            os.setsid()
            os.dup2(output, 1)
            os.dup2(output, 2)
            for descriptor in (output, self._orders, self._reports, self._signals, self._wake):
                os.close(descriptor)
            os.environ[JOB_MARK] = name
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _reap(self) -> list[tuple[str, str | None]]:
        ended = []
        for child in list(self._children):
            pid, status = os.waitpid(child, os.WNOHANG)
            if pid:
                name, code = self._children.pop(child), os.waitstatus_to_exitcode(status)
                if code:
                    end_strays(JOB_MARK, name, session=child)
                how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
                ended.append((name, f"its worker {how}" if code else None))
        return ended


def main(orders: int, reports: int) -> None:
    launcher = Launcher(orders, reports)
    try:
        with suppress(BrokenPipeError):
            launcher.serve()
    except OSError as error:
        sys.exit(f"seismatch cannot start a run: {error}")
    finally:
        launcher.stop()
    os._exit(0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
