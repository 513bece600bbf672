"""A deck that starts in a state which a run has reached, so that Flow works out the fluids' densities there.

Flow 2022.10 writes densities only in its own restart format, and breaks that file once it has shut a well.
This deck has no wells.
"""

from collections.abc import Mapping

import numpy as np

from seismatch.api import Array
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.fields import listing
from seismatch_adapters.eclipse.reporting import OUTPUT_SWITCHES
from seismatch_adapters.eclipse.syntax import Keyword

STATE_ARRAYS = ("PRESSURE", "SWAT", "SGAS", "RS", "RV", "RSW", "RVW", "SALT", "SALTP")
# Without these, Flow would saturate a fluid wherever there is some of the other.
FROZEN_BY = {"DISGAS": "DRSDT", "VAPOIL": "DRVDT"}


def starting_in(deck: Deck, state: Mapping[str, Array], active: Array) -> Deck:
    """`state` holds restart arrays, which have a value for each cell of the box that is `active`."""
    arrays = {name: state[name] for name in STATE_ARRAYS if name in state}
    arrays |= {"TEMPI": state["TEMP"]} if deck.is_thermal and "TEMP" in state else {}
    source = (np.cumsum(active) - 1).clip(0)
    static = deck.keywords[: deck.end_of("SOLUTION")]
    kept = [k for k in static if k.name != "EQUIL" and (k.section == "GRID" or k.name not in OUTPUT_SWITCHES)]
    solution = [
        Keyword.of("ENDBOX", section="SOLUTION"),
        *(listing(name, values[source].astype(float), "SOLUTION") for name, values in arrays.items()),
        Keyword.of("RPTSOL", " 'RESTART=2' /", section="SOLUTION"),
        Keyword.of("RPTRST", " 'BASIC=2' 'DEN' /", section="SOLUTION"),
    ]
    schedule = [
        Keyword.of("SCHEDULE", section="SCHEDULE"),
        *(
            Keyword.of(name, " 0 /", section="SCHEDULE")
            for on, name in FROZEN_BY.items()
            if on in deck.switches
        ),
        Keyword.of("RPTRST", " 'BASIC=0' /", section="SCHEDULE"),
        Keyword.of("TSTEP", " 1E-7 /", section="SCHEDULE"),
    ]
    return deck.with_keywords([*kept, *solution, *schedule])
