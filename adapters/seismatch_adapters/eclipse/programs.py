"""The programs that run a deck: OPM Flow and Eclipse."""

import os
import platform
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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
        # Open MPI would start a daemon for each run, and runs that start together can collide there.
        environment = {"OMP_NUM_THREADS": str(self.threads), "OMPI_MCA_ess_singleton_isolated": "1"}
        with _on_this_node():
            command = self._command(deck)
        _run("Flow", [*command, file.name, *self.arguments], file.parent, environment)

    def _command(self, deck: Deck) -> list[str]:
        program = self.program or ("flow" if shutil.which("flow") else WHEEL)
        if program != WHEEL:
            return _located(program, self.case_folder, GET_FLOW)
        if not (find_spec("opm") and find_spec("opm.simulators")):
            wheel = "On Linux x86-64, `pip install opm-simulators` is enough for three-phase decks"
            raise InputError(f"OPM Flow is not installed. {GET_FLOW}. {wheel}", setting="program")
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


def _run(name: str, command: list[str], folder: Path, environment: Mapping[str, str]) -> None:
    sys.stdout.flush()
    status = subprocess.call(command, cwd=folder, env={**os.environ, **environment}, stdin=subprocess.DEVNULL)
    if status < 0:
        raise SimulationError(f"{name} was ended by a signal ({signal.strsignal(-status)})")
    if status:
        raise SimulationError(f"{name} exited with status {status}")
