"""Whitened noise must have variance 1 along the patterns that signal has. The covariances here are exact."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from seismatch.api import Grid, ObservedSurvey, SeismicData, Survey
from seismatch.data.sets import SeismicSet
from seismatch.data.surveys import ReducedSurveys
from seismatch_plugins.maths.box_whitening import BoxWhitening
from seismatch_plugins.reductions import Decorrelate, NoReduction, Wavelet
from seismatch_plugins.seismic_models.traces import Amplitude, RelativeImpedance
from synthetic_traces import SHALE

SIDE, SIGMA = 32, 7.0
J, I = np.indices((SIDE, SIDE))  # noqa: E741
OUTLINE = np.hypot(I - 16, J - 14) < 17
BUMPS = [np.exp(-((I - 13) ** 2 + (J - 17) ** 2) / width**2) for width in (2, 4, 8, np.inf)]
MAP = np.ones((1, 1))


def along(length, size=SIDE, power=2):
    lags = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    return np.exp(-((lags / max(length, 1e-3)) ** power))


def ricker(times, frequency=28):
    square = (np.pi * frequency * times) ** 2
    return (1 - 2 * square) * np.exp(-square)


def filtered(pulse, times):
    """The correlation of white noise that has passed through this pulse."""
    rows = np.array([pulse(time - np.arange(-0.4, 0.4, 0.001)) for time in times])
    return rows @ rows.T / (rows[0] @ rows[0])


class Noise:
    def __init__(self, vertical, lateral, points=None):
        self.points = np.broadcast_to(OUTLINE, (len(vertical), SIDE, SIDE)) if points is None else points
        pairs = map(np.linalg.eigh, (vertical, lateral, lateral))
        self.roots = [vectors * np.sqrt(values.clip(0)) @ vectors.T for values, vectors in pairs]
        self.errors = np.full(self.points.sum(), SIGMA)

    def coloured(self, box):
        return SIGMA * np.einsum("ak,bj,ci,kji->abc", *self.roots, box, optimize=True)

    def draw(self, rng):
        return self.coloured(rng.standard_normal(self.points.shape))[self.points]

    def variances(self, reduced, shapes=([1.0],)):
        """For a symmetric W, whitened noise has the variance |root · W W s|² / |W s|² along a signal s."""
        found, box = [], np.zeros(self.points.shape)
        for signal in (np.multiply.outer(shape, bump) for shape in shapes for bump in BUMPS):
            whitened = reduced.apply(signal[self.points]) / reduced.errors
            box[self.points] = reduced.apply(whitened) / reduced.errors
            found.append(np.sum(self.coloured(box) ** 2) / (whitened @ whitened))
        return np.array(found)


def assert_honest(variances, least=0.7):
    """One row for each draw of the data."""
    assert least < np.mean(variances, axis=0).min() and np.mean(variances, axis=0).max() < 1.3
    assert np.max(variances) < 1.7


def test_the_whitening_is_the_inverse_root_on_any_mask():
    rng = np.random.default_rng(0)
    mask, axes = rng.random((4, 7, 9)) < 0.7, [along(1.5, 4), along(3, 7), along(2, 9, 1)]
    lateral = 0.9 * np.kron(*axes[1:]) + 0.1 * np.eye(63)
    values, vectors = np.linalg.eigh(np.kron(axes[0], lateral)[np.ix_(mask.ravel(), mask.ravel())])
    whitening = BoxWhitening(mask, axes, 0.25, nugget=0.1)
    matrix = np.array([whitening.apply(unit) for unit in np.eye(mask.sum())])
    scaled = vectors.T @ matrix @ vectors * np.hypot(values, 0.25) ** 0.5
    np.testing.assert_allclose(scaled, np.eye(len(values)), atol=0.03)
    survey = 6e6 + rng.standard_normal(len(values))
    np.testing.assert_allclose(whitening.restore(whitening.apply(survey)), survey, rtol=1e-7)


@pytest.mark.parametrize("length", [0, 1, 1.6, 3])
def test_a_map_with_a_stated_error(length):
    noise, rng = Noise(MAP, along(length)), np.random.default_rng(0)
    fits = [
        Decorrelate().fit(noise.points, 10 * SIGMA * BUMPS[2][OUTLINE] + noise.draw(rng), noise.errors)
        for _ in range(5)
    ]
    assert_honest([noise.variances(each) for each in fits], 0.6)
    if not length:
        np.testing.assert_array_equal([each.errors for each in fits], SIGMA)


def test_a_stated_range_rules():
    noise = Noise(along(2, 6), along(2))
    rough = np.random.default_rng(0).normal(0, 50 * SIGMA, len(noise.errors))
    reduced = Decorrelate(noise_range=(2, 2, 2)).fit(noise.points, rough, noise.errors)
    np.testing.assert_allclose(noise.variances(reduced, [np.ones(6)]), 1, atol=0.07)


@pytest.mark.parametrize("step", [0.002, 0.008])
@pytest.mark.parametrize("known", ["quiet", "wavelet"])
@pytest.mark.parametrize("lateral", [along(0), along(1.6)], ids=["independent", "smooth"])
def test_samples_of_traces_whose_windows_differ_in_length(step, known, lateral):
    times, rng = np.arange(-0.024, 0.025, step), np.random.default_rng(0)
    noise = Noise(filtered(ricker, times), lateral, OUTLINE & (times[:, None, None] < 0.01 + I / 2000))
    signal = 4 * SIGMA * np.multiply.outer(ricker(times), BUMPS[2])[noise.points]
    found = []
    for _ in range(4):
        quiet = [noise.draw(rng) for _ in range(2 * (known == "quiet"))]
        survey = ObservedSurvey(noise.points, signal + noise.draw(rng), noise.errors, quiet=quiet)
        # A quiet window overrules a wavelet that is far off.
        expected = filtered(lambda t, f=45 if quiet else 30: ricker(t, f), times)
        reduced = Decorrelate().fit_survey(replace(survey, trace_correlation=expected))
        found.append(noise.variances(reduced, [ricker(times), np.gradient(ricker(times))]))
    assert_honest(found, 0.6)


def test_white_noise_is_not_trusted_outside_the_band_of_the_wavelet():
    times = np.arange(-0.024, 0.025, 0.004)
    noise = Noise(np.eye(len(times)), along(0))
    values = noise.draw(np.random.default_rng(0))
    survey = ObservedSurvey(noise.points, values, noise.errors, trace_correlation=filtered(ricker, times))
    assert noise.variances(Decorrelate().fit_survey(survey), [ricker(times, 70), 1 + times]).max() < 1.1


@pytest.mark.parametrize(
    "model", [Amplitude(above=SHALE, frequency=28), RelativeImpedance(above=SHALE, band=(4, 8, 50, 70))]
)
def test_the_cells_of_a_cube_in_depth_share_the_noise_of_the_wavelet(model):
    grid, times = Grid.regular((SIDE, SIDE, 12), (50, 50, 4)), np.arange(-6, 6) * 8 / 2800
    noise = Noise(filtered(model.impulse_response(), times), along(1.6), grid.active)
    survey = Survey(np.datetime64("2003-01-01"), noise.draw(np.random.default_rng(0)), noise.errors)
    data = SeismicData("a", grid.active, sparse.eye_array(grid.size, format="csr"), [survey], model=model)
    source = SeismicSet("a", data, grid, (False,))
    default, wavelet, none = (
        ReducedSurveys(source, each).blocks[0].reduced for each in (Decorrelate(), Wavelet(), NoReduction())
    )
    shapes = [model.impulse_response()(times)]
    assert_honest([noise.variances(default, shapes)])
    assert noise.variances(none, shapes).min() > 10
    fresh = [wavelet.apply(noise.draw(np.random.default_rng(seed))) / wavelet.errors for seed in (1, 2, 3)]
    assert len(wavelet.errors) < grid.size / 10 and 0.7 < np.std(fresh) < 1.1
