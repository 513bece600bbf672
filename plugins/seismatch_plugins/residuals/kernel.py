"""The kernel residual (Luo 2019), on standardized inputs x.

    r = a + b (g − ḡ) + c₀ + Σ_k c_k exp(−Σ_i p_ki β_i² (x_i − x_ki)²)

g is the uncorrected attribute. The surveys cannot tell a static error from geology, so a and b come from the
prior's statistics alone. The kernels are anchored at 0 on the states of the first survey, and so learn how
the response to change is wrong, which the data can tell. The published form has the sum alone, free.
"""

from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from seismatch.api import Array, Arrays, Evidence, InputError, Residual
from seismatch_plugins.maths import kernel_layout
from seismatch_plugins.maths.calibration import calibrate
from seismatch_plugins.maths.kernels import kernel_sum
from seismatch_plugins.maths.tiles import serial_blas
from seismatch_plugins.residuals.prior_sample import PriorSample, absolute_blocks, level_and_contrast
from seismatch_plugins.residuals.published import published_prior

ROCK_INPUTS = ("porosity", "net_to_gross", "pressure", "water_saturation", "gas_saturation")
SAMPLED_CELLS = 2000
NARROW = 8  # Kernels along each input that changes with time.
CHANGING_WIDTH, STATIC_WIDTH = 1.5, 3.0  # Of the wide kernels, in standard deviations.
CONSTANT_WEIGHT, WIDE_WEIGHT, NARROW_WEIGHT, SLACK = 10.0, 1.0, 0.5, 0.05
SCALE_SPREAD = 0.1
CONTRAST_ERROR = 0.15
MOST_ANCHORED = 2000


class Kernel(Residual):
    """Learns the model error as Gaussian kernels of the cell states, together with the geology."""

    held = frozenset({"static"})
    scalable = frozenset({"weights"})

    form: Literal["anchored", "published"] = "anchored"
    """`anchored` takes the static error from the prior's statistics, and lets the kernels learn the 4D error.
    `published` lets them learn both, as in the paper."""
    inputs: list[str] | None = Field(None, min_length=1)
    """States, `depth`, `predicted` or `observed`. By default porosity, net-to-gross, pressure and the
    saturations, or `predicted` where the simulator has none of them."""
    centres: int | None = Field(None, ge=1, le=100_000)
    """Kernels over all inputs: by default 16, or 60 in the published form. The anchored form adds 8 narrow
    ones along each input that changes with time."""
    amplitude: float = Field(0.25, ge=0, le=10)
    """Anchored form: the expected size of the 4D error, as a share of the predicted 4D change."""
    doubt: float = Field(0.3, ge=0, le=1)
    """Anchored form: the prior probability that level and contrast are wrong. 1 always corrects them."""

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
        names, absolute = self._names(evidence.inputs(evidence.members[0])), absolute_blocks(evidence)
        sample = PriorSample.of(evidence, names, absolute, max(SAMPLED_CELLS, 2 * (self.centres or 0)))
        mean, spread = sample.inputs.mean(axis=(0, 1)), sample.inputs.std(axis=(0, 1))
        # An input that is constant in the prior is switched off.
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6 * np.abs(mean))
        x = (sample.inputs - mean) * scale
        fixed = {"mean": mean, "scale": scale}
        if self.form == "published":
            layout, theta = published_prior(evidence, names, x, mean, scale, self.centres or 60)
            return fixed | layout, theta
        layout, theta = self._anchored_prior(evidence, sample, x)
        if absolute:
            static, fixed["level"], fixed["wrong"] = self._static_error(evidence, sample, absolute)
            theta["static"] = static
        return (fixed | layout, theta) if theta else ({}, {})

    def correction(self, fixed: Arrays, theta: Arrays, inputs: Arrays) -> Array:
        correction = np.zeros(len(inputs["predicted"]))
        if "static" in theta:
            a, b = theta["static"]
            correction += a + b * (inputs["predicted"] - fixed["level"])
        if "weights" in theta:
            x = (np.column_stack([inputs[name] for name in self._names(inputs)]) - fixed["mean"]) * fixed[
                "scale"
            ]
            precisions = fixed["precisions"] * np.exp(2 * theta["scales"].reshape(-1, x.shape[1]))
            constant, weights = theta["weights"][0], theta["weights"][1:]
            correction += constant + kernel_sum(x, fixed["centres"], precisions, weights)
        return correction

    def _names(self, inputs: Arrays) -> list[str]:
        return self.inputs or [name for name in ROCK_INPUTS if name in inputs] or ["predicted"]

    def _static_error(
        self, evidence: Evidence, sample: PriorSample, absolute: list[int]
    ) -> tuple[Array, Array, Array]:
        """Each member's a and b, then ḡ and the probability that the model is wrong."""
        blocks = ([part[block] for block in absolute] for part in (evidence.observed, evidence.errors))
        observed, (levels, contrasts) = level_and_contrast(*blocks), sample.statistics.T
        size = np.array([np.hypot(np.exp(contrasts.mean()), levels.std()), CONTRAST_ERROR])
        # An error that is plain to see is as large as it looks.
        size = np.maximum(size, np.abs(observed - sample.statistics.mean(axis=0)))
        noise = np.array([evidence.rng(member).spawn(1)[0].standard_normal(2) for member in evidence.members])
        errors, wrong = calibrate(observed, sample.statistics, size, self.doubt, noise)
        b = np.expm1(errors[:, 1].clip(-20, 20))
        a = errors[:, 0] - b * (levels - levels.mean())
        # The level may be as wrong as the response to change, though no more than the prior allows. It is
        # held, since a level that is learned drifts to make up for whatever else is wrong.
        doubted = self._expected_error(sample)
        spread = doubted * levels.std() / np.hypot(doubted, levels.std()) if doubted else 0.0
        a += np.sqrt(max(0.0, spread**2 - a.var())) * _unrelated_normal(noise, evidence.rng().spawn(1)[0])
        return np.column_stack([a, b]), levels.mean(), np.array(wrong)

    def _expected_error(self, sample: PriorSample) -> float:
        """The size of the error in the response to change."""
        change = sample.predicted[1:] - sample.predicted[0]
        return self.amplitude * float(np.sqrt(np.mean(change**2))) if change.size else 0.0

    def _anchored_prior(self, evidence: Evidence, sample: PriorSample, x: Array) -> tuple[dict, dict]:
        changing, points = np.ptp(x, axis=0).any(axis=0), x.reshape(-1, x.shape[-1])
        if not changing.any() or not self.amplitude:
            return {}, {}
        rng = evidence.rng()
        wide = kernel_layout.k_means(points, self.centres or 16, rng)
        widths = np.tile(np.where(changing, CHANGING_WIDTH, STATIC_WIDTH), (len(wide), 1))
        narrow = [
            kernel_layout.along_one_input(points, int(axis), NARROW) for axis in np.flatnonzero(changing)
        ]
        centres, precisions = (np.vstack(part) for part in zip((wide, 0.5 / widths**2), *narrow, strict=True))
        scales = np.repeat(
            [CONSTANT_WEIGHT, WIDE_WEIGHT, NARROW_WEIGHT], [1, len(wide), NARROW * len(narrow)]
        )
        noise = rng.standard_normal((len(evidence.members), len(scales)))
        weights = kernel_layout.anchored_weights(noise, scales, centres, precisions, x[0], SLACK, points)
        theta = {
            "weights": self._expected_error(sample) * weights,
            "scales": SCALE_SPREAD * rng.standard_normal((len(weights), len(changing))),
        }
        return {"centres": centres, "precisions": precisions}, theta


def _unrelated_normal(draws: Array, rng: Generator) -> Array:
    """One standard normal per member, with no chance correlation with `draws` if the members can spare it."""
    basis = np.column_stack([np.ones(len(draws)), draws])
    basis = basis if basis.shape[1] < len(draws) else basis[:, :1]
    values = rng.standard_normal(len(draws))
    with serial_blas():
        values -= basis @ np.linalg.lstsq(basis, values)[0]
    return values / values.std(ddof=1)
