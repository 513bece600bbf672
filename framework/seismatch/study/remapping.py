"""Fields whose stored Gaussian values no longer give the physical values that were simulated.

That happens when a release changes a prior's transform, as it did for imported ensembles.
"""

import numpy as np

from seismatch.api import InputError
from seismatch.forward.parameters import ParameterSpace, member_rows
from seismatch.store.study import Study

TOLERANCE = 1e-6  # Physical values are stored in single precision.


def remapped_fields(study: Study, iteration: int, space: ParameterSpace) -> list[str]:
    ensemble, found = study.accepted(iteration), []
    if space.sizes.items() - {(name, group.shape[1]) for name, group in ensemble.parameters.items()}:
        return study.fields
    for name in study.fields:
        stored = study.field(name, iteration)[:, space.parameters[name].cells]
        floor = TOLERANCE**2 * float(np.abs(stored).max())
        rows = zip(member_rows(ensemble.parameters, len(stored)), stored, strict=True)
        if not all(
            np.allclose(space.physical(row, [name])[name], was, TOLERANCE, floor) for row, was in rows
        ):
            found.append(name)
    return found


def check_same_mapping(study: Study, iteration: int, space: ParameterSpace) -> None:
    """Before a study goes on from its stored members."""
    if names := remapped_fields(study, iteration, space):
        message = f"the study was stored with another transform of {names[0]}, so it cannot go on"
        advice = (
            "Its report, forecasts and exports still work. To go on, start a new study with another --out"
        )
        raise InputError(f"{message}. {advice}", str(study.path))
