"""A rock physics for each region of the grid."""

import inspect
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, WithJsonSchema, field_validator

from seismatch.api import Array, Arrays, InputError, Model, RockPhysics, SimulationError
from seismatch_plugins.rock_physics.porous_rock import ATTRIBUTES
from seismatch_plugins.rock_physics.regression import Regression
from seismatch_plugins.rock_physics.sands import CementedSand, SoftSand, StiffSand

MODELS: dict[str, type[RockPhysics]] = {
    "soft_sand": SoftSand,
    "stiff_sand": StiffSand,
    "cemented_sand": CementedSand,
    "regression": Regression,
}


def _built(written: Any, info: ValidationInfo) -> RockPhysics:
    if isinstance(written, RockPhysics):
        return written
    settings = {"use": written} if isinstance(written, str) else written
    if not isinstance(settings, Mapping) or not isinstance(name := settings.get("use"), str):
        raise ValueError("name a rock physics, as in {use: soft_sand, ...}")
    # A case knows the rock physics of every plugin. Outside a case there are only the built-in ones.
    find = (info.context or {}).get("find", MODELS.get)
    try:
        kind = find(name)
    except InputError as error:
        raise ValueError(str(error)) from error
    if kind is None:
        raise ValueError(f"unknown component {name!r}; there are: {', '.join(MODELS)}")
    return kind.model_validate({k: v for k, v in settings.items() if k != "use"}, context=info.context)


def _described(part: RockPhysics) -> dict[str, Any]:
    name = next((name for name, kind in MODELS.items() if kind is type(part)), type(part).__name__)
    return {"use": name, **part.model_dump(exclude=set(part.operational))}


NestedRockPhysics = Annotated[
    RockPhysics,
    PlainValidator(_built),
    PlainSerializer(_described),
    WithJsonSchema({"anyOf": [{"type": "object", "required": ["use"]}, {"type": "string"}]}),
]


class ByRegion(RockPhysics):
    """A rock physics for each region, such as a zone or a facies. Each is written as `rock_physics` is."""

    needs: ClassVar[frozenset[str]] = frozenset()
    gives: ClassVar[frozenset[str]] = ATTRIBUTES
    calibrated: ClassVar[Mapping[str, float] | None] = {}

    region: str = "satnum"
    """The state that holds each cell's region number, such as `satnum` or `fipnum`."""
    regions: dict[int, NestedRockPhysics] = Field(min_length=1)
    """A rock physics for each number."""
    elsewhere: NestedRockPhysics | None = None
    """For the cells of all other regions. Without it, every region must be listed."""

    @field_validator("region")
    @classmethod
    def _as_states_are_named(cls, region: str) -> str:
        return region.lower() if region.isupper() else region

    @property
    def _parts(self) -> dict[str, RockPhysics]:
        """By the setting that holds each."""
        listed = {f"regions.{number}": part for number, part in self.regions.items()}
        return listed | ({"elsewhere": self.elsewhere} if self.elsewhere else {})

    def files(self) -> list[Path]:
        """The code of another plugin's rock physics shapes the results too."""
        found = [path for part in self._parts.values() for path in part.files()]
        for kind in dict.fromkeys(type(part) for part in self._parts.values()):
            if kind not in (*MODELS.values(), ByRegion) and kind.__module__ != "__main__":
                with suppress(TypeError, OSError):  # A class that was made in a notebook has no file.
                    found += [path for path in [Path(inspect.getfile(kind))] if path.is_file()]
        return found

    def check_model(self, model: Model, attributes: Collection[str]) -> None:
        if model.states is not None and self.region not in model.states:
            message = f"the simulator gives no {self.region}; it gives {', '.join(sorted(model.states))}"
            raise InputError(message, setting="region")
        for setting, part in self._parts.items():
            if lacking := sorted((self.gives & set(attributes)) - part.gives):
                raise InputError(f"it does not give {', '.join(lacking)}", setting=setting)
            if model.states is not None and (missing := sorted(part.needs - model.states - {"depth"})):
                message = f"it needs {', '.join(missing)}, which the simulator does not give"
                raise InputError(message, setting=setting)
            part.check_model(model, attributes)
        try:
            numbers = np.asarray(model.value(self.region.upper()), float)
        except InputError:
            return
        drawn = {name.lower(): values for name, values in model.drawn_regions.items()}.get(self.region)
        if drawn is not None:
            numbers = np.where(np.isnan(drawn), numbers, drawn)
        present = set(np.rint(numbers[np.isfinite(numbers)]).astype(int).tolist())
        # A rare facies may be missing from the few members that were drawn.
        if drawn is None and (absent := sorted(self.regions.keys() - present)):
            message = (
                f"no cell has {self.region} {absent[0]}; there are {', '.join(map(str, sorted(present)))}"
            )
            raise InputError(message, setting=f"regions.{absent[0]}")
        if self.elsewhere is None and (unlisted := present - self.regions.keys()):
            raise InputError(self._no_model_for(unlisted), setting="regions")

    def elastic(self, states: Arrays) -> Arrays:
        needs = {self.region}.union(*(part.needs for part in self._parts.values()))
        if missing := sorted(needs - states.keys()):
            raise SimulationError(f"the rock physics needs {missing[0]}, which the output lacks", retry=False)
        shape = np.broadcast_shapes(*map(np.shape, states.values()))
        numbers = np.rint(states[self.region])
        # Regions that stay as they are select cells, so that each part still sees (times, cells).
        static = len(shape) > 0 and numbers.shape == shape[-1:]
        numbers = numbers if static else np.broadcast_to(numbers, shape)

        def within(values: Array, cells: Array) -> Array:
            spread = np.broadcast_to(values, np.shape(values)[:-1] + shape[-1:] if static else shape)
            return spread[..., cells]

        selections = [(part, numbers == number) for number, part in self.regions.items()]
        unlisted = ~np.isin(numbers, list(self.regions))
        if self.elsewhere:
            selections.append((self.elsewhere, unlisted))
        elif unlisted.any():
            raise SimulationError(self._no_model_for(set(numbers[unlisted].tolist())), retry=False)
        shared = self.gives.intersection(*(part.gives for part, _ in selections))
        elastic = {name: np.empty(shape) for name in sorted(shared)}
        for part, cells in selections:
            if cells.any():
                found = part.elastic({name: within(values, cells) for name, values in states.items()})
                for name, values in elastic.items():
                    values[..., cells] = found[name]
        return elastic

    def _no_model_for(self, numbers: Collection[float]) -> str:
        listed = ", ".join(f"{number:g}" for number in sorted(numbers)[:20])
        return (
            f"there is no rock physics for {self.region} {listed}: add it to `regions`, or give `elsewhere`"
        )
