"""Maps in i and j. One PNG holds the mean over layers and, below it, each layer; a slider picks the frame."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
from markupsafe import Markup
from PIL import Image

from seismatch.api import Array, Grid
from seismatch.report.axes import Axis, linear_axis, log_axis, widened
from seismatch.report.charts import picture, text

LEVELS = 47  # Odd, so that zero has a colour of its own.
MOST_PIXELS = 40_000  # Of one layer.
MOST_LAYERS = 30
MOST_NAMED_WELLS = 12
WIDTH, TALLEST, LEFT, TOP = 200, 330, 24, 6
COLOURS = {
    "value": ("#2b1f5c", "#365c8d", "#238a8d", "#4dbd72", "#f4e542"),
    "signed": ("#1b4f8f", "#78aed3", "#f6f4ef", "#e8976f", "#9c1c26"),
    "spread": ("#fdf6e3", "#f3c178", "#d9694a", "#8c2d5f", "#2d1647"),
}


@dataclass(frozen=True)
class Map:
    title: str
    svg: Markup


@dataclass(frozen=True)
class Row:
    title: str
    maps: Sequence[Map]
    note: str = ""


class Atlas:
    """Draws boxes of one shape, (layers, ny, nx), with NaN outside the data."""

    def __init__(self, grid: Grid, wells: Mapping[str, Sequence[int]], shape: Sequence[int]) -> None:
        layers, self._ny, self._nx = shape
        self._stride = ceil(sqrt(self._nx * self._ny / MOST_PIXELS))
        self._chosen = np.unique(np.linspace(0, layers - 1, min(layers, MOST_LAYERS)).round().astype(int))
        self.layers: list[int] = (self._chosen + 1).tolist() if layers > 1 else []
        aspect, self._j_up = _proportions(grid)
        aspect = float(np.clip(aspect * self._ny / self._nx, 0.25, 2.5))
        self._width = min(WIDTH, TALLEST / aspect)
        self._height = self._width * aspect
        self.wells = wells if grid.active.shape[1:] == (self._ny, self._nx) else {}
        self.wells_named = len(self.wells) <= MOST_NAMED_WELLS
        self._overlay = Markup().join([*self._edges(), *self._well_marks()])

    def draw(self, boxes: Mapping[str, Array], colours: str, unit: str, log: bool = False) -> list[Map]:
        """A map for each title, on one colour scale. With `log`, the boxes hold logarithms to base 10."""
        thinned = [box[:, :: self._stride, :: self._stride] for box in boxes.values()]
        views = {"whole": [_layer_mean(box) for box in thinned]}
        if self.layers and len(thinned[0]) > 1:
            views["layer"] = [box[self._chosen] for box in thinned]
        limits = {view: _limits(frames, colours) for view, frames in views.items()}
        legends = [
            Markup('<g class="{}">{}</g>').format(
                view * (len(views) > 1), self._legend(_axis(*limits[view], log), colours, unit)
            )
            for view in views
        ]
        maps = []
        for index, title in enumerate(boxes):
            frames = np.concatenate([_levels(views[view][index], *limits[view]) for view in views])
            parts = [self._image(frames[:, ::-1] if self._j_up else frames, colours), self._overlay, *legends]
            maps.append(Map(title, picture(LEFT + WIDTH + 12, TOP + self._height + 60, title, parts)))
        return maps

    def _image(self, frames: Array, colours: str) -> Markup:
        count, rows, columns = frames.shape
        return Markup(
            '<svg x="{}" y="{}" width="{:.1f}" height="{:.1f}" viewBox="0 0 {} {}" '
            'preserveAspectRatio="none">'
            '<image class="{}" style="--rows:{}px" width="{}" height="{}" href="{}"/></svg>'
        ).format(
            *(LEFT, TOP, self._width, self._height, columns, rows, "frames" * (count > 1), rows),
            *(columns, count * rows, _png(frames.reshape(-1, columns), colours)),
        )

    def _edges(self) -> list[Markup]:
        right, bottom = LEFT + self._width, TOP + self._height
        upper, lower = (self._ny, 1) if self._j_up else (1, self._ny)
        return [
            Markup('<path class="axis" d="M{},{}H{:.1f}V{:.1f}H{}z"/>').format(
                LEFT, TOP, right, bottom, LEFT
            ),
            text(LEFT, bottom + 11, 1, "start"),
            text((LEFT + right) / 2, bottom + 11, "i"),
            text(right, bottom + 11, self._nx, "end"),
            text(LEFT - 3, TOP + 8, upper, "end"),
            text(LEFT - 5, (TOP + bottom) / 2 + 3, "j", "end"),
            text(LEFT - 3, bottom, lower, "end"),
        ]

    def _well_marks(self) -> list[Markup]:
        marks = []
        for name, (i, j) in self.wells.items():
            across, down = (i + 0.5) / self._nx, (self._ny - j - 0.5 if self._j_up else j + 0.5) / self._ny
            x, y = LEFT + across * self._width, TOP + down * self._height
            marks.append(Markup('<circle cx="{:.1f}" cy="{:.1f}" r="2"/>').format(x, y))
            side, shift = ("end", -4) if across > 0.6 else ("start", 4)
            marks.append(text(x + shift, max(y + 3, TOP + 9), name, f"well {side}"))
        return marks

    def _legend(self, axis: Axis, colours: str, unit: str) -> Markup:
        top = TOP + self._height + 19
        bar = Markup('<image x="{}" y="{:.1f}" width="{}" height="7" preserveAspectRatio="none" href="{}"/>')
        parts = [bar.format(LEFT, top, WIDTH, _png(np.arange(1, LEVELS + 1, dtype=np.uint8)[None], colours))]
        parts += [text(LEFT + WIDTH * axis.share(at), top + 19, label) for at, label in axis.ticks]
        return Markup().join([*parts, text(LEFT + WIDTH / 2, top + 33, axis.title("", unit))])


def _proportions(grid: Grid) -> tuple[float, bool]:
    """A cell's length along j over that along i, and whether j runs upward when seen from above."""
    step = max(1, grid.size // 5000)
    indices, centres = grid.ijk[::step, :2], grid.centres[::step, :2]
    along_i, along_j = np.linalg.lstsq(indices - indices.mean(0), centres - centres.mean(0))[0]
    if not (turn := along_i[0] * along_j[1] - along_i[1] * along_j[0]):
        return 1.0, True
    return float(np.hypot(*along_j) / np.hypot(*along_i)), bool(turn > 0)


def _layer_mean(box: Array) -> Array:
    counts = np.isfinite(box).sum(axis=0, keepdims=True)
    return np.nansum(box, axis=0, keepdims=True) / np.where(counts, counts, np.nan)


def _limits(boxes: Sequence[Array], colours: str) -> tuple[float, float]:
    values = np.concatenate([box[np.isfinite(box)] for box in boxes])
    low, high = np.percentile(values, (0.5, 99.5)) if values.size else (0.0, 0.0)
    if colours == "value":
        return widened(low, high)
    size = float(max(-low, high) or np.abs(values).max(initial=0) or 1)
    return (-size if colours == "signed" else 0.0), size


def _axis(low: float, high: float, log: bool) -> Axis:
    return log_axis(10**low, 10**high, 4) if log else linear_axis(low, high)


def _levels(values: Array, low: float, high: float) -> Array:
    """Level 0 is transparent."""
    levels = np.clip((values - low) * (LEVELS / (high - low)), 0, LEVELS - 1) + 1
    return np.nan_to_num(levels).astype(np.uint8)


def _png(levels: Array, colours: str) -> str:
    anchors = np.array([list(bytes.fromhex(colour[1:])) for colour in COLOURS[colours]])
    at = np.linspace(0, len(anchors) - 1, LEVELS)
    palette = np.transpose([np.interp(at, range(len(anchors)), channel) for channel in anchors.T])
    image, file = Image.fromarray(np.ascontiguousarray(levels)), io.BytesIO()
    image.putpalette(bytes(3) + palette.round().astype(np.uint8).tobytes())
    image.save(file, "PNG", transparency=0)
    return "data:image/png;base64," + b64encode(file.getvalue()).decode()
