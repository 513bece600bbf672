"""The files of one attempt at a run, through which driver and worker talk.

runs/NAME/                        the simulator's working directory
runs/NAME.job/ticket.json         what to do; removing it withdraws the job
runs/NAME.job/fields.npz          inputs that are arrays
runs/NAME.job/simulator.pickle    only for an object passed in Python
runs/NAME.job/timeout             the default timeout, which follows the runs that finish
runs/NAME.job/outcome.json        how it ended
logs/NAME.log
"""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

import numpy as np

from seismatch.api import Array, Inputs
from seismatch.runs.shipping import Reference
from seismatch.runs.tasks import Task

JOB_FOLDER = re.compile(r"(iteration--?\d+-member-\w+-[0-9a-f]{12})\.job")
OUTCOME_BYTES = 16384
REASON_LENGTH = 700
MOST_FAULTS = 100


@dataclass(frozen=True)
class Outcome:
    kind: Literal["stored", "crashed", "timed out", "failed", "stopped", "fatal"]
    """Runs that crashed, timed out or were stopped may succeed later. `fatal` is no fault of the member's."""
    reason: str = ""
    output_faults: Sequence[str] = ()

    def encode(self) -> bytes:
        reason = " ".join(self.reason.split())
        if len(reason) > REASON_LENGTH:
            reason = reason[: REASON_LENGTH + 1].rsplit(" ", 1)[0] + " ..."
        faults = list(self.output_faults[:MOST_FAULTS])
        while (
            len(text := json.dumps({"kind": self.kind, "reason": reason, "output_faults": faults}))
            > OUTCOME_BYTES
        ):
            faults.pop()
        return text.encode().ljust(OUTCOME_BYTES)

    @classmethod
    def decode(cls, written: bytes) -> "Outcome | None":
        try:
            return cls(**json.loads(written))
        except ValueError:
            return None


@dataclass(frozen=True)
class Ticket:
    study: str
    """The token of the study's folder. A copy of the folder has another, and so does not own the job."""
    executor: dict[str, Any]
    timeout: float | None
    simulator: dict[str, Any] | None
    keep_output: bool
    python_path: list[str]
    request: dict[str, Any]
    cells: int
    shared: str
    member: Any
    iteration: int
    inputs: dict[str, float | str | None]
    """None stands for the next array in fields.npz."""
    result: str
    variables: list[str] = field(default_factory=list)
    """The names of the case's `${NAME}`. Their values are concealed here, and come from the environment."""
    code: list[list[str]] = field(default_factory=list)
    """The path and digest of each module that the simulator imports."""


def _in_ticket(value: float | str | Array) -> float | str | None:
    return value if isinstance(value, str) else None if np.ndim(value) else float(value)


class Attempt:
    def __init__(self, study: Path, name: str) -> None:
        self.name = name
        self.folder = study / "runs" / name
        self.job_folder = study / "runs" / f"{name}.job"
        self.log = study / "logs" / f"{name}.log"
        self.ticket_file = self.job_folder / "ticket.json"
        self.pickle_file = self.job_folder / "simulator.pickle"
        self._fields_file = self.job_folder / "fields.npz"
        self._outcome_file = self.job_folder / "outcome.json"
        self._timeout_file = self.job_folder / "timeout"

    @classmethod
    def new(cls, study: Path, task: Task) -> "Attempt":
        return cls(study, f"iteration-{task.iteration}-member-{task.member}-{uuid4().hex[-12:]}")

    @classmethod
    def at(cls, job_folder: Path) -> "Attempt":
        return cls(job_folder.parents[1], job_folder.stem)

    @classmethod
    def left_in(cls, study: Path) -> list["Attempt"]:
        return [
            cls.at(path) for path in sorted((study / "runs").glob("*.job")) if JOB_FOLDER.fullmatch(path.name)
        ]

    def create(self, task: Task, simulator: Reference | bytes, common: dict[str, Any]) -> None:
        inputs = task.inputs()
        self.job_folder.mkdir(parents=True)
        self.folder.mkdir()
        self.log.parent.mkdir(exist_ok=True)
        # The space is taken now, so that a worker can still report a full disk.
        self._outcome_file.write_bytes(b" " * OUTCOME_BYTES)
        if fields := [value for value in inputs.values() if np.ndim(value)]:
            np.savez(self._fields_file, *fields)
        if isinstance(simulator, bytes):
            self.pickle_file.write_bytes(simulator)
        ticket = Ticket(
            **common,
            simulator=None if isinstance(simulator, bytes) else asdict(simulator),
            member=task.member if isinstance(task.member, str) else int(task.member),
            iteration=int(task.iteration),
            inputs={name: _in_ticket(value) for name, value in inputs.items()},
            result=str(task.result.absolute()),
        )
        self.ticket_file.write_text(json.dumps(vars(ticket)))

    def ticket(self) -> Ticket | None:
        """None if it was withdrawn, or never written in full."""
        try:
            return Ticket(**json.loads(self.ticket_file.read_bytes()))
        except (FileNotFoundError, ValueError):
            return None

    def inputs(self, ticket: Ticket) -> Inputs:
        inputs: dict[str, Any] = dict(ticket.inputs)
        if fields := [name for name, value in inputs.items() if value is None]:
            with np.load(self._fields_file) as stored:
                inputs |= {name: stored[f"arr_{number}"] for number, name in enumerate(fields)}
        return inputs

    def set_timeout(self, seconds: float) -> None:
        self._timeout_file.write_text(f"{seconds:.0f}")

    def timeout(self) -> float | None:
        try:
            return float(self._timeout_file.read_text())
        except (FileNotFoundError, ValueError):
            return None

    def report(self, outcome: Outcome) -> None:
        with self._outcome_file.open("r+b") as file:
            file.write(outcome.encode())

    def outcome(self) -> Outcome | None:
        try:
            return Outcome.decode(self._outcome_file.read_bytes())
        except FileNotFoundError:
            return None

    def withdraw(self) -> None:
        self.ticket_file.unlink(missing_ok=True)

    def remove(self, keep_folder: bool = False, keep_log: bool = False) -> None:
        """The job's folder goes last: while it is there, the next driver finishes the removal."""
        self.withdraw()
        self.pickle_file.unlink(missing_ok=True)
        if not keep_folder:
            shutil.rmtree(self.folder, ignore_errors=True)
        if not keep_log:
            self.log.unlink(missing_ok=True)
        shutil.rmtree(self.job_folder, ignore_errors=True)
