"""Fields go in where the deck defines their keyword, so that its later COPY and MULTIPLY still apply."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from math import isnan, prod
from typing import Literal

import numpy as np

from seismatch.api import Array, Fault
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.keywords import home_section
from seismatch_adapters.eclipse.properties import COPIED_DOWN, Operation, Properties, default_of
from seismatch_adapters.eclipse.syntax import Keyword, Record, placeholders, wrapped, written

Winner = Literal["field", "deck"]

# Arrays of the EDIT section, which take the place of what the simulator would compute from these.
COMPUTED = dict.fromkeys(("PORO", "NTG", "MULTPV"), "PORV")
COMPUTED |= {name.format(axis): f"TRAN{axis}" for axis in "XYZ" for name in ("PERM{}", "MULT{}", "MULT{}-")}
# Flow 2026.04 refuses to import some other arrays, such as MULTZ.
IMPORTED = ("PORO", "NTG", "PERMX", "PERMY", "PERMZ")
# The keyword and the item that say how many tables there are for each region number to choose from.
TABLE_COUNTS = {
    "SATNUM": ("TABDIMS", 1),
    "IMBNUM": ("TABDIMS", 1),
    "PVTNUM": ("TABDIMS", 2),
    "EQLNUM": ("EQLDIMS", 1),
}
GEOMETRY = ("DX", "DY", "DZ", "TOPS", "DEPTH")


@dataclass(frozen=True, eq=False)
class Definition:
    """How the deck gives an array its values. Cells are positions in the whole box."""

    values: Array
    """What the field replaces: the values as assigned, before any later MULTIPLY or ADD."""
    replaced: dict[Operation, Array]
    """The cells of each assignment that the field takes over."""
    overwritten: dict[Operation, Array]
    unassigned: Array


def define(properties: Properties, name: str, active: Array, winner: Winner | None) -> Definition:
    arrays: dict[str, Array] = {}
    assignments = [
        (operation, cells[active[cells]], arrays[name][cells[active[cells]]])
        for operation, cells in properties.replay([name], arrays)
        if operation.target == name and operation.assigns
    ]
    # Assignments that later ones replace in every cell play no part.
    unassigned, first = active.copy(), len(assignments)
    while first and unassigned.any():
        first -= 1
        unassigned[assignments[first][1]] = False
    values, taken = np.full(len(active), default_of(name)), np.zeros(len(active), bool)
    replaced, overwritten = {}, {}
    for operation, cells, assigned in assignments[first:]:
        ours = ~taken[cells] | (winner == "field")
        replaced[operation], overwritten[operation] = cells[ours], cells[~ours]
        values[cells[ours]], taken[cells] = assigned[ours], True
    return Definition(values, replaced, overwritten, np.flatnonzero(unassigned))


def field_faults(
    properties: Properties, name: str, field: Array, active: Array, winner: Winner | None
) -> Iterator[Fault]:
    """Whatever would keep a field, given for the whole box, from acting."""
    section = home_section(name)
    if not section or name in (*GEOMETRY, "ACTNUM"):
        advice = "Name it after a cell property such as PORO, PERMX, NTG or MULTZ, or give it a `keyword`"
        yield Fault(f"the field {name} reaches no file. {advice}")
        return
    if section == "PROPS" and name != "SWATINIT" and "ENDSCALE" not in properties.deck.switches:
        yield Fault(f"the field {name} needs ENDSCALE in the deck")
    if section == "SOLUTION" and (equil := properties.deck.last("EQUIL")):
        yield Fault(f"the field {name} would have no effect, since EQUIL sets the initial state", equil.place)
    covered = ~np.isnan(field)
    if is_region(name) and (field[covered] % 1).any():
        yield Fault(f"the field {name} holds region numbers, so it needs a prior of whole numbers")
    if name in TABLE_COUNTS:
        keyword, item = properties.deck.last(TABLE_COUNTS[name][0]), TABLE_COUNTS[name][1]
        tables = keyword.first().integer(item, 1) if keyword else 1
        if (highest := field[covered].max(initial=1)) > tables:
            yield Fault(f"the field {name} reaches {highest:g}, and {TABLE_COUNTS[name][0]} allows {tables}")
    if name.startswith("MULT") and not (covered & ~bypassed(properties, name)).any() and winner == "deck":
        yield Fault(f"the field {name} has no effect, since the deck sets {COMPUTED[name]} in all its cells")
    lost = define(properties, name, active, winner).overwritten
    advice = f"Say which is to hold there, with `overwritten: {{{name}: field}}` or `{{{name}: deck}}`"
    faults = [
        Fault(f"this overwrites the field {name} in {count:,} cells. {advice}", operation.place)
        for operation, cells in lost.items()
        if (count := covered[cells].sum())
    ]
    if winner is None:
        yield from faults[:3]
    elif faults and np.isin(np.flatnonzero(covered), np.concatenate(list(lost.values()))).all():
        yield Fault(f"the deck overwrites the field {name} in every cell", faults[0].place)
    for operation in properties.operations:
        bypasses = winner != "deck" and operation.assigns and operation.target == COMPUTED.get(name)
        if bypasses and covered[properties.cells(operation.box)].any():
            message = f"this sets {operation.target}, so the field {name} does not act on it there"
            yield Fault(f"{message}. Accept that with `overwritten: {{{name}: deck}}`", operation.place)


def is_region(name: str) -> bool:
    return name.endswith("NUM") or name.startswith("FIP")


def bypassed(properties: Properties, name: str) -> Array:
    """The cells in which the EDIT section sets what the simulator would compute from that array."""
    cells = np.zeros(prod(properties.deck.shape), bool)
    if name in COMPUTED and any(o.target == COMPUTED[name] and o.assigns for o in properties.operations):
        for operation, written_cells in properties.replay([COMPUTED[name]], {}):
            cells[written_cells] |= operation.target == COMPUTED[name] and operation.assigns
    return cells


def with_layers_copied_down(deck: Deck) -> Deck:
    """Spells out the layers that the deck leaves out, which each version of Flow treats in its own way."""
    properties, arrays = Properties(deck), dict[str, Array]()
    listings: dict[int, dict[str, Keyword]] = defaultdict(dict)
    for operation, _ in properties.replay(COPIED_DOWN, arrays):
        if operation in properties.incomplete or operation.target in listings.get(operation.position, ()):
            section = deck.keywords[operation.position].section
            listings[operation.position][operation.target] = listing(
                operation.target, arrays[operation.target], section
            )
    keywords = []
    for position, keyword in enumerate(deck.keywords):
        own = listings.get(position, {})
        keywords += [] if keyword.name in own else [keyword]
        keywords += properties.outside_box(position, list(own.values())) if own else []
    return deck.with_keywords(keywords) if listings else deck


def listing(name: str, values: Array, section: str) -> Keyword:
    """NaN is written as a default."""
    words = []
    for word, run in groupby("" if isnan(value) else written(value) for value in values.tolist()):
        count = len(list(run))
        words.append(word if word and count == 1 else f"{count}*{word}")
    return Keyword.of(name, wrapped([*words, "/"]), section=section)


def buried_templates(
    properties: Properties, name: str, field: Array, active: Array, winner: Winner | None
) -> Iterator[Fault]:
    """Templates in values that the field replaces altogether."""
    for operation, cells in define(properties, name, active, winner).replaced.items():
        if len(cells) and not np.isnan(field[cells]).any():
            for scalar, place in placeholders(properties.deck.keywords[operation.position]):
                if operation.record is None or f"<{scalar}>" in str(operation.record):
                    yield Fault(f"<{scalar}> has no effect here, since the field {name} replaces it", place)


class Placement:
    """A deck with fields in it, and the binary files that it imports."""

    def __init__(self, deck: Deck, active: Array, binary: bool) -> None:
        self.properties, self.active, self.binary = Properties(deck), active, binary
        self.imports: dict[str, tuple[str, Array]] = {}
        self._before: dict[int, list[Keyword]] = defaultdict(list)
        self._after: dict[Operation, list[Keyword]] = {}
        self._dropped: set[int] = set()

    def place(self, fields: Mapping[str, Array], winners: Mapping[str, Winner]) -> Deck:
        """Each field has a value for every cell of the box, NaN where the deck keeps its own."""
        plans = {name: define(self.properties, name, self.active, winners.get(name)) for name in fields}
        arrays = {name: self._place_first(name, fields[name], plan) for name, plan in plans.items()}
        for operation, _ in self.properties.replay(fields, arrays):
            name = operation.target
            if name in plans and operation in plans[name].replaced:
                _put(arrays[name], fields[name], plans[name].replaced[operation])
                # In a row of assignments, one copy of the field after the last is enough.
                uses = self._uses(name)
                following = uses[uses.index(operation) + 1 :]
                if not following or following[0] not in plans[name].replaced or following[0].source:
                    self._replace(operation, arrays[name])
        return self.properties.deck.with_keywords(self._keywords())

    def _uses(self, name: str) -> list[Operation]:
        return [step for step in self.properties.operations if name == step.target or name in step.reads]

    def _place_first(self, name: str, field: Array, plan: Definition) -> Array:
        """Cells that the deck leaves at their default get the field before the array's first use."""
        values = np.full(len(field), default_of(name))
        if _put(values, field, plan.unassigned):
            deck, uses, section = self.properties.deck, self._uses(name), home_section(name) or ""
            position = min([deck.end_of(section), *(use.position for use in uses[:1])])
            keywords = [self._keyword(name, values, section)]
            if not deck.has(section):
                keywords.insert(0, Keyword.of(section, section=section))
            self._before[position] += self.properties.outside_box(position, keywords)
        return values

    def _replace(self, operation: Operation, values: Array) -> None:
        old = self.properties.deck.keywords[operation.position]
        new = self._keyword(operation.target, values, old.section)
        self._after[operation] = self.properties.outside_box(operation.position, [new])
        if old.name == operation.target and not np.isnan(values[self.active]).any():
            self._dropped.add(operation.position)

    def _keyword(self, name: str, values: Array, section: str) -> Keyword:
        if not np.isnan(values[self.active]).any():
            values = np.nan_to_num(values)
            if self.binary and name in IMPORTED:
                file = f"{name}_{len(self.imports) + 1}.BIN"
                self.imports[file] = name, values
                return Keyword.of("IMPORT", f" '{file}' /", section=section)
        return listing(name, values, section)

    def _keywords(self) -> Iterator[Keyword]:
        operations = {n: list(own) for n, own in groupby(self.properties.operations, lambda o: o.position)}
        for position, keyword in enumerate(self.properties.deck.keywords):
            yield from self._before[position]
            own = operations.get(position, [])
            split = any(operation in self._after and operation.record for operation in own[:-1])
            if not split and position not in self._dropped:
                yield keyword
            for operation in own:
                if split and operation.record:
                    yield keyword.with_records([operation.record, Record(())])
                yield from self._after.get(operation, [])


def _put(values: Array, field: Array, cells: Array) -> bool:
    cells = cells[~np.isnan(field[cells])]
    values[cells] = field[cells]
    return len(cells) > 0
