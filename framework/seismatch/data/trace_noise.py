"""The correlation along traces of noise that has passed through the same wavelet as the signal."""

import numpy as np

from seismatch.api import Array, TraceModel
from seismatch.data.sets import SeismicSet

TYPICAL_SPEED = 2800.0  # In m/s. It turns the spacing of points in depth into time.
INTERVAL, REACH = 0.0005, 0.5  # In seconds: how the wavelet is sampled.


def trace_correlation(source: SeismicSet) -> Array | None:
    """Between the layers of its points. None unless they lie along traces whose wavelet is known."""
    model = source.data.model
    if not isinstance(model, TraceModel) or (pulse := model.impulse_response()) is None:
        return None
    if (times := _layer_times(source)) is None:
        return None
    wavelet = pulse(np.arange(-REACH, REACH, INTERVAL))
    products = np.correlate(wavelet, wavelet, "full")[len(wavelet) - 1 :]
    lags = np.abs(times[:, None] - times) / INTERVAL
    return np.asarray(np.interp(lags, np.arange(len(products)), products / products[0], right=0))


def _layer_times(source: SeismicSet) -> Array | None:
    points, sampling = source.data.points, source.data.sampling
    if len(points) == 1:
        return None
    if sampling is None:
        if points.shape != source.grid.active.shape:
            return None
        cells = np.nan_to_num(source.grid.box(source.grid.thickness))
        thickness = cells.sum(axis=(1, 2)) / np.maximum(source.grid.active.sum(axis=(1, 2)), 1)
        return np.asarray(2 * (np.cumsum(thickness) - thickness / 2) / TYPICAL_SPEED)
    box, in_time = np.full(points.shape, np.nan), sampling.axis_unit == "ms"
    box[points] = sampling.levels if in_time else sampling.depths
    step = np.nanmedian(np.diff(box, axis=0)) * (1e-3 if in_time else 2 / TYPICAL_SPEED)
    return np.asarray(step * np.arange(len(points)))
