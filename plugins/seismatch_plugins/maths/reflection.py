"""Reflection coefficients, wavelets, and the convolution of the two.

Times are two-way and in seconds, frequencies in Hz and angles in radians.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SAMPLES_PER_PERIOD = 64  # Traces then agree with the exact sum to 0.3 % of a reflection's peak.
SAMPLES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Pulse:
    """What one interface of unit strength adds to a trace, against the time since its arrival."""

    at: Callable[[Array], Array]
    frequency: float
    """A typical one, which sets the sampling."""
    reach: float
    """It is taken to be 0 farther than this from the arrival."""

    def distorted(self, stretch: float, delay: float) -> "Pulse":
        return Pulse(
            lambda times: self.at((times - delay) / stretch),
            self.frequency / stretch,
            self.reach * stretch + abs(delay),
        )


def zoeppritz(upper: Array, lower: Array, angle: float) -> Array:
    """The P-P reflection coefficient of a plane wave (Aki and Richards 2002, Quantitative Seismology, 5.40).

    `upper` and `lower` hold vp, vs and density on axis 0. Past the critical angle it is the real part.
    """
    (alpha1, beta1, rho1), (alpha2, beta2, rho2) = upper, lower
    p2 = (np.sin(angle) / alpha1) ** 2
    # The vertical slownesses, which are imaginary for a wave that cannot propagate.
    i1, j1, i2, j2 = (np.emath.sqrt(1 / speed**2 - p2) for speed in (alpha1, beta1, alpha2, beta2))
    d = 2 * (rho2 * beta2**2 - rho1 * beta1**2)
    a, b, c = rho2 - rho1 - d * p2, rho2 - d * p2, rho1 + d * p2
    E, F, G, H = b * i1 + c * i2, b * j1 + c * j2, a - d * i1 * j2, a - d * i2 * j1
    return np.real(((b * i1 - c * i2) * F - (a + d * i1 * j2) * H * p2) / (E * F + G * H * p2))


def ricker(frequency: float) -> Pulse:
    def at(times: Array) -> Array:
        square = (np.pi * frequency * times) ** 2
        return (1 - 2 * square) * np.exp(-square)

    return Pulse(at, frequency, 1.5 / frequency)


def sampled_wavelet(times: Array, values: Array) -> Pulse:
    """The band-limited wavelet through evenly spaced samples, whatever their interval."""
    interval = times[1] - times[0]
    size = max(4096, 2 * len(values))
    power = np.abs(np.fft.rfft(values, size)) ** 2
    frequency = float(np.sqrt(power @ np.fft.rfftfreq(size, interval) ** 2 / power.sum()))

    def at(lags: Array) -> Array:
        return np.sinc((lags[:, None] - times) / interval) @ values

    return Pulse(at, frequency, float(np.abs(times).max()))


def band_limited_step(corners: tuple[float, float, float, float]) -> Pulse:
    """A unit step through the zero-phase trapezoidal (Ormsby) filter with these four corners.

    It is the integral over f of H(f) sin(2πft) / (πf), which has a closed form on each side of the trapezoid.
    """
    from scipy.special import sici

    def at(times: Array) -> Array:
        def low_pass(full: float, none: float) -> Array:
            def ramp(f: float) -> Array:
                phase = 2 * np.pi * f * times
                return f * (sici(phase)[0] - np.sin(phase / 2) * np.sinc(f * times))

            return (ramp(none) - ramp(full)) / (np.pi * (none - full))

        return low_pass(*corners[2:]) - low_pass(*corners[:2])

    return Pulse(at, (corners[1] + corners[2]) / 2, np.inf)


def convolved(arrivals: Array, strengths: Array, pulse: Pulse, times: Array) -> Array:
    """Σ_k strength_k · pulse(time − arrival_k) along each row: from (rows, k) and (rows, n) to (rows, n).

    Each arrival is shared between its two nearest samples, so a layer far thinner than a sample still counts.
    """
    from scipy import fft

    step = 1 / (SAMPLES_PER_PERIOD * pulse.frequency)
    near = np.clip(times, arrivals.min() - pulse.reach, arrivals.max() + pulse.reach)
    sources, targets = arrivals / step, near / step
    first_source, first_target = int(np.floor(sources.min())), int(np.floor(targets.min()))
    sources, targets = sources - first_source, targets - first_target
    width, length = int(sources.max()) + 2, int(targets.max()) + 2
    fine = pulse.at(step * (np.arange(-width, length + 1) + first_target - first_source))
    # Each of the two linear interpolations smooths by a twelfth of the second difference, on average.
    kernel = fine[1:-1] - np.diff(fine, 2) / 6
    size = fft.next_fast_len(len(kernel), real=True)
    spectrum, result, at_once = fft.rfft(kernel, size), np.empty(times.shape), SAMPLES_AT_ONCE // size + 1
    for rows in (slice(start, start + at_once) for start in range(0, len(times), at_once)):
        row = np.arange(len(times[rows]))[:, None]
        below, weights = sources[rows].astype(int), strengths[rows]
        later, places = (sources[rows] - below) * weights, (row * size + below).ravel()
        spikes = np.bincount(places, (weights - later).ravel(), len(row) * size)
        spikes += np.bincount(places + 1, later.ravel(), len(row) * size)
        traces = fft.irfft(fft.rfft(spikes.reshape(-1, size)) * spectrum, size)[:, width - 1 :]
        below = targets[rows].astype(int)
        before, after = traces[row, below], traces[row, below + 1]
        result[rows] = before + (targets[rows] - below) * (after - before)
    return np.where(near == times, result, 0.0)
