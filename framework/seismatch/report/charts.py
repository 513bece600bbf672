"""Charts as inline SVG. Styles are classes of page.css, and Markup escapes all text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from markupsafe import Markup

from seismatch.api import Array
from seismatch.report.axes import Axis, linear_axis, log_axis

WIDTH, HEIGHT = 360, 216
LEFT, RIGHT, TOP, BOTTOM = 56, 346, 8, 176
MARGIN = 0.04
Mark = tuple[str, Callable[[Array, Array], str], Array, Array]


@dataclass
class Chart:
    title: str
    x_label: str
    y_label: str
    x_unit: str = ""
    y_unit: str = ""
    note: str = ""
    x_axis: Callable[[float, float], Axis] = linear_axis
    y_axis: Callable[[float, float], Axis] = linear_axis
    _marks: list[Mark] = field(default_factory=list)
    _levels: list[tuple[str, float, float]] = field(default_factory=list)

    def line(self, style: str, x: Array, y: Array) -> None:
        self._add(f"line {style}", lambda x, y: "M" + _points(x, y, " "), x, y)

    def area(self, style: str, x: Array, y: Array) -> None:
        self._add(f"area {style}", lambda x, y: f"M{_points(x, y, ' ')}z", x, y)

    def dots(self, style: str, x: Array, y: Array) -> None:
        self._add(f"dots {style}", lambda x, y: f"M{_points(x, y, 'h0M')}h0", x, y)

    def bars(self, style: str, x: Array, low: Array, high: Array) -> None:
        def path(x: Array, y: Array) -> str:
            ends = zip(x[::2].tolist(), y[::2].tolist(), y[1::2].tolist(), strict=True)
            return "".join(f"M{at:g},{start:g}V{end:g}" for at, start, end in ends)

        self._add(f"bars {style}", path, np.repeat(x, 2), np.ravel([low, high], "F"))

    def spans(self, style: str, low: Array, high: Array, y: Array) -> None:
        """Bars that lie down."""

        def path(x: Array, y: Array) -> str:
            ends = zip(y[::2].tolist(), x[::2].tolist(), x[1::2].tolist(), strict=True)
            return "".join(f"M{start:g},{at:g}H{end:g}" for at, start, end in ends)

        self._add(f"bars {style}", path, np.ravel([low, high], "F"), np.repeat(y, 2))

    def fan(self, style: str, x: Array, percentiles: Array, joined: bool = True) -> None:
        """`percentiles` has the rows P10, P50 and P90."""
        low, middle, high = percentiles
        if joined and len(x) > 1:
            self.area(style, np.r_[x, x[::-1]], np.r_[low, high[::-1]])
            self.line(style, x, middle)
        else:
            self.bars(f"range {style}", x, low, high)
            self.dots(style, x, middle)

    def level(self, style: str, low: float, high: float) -> None:
        """A horizontal band, or a line if the two are equal."""
        self._levels.append((style, low, high))

    def svg(self) -> Markup:
        xs = np.concatenate([x for _, _, x, _ in self._marks])
        ys = np.concatenate([*(y for *_, y in self._marks), *(ends for _, *ends in self._levels)])
        across, up = _fitted(self.x_axis, xs), _fitted(self.y_axis, ys)

        def x_at(values: Array | float) -> Array:
            return np.round(LEFT + (RIGHT - LEFT) * across.share(values), 1)

        def y_at(values: Array | float) -> Array:
            return np.round(BOTTOM + (TOP - BOTTOM) * up.share(values), 1)

        paths = [("grid", "".join(f"M{LEFT},{y_at(at)}H{RIGHT}" for at, _ in up.ticks))]
        paths += [(s, f"M{LEFT},{y_at(a)}H{RIGHT}V{y_at(b)}H{LEFT}z") for s, a, b in self._levels]
        ticks = "".join(f"M{x_at(at)},{BOTTOM}v4" for at, _ in across.ticks)
        paths.append(("axis", f"M{LEFT},{BOTTOM}H{RIGHT}{ticks}"))
        paths += [(style, path(x_at(x), y_at(y))) for style, path, x, y in self._marks]
        parts = [Markup('<path class="{}" d="{}"/>').format(*path) for path in paths]
        parts += [text(x_at(at), BOTTOM + 16, label) for at, label in across.ticks]
        parts += [text(LEFT - 5, y_at(at).item() + 3.5, label, "end") for at, label in up.ticks]
        parts.append(text((LEFT + RIGHT) / 2, HEIGHT - 6, across.title(self.x_label, self.x_unit)))
        parts.append(text(-(TOP + BOTTOM) / 2, 11, up.title(self.y_label, self.y_unit), "upright"))
        return picture(WIDTH, HEIGHT, self.title, parts)

    def _add(self, style: str, path: Callable[[Array, Array], str], x: Array, y: Array) -> None:
        if len(x):
            self._marks.append((style, path, np.asarray(x, float), np.asarray(y, float)))


def text(x: Array | float, y: Array | float, content: object, style: str = "") -> Markup:
    return Markup('<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>').format(x, y, style, content)


def picture(width: float, height: float, title: str, parts: Sequence[Markup]) -> Markup:
    frame = Markup('<svg viewBox="0 0 {:.0f} {:.0f}" role="img" aria-label="{}">{}</svg>')
    return frame.format(width, height, title, Markup().join(parts))


def counting_axis(low: float, high: float) -> Axis:
    return linear_axis(min(low, -MARGIN), max(high, 1 + MARGIN), 8, whole=True)


def _fitted(make: Callable[[float, float], Axis], values: Array) -> Axis:
    if make is log_axis:
        positive = values[values > 0] if (values > 0).any() else np.ones(1)
        factor = (positive.max() / positive.min()) ** MARGIN
        return make(positive.min() / factor, positive.max() * factor)
    margin = MARGIN * np.ptp(values)
    return make(values.min() - margin, values.max() + margin)


def _points(x: Array, y: Array, between: str) -> str:
    return between.join(f"{a:g},{b:g}" for a, b in zip(x.tolist(), y.tolist(), strict=True))
