"""Maps, interpolated at positions in the model."""

from pathlib import Path

import numpy as np

from seismatch.api import Array, InputError
from seismatch_adapters.grid_files.properties import undefined
from seismatch_adapters.observations.bins import IrregularNodes, Stencil, positioned_stencil, regular_stencil
from seismatch_adapters.observations.footprint import Footprint
from seismatch_adapters.user_files import read_text, reading

MAP_FORMATS = {".gri": "irap_binary", ".irapbin": "irap_binary", ".zmap": "zmap_ascii", ".pmd": "petromod"}
MAP_FORMATS |= dict.fromkeys((".irap", ".irapasc", ".fgr"), "irap_ascii") | {".ijxyz": "ijxyz"}


def sample_map(path: Path, footprint: Footprint, zero_is_blank: bool) -> Array:
    """A value for each point of the footprint. NaN outside the map and where it is undefined."""
    form = MAP_FORMATS[path.suffix.lower()]
    with reading(path, "map"):
        stencil, values, outline = (
            _listed(path, footprint) if form == "ijxyz" else _gridded(path, form, footprint)
        )
    if not stencil.covered.any():
        raise InputError(footprint.why_missed(outline), str(path))
    values = values[stencil.nodes, None]
    return stencil.blend(np.where(undefined(values) | (zero_is_blank & (values == 0)), np.nan, values))[:, 0]


def _gridded(path: Path, form: str, footprint: Footprint) -> tuple[Stencil, Array, Array]:
    """The stencil, the nodes' values, and the map's corners in its own unit."""
    import xtgeo

    surface = xtgeo.surface_from_file(path, fformat=form)
    cos, sin = np.cos(np.radians(surface.rotation)), np.sin(np.radians(surface.rotation))
    spacing = np.array([surface.xinc, surface.yinc * surface.yflip])
    origin, steps = np.array([surface.xori, surface.yori]), spacing[:, None] * [[cos, sin], [-sin, cos]]
    last_i, last_j = surface.ncol - 1, surface.nrow - 1
    outline = origin + np.array([(0, 0), (last_i, 0), (0, last_j), (last_i, last_j)]) @ steps
    indices = (footprint.points / footprint.metres_per_unit - origin) @ np.linalg.inv(steps)
    stencil = regular_stencil(indices, (surface.ncol, surface.nrow), _rounding(outline) / np.abs(spacing))
    return stencil, np.ma.filled(surface.values, np.nan).ravel(), outline


def _listed(path: Path, footprint: Footprint) -> tuple[Stencil, Array, Array]:
    """The same for lines of inline, crossline, x, y and value, of which any may be left out."""
    table = np.loadtxt(read_text(path).splitlines(), comments=("@", "#", "EOB"), usecols=(2, 3, 4), ndmin=2)
    nodes, unit = table[:, :2], footprint.metres_per_unit
    try:
        return positioned_stencil(nodes, footprint.points / unit, _rounding(nodes)), table[:, 2], nodes
    except IrregularNodes as error:
        raise InputError(f"these points are not the nodes of a map: {error}", str(path)) from None


def _rounding(coordinates: Array) -> float:
    """Map formats keep coordinates in single precision, which is half a metre in a UTM northing."""
    return float(np.spacing(np.float32(np.abs(coordinates).max())))
