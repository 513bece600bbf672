"""Starting a simulator, and passing on what it says."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from seismatch.api import SimulationError
from seismatch_adapters.eclipse.flat_file import Origins

# Open MPI would start a daemon for each run, and runs that start together can collide there.
ONE_PROCESS = {"OMPI_MCA_ess_singleton_isolated": "1"}
PATIENCE_SECONDS = 60
LAST_WORDS_SECONDS = 5
MESSAGE_LENGTH = 400
TEXT: dict[str, Any] = {
    "stdin": subprocess.DEVNULL,
    "stderr": subprocess.STDOUT,
    "text": True,
    "errors": "replace",
}
FAILURE = re.compile(
    r"^\s*(?:Error:|Program threw an exception:|Simulation aborted as .*?exception:|what\(\):)", re.M
)
NOISE = re.compile(
    r"^(?:Error: *|Unrecoverable errors.*?: *|Internal error: *)*"
    r"(?:Problem with keyword *$|In <memory string>.*|Failed to create valid.*|\[\S+:\d+\].*\]$"
    r"|=+.*|\+[-+]+$)?"
)


def run_program(
    name: str, command: list[str], folder: Path, environment: Mapping[str, str], origins: Origins
) -> None:
    """Its output goes to the run's log, with the user's files and lines in place of the flat file's."""
    said: list[str] = []

    def pass_on(lines: Iterable[str]) -> None:
        for line in lines:
            said[:] = [*said[-60:], line]
            with suppress(OSError):
                sys.stdout.write(origins.translated(line))

    process = subprocess.Popen(
        command, cwd=folder, env={**os.environ, **ONE_PROCESS, **environment}, stdout=subprocess.PIPE, **TEXT
    )
    # A process that the program leaves behind may keep the pipe open.
    reader = Thread(target=pass_on, args=(process.stdout,), daemon=True)
    reader.start()
    status = process.wait()
    reader.join(LAST_WORDS_SECONDS)
    if process.stdout and not reader.is_alive():
        process.stdout.close()
    if status < 0:
        raise SimulationError(f"{name} was ended by a signal ({signal.strsignal(-status)})")
    if status:
        place = complaint("".join(said), origins)[1]
        raise SimulationError(f"{name} exited with status {status}" + f" at {place}" * bool(place))


def try_program(command: list[str], folder: Path) -> tuple[bool, str]:
    """Whether it failed, and its output. One that takes long has not failed."""
    environment = {**os.environ, **ONE_PROCESS, "OMP_NUM_THREADS": "1"}
    with suppress(subprocess.TimeoutExpired):
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            timeout=PATIENCE_SECONDS,
            check=False,
            **TEXT,
        )
        return done.returncode != 0, done.stdout
    return False, ""


def answer(command: list[str]) -> str:
    """What a program prints, or nothing if it fails."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(
            command, cwd=folder, env=os.environ | ONE_PROCESS, timeout=PATIENCE_SECONDS, **TEXT
        )
    return ""


def complaint(log: str, origins: Origins) -> tuple[str, str]:
    """What Flow says of its failure, and the first place in the user's files that it names."""
    found = FAILURE.search(log)
    text = log[found.end() :] if found else "\n".join(log.splitlines()[-3:])
    lines = (NOISE.sub("", line.strip()).strip() for line in origins.translated(text).splitlines())
    message = " ".join(dict.fromkeys(filter(None, lines)))
    return textwrap.shorten(message, MESSAGE_LENGTH, placeholder=" ..."), origins.first_place(
        text
    ) if found else ""
