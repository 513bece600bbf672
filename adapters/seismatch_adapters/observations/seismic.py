"""Seismic surveys: values in cells, maps over layers, or windows in cubes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import Array, Fault, InputError, Model, SeismicData, Survey, TraceModel, format_time
from seismatch_adapters.observations.cubes import CUBE_SUFFIXES, BlankZeros
from seismatch_adapters.observations.errors import zero_error
from seismatch_adapters.observations.ert_seismic import find_ert_map
from seismatch_adapters.observations.maps import MAP_FORMATS
from seismatch_adapters.observations.point_tables import TABLE_SUFFIXES, read_points
from seismatch_adapters.observations.seismic_layout import SeismicLayout, lay_out
from seismatch_adapters.observations.seismic_settings import SeismicSettings, SurveyFile
from seismatch_adapters.observations.units import Quantity, quantity_of, same_unit
from seismatch_adapters.observations.windowed_cubes import WindowedCubes


class Seismic(SeismicSettings):
    """Surveys of one attribute, in each cell, as maps or in a window, absolute or as differences."""

    def files(self) -> list[Path]:
        files = super().files()
        for entry in self.surveys:
            # `read` reports what is wrong with a statement.
            with suppress(InputError):
                if entry.file and entry.ert_observation:
                    found = find_ert_map(entry.file, entry.ert_observation)
                    files += filter(None, (found.table, found.boundary))
        return files

    def read(self, model: Model, synthetic: bool) -> SeismicData:
        if model.grid is None:
            raise InputError("seismic data need a grid, and the simulator declares none")
        if "attribute" in self.model_fields_set and self.attribute != self.measured:
            message = f"the seismic model predicts `attribute: {self.measured}`, and no other"
            raise InputError(message, setting="attribute")
        static = any(entry.base is None for entry in self.surveys)
        if self.built_model:
            self.built_model.check(model.grid, static)
        unit, scale, quantity = self._unit(synthetic)
        polarity, layout = self._polarity(synthetic), lay_out(self, model.grid)
        files = SurveyFiles(self, layout, quantity, scale or 1.0, list(layout.set_aside))
        surveys, faults = [], []
        for index in range(len(self.surveys)):
            try:
                surveys.append(files.survey(index, synthetic))
            except InputError as error:
                faults += error.faults
        if faults:
            raise InputError(dict.fromkeys(faults))
        if not synthetic:
            files.refuse_too_weak(surveys)
        relative = any((stated := entry.error or self.error) and stated.relative for entry in self.surveys)
        unchanged = self.surroundings == "unchanged" and self.vertical_resolution > 0
        mixed = unchanged and static and len(surveys) > 1
        return SeismicData(
            self.measured,
            layout.points,
            layout.operator(self, zero_outside=unchanged and not static),
            surveys,
            unit,
            scale or 1.0,
            files.set_aside,
            (lambda index, values: files.errors(index, values.copy())) if relative else None,
            change_operator=layout.operator(self, zero_outside=True) if mixed else None,
            sampling=layout.sampling,
            unknown_scale=scale is None,
            polarity=polarity,
            check_polarity=self.check_polarity and (self.is_signed or scale is None) and not synthetic,
        )

    def _unit(self, synthetic: bool) -> tuple[str, float | None, Quantity | None]:
        """Its name, its size in SI units or None if that is unknown, and the values that are credible."""
        name, unit = self.measured, self.unit
        quantity = quantity_of(name, self.predicted)
        if self.is_trace and not self.predicted.units and same_unit(unit or "", "%"):
            raise InputError("traces cannot be matched as a change in %: give the difference", setting="unit")
        if self.scale is not None:
            return unit or "", None if self.scale == "unknown" else 1 / self.scale, None
        if self.is_trace and not (unit and self.predicted.units):
            return unit or "", None, None
        if quantity is None:
            if unit and self.built_model:
                message = "the seismic model names no units, so state the data's `scale`"
                raise InputError(f"{message}: their value where it predicts 1", setting="unit")
            return unit or "", 1.0, None
        if unit is None and (synthetic or "1" in quantity.units):
            unit = next((each for each, size in quantity.units.items() if size == 1), None)
        if unit is None or (scale := quantity.scale(unit)) is None:
            problem = "needs its `unit`" if unit is None else f"has no unit {unit}"
            percent = ", or % for a change with no `seismic_model`" * quantity.elastic
            advice = f"Use one of {', '.join(quantity.units)}{percent}, or set `scale: unknown`"
            raise InputError(f"{name} {problem}. {advice}", setting="unit")
        return unit, scale, quantity

    @property
    def is_signed(self) -> bool:
        """Whether the data may state a `polarity`."""
        return self.is_trace or self.predicted.has_polarity

    def _polarity(self, synthetic: bool) -> int:
        signed = self.window is None or self.window.statistic != "rms"
        if self.polarity is None and self.predicted.has_polarity and signed and not synthetic:
            choices = "`polarity: increase_is_peak` or `polarity: increase_is_trough`"
            raise InputError(
                f"say how an increase in impedance with depth shows: {choices}", setting="polarity"
            )
        if self.polarity and not self.is_signed:
            raise InputError("only traces have a polarity. Differences have a `sign`", setting="polarity")
        return -1 if self.polarity == "increase_is_trough" else 1


@dataclass(eq=False)
class SurveyFiles:
    """Reads the values and errors of one data set's surveys."""

    stated: SeismicSettings
    layout: SeismicLayout
    quantity: Quantity | None
    scale: float
    set_aside: list[Fault]
    _own_errors: dict[int, Array] = field(default_factory=dict)
    """By survey, those in its table or from its quiet window. NaN where there is none."""
    _quiet: dict[int, Array] = field(default_factory=dict)

    def survey(self, index: int, synthetic: bool) -> Survey:
        entry = self.stated.surveys[index]
        values = None if synthetic else self._values(index)
        errors = self.errors(index, values)
        if values is not None:
            self._review(entry, values, errors)
        base = None if entry.base is None else np.datetime64(entry.base, "s")
        return Survey(np.datetime64(entry.date, "s"), values, errors, base, self._quiet.get(index))

    def refuse_too_weak(self, surveys: Sequence[Survey]) -> None:
        """It takes them all together, since one survey may rightly show no change."""
        largest = max(np.nanmax(np.abs(each.values)) for each in surveys if each.values is not None)
        if self.quantity and largest * self.scale < self.quantity.least:
            found = (
                f"no value passes {largest:.3g} {self.stated.unit}, which is less than any survey can measure"
            )
            advice = f"They seem to be in another unit. If they are right, state `scale: {1 / self.scale:g}`"
            raise InputError(f"{found}. {advice}", setting="unit")

    def errors(self, index: int, values: Array | None) -> Any:
        """Also masks the values whose error is undefined."""
        entry, size = self.stated.surveys[index], len(self.layout.rows)
        own = self._own_errors.get(index, np.full(size, np.nan))
        if entry.error_file is not None:
            errors = np.where(np.isnan(own), self._at_points(entry.error_file, entry), own)
            if values is not None:
                values[np.isnan(errors)] = np.nan
            used = np.ones(size, bool) if values is None else np.isfinite(values)
            if not used.any() or not (errors[used] > 0).all():
                raise InputError("errors must be above 0 at each point that is used", str(entry.error_file))
            return np.where(used, errors, np.median(errors[used]))
        if (stated := entry.error or self.stated.error) is None:
            if np.isnan(own).all() or values is None:
                return None
            if np.isnan(own[np.isfinite(values)]).any():
                raise InputError("some points have no error: fill it in, or set `error`", str(entry.file))
            return np.nan_to_num(own, nan=np.nanmedian(own))
        errors = np.where(np.isnan(own), stated.of(np.full(size, np.nan) if values is None else values), own)
        if zeros := np.count_nonzero(errors == 0):
            what = f"at {zeros:,} points, the survey of {format_time(entry.date)}"
            raise InputError(zero_error(what), setting="error")
        return errors

    def _values(self, index: int) -> Array:
        stated, entry, quantity = self.stated, self.stated.surveys[index], self.quantity
        if entry.file is None:
            message = "this survey has no file: name one, or list this data set under twin.data"
            raise InputError(message, setting=f"surveys.{index}")
        window, sampling = stated.window, self.layout.sampling
        is_rms = window and window.statistic == "rms" and (entry.base is None or window.of == "difference")
        signed = entry.base is not None and entry.base_file is None and not is_rms
        if signed and stated.sign is None:
            message = (
                "say what the differences hold: `sign: monitor_minus_base` or `sign: base_minus_monitor`"
            )
            raise InputError(message, setting="sign")
        values = self._file_values(index, entry.file)
        if not len(known := values[np.isfinite(values)]):
            raise InputError("this file has no defined value at any point that is used", str(entry.file))
        if quantity and not quantity.plausible(known * self.scale, entry.base is not None):
            fitting = (
                u for u, s in quantity.units.items() if quantity.plausible(known * s, entry.base is not None)
            )
            what = f"a change in {stated.measured}" if entry.base else f"a reservoir's {stated.measured}"
            found = f"values from {known.min():.4g} to {known.max():.4g} {stated.unit or ''}".strip()
            hint = f"They would fit the unit {fit}. " if (fit := next(fitting, None)) else ""
            advice = "Check `unit`, and that differences, and only they, have a `base`"
            raise InputError(f"{found} cannot be {what}. {hint}{advice}", str(entry.file))
        if is_rms and known.min() < 0:
            message = "an RMS is never negative. A difference of two needs a `base`, and `of: each_survey`"
            raise InputError(
                f"{message}. Where removing the noise floor leaves less than 0, write 0", str(entry.file)
            )
        flipped = signed and stated.sign == "base_minus_monitor" and not (sampling and sampling.sign < 0)
        return -values if flipped else values

    def _file_values(self, index: int, path: Path) -> Array:
        entry, layout = self.stated.surveys[index], self.layout
        # Programs write 0 where they have no value, and no rock has an impedance of 0.
        blank: BlankZeros = "traces" if self.stated.zero_traces == "masked" else "none"
        quantity = quantity_of(self.stated.measured, self.stated.predicted)
        if quantity and quantity.low > 0 and entry.base is None and not self.stated.is_trace:
            blank = "samples"
        if layout.sampling and path.suffix.lower() in CUBE_SUFFIXES:
            used = layout.where.footprint.points[layout.sampling.used]
            model, checked = self.stated.built_model, self.stated.check_wavelet
            wavelet = model.wavelet_to_check() if checked and isinstance(model, TraceModel) else None
            cubes = WindowedCubes(
                layout.sampling, replace(layout.where.footprint, points=used), blank, wavelet
            )
            values, noise = cubes.read(index, path, entry.base_file, entry.segy or self.stated.segy)
            if noise is not None:
                self._quiet[index] = noise
                self._own_errors[index] = np.full(len(values), np.sqrt(np.nanmean(noise**2)))
            return values
        window = self.stated.window
        if window and (window.statistic is None or window.quiet_shift is not None or entry.base_file):
            message = "this is no cube, so the window needs a `statistic`"
            raise InputError(f"{message}, and there can be no `quiet_shift` or `base_file`", str(path))
        if not entry.ert_observation and path.suffix.lower() not in TABLE_SUFFIXES:
            return self._at_points(path, entry, entry.property, blank)
        self._require_map(path)
        named = find_ert_map(path, entry.ert_observation) if entry.ert_observation else None
        table = read_points(named.table if named else path, layout.where.tables, blank == "samples")
        if named:
            table = table.only(named.inside(table.positions), "lie outside the BOUNDARY")
        values, errors, set_aside = table.in_columns(layout.where.points[0], layout.where.footprint)
        self._own_errors[index] = errors[layout.rows]
        self.set_aside += set_aside
        return values[layout.rows]

    def _require_map(self, path: Path) -> None:
        if not self.layout.where.is_map:
            advice = (
                "say which layers it stands for with `map_layers`"
                + ", or with a `window`" * self.stated.is_trace
            )
            raise InputError(f"this is a map of {self.stated.measured}: {advice}", str(path))

    def _at_points(
        self, path: Path, entry: SurveyFile, name: str | None = None, blank: BlankZeros = "none"
    ) -> Array:
        if (suffix := path.suffix.lower()) in (*MAP_FORMATS, *TABLE_SUFFIXES):
            self._require_map(path)
        if suffix in CUBE_SUFFIXES and (self.stated.window or self.stated.predicted.per_column):
            raise InputError("this must be a map, and not a cube", str(path))
        segy = entry.segy or self.stated.segy
        return self.layout.where.read(path, segy, name, blank, self.stated.unit)[self.layout.rows]

    def _review(self, entry: SurveyFile, values: Array, errors: Array | None) -> None:
        """Refuses errors in another unit than the values, and lists the points that have no value."""
        known, quantity, stated = np.isfinite(values), self.quantity, self.stated
        if errors is not None and quantity and quantity.elastic:
            typical = float(np.median(errors[known]))
            if not quantity.low / 2500 <= typical * self.scale <= quantity.high:
                message = f"an error of {typical:.4g} {stated.unit} is not credible for {stated.measured}"
                raise InputError(f"{message}. Errors are in the unit of the values", setting="error")
        if not known.all():
            message = f"{np.count_nonzero(~known):,} of {len(values):,} points are undefined or not covered"
            self.set_aside.append(Fault(message, str(entry.file)))
