"""The study's grid, from corner points or from block sizes."""

from pathlib import Path

import numpy as np

from seismatch.api import Array, CornerPoints, Grid, InputError
from seismatch_adapters.eclipse.arrays import read_input_arrays, texts
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.properties import Properties

FOOT = 0.3048
LENGTHS = {"METRES": 1.0, "FEET": FOOT, "CM": 0.01}
NOT_ONE_BOX = ("CARFIN", "RADFIN", "RADFIN4", "DUALPORO", "DUALPERM", "RADIAL", "SPIDER")


class NoGrid(Exception):
    """The deck may run, but its cells cannot carry fields or seismic data."""


def read_grid(properties: Properties, stacked: bool = True, all_cells: bool = False) -> Grid:
    """With `stacked`, each layer of blocks lies right on the next whatever TOPS says of it, as in Flow."""
    deck = properties.deck
    if keyword := deck.last(*NOT_ONE_BOX):
        raise NoGrid(f"fields and cell states are not supported with {keyword.name} ({keyword.place})")
    arrays = geometry_arrays(deck)
    if "ZCORN" in arrays and "COORD" in arrays:
        x, y, depth, thickness = from_corners(deck, arrays["COORD"], arrays["ZCORN"])
    else:
        x, y, depth, thickness = _from_blocks(properties, arrays, stacked)
    active = (_active(properties, arrays) & ~aquifer_cells(deck) | all_cells).reshape(thickness.shape)
    if not active.any():
        raise InputError("the deck has no active cell", str(deck.path))
    centres = np.stack([x[active], y[active], depth[active]], axis=1)
    if not np.isfinite(centres).all():
        raise NoGrid("the deck's geometry is incomplete or holds a template, so its cells have no position")
    own = FOOT if deck.field_units else 1.0
    unit = _length(arrays, "GRIDUNIT", own)
    return Grid(
        active, on_map(centres, arrays, own), thickness[active] * unit, own, _length(arrays, "MAPUNITS", unit)
    )


def read_corner_points(properties: Properties, stacked: bool = True) -> CornerPoints:
    deck, (nx, ny, nz) = properties.deck, properties.deck.shape
    arrays = geometry_arrays(deck)
    if "ZCORN" in arrays and "COORD" in arrays:
        pillars, depths = arrays["COORD"], arrays["ZCORN"]
    else:
        dx, dy, dz, tops = _blocks(properties, arrays, stacked)
        pillars, depths = _pillars(dx, dy, dz, tops), _corner_depths(dz, tops)
    unit, axes = _length(arrays, "GRIDUNIT", FOOT if deck.field_units else 1.0), None
    if _has_own_axes(arrays):
        axes = np.asarray(arrays["MAPAXES"], float).reshape(3, 2) * _length(arrays, "MAPUNITS", unit)
        axes = axes if (axes[[0, 2]] != axes[1]).any(axis=1).all() else None
    return CornerPoints(
        pillars.reshape(ny + 1, nx + 1, 2, 3), depths.reshape(2 * nz, 2 * ny, 2 * nx), unit, axes
    )


def _has_own_axes(arrays: dict[str, Array]) -> bool:
    """With GRIDUNIT ... MAP, the pillars already stand on the map."""
    return "MAPAXES" in arrays and "MAP" not in texts(arrays.get("GRIDUNIT", []))[1:]


def on_map(centres: Array, arrays: dict[str, Array], metres_per_unit: float) -> Array:
    """From the grid's own axes and unit to metres on the map."""
    unit = _length(arrays, "GRIDUNIT", metres_per_unit)
    centres = centres * unit
    if _has_own_axes(arrays):
        centres[:, :2] = _turned(centres[:, :2], arrays["MAPAXES"], _length(arrays, "MAPUNITS", unit))
    return centres


def aquifer_cells(deck: Deck) -> Array:
    """Those that numerical aquifers borrow. The simulator gives them rock and a depth that are made up."""
    borrowed = np.zeros(deck.shape[::-1], bool)
    for row in (row for keyword in deck.named("AQUNUM") for row in keyword.rows()):
        i, j, k = (row.integer(item) for item in (2, 3, 4))
        borrowed[k - 1 : k, j - 1 : j, i - 1 : i] = True
    return borrowed.ravel()


def geometry_arrays(deck: Deck) -> dict[str, Array]:
    nx, ny, nz = deck.shape
    sizes = {"COORD": 6 * (nx + 1) * (ny + 1), "ZCORN": 8 * nx * ny * nz, "MAPAXES": 6}
    sizes |= {"DXV": nx, "DYV": ny, "DZV": nz, "DEPTHZ": (nx + 1) * (ny + 1)}
    arrays: dict[str, Array] = {}
    for keyword in deck.named("GDFILE", "IMPORT", "GRIDUNIT", "MAPUNITS", *sizes):
        if keyword.attachment:
            found = read_input_arrays(Path(keyword.attachment), keyword)
            if keyword.name == "IMPORT":
                found.pop("ACTNUM", None)
            else:
                # The deck's own axes hold over a grid file's, wherever they stand.
                found = {
                    n: v for n, v in found.items() if n not in ("MAPAXES", "MAPUNITS") or not deck.has(n)
                }
        elif keyword.name in sizes:
            found = {keyword.name: keyword.numbers(sizes[keyword.name])}
        else:
            found = {keyword.name: np.array([keyword.first().word(1, "METRES"), keyword.first().word(2)])}
        for name in found.keys() & sizes.keys():
            if len(found[name]) != sizes[name]:
                raise InputError(
                    f"{name} has {len(found[name]):,} values, not {sizes[name]:,}", keyword.place
                )
        arrays |= found
    return arrays


def _active(properties: Properties, arrays: dict[str, Array]) -> Array:
    """Cells that the deck switches off by giving them no pores stay off, whatever a field holds."""
    actnum, poro, ntg = properties.final("ACTNUM", "PORO", "NTG")
    active = (actnum != 0) & (arrays.get("ACTNUM", 1) != 0)
    porous = active & (poro != 0) & (ntg != 0)
    set_apart = any(step.target == "PORV" and step.assigns for step in properties.operations)
    return porous if porous.any() and not set_apart else active


def _length(arrays: dict[str, Array], name: str, default: float) -> float:
    return LENGTHS.get(texts(arrays[name])[0].upper(), default) if name in arrays else default


def from_corners(deck: Deck, coord: Array, zcorn: Array) -> tuple[Array, ...]:
    nx, ny, nz = deck.shape
    pillars = np.asarray(coord, float).reshape(ny + 1, nx + 1, 2, 3)
    corners = np.asarray(zcorn, float).reshape(nz, 2, ny, 2, nx, 2)
    xy = np.zeros((nz, ny, nx, 2))
    for j, i in np.ndindex(2, 2):
        top, bottom = (pillars[j : ny + j, i : nx + i, end] for end in (0, 1))
        height = bottom[..., 2] - top[..., 2]
        along = (corners[:, :, :, j, :, i].mean(axis=1) - top[..., 2]) / np.where(height, height, np.inf)
        xy += (top[..., :2] + along[..., None] * (bottom - top)[..., :2]) / 4
    faces = corners.mean(axis=(3, 5))
    return xy[..., 0], xy[..., 1], faces.mean(axis=1), np.abs(faces[:, 1] - faces[:, 0])


def _blocks(properties: Properties, arrays: dict[str, Array], stacked: bool) -> tuple[Array, ...]:
    """DX, DY, DZ and TOPS of every cell."""
    nx, ny, nz = properties.deck.shape
    dx, dy, dz, tops = (values.reshape(nz, ny, nx) for values in properties.final("DX", "DY", "DZ", "TOPS"))
    for name, sizes, axis in (("DXV", dx, 2), ("DYV", dy, 1), ("DZV", dz, 0)):
        if name in arrays:
            np.moveaxis(sizes, axis, -1)[...] = arrays[name]
    if "DEPTHZ" in arrays:
        nodes = arrays["DEPTHZ"].reshape(ny + 1, nx + 1)
        tops[0] = (nodes[1:, 1:] + nodes[1:, :-1] + nodes[:-1, 1:] + nodes[:-1, :-1]) / 4
    for k in range(1, nz):
        for sizes in (dx, dy, dz):
            sizes[k] = np.where(np.isnan(sizes[k]), sizes[k - 1], sizes[k])
        tops[k] = np.where(np.isnan(tops[k]) | stacked, tops[k - 1] + dz[k - 1], tops[k])
    return dx, dy, dz, tops


def _from_blocks(properties: Properties, arrays: dict[str, Array], stacked: bool) -> tuple[Array, ...]:
    dx, dy, dz, tops = _blocks(properties, arrays, stacked)
    if not stacked or ((dx == dx[:1, :1]).all() and (dy == dy[:1, :, :1]).all()):
        return dx.cumsum(axis=2) - dx / 2, dy.cumsum(axis=1) - dy / 2, tops + dz / 2, dz
    return from_corners(properties.deck, _pillars(dx, dy, dz, tops), _corner_depths(dz, tops))


def _corner_depths(dz: Array, tops: Array) -> Array:
    return np.stack([tops, tops + dz], axis=1).repeat(2, axis=2).repeat(2, axis=3)


def _pillars(dx: Array, dy: Array, dz: Array, tops: Array) -> Array:
    """Flow's COORD for uneven blocks: a pillar joins a corner of the top layer to one of the bottom."""
    ends = []
    for k, depth in ((0, tops[0]), (-1, tops[0] + dz.sum(axis=0))):
        x = np.pad(np.pad(dx[k].cumsum(axis=1), ((0, 0), (1, 0))), ((0, 1), (0, 0)), "edge")
        y = np.pad(np.pad(dy[k].cumsum(axis=0), ((1, 0), (0, 0))), ((0, 0), (0, 1)), "edge")
        ends += [x, y, np.pad(depth, (0, 1), "edge")]
    return np.stack(ends, axis=-1)


def _turned(points: Array, mapaxes: Array, unit: float) -> Array:
    on_y, origin, on_x = np.asarray(mapaxes, float).reshape(3, 2)
    axes = np.array([on_x - origin, on_y - origin])
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    return origin * unit + points @ (axes / lengths) if lengths.all() else points
