"""The kernel residual (Luo 2019), on standardized inputs x.

    r = static part + response to change

In one cell a static error looks like geology, so static.py gives it few terms and a strict prior. change.py
has the kernels, which learn how the response to pressure and fluids is wrong. The published form is the sum
of kernels alone, with no anchor, and it also learns their widths.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from seismatch.api import Array, Arrays, Evidence, InputError, Residual, ScalablePrior
from seismatch_plugins.residuals.change import WIDE, change_correction, change_prior
from seismatch_plugins.residuals.prior_sample import PriorSample
from seismatch_plugins.residuals.published import published_correction, published_prior
from seismatch_plugins.residuals.scalable import stored_priors
from seismatch_plugins.residuals.static import static_correction, static_prior

ROCK_INPUTS = ("porosity", "net_to_gross", "pressure", "water_saturation", "gas_saturation")
SAMPLED_CELLS = 2000
LEVEL_SHARE = 0.7  # The error of a level that looks right, over the error in the response to change.
MOST_ANCHORED = 2000


class Kernel(Residual):
    """Learns the model error as Gaussian kernels of the cell states, together with the geology."""

    held = frozenset({"contrast", "level", "places"})

    form: Literal["anchored", "published"] = "anchored"
    """`anchored` has a few terms of its own for the static error, and lets the kernels learn the 4D error.
    `published` lets them learn both, as in the paper."""
    inputs: list[str] | None = Field(None, min_length=1)
    """States, `depth`, `predicted` or `observed`. By default porosity, net-to-gross, pressure and the
    saturations, or `predicted` where the simulator has none of them."""
    centres: int | None = Field(None, ge=1, le=100_000)
    """Kernels over all inputs: by default 16, or 60 in the published form. The anchored form adds 8 narrow
    ones along each input that changes with time."""
    amplitude: float = Field(0.25, ge=0, le=10)
    """Anchored form: the expected size of the 4D error, as a share of the predicted 4D change."""
    doubt: float = Field(0.5, ge=0, le=1)
    """Anchored form: the prior probability that level and contrast are far wrong, and that of an error which
    varies from place to place. 1 always corrects them."""

    def scalable(self, fixed: Arrays) -> dict[str, ScalablePrior]:
        priors = stored_priors(fixed)
        if "level" in priors and not fixed["is logged"]:
            # Physics that errs in its response to change errs in its level too, though that may not show.
            factor = LEVEL_SHARE * float(fixed["change error"] / priors["level"].root[0, 0])
            tied = dict.fromkeys([name for name in priors if name.startswith(WIDE)], factor)
            priors["level"] = replace(priors["level"], along_with=tied)
        # Only a survey of the attribute itself makes the geology undo a static term.
        if fixed.get("is surveyed"):
            for name in self.held & priors.keys():
                priors[name] = replace(priors[name], imitates_geology=True)
        if "sand" in priors:
            priors["sand"] = replace(priors["sand"], along_with={"level": 1.0})
        return priors

    def check(self, inputs: frozenset[str]) -> None:
        if missing := sorted(set(self.inputs or ()) - inputs):
            raise InputError(
                f"there is no input {missing[0]}, only {', '.join(sorted(inputs))}", setting="inputs"
            )
        if self.form == "anchored" and (self.centres or 0) > MOST_ANCHORED:
            raise InputError(f"the anchored form takes at most {MOST_ANCHORED:,} centres", setting="centres")

    def reads_observed(self) -> bool:
        return "observed" in (self.inputs or ())

    def needs_direct_surveys(self) -> bool:
        return self.form == "published" or self.reads_observed()

    def initialize(self, evidence: Evidence) -> tuple[Arrays, Arrays]:
        names = self._names(evidence.inputs(evidence.members[0]))
        sample = PriorSample.of(evidence, names, max(SAMPLED_CELLS, 2 * (self.centres or 0)))
        mean, spread = sample.inputs.mean(axis=(0, 1)), sample.inputs.std(axis=(0, 1))
        # An input that is constant in the prior is switched off.
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6 * np.abs(mean))
        x = (sample.inputs - mean) * scale
        fixed = {"mean": mean, "scale": scale}
        if self.form == "published":
            layout, theta = published_prior(evidence, names, x, mean, scale, self.centres or 60)
            return fixed | layout, theta
        change = sample.predicted[1:] - sample.predicted[0]
        size = self.amplitude * float(np.sqrt(np.mean(change**2))) if change.size else 0.0
        layout, theta = change_prior(evidence, names, x, sample.predicted[0], self.centres or 16, size)
        if sample.baselines.size or evidence.is_seen_indirectly:
            arrays, groups = static_prior(evidence, sample, self.doubt)
            fixed, theta = fixed | arrays, theta | groups
        return (fixed | layout, theta) if theta else ({}, {})

    def correction(self, fixed: Arrays, theta: Arrays, inputs: Arrays) -> Array:
        correction = static_correction(fixed, theta, inputs)
        if WIDE not in theta:
            return correction
        names = self._names(inputs)
        x = (np.column_stack([inputs[name] for name in names]) - fixed["mean"]) * fixed["scale"]
        if self.form == "published":
            return correction + published_correction(fixed, theta, x)
        return correction + change_correction(fixed, theta, names, x, inputs["initial"])

    def _names(self, inputs: Arrays) -> list[str]:
        return self.inputs or [name for name in ROCK_INPUTS if name in inputs] or ["predicted"]
