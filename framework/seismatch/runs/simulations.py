"""Simulations by their inputs: taken from the store if it has them, and run if not."""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from seismatch.api import Inputs, Member, MemberFinished, Result, StudyError
from seismatch.data.gauges import asked
from seismatch.runs.external import ExternalRuns
from seismatch.runs.in_process import InProcessRuns
from seismatch.runs.outages import OutageGuard
from seismatch.runs.repeating import changed_quantity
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
from seismatch.store.results import faults_of, read_result

logger = logging.getLogger("seismatch")

FIRST_WAIT_SECONDS = 8.0
REPEAT_CANDIDATES = 3
InputsOf = Callable[[Member], Inputs]


@dataclass(frozen=True)
class Donor:
    """A study whose runs may be taken over."""

    folder: Folder
    identity: str
    """That of our simulator, as that study would have recorded it."""


class Simulations:
    def __init__(
        self,
        folder: Folder,
        workload: Workload,
        identity: str,
        external: ExternalRuns,
        donors: Sequence[Donor] = (),
        notify: Callable[[MemberFinished], None] = lambda event: None,
    ) -> None:
        """`identity` is a digest of all that shapes the simulator's results, apart from a member's inputs."""
        self._folder, self._workload, self._identity = folder, workload, identity
        self._external, self._donors, self._notify = external, donors, notify
        self._executor = executor = external.executor
        self._in_process = InProcessRuns(folder.path, executor.timeout)
        self._guard = OutageGuard(
            lambda tasks: self._run(workload, tasks),
            lambda task: not isinstance(self._run_aside(task), Failure),
            lambda: workload.run_times.outage_wait if executor.outage_wait is None else executor.outage_wait,
            0 if workload.simulator.in_process else min(FIRST_WAIT_SECONDS, executor.outage_wait or np.inf),
        )
        self._stored: set[str] = set()
        self._trusted: dict[Donor, bool] = {}
        self._prepared = False

    def ensure(
        self, members: Sequence[Member], inputs_of: InputsOf, iteration: int, retried: bool = True
    ) -> tuple[dict[Member, str], dict[Member, Failure]]:
        """Each member's key, and the failures among them. Without `retried`, `retries` does not apply."""
        keys = {member: _key(self._identity, member, inputs_of(member)) for member in members}
        failures = {}
        lacking = {member: key for member, key in keys.items() if not self._has(key)}
        for member, key in lacking.items():
            with suppress(DamagedFileError):
                failures[member] = Failure(**read_json(self._folder.failure(key)))
        lacking = {member: key for member, key in lacking.items() if member not in failures}
        for donor in self._donors:
            self._take_from(donor, lacking, inputs_of)
        tasks = [
            Task(key, member, iteration, partial(inputs_of, member), self._folder.ran(key), retried)
            for member, key in lacking.items()
            if key not in self._stored
        ]
        if usable := [member for member, key in keys.items() if key in self._stored]:
            self._control(usable[0], self._folder.simulation(keys[usable[0]]), inputs_of)
        if not tasks:
            return keys, failures
        self._prepare(tasks[0].inputs())
        for done, (task, failure) in enumerate(self._guard.settled(tasks), len(members) - len(tasks) + 1):
            if failure:
                write_json(self._folder.failure(task.key), asdict(failure))
                failures[task.member] = failure
            else:
                self._stored.add(task.key)
            reason = failure.reason if failure else None
            self._notify(MemberFinished(task.member, iteration, reason, done, len(members)))
        if control := self._guard.control:
            # Its own inputs only, so that the rest of this ensemble can be freed.
            self._guard.control = replace(control, inputs=partial(dict, control.inputs()))
        return keys, failures

    def result(self, key: str) -> Result:
        return self._read(self._folder.simulation(key))

    def adopt(self, member: Member, inputs: Inputs, outcome: Path | Failure) -> None:
        """Lets a stored run, or a failure, count as the outcome of these inputs."""
        key = _key(self._identity, member, inputs)
        if isinstance(outcome, Failure):
            write_json(self._folder.failure(key), asdict(outcome))
        elif not self._has(key):
            self._reuse(outcome, key)

    def stored(self, members: Sequence[Member], inputs_of: InputsOf) -> Iterator[tuple[Member, Path]]:
        """Where these members' runs lie, if they have been made."""
        return ((m, self._folder.simulation(_key(self._identity, m, inputs_of(m)))) for m in members)

    def unnoticed_change(self, runs: Iterator[tuple[Member, Path]], inputs_of: InputsOf) -> str | None:
        """Repeats one of these stored runs, and says how the simulator's answer differs, if it does."""
        return self._repeated(runs, inputs_of) if self._executor.repeat_check else None

    def can_check(self, runs: Iterator[tuple[Member, Path]]) -> bool:
        """False if a run is to be repeated, and none of these is left to compare it with."""
        return not self._executor.repeat_check or any(self._answers(path) for _, path in runs)

    def trial(self, member: Member, path: Path, inputs: Inputs, iteration: int) -> Result | Failure:
        """Makes the run that was stored at `path`, and stores nothing."""
        return self._run_aside(Task(path.stem, member, iteration, lambda: inputs, path))

    def restore_log(self, key: str) -> str | None:
        """For a run that succeeded and is dropped all the same."""
        text = read_arrays(self._folder.simulation(key), ())[1].get("log")
        if text is None:
            return None
        write_text(self._folder.path / (name := f"logs/member-{key}.log"), text)
        return name

    def forget_failure(self, key: str) -> None:
        self._folder.failure(key).unlink(missing_ok=True)

    def _read(self, path: Path) -> Result:
        return read_result(path, self._workload.request.state_times)

    def _has(self, key: str) -> bool:
        # Asked only once, since a job that outlived its driver may store its result at any moment.
        if key not in self._stored and (own := self._folder.simulation(key)).exists():
            if self._answers(own):
                self._stored.add(key)
            else:
                # Cut short by a power failure, or made for fewer data.
                own.unlink()
        return key in self._stored

    def _answers(self, path: Path) -> bool:
        with suppress(DamagedFileError):
            return path.exists() and not faults_of(
                self._read(path), self._workload.request, self._workload.cells
            )
        return False

    def _take_from(self, donor: Donor, wanted: Mapping[Member, str], inputs_of: InputsOf) -> None:
        if not self._trusted.get(donor, True):
            return
        same = donor.identity == self._identity
        paths = {
            member: donor.folder.simulation(key if same else _key(donor.identity, member, inputs_of(member)))
            for member, key in wanted.items()
            if key not in self._stored
        }
        offered = {member: path for member, path in paths.items() if self._answers(path)}
        # A study that recorded less about the simulator is never taken on trust.
        if offered and donor not in self._trusted and (self._executor.repeat_check or not same):
            change = self._repeated(iter(offered.items()), inputs_of, of_donor=True)
            self._trusted[donor] = change is None
            if change:
                logger.warning("nothing is reused from %s: %s", donor.folder.path, change)
                return
        for member, path in offered.items():
            self._reuse(path, wanted[member])

    def _reuse(self, path: Path, key: str) -> None:
        with replacing(self._folder.reused(key)) as copy:
            try:
                os.link(path, copy)
            except OSError:
                shutil.copyfile(path, copy)
        self._stored.add(key)

    def _repeated(
        self, runs: Iterator[tuple[Member, Path]], inputs_of: InputsOf, of_donor: bool = False
    ) -> str | None:
        candidates = list(islice((run for run in runs if self._answers(run[1])), REPEAT_CANDIDATES))
        failure = None
        for member, path in candidates:
            task = self._task_of(member, path, inputs_of)
            if isinstance(repeat := self._run_aside(task), Failure):
                failure = repeat
                continue
            self._guard.control, stored = task, self._read(path)
            if of_donor and (new := sorted(repeat.states.keys() - stored.states.keys())):
                return f"the simulator now also gives {new[0]}, which the stored runs lack"
            other = next((self._read(each) for _, each in candidates if each != path), None)

            def again(task: Task = task) -> Result | None:
                return None if isinstance(result := self._run_aside(task), Failure) else result

            name = changed_quantity(stored, other, repeat, again, self._workload.request)
            return (
                name
                and f"the stored run of member {member} was repeated, and now gives other values of {name}"
            )
        if failure and of_donor:
            return f"its runs were repeated, and now fail: {failure.reason}"
        if failure:
            raise StudyError(
                "runs that succeeded before now fail, so the simulator has changed or cannot run at present: "
                f"{failure.reason} (see {failure.log})"
            )
        return None

    def _control(self, member: Member, path: Path, inputs_of: InputsOf) -> None:
        self._guard.control = self._guard.control or self._task_of(member, path, inputs_of)

    def _task_of(self, member: Member, path: Path, inputs_of: InputsOf) -> Task:
        about = read_arrays(path, ())[1]
        if "seconds" in about:
            self._workload.run_times.note(about["seconds"])
        return Task(path.stem, member, about["iteration"], partial(dict, inputs_of(member)), path)

    def _run_aside(self, task: Task) -> Result | Failure:
        """Makes the run from freshly prepared files, and leaves nothing of it but the log of a failure."""
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", self._folder.path.absolute()) as scratch:
            workload = replace(self._workload, shared=Path(scratch, "shared"), aside=True)
            workload.shared.mkdir()
            workload.simulator.prepare(workload.shared, task.inputs(), asked(workload.request))
            task = replace(task, result=Path(scratch, "result.nc"), retried=False)
            ((_, failure),) = self._run(workload, [task])
            return failure or self._read(task.result)

    def _run(self, workload: Workload, tasks: Sequence[Task]) -> Iterator[tuple[Task, Failure | None]]:
        return (self._in_process if workload.simulator.in_process else self._external).run(workload, tasks)

    def _prepare(self, inputs: Inputs) -> None:
        """Anew at each start, which mends damage. File by file, since adopted jobs may be reading them."""
        if self._prepared:
            return
        shared = self._workload.shared
        shared.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", shared.parent) as scratch:
            self._workload.simulator.prepare(Path(scratch), inputs, asked(self._workload.request))
            for path in sorted(Path(scratch).rglob("*")):
                if path.is_dir() and not path.is_symlink():
                    (shared / path.relative_to(scratch)).mkdir(exist_ok=True)
                else:
                    path.replace(shared / path.relative_to(scratch))
        self._prepared = True


def _key(identity: str, member: Member, inputs: Inputs) -> str:
    digest = hashlib.sha256(identity.encode())
    for name in sorted(inputs):
        value = inputs[name]
        content = repr(value).encode() if isinstance(value, str) else np.asarray(value, "<f8").tobytes()
        digest.update(f"\0{name}\0".encode() + content)
    return f"{member}-{digest.hexdigest()[:24]}"
