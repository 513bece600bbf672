"""A configuration that is being carried over: its lines, its names, and what has been found so far."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

from seismatch.api import Fault, InputError
from seismatch_adapters.command.inputs import template_text
from seismatch_adapters.command.names import CASE, RUN_NAMES, is_inside
from seismatch_adapters.ert_config.syntax import NAME, Line, Reader, actual, substituted

DEFAULT_RUNPATH = "simulations/realization-<IENS>/iter-<ITER>"
RUNPATH, RUNPATH_FILE = "<RUNPATH>", "<RUNPATH_FILE>"
ALIASES = {"NUM_REALISATIONS": "NUM_REALIZATIONS"}
MOST_WORDS = {
    **dict.fromkeys(("NUM_REALIZATIONS", "RANDOM_SEED", "NUM_CPU", "MAX_RUNTIME", "MAX_RUNNING"), 1),
    **dict.fromkeys(("RUNPATH", "ECLBASE", "JOBNAME", "DATA_FILE", "GRID", "INSTALL_JOB_DIRECTORY"), 1),
    **dict.fromkeys(("OBS_CONFIG", "ZONEMAP", "REFCASE", "TIME_MAP"), 1),
    **dict.fromkeys(("SETENV", "DATA_KW", "RUN_TEMPLATE", "INSTALL_JOB"), 2),
}
PARALLEL = re.compile(r"^[ \t]*PARALLEL[ \t\r]*\n\s*(\d{1,6})\b", re.MULTILINE)
MOST_NESTED = 5
ANY = "\1"  # Stands for a name that has been filled in.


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
        for each in self._lines:
            with self.collecting():
                each.at_most(MOST_WORDS.get(ALIASES.get(each.keyword, each.keyword), len(each.words)))
        self.names |= {line.word(0): line.word(1) for line in self.all("DATA_KW")}
        # ERT fills an empty name in while it reads the configuration, but not for a run.
        self.names = {name: text for name, text in self.names.items() if text}
        self.base = self.last("ECLBASE") or self.last("JOBNAME")
        """The line that names a run's deck and its results."""
        self.names |= dict.fromkeys(
            ("<ECLBASE>", "<ECL_BASE>"), numbered(self.base.word(0)) if self.base else "ECLBASE<IENS>"
        )
        self.queue = queue.word(0).upper() if (queue := self.last("QUEUE_SYSTEM")) else "LOCAL"
        self.cores = self._cores()
        self.names |= {
            "<NUM_CPU>": str(self.cores),
            RUNPATH_FILE: RUNPATH_FILE,
            "<ERTCASE>": "default",
            "<ERT-CASE>": "default",
        }
        self.names.pop(RUNPATH, None)
        line = self.last("RUNPATH") or Line("RUNPATH", [DEFAULT_RUNPATH], self.file, 1)
        written = line.file.parent / actual(substituted(numbered(line.word(0)), self.names, line))
        self.runpath = Path(os.path.normpath(written))
        """Where ERT's runs lie, with <IENS> and <ITER> in it."""

    def _cores(self) -> int:
        """The queue's own option comes first, then NUM_CPU, and then the deck's PARALLEL."""
        stated = self.last("NUM_CPU")
        for line in reversed(self.all("QUEUE_OPTION")):
            if [word.upper() for word in line.words[:2]] == [self.queue, "NUM_CPU"]:
                return line.whole_number(2)
        if stated:
            return stated.whole_number()
        deck = self.last("DATA_FILE")
        found = deck and PARALLEL.search(re.sub("--.*", "", template_text(deck.existing_file(0))))
        return int(found[1]) if found else 1

    def all(self, *keywords: str) -> list[Line]:
        self._asked.update(keywords)
        return [line for line in self._lines if ALIASES.get(line.keyword, line.keyword) in keywords]

    def last(self, keyword: str) -> Line | None:
        return next(reversed(self.all(keyword)), None)

    def unread(self) -> list[Line]:
        """Those that nothing has asked for."""
        return [line for line in self._lines if ALIASES.get(line.keyword, line.keyword) not in self._asked]

    def meant(self, keyword: str) -> str:
        """The keyword that is read and differs at most in letter case and punctuation, if any."""
        known = {each.replace("_", ""): each for each in (*self._asked, *ALIASES, "DEFINE", "INCLUDE")}
        return known.get(re.sub("[^A-Z]", "", keyword.upper()), "")

    def note(self, line: Line | None, message: str) -> None:
        self.notes.append(Fault(f"{line.keyword}: {message}", line.place) if line else Fault(message))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Goes on after a refusal, so that all are shown together."""
        try:
            yield
        except InputError as error:
            self.faults += error.faults

    def composed(self, text: str, scalars: Collection[str] = ()) -> list[str]:
        """The defined names that ones such as <FILE_<IENS>> may turn into."""
        found: list[str] = []
        known = {*self.names, *(f"<{name}>" for name in (*RUN_NAMES, *scalars))}
        for _ in range(MOST_NESTED):
            text = NAME.sub(lambda name: ANY if name[0] in known or ANY in name[0] else name[0], text)
            for outer in dict.fromkeys(name for name in NAME.findall(text) if ANY in name):
                pattern = glob.escape(outer).replace(ANY, "*")
                found += [name for name in self.names if fnmatchcase(name, pattern)]
        return [name for name in found if name != RUNPATH_FILE]

    def text(self, word: str, line: Line) -> str:
        """As a step or a file's name gets it. Only templates look names up anew for each run."""
        if self.composed(text := self.expanded(word, line)):
            raise line.error(f"only a template may build one name from another, as {actual(text)} does")
        return text

    def expanded(self, word: str, line: Line) -> str:
        """As ERT would give it to a run. Only the names that differ from run to run are left."""
        text = substituted(word, self.names, line)
        if str(self.runpath) in actual(text):
            text = re.sub(re.escape(str(self.runpath)) + r"(?![\w.-])", RUNPATH, actual(text))
        any_run = re.sub("<IENS>|<ITER>", r"(?:\\d+|<IENS>|<ITER>)", re.escape(str(self.runpath)))
        if not (path := self.as_in_ert(text)).is_relative_to(self.runpath) and re.search(any_run, str(path)):
            raise line.error(
                f"{word} lies in the folder of another run. Here each run starts in a new folder"
            )
        if RUNPATH_FILE in text:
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
        return str(path.relative_to(self.runpath)) + "/" * text.endswith("/")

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
