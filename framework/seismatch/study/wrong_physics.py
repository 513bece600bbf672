"""How likely the physics is to be wrong: the share of the members that need a correction worth the name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seismatch.api import Array
from seismatch.data.surveys import ReducedSurveys
from seismatch.forward.chain import Prediction

NOTABLE_STATIC, NOTABLE_CHANGE = 0.25, 0.1  # Of the uncorrected signal.


def wrong_physics(seismic: Sequence[ReducedSurveys], predictions: Sequence[Prediction]) -> dict[str, Any]:
    """For summary.json. Each corrected data set gets a probability for its `static` part and its `change`."""
    found: dict[str, dict[str, float]] = {}
    for surveys in (each for each in seismic if each.name in predictions[0].corrections):
        verdicts = [
            _is_wrong(surveys, each.surveys[surveys.name], each.corrections[surveys.name])
            for each in predictions
        ]
        found[surveys.name] = {part: float(np.mean([v[part] for v in verdicts])) for part in verdicts[0]}
    return {"wrong_physics": found} if found else {}


def _is_wrong(surveys: ReducedSurveys, corrected: list[Array], corrections: list[Array]) -> dict[str, bool]:
    """The static signal is the first survey's variation from point to point, or its noise if that is more."""
    both = np.stack([corrections, np.subtract(corrected, corrections)], axis=-1)
    found = {}
    if (first := surveys.baseline) is not None and (mask := surveys.masks[first]).any():
        correction, signal = both[first, mask].T
        variance = max(signal.var(), np.mean(surveys.errors[first][mask] ** 2))
        found["static"] = bool(np.mean(correction**2) > NOTABLE_STATIC**2 * variance)
    if changes := [each.block.of(list(both)) for each in surveys.blocks if each.block.is_change]:
        correction, signal = np.mean(np.vstack(changes) ** 2, axis=0)
        found["change"] = bool(correction > NOTABLE_CHANGE**2 * signal)
    return found
