"""An ensemble as files for other programs."""

import tempfile
from functools import cache, reduce
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from seismatch.analysis.reopening import member_inputs, reopen, stored_document
from seismatch.api import Array, InputError, Run
from seismatch.case.registry import Registry
from seismatch.store.files import replacing
from seismatch.store.replaceable import check_replaceable
from seismatch.store.study import Study
from seismatch.store.tables import write_csv
from seismatch.study.plan import make_plan


def export_scalars(study: Study, path: str | Path, iteration: int = -1, member: int | None = None) -> Path:
    """A row per member. It replaces an earlier export, and no other file."""
    scalars, members = study.scalars(iteration), study.members(iteration)
    rows = [
        [members[row], *(float(v[row]) for v in scalars.values())] for row in _rows(study, iteration, member)
    ]
    check_replaceable(Path(path), b"member," if scalars else b"member\n")
    return write_csv(Path(path), [["member", *scalars], *rows])


def export_fields(
    study: Study,
    folder: str | Path,
    file_format: str = "grdecl",
    iteration: int = -1,
    member: int | None = None,
    **components: Any,
) -> list[Path]:
    """Writes KEYWORD-MEMBER.FORMAT. Cells that no parameter covers take the model's own values."""
    writers, suffix = Registry().field_writers(), file_format.lower()
    if (writer := writers.get(suffix)) is None:
        raise InputError(f"unknown format {file_format!r}; there are: {', '.join(sorted(writers))}")
    if not study.fields or study.grid is None:
        raise InputError("the study has no fields", str(study.path))
    members, rows = study.members(iteration), _rows(study, iteration, member)
    targets = dict.fromkeys(study.parameters[name]["target"] for name in _simulated(study))
    paths = {
        (target, row): Path(folder) / f"{quote(target, safe='')}-{members[row]}.{suffix}"
        for target in targets
        for row in rows
    }
    # A prior ensemble's files have just such names.
    for path in paths.values():
        check_replaceable(path)
    model = cache(lambda: reopen(study, stored_document(study, components)).simulator.describe())
    for target in targets:
        values = _covered(study, target, iteration)
        if np.isnan(values).any():
            values = np.where(np.isnan(values), model().value(target), values)
        for row in rows:
            with replacing(paths[target, row], durable=False) as partial:
                writer(partial, study.grid, {target: values[row]})
    return list(paths.values())


def export_deck(
    study: Study, folder: str | Path, iteration: int = -1, member: int | None = None, **components: Any
) -> Path:
    """`components` are the objects that the study was given in Python, if any."""
    if member is None:
        raise InputError("--deck needs --member")
    if (folder := Path(folder)).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError("choose a new or empty folder", str(folder))
    _rows(study, iteration, member)
    plan = make_plan(reopen(study, stored_document(study, components)))
    iteration %= study.iterations
    inputs = member_inputs(study, iteration, plan)(member)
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


def _simulated(study: Study) -> list[str]:
    return [name for name in study.fields if study.parameters[name]["simulated"]]


def _covered(study: Study, target: str, iteration: int) -> Array:
    names = [name for name in _simulated(study) if study.parameters[name]["target"] == target]
    return reduce(np.fmax, (study.field(name, iteration) for name in names))
