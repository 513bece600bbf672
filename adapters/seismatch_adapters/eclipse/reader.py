"""Splits the text of a deck and its includes into keywords."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from seismatch.api import InputError
from seismatch_adapters.eclipse.keywords import (
    ATTACHING,
    LISTS,
    ONE_RECORD,
    SECTIONS,
    UNSUPPORTED,
    home_section,
)
from seismatch_adapters.eclipse.syntax import (
    PLACEHOLDER,
    QUOTED_OR_COMMENT,
    Keyword,
    comments_of,
    written,
)

MAX_BYTES = 2_000_000_000
MAX_DEPTH = 20
MAX_FILES = 10_000
MAX_KEYWORDS = 500_000
LOOK_BACK = 2000  # Characters.

FIRST_WORD = re.compile(r"^[ \t]*([A-Za-z](?:\w|\+|-(?!-))*+)(?=\s|--)(.*)\n", re.MULTILINE)
SKIPPED = re.compile(
    r"^[ \t]*(?:(?:SKIP(?:100)?(?=\s|--)|(?i:skip(?:100)?)(?=[ \t]*(?:--|$)))"
    r"(?s:.*?)(?:^[ \t]*(?i:ENDSKIP)\b.*|\Z)"
    r"|(?i:SKIP300|ENDSKIP)\b.*)",
    re.MULTILINE,
)
NO_CODE = re.compile(r"(?:[ \t]*(?:--.*)?\n)*")
FILE_NAME = re.compile(r"""(?:\s|--.*\n)*+(?:'([^'\n]+)'|"([^"\n]+)"|(\S+?)(?=/?\s))([^/]*)/.*\n""")
NEVER_DATA = {*SECTIONS[1:], *LISTS, "TSTEP", "INCLUDE"}


@dataclass
class DeckReader:
    root: Path
    section: str = ""
    files: list[Path] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    size: int = 0
    count: int = 0
    ended: bool = False

    def read(self, path: Path, place: str, parents: tuple[Path, ...] = ()) -> Iterator[Keyword]:
        for keyword in self._split(self._text(path, place, parents), str(path)):
            if keyword.name in ("END", "ENDINC"):
                self.ended = keyword.name == "END"
                return
            if keyword.name == "INCLUDE" or keyword.name in ATTACHING:
                yield from self._included(keyword, (*parents, path.resolve()))
                if self.ended:
                    return
            elif keyword.name == "PATHS":
                self.aliases |= {row.text(1): row.text(2) for row in keyword.rows()}
            elif keyword.name in UNSUPPORTED and self.section != "SUMMARY":
                raise InputError(f"{keyword.name}: {UNSUPPORTED[keyword.name]}", keyword.place)
            else:
                yield keyword

    def _included(self, keyword: Keyword, parents: tuple[Path, ...]) -> Iterator[Keyword]:
        path, rest = self._file(keyword)
        files = {"": path}
        if PLACEHOLDER.search(str(path)):
            files = _chosen_files(path, keyword.place)
            yield replace(keyword, text=f"{keyword.name}\n '{os.path.relpath(path, self.root)}' /\n")
        section = self.section
        for when, file in files.items():
            self.section = section
            attached = keyword.name in ATTACHING
            for own in (
                [self._attached(keyword, file, rest)] if attached else self.read(file, keyword.place, parents)
            ):
                yield replace(own, when=when + own.when) if when else own

    def _text(self, path: Path, place: str, parents: tuple[Path, ...]) -> str:
        if not path.is_file():
            raise InputError(f"there is no file {path}", place)
        if path.resolve() in parents:
            raise InputError(f"{path} includes itself", place)
        if len(parents) > MAX_DEPTH:
            raise InputError(f"includes may be nested at most {MAX_DEPTH} deep", place)
        self.files.append(path)
        self.size += path.stat().st_size
        if self.size > MAX_BYTES or len(self.files) > MAX_FILES:
            raise InputError(f"a deck may have at most {MAX_BYTES:,} bytes in {MAX_FILES:,} includes", place)
        try:
            text = path.read_text("utf-8-sig", "surrogateescape")
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}", place) from error
        if "\0" in text:
            raise InputError("a deck must be plain text; save it as UTF-8", str(path))
        return SKIPPED.sub(lambda skipped: "\n" * skipped[0].count("\n"), text + "\n")

    def _file(self, keyword: Keyword) -> tuple[Path, str]:
        """The file that a keyword names, and the rest of its record."""
        if not (found := FILE_NAME.match(keyword.text.partition("\n")[2])):
            raise InputError(f"{keyword.name} needs a file name and a closing /", keyword.place)
        name = (found[1] or found[2] or found[3]).strip()
        name = re.sub(r"\$([\w-]+)", lambda alias: self.aliases.get(alias[1], alias[0]), name)
        return self.root / name.replace("\\", "/"), found[4]

    def _attached(self, keyword: Keyword, path: Path, rest: str) -> Keyword:
        if not path.is_file() and keyword.name == "GDFILE":
            path = path.with_name(path.name + ".EGRID")
        if not path.is_file():
            raise InputError(f"there is no file {path}", keyword.place)
        self.files.append(path)
        text = f"{keyword.name}\n 'ATTACHED{len(self.files)}{path.suffix.upper()}' {rest}/\n"
        return replace(keyword, text=text, attachment=str(path.absolute()))

    def _has_data(self, name: str) -> bool:
        if self.section == "SUMMARY":
            return name == "INCLUDE"
        return name in ONE_RECORD or name in LISTS or bool(home_section(name))

    def _next_keyword(self, text: str, position: int) -> re.Match[str] | None:
        """A word that opens a line is a keyword, unless a slash or an open record shows it to be an item."""
        begin = position
        while found := FIRST_WORD.search(text, position):
            name = found[1].upper()
            if name in SECTIONS or self._has_data(name):
                return found
            if "/" not in found[2].partition("--")[0] and not _is_in_record(text, begin, found.start()):
                return found
            position = found.end()
        return None

    def _title(self, text: str, start: int) -> int:
        """Where the title starts. After a comment or an empty line, Flow would take it for a keyword."""
        found = NO_CODE.match(text, start)
        line = found.end() if found else start
        word = FIRST_WORD.match(text, line)
        beside = word[2].partition("--")[0].strip() if word else ""
        is_keyword = word and (not beside or (self._has_data(word[1].upper()) and beside.endswith("/")))
        return start if is_keyword else line

    def _split(self, text: str, file: str) -> Iterator[Keyword]:
        found = self._next_keyword(text, 0)
        preamble = text[: found.start()] if found else text
        yield Keyword("", "\n" + preamble, self.section, file)
        line = 1 + preamble.count("\n")
        while found:
            name, place = found[1].upper(), f"{file}:{line}"
            self.count += 1
            if self.count > MAX_KEYWORDS:
                raise InputError(f"a deck may have at most {MAX_KEYWORDS:,} keywords", place)
            self.section = name if name in SECTIONS else self.section
            head, start, end, first_line = found[0], found.end(), found.end(), line
            if self._has_data(name):
                head, beside = name + "\n", found[2].partition("--")[0].strip()
                if re.match(r"""[\d'"<]|.*/$""", beside):
                    start, first_line = found.start(2), line - 1
                end = _end_of_data(name, text, start, place)
            elif name in SECTIONS:
                head = name + "\n"
            elif name == "TITLE":
                start = self._title(text, start)
                end = text.find("\n", start) + 1 or start
            following = self._next_keyword(text, end)
            stop = following.start() if following else len(text)
            end = end if self._has_data(name) else stop
            yield Keyword(name, head + text[start:end], self.section, file, first_line)
            # What follows the data must reach the simulator even if the keyword is replaced.
            if text[end:stop].strip():
                last_line = line + text.count("\n", found.start(), end) - 1
                yield Keyword("", "\n" + text[end:stop], self.section, file, last_line)
            line += text.count("\n", found.start(), stop)
            found = following


def _is_in_record(text: str, begin: int, end: int) -> bool:
    """Whether numbers or quoted items follow the last slash in that part. Rules such as ==== do not count."""
    if end - begin > LOOK_BACK:
        begin = text.find("\n", end - LOOK_BACK)
    code = QUOTED_OR_COMMENT.sub(lambda found: "0" if found[1] else found[2] or "", text[begin:end])
    return bool(re.search(r"[0-9]", code.rpartition("/")[2]))


def _chosen_files(template: Path, place: str) -> dict[str, Path]:
    """The files that a name such as `props_<L>.inc` stands for, by the `when` of their keywords.

    Where numbered files fit the name, those with a word in that place are taken to be something else.
    """
    if files := _fitting_files(template, numbered=True) or _fitting_files(template, numbered=False):
        return files
    raise InputError(
        f"there is no file {template}, with a number such as 1 or a word for the template", place
    )


def _fitting_files(template: Path, numbered: bool) -> dict[str, Path]:
    parts = PLACEHOLDER.split(str(template))
    texts, names = parts[::2], parts[1::2]
    pattern = re.compile((r"(-?\d+(?:\.\d+)?)" if numbered else r"([\w.+-]+)").join(map(re.escape, texts)))
    files = {}
    for file in sorted(glob.glob("*".join(map(glob.escape, texts)))):  # noqa: PTH207
        if (found := pattern.fullmatch(file)) and all(
            not numbered or written(float(n)) == n for n in found.groups()
        ):
            pairs = dict.fromkeys(zip(names, found.groups(), strict=True))
            if len(pairs) == len(set(names)):
                files["".join(f" {name}={number}" for name, number in pairs)] = Path(file)
    return files


def _end_of_data(name: str, text: str, start: int, place: str) -> int:
    if name == "INCLUDE" or name in ATTACHING:
        found = FILE_NAME.match(text, start)
        return found.end() if found else start
    position, record = start, ""
    for found in comments_of(name).finditer(text, start):
        if name not in LISTS:
            if found[2]:
                return found.end() + 1
            continue
        record += text[position : found.start()] + (found[1] or "")
        position = found.end()
        if found[2]:
            if not record.strip():
                return position + 1
            if (word := record.strip().partition("\n")[0].strip().upper()) in NEVER_DATA and name != "UDQ":
                raise InputError(f"{name} needs a line with only / before {word}", place)
            record = ""
    raise InputError(f"{name} has no closing /", place)
