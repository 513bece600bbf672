"""What study.json says of a study."""

import platform
from collections.abc import Mapping
from datetime import UTC, date, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from seismatch import __version__
from seismatch.api import Component, format_time
from seismatch.case.fingerprint import Fingerprint
from seismatch.study.plan import Plan


def manifest_of(plan: Plan, fingerprint: Fingerprint) -> dict[str, Any]:
    case = plan.case
    used = {".".join(map(str, keys)): choice for keys, choice in case.choices.items()}
    return {
        "seismatch": __version__,
        "name": case.name,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "case_folder": str(case.document.folder),
        "case": _plain(case.document.data),
        "objects": [key for key, choice in used.items() if choice.origin.source is None],
        "components": {key: f"{choice.name} ({choice.origin.label})" for key, choice in used.items()},
        "versions": {
            "python": platform.python_version(),
            **{name: version(name) for name in ("numpy", "scipy")},
        },
        "seed": case.settings.seed,
        "ensemble_size": case.settings.ensemble_size,
        "planned_steps": case.component("updater").planned_steps(),
        "localized": plan.localization.built.localizes or not case.component("updater").needs_taper,
        "fingerprint": fingerprint,
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Component):
        return {"use": type(value).__name__}
    if isinstance(value, date):
        return format_time(np.datetime64(value))
    if isinstance(value, Path):
        return str(value)
    value = value.item() if isinstance(value, np.generic) else value
    finite = isinstance(value, float) and np.isfinite(value)
    return value if finite or isinstance(value, int | str | None) else str(value)
