"""`<NAME>` and `{case}` in a case's text, and the names of files in a run's folder."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

PLACEHOLDER = re.compile(r"<([^<>\n]+)>")
MEMBER, ITERATION, FOLDER = RUN_NAMES = ("IENS", "ITER", "RUNPATH")
CASE = "{case}"


def is_inside(name: str) -> bool:
    """Whether a path stays inside the folder that it starts from."""
    return not Path(name).is_absolute() and ".." not in Path(name).parts and not name.startswith(CASE)


def _run_folder(name: str) -> str:
    if not is_inside(name) or f"<{FOLDER}>" in name:
        raise ValueError(f"{name!r} must lie inside the run's folder, and be relative to it")
    return name


def _run_file(name: str) -> str:
    if not Path(name).parts:
        raise ValueError(f"{name!r} must name a file inside the run's folder")
    return name


Word = Annotated[str, Field(coerce_numbers_to_str=True)]
RunPath = Annotated[Word, AfterValidator(_run_folder)]
RunFile = Annotated[RunPath, AfterValidator(_run_file)]


def filled(text: str, values: Mapping[str, str]) -> str:
    """Other names stay as they are."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)


def varies(text: str) -> bool:
    """Whether it differs from run to run."""
    return any(name in RUN_NAMES for name in PLACEHOLDER.findall(text))


@dataclass(frozen=True)
class Workplace:
    """What steps are run in. Before any run, it has only the case and the environment."""

    case: Path
    environment: Mapping[str, str]
    folder: Path = Path()
    names: Mapping[str, str] = field(default_factory=dict)
    """The values of `RUN_NAMES`."""

    def text(self, word: str) -> str:
        return filled(word, self.names).replace(CASE, str(self.case))

    def path(self, word: str) -> Path:
        return self.folder / self.text(word)

    def target(self, word: str) -> Path:
        """A file to write, whose folder then exists."""
        (path := self.path(word)).parent.mkdir(parents=True, exist_ok=True)
        return path
