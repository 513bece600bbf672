"""What study.json says of a study."""

import json
import os
import platform
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from seismatch import __version__
from seismatch.api import Component, format_time
from seismatch.case.fingerprint import Fingerprint, algorithms
from seismatch.case.imports import file_digest
from seismatch.case.loading import Case
from seismatch.case.plugin_files import modules_of
from seismatch.store.files import FORMAT_VERSION
from seismatch.store.folder import Folder
from seismatch.store.study import Study
from seismatch.study.plan import Plan
from seismatch.study.remedies import remedies_for


def manifest_of(plan: Plan, fingerprint: Fingerprint, folder: Folder) -> dict[str, Any]:
    case = plan.case
    used = {".".join(map(str, keys)): choice for keys, choice in case.choices.items()}
    return {
        "seismatch": __version__,
        "name": case.name,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        **whereabouts(case, folder),
        "case": written_case(case),
        "overrides": _assignments(case),
        "plugin_files": [_plugin_file(path, case) for path in case.settings.plugins],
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
        "algorithms": algorithms(case),
        "pinned": case.pinned(),
        "remedies": remedies_for(plan),
        "fingerprint": fingerprint,
    }


def is_this_release(study: Study) -> bool:
    return (study.manifest["seismatch"], study.manifest["format_version"]) == (__version__, FORMAT_VERSION)


def written_case(case: Case) -> dict[str, Any]:
    return _plain(case.document.data)


def whereabouts(case: Case, folder: Folder) -> dict[str, Any]:
    """Also as seen from the study, so that the two can move together."""
    place, file = case.document.folder, case.document.file
    relative = os.path.relpath(place.resolve(), folder.path.resolve())
    return {"case_folder": str(place), "case_from_study": relative, "case_file": file and file.name}


def case_folders(study: Study) -> list[Path]:
    """Where the study's case may lie now, the likelier place first."""
    manifest = study.manifest
    places = (
        [(study.path.resolve() / relative).resolve()] if (relative := manifest["case_from_study"]) else []
    )
    places = list(dict.fromkeys([*places, Path(manifest["case_folder"])]))
    return [place for place in places if (place / (manifest["case_file"] or "")).exists()] or places[-1:]


def as_assignment(key: str, value: Any) -> str:
    """The text for `--set`. JSON is YAML too."""
    plain = _plain(value)
    is_word = isinstance(plain, str) and re.fullmatch(r"(?!(true|false|null)$)[a-z_]+", plain)
    return f"{key}={plain if is_word else json.dumps(plain)}"


def _assignments(case: Case) -> list[str] | None:
    """The `--set` texts with which the command line gives this case. None if it cannot."""
    if case.document.file is None or any(each.origin.source is None for each in case.choices.values()):
        return None
    if any(
        not each.settings and each.built and each.built.model_fields_set for each in case.choices.values()
    ):
        return None
    return [each if isinstance(each, str) else as_assignment(*each) for each in case.document.overrides]


def _plugin_file(path: Path, case: Case) -> dict[str, list[str]]:
    """The place and digest of each module that it imports, by name, and under "" those of the file itself."""
    return {
        name: [case.environment.masked(os.path.relpath(file, path.parent)), file_digest(file)]
        for name, file in {"": path, **modules_of(path)}.items()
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
