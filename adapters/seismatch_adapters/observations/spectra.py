"""Whether a wavelet has a cube's frequency. One that is read at a wrong sampling is off twofold or more."""

from collections.abc import Callable

import numpy as np

from seismatch.api import Array, InputError
from seismatch_adapters.observations.cubes import Cube

MARGIN, LONGEST = 80.0, 1000.0  # In ms: around the window, and the most that is looked at.
MOST_TRACES = 500
FREQUENCIES = 1024
MOST_RATIO = 1.7  # A thin bed raises the frequency of a Ricker wavelet by up to 1.4.
PEAKED = 6.0  # Times the median power. A flatter spectrum is noise, and says nothing of the wavelet.


def check_wavelet(wavelet: Callable[[Array], Array], cube: Cube, levels: Array) -> None:
    """`wavelet` takes seconds. `levels` are those of the window, in ms, (points, n)."""
    reach = min(np.median(np.ptp(levels, axis=1)) / 2 + MARGIN, LONGEST / 2)
    offsets = np.arange(-reach, reach, cube.interval)
    samples = np.nan_to_num(cube.at(levels.mean(axis=1, keepdims=True) + offsets, "traces"))
    samples = samples[:: len(samples) // MOST_TRACES + 1]
    power = _power((samples - samples.mean(axis=1, keepdims=True)) * np.hanning(len(offsets)))
    if power.max() <= PEAKED * np.median(power):
        return
    found = _dominant(power, cube.interval)
    own = _dominant(_power(wavelet(np.arange(-LONGEST / 2, LONGEST / 2) / 1000)[None]), 1.0)
    if not 1 / MOST_RATIO < found / own < MOST_RATIO:
        raise InputError(
            f"around the window this cube is strongest at about {found:.0f} Hz, and the wavelet at {own:.0f} "
            "Hz. Check the wavelet's times or its sample interval. If they are right, set "
            "`check_wavelet: false`",
            str(cube.path),
        )


def _power(traces: Array) -> Array:
    return np.mean(np.abs(np.fft.rfft(traces, max(2 * FREQUENCIES, traces.shape[1]))) ** 2, axis=0)


def _dominant(power: Array, interval: float) -> float:
    """In Hz, from an interval in ms. The squares of the power as weights keep weak, broad noise out of it."""
    return float(np.average(np.linspace(0, 500 / interval, len(power)), weights=(power / power.max()) ** 2))
