"""The values of a data set's points in the window of an observed cube."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seismatch.api import Array, InputError
from seismatch_adapters.observations.cubes import BlankZeros, Cube
from seismatch_adapters.observations.footprint import Footprint
from seismatch_adapters.observations.segy_headers import SegyHeaders
from seismatch_adapters.observations.spectra import check_wavelet
from seismatch_adapters.observations.window_sampling import WindowSampling


@dataclass(frozen=True, eq=False)
class WindowedCubes:
    sampling: WindowSampling
    footprint: Footprint
    """Of the columns that have points."""
    blank: BlankZeros
    wavelet: Callable[[Array], Array] | None = None
    """Against time in seconds, if the cubes' frequency is to be compared with it."""

    def read(
        self, survey: int, file: Path, base_file: Path | None, segy: SegyHeaders
    ) -> tuple[Array, Array | None]:
        """Each point's value, and a sample of their noise if there is a quiet window."""
        sampling, window = self.sampling, self.sampling.window
        is_difference = sampling.dates[survey][1] is not None
        if is_difference and not base_file and window.of == "each_survey" and not window.is_linear:
            message = f"a cube of differences does not give each survey's {window.statistic}"
            raise InputError(f"{message}: name the monitor's cube as `file`, and add `base_file`", str(file))
        monitor, quiet = self._samples(file, segy)
        values, signal = sampling.points_of(monitor), monitor
        sampling.keep_signed(survey, monitor)
        if base_file:
            base, quiet_base = self._samples(base_file, segy)
            values, quiet = sampling.of_pair(monitor, base), quiet - quiet_base
            signal = monitor if window.of == "each_survey" else sampling.sign * (monitor - base)
            sampling.keep_signed(survey, sampling.sign * (monitor - base))
        return values, None if window.quiet_shift is None else sampling.measure_noise(survey, signal, quiet)

    def _samples(self, path: Path, segy: SegyHeaders) -> list[Array]:
        """In the window, and in the quiet window, which is empty if there is none."""
        levels, unit = self.sampling.between(*self.sampling.placed.in_cube()), self.sampling.axis_unit
        shift = self.sampling.window.quiet_shift
        if shift is not None and abs(shift) < (length := float(np.median(np.ptp(levels, axis=1)))):
            message = f"the quiet window overlaps the window itself, which is about {length:.0f} {unit} long"
            raise InputError(message, setting="window.quiet_shift")
        cube = Cube(path, self.footprint, segy)
        first, last = cube.span
        if not ((levels[:, 0] >= first) & (levels[:, -1] <= last)).any():
            spans = f"the cube spans {first:g} to {last:g} {unit}"
            spans += f", and the window {levels.min():.0f} to {levels.max():.0f} {unit}"
            advice = f"Both must be in {'time' if unit == 'ms' else 'depth'}. If the headers are wrong, set"
            raise InputError(f"{spans}. {advice} `segy: {{first_sample, sample_interval}}`", str(path))
        if self.wavelet and self.sampling.placed.in_time:
            check_wavelet(self.wavelet, cube, levels)
        # A part that was muted or padded says nothing about the noise.
        quiet = levels[:, :0] if shift is None else cube.at(levels + shift, "runs")
        return [cube.at(levels, self.blank), quiet]
