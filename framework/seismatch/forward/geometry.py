"""The places of a study's parameters and data, as far as they are known before any run."""

import numpy as np

from seismatch.api import Geometry, Grid, Locations
from seismatch.data.sets import Data, mask_of
from seismatch.forward.parameters import ParameterSpace


def planned_geometry(grid: Grid | None, space: ParameterSpace, data: Data) -> Geometry:
    """Its data are the assimilated well data, and once each point that an assimilated survey has."""
    parts = [Locations.at(np.empty((0, 3))), *(each.locations[~each.withheld] for each in data.series)]
    for each in data.seismic:
        surveys = [survey for survey, out in zip(each.data.surveys, each.withheld, strict=True) if not out]
        if surveys:
            parts.append(each.locations[np.any([mask_of(survey, each.data) for survey in surveys], axis=0)])
    cells = {field.name: np.asarray(field.cells) for field in space.fields}
    return Geometry(grid, cells, Locations.joined(parts))
