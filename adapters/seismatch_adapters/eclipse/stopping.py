"""Keeps stopped wells from flowing. Flow 2026.04 opens one again unless its rate is 0."""

from collections import defaultdict

from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.keywords import ACTIONS
from seismatch_adapters.eclipse.syntax import Keyword, Record
from seismatch_adapters.eclipse.timeline import Timeline
from seismatch_adapters.eclipse.well import CONTROLS, TARGETS, Command
from seismatch_adapters.eclipse.wells import Wells


def with_zero_rates(deck: Deck) -> Deck:
    """A stopped well gets a rate of 0, and its own control back when it opens. The same deck if none is."""
    if not _has_stop(deck):
        return deck
    timeline = Timeline.of(deck)
    added: dict[int, list[Keyword]] = defaultdict(list)
    stopped: dict[str, tuple[Command, ...]] = {}
    schedule = Wells(deck, timeline)
    # An action that opens a well would find it without its rate.
    acted_on = _wells_in_actions(deck, schedule)
    for step, states in zip(timeline.steps, schedule.states, strict=True):
        for well, state in (pair for pair in states.items() if pair[0] not in acted_on):
            commands: list[Command] = []
            if state.status == "STOP" and state.commands:
                if stopped.get(well) is not state.commands:
                    commands, stopped[well] = [_without_rate(deck, *state.commands[0])], state.commands
            elif (before := stopped.pop(well, None)) and before[0] is state.commands[0]:
                name, control = state.commands[0]
                commands = [(name, control.changed(CONTROLS[name][0], state.status)), *state.commands[1:]]
            for name, row in commands:
                added[step.position].append(
                    Keyword.of(name, row.changed(1, f"'{well}'"), "/", section="SCHEDULE")
                )
    if not added:
        return deck
    return deck.with_keywords(new for n, own in enumerate(deck.keywords) for new in (*added.get(n, ()), own))


def actions_meet_a_stop(deck: Deck) -> bool:
    """Whether the deck stops a well that an action may open, so that it cannot be given a rate of 0."""
    if not deck.has(*ACTIONS) or not _has_stop(deck):
        return False
    schedule = Wells(deck, Timeline.of(deck))
    acted_on = _wells_in_actions(deck, schedule)
    return any(
        states[well].status == "STOP" for states in schedule.states for well in acted_on & states.keys()
    )


def _has_stop(deck: Deck) -> bool:
    return any("STOP" in keyword.text.upper() for keyword in deck.named("WELOPEN", *CONTROLS))


def _wells_in_actions(deck: Deck, schedule: Wells) -> set[str]:
    wells, in_action = set[str](), False
    for keyword in deck.keywords:
        in_action = keyword.name in ACTIONS or (in_action and keyword.name != "ENDACTIO")
        for row in keyword.rows() if in_action and keyword.name in ("WELOPEN", *CONTROLS, *TARGETS) else ():
            if keyword.name != "WELOPEN" or row.word(2) != "SHUT":
                wells.update(schedule.names.wells("*" if row.text(1) == "?" else row.text(1)))
    return wells


def _without_rate(deck: Deck, name: str, row: Record) -> Command:
    if name == "WCONINJE":
        return name, row.changed(3, "STOP", "RATE", "0")
    if name == "WCONINJH":
        return name, row.changed(3, "STOP", "0")
    mode = "ORAT" if "OIL" in deck.phases else "GRAT" if "GAS" in deck.phases else "WRAT"
    return name, row.changed(2, "STOP", mode, "0", "0", "0")
