"""The surveys are synthetic: a known signal plus known noise, on a mask that is 60 % inactive."""

from functools import cache

import numpy as np
import pytest
import pywt
from pydantic import ValidationError
from scipy.ndimage import gaussian_filter

from seismatch.api import InputError, ObservedSurvey
from seismatch_plugins.maths.wavelets import masked_transform
from seismatch_plugins.reductions import NoReduction, Wavelet

MAP, NORNE = (1, 112, 92), (22, 112, 46)
SIGMA = 5e4
WHITE = (0, 0, 0)
NOISES = [WHITE, (1, 1, 1), (2, 2, 2), (0, 2, 2)]
"""Widths of a Gaussian filter along k, j and i. The range of the correlation is twice the width."""


def field(shape, widths, seed):
    """Stationary, with variance 1."""
    impulse = np.zeros(shape)
    impulse.flat[0] = 1
    white = np.random.default_rng(seed).standard_normal(shape)
    smooth, response = (gaussian_filter(values, widths, mode="wrap") for values in (white, impulse))
    return smooth / np.linalg.norm(response)


@cache
def mask(shape):
    outline = field(shape, 8, 100)
    return outline > np.quantile(outline, 0.6)


@cache
def noise(shape, widths, seed):
    return SIGMA * field(shape, widths, seed)[mask(shape)]


@cache
def anomalies(shape):
    """A 4D signal: zero in most places, and up to about 20 σ."""
    return 10 * SIGMA * np.maximum(field(shape, (3, 6, 6), 101) - 0.7, 0)[mask(shape)]


@cache
def geology(shape):
    """Absolute impedance with independent layers, which differs from cell to cell by more than the noise."""
    return 6e6 + 8 * noise(shape, (0, 6, 6), 102) + 1.2 * noise(shape, WHITE, 103)


def stated(shape):
    return np.full(mask(shape).sum(), SIGMA)


def whitened_noise(reduced, shape, widths):
    """Per band with enough kept coefficients, the RMS of fresh noise over its error. Last: approximation."""
    fresh = np.array([reduced.apply(noise(shape, widths, seed)) for seed in range(1, 7)]) / reduced.errors
    bands = [np.isin(reduced.kept, band.positions) for band in reduced.transform.bands]
    return np.array([np.sqrt(np.mean(fresh[:, band] ** 2)) for band in bands if band.sum() >= 10])


@pytest.mark.parametrize("moments", [1, 2, 3])
@pytest.mark.parametrize("seed", range(8))
def test_the_transform_is_orthonormal_on_any_mask(moments, seed):
    rng = np.random.default_rng(seed)
    points = rng.random(rng.integers((1, 1, 6), (8, 12, 14))) < rng.uniform(0.3, 1.1)
    size = points.sum()
    reference = rng.uniform(0.5, 2, size)
    transform = masked_transform(points, reference, moments, levels=3)
    matrix = transform.forward(np.eye(size))
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(size), atol=1e-12)
    np.testing.assert_allclose(transform.inverse(np.eye(size)), matrix.T, atol=1e-12)
    assert sorted(np.concatenate([band.positions for band in transform.bands])) == list(range(size))
    details = np.delete(transform.forward(reference), transform.approximation.positions)
    np.testing.assert_allclose(details, 0, atol=1e-12)


@pytest.mark.parametrize("moments", [1, 2, 3])
def test_away_from_the_outline_the_filters_are_daubechies(moments):
    transform = masked_transform(np.ones((1, 1, 32), bool), np.ones(32), moments, levels=1)
    matrix, wavelet = transform.forward(np.eye(32)), pywt.Wavelet(f"db{moments}")
    for band, taps in zip(transform.bands, (wavelet.rec_hi, wavelet.rec_lo), strict=True):
        row = matrix[band.positions[8]]
        row = row[np.abs(row) > 1e-12]
        mirrors = [sign * np.array(taps)[::step] for sign in (1, -1) for step in (1, -1)]
        assert min(np.abs(row - mirror).max() for mirror in mirrors) < 1e-9


@pytest.mark.parametrize("shape", [MAP, NORNE])
@pytest.mark.parametrize("settings", [{}, {"noise": "white"}, {"wavelet": "db3", "levels": 3}])
@pytest.mark.parametrize("background", [0, 6e6])
def test_a_known_sigma_is_recovered_within_ten_percent(shape, settings, background):
    assert mask(shape).mean() == pytest.approx(0.4, abs=0.001)
    reduced = Wavelet(**settings).fit(
        mask(shape), background + anomalies(shape) + noise(shape, WHITE, 0), None
    )
    np.testing.assert_allclose(reduced.noise, SIGMA, rtol=0.1)


@pytest.mark.parametrize("shape", [MAP, NORNE])
@pytest.mark.parametrize("widths", NOISES)
@pytest.mark.parametrize("is_stated", [True, False])
def test_errors_are_honest_in_every_kept_band(shape, widths, is_stated):
    observed = anomalies(shape) + noise(shape, widths, 0)
    reduced = Wavelet().fit(mask(shape), observed, stated(shape) if is_stated else None)
    ratios = whitened_noise(reduced, shape, widths)
    assert ratios.max() < 1.25
    # Signal in the details can only be taken for noise, which errs on the safe side.
    assert (0.75 if is_stated else 0.5) < ratios[-1] < 1.25


def repeated(points, first, second, errors):
    return ObservedSurvey(points, first, errors, repeat=ObservedSurvey(points, second, errors))


@pytest.mark.parametrize("shape", [MAP, NORNE])
@pytest.mark.parametrize("is_stated", [True, False])
def test_a_repeat_survey_shows_the_noise_that_geology_hides(shape, is_stated):
    widths, errors = (2, 2, 2), stated(shape) if is_stated else None
    base = geology(shape) + noise(shape, widths, 0)
    monitor = geology(shape) + anomalies(shape) + noise(shape, widths, 9)
    monitor[: len(monitor) // 5] = np.nan
    ratios = whitened_noise(Wavelet().fit_survey(repeated(mask(shape), base, monitor, errors)), shape, widths)
    assert ratios.max() < 1.25
    assert ratios[-1] > 0.5


@pytest.mark.parametrize("shape", [MAP, NORNE])
def test_a_stated_range_needs_no_measuring(shape):
    widths = (0.75, 1, 2)
    observed = geology(shape) + noise(shape, widths, 0)
    reduced = Wavelet(noise_range=(4, 2, 1.5)).fit(mask(shape), observed, stated(shape))
    ratios = whitened_noise(reduced, shape, widths)
    assert ratios.max() < 1.15
    assert ratios[-1] == pytest.approx(1, abs=0.07)


def test_rough_geology_does_not_override_a_stated_error():
    reduced = Wavelet().fit(mask(MAP), geology(MAP) + noise(MAP, WHITE, 0), stated(MAP))
    np.testing.assert_allclose(reduced.errors, SIGMA)


def test_errors_that_vary_from_point_to_point():
    factor = np.exp(noise(MAP, (0, 5, 5), 50) / SIGMA)
    reduced = Wavelet().fit(mask(MAP), 6e6 + anomalies(MAP) + factor * noise(MAP, WHITE, 0), SIGMA * factor)
    fresh = [reduced.apply(factor * noise(MAP, WHITE, seed)) / reduced.errors for seed in range(1, 7)]
    assert np.std(fresh) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("shape", [MAP, NORNE])
def test_a_tenth_of_the_numbers_holds_the_signal_and_sheds_the_noise(shape):
    signal = 6e6 + anomalies(shape)
    observed = signal + noise(shape, WHITE, 0)
    reduced = Wavelet().fit(mask(shape), observed, None)
    assert len(reduced.errors) < len(observed) / 10
    assert np.std(reduced.restore(reduced.apply(observed)) - signal) < 0.7 * SIGMA


def test_an_anomaly_simulated_where_none_was_seen_is_punished():
    reduced = Wavelet().fit(mask(MAP), noise(MAP, WHITE, 0), stated(MAP))
    seen = np.linalg.norm(reduced.apply(anomalies(MAP)) / reduced.errors)
    assert seen > 0.9 * np.linalg.norm(anomalies(MAP) / SIGMA)
    with pytest.raises(InputError, match="keep the approximation"):
        Wavelet(keep_approximation=False, threshold=2).fit(mask(MAP), noise(MAP, WHITE, 0), stated(MAP))


def test_a_muted_area_does_not_lower_the_estimate():
    observed = noise(NORNE, WHITE, 0).copy()
    observed[: len(observed) * 6 // 10] = 0
    assert Wavelet().fit(mask(NORNE), observed, None).noise[0] == pytest.approx(SIGMA, rel=0.1)


def test_the_unit_changes_nothing():
    observed = anomalies(MAP) + noise(MAP, (1, 1, 1), 0)
    large, small = (Wavelet().fit(mask(MAP), unit * observed, None) for unit in (1, 1e-12))
    np.testing.assert_array_equal(large.kept, small.kept)
    np.testing.assert_allclose(1e-12 * large.errors, small.errors)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_any_small_survey_gets_finite_errors_or_a_clear_refusal(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, (7, 20, 20)))
    points = rng.random(shape) < rng.uniform(0.1, 1.3)
    points.flat[0] = True
    observed, other = (field(shape, seed % 3, seed + draw)[points] for draw in (0, 1))
    other[rng.random(len(other)) < [0, 0, 0.02, 0.3, 1][seed % 5]] = np.nan
    reduction = Wavelet(wavelet=rng.choice(["haar", "db2", "db3"]).item(), levels=int(rng.integers(1, 9)))
    for errors in (np.ones(len(observed)), None):
        try:
            reduced = reduction.fit_survey(repeated(points, observed, other, errors))
        except InputError as refusal:
            assert errors is None and "state its error" in str(refusal)
        else:
            assert np.isfinite(reduced.errors).all() and reduced.errors.min() > 0


def test_what_cannot_be_estimated_is_refused():
    points, constant = mask(MAP), stated(MAP)
    with pytest.raises(InputError, match="state its error"):
        Wavelet().fit(points, constant, None)
    with pytest.raises(InputError, match="no error"):
        NoReduction().fit(points, constant, None)
    with pytest.raises(InputError, match="noise_range"):
        Wavelet(noise_range=(2, 2, 0)).fit(points, noise(MAP, WHITE, 0), None)
    with pytest.raises(ValidationError, match="noise_range"):
        Wavelet(noise="white", noise_range=(2, 2, 0))
