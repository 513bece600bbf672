"""Data with no absolute scale: the prior of the factor between prediction and data, and their polarity.

The logarithm of the factor is a group of θ, so the updater estimates it together with the geology.
"""

from collections.abc import Callable, Sequence

import numpy as np

from seismatch.api import Array, Arrays, InputError
from seismatch.data.randomness import stream
from seismatch.data.surveys import ReducedSurveys
from seismatch.forward.theta import ThetaGroup

MODEL_ERROR = 0.25  # In the predicted strength, as a share of it: what the kernel residual expects too.
LEAST_SIGNAL = 0.05  # Of the data's power, so that data which are all noise still get a scale.
OPPOSED = -0.3  # The cosine between prediction and signal at which the study stops.


def set_up_scales(
    seismic: Sequence[ReducedSurveys],
    times: Array,
    members: Sequence[int],
    attributes: Callable[[int], Arrays],
    seed: int,
) -> dict[ThetaGroup, Array]:
    """The members' first log scales, (members, 1). `attributes` gives a prior member's, (times, cells)."""
    sets = [each for each in seismic if each.source.data.unknown_scale or each.source.data.check_polarity]
    strengths = [PriorStrength(each) for each in sets]
    for member in members if sets else ():
        own = attributes(member)
        for each in strengths:
            each.add(times, own)
    theta = {}
    for surveys, each in zip(sets, strengths, strict=True):
        if surveys.source.data.check_polarity and surveys.blocks:
            each.check_polarity()
        if surveys.source.data.unknown_scale:
            noise = np.array([stream(seed, "scale", surveys.name, m).standard_normal(1) for m in members])
            centre, spread = each.log_scale()
            theta[ThetaGroup.scale_of(surveys.name, held=not surveys.blocks)] = centre + spread * noise
    return theta


class PriorStrength:
    """The prior's predictions beside one data set's values, both divided by the errors.

    Withheld surveys are left out, unless there are no others.
    """

    def __init__(self, surveys: ReducedSurveys) -> None:
        self._surveys, withheld = surveys, surveys.source.withheld
        self._used = [index for index, out in enumerate(withheld) if not out or all(withheld)]
        self._observed = self._joined(surveys.observed)
        self._total, self._powers = np.zeros(len(self._observed)), list[float]()
        self._signal = 0.0
        self._samples: Array | None = None
        """The sums over the members of the observed and the predicted samples behind a statistic."""

    def _joined(self, values: Sequence[Array]) -> Array:
        errors, masks = self._surveys.errors, self._surveys.masks
        return np.concatenate([(values[index] / errors[index])[masks[index]] for index in self._used])

    def add(self, times: Array, attributes: Arrays) -> None:
        source = self._surveys.source
        if not self._powers:
            # With no signal at all, an RMS or an extreme still has the noise's own.
            noise = 1 + np.mean(self._joined(source.predict(times, attributes, gain=0.0)) ** 2)
            power = np.mean(self._observed**2)
            # Data that are far weaker than their stated errors still hold no more signal than they do power.
            least = min(LEAST_SIGNAL * max(power, 1.0), power or np.inf)
            self._signal = float(max(power - noise, least))
        predicted = self._joined(source.predict(times, attributes, gain=None))
        self._total += predicted
        if source.data.check_polarity and (self._samples is not None or not self._powers):
            pairs = source.signed_samples(times, attributes)
            if used := [pairs[index] for index in self._used if index in pairs]:
                self._samples = np.hstack(used) + (0 if self._samples is None else self._samples)
        self._powers.append(float(np.mean(predicted**2)))

    def log_scale(self) -> tuple[float, float]:
        """Mean and standard deviation of the log scales at which the members are as strong as the data."""
        if not len(powers := np.array([power for power in self._powers if power > 0])):
            message = "no member of the prior predicts any signal here, so the scale cannot be estimated"
            raise InputError(f"observations.{self._surveys.name}: {message}")
        logs = np.log(self._signal / powers) / 2
        return float(logs.mean()), float(np.hypot(logs.std(), MODEL_ERROR))

    def check_polarity(self) -> None:
        product = np.mean(self._total * self._observed)
        size = np.sqrt(np.mean(self._total**2) * max(self._signal, 1.0))
        if self._samples is not None:
            product, size = self._samples.prod(axis=0).sum(), np.linalg.norm(self._samples, axis=1).prod()
        if size and (cosine := product / size) < OPPOSED:
            raise InputError(
                f"observations.{self._surveys.name}: the data run against the prior's prediction, with a "
                f"correlation of {max(cosine, -1):.2f}. Check `polarity`, `sign` and the `tie`, and that a "
                "survey with a `base` holds a difference or has a `base_file`. If all is right, set "
                "`check_polarity: false`. A new study can `--reuse` this one's runs"
            )
