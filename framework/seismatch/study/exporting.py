"""An ensemble as files for other programs."""

import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from seismatch.api import Array, InputError, Run
from seismatch.case.registry import Registry
from seismatch.store.files import replacing
from seismatch.store.study import Study
from seismatch.store.tables import write_csv
from seismatch.study.plan import make_plan
from seismatch.study.records import read_iteration
from seismatch.study.reopening import reopen, stored_document


def export_scalars(study: Study, path: Path, iteration: int = -1, member: int | None = None) -> Path:
    scalars, members = study.scalars(iteration), study.members(iteration)
    rows = [
        [members[row], *(float(v[row]) for v in scalars.values())] for row in _rows(study, iteration, member)
    ]
    return write_csv(path, [["member", *scalars], *rows])


def export_fields(
    study: Study, folder: Path, file_format: str = "grdecl", iteration: int = -1, member: int | None = None
) -> list[Path]:
    """Writes KEYWORD-MEMBER.FORMAT. Cells that no parameter covers take the model's own values."""
    writers = Registry().field_writers()
    if (writer := writers.get(file_format.lower())) is None:
        raise InputError(f"unknown format {file_format!r}; there are: {', '.join(sorted(writers))}")
    if not study.fields or study.grid is None:
        raise InputError("the study has no fields", str(study.path))
    members, written = study.members(iteration), []
    for target in dict.fromkeys(study.parameters[name]["target"] for name in study.fields):
        values = _whole_field(study, target, iteration)
        for row in _rows(study, iteration, member):
            written.append(folder / f"{quote(target, safe='')}-{members[row]}.{file_format.lower()}")
            with replacing(written[-1], durable=False) as partial:
                writer(partial, study.grid, {target: values[row]})
    return written


def export_deck(
    study: Study, folder: Path, iteration: int = -1, member: int | None = None, **components: Any
) -> Path:
    if member is None:
        raise InputError("--deck needs --member")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError("choose a new or empty folder", str(folder))
    [row] = _rows(study, iteration, member)
    plan = make_plan(reopen(study, stored_document(study, components)))
    iteration %= study.iterations
    groups = read_iteration(study.folder, iteration, plan.space).parameters
    inputs = plan.space.inputs(plan.space.physical({name: group[row] for name, group in groups.items()}))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as shared:
        plan.case.simulator.prepare(Path(shared), inputs, plan.data.request)
        plan.case.simulator.write_inputs(
            Run(member, iteration, inputs, plan.data.request, folder.absolute(), Path(shared))
        )
    return folder


def _rows(study: Study, iteration: int, member: int | None) -> list[int]:
    members = study.members(iteration)
    if member is not None and member not in members:
        raise InputError(f"member {member} is not in this ensemble", str(study.path))
    return [row for row, each in enumerate(members) if member in (None, each)]


def _whole_field(study: Study, target: str, iteration: int) -> Array:
    parts = (
        study.field(name, iteration) for name in study.fields if study.parameters[name]["target"] == target
    )
    whole = next(parts)
    for values in parts:
        whole = np.fmax(whole, values)
    if np.isnan(whole).any():
        own = reopen(study, stored_document(study, {})).simulator.describe().value(target)
        whole = np.where(np.isnan(whole), own, whole)
    return whole
