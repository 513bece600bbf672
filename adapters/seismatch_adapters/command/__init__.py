"""Any program as a simulator."""

from seismatch.api import Simulator, hookimpl
from seismatch_adapters.command.simulator import Command


@hookimpl
def seismatch_simulators() -> dict[str, type[Simulator]]:
    return {"command": Command}
