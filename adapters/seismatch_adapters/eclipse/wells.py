"""The wells of a schedule: where they are, when they flow, and their recorded history."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase

import numpy as np

from seismatch.api import Array
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.syntax import Record
from seismatch_adapters.eclipse.timeline import DAY, Timeline
from seismatch_adapters.eclipse.vectors import Vector

RATES = ("OPR", "WPR", "GPR", "OIR", "WIR", "GIR")
RATIOS = {"WCT": ("WPR", "LPR"), "GOR": ("GPR", "OPR"), "GLR": ("GPR", "LPR"), "WGR": ("WPR", "GPR")}
RECORDED = re.compile(r"[OWGL]P[RT]|[OWG]I[RT]|WCT|GOR|GLR|WGR|BHP|THP")
CONTROLS = ("WCONHIST", "WCONINJH", "WCONPROD", "WCONINJE")
FOLLOWED = (*CONTROLS, "WELSPECS", "COMPDAT", "WELOPEN", "WEFAC", "GRUPTREE", "GEFAC", "WLIST")


@dataclass
class Well:
    head: tuple[int, int]
    """(i, j), from 1."""
    group: str
    status: str = "SHUT"
    control: str = ""
    recorded: dict[str, float] = field(default_factory=dict)
    efficiency: float = 1.0
    connections: dict[tuple[int, int, int], bool] = field(default_factory=dict)
    """Whether each cell, counted from 1, is open."""

    def change(self, name: str, row: Record, layers: int) -> None:
        if name == "COMPDAT":
            i, j = row.integer(2, 0) or self.head[0], row.integer(3, 0) or self.head[1]
            for k in range(max(row.integer(4), 1), min(row.integer(5), layers) + 1):
                self.connections[i, j, k] = row.word(6, "OPEN") != "SHUT"
        elif name == "WELOPEN":
            self._open(row)
        elif name == "WEFAC":
            self.efficiency = row.number(2, 1.0)
        else:
            self.status, self.control = row.word(3 if "INJ" in name else 2, "OPEN"), name
            self.recorded = _recorded(name, row)

    def _open(self, row: Record) -> None:
        status, wanted = row.word(2, "OPEN"), [row.integer(item, -1) for item in range(3, 8)]
        if max(wanted) < 0:
            self.status = status
        # Completion numbers are not followed: a connection that may be open counts as open.
        elif status != "SHUT" or max(wanted[3:]) <= 0:
            for cell in self.connections:
                if all(index <= 0 or index == own for index, own in zip(wanted, cell, strict=False)):
                    self.connections[cell] = status != "SHUT"


def _recorded(name: str, row: Record) -> dict[str, float]:
    if name == "WCONHIST":
        items = {"OPR": 4, "WPR": 5, "GPR": 6, "THP": 9, "BHP": 10}
    elif name == "WCONINJH":
        items = {row.word(2)[:1] + "IR": 4, "BHP": 5, "THP": 6}
    else:
        return {}
    return {quantity: row.number(item, 0.0) for quantity, item in items.items()}


@dataclass(frozen=True)
class State:
    """One well during one report step."""

    shut: bool
    flowing: bool
    control: str
    recorded: dict[str, float]
    shares: dict[str, float]
    """The share of its rate that counts in each group above it."""
    uptime: float


class Wells:
    def __init__(self, deck: Deck, timeline: Timeline) -> None:
        self.wells: dict[str, Well] = {}
        self.parents: dict[str, str] = {}
        self.states: list[dict[str, State]] = []
        self._efficiencies: dict[str, float] = {}
        self._lists: dict[str, set[str]] = defaultdict(set)
        self._days = np.diff(timeline.seconds, prepend=0) / DAY
        steps_at = np.bincount([step.position for step in timeline.steps], minlength=len(deck.keywords))
        in_action = False
        for keyword, steps in zip(deck.keywords, steps_at.tolist(), strict=True):
            in_action = keyword.name == "ACTIONX" or (in_action and keyword.name != "ENDACTIO")
            if steps:
                self.states += [{name: self._state(well) for name, well in self.wells.items()}] * steps
            elif keyword.section == "SCHEDULE" and keyword.name in (("WELSPECS",) if in_action else FOLLOWED):
                for row in keyword.rows():
                    self._apply(keyword.name, row, deck.shape[2])

    @property
    def groups(self) -> set[str]:
        return {"FIELD", *self.parents, *self.parents.values(), *(w.group for w in self.wells.values())}

    def vector(self, key: str) -> Vector:
        """With its name as the deck spells it. Raises ValueError if the deck has no such well or group."""
        vector = Vector.parse(key)
        what, names = ("group", self.groups) if vector.kind == "G" else ("well", set(self.wells))
        if not vector.name or vector.name in names:
            return vector
        alike = [name for name in names if name.casefold() == vector.name.casefold()]
        if len(alike) != 1:
            close = get_close_matches(vector.name, sorted(names), 1)
            hint = f"; did you mean {close[0]}?" if close else ""
            raise ValueError(f"the deck has no {what} {vector.name}{hint}")
        return Vector(vector.mnemonic, alike[0], vector.region, vector.cell)

    def _apply(self, name: str, row: Record, layers: int) -> None:
        subject = row.text(1)
        if name == "WELSPECS":
            for well in self._matching(subject) or [subject]:
                old = self.wells.setdefault(well, Well((0, 0), "FIELD"))
                old.head = row.integer(3, old.head[0]), row.integer(4, old.head[1])
                old.group = row.text(2, old.group)
        elif name == "GRUPTREE":
            self.parents[subject] = row.text(2, "FIELD")
        elif name == "GEFAC":
            self._efficiencies |= {g: row.number(2, 1.0) for g in self.groups if fnmatchcase(g, subject)}
        elif name == "WLIST":
            wells = {well for n in range(3, len(row.items) + 1) for well in self._matching(row.text(n))}
            for members in self._lists.values() if row.word(2) == "MOV" else ():
                members -= wells
            before = set() if row.word(2) == "NEW" else self._lists[subject]
            self._lists[subject] = before - wells if row.word(2) == "DEL" else before | wells
        else:
            for well in self._matching(subject):
                self.wells[well].change(name, row, layers)

    def _matching(self, pattern: str) -> list[str]:
        if pattern in self.wells:
            return [pattern]
        if pattern in self._lists:
            return sorted(self._lists[pattern])
        return [name for name in self.wells if fnmatchcase(name, pattern.lstrip("\\") or "*")]

    def _state(self, well: Well) -> State:
        shares, share, group = {}, well.efficiency, well.group
        while group not in shares:
            shares[group] = share
            share, group = share * self._efficiencies.get(group, 1.0), self.parents.get(group, "FIELD")
        shut = well.status == "SHUT" or (bool(well.connections) and not any(well.connections.values()))
        idle = bool(well.recorded) and not any(well.recorded.get(rate) for rate in RATES)
        flowing = well.status == "OPEN" and not shut and not idle
        return State(shut, flowing, well.control, well.recorded, shares, share)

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
                if counts and state.flowing and ("INJ" in state.control) == (quantity[1] == "I"):
                    rate = sum(state.recorded.get(part, 0.0) for part in parts) if state.recorded else np.nan
                    values[step] += rate * (state.uptime if total else state.shares[name] if group else 1.0)
                    flows[step] |= parts[0] in state.recorded
        return np.where(flows, np.cumsum(values * self._days) if total else values, np.nan)
