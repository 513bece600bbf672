"""Readers of observed data."""

from seismatch.api import ObservationReader, hookimpl
from seismatch_adapters.observations.ert import Ert
from seismatch_adapters.observations.rft_table import RftTable
from seismatch_adapters.observations.scheduled import History, Planned
from seismatch_adapters.observations.seismic import Seismic
from seismatch_adapters.observations.table import TableReader


@hookimpl
def seismatch_observation_readers() -> dict[str, type[ObservationReader]]:
    return {
        "table": TableReader,
        "rft": RftTable,
        "ert": Ert,
        "history": History,
        "planned": Planned,
        "seismic": Seismic,
    }
