"""Components as somebody else would write them, with nothing but seismatch.api."""

from dataclasses import dataclass

import numpy as np

from seismatch.api import DerivedParameter, InputError, Parameter, Prior, SeismicModel, hookimpl, random_field


@dataclass(eq=False, kw_only=True)
class Latent(Parameter):
    sampler: object
    active: np.ndarray

    def draw(self, rng, member, earlier):
        return self.sampler.draw(rng)[self.active]

    def physical(self, gaussian):
        return np.asarray(gaussian, float)

    def gaussian(self, physical):
        return physical


@dataclass(eq=False, kw_only=True)
class Facies(DerivedParameter):
    def derive(self, sources):
        first, second = (sources[name] for name in self.sources)
        return np.where(first > 0, 1, np.where(second > 0, 2, 3))


@dataclass(eq=False, kw_only=True)
class ByFacies(DerivedParameter):
    values: tuple

    def derive(self, sources):
        return np.take(self.values, sources[self.sources[0]].astype(int) - 1)


class Plurigaussian(Prior):
    """Three facies from two Gaussian fields. They set the porosity."""

    def build(self, name, model, earlier):
        grid = model.grid
        cells, sampler = np.arange(grid.size), random_field(grid.active.shape, (3, 3, 0))
        latent = [
            Latent(name=f"{name}_{n}", cells=cells, simulated=False, sampler=sampler, active=grid.active)
            for n in (1, 2)
        ]
        facies = Facies(name=name, cells=cells, simulated=False, sources=[each.name for each in latent])
        return [*latent, facies, ByFacies(name="PORO", cells=cells, sources=[name], values=(0.3, 0.22, 0.15))]


class ColumnDelay(SeismicModel):
    """The change in two-way time through each column, in seconds."""

    def attributes(self):
        return frozenset({"vp"})

    def predict(self, grid, monitor, base):
        if base is None:
            raise InputError("a time shift needs a base survey")
        delays = grid.box(2 * grid.thickness * (1 / monitor["vp"] - 1 / base["vp"]), fill=0.0)
        return np.broadcast_to(delays.sum(axis=0), grid.active.shape)[grid.active]


@hookimpl
def seismatch_priors():
    return {"three_facies": Plurigaussian}


@hookimpl
def seismatch_seismic_models():
    return {"column_delay": ColumnDelay}
