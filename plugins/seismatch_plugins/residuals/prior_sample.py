"""What the kernel residual takes from the prior ensemble, in one pass over its members."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seismatch.api import Array, Evidence


@dataclass(frozen=True, eq=False)
class PriorSample:
    inputs: Array
    """(times, sampled cells of all members, inputs)."""
    predicted: Array
    """(times, sampled cells of all members)."""
    baselines: Array
    """Each member's prediction of `Evidence.baseline`, with noise: (members, points)."""
    initial: Array
    """The attribute at the first time, in the same cells of each member: (members, sampled cells)."""

    @classmethod
    def of(cls, evidence: Evidence, names: Sequence[str], cells: int) -> "PriorSample":
        inputs, predicted, baselines, errors = [], [], [], evidence.baseline.errors
        initial = []
        for member in evidence.members:
            table, rng = evidence.inputs(member), evidence.rng(member)
            chosen = rng.integers(table["predicted"].shape[1], size=-(-cells // len(evidence.members)))
            inputs.append(np.stack([table[name][:, chosen] for name in names], axis=-1, dtype=float))
            predicted.append(table["predicted"][:, chosen])
            initial.append(table["initial"][0, :: -(-table["initial"].shape[1] // cells)].copy())
            # Noise blurs the members' statistics as it does the observed ones.
            baselines.append(
                evidence.baseline.observe(table["predicted"]) + errors * rng.standard_normal(len(errors))
            )
        return cls(np.hstack(inputs), np.hstack(predicted), np.array(baselines), np.array(initial))
