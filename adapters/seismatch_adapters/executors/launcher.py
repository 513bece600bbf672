"""The local executor's helper process. It imports once, and forks as many workers as jobs run at a time.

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
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import BinaryIO, NoReturn

from seismatch_adapters.executors.orphans import JOB_MARK, end_orphans

STOP_SECONDS = 5.0
PID_BYTES = 8


@dataclass
class Worker:
    orders: BinaryIO
    job: str | None = None


class Launcher:
    def __init__(self, orders: int, reports: int) -> None:
        self._orders, self._reports = orders, reports
        self._workers: dict[int, Worker] = {}
        self._finished, self._finishing = os.pipe()
        self._signals, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, lambda *_: None)

    def serve(self) -> None:
        unread = b""
        while True:
            ready = select.select([self._orders, self._signals, self._finished], [], [])[0]
            if self._signals in ready and signal.SIGTERM in os.read(self._signals, 4096):
                return
            ended = self._reap()
            if self._finished in ready:
                worker = self._workers.get(int.from_bytes(os.read(self._finished, PID_BYTES)))
                if worker and worker.job:
                    ended[worker.job], worker.job = None, None
            if ended:
                os.write(self._reports, json.dumps(ended).encode() + b"\n")
            if self._orders in ready:
                if not (received := os.read(self._orders, 65536)):
                    return
                *lines, unread = (unread + received).split(b"\n")
                for line in lines:
                    self._assign(line)

    def stop(self) -> None:
        for pid, worker in self._workers.items():
            os.kill(pid, signal.SIGTERM)
            worker.orders.close()
        deadline = time.monotonic() + STOP_SECONDS
        while self._workers and time.monotonic() < deadline:
            time.sleep(0.005)
            self._reap()
        for pid, worker in self._workers.items():
            end_orphans(JOB_MARK, worker.job or "", session=pid)

    def _assign(self, order: bytes) -> None:
        name, _, module, argument = json.loads(order)
        worker = next((worker for worker in self._workers.values() if worker.job is None), None)
        if worker is None:
            # Loaded before the fork, so that all workers share the imports.
            import_module(module).load(argument)
            worker = self._fork()
        worker.job = name
        # A worker that has just died is reported when it is reaped.
        with suppress(BrokenPipeError):
            worker.orders.write(order + b"\n")

    def _fork(self) -> Worker:
        theirs, ours = os.pipe()
        sys.stdout.flush()
        # A collection in the child would touch, and so copy, every page that it shares with us.
        gc.freeze()
        # Until the child has dropped our handler, that would swallow the signal.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        try:
            if (pid := os.fork()) == 0:
                self._become_worker(theirs, ours)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        os.close(theirs)
        self._workers[pid] = Worker(os.fdopen(ours, "wb", buffering=0))
        return self._workers[pid]

    def _become_worker(self, orders: int, other_end: int) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
            os.setsid()
            for descriptor in (
                other_end,
                self._orders,
                self._reports,
                self._finished,
                self._signals,
                self._wake,
            ):
                os.close(descriptor)
            for sibling in self._workers.values():
                sibling.orders.close()
            for order in os.fdopen(orders):
                name, log, module, argument = json.loads(order)
                _print_to(log)
                os.environ[JOB_MARK] = name
                import_module(module).load(argument)()
                _print_to(os.devnull)
                os.write(self._finishing, os.getpid().to_bytes(PID_BYTES))
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _reap(self) -> dict[str, str | None]:
        """The jobs of workers that have died."""
        ended: dict[str, str | None] = {}
        for pid in list(self._workers):
            dead, status = os.waitpid(pid, os.WNOHANG)
            if dead:
                worker, code = self._workers.pop(pid), os.waitstatus_to_exitcode(status)
                worker.orders.close()
                if worker.job:
                    end_orphans(JOB_MARK, worker.job, session=pid)
                    how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
                    ended[worker.job] = f"its worker {how}"
        return ended


def _print_to(file: str) -> None:
    sys.stdout.flush()
    output = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)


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
