"""The `command` simulator."""

import errno
import glob
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from seismatch.api import (
    DateOrder,
    Fault,
    Grid,
    InputError,
    InputFile,
    Inputs,
    Model,
    Request,
    Result,
    Run,
    Series,
    Settings,
    SimulationError,
    Simulator,
)
from seismatch_adapters.command import dependencies
from seismatch_adapters.command.inputs import FIELDS, PARAMETERS, REQUEST, template_faults, write_inputs
from seismatch_adapters.command.outputs import (
    RESPONSES,
    STATES,
    read_numbers,
    read_responses,
    read_states,
    refuse_stale,
)
from seismatch_adapters.observations.table_cells import DecimalMark

INTERPRETER = re.compile(r"(python|pypy|perl|ruby|julia|node|octave|Rscript|(ba|da|z|k|t?c)?sh)[\d.]*")
SCRIPT = re.compile(r"[^=]*\.(py|sh|bash|pl|rb|jl|js|m|r|awk)", re.IGNORECASE)
INLINE_CODE = re.compile(r"-[A-Za-z]?c|-m|-e|--eval")
OPTIONS_WITH_VALUE = ("-W", "-X", "-o", "-t", "-p")


def _inside_run_folder(name: str) -> str:
    if Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).parts:
        raise ValueError(f"{name!r} must name a file inside the run's folder")
    if str(Path(name)) in (PARAMETERS, FIELDS, REQUEST, RESPONSES, STATES):
        raise ValueError(f"{name} already has a meaning in the run's folder")
    return name


RunFile = Annotated[str, AfterValidator(_inside_run_folder)]


class Box(Settings):
    shape: tuple[PositiveInt, PositiveInt, PositiveInt]
    """Cells along i, j and k."""
    cell_size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1.0, 1.0, 1.0)
    """In metres."""
    top: float = 0.0
    """Depth of the top, in metres."""


class Command(Simulator):
    """Starts any program in the member's folder. It reads parameters.json and writes responses.csv."""

    operational = frozenset({"keep_output"})

    run: list[Annotated[str, Field(coerce_numbers_to_str=True)]] = Field(min_length=1)
    """The program and its arguments. No shell reads them. `{case}` stands for the case's folder."""
    depends_on: list[str] = []
    """Files, folders or glob patterns, relative to the case, that shape the results. The script counts
    already, and so does a program that is named by its path, unless it is an interpreter."""
    templates: dict[RunFile, InputFile] = {}
    """Files to write into the run's folder, each from a template in which `<NAME>` becomes a scalar."""
    general_data: dict[str, RunFile] = {}
    """Output files of one number a line, by name. Line n, counted from 0, answers the key `name:n`."""
    date_order: DateOrder | None = None
    """How to read 01/02/2003 in responses.csv, if no other date there shows it."""
    decimal: DecimalMark | None = None
    """The decimal mark of 1,234 in responses.csv, if nothing else there shows it."""
    grid: Box | None = None
    """The cells, for fields (fields.npz) and seismic data (states.npz)."""
    keep_output: bool = False
    """Keep the folder and the log of successful runs too."""

    def describe(self) -> Model:
        box = self.grid
        return Model(Grid.regular(box.shape, box.cell_size, box.top) if box else None)

    def files(self) -> list[Path]:
        program = self._command()[0]
        named = [None if INTERPRETER.fullmatch(Path(program).name) else program, self._script()]
        own = [path for path in map(Path, filter(None, named)) if path.is_absolute() and path.is_file()]
        declared = [path for pattern in self.depends_on for path in self._matches(pattern)]
        return list(dict.fromkeys([*super().files(), *own, *declared]))

    def check(self, inputs: Inputs, request: Request) -> None:
        faults = [Fault(message, setting="run") for message in self._command_faults()]
        faults += [
            Fault(f"no file matches {pattern}", setting="depends_on")
            for pattern in self.depends_on
            if not self._matches(pattern)
        ]
        for template in self.templates.values():
            faults += template_faults(template, inputs)
        faults += [
            Fault(f"{key} is observed on {len(times)} dates, but its file holds one", setting="general_data")
            for key, times in request.series.items()
            if self._general_source(key) and len(times) > 1
        ]
        if stale := set(map(Path, self.templates)) & set(map(Path, self.general_data.values())):
            faults.append(Fault(f"{min(stale)} is both a template and an output", setting="general_data"))
        if faults:
            raise InputError(faults)

    def prepare(self, shared: Path, inputs: Inputs, request: Request) -> None:
        dependencies.record(self.files(), shared)

    def write_inputs(self, run: Run) -> None:
        write_inputs(run, self.templates)

    def simulate(self, run: Run) -> Result:
        dependencies.verify(self.files(), run.shared)
        for template in self.templates.values():
            if fault := next(template_faults(template, run.inputs), None):
                raise SimulationError(str(fault), retry=False)
        self.write_inputs(run)
        command = self._command()
        marks = {"SEISMATCH_MEMBER": str(run.member), "SEISMATCH_ITERATION": str(run.iteration)}
        program = Path(command[0]).name
        # By the disk's clock, which a node's may differ from.
        started = (run.folder / PARAMETERS).stat().st_mtime
        try:
            status = subprocess.call(
                command, cwd=run.folder, env=os.environ | marks, stdin=subprocess.DEVNULL
            )
        except OSError as error:
            hint = "; name its interpreter first" if error.errno == errno.ENOEXEC else ""
            raise SimulationError(f"{program} could not be started: {error.strerror}{hint}") from None
        dependencies.verify(self.files(), run.shared)
        if status < 0:
            raise SimulationError(f"{program} was killed by signal {-status} ({signal.strsignal(-status)})")
        if status > 0:
            raise SimulationError(f"{program} exited with status {status}")
        for name in (RESPONSES, STATES, *self.general_data.values()):
            refuse_stale(run.folder / name, started)
        if not len(run.request.state_times):
            return Result(self._series(run))
        return Result(self._series(run), *read_states(run.folder / STATES))

    def _series(self, run: Run) -> dict[str, Series]:
        sources = {key: source for key in run.request.series if (source := self._general_source(key))}
        tabled = run.request.series.keys() - sources.keys()
        try:
            series = read_responses(run.folder / RESPONSES, tabled, self.date_order, self.decimal)
        except SimulationError:
            # With nothing asked of it, the file is only for plots.
            if tabled:
                raise
            series = {}
        numbers = {file: read_numbers(run.folder / file) for file in {file for file, _ in sources.values()}}
        for key, (file, index) in sources.items():
            if index >= len(numbers[file]):
                raise SimulationError(f"{file} has {len(numbers[file])} numbers, too few for {key}")
            times = run.request.series[key]
            series[key] = Series(times, np.full(len(times), numbers[file][index]))
        return series

    def _general_source(self, key: str) -> tuple[str, int] | None:
        name, _, index = key.casefold().rpartition(":")
        files = [file for given, file in self.general_data.items() if given.casefold() == name]
        return (files[0], int(index)) if files and index.isdecimal() else None

    def _command(self) -> list[str]:
        return [word.replace("{case}", str(self.case_folder.absolute())) for word in self.run]

    def _script(self) -> str | None:
        """The first argument of an interpreter, or else the first that is named like a script."""
        interpreted = False
        for before, word, expanded in zip(["", *self.run], self.run, self._command(), strict=False):
            if interpreted and INLINE_CODE.fullmatch(word):
                return None
            if INTERPRETER.fullmatch(Path(word).name) and not interpreted:
                interpreted = True
            elif before and not word.startswith("-"):
                if SCRIPT.fullmatch(word) or (interpreted and before not in OPTIONS_WITH_VALUE):
                    return expanded
            elif not before and SCRIPT.fullmatch(word):
                return None
        return None

    def _command_faults(self) -> Iterator[str]:
        program, script = self._command()[0], self._script()
        if "/" not in program and not shutil.which(program):
            hint = "; give each argument as an item of its own" if " " in program else self._hint(program)
            yield f"there is no program {program} on PATH{hint}"
        for word in filter(None, [program if "/" in program else None, script]):
            if not Path(word).is_absolute():
                if Path(word) not in map(Path, self.templates):
                    yield f"there will be no {word} in the run's folder{self._hint(word)}"
            elif not Path(word).exists():
                yield f"there is no file {word}"
            elif word == program and not shutil.which(word):
                yield f"{word} is not executable; use chmod +x, or name its interpreter first"

    def _hint(self, word: str) -> str:
        return f'; write "{{case}}/{Path(word)}"' if (self.case_folder / word).is_file() else ""

    def _matches(self, pattern: str) -> list[Path]:
        case = self.case_folder.absolute()
        relative = os.path.expanduser(pattern.removeprefix("{case}/"))  # noqa: PTH111
        literal = (case / relative).exists()
        names = [relative] if literal else glob.glob(relative, root_dir=case, recursive=True)  # noqa: PTH207
        return sorted(file for name in names for file in _files_under(case / name))


def _files_under(path: Path) -> Iterator[Path]:
    """Without what running the program, or an editor, leaves beside it."""
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in path.iterdir():
            if child.name != "__pycache__" and not child.name.startswith("."):
                yield from _files_under(child)
