"""One keyword of a deck: its records, items and numbers."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seismatch.api import Array, InputError

PLACEHOLDER = re.compile(r"<([^\W\d][\w.:-]*)>")
# Whatever follows a slash on its line is a comment.
QUOTED_OR_COMMENT = re.compile(r"""('[^'\n]*'|"[^"\n]*")|--.*|(/).*""")
COMMENT = re.compile(r"--.*")
# These hold arithmetic: * and / are operators, and only the last slash of a line ends a record.
FORMULAS = ("UDQ", "ACTIONX")
IN_FORMULA = re.compile(r"""('[^'\n]*'|"[^"\n]*")|--.*|(/)(?:(?!--)[^/\n])*(?:--.*)?$""", re.MULTILINE)
FORMULA_TOKEN = re.compile(r"""(?:'[^'\n]*'|[^\s'])+""")
TOKEN = re.compile(r"""--.*|/.*|(?:\d+\*)?(?:'[^'\n]*'|"[^"\n]*")|(?:(?!--)[^\s,/])+""")
REPEAT = re.compile(r"(\d{0,30})\*(.*)")
MAX_ITEMS = 100_000
LINE_WIDTH = 120  # Eclipse ignores what stands past column 132.


def comments_of(name: str) -> re.Pattern[str]:
    """It finds quoted text as group 1, a record's closing slash as group 2, and comments."""
    return IN_FORMULA if name in FORMULAS else QUOTED_OR_COMMENT


def written(value: float | str) -> str:
    """Every digit of a number, in a form that also passes where the deck needs an integer."""
    return value if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def number(word: str) -> float:
    """NaN for a template, whose value is not known yet."""
    if PLACEHOLDER.search(word):
        return np.nan
    value = float(word.upper().replace("D", "E"))
    if not np.isfinite(value):
        raise ValueError(word)
    return value


def wrapped(words: Iterable[str]) -> str:
    lines = [""]
    for word in words:
        if lines[-1] and len(lines[-1]) + len(word) >= LINE_WIDTH:
            lines.append("")
        lines[-1] += " " + word
    return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Record:
    """Items count from 1, as in the manuals."""

    items: tuple[str | None, ...]
    """As written, quotes included. None where defaulted."""
    place: str = ""

    def text(self, item: int, default: str = "") -> str:
        word = self.items[item - 1] if item <= len(self.items) else None
        return default if word is None else word.strip("'\"").strip()

    def word(self, item: int, default: str = "") -> str:
        return self.text(item, default).upper()

    def number(self, item: int, default: float | None = None) -> float:
        word = self.text(item)
        if not word and default is not None:
            return default
        try:
            return number(word)
        except ValueError:
            found = repr(word[:40]) if word else "missing"
            raise InputError(f"item {item} must be a number, and is {found}", self.place) from None

    def integer(self, item: int, default: int | None = None) -> int:
        value = float(self.number(item, default))
        if not value.is_integer():
            raise InputError(f"item {item} must be a whole number, not {self.text(item)}", self.place)
        return int(value)

    def has_template(self, *items: int) -> bool:
        words = (self.items[item - 1] for item in items if item <= len(self.items))
        return any(word and "<" in word and PLACEHOLDER.search(word) for word in words)

    def changed(self, item: int, *words: str) -> "Record":
        """With these words from that item on."""
        items = [*self.items, *[None] * (item - 1 - len(self.items))]
        items[item - 1 : item - 1 + len(words)] = words
        return Record(tuple(items), self.place)

    def __str__(self) -> str:
        return wrapped([*(item or "1*" for item in self.items), "/"])


@dataclass(frozen=True)
class Keyword:
    name: str
    text: str
    """From the keyword's own line up to the next keyword, comments included."""
    section: str = ""
    file: str = ""
    line: int = 0
    attachment: str = ""
    """The binary file that it reads."""
    when: str = ""
    """The values of scalars that choose its file, such as ` L=1 M=2`."""

    @classmethod
    def of(cls, name: str, *lines: object, section: str = "") -> "Keyword":
        return cls(name, "".join(f"{line}".rstrip("\n") + "\n" for line in (name, *lines)), section)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file else ""

    @property
    def code(self) -> str:
        """What follows the keyword's line, without comments and with its line breaks."""
        return comments_of(self.name).sub(lambda m: m[1] or m[2] or "", self.text.partition("\n")[2])

    def records(self) -> Iterator[Record]:
        """Every record, the empty ones too."""
        items: list[str | None] = []
        place = ""
        formula = self.name in FORMULAS
        for line, text in enumerate(
            self.code.split("\n") if formula else self.text.split("\n")[1:], self.line + 1
        ):
            if formula and (text := text.rstrip()).endswith("/"):
                yield Record((*items, *FORMULA_TOKEN.findall(text[:-1])), place or f"{self.file}:{line}")
                items, place = [], ""
            elif formula:
                items += FORMULA_TOKEN.findall(text)
            for token in () if formula else TOKEN.findall(text):
                if token.startswith("--"):
                    continue
                place = place or f"{self.file}:{line}"
                if token.startswith("/"):
                    yield Record(tuple(items), place)
                    items, place = [], ""
                elif (repeat := REPEAT.fullmatch(token)) and (repeat[1] or not repeat[2]):
                    if len(items) + (count := int(repeat[1] or 1)) > MAX_ITEMS:
                        raise InputError(f"a record may have at most {MAX_ITEMS:,} items", place)
                    items += [repeat[2] or None] * count
                else:
                    items.append(token)

    def rows(self) -> list[Record]:
        """The records before the first empty one."""
        return list(self._rows)

    @cached_property
    def _rows(self) -> list[Record]:
        rows = []
        for record in self.records():
            if not record.items:
                break
            rows.append(record)
        return rows

    def first(self) -> Record:
        for record in self.records():
            return record
        raise InputError(f"{self.name} has no closing /", self.place)

    def with_records(self, records: Sequence[Record]) -> "Keyword":
        lines = (" ".join(["", *map(str, r.items), "/"]) if self.name in FORMULAS else r for r in records)
        return replace(self, text=Keyword.of(self.name, *lines).text)

    @cached_property
    def _runs(self) -> tuple[Array, Array, bool]:
        """Its values, how often each is repeated, and whether commas stand among them."""
        code = COMMENT.sub("", self.text.partition("\n")[2]).partition("/")[0]
        words = code.replace(",", " ").split()
        counts = np.ones(len(words))
        try:
            values = np.array(words, float)
        except ValueError:
            values = np.empty(len(words))
            for index, word in enumerate(words):
                count, star, value = word.rpartition("*")
                try:
                    counts[index] = np.uint32(count) if star and count else 1
                    values[index] = number(value) if value else np.nan
                except (ValueError, OverflowError):
                    line = self.line + 1 + code.count("\n", 0, code.find(word))
                    message = f"{word[:40]} in {self.name} is not a number; is the closing / missing?"
                    raise InputError(message, f"{self.file}:{line}") from None
        return values, counts, "," in code

    def numbers(self, most: int) -> Array:
        """The values of a keyword with one long record. Defaulted ones are NaN."""
        values, counts, commas = self._runs
        if counts.sum() > most:
            hint = ". Decimals need a point, not a comma" if commas else ""
            message = f"{self.name} has {counts.sum():,.0f} values, and room for {most:,}{hint}"
            raise InputError(message, self.place)
        return np.repeat(values, counts.astype(int))


def placeholders(keyword: Keyword) -> list[tuple[str, str]]:
    """The name and the place of each `<NAME>` outside comments."""
    if "<" not in keyword.text or keyword.name == "TITLE":
        return []
    lines = enumerate([_own_line(keyword), *keyword.code.split("\n")], keyword.line)
    return [(name, f"{keyword.file}:{line}") for line, text in lines for name in PLACEHOLDER.findall(text)]


def _own_line(keyword: Keyword) -> str:
    """A record that spans lines may be taken for a keyword, so its first line counts as well."""
    return keyword.text.partition("\n")[0].partition("--")[0]


def filled(keyword: Keyword, values: Mapping[str, float | str]) -> Keyword:
    """With a number or a text for each `<NAME>` that has one."""
    if not placeholders(keyword):
        return keyword
    code = _own_line(keyword) + "\n" + keyword.code
    formula = keyword.name in FORMULAS

    def spelt(found: re.Match[str]) -> str:
        if found[1] not in values:
            return found[0]
        # Right after a minus, the sign would open a comment.
        word = written(values[found[1]])
        return " " * (formula and word.startswith("-")) + word

    lines = PLACEHOLDER.sub(spelt, code).removesuffix("\n").split("\n")
    short = (
        line + "\n" if formula or len(line) < LINE_WIDTH else wrapped(TOKEN.findall(line)) for line in lines
    )
    return replace(keyword, text="".join(short))
