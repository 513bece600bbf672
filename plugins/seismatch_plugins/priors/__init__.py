"""Scalar priors. Those on the grid read grid files, and so are among the adapters."""

from seismatch.api import Prior, hookimpl
from seismatch_plugins.priors import scalars
from seismatch_plugins.priors.gen_kw import GenKw


@hookimpl
def seismatch_priors() -> dict[str, type[Prior]]:
    return {
        "normal": scalars.Normal,
        "lognormal": scalars.LogNormal,
        "truncated_normal": scalars.TruncatedNormal,
        "uniform": scalars.Uniform,
        "loguniform": scalars.LogUniform,
        "triangular": scalars.Triangular,
        "constant": scalars.Constant,
        "gen_kw": GenKw,
    }
