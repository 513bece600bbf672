"""Cell properties that follow a field."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from seismatch.api import Array, InputError, Settings
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.edits import Edit, KeywordName
from seismatch_adapters.eclipse.fields import Winner, define
from seismatch_adapters.eclipse.properties import Properties
from seismatch_adapters.eclipse.syntax import placeholders

FOLLOW_PERMX = ("PERMY", "PERMZ")


class Dependent(Settings):
    """A cell property that follows a field."""

    follows: KeywordName
    """The field."""
    factor: float | str | None = None
    """A number or a scalar's name. By default each cell keeps the ratio that it has in the deck."""

    @property
    def factor_name(self) -> str:
        return self.factor.strip("<>") if isinstance(self.factor, str) else ""


def _following(value: Any) -> Any:
    if isinstance(value, str):
        return None if value.lower() == "none" else {"follows": value}
    return value


Following = Annotated[
    Dependent | None,
    BeforeValidator(_following, json_schema_input_type=Literal["none"] | str | Dependent | None),
]


def followers(
    properties: Properties,
    fields: Mapping[str, Array],
    dependents: Mapping[str, Dependent | None],
    winners: Mapping[str, Winner],
    scalars: Mapping[str, float],
    active: Array,
    stated: Mapping[str, Array],
) -> dict[str, Array]:
    """The values of each on the box, NaN where the deck keeps its own. `stated` is from `stated_cells`."""
    found = {}
    for name, dependent in dependents.items():
        if dependent is None or dependent.follows not in fields:
            continue
        factor: Any = scalars[dependent.factor_name] if dependent.factor_name else dependent.factor
        if factor is None:
            own, other = (
                define(properties, n, active, winners.get(n)).values for n in (name, dependent.follows)
            )
            if np.isnan((own + other)[active]).any():
                message = f"the deck gives no ratio of {name} to {dependent.follows}, so state a factor"
                raise InputError(message, setting=f"dependents.{name}")
            factor = own / np.where(other == 0, np.nan, other)
        found[name] = fields[dependent.follows] * factor
    for name in FOLLOW_PERMX if "PERMX" in fields else ():
        if name not in fields and name not in dependents:
            values = _in_the_decks_ratio(properties, name, {**fields, **found}, winners, active)
            values[stated[name]] = np.nan
            found |= {} if np.isnan(values).all() else {name: values}
    return found


def _in_the_decks_ratio(
    properties: Properties,
    name: str,
    fields: Mapping[str, Array],
    winners: Mapping[str, Winner],
    active: Array,
) -> Array:
    """Only in the cells where the deck does not compute it from a field."""
    listed = active & ~properties.derived(name, fields.keys())
    if not listed.any():
        return np.full(len(active), np.nan)
    source = define(properties, "PERMX", active, winners.get("PERMX"))
    for cells in source.overwritten.values():
        listed[cells] = False
    own = define(properties, name, active, winners.get(name, "field")).values
    return fields["PERMX"] * own / np.where(listed & (source.values != 0), source.values, np.nan)


def stated_cells(unfilled: Deck, edits: Collection[Edit], active: Array) -> dict[str, Array]:
    """For PERMY and PERMZ, the cells to which a scalar gives their value, and which so follow no field."""
    properties, stated = Properties(unfilled), {}
    for name in FOLLOW_PERMX:
        stated[name] = np.zeros(len(active), bool)
        if any(
            o.target == name and placeholders(unfilled.keywords[o.position]) for o in properties.operations
        ):
            stated[name] = np.isnan(define(properties, name, active, "field").values)
        for edit in edits:
            if edit.keyword == name and edit.operation == "set":
                stated[name][properties.cells(tuple(edit.box or properties.whole))] = True
    return stated
