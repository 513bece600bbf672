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
        given, defined = {*self.scalars.names, *RUN_NAMES}, self._defined(text, line)
        self.defines |= {name: config.portable(value) for name, value in defined.items()}
        for number, name in placeholders(text):
            if name not in given and name not in self.defines:
                self.defines[name] = f"<{name}>"
                message = f"<{name}> is no parameter and has no DEFINE, so it stays as it is, as in ERT"
                config.notes.append(Fault(message, f"{source}:{number}"))
        for found in PATH.finditer(filled(text, defined)):
            self.paths.append(str(Path(target).parent / found[found.lastindex or 0]))

    def _defined(self, text: str, line: Line) -> dict[str, str]:
        """The names in the text, and those that their values and a design's texts lead to."""
        config, defined, seen, texts = self.config, dict[str, str](), set(RUN_NAMES), [text]
        while texts:
            text = texts.pop()
            for name in (
                *PLACEHOLDER.findall(text),
                *(each[1:-1] for each in config.composed(text, self.scalars.names)),
            ):
                if name in seen:
                    continue
                seen.add(name)
                if name in self.scalars.names:
                    texts += self.scalars.texts.get(name, [])
                elif f"<{name}>" in config.names:
                    defined[name] = config.expanded(f"<{name}>", line)
                    texts.append(defined[name])
        return defined
