"""Ensemble history matching against wells and 4D seismic, with an imperfect forward model.

Run and read studies from here. Plugins import from `seismatch.api`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Study",
    "StudyError",
    "calibrate",
    "check",
    "compare",
    "export_resinsight",
    "forecast",
    "run",
    "verdict",
    "write_report",
]

if TYPE_CHECKING:
    from seismatch.analysis.findings import verdict
    from seismatch.analysis.viewing import export_resinsight
    from seismatch.api import InputError, StudyError
    from seismatch.calibration.calibrating import calibrate
    from seismatch.report.study_page import write_report
    from seismatch.store.study import Study
    from seismatch.study.checking import check
    from seismatch.workflows import compare, forecast, run

# Imported on first use, so that `--help` and workers start quickly.
_HOMES = {
    "InputError": "api",
    "StudyError": "api",
    "Study": "store.study",
    "calibrate": "calibration.calibrating",
    "check": "study.checking",
    "compare": "workflows",
    "export_resinsight": "analysis.viewing",
    "forecast": "workflows",
    "run": "workflows",
    "verdict": "analysis.findings",
    "write_report": "report.study_page",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seismatch' has no attribute {name!r}")
    return getattr(import_module(f"seismatch.{_HOMES[name]}"), name)
