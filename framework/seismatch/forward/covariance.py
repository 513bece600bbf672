"""The joint Gaussian prior of the parameters that know theirs.

Each is z = Σ B_earlier z_earlier + ε, with independent ε of covariance D. So C = (I − B)⁻¹ D (I − B)⁻ᵀ.
"""

from collections.abc import Sequence

import numpy as np

from seismatch.api import Array, Arrays, Covariance, Member
from seismatch.forward.parameters import ParameterSpace, member_rows
from seismatch.store.study import SCALARS

SMALLEST = 1e-4  # Stands for a permeability or a multiplier of 0, which has no logarithm.


class JointPrior:
    """Implements `seismatch.api.GaussianPrior`."""

    def __init__(self, space: ParameterSpace, seed: int) -> None:
        self._space, self._seed = space, seed
        self._parts = _known_parts(space)
        known_scalars = [SCALARS] * any(parameter.name in self._parts for parameter in space.scalars)
        self.groups = frozenset([*(f.name for f in space.fields if f.name in self._parts), *known_scalars])
        known = [each for name, each in space.parameters.items() if name in self._parts or each.constant]
        self._known = ParameterSpace(known, 0, ())

    def covariance_product(self, vectors: Arrays) -> dict[str, Array]:
        scalars = [parameter.name for parameter in self._space.scalars] if SCALARS in self.groups else []
        values = {name: vectors[name] for name in self.groups - {SCALARS}}
        values |= {name: vectors[SCALARS][:, column : column + 1] for column, name in enumerate(scalars)}
        for name, part in reversed(self._parts.items()):
            for earlier, link in part.inherited.items():
                values[earlier] = values[earlier] + values[name] @ link
        for name, part in self._parts.items():
            values[name] = part.product(values[name])
            for earlier, link in part.inherited.items():
                values[name] = values[name] + values[earlier] @ link.T
        if scalars:
            values[SCALARS] = np.hstack([values[name] for name in scalars])
        return {name: values[name].astype(vectors[name].dtype, copy=False) for name in sorted(self.groups)}

    def draw(self, members: Sequence[Member], draw: int) -> dict[str, Array]:
        return self._known.draw_ensemble(self._seed, [int(member) for member in members], draw)

    def physical_scalars(self, gaussian: Array) -> Array:
        return np.hstack([each.physical(gaussian[:, [i]]) for i, each in enumerate(self._space.scalars)])

    @property
    def has_facies(self) -> bool:
        return any(parameter.facies_names for parameter in self._space.parameters.values())

    def physical_fields(self, gaussian: Arrays) -> dict[str, Array]:
        space, count = self._space, len(next(iter(gaussian.values())))
        fields = {name: each for name, each in space.parameters.items() if each.cells is not None}
        names = [name for name, each in fields.items() if each.simulated]
        found: dict[str, Array] = {}
        for row, member in enumerate(member_rows(gaussian, count)):
            physical = space.physical(space.filled(0.0) | member, names)
            for name in (name for name in names if fields[name].logarithmic):
                physical[name] = np.log(np.maximum(physical[name], SMALLEST))
            for target, values in space.inputs(physical).items():
                if target not in found:
                    found[target] = np.empty((count, np.size(values)), np.float32)
                found[target][row] = np.nan_to_num(values)
        return found


def _known_parts(space: ParameterSpace) -> dict[str, Covariance]:
    """In the order of the case. What is tied to a parameter of unknown covariance is unknown as well."""
    scalars = {parameter.name for parameter in space.scalars}
    updated = scalars | {field.name for field in space.fields}
    stated = {name: each.covariance() for name, each in space.parameters.items() if name in updated}
    parts = {name: part for name, part in stated.items() if part is not None}
    ties = [scalars, *({name, *part.inherited} for name, part in parts.items())]
    while broken := [tie for tie in ties if tie & parts.keys() and tie - parts.keys()]:
        parts = {name: part for name, part in parts.items() if name not in broken[0]}
    return parts
