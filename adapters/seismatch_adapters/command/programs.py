"""The steps that start a program: any one, Flow or Eclipse."""

import errno
import re
import shutil
import signal
import subprocess
import sys
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any, Literal

from pydantic import Field, PositiveFloat

from seismatch.api import InputError, Settings, SimulationError, StudyError
from seismatch_adapters.command.names import RunFile, Word, Workplace, varies
from seismatch_adapters.eclipse import wheel
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.flow_physics import GET_FLOW, WHEEL_SIMULATORS, flow_faults
from seismatch_adapters.eclipse.processes import program_environment
from seismatch_adapters.eclipse.programs import REPORT_TAIL_LINES, WHEEL, Flow

INTERPRETER = re.compile(r"(python|pypy|perl|ruby|julia|node|octave|Rscript|(ba|da|z|k|t?c)?sh)[\d.]*")
SCRIPT = re.compile(r"[^=]*\.(py|sh|bash|pl|rb|jl|js|m|r|awk)", re.IGNORECASE)
INLINE_CODE = re.compile(r"-[A-Za-z]?c|-m|-e|--eval")
OPTIONS_WITH_VALUE = ("-W", "-X", "-o", "-t", "-p")
ERROR_COUNT = re.compile(r"^\s*(Errors|Bugs)\s+(\d+)\s*$", re.MULTILINE)


class Step(Settings):
    """One link of the chain."""

    @abstractmethod
    def execute(self, place: Workplace) -> None:
        """Raises SimulationError or OSError to fail the run."""

    def sources(self, place: Workplace) -> list[str]:
        """The files and folders that it reads. Those outside the run's folder shape the results."""
        return []

    def faults(self, place: Workplace, present: Collection[Path] | None) -> Iterator[str]:
        """`present` lists the files in the run's folder, unless earlier steps may have added some."""
        for source in self.sources(place):
            if Path(source).is_absolute() and not varies(source) and not Path(source).exists():
                yield f"there is no file {source}"

    def version(self, place: Workplace) -> str:
        return ""


def with_variables(place: Workplace, variables: Mapping[str, str]) -> Workplace:
    """In their values, `$NAME` stands for what that variable has been so far."""
    environment = dict(place.environment)
    for name, value in variables.items():
        environment[name] = place.text(Template(value).safe_substitute(environment))
    return replace(place, environment=environment)


def deck_file(base: Path) -> Path:
    """From a deck's name, with or without its suffix."""
    if base.suffix.upper() == ".DATA":
        return base
    lower = base.with_name(f"{base.name}.data")
    return lower if lower.exists() else base.with_name(f"{base.name}.DATA")


class Program(Step):
    use: Literal["program"] = "program"
    """A step that names no kind starts a program."""
    run: list[Word] = Field(min_length=1)
    """The program and its arguments. No shell reads them."""
    environment: dict[str, Word] = {}
    """Variables for this step alone."""
    stdin: Word | None = None
    """A file to read as the standard input."""
    stdout: RunFile | None = None
    """A file for the standard output, in place of the run's log."""
    stderr: RunFile | None = None
    """A file for the standard error, in place of the run's log."""
    needs: Word | None = None
    """The step fails unless this file exists before it."""
    leaves: RunFile | None = None
    """The step fails unless this file exists after it."""
    error_file: RunFile | None = None
    """The step fails if it leaves this file."""
    timeout: PositiveFloat | None = None
    """Seconds after which the step fails."""

    def execute(self, place: Workplace) -> None:
        place, name = with_variables(place, self.environment), Path(self.run[0]).name
        if self.needs and not place.path(self.needs).exists():
            raise SimulationError(f"{name} needs {self.needs}, which is missing")
        if self.error_file:
            place.path(self.error_file).unlink(missing_ok=True)
        with ExitStack() as stack:
            streams: dict[str, Any] = {
                stream: stack.enter_context(place.target(file).open("wb"))
                for stream, file in (("stdout", self.stdout), ("stderr", self.stderr))
                if file
            }
            if self.stdin:
                streams["stdin"] = stack.enter_context(place.path(self.stdin).open("rb"))
            _start(name, [place.text(word) for word in self.run], place, timeout=self.timeout, **streams)
        if self.error_file and place.path(self.error_file).exists():
            raise SimulationError(f"{name} left the error file {self.error_file}")
        if self.leaves and not place.path(self.leaves).exists():
            raise SimulationError(f"{name} exited with status 0 but wrote no {self.leaves}")

    def sources(self, place: Workplace) -> list[str]:
        program = None if INTERPRETER.fullmatch(Path(self.run[0]).name) else self.run[0]
        named = [place.text(word) for word in (program, self._script(), self.stdin) if word]
        return [word for word in named if not Path(word).is_dir()]

    def faults(self, place: Workplace, present: Collection[Path] | None) -> Iterator[str]:
        place = with_variables(place, self.environment)
        program, script = place.text(self.run[0]), place.text(self._script() or "")
        if "/" not in program and not _on_path(program, place):
            hint = "; give each argument as an item of its own" if " " in program else _hint(program, place)
            yield f"there is no program {program} on PATH{hint}"
        for word in filter(None, [program * ("/" in program), script, place.text(self.stdin or "")]):
            if varies(word):
                continue
            if not Path(word).is_absolute():
                if present is not None and Path(word) not in present:
                    yield f"there will be no {word} in the run's folder{_hint(word, place)}"
            elif not Path(word).exists():
                yield f"there is no file {word}"
            elif word == program and not shutil.which(word):
                yield f"{word} is not executable; use chmod +x, or name its interpreter first"

    def _script(self) -> str | None:
        """The first argument of an interpreter, or else the first that is named like a script."""
        interpreted = False
        for before, word in zip(["", *self.run], self.run, strict=False):
            if interpreted and INLINE_CODE.fullmatch(word):
                return None
            if INTERPRETER.fullmatch(Path(word).name) and not interpreted:
                interpreted = True
            elif before and not word.startswith("-"):
                if SCRIPT.fullmatch(word) or (interpreted and before not in OPTIONS_WITH_VALUE):
                    return word
            elif not before and SCRIPT.fullmatch(word):
                return None
        return None


class DeckRun(Step):
    use: str
    deck: RunFile
    """The deck in the run's folder, with or without `.DATA`. It is run as it stands."""
    arguments: list[Word] = []
    """Options that follow the deck's name."""

    def faults(self, place: Workplace, present: Collection[Path] | None) -> Iterator[str]:
        spellings = {Path(self.deck + suffix) for suffix in ("", ".DATA", ".data")}
        if present is not None and spellings.isdisjoint(present):
            yield f"there will be no deck {self.deck} in the run's folder: no template or step puts it there"

    def _deck(self, place: Workplace) -> Path:
        if not (deck := deck_file(place.path(self.deck))).is_file():
            raise SimulationError(f"there is no deck {deck.name} in the run's folder", retry=False)
        return deck

    def _simulate(self, name: str, command: list[str], deck: Path, place: Workplace) -> None:
        words = [*command, str(deck.relative_to(place.folder)), *self.arguments]
        _start(
            name,
            [place.text(word) for word in words],
            replace(place, environment=program_environment(place.environment)),
        )


class FlowRun(DeckRun):
    use: Literal["flow"]
    """Runs a deck with OPM Flow."""
    program: list[Word] = []
    """The command before the deck's name, or `[wheel]` for the Flow that pip installs. By default, `flow` on
    PATH, or else the wheel."""

    def execute(self, place: Workplace) -> None:
        deck = self._deck(place)
        self._simulate("Flow", self._command(place) or _wheel_for(deck), deck, place)

    def faults(self, place: Workplace, present: Collection[Path] | None) -> Iterator[str]:
        yield from super().faults(place, present)
        if command := self._command(place):
            yield from Program(run=command[:1]).faults(place, present)
        elif not (find_spec("opm") and find_spec("opm.simulators")):
            yield f"OPM Flow is not installed. {GET_FLOW}"

    def version(self, place: Workplace) -> str:
        program, *arguments = self._command(place) or [WHEEL]
        command = WHEEL if program == WHEEL else [_on_path(program, place) or program, *arguments]
        return Flow.model_construct(deck=Path(), program=command).version()

    def _command(self, place: Workplace) -> list[str]:
        """Empty for the wheel."""
        if not self.program:
            return ["flow"] * bool(_on_path("flow", place))
        return [] if self.program == [WHEEL] else [place.text(word) for word in self.program]


class EclipseRun(DeckRun):
    use: Literal["eclipse"]
    """Runs a deck with Eclipse, and fails if its report counts errors."""
    program: list[Word] = Field(["eclrun", "eclipse"], min_length=1)
    """The command before the deck's name."""

    def execute(self, place: Workplace) -> None:
        deck = self._deck(place)
        self._simulate("Eclipse", self.program, deck, place)
        # Eclipse may exit with 0 after an error.
        reports = [deck.with_suffix(suffix) for suffix in (".ECLEND", ".PRT")]
        text = next((each.read_text(errors="replace") for each in reports if each.exists()), "")
        if not (counts := dict(ERROR_COUNT.findall(text))) or any(map(int, counts.values())):
            print(*text.splitlines()[-REPORT_TAIL_LINES:], sep="\n")
            raise SimulationError("Eclipse's report " + ("counts errors" if counts else "has no end"))

    def faults(self, place: Workplace, present: Collection[Path] | None) -> Iterator[str]:
        yield from super().faults(place, present)
        yield from Program(run=self.program[:1]).faults(place, present)


def _wheel_for(file: Path) -> list[str]:
    try:
        deck = Deck.read(file)
    except InputError as error:
        raise SimulationError(str(error), retry=False) from error
    if fault := next(flow_faults(deck, True, lambda: 0), None):
        raise StudyError(str(fault))
    return [sys.executable, "-P", wheel.__file__, WHEEL_SIMULATORS[deck.phases]]


def _start(name: str, command: list[str], place: Workplace, **options: Any) -> None:
    sys.stdout.flush()
    options.setdefault("stdin", subprocess.DEVNULL)
    try:
        status = subprocess.call(command, cwd=place.folder, env=place.environment, **options)
    except subprocess.TimeoutExpired as error:
        raise SimulationError(f"{name} was stopped after {options['timeout']:g} seconds") from error
    except OSError as error:
        hint = "; name its interpreter first" if error.errno == errno.ENOEXEC else ""
        raise SimulationError(f"{name} could not be started: {error.strerror}{hint}") from None
    if status < 0:
        raise SimulationError(f"{name} was killed by signal {-status} ({signal.strsignal(-status)})")
    if status > 0:
        raise SimulationError(f"{name} exited with status {status}")


def _on_path(program: str, place: Workplace) -> str | None:
    return shutil.which(program, path=place.environment.get("PATH"))


def _hint(word: str, place: Workplace) -> str:
    return f'; write "{{case}}/{Path(word)}"' if (place.case / word).is_file() else ""
