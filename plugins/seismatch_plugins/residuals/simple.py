"""No correction, and a constant one."""

import numpy as np

from seismatch.api import Array, Arrays, Evidence, Residual


class NoResidual(Residual):
    """No correction: the forward model is taken to be right."""

    def initialize(self, evidence: Evidence) -> tuple[Arrays, Arrays]:
        return {}, {}

    def correction(self, fixed: Arrays, theta: Arrays, inputs: Arrays) -> Array:
        return np.zeros(len(inputs["predicted"]))


class Offset(Residual):
    """One constant per member, fitted to its mean misfit in the prior. It cancels in differences."""

    held = frozenset({"offset"})

    def needs_direct_surveys(self) -> bool:
        return True

    def initialize(self, evidence: Evidence) -> tuple[Arrays, Arrays]:
        ones = np.ones(evidence.inputs(evidence.members[0])["predicted"].shape)
        if not (
            absolute := [index for index, seen in enumerate(evidence.observe(ones)) if np.mean(seen) > 0.5]
        ):
            return {}, {}
        offsets = []
        for member in evidence.members:
            predicted = evidence.observe(evidence.inputs(member)["predicted"])
            offsets.append(np.concatenate([evidence.observed[b] - predicted[b] for b in absolute]).mean())
        return {}, {"offset": np.array(offsets)[:, None]}

    def correction(self, fixed: Arrays, theta: Arrays, inputs: Arrays) -> Array:
        return np.full(len(inputs["predicted"]), theta["offset"][0])
