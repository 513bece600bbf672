"""Whether a scalar can act: two decks that differ only in it are compared in what the simulator uses."""

from collections.abc import Collection, Iterator
from math import prod

import numpy as np

from seismatch.api import Array, Fault
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.edits import RENAME, names_fault
from seismatch_adapters.eclipse.fields import bypassed
from seismatch_adapters.eclipse.keywords import ACTIONS, BOX_EDITS, REGION_EDITS, home_section
from seismatch_adapters.eclipse.properties import REGION_SETS, Properties, default_of
from seismatch_adapters.eclipse.reporting import OUTPUT_SWITCHES
from seismatch_adapters.eclipse.timeline import Timeline
from seismatch_adapters.eclipse.well import CONTROLS
from seismatch_adapters.eclipse.wells import Wells

# The last of each holds, and has one record for each number in these region arrays.
TABLES: dict[str, tuple[str, ...]] = dict.fromkeys(("EQUIL", "RSVD", "RVVD", "PBVD", "PDVD"), ("EQLNUM",))
TABLES |= dict.fromkeys(("PVTW", "PVDO", "PVDG", "PVCDO", "DENSITY", "GRAVITY"), ("PVTNUM",))
TABLES |= dict.fromkeys(("SWOF", "SGOF", "SWFN", "SGFN", "SOF3", "SGWFN"), ("SATNUM", "IMBNUM"))
USE_SKIN = ("WDFAC", "WDFACCOR", "CSKIN", "WELPI", "WINJDAM")
# The item of the control mode, and the items that only record a measurement unless the mode is one of these.
HISTORY_ITEMS: dict[str, tuple[int, dict[int, str]]] = {
    "WCONHIST": (3, {4: "ORAT LRAT RESV", 5: "WRAT LRAT RESV", 6: "GRAT RESV", 9: "", 10: "BHP"}),
    "WCONINJH": (12, {5: "BHP", 6: ""}),
}
READ_HISTORY = ("WHISTCTL", "UDQ", "VFPPROD", "VFPINJ", "WELCNTL", *ACTIONS)
STAND_IN = 0.5
"""For the values that only the simulator knows, such as an end point that comes from a table."""


def why_no_effect(one: Deck, other: Deck, active: Array, accepted: Collection[str]) -> tuple[str, str] | None:
    """The reason and the place, or None if the decks may give different results.

    `active` are booleans on the box. `accepted` names the arrays that the EDIT section may bypass.
    """
    if len(one.keywords) != len(other.keywords):
        return None
    changed = [
        n for n, (a, b) in enumerate(zip(one.keywords, other.keywords, strict=True)) if a.text != b.text
    ]
    if not changed:
        return "the deck is the same for every value of it", ""
    reasons = [
        _reason(one, other, name, own, active, accepted) for name, own in _by_name(one, changed).items()
    ]
    return (str(reasons[0]), one.keywords[changed[0]].place) if all(reasons) else None


def _by_name(deck: Deck, positions: list[int]) -> dict[str, list[int]]:
    """All that changes cell arrays stands under EQUALS, and all that only asks for output under SUMMARY."""
    groups: dict[str, list[int]] = {}
    for position in positions:
        keyword = deck.keywords[position]
        name = keyword.name
        if name in OUTPUT_SWITCHES or (keyword.section == "SUMMARY" and not deck.has("UDQ", *ACTIONS)):
            name = "SUMMARY"
        elif keyword.section != "SCHEDULE" and (home_section(name) or name in BOX_EDITS | REGION_EDITS):
            name = "EQUALS"
        groups.setdefault(name, []).append(position)
    return groups


def _reason(
    one: Deck, other: Deck, name: str, positions: list[int], active: Array, accepted: Collection[str]
) -> str | None:
    if name == "SUMMARY":
        return "it stands only in a request for output"
    if one.keywords[positions[0]].section == "SCHEDULE":
        if positions[0] > Timeline.of(one).steps[-1].position:
            return "it stands after the deck's last date"
        if name in CONTROLS and not one.has(*ACTIONS) and list(_controls(one)) == list(_controls(other)):
            return "its well is shut then, or a later record replaces it before any time passes"
        is_history = name in HISTORY_ITEMS and not one.has(*READ_HISTORY)
        if is_history and _used_history(one, positions) == _used_history(other, positions):
            return f"that item of {name} only records a measurement, and does not control the well"
        plain = name == "COMPDAT" and not one.has(*USE_SKIN)
        if plain and _used_connections(one, positions) == _used_connections(other, positions):
            return "COMPDAT states the connection factor, so Kh and skin are not used; write 1* for item 8"
    elif name == "EQUALS" and not _arrays_differ(one, other, positions, active, accepted):
        return "it changes no active cell's value, or the deck sets that value, PORV or TRANX, Y or Z later"
    elif name in TABLES and _used_tables(one, name, active) == _used_tables(other, name, active):
        return f"a later {name} replaces it, or no cell is in its region"
    elif name == "MULTFLT" and _fault_multipliers(one) == _fault_multipliers(other):
        return "a later record replaces it, or the deck has no such fault"
    elif name == "MULTREGT" and _region_multipliers(one, active) == _region_multipliers(other, active):
        return "a later record replaces it, or no cell is in one of its regions"
    return None


def _controls(deck: Deck) -> Iterator[object]:
    for states in Wells(deck, Timeline.of(deck)).states:
        yield [[row.items for _, row in state.commands] for state in states.values() if not state.shut]


def _used_history(deck: Deck, positions: list[int]) -> list[object]:
    used: list[object] = []
    for keyword in (deck.keywords[position] for position in positions):
        mode, recorded = HISTORY_ITEMS[keyword.name]
        for row in keyword.rows():
            unused = [n for n, modes in recorded.items() if row.word(mode) not in modes.split()]
            used.append([item for n, item in enumerate(row.items, 1) if n not in unused])
    return used


def _arrays_differ(
    one: Deck, other: Deck, positions: list[int], active: Array, accepted: Collection[str]
) -> bool:
    both = Properties(one), Properties(other)
    operations = [o for properties in both for o in properties.operations]
    # The rest change local grids or multipliers in EDIT, which are not followed.
    if not set(positions) <= {o.position for o in operations}:
        return True
    names = {o.target for o in operations if o.position in positions}
    while more := {o.target for o in operations if o.reads & names} - names:
        names |= more
    finals = []
    for properties in both:
        read = names | {name for o in operations if o.target in names for name in o.reads}
        arrays = {n: np.full(prod(one.shape), np.nan_to_num(default_of(n), nan=STAND_IN)) for n in read}
        for _ in properties.replay(names, arrays):
            pass
        finals.append(arrays)
    for name in names:
        differs = (finals[0][name] != finals[1][name]) & (
            active | (name in ("ACTNUM", "PORO", "NTG", "PORV"))
        )
        if (differs if name in accepted else differs & ~bypassed(both[0], name)).any():
            return True
    return False


def _numbers(deck: Deck, names: Collection[str], active: Array) -> set[float]:
    return {
        number for values in Properties(deck).final(*names) for number in np.unique(values[active]).tolist()
    }


def _used_tables(deck: Deck, name: str, active: Array) -> list[object]:
    keyword, used = deck.last(name), _numbers(deck, TABLES[name], active)
    records = list(keyword.records()) if keyword else []
    # An empty record repeats the one before, and a connection may name a saturation table of its own.
    if not all(record.items for record in records) or "SATNUM" in TABLES[name]:
        return [record.items for record in records]
    return [record.items for number, record in enumerate(records, 1) if number in used]


def _fault_multipliers(deck: Deck) -> dict[object, object]:
    """Within a section, the last record of a fault holds."""
    faults = {row.text(1) for keyword in deck.named("FAULTS") for row in keyword.rows()}
    rows = [(keyword.section, row) for keyword in deck.named("MULTFLT") for row in keyword.rows()]
    return {
        (section, f): row.items[1:] for section, row in rows for f in faults if names_fault(row.text(1), f)
    }


def _region_multipliers(deck: Deck, active: Array) -> dict[object, object]:
    """A region below 0 stands for every region. Programs differ in which set of regions is the default."""
    rows = [(keyword.section, row) for keyword in deck.named("MULTREGT") for row in keyword.rows()]
    given = {operation.target for operation in Properties(deck).operations} & set(REGION_SETS.values())
    present = {name: _numbers(deck, [name], active) for name in given}
    multipliers: dict[object, object] = {}
    for section, row in rows:
        for name in given & {REGION_SETS.get(row.word(6)[:1])} if row.word(6) else given:
            first, second = (
                {n} & present[name] if (n := row.integer(i, -1)) >= 0 else present[name] for i in (1, 2)
            )
            for pair in {frozenset((a, b)) for a in first for b in second}:
                multipliers[section, name, pair, row.word(4, "XYZ"), row.word(5, "ALL")] = row.items[2:]
    return multipliers


def _used_connections(deck: Deck, positions: list[int]) -> list[object]:
    """A stated connection factor already holds the Kh and the skin, unless the flow is not Darcy's."""
    rows = [row for position in positions for row in deck.keywords[position].rows()]
    return [
        row.changed(10, "", "").items if row.number(8, 0.0) > 0 and not row.number(12, 0.0) else row.items
        for row in rows
    ]


def merged_faults(deck: Deck) -> Iterator[Fault]:
    """Templates for a fault that the simulator takes for another as well."""
    faults = {row.text(1) for keyword in deck.named("FAULTS") for row in keyword.rows()}
    for row in (row for keyword in deck.named("MULTFLT") for row in keyword.rows() if row.has_template(2)):
        if (
            "*" not in row.text(1)
            and len(same := sorted(f for f in faults if names_fault(row.text(1), f))) > 1
        ):
            yield Fault(f"the faults {same[0]} and {same[1]} are one to the simulator, {RENAME}", row.place)
