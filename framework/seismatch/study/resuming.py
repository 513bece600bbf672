"""What a case may do with the study that is already in its folder."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

from seismatch import __version__
from seismatch.api import Component, InputError
from seismatch.case.fingerprint import (
    METHOD_KINDS,
    Change,
    Fingerprint,
    algorithms,
    differences,
    lets_it_go_on,
)
from seismatch.store.files import FORMAT_VERSION, DamagedFileError
from seismatch.store.folder import Folder
from seismatch.store.study import Study
from seismatch.study.manifest import is_this_release, written_case
from seismatch.study.plan import Plan

SHOWN_CHANGES = 10
SEISMIC_KINDS = ("rock_physics", "residual", "reduction")
OPERATIONAL_KEYS = ("executor", "minimum_share", "variants")


class Standing(Enum):
    NEW = "The folder holds no results."
    OPEN = "The study is unfinished, or the case lets it go on."
    FINISHED = "There is nothing to do, unless files are damaged."
    CLOSED = "Other algorithms finished it. It can be read, and never changes."


def standing_of(folder: Folder, plan: Plan, current: Fingerprint) -> Standing:
    """Raises InputError if the results in the folder are not those of this case."""
    if not folder.has_manifest or not (folder.has_runs or folder.iterations()):
        return Standing.NEW
    study = Study(folder.path)
    manifest, idle = study.manifest, () if plan.data.seismic else SEISMIC_KINDS
    changed = [each for each in differences(manifest["fingerprint"], current) if each.kind not in idle]
    blocking = [each for each in changed if not lets_it_go_on(each, plan.case)]
    now = algorithms(plan.case)
    revised = [
        kind for kind, code in manifest["algorithms"].items() if kind not in idle and now.get(kind) != code
    ]
    same_release = is_this_release(study)
    if same_release and blocking:
        raise changed_case(folder, list(map(str, blocking)))
    finished = _is_finished(study)
    if same_release and not revised:
        return Standing.FINISHED if finished and not changed else Standing.OPEN
    if finished and _as_written(study, plan) and not any(_is_the_users(each, plan) for each in changed):
        return Standing.CLOSED
    raise other_algorithms(study, f"the code of its {revised[0]} has changed since" if same_release else "")


def changed_case(folder: Folder, changes: list[str], reusable: bool = True) -> InputError:
    more = [f"and {len(changes) - SHOWN_CHANGES} more"] * (len(changes) > SHOWN_CHANGES)
    advice = "Undo that, or start a new study with another --out" + f" and `--reuse {folder.path}`" * reusable
    lines = ["the case has changed since this study started:", *changes[:SHOWN_CHANGES], *more]
    return InputError("\n  ".join(lines) + f"\n{advice}", str(folder.path))


def other_algorithms(study: Study, detail: str = "") -> InputError:
    made = f"seismatch {study.manifest['seismatch']} (format {study.manifest['format_version']})"
    detail = detail or f"this is {__version__} (format {FORMAT_VERSION})"
    return InputError(
        f"the study was started by {made}, and {detail}. Two versions of the algorithms must not mix in one "
        f"study. Start a new one with another --out and `--reuse {study.path}`, which takes over every run "
        "that it needs again, or go on with the seismatch that started it",
        str(study.path),
    )


def _is_finished(study: Study) -> bool:
    try:
        return study.summary["status"] == "finished"
    except DamagedFileError:
        return False


def _as_written(study: Study, plan: Plan) -> bool:
    stored, now = study.manifest["case"], written_case(plan.case)
    return all(stored.get(key) == now.get(key) for key in {*stored, *now} if key not in OPERATIONAL_KEYS)


def _is_the_users(change: Change, plan: Plan) -> bool:
    """For a case that reads as before. Another release may record other settings, and has other defaults.

    An object reads the same whatever its settings, so any change in one counts.
    """
    written: Any = plan.case.document.data
    for key in change.key.split("."):
        written = written.get(key) if isinstance(written, Mapping) else written
    recorded_by_both = None not in (change.before, change.now)
    is_stated = recorded_by_both and (change.is_content or change.kind not in METHOD_KINDS)
    return is_stated or isinstance(written, Component)
