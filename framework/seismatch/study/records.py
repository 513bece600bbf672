"""Writing a study's folder. `seismatch.Study` reads it, and docs/storage.md describes it."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from seismatch import __version__
from seismatch.api import Array, Component, Ensemble, format_time
from seismatch.case.fingerprint import Fingerprint
from seismatch.store.files import FORMAT_VERSION, read_arrays, write_arrays, write_json
from seismatch.store.folder import Folder
from seismatch.study.data import label_of
from seismatch.study.forward import Forward
from seismatch.study.parameters import ParameterSpace
from seismatch.study.plan import Plan
from seismatch.study.twin import Truth


def write_manifest(folder: Folder, plan: Plan, fingerprint: Fingerprint) -> None:
    case = plan.case
    used = {".".join(map(str, keys)): choice for keys, choice in case.choices.items()}
    manifest = {
        "seismatch": __version__,
        "format_version": FORMAT_VERSION,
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
        "seed": case.layout.seed,
        "ensemble_size": case.layout.ensemble_size,
        "planned_steps": case.component("updater").planned_steps(),
        "fingerprint": fingerprint,
    }
    write_json(folder.manifest, manifest)


def write_data(folder: Folder, forward: Forward, truth: Truth | None) -> None:
    plan, model = forward.plan, forward.plan.model
    arrays: dict[str, Array] = {}
    about: dict[str, Any] = {"series": {}, "surveys": {}, "parameters": {}, "synthetic": plan.pending}
    about["wells"] = {name: [int(i), int(j)] for name, (i, j) in model.wells.items()}
    if grid := model.grid:
        arrays |= {f"grid/{name}": np.asarray(value) for name, value in vars(grid).items()}
    for name, parameter in plan.space.parameters.items():
        target = parameter.target or name
        about["parameters"][name] = {
            "field": parameter.cells is not None,
            "target": target,
            "unit": model.unit(target),
            "constant": parameter.constant,
            "logarithmic": parameter.logarithmic,
        }
        if parameter.cells is not None:
            arrays[f"cells/{name}"] = parameter.cells
        if truth and name in truth.physical:
            arrays[f"truth/{name}"] = np.asarray(truth.physical[name])
    for each in forward.data.series:
        about["series"][each.name] = {
            "keys": each.keys.tolist(),
            "units": {k: model.unit(k) for k in each.rows},
        }
        parts = ("times", "values", "errors", "withheld")
        arrays |= {f"series/{each.name}/{part}": getattr(each, part) for part in parts}
    for surveys in forward.surveys:
        name, data = surveys.source.name, surveys.data
        about["surveys"][name] = {
            "attribute": data.attribute,
            "unit": data.unit,
            "scale": data.scale,
            "labels": [label_of(survey) for survey in data.surveys],
            "withheld": surveys.source.withheld,
            "assimilated": [block.label for block in surveys.blocks],
            "coefficients": [len(reduced.errors) for reduced in surveys.reduced],
        }
        arrays[f"surveys/{name}/points"] = data.points
        arrays[f"surveys/{name}/values"] = np.where(surveys.masks, surveys.observed, np.nan)
        arrays[f"surveys/{name}/errors"] = np.array(surveys.errors)
        arrays[f"surveys/{name}/kept"] = np.reshape(surveys.kept(), (-1, len(surveys.masks[0])))
        discarded, noise = np.full((2, *arrays[f"surveys/{name}/kept"].shape), np.nan, np.float32)
        for row, (block, sigma) in enumerate(zip(surveys.blocks, surveys.noise(), strict=True)):
            kept = arrays[f"surveys/{name}/kept"][row, block.mask]
            discarded[row, block.mask], noise[row, block.mask] = block.of(surveys.observed) - kept, sigma
        arrays |= {f"surveys/{name}/discarded": discarded, f"surveys/{name}/noise": noise}
    write_arrays(folder.data, arrays, about)


def write_iteration(
    folder: Folder,
    iteration: int,
    space: ParameterSpace,
    ensemble: Ensemble,
    predictions: Mapping[str, Array],
    about: Mapping[str, Any],
) -> None:
    groups, count = dict(ensemble.parameters), len(ensemble.members)
    gaussian = space.by_parameter(groups)
    arrays = {"members": np.array(ensemble.members), "misfit": ensemble.misfit, **predictions}
    fields = [parameter for parameter in space.parameters.values() if parameter.cells is not None]
    for number, field in enumerate(fields):
        values = groups.pop(field.name, np.broadcast_to(np.float32(0), (count, field.size)))
        write_arrays(folder.field(iteration, number, "gaussian"), {"values": values})
        physical = np.empty(values.shape, np.float32)
        for row in range(count):
            physical[row] = field.physical(values[row])
        write_arrays(folder.field(iteration, number, "physical"), {"values": physical})
    if scalars := [parameter for parameter in space.parameters.values() if parameter.cells is None]:
        columns = [each.physical(gaussian.get(each.name, np.zeros((count, 1)))) for each in scalars]
        arrays["scalars"] = np.hstack(columns)
    arrays |= {f"group/{name}": values for name, values in groups.items()}
    write_arrays(
        folder.ensemble(iteration),
        arrays,
        {**about, "groups": list(ensemble.parameters), "arrays": list(arrays)},
    )


def read_iteration(folder: Folder, iteration: int, space: ParameterSpace) -> Ensemble:
    names = read_arrays(folder.ensemble(iteration), ())[1]["groups"]
    arrays, _ = read_arrays(folder.ensemble(iteration), ["members", "misfit", *(f"group/{n}" for n in names)])
    fields = [name for name, parameter in space.parameters.items() if parameter.cells is not None]
    groups = {
        name: read_arrays(folder.field(iteration, fields.index(name), "gaussian"))[0]["values"]
        if name in fields
        else arrays[f"group/{name}"]
        for name in names
    }
    return Ensemble(tuple(arrays["members"].tolist()), groups, arrays["misfit"])


def write_summary(
    folder: Folder,
    records: Sequence[Mapping[str, Any]],
    status: str,
    reason: str = "",
    failures: Sequence[Any] = (),
) -> None:
    """`records` holds each iteration's `about`, and `failures` those since the last."""
    summary = {
        "status": status,
        "reason": reason,
        "simulations": folder.count("simulations", "failures"),
        "reused": folder.count("reused"),
        "iterations": [record["summary"] for record in records],
        "failed": [*_failures(records), *({**failure, "dropped": False} for failure in failures)],
        "set_aside": records[0]["set_aside"] if records else [],
        "flagged": records[0]["flagged"] if records else [],
    }
    if records and records[0]["truth"] is not None:
        prior, last = records[0]["truth"], records[-1]["truth"]
        summary["truth"] = {name: {"prior_rmse": prior[name]["rmse"], **last[name]} for name in last}
    write_json(folder.summary, summary)


def _failures(records: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    for record in records:
        for failure in record["failures"]:
            member = failure["member"]
            yield {**failure, "dropped": member != "mean" and str(member) not in record["simulations"]}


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
