"""Scalars that go into a deck with no template: declared edits of its records and its cell arrays."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from seismatch.api import InputError, Settings
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.keywords import LISTS, home_section
from seismatch_adapters.eclipse.properties import Properties
from seismatch_adapters.eclipse.syntax import MAX_ITEMS, Keyword, Record, written

KeywordName = Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z][\w+-]{0,7}$")]

MULTIPLIER_ITEMS = {"MULTFLT": 2, "MULTREGT": 3}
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

    def own_value(self, deck: Deck) -> float:
        """The scalar's value that leaves the deck as it is."""
        if self.operation != "set":
            return 1.0 if self.operation == "multiply" else 0.0
        if home_section(self.keyword):
            properties = Properties(deck)
            cells = properties.cells(properties.box_in(self._box(), 1, properties.whole))
            values = set(properties.final(self.keyword)[0][cells].tolist())
        else:
            found = self._found(self._with_fault(deck)).values()
            values = {records[row].number(self._item) for records, rows in found for row in rows}
        if len(values) != 1:
            raise InputError(f"the deck has no single value of {self.keyword} there, so state one")
        return values.pop()

    def apply(self, deck: Deck, value: float) -> Deck:
        if section := home_section(self.keyword):
            return self._apply_to_array(deck, section, value)
        deck = self._with_fault(deck)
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
        if not deck.has(section):
            new.insert(0, Keyword.of(section, section=section))
        return deck.with_keywords([*deck.keywords[:position], *new, *deck.keywords[position:]])

    def _with_fault(self, deck: Deck) -> Deck:
        """Gives a fault a last record of its own, where it has none or falls under a pattern."""
        if self.keyword != "MULTFLT" or not isinstance(self.record, str):
            return deck
        name = self.record
        rows = [row for k in deck.named("MULTFLT") if k.section == "GRID" for row in k.rows()]
        rows = [row for row in rows if fnmatchcase(name, row.text(1))]
        if rows and rows[-1].text(1) == name:
            return deck
        if not any(row.text(1) == name for keyword in deck.named("FAULTS") for row in keyword.rows()):
            raise InputError(f"the deck has no fault {name}")
        record = Record((f"'{name}'", rows[-1].text(2) if rows else "1"))
        end = deck.end_of("GRID")
        new = Keyword.of("MULTFLT", record, "/", section="GRID")
        return deck.with_keywords([*deck.keywords[:end], new, *deck.keywords[end:]])

    def _keywords(self, deck: Deck) -> Iterator[tuple[int, Keyword]]:
        named = [(n, k) for n, k in enumerate(deck.keywords) if k.name == self.keyword]
        # Multipliers in later sections act on top of those in GRID.
        in_grid = [(n, k) for n, k in named if k.section == "GRID" and self.keyword in MULTIPLIER_ITEMS]
        return iter(in_grid or named)

    def _found(self, deck: Deck) -> dict[int, tuple[list[Record], list[int]]]:
        """For each keyword with a chosen record: all its records, and the indices of the chosen ones."""
        found, count = {}, 0
        for position, keyword in self._keywords(deck):
            if isinstance(self.record, str) and self.record not in keyword.text:
                continue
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
        return own == wanted or (self.keyword == "MULTREGT" and own == wanted[::-1])
