"""Truncated Gaussian and plurigaussian priors, which set several properties of a cell by its facies."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import ConfigDict, Discriminator, Field, PositiveInt, Tag, model_validator

from seismatch.api import (
    Array,
    Arrays,
    DerivedParameter,
    Grid,
    InputError,
    InputFile,
    Model,
    Parameter,
    Prior,
)
from seismatch_adapters.grid_files.fields import covered_cells
from seismatch_adapters.grid_files.gaussian_field import NATURAL_BOUNDS, GaussianField, Variogram
from seismatch_adapters.grid_files.properties import read_property
from seismatch_adapters.grid_files.truncation import Truncation, depth_of, facies_of

MOST_FACIES = 32
SUM_TOLERANCE = 0.011  # So that three times 0.33 passes.


def _form(value: Any) -> str:
    """So that a mistake is reported for the form that was meant, and not once for every form."""
    if isinstance(value, Mapping | GaussianField):
        return "(field)"
    if isinstance(value, list):
        return "(list)"
    is_text = isinstance(value, str | Path) and not re.fullmatch(r"[-+\d.eE]+", str(value))
    return "(text)" if is_text else "(number)"


Share = Annotated[float, Field(ge=0, le=1)]
Proportion = Annotated[
    Annotated[Share, Tag("(number)")]
    | Annotated[list[Share], Tag("(list)")]
    | Annotated[InputFile, Tag("(text)")],
    Discriminator(_form, custom_error_type="form", custom_error_message="give a number, a list or a file"),
]
FaciesValue = Annotated[
    Annotated[float, Tag("(number)")]
    | Annotated[str, Tag("(text)")]
    | Annotated[GaussianField, Tag("(field)")],
    Discriminator(
        _form, custom_error_type="form", custom_error_message="give a number, `deck`, <NAME> or a field"
    ),
]


@dataclass(eq=False, kw_only=True)
class FaciesField(DerivedParameter):
    truncation: Truncation

    def derive(self, sources: Arrays) -> Array:
        return self.truncation.facies([sources[name] for name in self.sources])


@dataclass(eq=False, kw_only=True)
class FaciesProperty(DerivedParameter):
    """Its first source is the facies."""

    values: Sequence[Array | float | str]
    """For each facies, the values or the name of the source that has them."""

    def derive(self, sources: Arrays) -> Array:
        options = [sources[each] if isinstance(each, str) else each for each in self.values]
        return np.choose(sources[self.sources[0]].astype(int) - 1, [np.asarray(each) for each in options])


class FaciesPrior(Prior):
    # Facies are often known by their codes.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    proportions: Annotated[dict[str, Proportion], Field(min_length=2, max_length=MOST_FACIES)]
    """Each facies' share of the cells: a number, a list with a number for each covered layer, or a file of
    cell values. They add up to 1. The facies are numbered from 1 in this order."""
    properties: dict[str, dict[str, FaciesValue]] = {}
    """For each input of the simulator, its value in each facies: a number, `deck`, an earlier scalar as
    `<NAME>`, or the settings of a `gaussian_field`."""
    layers: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    """Every layer that the facies cover, counted from 1. The others keep the model's values."""
    keyword: str | None = None
    """If given, the simulator also gets the facies' numbers, under this name."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.properties and not self.keyword:
            raise ValueError("the facies would set nothing: give `properties`, or a `keyword`")
        for target, values in self.properties.items():
            if values.keys() != self.proportions.keys():
                given, wanted = ", ".join(values) or "none", ", ".join(self.proportions)
                raise ValueError(f"{target} has values for {given}, and needs one for each of {wanted}")
        return self

    @abstractmethod
    def truncation_rule(self) -> tuple[list[Any], Sequence[Variogram]]:
        """The rule, and the Gaussian field for each of its levels."""

    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> list[Parameter]:
        grid, cells = covered_cells(name, model, self.layers)
        rule, variograms = self.truncation_rule()
        built: dict[str, Parameter] = {}
        for number, variogram in enumerate(variograms, 1):
            latent = GaussianField(mean=0, std=1, layers=self.layers, **variogram.shape_settings())
            (field,) = latent.build(f"{name}_Z{number}", model, {})
            built[field.name] = replace(field, simulated=False)
        built[name] = FaciesField(
            name=name,
            cells=cells,
            target=self.keyword or "",
            simulated=bool(self.keyword),
            facies_names=dict(enumerate(self.proportions, 1)),
            sources=list(built),
            truncation=Truncation.of(rule, self._proportions(grid, cells)),
        )
        # Another zone may have taken a property's own name.
        names = {each: f"{each}_{name}" if each in (name, *earlier) else each for each in self.properties}
        for target in self.properties:
            values, known = [], len(built)
            for facies in self.proportions:
                try:
                    values.append(self._value(target, facies, names, model, cells, earlier, built))
                except InputError as error:
                    place = f"properties.{target}.{facies}"
                    raise InputError(
                        replace(each, setting=f"{place}.{each.setting}".rstrip(".")) for each in error.faults
                    ) from error
            built[names[target]] = FaciesProperty(
                name=names[target],
                cells=cells,
                target=target,
                logarithmic=target.upper().startswith("PERM")
                or any(each.logarithmic for each in list(built.values())[known:]),
                sources=[name, *(each for each in values if isinstance(each, str))],
                values=values,
            )
        return list(built.values())

    def _proportions(self, grid: Grid, cells: Array) -> dict[str, Array]:
        layers = self.layers or list(range(1, grid.shape[2] + 1))
        found = {}
        for facies, given in self.proportions.items():
            setting = f"proportions.{facies}"
            if isinstance(given, list):
                if len(given) != len(layers):
                    raise InputError(
                        f"{len(given)} numbers are given for {len(layers)} layers", setting=setting
                    )
                by_layer = np.zeros(grid.shape[2] + 1)
                by_layer[layers] = given
                found[facies] = by_layer[grid.ijk[cells, 2] + 1]
            elif isinstance(given, Path):
                found[facies] = read_property(given, grid, None, facies)[cells]
                if (bad := ~((found[facies] >= 0) & (found[facies] <= 1))).any():
                    message = f"the share of {facies} is not between 0 and 1 in {_some(grid, cells[bad])}"
                    raise InputError(message, str(given))
            else:
                found[facies] = np.full(len(cells), given)
        total = np.sum(list(found.values()), axis=0)
        if (bad := np.abs(total - 1) > SUM_TOLERANCE).any():
            message = f"they add up to {total[bad][0]:.3g}, and not to 1, in {_some(grid, cells[bad])}"
            raise InputError(message, setting="proportions")
        if (np.count_nonzero(list(found.values()), axis=0) < 2).all():
            raise InputError("only one facies is possible in each cell", setting="proportions")
        return found

    def _value(
        self,
        target: str,
        facies: str,
        names: Mapping[str, str],
        model: Model,
        cells: Array,
        earlier: Mapping[str, Parameter],
        built: dict[str, Parameter],
    ) -> Array | float | str:
        """As `FaciesProperty.values` holds it. A field that varies within the facies is added to `built`."""
        given = self.properties[target][facies]
        if isinstance(given, GaussianField):
            if given.keyword or given.layers or given.well_values:
                raise InputError("a field within a facies takes no `keyword`, `layers` or `well_values`")
            links = {f"{names[n]}_{facies}" if n in names else n: v for n, v in given.correlation.items()}
            prior = given.model_copy(update={"keyword": target, "layers": self.layers, "correlation": links})
            (field,) = prior.build(f"{names[target]}_{facies}", model, {**earlier, **built})
            if field.name in built:
                raise InputError(f"the name {field.name} is taken")
            built[field.name] = replace(field, target="", simulated=False)
            return field.name
        if given == "deck":
            assert model.grid is not None
            values = np.broadcast_to(np.asarray(model.value(target), float), model.grid.size)[cells]
            if np.isnan(values).any():
                raise InputError(f"the deck has no {target} in {_some(model.grid, cells[np.isnan(values)])}")
            return values
        if isinstance(given, str):
            scalar = earlier.get(given.strip("<>"))
            if scalar is None or scalar.cells is not None:
                raise InputError(f"{given} is no number, not `deck`, and no scalar that stands earlier")
            # As with a constant of the rock physics, the simulator has no place for it.
            scalar.simulated = False
            return scalar.name
        low, high = NATURAL_BOUNDS.get(target.upper(), (-np.inf, np.inf))
        if not low <= given <= high:
            raise InputError(f"{target} cannot be {given:g}: it lies between {low:g} and {high:g}")
        if re.fullmatch(r"(SAT|IMB|PVT|EQL|ROCK|END)NUM", target.upper()) and (given % 1 or given < 1):
            raise InputError(f"{target} holds whole numbers from 1, and not {given:g}")
        return given


class TruncatedGaussian(Variogram, FaciesPrior):
    """Facies as intervals of one Gaussian field. Each borders on its neighbours in `proportions`."""

    def truncation_rule(self) -> tuple[list[Any], Sequence[Variogram]]:
        return list(self.proportions), [self]


class Plurigaussian(FaciesPrior):
    """Facies from several independent Gaussian fields, so that each can have its own shape and neighbours."""

    fields: Annotated[list[Variogram], Field(min_length=1, max_length=4)]
    """The `range`, `angle` and `variogram` of each Gaussian field."""
    rule: list[Any]
    """The first field divides the cells among this list's entries, and the next field divides those of each
    inner list: `[channel, [shale, silt]]`."""

    @model_validator(mode="after")
    def _rule_fits(self) -> Self:
        if sorted(facies_of(self.rule)) != sorted(self.proportions):
            raise ValueError(f"the rule must name each of {', '.join(self.proportions)} once")
        if not _divides(self.rule):
            raise ValueError("each list in the rule needs two entries or more")
        if (depth := depth_of(self.rule)) != len(self.fields):
            raise ValueError(
                f"the rule has {depth} levels of lists, and `fields` has {len(self.fields)} entries"
            )
        return self

    def truncation_rule(self) -> tuple[list[Any], Sequence[Variogram]]:
        return self.rule, self.fields


def _divides(rule: list[Any]) -> bool:
    return len(rule) > 1 and all(_divides(each) for each in rule if isinstance(each, list))


def _some(grid: Grid, cells: Array) -> str:
    return f"{len(cells):,} cells, such as {tuple((grid.ijk[cells[0]] + 1).tolist())}"
