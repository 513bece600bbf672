"""A deck as one flat list of keywords, with its includes read in."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from seismatch.api import InputError, check_grid_size
from seismatch_adapters.eclipse.keywords import (
    ATTACHING,
    SECTIONS,
)
from seismatch_adapters.eclipse.reader import DeckReader
from seismatch_adapters.eclipse.syntax import (
    Keyword,
    filled,
    placeholders,
    written,
)


@dataclass(frozen=True, eq=False)
class Deck:
    path: Path
    keywords: list[Keyword]
    files: list[Path] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Deck":
        reader = DeckReader(path.parent)
        deck = cls(path, list(reader.read(path, str(path))), list(dict.fromkeys(reader.files)))
        for name in ("RUNSPEC", "GRID", "SOLUTION", "SCHEDULE"):
            if not deck.has(name):
                raise InputError(f"this is no whole Eclipse deck: it has no {name} section", str(path))
        return deck

    def continued(self, schedule: Path) -> "Deck":
        """With further SCHEDULE keywords, whose includes are relative to their own file."""
        reader = DeckReader(schedule.parent, section="SCHEDULE")
        more = [keyword for keyword in reader.read(schedule, str(schedule)) if keyword.name != "SCHEDULE"]
        if stray := next((keyword for keyword in more if keyword.section != "SCHEDULE"), None):
            raise InputError("a forecast's schedule holds only SCHEDULE keywords", stray.place)
        if not any(keyword.name in ("DATES", "TSTEP") for keyword in more):
            raise InputError("a forecast's schedule needs DATES or TSTEP", str(schedule))
        return Deck(self.path, self.keywords + more, self.files + reader.files)

    def chosen(self, scalars: Mapping[str, float | str]) -> "Deck":
        """With only the files that these scalars name. An include that lacks its scalar takes the first."""
        if not any(keyword.when for keyword in self.keywords):
            return self
        values = {name: written(value) for name, value in scalars.items()}
        kept = [k for k in self.keywords if all(values.setdefault(n, v) == v for n, v in _conditions(k.when))]
        for keyword, following in zip(kept, [*kept[1:], kept[-1]], strict=True):
            if _is_choice(keyword) and not following.when.startswith(keyword.when + " "):
                name = filled(keyword, scalars).first().text(1)
                by_text = any(isinstance(scalars.get(each), str) for each, _ in placeholders(keyword))
                hint = (
                    ", or numbered files also fit the name"
                    if by_text
                    else "; its scalar needs a discrete prior"
                )
                raise InputError(f"there is no file {name}{hint}", keyword.place)
        return self.with_keywords(replace(k, when="") for k in kept if not _is_choice(k))

    def alternatives(self) -> Iterator["Deck"]:
        """One deck for each file that a scalar can choose."""
        for when in dict.fromkeys(keyword.when for keyword in self.keywords if keyword.when):
            yield self.chosen(dict(_conditions(when)))

    @property
    def choosing_scalars(self) -> set[str]:
        return {name for keyword in self.keywords for name, _ in _conditions(keyword.when)}

    def save(self, file: Path) -> None:
        """With paths relative to the deck, whose own may come from a variable that no study may hold."""
        file.write_text(json.dumps([self.path.name, [astuple(k) for k in self._moved(self.relative)]]))

    @classmethod
    def load(cls, file: Path, folder: Path) -> "Deck":
        """`folder` is that of the user's deck."""
        name, keywords = json.loads(file.read_text())
        deck = cls(folder / name, [Keyword(*keyword) for keyword in keywords])
        return deck.with_keywords(deck._moved(lambda path: str(folder / path)))

    def relative(self, path: str) -> str:
        own = Path(path).absolute()
        folder = self.path.parent.absolute()
        return str(own.relative_to(folder)) if own.is_relative_to(folder) else os.path.relpath(own, folder)

    def _moved(self, move: Callable[[str], str]) -> Iterator[Keyword]:
        moved = {
            path: move(path) for path in {p for k in self.keywords for p in (k.file, k.attachment)} if path
        }
        for keyword in self.keywords:
            yield replace(
                keyword, file=moved.get(keyword.file, ""), attachment=moved.get(keyword.attachment, "")
            )

    def with_keywords(self, keywords: Iterable[Keyword]) -> "Deck":
        return replace(self, keywords=list(keywords))

    def named(self, *names: str) -> list[Keyword]:
        return [
            k for k in self.keywords if k.name in names and (k.section != "SUMMARY" or k.name == k.section)
        ]

    def has(self, *names: str) -> bool:
        return bool(self.named(*names))

    def last(self, *names: str) -> Keyword | None:
        return next(reversed(self.named(*names)), None)

    def end_of(self, section: str) -> int:
        """The position before which a keyword becomes the last one of that section."""
        later = SECTIONS[SECTIONS.index(section) + 1 :]
        return next((n for n, k in enumerate(self.keywords) if k.section in later), len(self.keywords))

    @cached_property
    def switches(self) -> frozenset[str]:
        return frozenset(keyword.name for keyword in self.keywords if keyword.section == "RUNSPEC")

    @property
    def phases(self) -> frozenset[str]:
        """As the simulator names them."""
        return self.switches & {"OIL", "WATER", "GAS"} | (
            {"GAS", "WATER"} if "GASWAT" in self.switches else set()
        )

    @property
    def stored_gas(self) -> str:
        """CO2STORE or H2STORE, if the simulator has its own model of that gas and of brine."""
        return (
            "CO2STORE"
            if self.switches & {"CO2STORE", "CO2STOR"}
            else min(self.switches & {"H2STORE"}, default="")
        )

    @property
    def fluids(self) -> frozenset[str]:
        """What the phases are: the OIL of a storage deck is brine."""
        return self.phases - {"OIL"} | {"WATER"} if self.stored_gas else self.phases

    @property
    def is_thermal(self) -> bool:
        return bool(self.switches & {"THERMAL", "TEMP"})

    @cached_property
    def field_units(self) -> bool:
        """The last keyword holds."""
        units = [k.name for k in self.named("FIELD", "METRIC") if k.section == "RUNSPEC"]
        return units[-1:] == ["FIELD"]

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """(nx, ny, nz)."""
        if not (keyword := self.last("DIMENS") or self.last("SPECGRID")):
            raise InputError("the deck has no DIMENS", str(self.path))
        record = keyword.first()
        shape = record.integer(1), record.integer(2), record.integer(3)
        check_grid_size(shape, record.place)
        return shape


def _conditions(when: str) -> list[list[str]]:
    return [condition.split("=") for condition in when.split()]


def _is_choice(keyword: Keyword) -> bool:
    """Whether it names a file by a template. The keywords of each such file follow it."""
    return (keyword.name == "INCLUDE" or keyword.name in ATTACHING) and bool(placeholders(keyword))
