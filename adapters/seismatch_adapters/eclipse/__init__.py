"""Simulators of Eclipse decks."""

from seismatch.api import Simulator, hookimpl
from seismatch_adapters.eclipse.programs import Eclipse, Flow


@hookimpl
def seismatch_simulators() -> dict[str, type[Simulator]]:
    return {"flow": Flow, "eclipse": Eclipse}
