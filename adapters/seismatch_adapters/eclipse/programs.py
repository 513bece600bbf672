"""The programs that run a deck: OPM Flow and Eclipse."""

import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from importlib.util import find_spec
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field, PositiveInt

from seismatch.api import Array, InputError, Inputs, Request, SimulationError, StudyError
from seismatch_adapters.eclipse.agreement import differences
from seismatch_adapters.eclipse.complaints import complaint, ending
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.densities import starting_in
from seismatch_adapters.eclipse.edits import RENAME
from seismatch_adapters.eclipse.flat_file import Origins, write_flat
from seismatch_adapters.eclipse.flow_physics import (
    GET_FLOW,
    WHEEL_SIMULATORS,
    flow_faults,
    with_one_temperature,
)
from seismatch_adapters.eclipse.ignored import ignored_parameters
from seismatch_adapters.eclipse.keywords import NAME_LENGTH
from seismatch_adapters.eclipse.output import Output
from seismatch_adapters.eclipse.processes import answer, run_program, try_program
from seismatch_adapters.eclipse.pvt import tables_suffice
from seismatch_adapters.eclipse.reporting import with_reports
from seismatch_adapters.eclipse.series import Responses
from seismatch_adapters.eclipse.simulator import DISAGREES, DeckSimulator
from seismatch_adapters.eclipse.states import density_arrays
from seismatch_adapters.eclipse.stopping import actions_meet_a_stop, with_zero_rates
from seismatch_adapters.eclipse.wheel import DRY_RUN

Command = str | Annotated[list[str], Field(min_length=1)]

WHEEL = "wheel"
REPORT_TAIL_LINES = 40
OWN_RESTART = "--enable-opm-rst-file"
LAST_TO_KEEP_WELLS_STOPPED = 2022
LAST_WITH_FRAGILE_RESTART = 2022
WELL_SWITCHING = "--local-well-solve-control-switching"
FIRST_WITH_WELL_SWITCHING = 2024
MOST_TRIED_CELLS = 100_000
"""Flow takes more than some seconds to read a larger deck, and `check` may run on a small machine."""


class Flow(DeckSimulator):
    """OPM Flow on a copy of an Eclipse deck."""

    binary_fields: ClassVar[bool] = True
    promises_densities: ClassVar[bool] = True
    stacks_layers: ClassVar[bool] = True

    program: Command | None = None
    """A path, a command such as `[mpirun, -np, "4", flow]`, or `wheel` for the Flow that pip installs.
    By default, `flow` on PATH, or else the wheel."""
    arguments: list[str] = []
    """Options for Flow, such as `--enable-tuning=true`."""
    threads: PositiveInt = 1
    """Per run."""

    def check(self, inputs: Inputs, request: Request) -> None:
        super().check(inputs, request)
        program, whole = self._program(), self._continued(self._history)
        decks = [self._model.deck, *whole.alternatives()]
        if faults := dict.fromkeys(
            fault for each in decks for fault in flow_faults(each, not program, self._year)
        ):
            raise InputError(faults)
        # A launcher or a script may need a cluster's node, so only Flow itself is started here.
        if prod(decks[0].shape) <= MOST_TRIED_CELLS and (not program or _is_flow_itself(program)):
            deck, placement = self._member(whole, inputs, self._active())
            deck = with_reports(deck, Responses(deck, request.series).requests(), request.state_times)
            with tempfile.TemporaryDirectory() as folder:
                file = self._write(Path(folder), deck, placement)
                log = self._try(deck, file, self._centres() if self._uses_cells(inputs, request) else None)
            if ignored := list(ignored_parameters(log, whole, self.edits, inputs)):
                raise InputError(ignored)

    def _try(self, deck: Deck, file: Path, centres: Array | None) -> str:
        """Lets Flow read the deck and set up its model, with no time step. Returns what it printed."""
        options = [each for each in self.arguments if not each.startswith("--output-dir")]
        status, log = try_program([*self._command(deck), file.name, *options, DRY_RUN], file.parent)
        if status:
            message, place = complaint(log, Origins(deck, file))
            last_line = " ".join(log.strip().splitlines()[-1:] if status > 0 else ())
            message = message or f"it {ending(status)}" + f", after it said: {last_line}" * bool(last_line)
            raise InputError(
                f"{self._name()} cannot run this deck: {message}",
                str(self.deck.parent / (place or self.deck.name)),
            )
        with suppress(SimulationError):
            for difference in differences(Output(file.with_suffix(""), deck), self._active(), centres):
                raise InputError(f"{DISAGREES} {difference}", str(self.deck))
        return log

    def adapted(self, deck: Deck) -> Deck:
        deck = with_one_temperature(deck)
        stopped = with_zero_rates(deck)
        return deck if stopped is deck or 0 < self._year() <= LAST_TO_KEEP_WELLS_STOPPED else stopped

    def execute(self, deck: Deck, file: Path) -> None:
        options = {}
        if deck.has("RPTRST") and not tables_suffice(deck) and self._year() > LAST_WITH_FRAGILE_RESTART:
            options[OWN_RESTART] = "true"
        if actions_meet_a_stop(deck) and self._year() >= FIRST_WITH_WELL_SWITCHING:
            options[WELL_SWITCHING] = "false"
        self._run(deck, file, self.arguments, options)

    def densities(self, output: Output, state: dict[str, Array]) -> dict[str, Array]:
        names = set(density_arrays(output.deck).values())
        if names <= state.keys() or tables_suffice(output.deck) or "PRESSURE" not in state:
            return {}
        deck = starting_in(output.deck, state, output.active_cells)
        file = output.base.with_name(f"{output.base.name}_DENSITIES.DATA")
        write_flat(deck, file)
        arguments = [each for each in self.arguments if not each.startswith(OWN_RESTART)]
        self._run(deck, file, arguments, {OWN_RESTART: "true"})
        return Output(file.with_suffix(""), deck).arrays("restart", names)

    def _run(self, deck: Deck, file: Path, arguments: Sequence[str], options: dict[str, str]) -> None:
        """The `options` are added unless the user states them."""
        with _on_this_node():
            command = [*self._command(deck), file.name, *arguments]
        stated = {word.partition("=")[0] for word in command}
        command += [f"{name}={value}" for name, value in options.items() if name not in stated]
        run_program(
            self._name, command, file.parent, {"OMP_NUM_THREADS": str(self.threads)}, Origins(deck, file)
        )

    def _name(self) -> str:
        """For messages, since a machine may have several."""
        if (command := self._program()) is None:
            return f"the Flow from pip ({self.version()})"
        return f"{self.version() or 'Flow'} ({command[0]})"

    def version(self) -> str:
        try:
            command = self._program()
        except InputError:
            return ""
        return (
            f"opm-simulators {metadata.version('opm-simulators')}" if command is None else _version(command)
        )

    def _year(self) -> int:
        """Of its release, or 0 if it does not tell."""
        found = re.search(r"\b(20\d\d)\.", self.version())
        return int(found[1]) if found else 0

    def _command(self, deck: Deck) -> list[str]:
        if command := self._program():
            return command
        if faults := list(flow_faults(deck, True, self._year)):
            raise InputError(faults)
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
        schedule = self.describe().schedule
        for names in (list(schedule.wells), schedule.names.groups()):
            for one, other in pairwise(sorted(names)):
                if one[:NAME_LENGTH] == other[:NAME_LENGTH]:
                    raise InputError(f"{one} and {other} are one to Eclipse, {RENAME}", str(self.deck))

    def execute(self, deck: Deck, file: Path) -> None:
        with _on_this_node():
            command = self._command()
        try:
            run_program(lambda: "Eclipse", [*command, file.name], file.parent, {}, Origins(deck, file))
        finally:
            # Eclipse explains a failure in its report, and may still exit with 0.
            if (report := file.with_suffix(".PRT")).exists():
                print(*report.read_text(errors="replace").splitlines()[-REPORT_TAIL_LINES:], sep="\n")

    def version(self) -> str:
        """The release that `eclrun` starts by default. One that the command names is among the settings."""
        with suppress(InputError):
            program, *arguments = self._command()
            if Path(program).stem == "eclrun" and not {"-v", "--version"} & set(arguments):
                return answer([program, "--report-versions", *arguments[-1:]]).strip()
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
        else re.search(r"^flow\S* \S.*", answer([command[own], "--version"]), re.MULTILINE)
    )
    return found[0].strip() if found else ""


def _is_flow_itself(command: list[str]) -> bool:
    with Path(command[0]).open("rb") as file:
        return Path(command[0]).name.startswith("flow") and file.read(2) != b"#!"
