"""Interpolation between traces or map nodes, from their own positions. It never extrapolates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seismatch.api import Array

CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
"""Of a quadrilateral, in this order, so that corner 3 - n is opposite corner n."""
ABSENT = -1
STRAY = 0.3
"""How far from its place in a regular pattern a node may lie, in bins. Two places are then never confused."""
PROBES, NEIGHBOURS = 300, 200


class IrregularNodes(ValueError):
    """The nodes do not form rows and columns."""


@dataclass(frozen=True, eq=False)
class Stencil:
    """For each of some points, the four nodes around it."""

    nodes: Array
    """Their numbers, (points, 4), in the order of CORNERS. ABSENT where there is none."""
    within: Array
    """Each point's place in its quadrilateral, from 0 to 1 along both sides: (points, 2)."""
    rounding: Array
    """Of the nodes' positions, as a share of each side: (2,)."""

    def __getitem__(self, points: Array) -> "Stencil":
        return Stencil(self.nodes[points], self.within[points], self.rounding)

    @property
    def covered(self) -> Array:
        """Which points have a value if all nodes have one."""
        return np.isfinite(self.blend(np.zeros((*self.nodes.shape, 1)))[:, 0])

    def blend(self, values: Array) -> Array:
        """From values at the nodes, (points, 4, levels) and NaN where undefined, to (points, levels).

        It is bilinear. With one node undefined, the plane through the other three covers their triangle.
        A point on a side, as far as rounded positions can tell, needs only the nodes of that side.
        """
        values = np.where((self.nodes == ABSENT)[..., None], np.nan, values)
        sides = np.clip(np.round(self.within), 0, 1)
        on_side = np.abs(self.within - sides) <= np.clip(self.rounding, 1e-3, 0.1)
        inside = _interpolated(values, self.within)
        return np.where(
            np.isnan(inside), _interpolated(values, np.where(on_side, sides, self.within)), inside
        )


def regular_stencil(indices: Array, shape: tuple[int, int], rounding: Array) -> Stencil:
    """For points at fractional `indices`, (points, 2), in an array of that shape. `rounding` is in bins."""
    first = np.floor(np.clip(indices, -2, shape))
    corners = first.astype(int)[:, None] + CORNERS
    inside = ((corners >= 0) & (corners < shape)).all(axis=2)
    nodes = np.where(inside, corners @ (shape[1], 1), ABSENT)
    return Stencil(nodes, indices % 1, rounding)


def positioned_stencil(nodes: Array, points: Array, rounding: float) -> Stencil:
    """For `points` among `nodes`, both (n, 2), whose coordinates are rounded to `rounding`.

    The nodes may come in any order, with any outline and gaps. They must be distinct and form rows and
    columns, whose directions and spacings are found from them. Raises IrregularNodes.
    """
    from scipy.spatial import KDTree

    if len(nodes) < 2:
        return Stencil(np.full((len(points), 4), ABSENT), np.zeros((len(points), 2)), np.zeros(2))
    steps = _bin_steps(nodes)
    # From here on, positions are counted in bins.
    nodes, points = ((xy - nodes[0]) @ np.linalg.inv(steps) for xy in (nodes, points))
    tree = KDTree(nodes)
    _check_regular(tree)
    nearest = nodes[tree.query(points)[1]]
    places = (nearest + np.floor(points - nearest))[:, None] + CORNERS
    distances, found = tree.query(places, distance_upper_bound=STRAY, p=np.inf)
    present = np.isfinite(distances)
    found = np.where(present, found, ABSENT)
    corners = np.where(present[..., None], nodes[found], places)
    on_plane = (corners * present[..., None]).sum(axis=1, keepdims=True) - 2 * corners[:, ::-1]
    corners = np.where((~present & (present.sum(axis=1, keepdims=True) == 3))[..., None], on_plane, corners)
    # Inverts the bilinear map of the nodes' own quadrilateral, which is close to the unit square.
    within = points - places[:, 0]
    for _ in range(8):
        within += points - np.einsum("pc,pcx->px", _bilinear(within), corners)
    return Stencil(found, within, rounding / np.linalg.norm(steps, axis=1))


def _interpolated(values: Array, within: Array) -> Array:
    weights, missing = _bilinear(within)[..., None], np.isnan(values)
    in_triangle = (missing.sum(axis=1, keepdims=True) == 1) & (weights <= weights[:, ::-1] + 1e-9)
    on_plane = np.nansum(values, axis=1, keepdims=True) - 2 * values[:, ::-1]
    values = np.where(missing & in_triangle, on_plane, values)
    return np.where(weights == 0, 0, weights * values).sum(axis=1)


def _bilinear(within: Array) -> Array:
    return np.where(CORNERS, within[:, None], 1 - within[:, None]).prod(axis=2)


def _probes(nodes: Array) -> Array:
    return nodes[np.random.default_rng(0).permutation(len(nodes))[:PROBES]]


def _bin_steps(nodes: Array) -> Array:
    """The step to the next node in a row, and that to the next row: (2, 2), the shorter first."""
    from scipy.spatial import KDTree

    probes = _probes(nodes)
    offsets = nodes[KDTree(nodes).query(probes, min(NEIGHBOURS, len(nodes)))[1][:, 1:]] - probes[:, None]
    shortest = _short(offsets[:, 0])
    if not (reach := STRAY * np.linalg.norm(shortest)):
        raise IrregularNodes("several lie at the same position")
    along = _centred(shortest, offsets, reach)
    normal = np.array([-along[1], along[0]])
    off_row = np.abs(offsets @ normal) > (along @ along) / 2
    if not off_row.any():
        return np.array([along, normal])
    across = _short(offsets[np.arange(len(probes)), off_row.argmax(axis=1)][off_row.any(axis=1)])
    across = across - np.round(across @ along / (along @ along)) * along
    return np.array([along, _centred(across, offsets, reach)])


def _short(offsets: Array) -> Array:
    """One of the shorter offsets: gaps lengthen many, and a stray node may shorten a few."""
    return offsets[np.argsort(np.linalg.norm(offsets, axis=1))[len(offsets) // 5]]


def _centred(step: Array, offsets: Array, reach: float) -> Array:
    """The mean of the offsets near `step`, which averages out the rounding of positions."""
    for _ in range(3):
        if (near := np.linalg.norm(offsets - step, axis=2) < reach).any():
            step = offsets[near].mean(axis=0)
    return step


def _check_regular(tree: Any) -> None:
    if (tree.query(tree.data, 2)[0][:, 1] < STRAY).any():
        raise IrregularNodes("several lie at the same position")
    probes = _probes(tree.data)
    offsets = tree.data[tree.query(probes, min(9, tree.n))[1][:, 1:]] - probes[:, None]
    if np.mean(np.abs(offsets - np.round(offsets)).max(axis=2) > STRAY) > 0.1:
        raise IrregularNodes("they do not form evenly spaced rows and columns")
