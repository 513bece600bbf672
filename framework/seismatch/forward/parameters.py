"""The parameters of a study: drawing them, and turning a member into a simulator's inputs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from seismatch.api import Array, Arrays, DerivedParameter, InputError, Parameter
from seismatch.data.randomness import stream
from seismatch.store.study import HELD, SCALARS

MAX_VALUES = 500_000_000  # Of one field in all members: a netCDF variable holds 2 GB.
Values = dict[str, float | Array]


class ParameterSpace:
    """The updater sees one group per field, one for all scalars, and one for those that are held."""

    def __init__(
        self,
        parameters: Sequence[Parameter],
        cells: int,
        not_simulated: Collection[str],
        fixed: Arrays | None = None,
    ) -> None:
        """`not_simulated` names the scalars that the rock physics takes.

        `fixed` holds what the model puts in place of a field's own values, and NaN elsewhere.
        """
        self._fixed = fixed or {}
        self.parameters = {parameter.name: parameter for parameter in parameters}
        self._cells, self._not_simulated = cells, not_simulated

    @cached_property
    def fields(self) -> list[Parameter]:
        return [p for p in self.parameters.values() if p.cells is not None and _is_updated(p)]

    @cached_property
    def scalars(self) -> list[Parameter]:
        return [p for p in self.parameters.values() if p.cells is None and _is_updated(p)]

    @cached_property
    def held(self) -> list[Parameter]:
        return [p for p in self.parameters.values() if p.held]

    @property
    def awaited(self) -> list[str]:
        """The simulator's names of the fields that the members' first runs have yet to make."""
        return [p.target or p.name for p in self.parameters.values() if p.awaited]

    @property
    def sizes(self) -> dict[str, int]:
        """Of the groups that are updated."""
        scalars = {SCALARS: len(self.scalars)} if self.scalars else {}
        return {field.name: field.size for field in self.fields} | scalars

    def filled(self, value: float) -> dict[str, Array]:
        return {name: np.full(size, value) for name, size in self.sizes.items()}

    def draw(self, seed: int, member: int | None, *again: int) -> dict[str, Array]:
        """One member's groups. `member` is None for a twin's truth, and `again` numbers further draws."""
        drawn: dict[str, Array] = {}
        for name, parameter in self.parameters.items():
            if member is not None and not again and (given := parameter.given(member)) is not None:
                drawn[name] = given
            elif not isinstance(parameter, DerivedParameter):
                drawn[name] = parameter.draw(stream(seed, "prior", name, member, *again), member, drawn)
        held = [*(drawn[p.name] for p in self.held), *(p.indicators(drawn[p.name]) for p in self.held)]
        return self.by_group(drawn) | ({HELD: np.concatenate(held)} if held else {})

    def draw_ensemble(self, seed: int, members: Sequence[int], *again: int) -> dict[str, Array]:
        groups = {
            name: np.empty((len(members), size), np.float64 if name == SCALARS else np.float32)
            for name, size in self.sizes.items()
        }
        if self.held:
            groups[HELD] = np.empty(
                (len(members), sum(1 + p.indicators(np.zeros(1)).size for p in self.held))
            )
        for row, member in enumerate(members):
            for name, values in self.draw(seed, member, *again).items():
                groups[name][row] = values
        return groups

    def by_group(self, gaussian: Arrays) -> dict[str, Array]:
        """The inverse of `by_parameter`."""
        scalars = [gaussian[parameter.name] for parameter in self.scalars]
        fields = {field.name: gaussian[field.name] for field in self.fields}
        return fields | ({SCALARS: np.concatenate(scalars, axis=-1)} if scalars else {})

    def by_parameter(self, groups: Arrays) -> dict[str, Array]:
        """Gaussian values of shape (..., size) for each parameter that is updated."""
        scalars = {p.name: groups[SCALARS][..., i : i + 1] for i, p in enumerate(self.scalars)}
        return {field.name: groups[field.name] for field in self.fields} | scalars

    def physical(
        self, member: Arrays, names: Collection[str] | None = None, stated: Values | None = None
    ) -> Values:
        """One member's physical values of these parameters, by default all. `stated` replaces some."""
        gaussian = self.by_parameter(member)
        if HELD in member:
            gaussian |= {p.name: member[HELD][i : i + 1] for i, p in enumerate(self.held)}

        @cache
        def value(name: str) -> Array:
            if (fixed := self._fixed.get(name)) is None:
                return proposed(name)
            return np.where(np.isnan(fixed), proposed(name), fixed)

        def proposed(name: str) -> Array:
            parameter = self.parameters[name]
            if stated and name in stated:
                return np.atleast_1d(stated[name])
            if isinstance(parameter, DerivedParameter):
                return np.asarray(parameter.derive({each: value(each) for each in parameter.sources}), float)
            own = gaussian[name] if name in gaussian else np.zeros(parameter.size)
            return parameter.reconciled(own, {each: value(each) for each in parameter.follows})

        wanted = self.parameters if names is None else names
        return {name: self._plain(name, value(name)) for name in wanted}

    def _plain(self, name: str, value: Array) -> float | Array:
        return float(value[0]) if self.parameters[name].cells is None else value

    def inputs(self, physical: Mapping[str, float | Array]) -> dict[str, float | str | Array]:
        inputs: dict = {}
        for name, value in physical.items():
            parameter = self.parameters[name]
            target = parameter.target or name
            if not parameter.simulated or parameter.awaited:
                continue
            if parameter.cells is not None:
                inputs.setdefault(target, np.full(self._cells, np.nan))[parameter.cells] = value
            elif name not in self._not_simulated:
                inputs[target] = parameter.texts[int(value)] if parameter.texts else value
        return inputs


def member_rows(parameters: Arrays, count: int) -> Iterator[dict[str, Array]]:
    return ({name: group[row] for name, group in parameters.items()} for row in range(count))


def _is_updated(parameter: Parameter) -> bool:
    return not (parameter.constant or parameter.held or isinstance(parameter, DerivedParameter))


def check_new_parameter(new: Parameter, earlier: Mapping[str, Parameter], members: int) -> None:
    if isinstance(new, DerivedParameter) and (missing := sorted(set(new.sources) - earlier.keys())):
        raise InputError(f"{new.name} is derived from {missing[0]}, which must stand before it")
    if new.name in earlier or new.name in (SCALARS, HELD, "member", "cell"):
        raise InputError(f"the name {new.name} is taken")
    if new.size * members > MAX_VALUES:
        raise InputError(f"{new.size:,} cells in {members:,} members pass the limit of {MAX_VALUES:,} values")
    if new.held and new.cells is not None:
        raise InputError(f"{new.name} is a field, and only a scalar can be held")
    target = new.target or new.name
    for other in earlier.values():
        if new.realizations is not other.realizations:
            pairs = zip(new.realizations[:members], other.realizations, strict=False)
            for odd in (min(pair) for pair in pairs if pair[0] != pair[1]):
                message = f"only one of {other.name} and {new.name} has realization {odd}"
                raise InputError(f"{message}, so they would not pair up")
        if (other.target or other.name) != target or not (new.simulated and other.simulated):
            continue
        if new.cells is None or other.cells is None or np.isin(new.cells, other.cells).any():
            raise InputError(f"{new.name} and {other.name} both set the same values of {target}")
