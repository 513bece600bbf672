"""Surveys as geophysicists look at them: maps with north up, and vertical sections."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from seismatch.analysis.placed_surveys import PlacedSurveys
from seismatch.api import Array, ColumnMap, Grid
from seismatch.report.charts import text
from seismatch.report.maps import LEFT, TOP, Atlas, Map

MOST_PIXELS_ACROSS, PIXELS_PER_CELL = 160, 4
SECTION_ASPECT = 0.7


class LabelledAtlas(Atlas):
    """Draws a raster of its own, whose axes each have a first value, a title and a last value."""

    def __init__(
        self,
        raster: Grid,
        layers: int,
        wells: Mapping[str, Sequence[int]],
        across: Sequence[str],
        upward: Sequence[str],
    ) -> None:
        self._across, self._upward = across, upward
        super().__init__(raster, wells, (layers, *raster.active.shape[1:]))

    def _edges(self) -> list[Markup]:
        bottom, styles = TOP + self._height, ("start", "", "end")
        across = [text(LEFT + n * self._width / 2, bottom + 11, self._across[n], styles[n]) for n in range(3)]
        # A short side has room for one label only.
        upward = [
            text(n * self._height / 2, 0, self._upward[n], styles[n])
            for n in range(3 if self._height > 120 else 1)
        ]
        turned = Markup('<g transform="translate({},{:.1f}) rotate(-90)">{}</g>')
        return [super()._edges()[0], *across, turned.format(LEFT - 5, bottom, Markup().join(upward))]


class NorthUpAtlas(LabelledAtlas):
    """Of the samples of traces it shows the strongest level, since their mean holds little but noise."""

    def __init__(self, placed: PlacedSurveys, wells: Mapping[str, Sequence[int]]) -> None:
        positions, steps = placed.columns.positions, placed.columns.steps()
        reach = np.abs(steps).sum(axis=1) / 2
        low, high = (positions - reach).min(axis=0), (positions + reach).max(axis=0)
        cell = np.median(np.linalg.norm(steps, axis=2), axis=0).min()
        nx, ny = (
            np.clip(np.round((high - low) / cell * PIXELS_PER_CELL), 2, MOST_PIXELS_ACROSS)
            .astype(int)
            .tolist()
        )
        pixel = (high - low) / (nx, ny)
        raster = Grid.regular((nx, ny, 1), (pixel[0], pixel[1], 1.0))
        self._placed, self._pixels = placed, low + raster.centres[:, :2]
        every = ColumnMap.of(placed.grid)
        indices, marks = np.argwhere(every.mask)[:, ::-1], {}
        for name, head in wells.items():
            # A well's head may lie over an inactive column.
            position = (
                every.positions[np.abs(indices - head).sum(axis=1).argmin()] / placed.metres_per_map_unit
            )
            if ((position >= low) & (position <= high)).all():
                marks[name] = ((position - low) / pixel - 0.5).tolist()
        unit = "m" if placed.metres_per_map_unit == 1 else "ft"
        labels = ([f"{low[n]:.0f}", f"{name} ({unit})", f"{high[n]:.0f}"] for n, name in enumerate("xy"))
        data, self._shown, self.note = placed.data, slice(None), ""
        if data.levels is not None:
            level = int(np.nansum(data.box(data.observed) ** 2, axis=(0, 2, 3)).argmax())
            self._shown, levels = slice(level, level + 1), data.box(data.levels)
            below = f"{np.nanmedian(levels[level] - levels[0]):.3g} {data.axis_unit}"
            self.note = (
                f"The maps show the sample {below} below the window's top, where the data are strongest."
            )
        super().__init__(raster, len(data.points[self._shown]), marks, *labels)

    def draw(self, boxes: Mapping[str, Array], colours: str, unit: str, log: bool = False) -> list[Map]:
        rasters = {title: self._placed.on_map(box[self._shown], self._pixels) for title, box in boxes.items()}
        shape = (-1, self._ny, self._nx)
        return super().draw(
            {title: each.reshape(shape) for title, each in rasters.items()}, colours, unit, log
        )


class SectionAtlas(LabelledAtlas):
    """Along the grid's longer axis, on the line where the observed values vary most."""

    def __init__(self, placed: PlacedSurveys) -> None:
        data = placed.data
        known = np.isfinite(data.observed)
        level = np.where(known, data.observed, 0).sum(axis=1, keepdims=True) / known.sum(
            axis=1, keepdims=True
        )
        energy = np.nansum(data.box(np.nansum((data.observed - level) ** 2, axis=0)), axis=0)
        along_i = energy.shape[1] >= energy.shape[0]
        has_points = np.asarray(data.points.any(axis=0))
        line = int(np.where(has_points, energy + 1e-300, 0).sum(axis=int(along_i)).argmax())
        used = np.flatnonzero(has_points[line] if along_i else has_points[:, line])
        self._placed, self._line = placed, np.zeros(energy.shape, bool)
        (self._line if along_i else self._line.T)[line, used[0] : used[-1] + 1] = True
        self._axis, count = placed.axis(self._line), int(used[-1] - used[0] + 1)
        along, fixed = "ij" if along_i else "ji"
        self.title = f"section at {fixed} = {line + 1}"
        # A raster one pixel wide has no proportions.
        self._repeats = 1 if count > 1 else 2
        columns, rows = count * self._repeats, len(self._axis)
        raster = Grid.regular((columns, rows, 1), (1 / columns, SECTION_ASPECT / rows, 1.0))
        vertical = f"{'time' if placed.axis_unit == 'ms' else 'depth'} ({placed.axis_unit})"
        across = [str(used[0] + 1), along, str(used[-1] + 1)]
        super().__init__(raster, 1, {}, across, [f"{self._axis[-1]:.0f}", vertical, f"{self._axis[0]:.0f}"])

    def draw(self, boxes: Mapping[str, Array], colours: str, unit: str, log: bool = False) -> list[Map]:
        sections = {
            title: self._placed.traces(box, self._line, self._axis)
            .repeat(self._repeats, axis=0)
            .T[None, ::-1]
            for title, box in boxes.items()
        }
        return super().draw(sections, colours, unit, log)
