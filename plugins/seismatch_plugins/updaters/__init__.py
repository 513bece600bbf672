"""Iterative ensemble smoothers."""

from collections.abc import Mapping

from seismatch.api import Updater, hookimpl
from seismatch_plugins.updaters.es_mda import EsMda
from seismatch_plugins.updaters.iterated_regression import IteratedRegression
from seismatch_plugins.updaters.rlm_mac import RlmMac


@hookimpl
def seismatch_updaters() -> Mapping[str, type[Updater]]:
    return {"iterated_regression": IteratedRegression, "rlm_mac": RlmMac, "es_mda": EsMda}
