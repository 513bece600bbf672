"""Simulators of Eclipse decks."""

from pathlib import Path

from seismatch.api import Simulator, hookimpl
from seismatch_adapters.eclipse.programs import Eclipse, Flow
from seismatch_adapters.eclipse.starter import starter_case


@hookimpl
def seismatch_simulators() -> dict[str, type[Simulator]]:
    return {"flow": Flow, "eclipse": Eclipse}


@hookimpl(trylast=True)
def seismatch_starter_case(deck: Path, folder: Path) -> dict[str, str] | None:
    return starter_case(deck, folder) if deck.suffix.upper() == ".DATA" else None
