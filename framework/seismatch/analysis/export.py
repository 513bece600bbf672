"""An ensemble as files for other programs."""

import tempfile
from functools import cache, reduce
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from seismatch.analysis.reopening import Reopening, reopen
from seismatch.api import Array, InputError, Run
from seismatch.case.registry import Registry
from seismatch.data.gauges import asked
from seismatch.store.files import replacing
from seismatch.store.replaceable import check_replaceable, is_marked_as_own, mark_as_own
from seismatch.store.study import Study
from seismatch.store.tables import csv_text, write_csv
from seismatch.study.plan import read_plan
from seismatch.study.simulators import member_inputs


def export_scalars(study: Study, path: str | Path, iteration: int = -1, member: int | None = None) -> Path:
    """A row per member. It replaces an earlier export that nobody has edited, and no other file."""
    path, table = Path(path), _scalar_table(study, iteration, member)
    if not (path.is_file() and (is_marked_as_own(path) or _is_export(study, path))):
        check_replaceable(path)
    mark_as_own(write_csv(path, table))
    return path


def _scalar_table(study: Study, iteration: int, member: int | None) -> list[list[Any]]:
    scalars, members = study.scalars(iteration) | study.texts(iteration), study.members(iteration)
    rows = [
        [members[row], *(v[row].item() for v in scalars.values())] for row in _rows(study, iteration, member)
    ]
    return [["member", *scalars], *rows]


def _is_export(study: Study, path: Path) -> bool:
    """Whether the file is, byte for byte, a table that this study gives."""
    for iteration in range(study.iterations):
        header, *rows = csv_text(_scalar_table(study, iteration, None)).encode().splitlines(keepends=True)
        tables = [header + b"".join(rows), *(header + row for row in rows)]
        if path.stat().st_size <= len(tables[0]) and path.read_bytes() in tables:
            return True
    return False


def export_fields(
    study: Study,
    folder: str | Path,
    file_format: str | None = None,
    iteration: int = -1,
    member: int | None = None,
    case: str | Path | None = None,
    **components: Any,
) -> list[Path]:
    """Writes KEYWORD-MEMBER.FORMAT. Cells that no parameter covers take the model's own values."""
    registry = Registry()
    file_format = file_format or registry.default("field_format") or ""
    writers, suffix = registry.field_writers(), file_format.lower()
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
    model = cache(lambda: reopen(study, Reopening(case, (), components)).simulator.describe())
    for target in targets:
        values = _covered(study, target, iteration)
        if np.isnan(values).any():
            values = np.where(np.isnan(values), model().value(target), values)
        for row in rows:
            with replacing(paths[target, row], durable=False) as partial:
                writer(partial, study.grid, {target: values[row]})
    return list(paths.values())


def export_deck(
    study: Study,
    folder: str | Path,
    iteration: int = -1,
    member: int | None = None,
    case: str | Path | None = None,
    **components: Any,
) -> Path:
    """`components` are the objects that the study was given in Python, if any."""
    if member is None:
        raise InputError("--deck needs --member")
    if (folder := Path(folder)).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError("choose a new or empty folder", str(folder))
    _rows(study, iteration, member)
    plan = read_plan(reopen(study, Reopening(case, (), components)))
    iteration %= study.iterations
    inputs, request = member_inputs(study, iteration, plan.space)(member), asked(plan.data.request)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as shared:
        plan.case.simulator.prepare(Path(shared), inputs, request)
        plan.case.simulator.write_inputs(
            Run(member, iteration, inputs, request, folder.absolute(), Path(shared))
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
