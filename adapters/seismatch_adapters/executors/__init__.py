"""Where runs happen: on this machine, or on a Slurm cluster."""

from seismatch.api import Executor, hookimpl
from seismatch_adapters.executors.local import Local
from seismatch_adapters.executors.slurm import Slurm


@hookimpl
def seismatch_executors() -> dict[str, type[Executor]]:
    return {"local": Local, "slurm": Slurm}
