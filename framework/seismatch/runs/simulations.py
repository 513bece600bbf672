"""Simulations by their inputs: taken from the store if it has them, and run if not."""

import hashlib
import os
import shutil
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np

from seismatch.api import Inputs, Member, MemberFinished, Result, Run, SimulationError, StudyError
from seismatch.runs.external import ExternalRuns
from seismatch.runs.tasks import Failure, Task, Workload
from seismatch.store.files import (
    PARTIAL_SUFFIX,
    DamagedFileError,
    read_arrays,
    read_json,
    replacing,
    write_json,
    write_text,
)
from seismatch.store.folder import Folder
from seismatch.store.results import faults_of, read_result, write_result

BATCH_SECONDS = 2.0  # The most work that a killed driver loses in-process.
BATCH_VALUES = 5_000_000


class Simulations:
    def __init__(
        self,
        folder: Folder,
        workload: Workload,
        identity: str,
        external: ExternalRuns,
        donors: Sequence[Folder] = (),
        notify: Callable[[MemberFinished], None] = lambda event: None,
    ) -> None:
        """`identity` is a digest of all that shapes the simulator's results, apart from a member's inputs."""
        self._folder, self._workload, self._identity = folder, workload, identity
        self._external, self._donors, self._notify = external, donors, notify
        self._stored: set[str] = set()
        self._batch_size = 1

    def ensure(
        self, members: Sequence[Member], inputs_of: Callable[[Member], Inputs], iteration: int
    ) -> tuple[dict[Member, str], dict[Member, Failure]]:
        """Each member's key, and the failures among them."""
        keys = {member: self._key(member, inputs_of(member)) for member in members}
        failures, tasks = {}, []
        for member, key in keys.items():
            if self._has(key):
                continue
            if self._folder.failure(key).exists():
                failures[member] = Failure(**read_json(self._folder.failure(key)))
            else:
                tasks.append(Task(key, member, iteration, partial(inputs_of, member), self._folder.ran(key)))
        if not tasks:
            return keys, failures
        self._prepare(tasks[0].inputs())
        in_process = self._workload.simulator.in_process
        ended = self._run_here(tasks) if in_process else self._external.run(self._workload, tasks)
        for done, (task, failure) in enumerate(ended, len(members) - len(tasks) + 1):
            if failure:
                write_json(self._folder.failure(task.key), asdict(failure))
                failures[task.member] = failure
            else:
                self._stored.add(task.key)
            self._notify(
                MemberFinished(
                    task.member, iteration, failure.reason if failure else None, done, len(members)
                )
            )
        return keys, failures

    def result(self, key: str) -> Result:
        return read_result(self._folder.simulation(key), self._workload.request.state_times)

    def restore_log(self, key: str) -> str | None:
        """For a run that succeeded and is dropped all the same."""
        text = read_arrays(self._folder.simulation(key), ())[1].get("log")
        if text is None:
            return None
        write_text(self._folder.path / (name := f"logs/member-{key}.log"), text)
        return name

    def forget_failure(self, key: str) -> None:
        self._folder.failure(key).unlink(missing_ok=True)

    def _key(self, member: Member, inputs: Inputs) -> str:
        digest = hashlib.sha256(self._identity.encode())
        for name in sorted(inputs):
            digest.update(f"\0{name}\0".encode() + np.asarray(inputs[name], "<f8").tobytes())
        return f"{member}-{digest.hexdigest()[:24]}"

    def _has(self, key: str) -> bool:
        if key in self._stored:
            return True
        # Asked only once, since a job that outlived its driver may store its result at any moment.
        existed = (own := self._folder.simulation(key)).exists()
        if not (existed and self._answers(own)):
            if existed:
                # Cut short by a power failure, or made for fewer data.
                own.unlink()
            found = next(filter(self._answers, (donor.simulation(key) for donor in self._donors)), None)
            if found is None:
                return False
            with replacing(self._folder.reused(key)) as copy:
                try:
                    os.link(found, copy)
                except OSError:
                    shutil.copyfile(found, copy)
        self._stored.add(key)
        return True

    def _answers(self, path: Path) -> bool:
        request = self._workload.request
        with suppress(FileNotFoundError, DamagedFileError):
            return path.exists() and not faults_of(
                read_result(path, request.state_times), request, self._workload.cells
            )
        return False

    def _prepare(self, inputs: Inputs) -> None:
        shared = self._workload.shared
        if not shared.exists():
            unfinished = shared.with_name(f".{uuid4().hex}{PARTIAL_SUFFIX}")
            unfinished.mkdir(parents=True)
            self._workload.simulator.prepare(unfinished, inputs, self._workload.request)
            unfinished.rename(shared)

    def _run_here(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Failure | None]]:
        workload = self._workload
        largest = max(1, BATCH_VALUES // max(1, workload.cells * (1 + len(workload.request.state_times))))
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", self._folder.path) as scratch:
            while tasks:
                batch, tasks = tasks[: self._batch_size], tasks[self._batch_size :]
                runs = [
                    Run(
                        task.member,
                        task.iteration,
                        task.inputs(),
                        workload.request,
                        Path(scratch),
                        workload.shared,
                    )
                    for task in batch
                ]
                started, results = time.monotonic(), []
                with suppress(Exception, SystemExit):
                    results = list(workload.simulator.simulate_batch(runs)) if len(runs) > 1 else []
                for index, (task, run) in enumerate(zip(batch, runs, strict=True)):
                    yield task, self._store(task, run, results[index] if len(results) == len(runs) else None)
                each = (time.monotonic() - started) / len(batch)
                self._batch_size = int(np.clip(BATCH_SECONDS / max(each, 1e-6), 1, largest))

    def _store(self, task: Task, run: Run, result: Result | None) -> Failure | None:
        try:
            result = self._workload.simulator.simulate(run) if result is None else result
        except StudyError:
            raise
        except (Exception, SystemExit) as error:
            return self._failure(task, error)
        about: Mapping[str, object] = {"member": task.member, "iteration": task.iteration}
        try:
            write_result(task.result, result, run.request, self._workload.cells, about, durable=False)
        except (SimulationError, ValueError, TypeError) as error:
            return self._failure(task, error)
        return None

    def _failure(self, task: Task, error: BaseException) -> Failure:
        log = self._folder.path / "logs" / f"iteration-{task.iteration}-member-{task.key}.log"
        log.parent.mkdir(exist_ok=True)
        log.write_text("".join(traceback.format_exception(error)), encoding="utf-8", errors="replace")
        reason = str(error) if isinstance(error, SimulationError) else f"{type(error).__name__}: {error}"
        return Failure(reason, str(log.relative_to(self._folder.path)))
