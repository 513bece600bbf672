"""The parameters of a study: drawing them, and turning a member into a simulator's inputs."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from seismatch.api import Array, Arrays, InputError, Model, Parameter
from seismatch.case.faults import Faults
from seismatch.case.loading import Case
from seismatch.study.randomness import stream

SCALARS = "(scalars)"
MAX_VALUES = 500_000_000  # Of one field in all members: a netCDF variable holds 2 GB.
Values = dict[str, float | Array]


class ParameterSpace:
    """The updater sees one group per field, and one for all scalars."""

    def __init__(self, parameters: Sequence[Parameter], cells: int, not_simulated: Collection[str]) -> None:
        self.parameters = {parameter.name: parameter for parameter in parameters}
        self._cells, self._not_simulated = cells, not_simulated

    @cached_property
    def fields(self) -> list[Parameter]:
        return [p for p in self.parameters.values() if p.cells is not None and not p.constant]

    @cached_property
    def scalars(self) -> list[Parameter]:
        return [p for p in self.parameters.values() if p.cells is None and not p.constant]

    @property
    def sizes(self) -> dict[str, int]:
        scalars = {SCALARS: len(self.scalars)} if self.scalars else {}
        return {field.name: field.size for field in self.fields} | scalars

    def filled(self, value: float) -> dict[str, Array]:
        return {name: np.full(size, value) for name, size in self.sizes.items()}

    def draw(self, seed: int, member: int | None) -> dict[str, Array]:
        drawn: dict[str, Array] = {}
        for name, parameter in self.parameters.items():
            drawn[name] = parameter.draw(stream(seed, "prior", name, member), member, drawn)
        scalars = {SCALARS: np.concatenate([drawn[p.name] for p in self.scalars])} if self.scalars else {}
        return {field.name: drawn[field.name] for field in self.fields} | scalars

    def draw_ensemble(self, seed: int, size: int) -> dict[str, Array]:
        groups = {
            name: np.empty((size, length), np.float64 if name == SCALARS else np.float32)
            for name, length in self.sizes.items()
        }
        for member in range(size):
            for name, values in self.draw(seed, member).items():
                groups[name][member] = values
        return groups

    def by_parameter(self, groups: Arrays) -> dict[str, Array]:
        """Gaussian values of shape (..., size) for each parameter that is updated."""
        scalars = {p.name: groups[SCALARS][..., i : i + 1] for i, p in enumerate(self.scalars)}
        return {field.name: groups[field.name] for field in self.fields} | scalars

    def physical(self, member: Arrays, names: Collection[str] | None = None) -> Values:
        gaussian, values = self.by_parameter(member), {}
        for name in self.parameters if names is None else names:
            parameter = self.parameters[name]
            value = parameter.physical(gaussian[name] if name in gaussian else np.zeros(parameter.size))
            values[name] = float(value[0]) if parameter.cells is None else value
        return values

    def inputs(self, physical: Mapping[str, float | Array]) -> Values:
        inputs: dict = {}
        for name, value in physical.items():
            parameter = self.parameters[name]
            target = parameter.target or name
            if parameter.cells is not None:
                inputs.setdefault(target, np.full(self._cells, np.nan))[parameter.cells] = value
            elif name not in self._not_simulated:
                inputs[target] = value
        return inputs


def build_space(case: Case, model: Model, faults: Faults) -> ParameterSpace:
    parameters: dict[str, Parameter] = {}
    for entry in case.layout.parameters:
        with faults.at("parameters", entry):
            for parameter in case.component("parameters", entry).build(entry, model, dict(parameters)):
                _check_fits(parameter, parameters, case.layout.ensemble_size)
                parameters[parameter.name] = parameter
    rock_constants = {name for choice in case.choices.values() for name in choice.uncertain.values()}
    return ParameterSpace(list(parameters.values()), model.grid.size if model.grid else 0, rock_constants)


def _check_fits(new: Parameter, earlier: Mapping[str, Parameter], members: int) -> None:
    if new.name in earlier or new.name in (SCALARS, "member", "cell"):
        raise InputError(f"the name {new.name} is taken")
    if new.size * members > MAX_VALUES:
        raise InputError(f"{new.size:,} cells in {members:,} members pass the limit of {MAX_VALUES:,} values")
    target = new.target or new.name
    for other in earlier.values():
        if (other.target or other.name) != target:
            continue
        if new.cells is None or other.cells is None or np.isin(new.cells, other.cells).any():
            raise InputError(f"{new.name} and {other.name} both set the same values of {target}")
