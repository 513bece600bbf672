"""A stored study, read without its case, its simulator or its plugins."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from seismatch.api import Array, Ensemble, Grid, InputError, Result
from seismatch.store.datasets import SurveyData, Trials, WellData
from seismatch.store.files import DamagedFileError, read_arrays, read_json
from seismatch.store.folder import Folder
from seismatch.store.migrations import current_data
from seismatch.store.results import read_result

if TYPE_CHECKING:
    from xarray import Dataset

Space = Literal["physical", "gaussian"]
SCALARS = "(scalars)"
"""The name of the group that holds all scalars."""
HELD = "(held scalars)"
"""That of the group of scalars that stay with their member. Their indicators follow them."""
SCALE, SEISMIC_MODEL = "(scale) ", "(seismic model) "
"""With a data set's name, those of the groups for its unknown scale, and for its seismic model's errors."""
PREDICTED = ("mean", "variance", "correction", "correction_variance")


class Study:
    """Safe to open while the study runs. Iteration 0 is the prior, and −1 the last accepted ensemble."""

    def __init__(self, path: str | Path) -> None:
        self.folder = Folder(Path(path).absolute())
        self.manifest = self.folder.read_manifest()
        self._summarized: tuple[object, int] = None, 0

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        if not self.folder.summary.exists() and not self.folder.iterations():
            return {
                "status": "running",
                "reason": "",
                "simulations": 0,
                "reused": 0,
                "iterations": [],
                "failed": [],
            }
        return read_json(self.folder.summary)

    @property
    def iterations(self) -> int:
        """The number of accepted ensembles, the prior included.

        The summary counts them too, so that the loss of the last one never makes another the posterior.
        """
        with suppress(FileNotFoundError, DamagedFileError):
            status = self.folder.summary.stat()
            if (stamp := (status.st_ino, status.st_size, status.st_mtime_ns)) != self._summarized[0]:
                self._summarized = stamp, len(read_json(self.folder.summary)["iterations"])
        return max(self.folder.iterations(), self._summarized[1])

    @property
    def prior(self) -> "Dataset":
        return self.ensemble(0)

    @property
    def posterior(self) -> "Dataset":
        return self.ensemble(-1)

    @property
    def ensembles(self) -> list["Dataset"]:
        return [self.ensemble(iteration) for iteration in range(self.iterations)]

    def ensemble(self, iteration: int = -1, space: Space = "physical") -> "Dataset":
        """Scalars over `member`. Fields over `member` and `cell`, NaN on the cells that they do not cover."""
        from xarray import Dataset

        texts = self.texts(iteration) if space == "physical" else {}
        variables: dict[str, Any] = {
            name: ("member", v) for name, v in (self.scalars(iteration, space) | texts).items()
        }
        coordinates: dict[str, Any] = {"member": self.members(iteration)}
        if self.grid and self.fields:
            variables |= {
                name: (("member", "cell"), self.field(name, iteration, space)) for name in self.fields
            }
            axes = zip("ijk", self.grid.ijk.T + 1, strict=True)
            coordinates |= {axis: ("cell", index) for axis, index in axes if axis not in variables}
        return Dataset(variables, coordinates)

    def members(self, iteration: int = -1) -> list[int]:
        return [int(member) for member in self.record(iteration)["simulations"]]

    def scalars(self, iteration: int = -1, space: Space = "physical") -> dict[str, Array]:
        """Those that are numbers. Constant, derived and held ones have no Gaussian values."""
        found = self._scalars(iteration, space)
        return {name: values for name, values in found.items() if not self.parameters[name].get("texts")}

    def texts(self, iteration: int = -1) -> dict[str, Array]:
        """Each member's value of the scalars that are text."""
        return {
            name: np.array(texts)[values.astype(int)]
            for name, values in self._scalars(iteration, "physical").items()
            if (texts := self.parameters[name].get("texts"))
        }

    def _scalars(self, iteration: int, space: Space) -> dict[str, Array]:
        physical = _checked(space) == "physical"
        names = [
            name
            for name, about in self.parameters.items()
            if not about["field"] and (physical or not any(map(about.get, ("constant", "derived", "held"))))
        ]
        if not names:
            return {}
        variable = "scalars" if physical else f"group/{SCALARS}"
        return dict(zip(names, self._arrays(iteration, variable)[variable].T, strict=True))

    def field(self, name: str, iteration: int = -1, space: Space = "physical") -> Array:
        """(members, active cells)."""
        self._require(name, "fields", self.fields)
        path = self.folder.field(self._index(iteration), self.fields.index(name), _checked(space))
        return self._on_grid(name, read_arrays(path)[0]["values"])

    def size(self, name: str) -> int:
        """The number of a parameter's values."""
        return len(self._data[0][f"cells/{name}"]) if name in self.fields else 1

    def truth(self, name: str) -> Array | None:
        """A twin's true physical value of a parameter, if known."""
        self._require(name, "parameters", self.parameters)
        true = self._data[0].get(f"truth/{name}")
        return self._on_grid(name, true) if true is not None and name in self.fields else true

    def series(self, name: str, iteration: int = -1) -> "Dataset":
        """A well data set: `observed`, `error`, `withheld` and `set_aside` over `datum`, and `predicted`.

        `withheld` marks all that was not assimilated, and so includes what was set aside.
        """
        from xarray import Dataset

        data = self.well_data(name, iteration)
        variables: dict[str, Any] = {
            part: ("datum", getattr(data, part)) for part in ("observed", "error", "withheld", "set_aside")
        }
        variables["predicted"] = (("member", "datum"), data.predicted)
        coordinates = {"key": ("datum", data.keys), "time": ("datum", data.times)}
        return Dataset(variables, {"member": self.members(iteration), **coordinates}, {"units": data.units})

    def surveys(self, name: str, iteration: int = -1) -> "Dataset":
        """A seismic data set over (survey, layer, j, i), in its own unit and NaN outside its points.

        `mean` and `variance` are the ensemble's, with the correction; `correction` is the mean correction.
        `kept` and `discarded` are the reduction's split of each `assimilated` combination of surveys.
        """
        from xarray import Dataset

        data = self.survey_data(name, iteration)
        variables: dict[str, Any] = {
            part: (("survey", "layer", "j", "i"), data.box(values))
            for part in ("observed", "error", *PREDICTED)
            if (values := getattr(data, part)) is not None
        }
        variables["withheld"] = ("survey", data.withheld)
        for part in ("kept", "discarded"):
            variables[part] = (("assimilated", "layer", "j", "i"), data.box(getattr(data, part)))
        variables["coefficients"] = ("assimilated", data.coefficients)
        coordinates = {"survey": data.labels, "assimilated": data.assimilated}
        return Dataset(variables, coordinates, {"attribute": data.attribute, "unit": data.unit})

    def well_data(self, name: str, iteration: int = -1) -> WellData:
        """As `series`, in plain arrays."""
        about, stored = self._entry("series", name), f"series/{name}"
        times, observed, error, withheld, set_aside = (
            self._data[0][f"{stored}/{part}"]
            for part in ("times", "values", "errors", "withheld", "set_aside")
        )
        keys, predicted = np.array(about["keys"]), self._arrays(iteration, stored)[stored]
        return WellData(keys, times, observed, error, withheld, set_aside, predicted, about["units"])

    def survey_data(self, name: str, iteration: int = -1) -> SurveyData:
        """As `surveys`, in plain arrays."""
        about, arrays, stored = self._entry("surveys", name), self._data[0], f"surveys/{name}/"
        wanted = (stored + part for part in (*PREDICTED, "levelled", "levelled_variance"))
        found: dict[str, Any] = arrays | self._arrays(iteration, *wanted)
        parts = about | {key.removeprefix(stored): found[key] for key in found if key.startswith(stored)}
        parts |= {"observed": parts["values"], "error": parts["errors"]}
        parts["dates"] = [np.array(each, "datetime64[s]") for each in about["dates"]]
        return SurveyData(
            **{each.name: parts[each.name] for each in fields(SurveyData) if each.name in parts}
        )

    def scale(self, name: str, iteration: int = -1) -> Array | None:
        """Each member's factor from its prediction to a data set's values. None if the scale was known."""
        self._entry("surveys", name)
        if (group := f"group/{SCALE}{name}") not in self.record(iteration)["arrays"]:
            return None
        return np.exp(self._arrays(iteration, group)[group][:, 0])

    def seismic_model_errors(self, name: str, iteration: int = -1) -> dict[str, Array]:
        """Each member's estimate of what is uncertain in a data set's seismic model, such as its wavelet."""
        self._entry("surveys", name)
        start = f"group/{SEISMIC_MODEL}{name}/"
        groups = [each for each in self.record(iteration)["arrays"] if each.startswith(start)]
        return {
            group.removeprefix(start): own[:, 0] for group, own in self._arrays(iteration, *groups).items()
        }

    def data_set(self, name: str, iteration: int = -1) -> WellData | SurveyData:
        return (self.survey_data if name in self.survey_names else self.well_data)(name, iteration)

    def correction_curves(self, iteration: int = -1) -> dict[str, dict[str, Array]]:
        """By attribute and input, rows of the input's value and the correction's P10, P50 and P90, in SI."""
        names = [name for name in self.record(iteration)["arrays"] if name.startswith("curves/")]
        curves: dict[str, dict[str, Array]] = {}
        for name, curve in self._arrays(iteration, *names).items():
            _, attribute, variable = name.split("/", 2)
            curves.setdefault(attribute, {})[variable] = curve
        return curves

    def facies_names(self, name: str) -> dict[int, str]:
        """The name of each number in a field of facies. Empty for any other parameter."""
        return {int(number): facies for number, facies in self.parameters[name].get("facies", {}).items()}

    def state_times(self, iteration: int = -1) -> Array:
        """The times of the cell states that each run returned."""
        path = self.folder.simulation(next(iter(self.record(iteration)["simulations"].values())))
        return read_arrays(path, ["state_times"])[0]["state_times"]

    def simulation(self, member: int, iteration: int = -1, states: bool = False) -> Result:
        """All that the member's run returned."""
        if (key := self.record(iteration)["simulations"].get(str(member))) is None:
            raise InputError(f"iteration {self._index(iteration)} has no member {member}", str(self.path))
        path = self.folder.simulation(key)
        return read_result(path, read_arrays(path, ["state_times"])[0]["state_times"] if states else None)

    def runs(self, iteration: int = -1) -> Iterator[tuple[int, Path]]:
        """Each member, and the file of its run."""
        keys = self.record(iteration)["simulations"]
        return ((int(member), self.folder.simulation(key)) for member, key in keys.items())

    def record(self, iteration: int = -1) -> dict[str, Any]:
        return read_arrays(self.folder.ensemble(self._index(iteration)), ())[1]

    def accepted(self, iteration: int = -1) -> Ensemble:
        """An ensemble as the updater saw it: groups in the Gaussian space, and the whitened misfit."""
        index, names = self._index(iteration), self.record(iteration)["groups"]
        arrays = self._arrays(index, "members", "misfit", *(f"group/{name}" for name in names))
        groups = {
            name: read_arrays(self.folder.field(index, self.fields.index(name), "gaussian"))[0]["values"]
            if name in self.fields
            else arrays[f"group/{name}"]
            for name in names
        }
        return Ensemble(tuple(arrays["members"].tolist()), groups, arrays["misfit"])

    def updater_state(self, iteration: int = -1) -> dict[str, Any]:
        """What the updater left for the step after that iteration."""
        names = [name for name in self.record(iteration)["arrays"] if name.startswith("state/")]
        arrays = self._arrays(iteration, *names)
        return {name.removeprefix("state/"): a if a.ndim else a.item() for name, a in arrays.items()}

    def trials(self, iteration: int = -1) -> Trials | None:
        """What the step to that iteration tried, if some of it failed."""
        if not (about := self.record(iteration).get("trials")):
            return None
        arrays = self._arrays(iteration, "trials/values", "trials/failed")
        return Trials(about["names"], arrays["trials/values"], arrays["trials/failed"], about["cell_chances"])

    def residual_arrays(self) -> dict[str, dict[str, Array]]:
        """By attribute, the fixed arrays of the residual, such as its centres."""
        arrays, about = read_arrays(self.folder.residual)
        return {owner: {name: arrays[f"{owner}/{name}"] for name in names} for owner, names in about.items()}

    @cached_property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """For each: `field`, `target`, `unit`, `constant`, `logarithmic`, `derived` and `simulated`."""
        return self._data[1]["parameters"]

    @property
    def fields(self) -> list[str]:
        return [name for name, parameter in self.parameters.items() if parameter["field"]]

    @property
    def series_names(self) -> list[str]:
        return list(self._data[1]["series"])

    @property
    def survey_names(self) -> list[str]:
        return list(self._data[1]["surveys"])

    @property
    def synthetic(self) -> list[str]:
        """The data sets that a twin made."""
        return self._data[1]["synthetic"]

    @property
    def wells(self) -> dict[str, list[int]]:
        """Each well's i and j, from 0."""
        return self._data[1]["wells"]

    @cached_property
    def grid(self) -> Grid | None:
        arrays = self._data[0]
        if "grid/active" not in arrays:
            return None
        active, centres, thickness = (arrays[f"grid/{part}"] for part in ("active", "centres", "thickness"))
        return Grid(active, centres, thickness, float(arrays["grid/metres_per_unit"]))

    @cached_property
    def _data(self) -> tuple[dict[str, Array], dict[str, Any]]:
        self._index(0)
        return current_data(
            *read_arrays(self.folder.data), self.manifest["format_version"], lambda: self.record(0)
        )

    def _entry(self, kind: str, name: str) -> dict[str, Any]:
        self._require(name, kind, self._data[1][kind])
        return self._data[1][kind][name]

    def _require(self, name: str, kind: str, names: Collection[str]) -> None:
        if name not in names:
            raise InputError(f"{name} is not among its {kind}: {', '.join(names) or 'none'}", str(self.path))

    def _index(self, iteration: int) -> int:
        if not -(count := self.iterations) <= iteration < count:
            held = f"iterations 0 to {count - 1}" if count else "no finished ensemble yet"
            raise InputError(f"the study has {held}", str(self.path))
        return iteration % count

    def _arrays(self, iteration: int, *names: str) -> dict[str, Array]:
        return read_arrays(self.folder.ensemble(self._index(iteration)), names)[0]

    def _on_grid(self, name: str, values: Array) -> Array:
        whole = np.full((*values.shape[:-1], len(self._data[0]["grid/thickness"])), np.nan, values.dtype)
        whole[..., self._data[0][f"cells/{name}"]] = values
        return whole


def _checked(space: Space) -> Space:
    if space not in get_args(Space):
        raise InputError(f"space is physical or gaussian, not {space!r}")
    return space
