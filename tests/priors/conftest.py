import numpy as np
import pytest

from seismatch.api import Grid, Model
from seismatch_adapters import grid_files
from seismatch_plugins import priors

PRIORS = priors.seismatch_priors() | grid_files.seismatch_priors()


@pytest.fixture
def grid():
    """5 × 4 × 3, with four inactive cells."""
    box = Grid.regular((5, 4, 3))
    active = box.active.copy()
    active[0, 1, 2] = active[:, 3, 0] = False
    return Grid(active, box.centres[active.ravel()], box.thickness[active.ravel()])


@pytest.fixture
def build(tmp_path):
    """Parameters by name, from the `parameters` section of a case."""

    def build(model=None, **entries):
        built = {}
        for name, entry in entries.items():
            settings = {key: value for key, value in entry.items() if key != "use"}
            prior = PRIORS[entry["use"]].model_validate(settings, context={"case": tmp_path})
            built |= {parameter.name: parameter for parameter in prior.build(name, model or Model(), built)}
        return built

    return build


@pytest.fixture
def sample():
    """Physical values by name, with members on axis 0."""

    def sample(parameters, members):
        rng, draws = np.random.default_rng(0), [{} for _ in range(members)]
        for member, drawn in enumerate(draws):
            for name, parameter in parameters.items():
                drawn[name] = parameter.draw(rng, member, drawn)
        return {
            name: p.physical(np.array([drawn[name] for drawn in draws])) for name, p in parameters.items()
        }

    return sample
