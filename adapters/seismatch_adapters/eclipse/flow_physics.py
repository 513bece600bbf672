"""Decks that a Flow would not run, or would run with other physics than they state."""

from collections.abc import Callable, Iterator

import numpy as np

from seismatch.api import Fault
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.keywords import LOCAL_GRIDS
from seismatch_adapters.eclipse.states import temperature_tables
from seismatch_adapters.eclipse.syntax import Keyword, written

GET_FLOW = (
    "On Debian or Ubuntu, `apt install libopm-simulators-bin` gives the `flow` program; for other systems "
    "see opm-project.org. Put it on PATH, or name it with `program`"
)
WHEEL_SIMULATORS = {
    frozenset({"OIL", "WATER", "GAS"}): "BlackOilSimulator",
    frozenset({"WATER", "GAS"}): "GasWaterSimulator",
}
# The wheel aborts on these, or leaves their physics out without a word.
NOT_IN_WHEEL = {"THERMAL", "TEMP", "BRINE", "PRECSALT", "POLYMER", "POLYMW", "SOLVENT", "FOAM", "MICP"}
NOT_IN_WHEEL |= {"BIOFILM", "DISGASW", "VAPWAT", "DISPERC", "PVTSOL", "CO2SOL", "H2SOL", "MECH"}
NOT_IN_GAS_WATER_WHEEL = {"DIFFUSE"}
ONE_TEMPERATURE_SINCE = 2026
# Flow 2022.10 ignores these, and Flow 2026.04 refuses them.
NOT_IN_FLOW = (*LOCAL_GRIDS, "DUALPORO", "DUALPERM", "API", "COARSEN", "SURFACT", "VE")


def flow_faults(deck: Deck, wheel: bool, year: Callable[[], int]) -> Iterator[Fault]:
    """`year` gives that of the program's release."""
    for keyword in deck.named(*NOT_IN_FLOW)[:1]:
        yield Fault(f"Flow does not simulate {keyword.name}. This deck needs `use: eclipse`", keyword.place)
    source = deck.last("TEMPI", "RTEMPVD", "TEMPVD") if deck.stored_gas and not deck.is_thermal else None
    if source and _one_temperature(deck) is None and (wheel or year() >= ONE_TEMPERATURE_SINCE):
        message = (
            f"this Flow takes one temperature for a {deck.stored_gas} deck, and would ignore {source.name}"
        )
        yield Fault(
            f"{message}. State it with RTEMP, or add THERMAL and use the `flow` program", source.place
        )
    if not wheel:
        return
    if deck.phases not in WHEEL_SIMULATORS:
        phases = "-".join(sorted(deck.phases)).lower()
        yield Fault(
            f"the Flow that pip installs cannot run this {phases} deck. {GET_FLOW}", setting="program"
        )
    for keyword in deck.named(*NOT_IN_WHEEL, *(() if "OIL" in deck.phases else NOT_IN_GAS_WATER_WHEEL))[:1]:
        message = f"the Flow that pip installs cannot simulate {keyword.name}"
        yield Fault(f"{message}, so this deck needs the `flow` program. {GET_FLOW}", keyword.place)


def with_one_temperature(deck: Deck) -> Deck:
    """A storage deck whose table has the same temperature at every depth also states it as Flow reads it."""
    if not deck.stored_gas or deck.is_thermal or (degrees := _one_temperature(deck)) is None:
        return deck
    keywords = [keyword for keyword in deck.keywords if keyword.name not in ("RTEMP", "RTEMPA")]
    end = deck.with_keywords(keywords).end_of("PROPS")
    keywords.insert(end, Keyword.of("RTEMP", f" {written(degrees)} /", section="PROPS"))
    return deck.with_keywords(keywords)


def _one_temperature(deck: Deck) -> float | None:
    degrees = np.unique([value for table in temperature_tables(deck) for value in table[:, 1]])
    return float(degrees[0]) if len(degrees) == 1 and not deck.has("TEMPI") else None
