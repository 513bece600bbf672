"""The text of the new case.yaml."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from seismatch_adapters.ert_config.syntax import VARIABLE

WIDTH, ONE_LINE = 110, 90
PLAIN = re.compile(r"(\.\.?/|/|[A-Za-z_])[\w./-]*")


class Section(dict[str, Any]):
    """Top-level keys, which never share a line."""


class Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: Dumper, text: str) -> yaml.Node:
    """Only `$NAME` of the configuration becomes a variable of the case."""
    text = VARIABLE.sub(r"${\1}", re.sub(r"\$\{\w+\}", r"$\g<0>", text))
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if PLAIN.fullmatch(text) else '"')


def _represent_collection(dumper: Dumper, content: dict[str, Any] | list[Any]) -> yaml.Node:
    """On one line if it is short, and holds no mapping."""
    items = content.values() if isinstance(content, dict) else content
    short = len(str(content)) <= ONE_LINE and not any(isinstance(item, dict) for item in items)
    if isinstance(content, dict):
        return dumper.represent_mapping("tag:yaml.org,2002:map", content, short)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", content, short)


Dumper.add_representer(str, _represent_text)
Dumper.add_representer(dict, _represent_collection)
Dumper.add_representer(Section, Dumper.represent_dict)
Dumper.add_representer(list, _represent_collection)


def case_text(comments: Sequence[str], sections: Sequence[Mapping[str, Any]]) -> str:
    """Settings that are None or empty are left out."""
    printable = ("".join(c if c.isprintable() else " " for c in comment) for comment in comments)
    head = (textwrap.fill(text, WIDTH, initial_indent="# ", subsequent_indent="#     ") for text in printable)
    blocks = ["\n".join(head) + "\n"]
    for section in filter(None, map(stated, sections)):
        blocks.append(
            yaml.dump(Section(section), None, Dumper, allow_unicode=True, width=10 * WIDTH, sort_keys=False)
        )
    return "\n".join(blocks)


def stated(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value not in (None, [], {})}
