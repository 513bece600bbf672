"""A configuration that is being carried over: its lines, its names, and what has been found so far."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from seismatch.api import Fault, InputError
from seismatch_adapters.command.names import CASE, is_inside
from seismatch_adapters.ert_config.syntax import Line, Reader, actual, substituted

DEFAULT_RUNPATH = "simulations/realization-<IENS>/iter-<ITER>"
RUNPATH = "<RUNPATH>"
ALIASES = {"NUM_REALISATIONS": "NUM_REALIZATIONS"}


def numbered(pattern: str) -> str:
    """In older files, the first %d is the member and the second the iteration."""
    return pattern.replace("%d", "<IENS>", 1).replace("%d", "<ITER>", 1)


class Configuration:
    def __init__(self, file: Path, case: Path) -> None:
        self.file, self.folder, self._case = file.resolve(), file.resolve().parent, case.resolve()
        self.faults: list[Fault] = []
        self.notes: list[Fault] = []
        self._asked: set[str] = set()
        self.names = dict.fromkeys(("<CONFIG_PATH>", "<CWD>"), str(self.folder)) | {
            "<CONFIG_FILE>": self.file.name,
            "<CONFIG_FILE_BASE>": self.file.name.partition(".")[0],
            "<DATE>": date.today().isoformat(),
        }
        self._lines = Reader(self.names).read(self.file)
        self.names |= {line.word(0): line.word(1) for line in self.all("DATA_KW")}
        base, cores = self.last("ECLBASE"), self.last("NUM_CPU")
        self.names |= dict.fromkeys(
            ("<ECLBASE>", "<ECL_BASE>"), numbered(base.word(0)) if base else "ECLBASE<IENS>"
        )
        self.names |= {
            "<NUM_CPU>": cores.word(0) if cores else "1",
            "<ERTCASE>": "default",
            "<ERT-CASE>": "default",
        }
        self.names.pop(RUNPATH, None)
        line = self.last("RUNPATH") or Line("RUNPATH", [DEFAULT_RUNPATH], self.file, 1)
        written = line.file.parent / actual(substituted(numbered(line.word(0)), self.names, line))
        self.runpath = Path(os.path.normpath(written))
        """Where ERT's runs lie, with <IENS> and <ITER> in it."""

    def all(self, *keywords: str) -> list[Line]:
        self._asked.update(keywords)
        return [line for line in self._lines if ALIASES.get(line.keyword, line.keyword) in keywords]

    def last(self, keyword: str) -> Line | None:
        return next(reversed(self.all(keyword)), None)

    def unread(self) -> list[Line]:
        """Those that nothing has asked for."""
        return [line for line in self._lines if ALIASES.get(line.keyword, line.keyword) not in self._asked]

    def is_read(self, keyword: str) -> bool:
        return keyword in self._asked

    def note(self, line: Line | None, message: str) -> None:
        self.notes.append(Fault(f"{line.keyword}: {message}", line.place) if line else Fault(message))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Goes on after a refusal, so that all are shown together."""
        try:
            yield
        except InputError as error:
            self.faults += error.faults

    def text(self, word: str, line: Line) -> str:
        """As ERT would give it to a run. Only the names that differ from run to run are left."""
        text = substituted(word, self.names, line)
        if str(self.runpath) in actual(text):
            text = re.sub(re.escape(str(self.runpath)) + r"(?![\w.-])", RUNPATH, actual(text))
        any_run = re.sub("<IENS>|<ITER>", r"(?:\\d+|<IENS>|<ITER>)", re.escape(str(self.runpath)))
        if not (path := self.as_in_ert(text)).is_relative_to(self.runpath) and re.search(any_run, str(path)):
            raise line.error(
                f"{word} lies in the folder of another run. Here each run starts in a new folder"
            )
        if "<RUNPATH_FILE>" in text:
            raise line.error("there is no list of the runs' folders here, so <RUNPATH_FILE> has no value")
        return text

    def as_in_ert(self, text: str) -> Path:
        """The path that a run in ERT would mean by it."""
        return Path(os.path.normpath(self.runpath / actual(text).replace(RUNPATH, str(self.runpath))))

    def run_file(self, word: str, line: Line) -> str:
        """Relative to the run's folder, which it must not leave."""
        text = self.text(word, line)
        if is_inside(text) and RUNPATH not in text:
            return text
        if not (path := self.as_in_ert(text)).is_relative_to(self.runpath):
            why = "Runs here are tried again and out of turn, so they change no other files"
            raise line.error(f"{word} lies outside the run's folder. {why}")
        return str(path.relative_to(self.runpath))

    def relative(self, path: Path) -> str:
        """As the case names it. The two can then move together, unless they have no folder in common."""
        apart = os.path.commonpath([path, self._case]) == path.anchor
        return str(path) if apart else os.path.relpath(path, self._case)

    def from_case(self, path: Path) -> str:
        """As a step names it."""
        return str(Path(CASE, self.relative(path)))

    def portable(self, text: str) -> str:
        """With the way from the case in place of the configuration's folder."""
        folder = re.compile(rf"(?<![\w./-]){re.escape(str(self.folder))}(?![^/\s,;:'\"])")
        return folder.sub(lambda _: self.from_case(self.folder), text)
