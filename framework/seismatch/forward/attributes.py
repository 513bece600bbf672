"""From a run's cell states to the attributes that seismic data observe."""

from collections.abc import Collection

import numpy as np

from seismatch.api import Array, Grid, Result, RockPhysics, SimulationError


def cell_tables(
    result: Result, grid: Grid, times: int, rock_physics: RockPhysics, attributes: Collection[str]
) -> dict[str, dict[str, Array]]:
    """For each attribute, a residual's inputs, all of shape (times, cells)."""
    states = {
        **dict(zip(("x", "y", "depth"), grid.centres.T, strict=True)),
        **_with_lost_cells_filled(result, grid),
    }
    elastic = {}
    if rock_physics.gives & set(attributes):
        if missing := sorted(rock_physics.needs - states.keys()):
            raise SimulationError(f"the rock physics needs {missing[0]}, which the output lacks")
        elastic = dict(rock_physics.elastic(states))
    shape, tables = (times, grid.size), {}
    for attribute in attributes:
        if (predicted := elastic.get(attribute, states.get(attribute))) is None:
            raise SimulationError(f"neither the rock physics nor the output gives {attribute}")
        if not np.isfinite(predicted).all():
            raise SimulationError(f"the rock physics gives NaN or infinity for {attribute}")
        predicted = np.broadcast_to(np.asarray(predicted, float), shape)
        table = {**states, "predicted": predicted, "initial": predicted[0]}
        tables[attribute] = {name: np.broadcast_to(values, shape) for name, values in table.items()}
    return tables


def _with_lost_cells_filled(result: Result, grid: Grid) -> dict[str, Array]:
    """A cell that this run switched off takes its nearest neighbour's states, so that it is no spike."""
    if result.active is None or result.active.all():
        return dict(result.states)
    from scipy.spatial import KDTree

    kept, lost = np.flatnonzero(result.active), np.flatnonzero(~result.active)
    source = np.arange(grid.size)
    source[lost] = kept[KDTree(grid.centres[kept]).query(grid.centres[lost])[1]]
    return {name: state[..., source] for name, state in result.states.items()}
