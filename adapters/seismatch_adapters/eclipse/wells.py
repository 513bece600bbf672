"""The wells of a schedule: where they are, when they flow, and their recorded history."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

import numpy as np

from seismatch.api import Array
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.keywords import ACTIONS, NAME_LENGTH
from seismatch_adapters.eclipse.syntax import Record
from seismatch_adapters.eclipse.timeline import DAY, Timeline
from seismatch_adapters.eclipse.vectors import Vector
from seismatch_adapters.eclipse.well import CHANGES, Bore, Command, Well

RATIOS = {"WCT": ("WPR", "LPR"), "GOR": ("GPR", "OPR"), "GLR": ("GPR", "LPR"), "WGR": ("WPR", "GPR")}
RECORDED = re.compile(r"[OWGL]P[RT]|[OWG]I[RT]|WCT|GOR|GLR|WGR|BHP|THP")
DEFINITIONS = ("WELSPECS", "WELSPECL")
NAMING = (*DEFINITIONS, "GRUPTREE", "WLIST")


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Only * and ? are wild, and a pattern that starts with one has a backslash before it."""
    return [name for name in names if fnmatchcase(name, pattern.lstrip("\\").replace("[", "[[]"))]


class Names:
    """The wells, well lists and groups at one point of a schedule."""

    def __init__(self) -> None:
        self.group_of: dict[str, str] = {}
        self.parents: dict[str, str] = {}
        self._lists: dict[str, set[str]] = defaultdict(set)

    def apply(self, name: str, row: Record) -> None:
        subject = row.text(1)
        if name in DEFINITIONS:
            for well in self.wells(subject) or [subject]:
                self.group_of[well] = row.text(2, self.group_of.get(well, "FIELD"))
                self.parents.setdefault(self.group_of[well], "FIELD")
        elif name == "GRUPTREE":
            self.parents[subject] = row.text(2, "FIELD")
            self.parents.setdefault(self.parents[subject], "FIELD")
        elif name == "WLIST":
            wells = {well for n in range(3, len(row.items) + 1) for well in self.wells(row.text(n))}
            for members in self._lists.values() if row.word(2) == "MOV" else ():
                members -= wells
            before = set() if row.word(2) == "NEW" else self._lists[subject]
            self._lists[subject] = before - wells if row.word(2) == "DEL" else before | wells

    def wells(self, pattern: str) -> list[str]:
        """A leading * names well lists, whose names may be a pattern too."""
        if pattern in self.group_of:
            return [pattern]
        # In an action, it stands for the wells that set the action off.
        if pattern == "?":
            return []
        if len(pattern) > 1 and pattern[0] == "*":
            lists = (
                [pattern] if pattern in self._lists else matching(pattern[1:], (n[1:] for n in self._lists))
            )
            members = {well for name in lists for well in self._lists["*" + name.removeprefix("*")]}
            return [well for well in self.group_of if well in members]
        return matching(pattern or "*", self.group_of)

    def groups(self, pattern: str = "*") -> list[str]:
        return matching(pattern, {"FIELD": "", **self.parents})


def with_own_records(deck: Deck, name: str, meant: str) -> Deck:
    """In each such keyword, a record that covers the wells or groups meant becomes one for each."""
    names, keywords = Names(), []
    for keyword in deck.keywords:
        for row in keyword.rows() if keyword.section == "SCHEDULE" and keyword.name in NAMING else ():
            names.apply(keyword.name, row)
        if keyword.name == name and keyword.section == "SCHEDULE":
            rows, find = [], names.groups if name[0] == "G" else names.wells
            for row in keyword.rows():
                covered = find(row.text(1))
                shared = row.text(1) != meant and any(fnmatchcase(each, meant) for each in covered)
                rows += [row.changed(1, f"'{each}'") for each in covered] if shared else [row]
            keyword = keyword.with_records([*rows, Record(())])
        keywords.append(keyword)
    return deck.with_keywords(keywords)


@dataclass(frozen=True)
class State:
    """One well during one report step."""

    status: str
    flowing: bool
    commands: tuple[Command, ...]
    recorded: dict[str, float]
    shares: dict[str, float]
    """The share of its rate that counts in each group above it."""
    uptime: float
    bore: Bore

    @property
    def shut(self) -> bool:
        return self.status == "SHUT"

    @property
    def injects(self) -> bool:
        return bool(self.commands) and "INJ" in self.commands[0][0]


class Wells:
    def __init__(self, deck: Deck, timeline: Timeline, active: Array | None = None) -> None:
        """`active` has the shape (nz, ny, nx). Simulators make no connection in an inactive cell."""
        self.wells: dict[str, Well] = {}
        self.states: list[dict[str, State]] = []
        self.names = Names()
        self._active = np.ones(deck.shape[::-1], bool) if active is None else active
        self._efficiencies: dict[str, float] = {}
        self._days = np.diff(timeline.seconds, prepend=0) / DAY
        steps_at = np.bincount([step.position for step in timeline.steps], minlength=len(deck.keywords))
        in_action = False
        for keyword, steps in zip(deck.keywords, steps_at.tolist(), strict=True):
            in_action = keyword.name in ACTIONS or (in_action and keyword.name != "ENDACTIO")
            if steps:
                self.states += [dict(self._states())] * steps
            elif keyword.section != "SCHEDULE" or (in_action and keyword.name not in DEFINITIONS):
                continue
            elif keyword.name in ("WELSEGS", "COMPSEGS") and (rows := keyword.rows()):
                for well in map(self.wells.__getitem__, self.names.wells(rows[0].text(1))):
                    well.divide(rows) if keyword.name == "WELSEGS" else well.attach(rows[1:])
            elif keyword.name in (*NAMING, *CHANGES, "GEFAC"):
                for row in keyword.rows():
                    self._apply(keyword.name, row)

    def vector(self, key: str) -> Vector:
        """With its name as the deck spells it. Raises ValueError if the deck has no such well or group."""
        vector = Vector.parse(key)
        what, names = ("group", self.names.groups()) if vector.kind == "G" else ("well", list(self.wells))
        if not vector.name or vector.name in names:
            return vector
        alike = [name for name in names if name.casefold() == vector.name.casefold()]
        # Files that a simulator wrote, and tables made from them, hold only the start of a long name.
        alike = alike or [name for name in names if name[:NAME_LENGTH] == vector.name]
        if len(alike) == 1:
            return replace(vector, name=alike[0])
        # An RFT needs only its cell, and may come from an appraisal well that never flows.
        if vector.kind == "B":
            return vector
        close = alike or get_close_matches(vector.name, sorted(names), 1)
        hint = f"; did you mean {' or '.join(close)}?" if close else ""
        raise ValueError(f"the deck has no {what} {vector.name}{hint}")

    def bores(self, well: str) -> list[Bore]:
        """In each report step. Before the well has connections, it is taken as it ends."""
        last = self.wells[well].bore
        return [s[well].bore if well in s and s[well].bore.cells else last for s in self.states]

    def namesakes(self, vector: Vector) -> list[Vector]:
        """The vectors that a summary file labels as it does this one, in the order that Flow writes them."""
        if not vector.name or vector.kind == "B":
            return [vector]
        start = vector.name[:NAME_LENGTH]
        names = [
            n for n in (self.names.groups() if vector.kind == "G" else self.wells) if n[:NAME_LENGTH] == start
        ]
        names = [
            n for n in names if n == vector.name or vector.kind == "G" or self.wells[n].has_place(vector)
        ]
        return [replace(vector, name=name) for name in sorted(names)]

    def _apply(self, name: str, row: Record) -> None:
        self.names.apply(name, row)
        if name == "GEFAC":
            self._efficiencies |= dict.fromkeys(self.names.groups(row.text(1)), row.number(2, 1.0))
        elif name in CHANGES:
            for well in self.names.wells(row.text(1)):
                self.wells.setdefault(well, Well()).change(name, row, self._active)

    def _states(self) -> Iterator[tuple[str, State]]:
        for name, well in self.wells.items():
            well.end_step()
            shares, share, group = {}, well.efficiency, self.names.group_of[name]
            while group not in shares:
                shares[group] = share
                share *= self._efficiencies.get(group, 1.0)
                group = self.names.parents.get(group, "FIELD")
            flowing = well.status == "OPEN" and not well.idle
            yield name, State(well.status, flowing, well.commands, well.recorded, shares, share, well.bore)

    def history(self, quantity: str, name: str, group: bool) -> Array:
        """A quantity such as OPR in each report step, NaN where nothing flowed or nothing was recorded."""
        if quantity in RATIOS:
            above, below = (self.history(part, name, group) for part in RATIOS[quantity])
            return above / np.where(below > 0, below, np.nan)
        if quantity in ("BHP", "THP"):
            states = [wells.get(name) for wells in self.states]
            return np.array([(s and s.flowing and s.recorded.get(quantity)) or np.nan for s in states])
        parts = ("OPR", "WPR") if quantity[0] == "L" else (quantity[:2] + "R",)
        total = quantity[2] == "T"
        values, flows = np.zeros(len(self.states)), np.zeros(len(self.states), bool)
        for step, wells in enumerate(self.states):
            for well, state in wells.items():
                counts = name in state.shares if group else well == name
                if counts and state.flowing and state.injects == (quantity[1] == "I"):
                    rate = sum(state.recorded.get(part, 0.0) for part in parts) if state.recorded else np.nan
                    values[step] += rate * (state.uptime if total else state.shares[name] if group else 1.0)
                    flows[step] |= parts[0] in state.recorded
        return np.where(flows, np.cumsum(values * self._days) if total else values, np.nan)
