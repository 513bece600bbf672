"""The check of localizations."""

import copy
from contextlib import suppress

import numpy as np

from seismatch.api import (
    Array,
    Ensemble,
    Gain,
    Geometry,
    Grid,
    InputError,
    Localization,
    Locations,
    Taper,
    random_field,
)
from seismatch.api.localization import as_taper
from seismatch.store.study import SCALARS
from seismatch.testing.requirements import require, same

MEMBERS, DATA, THETA = 60, 90, "theta"


def check_localization(localization: Localization) -> None:
    """On 20 × 16 × 2 cells of 100 × 100 × 10 m, with a field in the lower layer, scalars and θ.

    The data are points, regions, wells, which have no depth, and totals, which have no place.
    """
    prior, geometry = _prior()
    before = copy.deepcopy(prior)
    try:
        localization.check(MEMBERS, {name: group.shape[1] for name, group in prior.parameters.items()})
        localization.check_geometry(geometry)
    except InputError as error:
        raise AssertionError(f"it refuses the trial study: {error}") from error
    taper, again = (
        as_taper(localization.prepare(prior, frozenset({THETA}), np.random.default_rng(1))) for _ in range(2)
    )
    survivors = prior.only(prior.members[2:])
    V, s, Ut = np.linalg.svd(survivors.misfit - survivors.misfit.mean(axis=0), full_matrices=False)
    gain = Gain((V * s / (s**2 + MEMBERS))[:, :30], Ut[:30].T, -survivors.misfit)
    taper, again = taper.adapted_to(survivors), again.adapted_to(survivors)
    for name, group in survivors.parameters.items():
        K = (group - group.mean(axis=0, dtype=float)).T @ gain.weights @ gain.basis.T
        T = np.ones(K.shape) if name == THETA or not localization.localizes else None
        # A taper that follows the gain has no fixed matrix, and says so.
        with suppress(InputError):
            stated = _matrix(taper, name, K.shape[0])
            require(T is None or (stated == 1).all(), f"T must be 1 for {name}, which is untapered")
            T = stated
        given = group.copy()
        moves = taper.increment(name, given, gain)
        require(same(given, group) and moves is not given, "`increment` must leave `parameters` as they are")
        require(
            (moves.shape, moves.dtype) == (group.shape, group.dtype), "`increment` must keep shape and dtype"
        )
        require(
            np.isfinite(moves).all() and moves.any(), f"the moves of {name} must be finite, and not all 0"
        )
        require(same(moves, again.increment(name, given, gain)), "a resumed study must get the same taper")
        if T is not None:
            expected = gain.innovations @ (T * K).T
            agree = np.allclose(moves, expected, 0, 1e-3 * np.abs(expected).max())
            require(agree, f"`increment` must apply the T of `matrix`, and does not for {name}")
    require(same(prior, before), "it must not change the prior ensemble")


def _matrix(taper: Taper, group: str, size: int) -> Array:
    T = np.asarray(taper.matrix(group, np.arange(size), np.arange(DATA)))
    require(T.shape == (size, DATA), "`matrix` must have the shape (parameters, data)")
    require(((T >= -1e-6) & (T <= 1 + 1e-6)).all(), "T must lie between 0 and 1, also for what has no place")
    rows, columns = np.arange(size)[::-2], np.arange(DATA)[::-3]
    part = taper.matrix(group, rows, columns)
    consistent = np.shape(part) == (len(rows), len(columns)) and np.allclose(
        part, T[np.ix_(rows, columns)], 0, 1e-4
    )
    require(consistent, "`matrix` must give the same T for any selection of indices")
    return T


def _prior() -> tuple[Ensemble, Geometry]:
    rng, grid = np.random.default_rng(0), Grid.regular((20, 16, 2), (100.0, 100.0, 10.0), top=2000.0)
    cells, sampler = np.arange(320, 640), random_field((1, 16, 20), (3, 3, 0))
    field = np.array([sampler.draw(rng).ravel() for _ in range(MEMBERS)], np.float32)
    scalars, theta, seen = *rng.standard_normal((2, MEMBERS, 3)), rng.integers(320, size=DATA)
    misfit = 2 * field[:, seen] + np.tile(scalars, DATA // 3) + theta[:, :1] + rng.standard_normal(DATA)
    positions, extents = grid.centres[cells[seen]], np.zeros((DATA, 3))
    misfit[:, :3] += 3 * scalars
    positions[:5], positions[5:25, 2], extents[60:] = np.nan, np.nan, (120, 120, 3)
    geometry = Geometry(grid, {"FIELD": cells}, Locations.at(positions, extents))
    groups = {"FIELD": field, SCALARS: scalars, THETA: theta}
    return Ensemble(tuple(range(MEMBERS)), groups, misfit, geometry), geometry
