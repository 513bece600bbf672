"""FORWARD_MODEL lines as the steps of a `command`."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from seismatch_adapters.command.names import RUN_NAMES
from seismatch_adapters.ert_config.configuration import Configuration
from seismatch_adapters.ert_config.syntax import NAME, Line, Reader, actual

StepSettings = dict[str, Any]

TRANSFERS = {
    "COPY_FILE": "copy",
    "COPY_DIRECTORY": "copy",
    "CAREFUL_COPY_FILE": "copy_if_absent",
    "MOVE_FILE": "move",
    "MOVE_DIRECTORY": "move",
}
ECLIPSES = {"ECLIPSE100": "eclipse", "ECLIPSE300": "e300"}
OUTPUT_FILES = {"STDOUT": "stdout", "STDERR": "stderr", "TARGET_FILE": "leaves", "ERROR_FILE": "error_file"}
INPUT_FILES = {"STDIN": "stdin", "START_FILE": "needs"}
JOB_KEYWORDS = {"EXECUTABLE", "PORTABLE_EXE", "ARGLIST", "DEFAULT", "ENV", "REQUIRED", "MAX_RUNNING_MINUTES"}
JOB_KEYWORDS |= {"MIN_ARG", "MAX_ARG", "ARG_TYPE", "MAX_RUNNING", "NAME", *OUTPUT_FILES, *INPUT_FILES}


class Steps:
    def __init__(self, config: Configuration) -> None:
        self._config = config
        self.programs: list[Path] = []
        self.texts: list[str] = []
        """The arguments, some of which name files."""
        self._placed: list[tuple[Path, Path]] = []
        """The target and the source of each copy and link."""
        self._jobs: dict[str, Path] = {}
        for line in config.all("INSTALL_JOB"):
            with config.collecting():
                self._jobs[line.word(0)] = line.existing_file(1)
        for line in config.all("INSTALL_JOB_DIRECTORY"):
            with config.collecting():
                self._jobs |= {path.resolve().name: path for path in _files_in(line)}

    def settings(self) -> list[StepSettings]:
        config, steps = self._config, []
        lines = config.all("FORWARD_MODEL")
        for number, line in enumerate(lines):
            with config.collecting():
                name = line.word(0)
                steps.append(self._job(line, number) if name in self._jobs else self._built_in(line))
        return [{key: value for key, value in step.items() if value} for step in steps]

    def origin(self, file: Path) -> Path | None:
        """The user's file that a step copies or links to this place in the run's folder."""
        for target, source in reversed(self._placed):
            if file.is_relative_to(target):
                below = file.relative_to(target)
                found = [source / below, *[source.parent / below] * (below.parts[:1] == (source.name,))]
                if origin := next(filter(Path.is_file, found), None):
                    return origin
        return None

    def _read(self, text: str, line: Line) -> str:
        self.texts.append(text := self._config.text(text, line))
        return self._config.portable(text)

    def _built_in(self, line: Line) -> StepSettings:
        config, name = self._config, line.word(0)

        def given(key: str, default: str | None = None) -> str:
            if (value := line.arguments.get(key) or config.names.get(key) or default) is None:
                raise line.error(f"{name} needs {key}")
            return value

        def own(key: str, default: str | None = None) -> str:
            return config.run_file(given(key, default), line)

        if name in TRANSFERS:
            source = own("<FROM>") if TRANSFERS[name] == "move" else self._read(given("<FROM>"), line)
            target, origin = own("<TO>", "."), config.text(given("<FROM>"), line)
            self._placed.append((Path(target), config.as_in_ert(origin)))
            return {"use": TRANSFERS[name], "source": source, "target": target}
        if name in ("MAKE_SYMLINK", "SYMLINK"):
            target, origin = own("<LINKNAME>", "."), config.text(given("<TARGET>"), line)
            self._placed.append((Path(target), config.as_in_ert(str(Path(target).parent / origin))))
            return {"use": "link", "source": self._read(origin, line), "target": target}
        if name == "MAKE_DIRECTORY":
            return {"use": "make_folder", "folder": own("<DIRECTORY>")}
        if name in ("DELETE_FILE", "DELETE_DIRECTORY"):
            return {"use": "delete", "path": own("<FILES>" if name == "DELETE_FILE" else "<DIRECTORY>")}
        if name == "TEMPLATE_RENDER":
            data = [self._read(word, line) for word in [given("<INPUT_FILES>", "")] if word]
            template = self._read(given("<TEMPLATE_FILE>"), line)
            return {"use": "render", "template": template, "output": own("<OUTPUT_FILE>"), "data": data}
        if name == "FLOW" or name in ECLIPSES:
            options = self._read(given("<OPTS>", ""), line).split()
            if refused := sorted({"-i", "--ignore-errors"} & set(options)):
                raise line.error(f"a run with errors is never used here, so take {refused[0]} out of <OPTS>")
            return {"use": "", "deck": own("<ECLBASE>"), "arguments": options} | self._simulator(line, given)
        cure = (
            "If it comes from a plugin of ERT, name its program in a job file, and add that with INSTALL_JOB"
        )
        raise line.error(f"{name} is neither a job of this configuration nor built in. {cure}")

    def _simulator(self, line: Line, given: Callable[[str, str | None], str]) -> StepSettings:
        config = self._config
        if line.word(0) in ECLIPSES:
            version = config.text(given("<VERSION>", None), line)
            return {"use": "eclipse", "program": ["eclrun", ECLIPSES[line.word(0)], "--version", version]}
        version, cores = (config.text(given(key, "default"), line) for key in ("<VERSION>", "<NUM_CPU>"))
        if shutil.which("flowrun"):
            return {"use": "flow", "program": ["flowrun", "--version", version, "--np", cores]}
        if (version, cores) != ("default", "1"):
            config.note(
                line, "there is no flowrun here, so the installed Flow runs, as one process. See `program`"
            )
        return {"use": "flow"}

    def _job(self, line: Line, number: int) -> StepSettings:
        config, path = self._config, self._jobs[line.word(0)]
        lines = Reader({}).read(path)
        job = {each.keyword: each for each in lines}
        for each in (each for each in lines if each.keyword not in JOB_KEYWORDS):
            raise each.error("this keyword of a job file is not known, and could change what the step does")
        if missing := [key for key in _words(job, "REQUIRED") if key not in line.arguments]:
            raise line.error(f"{line.word(0)} needs {missing[0]}")
        defaults = {each.word(0): each.word(1) for each in lines if each.keyword == "DEFAULT"}

        def filled(word: str) -> str:
            text = config.text(NAME.sub(lambda found: line.arguments.get(found[0]) or found[0], word), line)
            return defaults.get(text, text)

        if not (executable := job.get("EXECUTABLE") or job.get("PORTABLE_EXE")):
            raise line.error(f"{path} has no EXECUTABLE")
        arguments = [self._read(filled(word), line) for word in _words(job, "ARGLIST")]
        step: StepSettings = {"run": [self._program(executable, filled(executable.word(0))), *arguments]}
        variables = {each.word(0): filled(each.word(1)) for each in lines if each.keyword == "ENV"}
        # As in ERT, a variable whose name has no text is left out.
        step["environment"] = {
            name: self._read(value, line)
            for name, value in variables.items()
            if not NAME.fullmatch(value) or value[1:-1] in RUN_NAMES
        }
        for keyword in (k for k in (*INPUT_FILES, *OUTPUT_FILES) if k in job and job[k].word(0) != "null"):
            # ERT adds the step's number to the names of its logs.
            name = filled(job[keyword].word(0)) + f".{number}" * (keyword in ("STDOUT", "STDERR"))
            if keyword in INPUT_FILES:
                step[INPUT_FILES[keyword]] = self._read(name, line)
            else:
                step[OUTPUT_FILES[keyword]] = config.run_file(name, line)
        if limit := job.get("MAX_RUNNING_MINUTES"):
            step["timeout"] = 60 * limit.whole_number()
        return step

    def _program(self, line: Line, name: str) -> str:
        path = Line(line.keyword, [name], line.file, line.number).path(0)
        if path.is_file():
            self.programs.append(path)
            return (
                str(path)
                if Path(actual(name)).is_absolute() and self._is_foreign(path)
                else self._config.from_case(path)
            )
        if "/" in name and not NAME.search(name):
            raise line.error(f"there is no file {path}")
        return self._config.portable(name)

    def _is_foreign(self, path: Path) -> bool:
        return not path.is_relative_to(self._config.folder.parent)


def _files_in(line: Line) -> list[Path]:
    if not (folder := line.path(0)).is_dir():
        raise line.error(f"there is no folder {folder}")
    return sorted(filter(Path.is_file, folder.iterdir()))


def _words(job: Mapping[str, Line], keyword: str) -> list[str]:
    return list(job[keyword].words) if keyword in job else []
