"""The data's places in cell indices, as `Neighbourhoods` takes them."""

import numpy as np

from seismatch.api import Array, Ensemble, Grid, Locations
from seismatch_plugins.maths.regression.neighbourhoods import NOWHERE
from seismatch_plugins.maths.smoother import anomalies_of
from seismatch_plugins.maths.tiles import spans

CORRELATIONS = 2**24  # At a time.


def places_of(prior: Ensemble) -> Array:
    """i, j, k and the reach in layers, of shape (data, 4)."""
    places, geometry = np.full((prior.misfit.shape[1], 4), NOWHERE), prior.geometry
    if geometry is None or geometry.grid is None or not geometry.cells:
        return places
    placed = np.isfinite(geometry.data.positions[:, 0])
    places[placed] = _nearest_cells(geometry.grid, geometry.data[placed])
    if (unplaced := np.flatnonzero(~placed)).size:
        ijk = np.vstack([geometry.grid.ijk[cells] for cells in geometry.cells.values()])
        fields = np.hstack([_unit_columns(prior.parameters[name]) for name in geometry.cells])
        # The largest of n chance correlations is about √(2 ln n / (N − 1)).
        chance = np.sqrt(2 * np.log(max(len(ijk), 2)) / (len(fields) - 1))
        for data in (unplaced[span] for span in spans(len(unplaced), max(1, CORRELATIONS // len(ijk)))):
            correlations = np.abs(_unit_columns(prior.misfit[:, data]).T @ fields)
            real = correlations.max(axis=1) > chance
            places[data[real], :2] = ijk[correlations.argmax(axis=1)[real], :2]
    return places


def _nearest_cells(grid: Grid, locations: Locations) -> Array:
    from scipy.spatial import KDTree

    positions, ijk = locations.positions, grid.ijk
    cells, deep = np.empty(len(positions), int), np.isfinite(positions[:, 2])
    cells[~deep] = KDTree(grid.centres[:, :2]).query(positions[~deep, :2])[1]
    cells[deep] = KDTree(grid.centres).query(positions[deep])[1]
    # A box of height h has the extent h / √12.
    reach = np.sqrt(3) * locations.extents[:, 2] / np.maximum(grid.thickness[cells], 1e-6) - 0.5
    reach = np.round(reach.clip(0, grid.shape[2])).astype(int)
    layers = np.where(deep & (2 * reach + 1 < grid.shape[2]), ijk[cells, 2], NOWHERE)
    return np.column_stack([ijk[cells, :2], layers, reach])


def _unit_columns(values: Array) -> Array:
    anomalies = anomalies_of(values)
    lengths = np.linalg.norm(anomalies, axis=0)
    return (anomalies / np.where(lengths > 0, lengths, 1)).astype(np.float32)
