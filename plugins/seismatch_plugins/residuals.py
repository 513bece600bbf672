"""Residuals."""

from collections.abc import Mapping

import numpy as np

from seismatch.api import Array, Arrays, Evidence, Residual, hookimpl


class NoResidual(Residual):
    """No correction: the forward model is taken to be right."""

    def initialize(self, evidence: Evidence) -> tuple[Arrays, Arrays]:
        return {}, {}

    def correction(self, fixed: Arrays, theta: Arrays, inputs: Arrays) -> Array:
        return np.zeros(len(inputs["predicted"]))


@hookimpl
def seismatch_residuals() -> Mapping[str, type[Residual]]:
    return {"none": NoResidual, "kernel": NoResidual}
