"""The case behind a stored study, for work that needs its simulator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seismatch.api import InputError
from seismatch.case.document import Document, copied
from seismatch.case.fingerprint import MODULE, PLUGIN, Change, differences, digest, fingerprint
from seismatch.case.imports import file_digest
from seismatch.case.loading import Case, load_case, read_document
from seismatch.case.plugin_files import modules_of
from seismatch.store.study import Study
from seismatch.study.first_runs import stored_fields
from seismatch.study.manifest import case_folders, is_this_release

MODEL_KINDS = ("simulator", "parameters")
# They reach no run, and their settings may be those of another release.
UNNEEDED_KEYS = ("updater", "localization", "residual", "reduction", "variants", "variant")


@dataclass(frozen=True)
class Reopening:
    """What a caller adds to the stored case."""

    case: str | Path | None = None
    """The case's folder, if it has moved away from the study."""
    plugins: Sequence[object] = ()
    components: Mapping[str, Any] = field(default_factory=dict)
    """The objects that the study was given in Python."""
    overrides: Sequence[Any] = ()


def reopen(study: Study, given: Reopening) -> Case:
    """Refuses if the simulator or the prior is no longer the one that the ensemble was matched with."""
    errors = []
    named = given.case and Path(given.case).absolute()
    # A copy of the case that came along with the study is the one that the user means, also if it is edited.
    places = case_folders(study)[: 1 if study.manifest["case_file"] else None]
    for folder in [named.parent if named.is_file() else named] if named else places:
        try:
            return _reopened(study, folder, given)
        except InputError as error:
            errors.append(error)
    if objects := study.manifest["objects"]:
        hint = f"the study was given {', '.join(objects)} in Python; call this from Python with the same"
    else:
        hint = "if the case as it ran lies elsewhere, name its folder with --case"
    raise InputError(f"{errors[0]}\n{hint}") from errors[0]


def _reopened(study: Study, folder: Path, given: Reopening) -> Case:
    data = {key: value for key, value in copied(study.manifest["case"]).items() if key not in UNNEEDED_KEYS}
    document = read_document(
        Document(folder, str(study.folder.manifest), data), given.overrides, **given.components
    )
    unverified = _leave_out_unverified(study, document)
    try:
        case = load_case(document, given.plugins)
    except InputError as error:
        if unverified:
            problem = (
                f"{unverified[0]} is missing, or is not the code that the study ran, so it is not imported"
            )
            raise _changed(study, [problem]) from error
        raise
    case.pin(study.manifest["pinned"])
    found = differences(study.manifest["fingerprint"], fingerprint(case))
    if relevant := [str(each) for each in found if each.kind in MODEL_KINDS and _counts(each, study)]:
        raise _changed(study, relevant)
    case.made = stored_fields(study.folder)
    return case


def _changed(study: Study, changes: list[str]) -> InputError:
    return InputError("\n  ".join(["the case has changed since the study ran:", *changes]), str(study.path))


def _counts(change: Change, study: Study) -> bool:
    """Another release may record other settings of the same case. A repeated run then has the last word."""
    if is_this_release(study) or None not in (change.before, change.now):
        return True
    return change.is_content and MODULE not in change.key


def _leave_out_unverified(study: Study, document: Document) -> list[Path]:
    """Takes the plugin files out of the case that differ from the study's, before any is imported."""
    written = document.data.get("plugins") or []
    paths = [
        document.folder / Path(each).expanduser() for each in document.expanded(written, ("plugins",), {})
    ]
    verified = [path.is_file() and _is_recorded(study, path) for path in paths]
    document.data["plugins"] = [each for each, known in zip(written, verified, strict=True) if known]
    return [path for path, known in zip(paths, verified, strict=True) if not known]


def _is_recorded(study: Study, path: Path) -> bool:
    if (recorded := study.manifest["plugin_files"]) is None:
        # Format 1 has the digest of each file that gave a component.
        known = [value for key, value in study.manifest["fingerprint"].items() if key.endswith(PLUGIN)]
        return digest(path.read_bytes().hex()) in known
    found = {name: file_digest(file) for name, file in {"": path, **modules_of(path)}.items()}
    for entry in recorded:
        # A plugin may put folders on the search path, whose modules cannot be found before it has run.
        elsewhere = {name: path.parent / place for name, (place, _) in entry.items() if name not in found}
        now = found | {name: file_digest(file) for name, file in elsewhere.items() if file.is_file()}
        if all(name in entry and entry[name][1] == code for name, code in now.items()):
            return True
    return False
