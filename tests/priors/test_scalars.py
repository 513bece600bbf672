import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats

from seismatch.api import InputError, Model

Z = np.linspace(-4, 4, 80)
U = stats.norm.cdf(Z)
CASES = [
    ({"use": "normal", "mean": 3, "std": 2}, stats.norm(3, 2)),
    ({"use": "lognormal", "median": 50, "std": 0.7}, stats.lognorm(0.7, scale=50)),
    ({"use": "truncated_normal", "mean": 3, "std": 2, "min": 2, "max": 8}, stats.truncnorm(-0.5, 2.5, 3, 2)),
    ({"use": "truncated_normal", "mean": 0, "std": 1, "min": 0}, stats.halfnorm()),
    ({"use": "uniform", "min": -1, "max": 4}, stats.uniform(-1, 5)),
    ({"use": "loguniform", "min": 1e-4, "max": 10}, stats.loguniform(1e-4, 10)),
    ({"use": "triangular", "min": 1, "mode": 2, "max": 5}, stats.triang(0.25, 1, 4)),
    ({"use": "triangular", "min": 1, "mode": 1, "max": 5}, stats.triang(0, 1, 4)),
    ({"use": "triangular", "min": 1, "mode": 5, "max": 5}, stats.triang(1, 1, 4)),
]


@pytest.mark.parametrize(("settings", "reference"), CASES)
def test_quantiles_agree_with_scipy(build, settings, reference):
    parameter = build(A=settings)["A"]
    np.testing.assert_allclose(parameter.physical(Z), reference.ppf(U), rtol=1e-8)
    np.testing.assert_allclose(parameter.gaussian(reference.ppf(U)), Z, atol=1e-6)


@pytest.mark.parametrize("settings", [settings for settings, _ in CASES])
def test_a_wild_update_stays_finite_and_within_bounds(build, settings):
    parameter = build(A=settings)["A"]
    values = parameter.physical(np.array([-40.0, -9, 9, 40]))
    assert (values >= settings.get("min", -np.inf)).all() and (values <= settings.get("max", np.inf)).all()
    assert np.isfinite(values).all() and np.isfinite(parameter.gaussian(values)).all()


def test_a_normal_is_clipped(build):
    parameter = build(A={"use": "normal", "mean": 0, "std": 1, "min": -1, "max": 2})["A"]
    np.testing.assert_array_equal(parameter.physical(Z), np.clip(Z, -1, 2))


def test_the_centre_may_come_from_the_deck(build):
    class Deck(Model):
        def value(self, name):
            return {"OWC": 2692.0}[name]

    assert build(Deck(), OWC={"use": "normal", "mean": "deck", "std": 5})["OWC"].physical(1.0) == 2697


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"use": "normal", "mean": 0, "std": 0}, "std"),
        ({"use": "normal", "mean": float("nan"), "std": 1}, "mean"),
        ({"use": "normal", "mean": 9, "std": 1, "max": 1}, "mean of A"),
        ({"use": "truncated_normal", "mean": 0, "std": 1}, "needs min, max"),
        ({"use": "lognormal", "median": -1, "std": 1}, "median"),
        ({"use": "lognormal", "median": 500, "std": 100}, "std of A is that of its natural log"),
        ({"use": "uniform", "min": 2, "max": 2}, "must be below max"),
        ({"use": "loguniform", "min": 0, "max": 1}, "min"),
        ({"use": "triangular", "min": 0, "mode": 2, "max": 1}, "mode of A"),
    ],
)
def test_impossible_arguments_are_refused_by_name(build, settings, cause):
    with pytest.raises((InputError, ValidationError), match=cause):
        build(A=settings)


@pytest.fixture
def gen_kw(build, tmp_path):
    def read(text):
        (tmp_path / "priors.txt").write_bytes(text.encode())
        return build(all={"use": "gen_kw", "file": "priors.txt"})

    return read


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("NORMAL 3 2", 3 + 2 * Z),
        ("LOGNORMAL 1 0.5", np.exp(1 + 0.5 * Z)),
        ("TRUNCATED_NORMAL 1 2 0 3", np.clip(1 + 2 * Z, 0, 3)),
        ("UNIFORM 2 5", 2 + 3 * U),
        ("LOGUNIF 1e-3 1D1", stats.loguniform(1e-3, 10).ppf(U)),
        ("TRIANGULAR 1 2 5", stats.triang(0.25, 1, 4).ppf(U)),
        ("PERT 1 2 5", stats.beta(2, 4, 1, 4).ppf(U)),
        ("PERT 1 2 5 8", stats.beta(3, 7, 1, 4).ppf(U)),
        ("DUNIF 3 1 5", 1 + 2 * stats.randint(0, 3).ppf(U)),
        ("ERRF 1 5 0.5 2", 1 + 4 * stats.norm(-0.5, 2).cdf(Z)),
        ("DERRF 3 1 5 0.5 2", 1 + 2 * stats.randint(0, 3).ppf(stats.norm(-0.5, 2).cdf(Z))),
        ("CONST 7320000.25", 7320000.25 + 0 * Z),
        ("RAW", Z),
    ],
)
def test_gen_kw_distributions(gen_kw, line, expected):
    parameter = gen_kw(f"\ufeff-- priors\r\n\r\nA\t{line.lower()} -- why\r\n")["A"]
    np.testing.assert_allclose(parameter.physical(Z), expected, rtol=1e-10)
    assert parameter.constant == line.startswith("CONST")


def test_gen_kw_reports_every_fault_by_name_and_line(gen_kw):
    lines = ["NORMAL 0 -1", "UNIFORM 2 1", "LOGUNIF 0 1", "TRIANGULAR 0 2 1", "DUNIF 1.5 0 1", "GAMMA 1 1"]
    lines += ["NORMAL 0", "NORMAL 0,5 1", "LOGNORMAL 500 100", "TRUNCATED_NORMAL 9 0.1 0 1"]
    with pytest.raises(InputError) as raised:
        gen_kw("".join(f"P{n} {line}\n" for n, line in enumerate(lines, 1)))
    assert len(raised.value.faults) == len(lines)
    for n, fault in enumerate(raised.value.faults, 1):
        assert f"priors.txt:{n}: P{n}: " in str(fault)
    with pytest.raises(InputError, match="already defined"):
        gen_kw("A RAW\nA RAW")
