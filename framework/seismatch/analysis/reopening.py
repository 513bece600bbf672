"""The case behind a stored study, for work that needs its simulator."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from seismatch.api import InputError, Inputs, Member
from seismatch.case.document import Document, copied
from seismatch.case.fingerprint import changes, fingerprint
from seismatch.case.loading import Case, load_case, read_document
from seismatch.store.study import Study
from seismatch.study.plan import Plan
from seismatch.study.remapping import remapped_fields


def stored_document(study: Study, components: dict[str, Any]) -> Document:
    manifest = study.manifest
    data = {key: value for key, value in copied(manifest["case"]).items() if not key.startswith("variant")}
    document = Document(Path(manifest["case_folder"]), str(study.folder.manifest), data)
    return read_document(document, (), **components)


def reopen(study: Study, document: Document, plugins: Sequence[object] = ()) -> Case:
    """Refuses if the simulator or the prior is no longer the one that the ensemble was matched with."""
    try:
        case = load_case(document, plugins)
    except InputError as error:
        if objects := study.manifest["objects"]:
            hint = f"the study was given {', '.join(objects)} in Python; call this from Python with the same"
            raise InputError(f"{error}\n{hint}") from error
        raise
    found = changes(study.manifest["fingerprint"], fingerprint(case), case)
    if relevant := [change for change in found if change.startswith(("simulator", "parameters"))]:
        raise InputError(
            "\n  ".join(["the case has changed since the study ran:", *relevant]), str(study.path)
        )
    return case


def member_inputs(study: Study, iteration: int, plan: Plan) -> Callable[[Member], Inputs]:
    """Exactly what the simulator was given for each member of that ensemble."""
    ensemble = study.accepted(iteration)
    stored = {name: study.field(name, iteration) for name in remapped_fields(study, iteration, plan.space)}
    # Stands in for Gaussian fields that the study lacks. What they set is among the stored fields.
    unknown = plan.space.filled(0.0)

    def inputs(member: Member) -> Inputs:
        row = ensemble.members.index(member)
        physical = plan.space.physical(unknown | {n: g[row] for n, g in ensemble.parameters.items()})
        for name, values in stored.items():
            physical[name] = values[row, plan.space.parameters[name].cells].astype(float)
        return plan.space.inputs(physical)

    return inputs
