"""Starting a simulator, and passing on what it says."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any
from uuid import uuid4

from seismatch.api import SimulationError
from seismatch_adapters.eclipse.complaints import complaint, ending
from seismatch_adapters.eclipse.flat_file import Origins

# Open MPI would start a daemon for each run, and runs that start together can collide there.
ONE_PROCESS = {"OMPI_MCA_ess_singleton_isolated": "1"}
PATIENCE_SECONDS = 60
LAST_WORDS_SECONDS = 5
TEXT: dict[str, Any] = {
    "stdin": subprocess.DEVNULL,
    "stderr": subprocess.STDOUT,
    "text": True,
    "errors": "replace",
}


def program_environment(more: Mapping[str, str]) -> dict[str, str]:
    # Open MPI's runs would share this folder, and one that ends removes it under one that starts.
    own_folder = {
        "OMPI_MCA_orte_top_session_dir": str(Path(tempfile.gettempdir(), f"ompi.{uuid4().hex[:12]}"))
    }
    placed_by_user = "OMPI_MCA_orte_tmpdir_base" in os.environ
    return {**({} if placed_by_user else own_folder), **os.environ, **ONE_PROCESS, **more}


def run_program(
    name: Callable[[], str],
    command: list[str],
    folder: Path,
    environment: Mapping[str, str],
    origins: Origins,
) -> None:
    """Its output goes to the run's log, with the user's files and lines in place of the flat file's."""
    said: list[str] = []

    def pass_on(lines: Iterable[str]) -> None:
        for line in lines:
            said[:] = [*said[-60:], line]
            with suppress(OSError):
                sys.stdout.write(origins.translated(line))

    process = subprocess.Popen(
        command, cwd=folder, env=program_environment(environment), stdout=subprocess.PIPE, **TEXT
    )
    # A process that the program leaves behind may keep the pipe open.
    reader = Thread(target=pass_on, args=(process.stdout,), daemon=True)
    reader.start()
    status = process.wait()
    reader.join(LAST_WORDS_SECONDS)
    if process.stdout and not reader.is_alive():
        process.stdout.close()
    if status:
        message, place = complaint("".join(said), origins)
        reason = f"{name()} {ending(status)}" + f" at {place}" * bool(place) + f": {message}" * bool(message)
        if message:
            # The log ends with the cause, and not with the remarks that a program makes on its way out.
            with suppress(OSError):
                print(f"Error: {reason}")
        raise SimulationError(reason)


def try_program(command: list[str], folder: Path) -> tuple[int, str]:
    """Its exit status and its output. One that takes long has not failed."""
    with suppress(subprocess.TimeoutExpired):
        done = subprocess.run(
            command,
            cwd=folder,
            env=program_environment({"OMP_NUM_THREADS": "1"}),
            stdout=subprocess.PIPE,
            timeout=PATIENCE_SECONDS,
            check=False,
            **TEXT,
        )
        return done.returncode, done.stdout
    return 0, ""


def answer(command: list[str]) -> str:
    """What a program prints, or nothing if it fails."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(
            command, cwd=folder, env=program_environment({}), timeout=PATIENCE_SECONDS, **TEXT
        )
    return ""
