"""The case file as plain data that remembers where each entry came from."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, cast

import yaml

from seismatch.api import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_ENTRIES = 200_000
LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# YAML forbids braces in a plain value inside {...}, so `${NAME}` is parsed with other brackets.
WRITTEN_VARIABLE = re.compile(r"\$\{(\w+)\}")
PARSED_VARIABLE = re.compile(r"\$⦃(\w+)⦄")
VARIABLE = re.compile(r"(\$?)\$\{(\w+)\}")
NOT_DECIMAL = re.compile(r"[-+]?(0\d+|[\d_]+(:\d+)+(\.\d*)?)")

Keys = tuple[str | int, ...]


@dataclass
class Document:
    folder: Path
    name: str
    data: dict[str, Any] = field(default_factory=dict)
    places: dict[Keys, str] = field(default_factory=dict)
    file: Path | None = None
    """None for a case that was given as a mapping."""
    overrides: list[Any] = field(default_factory=list)
    """Those that the caller applied: `--set` texts, or pairs of a dotted key and a value."""
    overridden: tuple[Keys, ...] = ()
    """The entries that overrides and variants have set, in that order."""

    @classmethod
    def read(cls, case: Path) -> "Document":
        path = case / "case.yaml" if case.is_dir() else case
        if not path.is_file():
            raise InputError("there is no such file; a case is a folder that holds case.yaml", str(path))
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_BYTES:,} bytes", str(path))
        try:
            text = path.read_text(encoding="utf-8-sig")
        except (UnicodeDecodeError, OSError) as error:
            raise InputError(f"cannot be read as UTF-8 text: {error}", str(path)) from error
        document = cls(path.parent.absolute(), str(path), file=path.absolute())
        document.data = _Parser(str(path), document.places).parse(text)
        if not isinstance(document.data, dict):
            raise InputError("a case is a mapping of keys such as `simulator:`", f"{path}:1")
        return document

    def place(self, *keys: str | int) -> str:
        """The line of that entry, or of the nearest one that holds it."""
        # As text, since 2 may be a position in a list or the key of a mapping.
        places, wanted = (
            {tuple(map(str, known)): at for known, at in self.places.items()},
            tuple(map(str, keys)),
        )
        return next(
            (places[wanted[:end]] for end in range(len(keys), 0, -1) if wanted[:end] in places), self.name
        )

    def assign(self, assignment: str) -> None:
        """Apply `a.b=value`, where the value is YAML."""
        dotted, equals, text = assignment.partition("=")
        place = f"--set {assignment[:80]}"
        if not equals or not dotted.strip():
            raise InputError("write it as key=value", place)
        self.override(dotted.strip(), _Parser(place, {}, numbered=False).parse(text), place)

    def override(self, dotted: str, value: Any, place: str) -> None:
        """Replace one entry whole. None removes it."""
        parts = _key_parts(self.data, dotted)
        if len(parts) > MAX_DEPTH:
            raise InputError(f"the key is nested deeper than the limit of {MAX_DEPTH}", place)
        holder: Any = self.data
        keys: list[str | int] = []
        for depth, part in enumerate(parts, 1):
            if isinstance(holder, list) and part.isdecimal() and int(part) < len(holder):
                keys.append(int(part))
            elif isinstance(holder, dict):
                keys.append(part)
                if holder.get(part) is None:
                    if value is None and part not in holder and depth > 1:
                        raise InputError(f"the case has no {'.'.join(parts[:depth])} to remove", place)
                    holder[part] = {}
                    self.places[tuple(keys)] = place
            else:
                raise InputError(f"{'.'.join(parts[: depth - 1])} has no entry {part}", place)
            if depth < len(parts):
                # A component that is only named takes settings too.
                if isinstance(holder[keys[-1]], str):
                    holder[keys[-1]] = {"use": holder[keys[-1]]}
                holder = holder[keys[-1]]
        if value is None:
            del holder[keys[-1]]
        else:
            holder[keys[-1]] = copied(value)
        self.places = {known: at for known, at in self.places.items() if list(known[: len(keys)]) != keys}
        self.places[tuple(keys)] = place
        self.overridden += (tuple(keys),)

    def settle_spelling(self, keys: Keys, spellings: Sequence[str]) -> str:
        """Of several names for one setting of that entry, keep the last one overridden, and return it."""
        overridden = [at[-1] for at in self.overridden if at[:-1] == keys and at[-1] in spellings]
        if not overridden:
            raise InputError(f"is another name for {spellings[0]}; give only one", setting=spellings[1])
        entry = reduce(getitem, keys, cast(Any, self.data))
        for name in set(spellings) - {overridden[-1]}:
            del entry[name]
        return str(overridden[-1])

    def expanded(self, value: Any, keys: Keys, used: dict[str, str]) -> Any:
        """With `${NAME}` read from the environment. `used` receives the variables."""
        if isinstance(value, dict):
            return {key: self.expanded(item, (*keys, key), used) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expanded(item, (*keys, index), used) for index, item in enumerate(value)]

        def look_up(match: re.Match[str]) -> str:
            escaped, name = match.groups()
            if escaped:
                return match[0][1:]
            if not (text := os.environ.get(name)):
                raise InputError(f"the environment variable {name} is not set", self.place(*keys))
            used[name] = text
            # A path typed in a shell is relative to that shell.
            if match.start() == 0 and os.path.exists(text) and not (self.folder / text).exists():  # noqa: PTH110
                text = str(Path(text).absolute())
            return text

        return VARIABLE.sub(look_up, value) if isinstance(value, str) else value


def copied(value: Any) -> Any:
    """Containers are copied; components passed as objects are not."""
    if isinstance(value, Mapping):
        return {str(key): copied(item) for key, item in value.items()}
    return [copied(item) for item in value] if isinstance(value, list | tuple) else value


class _Parser:
    def __init__(self, name: str, places: dict[Keys, str], numbered: bool = True) -> None:
        self._name, self._places, self._numbered = name, places, numbered
        self._entries = 0
        self._scalars = yaml.constructor.SafeConstructor()

    def parse(self, text: str) -> Any:
        text = WRITTEN_VARIABLE.sub(r"$⦃\1⦄", text)
        try:
            depth = 0
            # Composing recurses, so the depth is checked on the flat stream first.
            for count, event in enumerate(yaml.parse(text, LOADER)):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                self._check_limits(depth, count // 2, event.start_mark)
            root = yaml.compose(text, LOADER)
        except yaml.MarkedYAMLError as error:
            hint = '; put quotes around a value that holds "{case}"' if "{case}" in text else ""
            problem = ", ".join(filter(None, [error.context, error.problem]))
            raise InputError(f"not valid YAML: {problem}{hint}", self._at(error.problem_mark)) from error
        except yaml.YAMLError as error:
            raise InputError(f"not valid YAML: {error}", self._name) from error
        return None if root is None else self._value(root, (), 0)

    def _at(self, mark: Any) -> str:
        return f"{self._name}:{mark.line + 1}" if self._numbered and mark else self._name

    def _check_limits(self, depth: int, entries: int, mark: Any) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"nested deeper than the limit of {MAX_DEPTH} levels", self._at(mark))
        if entries > MAX_ENTRIES:
            raise InputError(f"more entries than the limit of {MAX_ENTRIES:,}", self._at(mark))

    def _value(self, node: yaml.Node, keys: Keys, depth: int) -> Any:
        self._entries += 1
        self._check_limits(depth, self._entries, node.start_mark)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys, depth)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self._places[(*keys, index)] = self._at(item.start_mark)
            return [self._value(item, (*keys, index), depth + 1) for index, item in enumerate(node.value)]
        # YAML 1.1 would read 010 as 8, 12:30 as 750 and a well named NO as false.
        if NOT_DECIMAL.fullmatch(node.value) or node.value.lower() in ("yes", "no", "on", "off"):
            return node.value
        try:
            value = self._scalars.construct_object(node)
        except (ValueError, KeyError, AttributeError, yaml.YAMLError) as error:
            raise InputError(
                f"cannot read {node.value[:40]!r}: {error}", self._at(node.start_mark)
            ) from error
        return PARSED_VARIABLE.sub(r"${\1}", value) if isinstance(value, str) else value

    def _mapping(self, node: yaml.MappingNode, keys: Keys, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in node.value:
            place = self._at(key.start_mark)
            if not isinstance(key, yaml.ScalarNode):
                raise InputError("a key must be plain text", place)
            if key.value == "<<":
                for source in item.value if isinstance(item, yaml.SequenceNode) else [item]:
                    if not isinstance(source, yaml.MappingNode):
                        raise InputError("only mappings can be merged", place)
                    merged = self._value(source, keys, depth + 1) | merged
            elif key.value in own:
                raise InputError(f"{key.value} is given twice", place)
            else:
                self._places[(*keys, key.value)] = place
                own[key.value] = self._value(item, (*keys, key.value), depth + 1)
        return merged | own


def _key_parts(data: Any, dotted: str) -> list[str]:
    """A key that the case has may hold dots itself, as a template's name does."""
    keys = data if isinstance(data, dict) else ()
    known = [key for key in keys if isinstance(key, str) and f"{dotted}.".startswith(f"{key}.")]
    if not known or (first := max(known, key=len)) == dotted:
        return [dotted] if known else dotted.split(".")
    return [first, *_key_parts(data[first], dotted[len(first) + 1 :])]
