"""The grammar of ERT's observation files: TYPE name { KEY = value; TYPE name { ... }; };"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path

from seismatch.api import InputError
from seismatch_adapters.tables import MAX_BYTES
from seismatch_adapters.user_files import read_text, reading

MAX_NESTING = 4
MAX_STATEMENTS = 500_000
MAX_WORDS = 10_000
TOKEN = re.compile(r"[{};=]|[^\s{};=]+")
CLOSED = re.compile(r"\s*[;{]")


@dataclass
class Statement:
    kind: str
    name: str
    place: str
    values: dict[str, str] = field(default_factory=dict)
    parts: list["Statement"] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.kind} {self.name}".strip()

    def allow(self, keys: Collection[str]) -> None:
        if unknown := [key for key in self.values if key not in keys]:
            raise ValueError(f"{unknown[0]} has no meaning here. Use {', '.join(keys)}")

    def text(self, key: str) -> str:
        if key not in self.values:
            raise ValueError(f"{key} is missing")
        return self.values[key]

    def number(self, key: str, default: float | None = None) -> float:
        return default if default is not None and key not in self.values else number(self.text(key), key)

    def index(self, key: str) -> int:
        if (value := self.number(key)) < 0 or value % 1:
            raise ValueError(f"{key} must be a whole number, 0 or more, not {value:g}")
        return int(value)


def number(text: str, what: str) -> float:
    try:
        if isfinite(value := float(text.lower().replace("d", "e"))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{what} must be a number, with a decimal point and no commas, not {text[:40]!r}")


def uncommented_lines(path: Path) -> Iterator[tuple[int, str]]:
    with reading(path, "text", MAX_BYTES):
        text = read_text(path)
    return ((n, _uncommented(line)) for n, line in enumerate(text.split("\n"), 1))


def _uncommented(line: str) -> str:
    """As in ERT, a name such as top--2003.csv may hold two dashes."""
    for word in TOKEN.finditer(line) if "--" in line else ():
        before, dashes, after = word[0].partition("--")
        if dashes and not (before and after and CLOSED.match(line, word.end())):
            return line[: word.start()] + before
    return line


def parse(path: Path) -> list[Statement]:
    top, statements = Statement("", "", str(path)), 0
    unclosed, words, place = [top], list[str](), ""
    for line, text in uncommented_lines(path):
        for found in TOKEN.finditer(text):
            if not words:
                place = f"{path}:{line}"
            if (token := found[0]) not in "{};":
                words.append(token)
                if len(words) > MAX_WORDS:
                    raise InputError(f"no ; follows within {MAX_WORDS:,} words", place)
                continue
            statements += bool(words) and "=" not in words
            if statements > MAX_STATEMENTS:
                raise InputError(f"a file may have at most {MAX_STATEMENTS:,} statements", place)
            if token == "{":
                if len(unclosed) > MAX_NESTING:
                    raise InputError(f"braces may be nested at most {MAX_NESTING} deep", place)
                unclosed.append(_open(words, unclosed[-1], place))
            elif "=" in words and unclosed[-1] is not top:
                _assign(words, unclosed[-1], place)
            elif words:
                _open(words, unclosed[-1], place)
            if token == "}" and unclosed.pop() is top:
                raise InputError("this } closes nothing", f"{path}:{line}")
            words = []
    if unclosed[-1] is not top:
        raise InputError(f"{unclosed[-1]} has no closing }}", unclosed[-1].place)
    if words:
        raise InputError(f"the file ends in {_shown(words)}, with no closing ;", place)
    return top.parts


def _open(words: list[str], parent: Statement, place: str) -> Statement:
    if not 1 <= len(words) <= 2 or "=" in words:
        message = f"expected a type and a name, and found {_shown(words)}"
        raise InputError(f"{message}. Is a ; or a brace missing, or the -- of a comment?", place)
    parent.parts.append(statement := Statement(words[0].upper(), "".join(words[1:]).strip("'\""), place))
    return statement


def _assign(words: list[str], statement: Statement, place: str) -> None:
    if len(words) < 3 or words[1] != "=" or "=" in words[2:]:
        raise InputError(f"expected KEY = value; and found {_shown(words)}", place)
    if (key := words[0].upper()) in statement.values:
        raise InputError(f"{statement} gives {key} twice", place)
    statement.values[key] = " ".join(words[2:]).strip("'\"")


def _shown(words: list[str]) -> str:
    return repr(" ".join(words)[:60])
