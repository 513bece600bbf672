"""What residuals take from the prior ensemble, in one pass over its members."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seismatch.api import Array, Evidence


def absolute_blocks(evidence: Evidence) -> list[int]:
    """The blocks that a constant changes."""
    ones = np.ones(evidence.inputs(evidence.members[0])["predicted"].shape)
    return [index for index, seen in enumerate(evidence.observe(ones)) if np.mean(seen) > 0.5]


def level_and_contrast(blocks: Sequence[Array], noise: Sequence[Array] = ()) -> Array:
    """The mean, and the log of the standard deviation within blocks, less that of the noise."""
    variance = np.average([block.var() for block in blocks], weights=[len(block) for block in blocks])
    if noise:
        variance = max(variance - np.mean(np.concatenate(noise) ** 2), variance / 4)
    return np.array([np.concatenate(blocks).mean(), np.log(max(variance, np.finfo(float).tiny)) / 2])


@dataclass(frozen=True, eq=False)
class PriorSample:
    inputs: Array
    """(times, sampled cells of all members, inputs)."""
    predicted: Array
    """(times, sampled cells of all members)."""
    statistics: Array
    """Per member, `level_and_contrast` of its absolute blocks. Empty if there are none."""

    @classmethod
    def of(
        cls, evidence: Evidence, names: Sequence[str], absolute: Sequence[int], cells: int
    ) -> "PriorSample":
        inputs, predicted, statistics = [], [], []
        for member in evidence.members:
            table, rng = evidence.inputs(member), evidence.rng(member)
            chosen = rng.integers(table["predicted"].shape[1], size=-(-cells // len(evidence.members)))
            inputs.append(np.stack([table[name][:, chosen] for name in names], axis=-1, dtype=float))
            predicted.append(table["predicted"][:, chosen])
            if absolute:
                seen = evidence.observe(table["predicted"])
                # Noise blurs the members' statistics as it does the observed ones.
                noise = [evidence.errors[block] for block in absolute]
                noisy = [
                    seen[b] + e * rng.standard_normal(len(e)) for b, e in zip(absolute, noise, strict=True)
                ]
                statistics.append(level_and_contrast(noisy, noise))
        return cls(np.hstack(inputs), np.hstack(predicted), np.array(statistics))
