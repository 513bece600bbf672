"""From what is known of a survey's noise to its whitening. `points` is a mask along k, j and i."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths import noise_correlation as fit
from seismatch_plugins.maths.band_noise import FLOOR, unmuted
from seismatch_plugins.maths.box_whitening import BoxWhitening
from seismatch_plugins.maths.tiles import serial_blas

Array = NDArray[Any]

TRACE_FLOOR = 0.1  # Of the peak of a trace's noise spectrum, so that finer sampling earns no more trust.


def stated_whitening(points: Array, ranges: tuple[float, ...]) -> BoxWhitening | None:
    with serial_blas():
        return _whitening(points[_bounds(points)], fit.Correlation(ranges))


def noise_whitening(
    points: Array, samples: Sequence[Array], errors: Array, quiet: Sequence[Array], expected: Array | None
) -> BoxWhitening | None:
    """None if the noise is white.

    `samples` hold noise of these `errors` plus signal, and `quiet` holds noise alone. `expected` is the
    correlation between the layers that the wavelet implies, if the points lie along traces.
    """
    bounds = _bounds(points)
    mask = points[bounds]

    def boxed(values: Array) -> Array:
        box = np.full(mask.shape, np.nan)
        box[mask] = values
        return box

    pure = [boxed(each / np.sqrt(np.nanmean(each**2))) for each in quiet if np.nan_to_num(each).any()]
    boxes, traces = [boxed(unmuted(each)) for each in samples], None
    with serial_blas():
        if len(mask) > 1 and pure:
            traces = fit.measured_along_traces(pure)
        elif len(mask) > 1 and expected is not None:
            traces = fit.inferred_along_traces(expected[bounds[0], bounds[0]], boxes[-1] / boxed(errors))
        axes, repeats = ((0, 1, 2), 1.0) if traces is None else ((1, 2), np.mean(traces**2) * len(traces))
        if pure:
            return _whitening(mask, fit.measured_correlation(pure, axes, repeats), traces)
        return _whitening(mask, fit.inferred_correlation(boxes, boxed(errors), axes, repeats), traces)


def _bounds(points: Array) -> tuple[slice, ...]:
    return tuple(slice(along.min(), along.max() + 1) for along in np.nonzero(points))


def _whitening(mask: Array, correlation: fit.Correlation, traces: Array | None = None) -> BoxWhitening | None:
    along, floor = [correlation.along(axis, size) for axis, size in enumerate(mask.shape)], FLOOR**2
    if traces is not None:
        along[0], floor = traces, max(floor, TRACE_FLOOR * np.linalg.eigvalsh(traces)[-1])
    if all(each is None for each in along):
        return None
    return BoxWhitening(mask, along, floor, correlation.nugget)
