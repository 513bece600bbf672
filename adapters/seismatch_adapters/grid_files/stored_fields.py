"""The parameters of an imported ensemble: its fields, and the facies that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Arrays, InputError, Parameter
from seismatch_adapters.grid_files.normal_scores import NormalScores
from seismatch_adapters.grid_files.stored_facies import FaciesRanges, facies_in, merged


@dataclass(eq=False, kw_only=True)
class StoredField(Parameter):
    cells: Array
    table: NormalScores
    bounds: tuple[float, float] = (-np.inf, np.inf)
    numbers: list[int]
    """The realization number in each file's name."""
    by_number: bool = False
    """Each member takes the realization of its own number. Otherwise members take them in turn."""
    true_row: int = 0
    """The file of a twin's truth: the last realization that all imported fields have."""
    facies: list["StoredFacies"] = field(default_factory=list)

    def draw(self, rng: Generator, member: int | None, earlier: Mapping[str, Array]) -> Array:
        if self.by_number and member is not None:
            # A member without a realization has failed, and its draw is never used.
            known = member in self.numbers
            return self.table.of_file(self.numbers.index(member)) if known else np.zeros(self.size)
        if member is not None and member >= (count := len(self.numbers)):
            raise InputError(f"{self.name} has files for only {count} members: lower ensemble_size to that")
        return self.table.of_file(self.true_row if member is None else member)

    def physical(self, gaussian: Array) -> Array:
        return np.clip(self.table.physical(gaussian), *self.bounds)

    def gaussian(self, physical: Array) -> Array:
        return self.table.gaussian(np.asarray(physical, float))

    def reconciled(self, physical: Array, followed: Arrays) -> Array:
        agreed = physical.copy()
        for name, theirs, own, ranges in self._ranges:
            agreed[own] = ranges.within(agreed[own], followed[name][theirs].astype(int))
        return agreed

    @cached_property
    def _ranges(self) -> list[tuple[str, Array, Array, FaciesRanges]]:
        """For each field of facies, also the places of the shared cells in that field and in this one."""
        found = []
        for facies in self.facies:
            _, theirs, own = np.intersect1d(facies.cells, self.cells, True, return_indices=True)
            common = min(len(facies.numbers), len(self.numbers))
            ranges = FaciesRanges(self.table.values[:common, own], facies.table.values[:common, theirs])
            found.append((facies.name, theirs, own, ranges))
        return found


@dataclass(eq=False, kw_only=True)
class StoredFacies(StoredField):
    """The facies found in the files, as a field of its own, which all imported fields on its cells follow.

    Its scores say how deep inside a body a cell lies. Those of porosity, say, would mostly tell the scatter
    within a facies, and an update of them would turn scattered cells instead of moving the body's edge.
    """

    simulated: bool = False

    def adopt(self, facies: Array, numbers: list[int], ijk: Array) -> None:
        self.table, self.numbers = NormalScores.of(facies, ijk, False), numbers[: len(facies)]
        self.facies_names = {number: f"facies {number}" for number in range(1, facies.max() + 1)}


def joined(new: StoredField, partners: list[StoredField], ijk: Array) -> list[StoredField]:
    """The new field, and its facies unless an earlier field has shown them. It updates the partners too."""
    added = [new]
    if (found := facies_in(new.table)) is not None:
        known = (each for each in partners if isinstance(each, StoredFacies))
        facies = next((each for each in known if np.isin(new.cells, each.cells).all()), None)
        if facies is None:
            facies = StoredFacies(name=f"{new.name}_FACIES", cells=new.cells, table=new.table, numbers=[])
            facies.by_number = new.by_number
            facies.adopt(found, new.numbers, ijk)
            added.append(facies)
        elif facies.size == new.size:
            facies.adopt(merged(facies.table.values, found), max(new.numbers, facies.numbers, key=len), ijk)
    fields = partners + added
    for each in fields:
        each.true_row = min(len(other.numbers) for other in fields) - 1
        if not isinstance(each, StoredFacies):
            each.facies = [
                other
                for other in fields
                if isinstance(other, StoredFacies) and np.isin(each.cells, other.cells).any()
            ]
            each.follows = [other.name for other in each.facies]
    return added
