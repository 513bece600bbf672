"""The parameters of an imported ensemble: its fields, the facies that they share, and their means in each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Arrays, InputError, Parameter
from seismatch_adapters.grid_files.facies_means import FaciesMean, FileMeans, correlate, file_means
from seismatch_adapters.grid_files.normal_scores import NormalScores
from seismatch_adapters.grid_files.stored_facies import facies_in, merged
from seismatch_adapters.grid_files.within_facies import ScoresWithinFacies


@dataclass(eq=False, kw_only=True)
class StoredField(Parameter):
    """Where it follows facies, its Gaussian values are scores within the facies of each cell."""

    cells: Array
    ijk: Array
    table: NormalScores
    bounds: tuple[float, float] = (-np.inf, np.inf)
    numbers: list[int]
    """The realization number in each file's name."""
    by_number: bool = False
    """Each member takes the realization of its own number. Otherwise members take them in turn."""
    true_row: int = 0
    """The file of a twin's truth: the last realization that all imported fields have."""
    zones: list["Zone"] = field(default_factory=list)
    means: dict[str, FaciesMean] = field(default_factory=dict)

    def row(self, member: int | None) -> int | None:
        """The member's file. A member without one has failed, and its draw is never used."""
        if member is None:
            return self.true_row
        if self.by_number:
            return self.numbers.index(member) if member in self.numbers else None
        if member >= (count := len(self.numbers)):
            raise InputError(f"{self.name} has files for only {count} members: lower ensemble_size to that")
        return member

    def draw(self, rng: Generator, member: int | None, earlier: Mapping[str, Array]) -> Array:
        if (row := self.row(member)) is None:
            return np.zeros(self.size)
        return self._within.of_files(row) if self.zones else self.table.of_file(row)

    def physical(self, gaussian: Array) -> Array:
        return np.clip(self.table.physical(gaussian), *self.bounds)

    def gaussian(self, physical: Array) -> Array:
        if not self.zones:
            return self.table.gaussian(np.asarray(physical, float))
        # The facies is not given, so the file with the nearest value stands in.
        nearest = np.abs(self.table.values - np.expand_dims(physical, -2)).argmin(axis=-2)
        return self._within.of_files(nearest)

    def reconciled(self, gaussian: Array, followed: Arrays) -> Array:
        if not self.zones:
            return self.physical(gaussian)
        facies = np.zeros(self.size, int)
        for zone in self.zones:
            facies[zone.own] = followed[zone.facies.name][zone.theirs]
        return self._within.physical(gaussian, facies, [followed[each.name][0] for each in self.acting_means])

    def follow(self, fields_of_facies: list["StoredFacies"]) -> list[FaciesMean]:
        """Returns the means that it did not have before. Where fields of facies overlap, the last counts."""
        self.zones, free = [], np.ones(self.size, bool)
        for facies in reversed(fields_of_facies):
            if (own := np.flatnonzero(free & np.isin(self.cells, facies.cells))).size:
                self.zones.insert(0, Zone(facies, own, np.searchsorted(facies.cells, self.cells[own])))
                free[own] = False
        known = set(self.means)
        # A later field can change the facies, and a parameter cannot be taken back.
        for mean in self.means.values():
            mean.constant, mean.weights = True, {}
        for name, number, found in self._file_means():
            if found.differ or name in known:
                mean = self.means.setdefault(
                    name, FaciesMean(name=name, number=number, files=found, row=self.row)
                )
                mean.files, mean.constant, mean.logarithmic = found, False, self.logarithmic
        self.follows = [
            *(zone.facies.name for zone in self.zones),
            *(each.name for each in self.acting_means),
        ]
        return [mean for name, mean in self.means.items() if name not in known]

    def _file_means(self) -> Iterator[tuple[str, int, FileMeans]]:
        for zone in () if self.table.whole else self.zones:
            facies, varies = zone.facies.table.values[:, zone.theirs], self.table.varies[zone.own]
            values, ijk = self.table.values[: len(facies), zone.own], self.ijk[zone.own]
            prefix = f"{self.name}_MEAN" if zone is self.zones[0] else f"{self.name}_MEAN_{zone.facies.name}"
            for number in zone.facies.facies_names:
                if found := file_means(values, (facies == number) & varies, ijk, self.logarithmic):
                    reach = np.zeros(self.size)
                    reach[zone.own] = found.reach * varies
                    yield f"{prefix}_{number}", number, replace(found, reach=reach)

    @property
    def acting_means(self) -> list[FaciesMean]:
        return [mean for mean in self.means.values() if not mean.constant]

    @cached_property
    def _within(self) -> ScoresWithinFacies:
        facies = np.zeros(self.table.values.shape, np.int8)
        for zone in self.zones:
            facies[: len(zone.facies.numbers), zone.own] = zone.facies.table.values[:, zone.theirs]
        return ScoresWithinFacies(self.table, facies, self.acting_means)


@dataclass(eq=False, kw_only=True)
class StoredFacies(StoredField):
    """The facies found in the files, as a field of its own, which all imported fields on its cells follow.

    Its scores say how deep inside a body a cell lies. Those of porosity, say, would mostly tell the scatter
    within a facies, and an update of them would turn scattered cells instead of moving the body's edge.
    """

    simulated: bool = False

    def adopt(self, facies: Array, numbers: list[int]) -> None:
        self.table, self.numbers = NormalScores.of(facies, self.ijk, False), numbers[: len(facies)]
        self.facies_names = {number: f"facies {number}" for number in range(1, facies.max() + 1)}


@dataclass(frozen=True, eq=False)
class Zone:
    """The cells in which a field follows one field of facies, as places in the former and in the latter."""

    facies: StoredFacies
    own: Array
    theirs: Array


def joined(new: StoredField, earlier: Mapping[str, Parameter]) -> list[Parameter]:
    """The new field, with the facies and means that it brings to light. It updates earlier fields too."""
    fields = [
        each for each in earlier.values() if isinstance(each, StoredField) and each.by_number == new.by_number
    ]
    # Every facies of a cell needs a value in every field, so only the files that all fields have count.
    common = min(len(each.numbers) for each in [*fields, new])
    known = [each for each in fields if isinstance(each, StoredFacies)]
    for each in known:
        if len(each.numbers) > common:
            each.adopt(each.table.values[:common], each.numbers)
    added: list[Parameter] = [new]
    if (found := facies_in(new.table)) is not None:
        facies = next((each for each in known if np.isin(new.cells, each.cells).all()), None)
        if facies is None:
            facies = StoredFacies(
                name=f"{new.name}_FACIES", cells=new.cells, ijk=new.ijk, table=new.table, numbers=[]
            )
            facies.by_number = new.by_number
            facies.adopt(found[:common], new.numbers)
            added.append(facies)
            known.append(facies)
        elif facies.size == new.size:
            facies.adopt(merged(facies.table.values, found[:common]), new.numbers)
    means: dict[str, FaciesMean] = {}
    for each in known:
        each.true_row = common - 1
    for follower in (each for each in [*fields, new] if not isinstance(each, StoredFacies)):
        follower.true_row = common - 1
        added += follower.follow(known)
        means |= {mean.name: mean for mean in follower.acting_means}
    correlate([means[name] for name in [*earlier, *(each.name for each in added)] if name in means])
    return added
