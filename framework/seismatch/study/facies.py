"""The figures of an ensemble's facies, for summary.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seismatch.api import Array, Ensemble
from seismatch.forward.parameters import ParameterSpace, member_rows

CHECKED = 5  # Members.


def facies_summary(
    space: ParameterSpace, ensemble: Ensemble, truth: Mapping[str, float | Array] | None
) -> dict[str, Any]:
    """For each field of facies, means over the members: each facies' share of the cells, and in a twin the
    share of cells that have the true facies."""
    found: dict[str, Any] = {}
    for name, parameter in space.parameters.items():
        if not parameter.facies_names:
            continue
        shares, right = [], []
        for member in member_rows(ensemble.parameters, len(ensemble.members)):
            facies = space.physical(member, [name])[name]
            shares.append([np.mean(facies == number) for number in parameter.facies_names])
            right += [np.mean(facies == truth[name])] if truth and name in truth else []
        means = np.mean(shares, axis=0).tolist()
        found[name] = {"proportions": dict(zip(parameter.facies_names.values(), means, strict=True))}
        if right:
            found[name]["true_share"] = float(np.mean(right))
    return {"facies": found} if found else {}


def drawn_regions(space: ParameterSpace, seed: int, members: int) -> dict[str, Array]:
    """The simulator's fields of whole numbers in a few prior members, (members, cells).

    The prior's centre has one facies everywhere, so it would hide the others' region numbers from checks.
    """
    if not any(parameter.facies_names for parameter in space.parameters.values()):
        return {}
    drawn = [
        space.inputs(space.physical(space.draw(seed, member))) for member in range(min(members, CHECKED))
    ]
    fields = {name: np.array([each[name] for each in drawn]) for name in drawn[0] if np.ndim(drawn[0][name])}
    return {name: values for name, values in fields.items() if not (np.nan_to_num(values) % 1).any()}
