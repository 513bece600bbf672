"""Cell states from the Eclipse restart files that a run leaves."""

from pathlib import Path

from seismatch.api import Array, Grid, InputError, SimulationError
from seismatch_adapters.command.programs import deck_file
from seismatch_adapters.command.summary import output_base
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.output import Output


def restart_states(base: Path, times: Array, grid: Grid) -> tuple[dict[str, Array], Array]:
    """The deck beside the files tells their units, phases and fluids."""
    if not (file := deck_file(base)).is_file():
        raise SimulationError(
            f"restart files are read with their deck, and there is no {file.name}", retry=False
        )
    try:
        deck = Deck.read(file)
        if deck.shape != grid.shape:
            raise InputError(f"it has {deck.shape} cells, and `grid` has {grid.shape}", file.name)
        return Output(output_base(base), deck).states(times, grid.active.ravel())
    except InputError as error:
        raise SimulationError(str(error), retry=False) from error
