"""What an executor starts for each attempt: `python -m seismatch.runs.worker JOB_FOLDER`.

One process watches and reports. Its child simulates and stores the result, and is free to crash.
"""

import faulthandler
import os
import resource
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import scipy.io  # noqa: F401  (write_result needs it; imported here, it is shared by all forks)

from seismatch.api import Run, SimulationError, Simulator, StudyError
from seismatch.case.environment import Environment, revealed
from seismatch.case.imports import file_digest
from seismatch.data.gauges import asked
from seismatch.runs.attempts import Attempt, Outcome, Ticket
from seismatch.runs.diagnosis import diagnosed, tail
from seismatch.runs.masking import masked_output
from seismatch.runs.shipping import Reference, unpack_request, unpickled
from seismatch.runs.supervision import supervise
from seismatch.store.results import IncompleteOutputError, write_result

TICKET_SECONDS = 90
RSS_BYTES = 1 if sys.platform == "darwin" else 1024


def load(job_folder: str) -> Callable[[], None]:
    """Does the imports, which later jobs of this process reuse, and returns the rest of the work."""
    attempt = Attempt.at(Path(job_folder))
    ticket = attempt.ticket()
    if ticket is None:
        return lambda: None
    environment = Environment.of(ticket.variables)
    try:
        sys.path += [entry for entry in revealed(ticket.python_path) if entry not in sys.path]
        packed = Reference(**ticket.simulator) if ticket.simulator else attempt.pickle_file.read_bytes()
        simulator = _unpacked(packed)
    except Exception as error:
        reason = environment.masked(f"its worker could not load the simulator: {error}")
        return partial(attempt.report, Outcome("fatal", reason))
    return partial(_watch, attempt, ticket, simulator, environment)


@lru_cache(maxsize=1)
def _unpacked(packed: Reference | bytes) -> Simulator:
    return packed.build() if isinstance(packed, Reference) else unpickled(packed)


def _watch(attempt: Attempt, ticket: Ticket, simulator: Simulator, environment: Environment) -> None:
    def work() -> Outcome:
        outcome = _simulate(attempt, ticket, simulator)
        return replace(outcome, reason=environment.masked(outcome.reason))

    try:
        attempt.pickle_file.unlink(missing_ok=True)
        with masked_output(environment):
            outcome = supervise(work, lambda: ticket.timeout or attempt.timeout(), attempt.ticket_file.exists)
    except OSError as error:
        outcome = Outcome("fatal", f"its worker could not start it: {error}")
    if outcome.kind in ("crashed", "timed out", "failed"):
        outcome = diagnosed(outcome, attempt)
    with suppress(FileNotFoundError):
        attempt.report(outcome)


def _simulate(attempt: Attempt, ticket: Ticket, simulator: Simulator) -> Outcome:
    started = time.monotonic()
    faulthandler.enable()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    try:
        os.chdir(attempt.folder)
        os.environ["PWD"] = str(attempt.folder)
        request, inputs = unpack_request(ticket.request), attempt.inputs(ticket)
        try:
            result = simulator.simulate(
                Run(
                    ticket.member,
                    ticket.iteration,
                    inputs,
                    asked(request),
                    attempt.folder,
                    Path(ticket.shared),
                )
            )
        finally:
            _require_unchanged(revealed(ticket.code))
        if not attempt.ticket_file.exists():
            return Outcome("stopped", "withdrawn")
        # The log goes with the run's folder, and is wanted if the member turns out to be an outlier.
        about = {
            "member": ticket.member,
            "iteration": ticket.iteration,
            "log": tail(attempt.log),
            **_cost(started),
        }
        try:
            if not Path(ticket.result).exists():
                write_result(Path(ticket.result), result, request, ticket.cells, about)
        except OSError as error:
            return Outcome("fatal", f"its result could not be stored: {error}")
    except SimulationError as error:
        faults = error.faults if isinstance(error, IncompleteOutputError) else []
        return Outcome("crashed" if error.retry else "failed", str(error), faults)
    except StudyError as error:
        return Outcome("fatal", str(error))
    except BaseException as error:
        with suppress(OSError):
            traceback.print_exc()
        return Outcome("crashed", f"{type(error).__name__}: {error}")
    finally:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
    return Outcome("stored")


def _require_unchanged(code: list[list[str]]) -> None:
    for file, digest in code:
        if not Path(file).is_file() or file_digest(Path(file)) != digest:
            raise StudyError(f"{file} changed while the study ran; put it back, and run again")


def _cost(started: float) -> dict[str, float]:
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return {
        "seconds": time.monotonic() - started,
        "cpu_seconds": sum(usage.ru_utime + usage.ru_stime for usage in usages),
        "peak_memory_bytes": max(usage.ru_maxrss for usage in usages) * RSS_BYTES,
    }


def main(job_folder: str) -> None:
    # On a shared disk, the job may start before its files are visible.
    deadline = time.monotonic() + TICKET_SECONDS
    while Attempt.at(Path(job_folder)).ticket() is None:
        if time.monotonic() > deadline:
            sys.exit(
                f"cannot find a job in {job_folder}: it was withdrawn, or this node does not share the disk"
            )
        time.sleep(1)
    load(job_folder)()


if __name__ == "__main__":
    main(sys.argv[1])
