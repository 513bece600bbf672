"""The grammar of ERT's configuration and job files: a keyword and its words on each line."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from seismatch.api import InputError
from seismatch_adapters.user_files import read_text, reading

MAX_BYTES = 2_000_000
MAX_LINES = 20_000
MAX_INCLUDES = 1000
MAX_DEPTH = 20
MAX_TEXT = 20_000

COMMON = (
    r"""(?P<gap>[^\S\n]+|\\[^\S\n]*\n|--.*)|(?P<end>\n)|(?P<quoted>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
)
WORD = re.compile(COMMON + r"""|(?P<plain>(?:(?!\\[^\S\n]*\n)[^\s"])+)""")
STEP_WORD = re.compile(COMMON + r"""|(?P<mark>[(),=])|(?P<plain>(?:(?!\\[^\S\n]*\n)[^\s"(),=])+)""")
STEP_SHAPE = re.compile(r"w(\((w=w+(,w=w+)*)?\))?")
NAME = re.compile(r"<[^<>\n]+>")
VARIABLE = re.compile(r"\0(\w+)\0")
"""Stands for `$NAME`, whose value may be a secret and so is not written into the case."""
DOLLAR = re.compile(r"\$(\w+)")


@dataclass(frozen=True)
class Line:
    keyword: str
    words: Sequence[str]
    file: Path
    number: int
    arguments: Mapping[str, str] = field(default_factory=dict)
    """Those of a FORWARD_MODEL."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.number}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.keyword}: {message}", self.place)

    def word(self, index: int) -> str:
        if index >= len(self.words):
            raise self.error(f"expected at least {index + 1} words after it, and found {len(self.words)}")
        return self.words[index]

    def at_most(self, count: int) -> None:
        if len(self.words) > count:
            raise self.error(
                f"{actual(self.words[count])[:40]} is a word too many. Put text with spaces in quotes, "
                "and -- before a comment"
            )

    def whole_number(self, index: int = 0) -> int:
        if not re.fullmatch(r"\+?[0-9]{1,100}", word := actual(self.word(index))):
            raise self.error(f"expected a whole number, and found {word[:40]}")
        return int(word)

    def path(self, index: int) -> Path:
        """Relative to the file that holds this line."""
        path = self.file.parent / actual(self.word(index))
        return Path(os.path.normpath(path.parent.resolve() / path.name))

    def existing_file(self, index: int) -> Path:
        if not (path := self.path(index)).is_file():
            raise self.error(f"there is no file {path}")
        return path

    def options(self, first: int, known: Collection[str]) -> dict[str, str]:
        """The KEY:value pairs from that word on."""
        found: dict[str, str] = {}
        for word in self.words[first:]:
            key, _, value = actual(word).partition(":")
            if key not in known or not value or key in found:
                raise self.error(
                    f"expected KEY:value, once each, with one of {', '.join(known)}; found {key}"
                )
            found[key] = value
        return found

    def switch(self, options: Mapping[str, str], key: str, default: bool) -> bool:
        if (value := options.get(key, str(default)).upper()) not in ("TRUE", "FALSE"):
            raise self.error(f"{key} must be TRUE or FALSE, not {options[key]}")
        return value == "TRUE"


def actual(text: str) -> str:
    """With the values of environment variables."""
    return VARIABLE.sub(lambda found: os.environ[found[1]], text)


def variable_in(word: str, known: Collection[str]) -> str | None:
    """For ERT, a variable's name needs no end: `$USER_runs` holds `$USER`. A shell's `_` is never meant."""
    return max((name for name in known if word.startswith(name) and name != "_"), key=len, default=None)


def substituted(text: str, names: Mapping[str, str], line: Line) -> str:
    """Again and again, since a name's text may hold other names."""
    for _ in range(MAX_DEPTH):
        if sum(len(names.get(name, "")) for name in NAME.findall(text)) + len(text) > MAX_TEXT:
            break
        text, before = NAME.sub(lambda found: names.get(found[0], found[0]), text), text
        if text == before:
            return text
    raise line.error(f"its names lead in a circle, or to more than {MAX_TEXT:,} characters")


@dataclass
class Reader:
    defines: dict[str, str]
    lines: list[Line] = field(default_factory=list)
    includes: int = 0

    def read(self, path: Path, parents: tuple[Path, ...] = ()) -> list[Line]:
        """With included files in place, and with what has been defined so far filled in."""
        # The paths in a linked file start from where it really lies.
        for line in _lines(path := path.resolve()):
            if line.keyword == "DEFINE":
                self.defines[_name(line)] = self._filled(" ".join([line.word(1), *line.words[2:]]), line)
                continue
            kept = [_name(line)] if line.keyword == "DATA_KW" else []
            words = [*kept, *(self._filled(word, line) for word in line.words[len(kept) :])]
            arguments = {key: self._filled(value, line) for key, value in line.arguments.items()}
            line = replace(line, words=words, arguments=arguments)
            if line.keyword == "INCLUDE":
                self._include(line, (*parents, path))
            elif len(self.lines) < MAX_LINES:
                self.lines.append(line)
            else:
                raise line.error(f"a configuration may have at most {MAX_LINES:,} lines")
        return self.lines

    def _include(self, line: Line, parents: tuple[Path, ...]) -> None:
        self.includes += 1
        line.at_most(1)
        if (path := line.existing_file(0)).resolve() in parents:
            raise line.error(f"{path.name} includes itself")
        if len(parents) > MAX_DEPTH or self.includes > MAX_INCLUDES:
            raise line.error(f"there may be {MAX_INCLUDES:,} includes, at most {MAX_DEPTH} deep")
        self.read(path, parents)

    def _filled(self, text: str, line: Line) -> str:
        # A run expands those of SETENV, on its own node.
        if line.keyword != "SETENV":
            text = DOLLAR.sub(_marked, text)
        return substituted(text, self.defines, line)


def _marked(found: re.Match[str]) -> str:
    if not (name := variable_in(found[1], os.environ)):
        return found[0]
    return f"\0{name}\0" * bool(os.environ[name]) + found[1].removeprefix(name)


def _name(line: Line) -> str:
    if not NAME.fullmatch(line.word(0)):
        raise line.error(f"write the name in angle brackets, as <{line.word(0).strip('<>')}>")
    return line.word(0)


def _lines(path: Path) -> Iterator[Line]:
    with reading(path, "configuration", MAX_BYTES):
        text = read_text(path) + "\n"
    if "\0" in text:
        raise InputError("this is not plain text: save the file as UTF-8", str(path))
    tokens: list[tuple[str, str]] = []
    position, number, first = 0, 1, 1
    while position < len(text):
        pattern = STEP_WORD if tokens and tokens[0][1] == "FORWARD_MODEL" else WORD
        if not (found := pattern.match(text, position)):
            raise InputError("this quotation is not closed", f"{path}:{number}")
        kind, position, first = found.lastgroup, found.end(), first if tokens else number
        if kind == "end" and tokens:
            yield _line(tokens, path, first)
            tokens = []
        elif kind not in ("gap", "end"):
            tokens.append(
                (found[0] if kind == "mark" else "w", found[0][1:-1] if kind == "quoted" else found[0])
            )
        number += found[0].count("\n")


def _line(tokens: list[tuple[str, str]], path: Path, number: int) -> Line:
    """Each token is a punctuation mark or `w`, and its text."""
    keyword, *words = (text for _, text in tokens)
    line, shape = Line(keyword, words, path, number), "".join(kind for kind, _ in tokens[1:])
    if keyword != "FORWARD_MODEL":
        return line
    if not STEP_SHAPE.fullmatch(shape):
        raise line.error("expected NAME(<KEY>=value, ...). Put a value in quotes if it holds = , ( ) or --")
    pairs = (words[found.start() : found.end()] for found in re.finditer("w=w+", shape))
    return replace(line, words=words[:1], arguments={key: "".join(value) for key, _, *value in pairs})
