"""DATA_FILE, RUN_TEMPLATE and the templates of GEN_KW, with the names that they need."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from seismatch.api import Fault
from seismatch_adapters.command.inputs import placeholders, template_text
from seismatch_adapters.command.names import PLACEHOLDER, RUN_NAMES, filled
from seismatch_adapters.ert_config.configuration import Configuration
from seismatch_adapters.ert_config.scalars import Scalars
from seismatch_adapters.ert_config.syntax import Line

PATH = re.compile(r"""'([^'\n]*/[^'\n]*)'|"([^"\n]*/[^"\n]*)"|(?<!\S)(\.{0,2}/[^\s'"]+)""")


@dataclass
class Templates:
    config: Configuration
    scalars: Scalars
    files: dict[str, Path] = field(default_factory=dict)
    defines: dict[str, str] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    """What in them looks like a path, as seen from the run's folder."""

    def read(self) -> None:
        config = self.config
        if line := config.last("DATA_FILE"):
            with config.collecting():
                if config.last("ECLBASE"):
                    self._add(line, line.existing_file(0), "<ECLBASE>.DATA")
                else:
                    config.note(line, "without ECLBASE it reaches no run, as in ERT")
        for line in config.all("RUN_TEMPLATE"):
            with config.collecting():
                self._add(line, line.existing_file(0), line.word(1))
        for template in self.scalars.templates:
            with config.collecting():
                self._add(*template)

    def _add(self, line: Line, source: Path, target: str) -> None:
        config, text = self.config, template_text(source)
        self.files[target := config.run_file(target, line)] = source
        given = {*self.scalars.names, *RUN_NAMES}
        named = (name for name in dict.fromkeys(PLACEHOLDER.findall(text)) if name not in given)
        defined = {name: config.text(f"<{name}>", line) for name in named if f"<{name}>" in config.names}
        self.defines |= {name: config.portable(value) for name, value in defined.items()}
        for number, name in placeholders(text):
            if name not in given and name not in self.defines:
                self.defines[name] = f"<{name}>"
                message = f"<{name}> is no parameter and has no DEFINE, so it stays as it is, as in ERT"
                config.notes.append(Fault(message, f"{source}:{number}"))
        for found in PATH.finditer(filled(text, defined)):
            self.paths.append(str(Path(target).parent / found[found.lastindex or 0]))
