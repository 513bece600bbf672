"""The one writer of a study's folder. `seismatch.Study` reads it, and docs/storage.md describes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seismatch.api import Array, Arrays, DerivedParameter, Ensemble, Model, Parameter, State, format_time
from seismatch.data.sets import SeriesSet, label_of, times_of
from seismatch.data.surveys import ReducedSurveys
from seismatch.store.datasets import Trials
from seismatch.store.files import FORMAT_VERSION, write_arrays, write_json
from seismatch.store.folder import Folder
from seismatch.store.geometry import ModelFrame


@dataclass(frozen=True)
class StudyWriter:
    folder: Folder

    def manifest(self, content: Mapping[str, Any]) -> None:
        for path in (self.folder.manifest, self.folder.manifest_copy):
            write_json(path, {**content, "format_version": FORMAT_VERSION})

    def drop_iterations(self, first: int) -> None:
        """From the last down to `first`. Their runs stay."""
        for iteration in reversed(range(first, self.folder.iterations())):
            self.folder.ensemble(iteration).unlink(missing_ok=True)

    def residual(self, fixed: Mapping[str, Arrays]) -> None:
        """`fixed` holds the residual's arrays by attribute."""
        arrays = {f"{owner}/{name}": array for owner, own in fixed.items() for name, array in own.items()}
        write_arrays(self.folder.residual, arrays, {owner: list(own) for owner, own in fixed.items()})

    def data(
        self,
        model: Model,
        parameters: Mapping[str, Parameter],
        truth: Mapping[str, float | Array],
        series: Sequence[SeriesSet],
        set_aside: Arrays,
        seismic: Sequence[ReducedSurveys],
        synthetic: Sequence[str],
    ) -> None:
        arrays: dict[str, Array] = {f"truth/{name}": np.asarray(value) for name, value in truth.items()}
        about: dict[str, Any] = {"series": {}, "surveys": {}, "parameters": {}, "synthetic": synthetic}
        about["wells"] = {name: [int(i), int(j)] for name, (i, j) in model.wells.items()}
        if grid := model.grid:
            parts = ("active", "centres", "thickness", "metres_per_unit")
            arrays |= {f"grid/{part}": np.asarray(getattr(grid, part)) for part in parts}
        for name, parameter in parameters.items():
            target = parameter.target or name
            about["parameters"][name] = {
                "field": parameter.cells is not None,
                "target": target,
                "unit": model.unit(target),
                "constant": parameter.constant,
                "logarithmic": parameter.logarithmic,
                "derived": isinstance(parameter, DerivedParameter),
                "simulated": parameter.simulated,
                "facies": {str(number): facies for number, facies in parameter.facies_names.items()},
            }
            if parameter.held or parameter.texts:
                about["parameters"][name] |= {"held": parameter.held, "texts": list(parameter.texts)}
            if len(parameter.pinned):
                about["parameters"][name]["pinned"] = np.asarray(parameter.cells)[
                    list(parameter.pinned)
                ].tolist()
            if parameter.cells is not None:
                arrays[f"cells/{name}"] = parameter.cells
        for each in series:
            units = {key: model.unit(key) for key in each.rows}
            about["series"][each.name] = {"keys": each.keys.tolist(), "units": units}
            parts = ("times", "values", "errors", "withheld")
            arrays |= {f"series/{each.name}/{part}": getattr(each, part) for part in parts}
            arrays[f"series/{each.name}/set_aside"] = set_aside[each.name]
        for surveys in seismic:
            about["surveys"][surveys.name], own = _survey_entries(surveys)
            arrays |= {f"surveys/{surveys.name}/{part}": values for part, values in own.items()}
        ModelFrame.of(model).write(self.folder)
        write_arrays(self.folder.data, arrays, about)

    def iteration(
        self,
        iteration: int,
        ensemble: Ensemble,
        parameters: Mapping[str, Parameter],
        physical: Callable[[Sequence[str], int], Array],
        predictions: Arrays,
        state: State,
        trials: Trials | None,
        about: Mapping[str, Any],
    ) -> None:
        """`physical` gives the physical values of some parameters, joined, for one row of the ensemble."""
        groups, count = dict(ensemble.parameters), len(ensemble.members)
        arrays = {"members": np.array(ensemble.members), "misfit": ensemble.misfit, **predictions}
        fields = [parameter for parameter in parameters.values() if parameter.cells is not None]
        for number, field in enumerate(fields):
            gaussian = groups.pop(field.name, np.broadcast_to(np.float32(0), (count, field.size)))
            write_arrays(self.folder.field(iteration, number, "gaussian"), {"values": gaussian})
            values = np.empty(gaussian.shape, np.float32)
            for row in range(count):
                values[row] = physical([field.name], row)
            write_arrays(self.folder.field(iteration, number, "physical"), {"values": values})
        if scalars := [name for name, parameter in parameters.items() if parameter.cells is None]:
            arrays["scalars"] = np.array([physical(scalars, row) for row in range(count)])
        arrays |= {f"group/{name}": values for name, values in groups.items()}
        arrays |= {f"state/{name}": values for name, values in state.items()}
        if trials:
            arrays |= {"trials/values": trials.values, "trials/failed": trials.failed}
            about = {**about, "trials": {"names": trials.names, "cell_chances": trials.cell_chances}}
        listed = {"groups": list(ensemble.parameters), "arrays": list(arrays)}
        write_arrays(self.folder.ensemble(iteration), arrays, {**about, **listed})

    def summary(
        self,
        records: Sequence[Mapping[str, Any]],
        status: str,
        reason: str = "",
        failures: Sequence[Any] = (),
        continuation: Mapping[str, Any] | None = None,
    ) -> None:
        """`records` holds each iteration's `about`, and `failures` those since the last."""
        summary = {
            "status": status,
            "reason": reason,
            "simulations": self.folder.count("simulations", "failures"),
            "reused": self.folder.count("reused"),
            "iterations": [record["summary"] for record in records],
            "failed": [*_failures(records), *({**failure, "dropped": False} for failure in failures)],
            "set_aside": records[0]["set_aside"] if records else [],
            "flagged": records[0]["flagged"] if records else [],
        }
        if continuation:
            summary["continuation"] = continuation
        if records and records[0]["truth"] is not None:
            prior, last = records[0]["truth"], records[-1]["truth"]
            summary["truth"] = {name: {"prior_rmse": prior[name]["rmse"], **last[name]} for name in last}
        write_json(self.folder.summary, summary)


def _survey_entries(surveys: ReducedSurveys) -> tuple[dict[str, Any], dict[str, Array]]:
    data = surveys.source.data
    about = {
        "attribute": data.attribute,
        "unit": data.unit,
        "scale": data.scale,
        "labels": [label_of(survey) for survey in data.surveys],
        "dates": [list(map(format_time, times_of(survey))) for survey in data.surveys],
        "is_difference": [survey.base is not None for survey in data.surveys],
        "withheld": surveys.source.withheld,
        "assimilated": [each.block.label for each in surveys.blocks],
        "coefficients": [len(each.reduced.errors) for each in surveys.blocks],
    }
    grid, sampling = surveys.source.grid, data.sampling
    about["cell_attributes"] = None if surveys.source.is_direct else sorted(surveys.source.attributes)
    about["metres_per_map_unit"] = grid.metres_per_map_unit or grid.metres_per_unit
    about["axis_unit"] = sampling.axis_unit if sampling else ""
    about["description"] = sampling.description if sampling else ""
    kept, discarded, noise = surveys.split()
    return about, {
        **({} if sampling is None or sampling.levels is None else {"levels": sampling.levels}),
        "seen_cells": np.asarray(abs(data.operator).sum(axis=0)).ravel() > 0,
        "points": data.points,
        "values": np.where(surveys.masks, surveys.observed, np.nan),
        "errors": np.array(surveys.errors),
        "kept": kept,
        "discarded": discarded.astype(np.float32),
        "noise": noise.astype(np.float32),
    }


def _failures(records: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    for record in records:
        for failure in record["failures"]:
            member = failure["member"]
            yield {**failure, "dropped": member != "mean" and str(member) not in record["simulations"]}
