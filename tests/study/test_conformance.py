"""The checks of `seismatch.testing` pass sound components, and catch faulty ones."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from seismatch import testing
from seismatch.api import Covariance, Grid, Localization, Model, Prior, Step, Taper, random_field
from seismatch.case.registry import KINDS, Registry
from seismatch.testing import toys
from seismatch_adapters.executors.local import Local, LocalQueue
from seismatch_plugins.error_correlations import Exponential, Gaussian, Spherical
from seismatch_plugins.localization import Correlation, Distance, NoLocalization
from seismatch_plugins.updaters import EsMda
from support import script

strangers = script("tests/study/strangers.py")
MODEL = Model(Grid.regular((12, 10, 3), (50.0, 50.0, 4.0)), np.datetime64("2020-01-01", "s"))


def built_in(kind, use, **settings):
    return Registry().find(kind, use).component(**settings)


def field(**settings):
    return built_in("parameters", "gaussian_field", **{"mean": 1, "std": 1, "range": (4, 3, 1)} | settings)


def test_every_kind_has_a_check():
    names = {"parameters": "prior", "observations": "observation_reader"}
    assert {f"check_{names.get(kind, kind)}" for kind in KINDS} == set(testing.__all__)


@pytest.mark.parametrize(
    "use, settings",
    [
        ("normal", {"mean": 3, "std": 2, "min": 1}),
        ("truncated_normal", {"mean": 3, "std": 2, "min": 1}),
        ("lognormal", {"median": 3, "std": 2}),
        ("uniform", {"min": 1, "max": 2}),
        ("loguniform", {"min": 1e-6, "max": 2}),
        ("triangular", {"min": 1, "mode": 2, "max": 5}),
        ("constant", {"value": 1}),
        ("gaussian_field", {"mean": 50, "transform": "ln", "std": 1, "range": (9, 3, 0), "max": 200}),
        ("gaussian_field", {"mean": 0, "std": 1, "range": (5, 2, 2), "angle": 30, "variogram": "spherical"}),
    ],
)
def test_built_in_priors_conform(use, settings):
    testing.check_prior(built_in("parameters", use, **settings), members=1000)


def test_correlated_imported_and_derived_priors_conform(tmp_path):
    testing.check_prior(field(layers=[2], correlation={"A": -0.7}), earlier={"A": field(range=(2, 5, 0))})
    testing.check_prior(strangers.Plurigaussian(), members=300)
    for number, values in enumerate(np.random.default_rng(0).random((30, 360))):
        np.save(tmp_path / f"real-{number}.npy", values)
    testing.check_prior(built_in("parameters", "ensemble", pattern=f"{tmp_path}/real-*.npy"), members=30)


def test_built_in_readers_conform(tmp_path):
    (tmp_path / "wells.csv").write_text("key,date,value,error\nWOPR:A,2020-02-01,5,1\nFOPR,2020-03-01,7,1\n")
    np.save(tmp_path / "map.npy", np.random.default_rng(0).normal(6e6, 1e5, 360))
    surveys = [{"date": "2020-02-01", "file": tmp_path / "map.npy"}]
    testing.check_observation_reader(built_in("observations", "table", file=tmp_path / "wells.csv"))
    testing.check_observation_reader(
        built_in("observations", "seismic", surveys=surveys, unit="kg/m2/s"), MODEL
    )
    planned = built_in("observations", "planned", keys=["Y"], dates=["2021-01-01"], error={"relative": 0.1})
    testing.check_observation_reader(planned, synthetic=True)


@pytest.mark.parametrize(
    "check, component",
    [
        (testing.check_localization, NoLocalization()),
        (testing.check_localization, Correlation()),
        (testing.check_localization, Correlation(taper="hard")),
        (testing.check_localization, Correlation(refresh=True)),
        (testing.check_localization, Correlation(projected=True)),
        (testing.check_localization, Distance(range=(600, 200, 15), angle=20)),
        (testing.check_error_correlation, Exponential(days=100)),
        (testing.check_error_correlation, Spherical(range=200)),
        (testing.check_error_correlation, Gaussian(range=(200, 100, 8))),
        (testing.check_seismic_model, strangers.ColumnDelay()),
        (testing.check_executor, Local(jobs=2)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_components_conform(check, component):
    check(component)


class Altered(Prior):
    """A built-in field whose methods are replaced."""

    methods: dict
    correlation: dict = {}

    def build(self, name, model, earlier):
        (parameter,) = field(correlation=self.correlation).build(name, model, earlier)
        true = replace(parameter)
        vars(parameter).update({name: make(true) for name, make in self.methods.items()})
        return [parameter]


def altered(correlation=(), **methods):
    prior = Altered(methods=methods, correlation=dict(correlation))
    return lambda: testing.check_prior(prior, earlier={"A": field()} if correlation else {})


def with_range(ranges):
    product = random_field((3, 10, 12), ranges).covariance_product
    return lambda _: lambda: Covariance(lambda v: product(v.reshape(-1, 3, 10, 12)).reshape(v.shape))


def reading(**changes):
    class Reader(toys.LinearData):
        def read(self, model, synthetic):
            return replace(super().read(model, synthetic), **{k: make() for k, make in changes.items()})

    return lambda: testing.check_observation_reader(Reader())


class Transposed(toys.SweepSurveys):
    def read(self, model, synthetic):
        data = super().read(model, synthetic)
        return replace(data, operator=data.operator[:100])


def tapering(matrix, increment=Taper.increment):
    class Faulty(Localization):
        def prepare(self, prior, untapered, rng):
            def values(_, group, parameters, data):
                T = np.ones((len(parameters), len(data)))
                return T if group in untapered and matrix is not halved else matrix(T, prior.geometry, data)

            return type("Faulty", (Taper,), {"matrix": values, "increment": increment})()

    return lambda: testing.check_localization(Faulty())


def halved(T, geometry, data):
    return T / 2


@dataclass
class Scaling:
    forward: float
    back: float

    def apply(self, values):
        return values * self.forward

    def restore(self, whitened):
        return whitened * self.back


def whitening(*factors):
    class Faulty(Exponential):
        def whitening(self, points):
            return Scaling(*factors)

    return lambda: testing.check_error_correlation(Faulty(days=1))


def predicting(function):
    class Faulty(strangers.ColumnDelay):
        def predict(self, grid, monitor, base):
            return function(super().predict(grid, monitor, base), grid, monitor)

    return lambda: testing.check_seismic_model(Faulty())


class Hasty(LocalQueue):
    def submit(self, job):
        self.submitted = job.name

    def wait(self):
        return {self.submitted: None}


class Mute(LocalQueue):
    def submit(self, job):
        super().submit(replace(job, log=job.log.with_suffix(".elsewhere")))


class Repeating(LocalQueue):
    ended = {}

    def wait(self):
        self.ended = self.ended | super().wait()
        return self.ended


def queueing(queue):
    class Faulty(Local):
        def open(self, study):
            return queue(study, 2)

    return lambda: testing.check_executor(Faulty())


class ScalarsOnly(EsMda):
    def step(self, problem, ensemble, state, done):
        if isinstance(step := super().step(problem, ensemble, state, done), str):
            return step
        before = ensemble.only(step.ensemble.members)
        fields = {name: before.parameters[name] for name in problem.prior.geometry.cells}
        return Step(problem.predict(before.members, {**step.ensemble.parameters, **fields}))


class Untapered(EsMda):
    def step(self, problem, *arguments):
        return super().step(replace(problem, taper=NoLocalization().prepare(None, None, None)), *arguments)


class NeverLosesOne(EsMda):
    def step(self, problem, ensemble, state, done):
        np.subtract(ensemble.misfit, problem.prior.misfit)
        return super().step(problem, ensemble, state, done)


@pytest.mark.parametrize(
    "check, complaint",
    [
        (altered(draw=lambda _: lambda *a: np.random.default_rng().standard_normal(360)), "`rng` alone"),
        (altered(draw=lambda true: lambda *a: 1.3 * true.draw(*a)), "the std 1.30"),
        (altered(gaussian=lambda _: lambda physical: physical), "inverse of `physical`"),
        (altered(physical=lambda _: lambda z: z - z.mean()), "each member alike"),
        (altered(covariance=lambda _: lambda: Covariance(lambda v: v)), "not that of `draw`"),
        (altered(covariance=with_range((6, 3, 1))), "not that of `draw`"),
        (altered(covariance=with_range((3, 4, 1))), "not that of `draw`"),
        (altered({"A": 0.5}, covariance=with_range((4, 3, 1))), "not that of `draw`"),
        (reading(errors=lambda: np.ones(2)), "`errors` must have the shape"),
        (reading(errors=lambda: np.zeros(3)), "must be above 0"),
        (reading(values=lambda: np.random.default_rng().random(3)), "reading again"),
        (lambda: testing.check_observation_reader(Transposed(), toys.Sweep().describe(), True), "`operator`"),
        (tapering(halved), "T must be 1 for theta"),
        (tapering(lambda T, geometry, data: T / (1 + geometry.data.positions[data, 0])), "has no place"),
        (tapering(lambda T, _, data: T * np.linspace(0, 1, len(data))), "any selection"),
        (tapering(lambda T, *_: T, lambda *a: 0.9 * Taper.increment(*a)), "must apply the T"),
        (whitening(2, 2), "inverse of `apply`"),
        (whitening(2, 0.5), "errors' sizes"),
        (predicting(lambda values, grid, _: grid.box(values)[1].ravel()), "each active cell"),
        (predicting(lambda values, grid, _: (grid.box(values) + grid.box(values)[3])[grid.active]), "finite"),
        (predicting(lambda values, _, monitor: values * monitor["vs"]), "'vs', which `attributes`"),
        (predicting(lambda values, *_: values + 1e-3), "equal surveys"),
        (queueing(Hasty), "had not run to its end"),
        (queueing(Mute), "appended to `log`"),
        (queueing(Repeating), "only once"),
        (lambda: testing.check_updater(ScalarsOnly(steps=1)), "mean of the field"),
        (lambda: testing.check_updater(Untapered(steps=1)), "use `problem.taper`"),
        (lambda: testing.check_updater(NeverLosesOne(steps=2)), "could not be broadcast"),
    ],
)
def test_the_checks_catch_faulty_components(check, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check()


def test_a_sound_component_is_checked_without_a_warning(caplog):
    testing.check_updater(EsMda(steps=1))
    assert caplog.text == ""
