"""GEN_KW and DESIGN_MATRIX lines as priors."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seismatch_adapters.command.ert_conventions import listed_scalars
from seismatch_adapters.design.table import read_design
from seismatch_adapters.ert_config.configuration import Configuration
from seismatch_adapters.ert_config.syntax import Line


@dataclass
class Scalars:
    config: Configuration
    members: int
    """A design matrix with fewer rows lowers it."""
    priors: dict[str, dict[str, Any]] = field(default_factory=dict)
    groups: dict[str, Path] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    designed: list[str] = field(default_factory=list)
    """Those of the groups that a design matrix sets."""
    texts: dict[str, list[str]] = field(default_factory=dict)
    """The distinct values of each column of text."""
    templates: list[tuple[Line, Path, str]] = field(default_factory=list)

    def read(self) -> None:
        for line in self.config.all("GEN_KW"):
            with self.config.collecting():
                self._group(line)
        for number, line in enumerate(self.config.all("DESIGN_MATRIX"), 1):
            with self.config.collecting():
                self.priors["design matrix" + f" {number}" * (number > 1)] = self._design(line)

    def _group(self, line: Line) -> None:
        count = next((n for n, word in enumerate(line.words) if ":" in word), len(line.words))
        if count not in (2, 4):
            raise line.error(
                "expected a name and a file of priors, with or without a template and its output"
            )
        options, name = line.options(count, ("UPDATE", "INIT_FILES", "FORWARD_INIT")), line.word(0)
        if "INIT_FILES" in options or line.switch(options, "FORWARD_INIT", False):
            raise line.error("scalars are not read from a file for each member. Put them in a DESIGN_MATRIX")
        if name in self.groups:
            raise line.error(f"{name} is already defined")
        self.groups[name] = file = line.existing_file(count - 1)
        self.names.update(listed_scalars(file))
        self.priors[name] = {"use": "gen_kw", "file": self.config.relative(file)}
        if not line.switch(options, "UPDATE", True):
            self.priors[name]["update"] = False
        if count == 4:
            self.templates.append((line, line.existing_file(1), line.word(2)))

    def _design(self, line: Line) -> dict[str, Any]:
        options, file = (
            line.options(1, ("DESIGN_SHEET", "DEFAULT_SHEET", "PRIORITY", "UPDATE")),
            line.existing_file(0),
        )
        sheets = {
            "sheet": options.get("DESIGN_SHEET", "DesignSheet"),
            "default_sheet": options.get("DEFAULT_SHEET"),
        }
        design = read_design(file, sheets["sheet"], sheets["default_sheet"], literal=True)
        numbers = [number for number in design.numbers if number < self.members]
        if numbers != list(range(len(numbers))):
            raise line.error("REAL must count from 0 without a gap, so that each row's member has its <IENS>")
        if len(numbers) < self.members:
            self.config.note(line, f"it has {len(numbers)} rows, so the ensemble has that many members")
            self.members = len(numbers)
        if (priority := options.get("PRIORITY", "design_matrix")) not in ("design_matrix", "sampled"):
            raise line.error(f"PRIORITY must be design_matrix or sampled, not {priority}")
        prior: dict[str, Any] = {"use": "design_matrix", "file": self.config.relative(file)}
        prior |= {key: value for key, value in sheets.items() if value}
        prior |= {"update": line.switch(options, "UPDATE", False), "literal": True}
        for group, listing in self.groups.items():
            if shared := [name for name in listed_scalars(listing) if name in design.columns]:
                (prior if priority == "sampled" else self.priors[group]).setdefault("leave_out", []).extend(
                    shared
                )
                self.designed += shared * (priority != "sampled")
        self.names.update(design.columns)
        self.texts |= {
            n: sorted(set(own.tolist())) for n, own in design.columns.items() if own.dtype.kind == "U"
        }
        return prior
