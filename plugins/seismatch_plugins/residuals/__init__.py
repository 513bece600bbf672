"""Residuals: what the forward model gets wrong."""

from collections.abc import Mapping

from seismatch.api import Residual, hookimpl
from seismatch_plugins.residuals.kernel import Kernel
from seismatch_plugins.residuals.simple import NoResidual, Offset


@hookimpl
def seismatch_residuals() -> Mapping[str, type[Residual]]:
    return {"kernel": Kernel, "offset": Offset, "none": NoResidual}
