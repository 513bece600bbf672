"""The programs that run a deck: OPM Flow and Eclipse."""

import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field, PositiveInt

from seismatch.api import InputError, Inputs, Request, SimulationError, StudyError
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.simulator import DeckSimulator

Command = str | Annotated[list[str], Field(min_length=1)]

WHEEL = "wheel"
WHEEL_SIMULATORS = {
    frozenset({"OIL", "WATER", "GAS"}): "BlackOilSimulator",
    frozenset({"WATER", "GAS"}): "GasWaterSimulator",
}
GET_FLOW = (
    "On Debian or Ubuntu, `apt install libopm-simulators-bin` gives the `flow` program; for other systems "
    "see opm-project.org. Put it on PATH, or name it with `program`"
)
REPORT_TAIL_LINES = 40
OWN_RESTART = "--enable-opm-rst-file"
VERSION_SECONDS = 60
# Open MPI would start a daemon for each run, and runs that start together can collide there.
ONE_PROCESS = {"OMPI_MCA_ess_singleton_isolated": "1"}


class Flow(DeckSimulator):
    """OPM Flow on a copy of an Eclipse deck."""

    binary_fields: ClassVar[bool] = True

    program: Command | None = None
    """A path, a command such as `[mpirun, -np, "4", flow]`, or `wheel` for the Flow that pip installs.
    By default, `flow` on PATH, or else the wheel."""
    arguments: list[str] = []
    """Options for Flow, such as `--enable-tuning=true`."""
    threads: PositiveInt = 1
    """Per run."""

    def check(self, inputs: Inputs, request: Request) -> None:
        super().check(inputs, request)
        self._command(self.describe().deck)

    def execute(self, deck: Deck, file: Path) -> None:
        environment = {"OMP_NUM_THREADS": str(self.threads), **ONE_PROCESS}
        with _on_this_node():
            command = self._command(deck)
        # Without it, Flow 2022.10 leaves the densities out of its restart files.
        stated = any(argument.startswith(OWN_RESTART) for argument in (*command, *self.arguments))
        options = [] if stated or not deck.has("RPTRST") else [f"{OWN_RESTART}=true"]
        _run("Flow", [*command, file.name, *self.arguments, *options], file.parent, environment)

    def version(self) -> str:
        try:
            command = self._program()
        except InputError:
            return ""
        return (
            f"opm-simulators {metadata.version('opm-simulators')}" if command is None else _version(command)
        )

    def _command(self, deck: Deck) -> list[str]:
        if command := self._program():
            return command
        if deck.phases not in WHEEL_SIMULATORS:
            phases = "-".join(sorted(deck.phases)).lower()
            message = f"the Flow that pip installs cannot run this {phases} deck. {GET_FLOW}"
            raise InputError(message, setting="program")
        return [
            sys.executable,
            "-P",
            str(Path(__file__).with_name("wheel.py")),
            WHEEL_SIMULATORS[deck.phases],
        ]

    def _program(self) -> list[str] | None:
        """None for the wheel."""
        program = self.program or ("flow" if shutil.which("flow") else WHEEL)
        if program != WHEEL:
            return _located(program, self.case_folder, GET_FLOW)
        if not (find_spec("opm") and find_spec("opm.simulators")):
            wheel = "On Linux x86-64, `pip install opm-simulators` is enough for three-phase decks"
            raise InputError(f"OPM Flow is not installed. {GET_FLOW}. {wheel}", setting="program")
        return None


class Eclipse(DeckSimulator):
    """Your licensed Eclipse 100 on a copy of the deck. It is tested only with Flow standing in."""

    program: Command = ["eclrun", "eclipse"]
    """The command, to which the deck's file name is added. It must not return before the run has ended."""

    def check(self, inputs: Inputs, request: Request) -> None:
        super().check(inputs, request)
        self._command()

    def execute(self, deck: Deck, file: Path) -> None:
        with _on_this_node():
            command = self._command()
        try:
            _run("Eclipse", [*command, file.name], file.parent, {})
        finally:
            # Eclipse explains a failure in its report, and may still exit with 0.
            if (report := file.with_suffix(".PRT")).exists():
                print(*report.read_text(errors="replace").splitlines()[-REPORT_TAIL_LINES:], sep="\n")

    def version(self) -> str:
        """The release that `eclrun` starts by default. One that the command names is among the settings."""
        with suppress(InputError):
            program, *arguments = self._command()
            if Path(program).stem == "eclrun" and not {"-v", "--version"} & set(arguments):
                return _answer([program, "--report-versions", *arguments[-1:]]).strip()
        return ""

    def _command(self) -> list[str]:
        return _located(self.program, self.case_folder, "Name the command that starts Eclipse with `program`")


@contextmanager
def _on_this_node() -> Iterator[None]:
    """A program that was there at the check and is missing now is no member's fault."""
    try:
        yield
    except InputError as error:
        raise StudyError(f"on {platform.node()}, {error}") from error


def _located(command: Command, case: Path, advice: str) -> list[str]:
    program, *arguments = [command] if isinstance(command, str) else command
    found = shutil.which(case.absolute() / Path(program).expanduser() if os.sep in program else program)
    if not found:
        raise InputError(f"there is no program {program}. {advice}", setting="program")
    return [str(Path(found).absolute()), *arguments]


def _version(command: list[str]) -> str:
    """A launcher such as mpirun is left out, since it may not start on the node that asks."""
    own = next(
        (n for n, word in enumerate(command) if Path(word).name.startswith("flow") and shutil.which(word)),
        None,
    )
    found = (
        None
        if own is None
        else re.search(r"^flow\S* \S.*", _answer([command[own], "--version"]), re.MULTILINE)
    )
    return found[0].strip() if found else ""


def _answer(command: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder, suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(
            command,
            cwd=folder,
            env=os.environ | ONE_PROCESS,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
            errors="replace",
            timeout=VERSION_SECONDS,
        )
    return ""


def _run(name: str, command: list[str], folder: Path, environment: Mapping[str, str]) -> None:
    sys.stdout.flush()
    status = subprocess.call(command, cwd=folder, env={**os.environ, **environment}, stdin=subprocess.DEVNULL)
    if status < 0:
        raise SimulationError(f"{name} was ended by a signal ({signal.strsignal(-status)})")
    if status:
        raise SimulationError(f"{name} exited with status {status}")
