"""What scripts that were written for ERT expect to find."""

import glob
import json
from collections.abc import Mapping
from fnmatch import fnmatchcase
from math import log10
from pathlib import Path
from typing import Any, Literal

from seismatch.api import InputFile, Settings
from seismatch_adapters.command.inputs import Scalars
from seismatch_adapters.command.names import (
    FOLDER,
    ITERATION,
    MEMBER,
    RUN_NAMES,
    RunFile,
    RunPath,
    Workplace,
    filled,
)
from seismatch_adapters.observations.ert_syntax import uncommented_lines

VARIABLES = {"_ERT_REALIZATION_NUMBER": MEMBER, "_ERT_ITERATION_NUMBER": ITERATION, "_ERT_RUNPATH": FOLDER}
LOGARITHMIC = ("LOGNORMAL", "LOGUNIF")
UNGROUPED = "DESIGN_MATRIX"
LARGEST_WHOLE = 2**53
BOOLEANS = {"True": True, "False": False}


def listed_scalars(file: Path) -> dict[str, str]:
    """The distribution of each name in a GEN_KW file."""
    rows = (line.split() for _, line in uncommented_lines(file))
    return {words[0]: words[1].upper() for words in rows if len(words) > 1}


def with_whole_numbers(scalars: Scalars) -> dict[str, float | str]:
    """3 in place of 3.0, since it may be a seed or part of a file's name."""
    return {
        name: int(value)
        if isinstance(value, float) and value % 1 == 0 and abs(value) < LARGEST_WHOLE
        else value
        for name, value in scalars.items()
    }


class ErtConventions(Settings):
    parameters_json: Literal["values", "groups", "both"] = "both"
    """`values` is today's shape, `{"a": {"value": 0.3}}`. `groups` is the older `{"GROUP": {"a": 0.3}}`."""
    groups: dict[str, InputFile] = {}
    """For each group, the GEN_KW file that lists its scalars."""
    ungrouped: list[str] = []
    """Scalars that a design matrix sets, although such a file lists them."""
    export_name: RunFile = "parameters"
    """The name of parameters.json and parameters.txt, without the suffix."""
    runpath: RunPath = "."
    """A folder inside the run's own to work in, such as `realization-<IENS>/iter-<ITER>`."""

    surroundings: str | None = None
    """The folder that `runpath` started from in ERT. Its entries are linked in, for `../..` to find."""

    def link_surroundings(self, top: Path, place: Workplace) -> None:
        if self.surroundings is None or not Path(self.runpath).parts:
            return
        # ERT's own runs would pass for this study's.
        old_runs = filled(glob.escape(Path(self.runpath).parts[0]), dict.fromkeys(RUN_NAMES, "[0-9]*"))
        for entry in (place.case / self.surroundings).iterdir():
            if not (fnmatchcase(entry.name, old_runs) or top.resolve().is_relative_to(entry.resolve())):
                (top / entry.name).symlink_to(entry)

    def write_parameters(self, folder: Path, scalars: Scalars) -> None:
        groups = self._grouped(scalars)
        lines = (
            f"{group}:" * (group != UNGROUPED) + f"{name} {value}\n"
            for group, members in groups.items()
            for name, value in with_whole_numbers(members).items()
        )
        (folder / f"{self.export_name}.txt").write_text("".join(lines), encoding="utf-8")
        content: dict[str, dict[str, Any]] = {} if self.parameters_json == "values" else dict(groups)
        if self.parameters_json != "groups":
            for name, value in {**scalars, **groups.get(UNGROUPED, {})}.items():
                content[name] = {**content.get(name, {}), "value": value}
        # As a string, a design's FALSE would be true to a script.
        content = {name: {k: BOOLEANS.get(v, v) for k, v in entry.items()} for name, entry in content.items()}
        (folder / f"{self.export_name}.json").write_text(json.dumps(content, indent=1) + "\n")

    def _grouped(self, scalars: Scalars) -> Mapping[str, dict[str, float | str]]:
        groups: dict[str, dict[str, float | str]] = {}
        logarithms: dict[str, dict[str, float | str]] = {}
        left = dict(scalars)
        for group, file in self.groups.items():
            for name, distribution in listed_scalars(file).items():
                if name in left and name not in self.ungrouped:
                    groups.setdefault(group, {})[name] = value = left.pop(name)
                    if distribution in LOGARITHMIC and isinstance(value, float) and value > 0:
                        logarithms.setdefault(f"LOG10_{group}", {})[name] = log10(value)
        return groups | ({UNGROUPED: with_whole_numbers(left)} if left else {}) | logarithms
