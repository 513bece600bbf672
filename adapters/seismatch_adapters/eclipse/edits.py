"""Scalars that go into a deck with no template: declared edits of its records and its cell arrays."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from math import isnan, prod
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from seismatch.api import InputError, Settings
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.keywords import LISTS, NAME_LENGTH, home_section
from seismatch_adapters.eclipse.properties import Properties, default_of
from seismatch_adapters.eclipse.syntax import MAX_ITEMS, Keyword, Record, written
from seismatch_adapters.eclipse.wells import with_own_records

KeywordName = Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z][\w+-]{0,7}$")]

MULTIPLIER_ITEMS = {"MULTFLT": 2, "MULTREGT": 3}
NOT_BY_NAME = {"WELSEGS", "COMPSEGS", "WLIST", "GRUPTREE"}
RENAME = f"which reads only {NAME_LENGTH} characters of a name. Rename one of them"
ARRAY_KEYWORDS = {"set": "EQUALS", "multiply": "MULTIPLY", "add": "ADD"}


class Edit(Settings):
    """Where one scalar goes: an item of some records, or a box of a cell array."""

    keyword: KeywordName
    """Such as EQUIL, MULTFLT, MULTREGT or WCONINJE, or a cell array such as KRW or SWCR."""
    record: PositiveInt | str | Annotated[list[int | str], Field(min_length=1)] | None = None
    """A record's number, from 1, or its first items: a fault, a well, `[17, 13]`. By default, all records."""
    item: Annotated[int, Field(ge=1, le=MAX_ITEMS)] | None = None
    """The item's number in the record, from 1. For MULTFLT and MULTREGT it defaults to the multiplier."""
    box: Annotated[list[PositiveInt], Field(min_length=6, max_length=6)] | None = None
    """For a cell array: i1, i2, j1, j2, k1, k2. By default, the whole grid."""
    operation: Literal["set", "multiply", "add"] = "set"
    """What the scalar does to the deck's value."""

    @model_validator(mode="after")
    def _fits_the_keyword(self) -> Self:
        if home_section(self.keyword):
            if self.record is not None or self.item:
                raise ValueError(f"{self.keyword} is a cell array, so it takes a box, and no record or item")
        elif self.box:
            raise ValueError(f"{self.keyword} is no cell array, so it takes a record and an item, and no box")
        elif not self.item and self.keyword not in MULTIPLIER_ITEMS:
            raise ValueError(f"say which item of {self.keyword} to edit")
        elif self.keyword in ("DATES", "TSTEP", "START", "DIMENS"):
            raise ValueError(f"{self.keyword} must be the same for all members")
        return self

    @property
    def _item(self) -> int:
        return self.item or MULTIPLIER_ITEMS[self.keyword]

    def may_overlap(self, other: "Edit") -> bool:
        """Whether one of the two could undo the other."""
        same_record = None in (self.record, other.record) or self.record == other.record
        return self.keyword == other.keyword and same_record

    def own_value(self, deck: Deck) -> float:
        """The scalar's value that leaves the deck as it is."""
        if self.operation != "set":
            return 1.0 if self.operation == "multiply" else 0.0
        if home_section(self.keyword):
            properties = Properties(deck)
            cells = properties.cells(properties.box_in(self._box(), 1, properties.whole))
            values = set(properties.final(self.keyword)[0][cells].tolist())
        else:
            found = self._found(self._singled_out(deck)).values()
            values = {records[row].number(self._item) for records, rows in found for row in rows}
        if len(values) != 1:
            raise InputError(f"the deck has no single value of {self.keyword} there, so state one")
        return values.pop()

    def apply(self, deck: Deck, value: float) -> Deck:
        if section := home_section(self.keyword):
            return self._apply_to_array(deck, section, value)
        deck = self._singled_out(deck)
        keywords = list(deck.keywords)
        for position, (records, rows) in self._found(deck).items():
            for row in rows:
                new = value
                if self.operation != "set":
                    old = records[row].number(self._item)
                    new = old * value if self.operation == "multiply" else old + value
                records[row] = records[row].changed(self._item, written(new))
            keywords[position] = keywords[position].with_records(records)
        return deck.with_keywords(keywords)

    def _box(self) -> Record:
        return Record(tuple(map(str, self.box or ())))

    def _apply_to_array(self, deck: Deck, section: str, value: float) -> Deck:
        """After the array's last change, so that nothing overwrites it and later copies follow."""
        if section == "PROPS" and self.keyword != "SWATINIT" and "ENDSCALE" not in deck.switches:
            raise InputError(f"{self.keyword} needs ENDSCALE in the deck")
        properties = Properties(deck)
        box = properties.box_in(self._box(), 1, properties.whole)
        changes = [step.position for step in properties.operations if step.target == self.keyword]
        position = changes[-1] + 1 if changes else deck.end_of(section)
        section = deck.keywords[changes[-1]].section if changes else section
        record = Record((f"'{self.keyword}'", written(value), *map(str, box)))
        new = [Keyword.of(ARRAY_KEYWORDS[self.operation], record, "/", section=section)]
        if self.operation != "set" and not changes and section != "EDIT":
            # Flow changes only an array that the deck has named. An end point's default is its table's.
            default = default_of(self.keyword)
            listed = f" {prod(deck.shape)}*{'' if isnan(default) else written(default)} /"
            new[:0] = properties.outside_box(position, [Keyword.of(self.keyword, listed, section=section)])
        if not deck.has(section):
            new.insert(0, Keyword.of(section, section=section))
        return deck.with_keywords([*deck.keywords[:position], *new, *deck.keywords[position:]])

    @property
    def _name(self) -> str:
        """The well, group or fault whose records are meant."""
        first = self.record[0] if isinstance(self.record, list) else self.record
        return first if isinstance(first, str) else ""

    @property
    def _is_scheduled(self) -> bool:
        """Whether the keyword's records start with a well or a group."""
        return self.keyword.startswith(("W", "G", "COMP")) and self.keyword in LISTS - NOT_BY_NAME

    def _singled_out(self, deck: Deck) -> Deck:
        """Gives what the edit names records of its own, where it falls under a pattern or a list."""
        if self._name and self._is_scheduled:
            return with_own_records(deck, self.keyword, self._name)
        if self._name and self.keyword == "MULTFLT":
            faults = dict.fromkeys(row.text(1) for keyword in deck.named("FAULTS") for row in keyword.rows())
            chosen = [fault for fault in faults if self._means(fault)]
            if not chosen:
                raise InputError(f"the deck has no fault {self._name}")
            for fault in chosen:
                if twin := next((f for f in faults if f not in chosen and names_fault(f, fault)), None):
                    raise InputError(f"the faults {fault} and {twin} are one to the simulator, {RENAME}")
                deck = _with_last_record(deck, fault)
        return deck

    def _means(self, name: str) -> bool:
        return name == self._name or fnmatchcase(name, self._name)

    def _keywords(self, deck: Deck) -> Iterator[tuple[int, Keyword]]:
        named = [(n, k) for n, k in enumerate(deck.keywords) if k.name == self.keyword]
        # Multipliers in later sections act on top of those in GRID.
        in_grid = [(n, k) for n, k in named if k.section == "GRID" and self.keyword in MULTIPLIER_ITEMS]
        return iter(in_grid or named)

    def _found(self, deck: Deck) -> dict[int, tuple[list[Record], list[int]]]:
        """For each keyword with a chosen record: all its records, and the indices of the chosen ones."""
        found, count = {}, 0
        for position, keyword in self._keywords(deck):
            records = [*keyword.rows(), Record(())] if keyword.name in LISTS else list(keyword.records())
            rows = []
            for row, record in enumerate(records[:-1] if keyword.name in LISTS else records):
                count += 1
                if count == self.record or (record.items and self._matches(record)):
                    rows.append(row)
            if rows:
                found[position] = records, rows
        if not found:
            which = "" if self.record is None else f" with the record {self.record}"
            raise InputError(f"the deck has no {self.keyword}{which}")
        return found

    def _matches(self, record: Record) -> bool:
        if self.record is None or isinstance(self.record, int):
            return self.record is None
        wanted = [self.record] if isinstance(self.record, str) else list(map(str, self.record))
        own = [record.text(item + 1) for item in range(len(wanted))]
        if self._name and self._is_scheduled:
            return self._means(own[0]) and own[1:] == wanted[1:]
        if self._name and self.keyword == "MULTFLT":
            return "*" not in own[0] and names_fault(self._name, own[0])
        return own == wanted or (self.keyword == "MULTREGT" and own == wanted[::-1])


def names_fault(pattern: str, fault: str) -> bool:
    """Simulators read only the start of a fault's name."""
    return fnmatchcase(fault, pattern) or pattern[:NAME_LENGTH] == fault[:NAME_LENGTH]


def _with_last_record(deck: Deck, fault: str) -> Deck:
    rows = [row for k in deck.named("MULTFLT") if k.section == "GRID" for row in k.rows()]
    rows = [row for row in rows if names_fault(row.text(1), fault)]
    if rows and "*" not in rows[-1].text(1):
        return deck
    record = Record((f"'{fault}'", rows[-1].text(2) if rows else "1"))
    end = deck.end_of("GRID")
    new = Keyword.of("MULTFLT", record, "/", section="GRID")
    return deck.with_keywords([*deck.keywords[:end], new, *deck.keywords[end:]])
