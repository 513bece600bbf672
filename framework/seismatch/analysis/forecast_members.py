"""members.nc: each member's series in a forecast, for exports."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from seismatch.analysis.forecast_series import MemberSeries
from seismatch.api import EnsembleResults, InputError, MemberResults, Model, Series
from seismatch.store.files import DamagedFileError, read_arrays, write_arrays
from seismatch.store.study import Study

MEMBERS = "members.nc"


def write_members(folder: Path, study: Study, iteration: int, series: MemberSeries, model: Model) -> None:
    rows, scalars = [study.members(iteration).index(member) for member in series], study.scalars(iteration)
    arrays = {"scalars": np.reshape([values[rows] for values in scalars.values()], (len(scalars), len(rows)))}
    for member, own in series.items():
        arrays[f"{member}/ends"] = np.cumsum([len(each.times) for each in own.values()])
        arrays[f"{member}/times"] = np.concatenate([each.times for each in own.values()])
        arrays[f"{member}/values"] = np.concatenate([each.values for each in own.values()])
    first = min(arrays[f"{member}/times"].min() for member in series)
    about = {
        "iteration": iteration,
        "start": str(first if model.start is None else min(model.start, first)),
        "keys": {str(member): list(own) for member, own in series.items()},
        "scalars": list(scalars),
        "texts": {name: values[rows].tolist() for name, values in study.texts(iteration).items()},
        "units": {key: model.unit(key) for key in {key: None for own in series.values() for key in own}},
        "shape": model.grid and model.grid.shape,
        "metres_per_unit": model.grid and model.grid.metres_per_unit,
    }
    write_arrays(folder / MEMBERS, arrays, about)


def read_members(folder: Path) -> EnsembleResults:
    try:
        arrays, about = read_arrays(folder / MEMBERS)
    except DamagedFileError as error:
        advice = "Give its `seismatch forecast` command again, which uses the stored runs"
        raise InputError(f"the forecast's {MEMBERS} is missing or damaged. {advice}", str(folder)) from error

    def series(member: str) -> Mapping[str, Series]:
        parts = (
            np.split(arrays[f"{member}/{part}"], arrays[f"{member}/ends"][:-1]) for part in Series._fields
        )
        return dict(zip(about["keys"][member], map(Series, *parts), strict=True))

    members = (
        MemberResults(
            int(member),
            dict(zip(about["scalars"], arrays["scalars"][:, row].tolist(), strict=True)),
            series(member),
            {name: values[row] for name, values in about.get("texts", {}).items()},
        )
        for row, member in enumerate(about["keys"])
    )
    start, shape = np.datetime64(about["start"], "s"), about["shape"] and tuple(about["shape"])
    return EnsembleResults(
        "forecast", about["iteration"], start, members, about["units"], shape, about["metres_per_unit"]
    )
