"""Runs as Slurm jobs, through sbatch, squeue and scancel alone.

Jobs are known by their names, which the study stores before it submits them. A driver that is killed
before sbatch answers therefore loses track of nothing.
"""

import logging
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from seismatch.api import Executor, InputError, Job, Queue, StudyError
from seismatch_adapters.executors import slurm_codes as codes
from seismatch_adapters.executors.local import THREAD_VARIABLES

logger = logging.getLogger("seismatch")

# A user's defaults for these could hide our jobs, multiply them, or wait for an answer.
HARMFUL_VARIABLES = ("SQUEUE_", "SCANCEL_", "SBATCH_ARRAY_INX", "SBATCH_WAIT")
OWN_OPTIONS = re.compile(r"-[JaMW]|--(job-name|array|clusters?|wait|wrap|test-only|requeue)(=|$)")
MIN_POLL_SECONDS, MAX_POLL_SECONDS = 0.3, 15.0
COMMAND_SECONDS = 120.0
STOP_SECONDS = 10.0


def _time_limit(value: object) -> object:
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", str(value)):
        raise ValueError("write it as sbatch takes it: 90 (minutes), 2:00:00, or 1-12 (days and hours)")
    return str(value)


def _memory(value: object) -> object:
    if not re.fullmatch(r"\d+ ?[KMGT]B?", str(value), re.IGNORECASE):
        raise ValueError("write a whole number with its unit, such as 500M or 4G")
    return str(value).replace(" ", "")


Name = Annotated[str, Field(coerce_numbers_to_str=True)]


class Slurm(Executor):
    """Submits each run as a Slurm job. The nodes must see this Python, the case and the study's folder."""

    partition: Name | None = None
    """The cluster's default if left out."""
    account: Name | None = None
    """The account to charge."""
    time: Annotated[str | int, BeforeValidator(_time_limit)] | None = None
    """Each job's time limit, as sbatch takes it: 90 (minutes), 2:00:00, or 1-12 (days and hours)."""
    memory: Annotated[str, BeforeValidator(_memory)] | None = None
    """Each job's memory, with its unit: 500M or 4G."""
    cores: PositiveInt = 1
    """Cores of each job, and its default number of threads."""
    jobs: PositiveInt = 100
    """The most jobs that are queued or running at a time."""
    sbatch: list[str] = []
    """Further arguments of sbatch, such as `--qos=long`."""
    patience: PositiveFloat = 900
    """Seconds for which Slurm may fail to answer, or a job be held, before seismatch gives up on it."""
    disk_lag: NonNegativeFloat = 90
    """Seconds that a finished job's files may take to appear on the shared disk."""

    @field_validator("sbatch")
    @classmethod
    def _keeps_jobs_traceable(cls, arguments: list[str]) -> list[str]:
        if taken := [argument for argument in arguments if OWN_OPTIONS.match(argument)]:
            raise ValueError(f"{taken[0]} would make seismatch lose track of its jobs")
        return arguments

    def open(self, study: str) -> Queue:
        if not shutil.which("sbatch"):
            raise InputError("the slurm executor needs sbatch on PATH; without Slurm, use the local executor")
        return SlurmQueue(self)


class SlurmQueue(Queue):
    def __init__(self, settings: Slurm) -> None:
        self.capacity, self.disk_lag = settings.jobs, settings.disk_lag
        self._settings = settings
        self._last_sound: dict[str, float] = {}
        """For each of our jobs, when it was last seen neither held nor stuck."""
        self._logs: dict[str, Path] = {}
        self._any_accepted = self._any_started = False
        self._last_news = time.monotonic()
        self._silent_since: float | None = None

    def submit(self, job: Job) -> None:
        self._last_sound[job.name] = self._last_news = refused_since = time.monotonic()
        self._logs[job.name] = job.log
        refusal = ""
        while True:
            try:
                _call(["sbatch", *self._options(job)], self._script(job))
                self._silent_since, self._any_accepted = None, True
                return
            except StudyError as error:
                # All jobs have the same settings, so after the first it is the cluster that has changed.
                if not self._any_accepted and codes.BAD_SETTING.search(str(error)):
                    raise InputError(f"Slurm refuses the executor's settings: {error}") from None
                if not refusal and not codes.QUEUE_IS_FULL.search(str(error)):
                    logger.warning("%s; trying again for up to %g s", error, self._settings.patience)
                refusal = str(error)
            # The job may have arrived although the answer did not.
            while (states := self._states()) is None:
                self._pause()
            if job.name in states:
                return
            if codes.QUEUE_IS_FULL.search(refusal) and any(s not in codes.ENDED for s, _ in states.values()):
                # There will be room once one of this user's jobs ends.
                refused_since = time.monotonic()
            if time.monotonic() - refused_since > self._settings.patience:
                raise StudyError(f"Slurm has taken no job for {self._settings.patience:g} s: {refusal}")
            self._pause()

    def wait(self) -> dict[str, str | None]:
        self._pause()
        if (states := self._states()) is None:
            return {}
        self._any_started |= any(states[name][0] != "PENDING" for name in self._last_sound if name in states)
        ended: dict[str, str | None] = {}
        for name, last_sound in self._last_sound.items():
            # Slurm forgets a job some minutes after its end.
            state, reason = states.get(name, ("COMPLETED", ""))
            if state == "FAILED" and name in self._logs and not self._logs[name].exists():
                ended[name] = "its Slurm job failed and left no log; do the nodes see the study's folder?"
            elif state in codes.ENDED:
                ended[name] = codes.ENDED[state]
            elif state == "PENDING" and (
                codes.NEVER_STARTS.fullmatch(reason) or reason == codes.MAY_NEVER_START
            ):
                # After a job has started, the cause is a passing one, such as drained nodes.
                certain = not self._any_started and reason != codes.MAY_NEVER_START
                if certain or time.monotonic() - last_sound > self._settings.patience:
                    raise StudyError(f"Slurm cannot start a job with the executor's settings: {reason}")
            elif not codes.is_stuck(state, reason):
                self._last_sound[name] = time.monotonic()
            elif time.monotonic() - last_sound > self._settings.patience:
                _cancel(name)
                ended[name] = f"its Slurm job was stuck for {self._settings.patience:g} s ({state}, {reason})"
        for name in ended:
            del self._last_sound[name]
            self._logs.pop(name, None)
            self._last_news = time.monotonic()
        return ended

    def adopt(self, names: Collection[str]) -> Collection[str]:
        self._last_sound |= dict.fromkeys(names, time.monotonic())
        return names

    def stop(self) -> None:
        """If Slurm does not answer, the workers end by themselves, on finding their jobs withdrawn."""
        deadline = time.monotonic() + STOP_SECONDS
        with suppress(StudyError):
            while self._last_sound and time.monotonic() < deadline:
                jobs = [job for job in _squeue() if job[1] in self._last_sound and job[2] not in codes.ENDED]
                if not jobs:
                    return
                live = {number: name for number, name, state, _ in jobs if state != "COMPLETING"}
                if _clusters():
                    # A job's number is unique only within its cluster.
                    for name in live.values():
                        _cancel(name)
                elif live:
                    _call(["scancel", "--quiet", *live])
                time.sleep(MIN_POLL_SECONDS)

    def _options(self, job: Job) -> list[str]:
        settings = self._settings
        options = {
            "job-name": job.name,
            "partition": settings.partition,
            "account": settings.account,
            "time": settings.time,
            "mem": settings.memory,
            "cpus-per-task": settings.cores,
            "nodes": 1,
            # The script opens the log, since Slurm gives % and \ in this path a meaning.
            "output": os.devnull,
            "chdir": "/",
        }
        given = [f"--{option}={value}" for option, value in options.items() if value is not None]
        return [*given, "--no-requeue", *settings.sbatch]

    def _script(self, job: Job) -> str:
        threads = f"${{OMP_NUM_THREADS:-{self._settings.cores}}}"
        exports = [f'export {name}="${{{name}:-{threads}}}"' for name in THREAD_VARIABLES]
        start = f"exec {shlex.join(job.command)} >>{shlex.quote(str(job.log))} 2>&1"
        return "\n".join(["#!/bin/sh", *exports, start, ""])

    def _states(self) -> dict[str, tuple[str, str]] | None:
        """State and reason by name, or None while Slurm does not answer."""
        try:
            jobs = _squeue()
        except StudyError as error:
            self._bear(error)
            return None
        self._silent_since = None
        return {name: (state, reason) for _, name, state, reason in jobs}

    def _bear(self, error: StudyError) -> None:
        self._silent_since = self._silent_since or time.monotonic()
        if time.monotonic() - self._silent_since > self._settings.patience:
            raise StudyError(f"Slurm has not answered for {self._settings.patience:g} s: {error}")

    def _pause(self) -> None:
        """Long jobs are asked after seldom, to spare the controller."""
        time.sleep(min(MAX_POLL_SECONDS, max(MIN_POLL_SECONDS, (time.monotonic() - self._last_news) / 10)))


def _clusters() -> list[str]:
    """squeue and scancel must look where sbatch sends the jobs, and do not read its variable."""
    return [f"--clusters={names}"] if (names := os.environ.get("SBATCH_CLUSTERS")) else []


def _squeue() -> list[list[str]]:
    """Number, name, state and reason of each of this user's jobs."""
    options = ["--noheader", "--all", "--states=all", f"--user={os.getuid()}", "--format=%i|%j|%T|%r"]
    rows = [line.strip().split("|", 3) for line in _call(["squeue", *options, *_clusters()]).splitlines()]
    return [row for row in rows if len(row) == 4]


def _cancel(name: str) -> None:
    with suppress(StudyError):
        _call(["scancel", "--quiet", f"--user={os.getuid()}", f"--name={name}", *_clusters()])


def _call(command: Sequence[str], script: str = "") -> str:
    environment = {k: v for k, v in os.environ.items() if not k.startswith(HARMFUL_VARIABLES)}
    try:
        done = subprocess.run(
            command, input=os.fsencode(script), capture_output=True, env=environment, timeout=COMMAND_SECONDS
        )
    except FileNotFoundError:
        raise StudyError(f"the slurm executor needs {command[0]}, which is not on PATH") from None
    except subprocess.TimeoutExpired:
        raise StudyError(f"{command[0]} timed out") from None
    if done.returncode:
        raise StudyError(f"{command[0]} failed: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout.decode(errors="replace")
