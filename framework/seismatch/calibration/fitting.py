"""Least squares on the numeric settings of any rock physics."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from seismatch.api import Array, InputError, RockPhysics
from seismatch.calibration.samples import Samples
from seismatch.case.faults import validated
from seismatch.case.registry import suggestion

FIRST_ERROR, LEAST_ERROR = 0.05, 0.005
"""The relative error of one independent sample: the first guess, and the precision of a good log."""
SAMPLES_PER_INDEPENDENT_ONE = 10
"""Logs are sampled every 0.15 m, and their errors persist over a bed."""
MOST_SAMPLES = 5000
UNUSABLE = 10.0  # The misfit, in natural logarithms, where settings give no rock.


@dataclass(frozen=True)
class FreeSetting:
    start: float
    std: float
    low: float
    high: float


@dataclass(frozen=True)
class Candidate:
    """A rock physics, with the settings that are held and those that are fitted."""

    name: str
    kind: type[RockPhysics]
    stated: Mapping[str, Any]
    free: Mapping[str, FreeSetting]
    context: dict[str, Any]

    def build(self, fitted: Mapping[str, float]) -> RockPhysics:
        return validated(self.kind, {**self.stated, **fitted}, self.context)

    def section(self, fitted: Mapping[str, float]) -> dict[str, Any]:
        return {"use": self.name, **self.stated, **fitted}

    def predict(self, fitted: Mapping[str, float], states: Mapping[str, Array]) -> dict[str, Array]:
        """From states of shape (samples,), which the rock physics sees as cells at one time."""
        static = ("depth", "porosity", "net_to_gross")
        cells = {name: (values if name in static else values[None]).copy() for name, values in states.items()}
        with np.errstate(all="ignore"):
            elastic = self.build(fitted).elastic(cells)
        return {
            name: np.broadcast_to(elastic[name], (1, len(states["depth"])))[0] for name in self.kind.gives
        }


def make_candidate(
    name: str,
    kind: type[RockPhysics],
    stated: Mapping[str, Any],
    fit: Collection[str],
    context: dict[str, Any],
) -> Candidate:
    """A stated setting is held, unless `fit` names it: then the fit starts from it."""
    try:
        start = validated(kind, dict(stated), context)
    except InputError as error:
        raise InputError(
            "; ".join(f"{f.setting or name}: {f.message}" for f in error.faults), "--set"
        ) from error
    numeric = [
        setting
        for setting, field in kind.model_fields.items()
        if field.annotation in (float, float | None) and getattr(start, setting) is not None
    ]
    for setting in set(fit) - set(numeric):
        message = f"{name} has no numeric setting {setting} with a value{suggestion(setting, numeric)}"
        raise InputError(f"{message}. One that has no default needs a start from --set", "--fit")
    usual = dict.fromkeys(numeric, 0.0) if kind.calibrated is None else kind.calibrated
    required = {setting for setting, field in kind.model_fields.items() if field.is_required()}
    free = {}
    for setting in numeric:
        if setting in fit or (setting in usual and (setting not in stated or setting in required)):
            value, (low, high) = float(getattr(start, setting)), _bounds(kind, setting)
            std = (
                usual.get(setting) or abs(value) / 2 or ((high - low) / 4 if np.isfinite(high - low) else 1.0)
            )
            free[setting] = FreeSetting(value, std, low, high)
    return Candidate(name, kind, stated, free, context)


def _bounds(kind: type[RockPhysics], setting: str) -> tuple[float, float]:
    def limits(*names: str) -> list[float]:
        found = (getattr(rule, name, None) for rule in kind.model_fields[setting].metadata for name in names)
        return [float(limit) for limit in found if limit is not None]

    return max(limits("ge", "gt"), default=-np.inf), min(limits("le", "lt"), default=np.inf)


def fitted_attributes(candidate: Candidate, samples: Samples) -> list[str]:
    """The ratios and products that only repeat other logs are left out."""
    shared = [name for name in samples.attributes if name in candidate.kind.gives]
    return [name for name in shared if name not in ("shear_impedance", "vp_vs") or "vs" not in shared]


def fit(candidate: Candidate, samples: Samples, start: Mapping[str, float] | None = None) -> dict[str, float]:
    """Minimizes Σ (ln(model / log) / σ)² / SAMPLES_PER_INDEPENDENT_ONE + Σ ((x − start) / std)².

    The second sum holds the settings that the logs say nothing about. σ is the RMS misfit of a first fit.
    """
    from scipy.optimize import least_squares

    if not candidate.free:
        return {}
    names, free = list(candidate.free), list(candidate.free.values())
    centre = np.array([start[name] if start else each.start for name, each in zip(names, free, strict=True)])
    std, low, high = np.array([(each.std, each.low, each.high) for each in free]).T
    thinned = samples[:: -(-len(samples) // MOST_SAMPLES)]
    weight = np.sqrt(len(samples) / len(thinned) / SAMPLES_PER_INDEPENDENT_ONE)
    attributes = fitted_attributes(candidate, samples)
    logged = np.log([thinned.attributes[name] for name in attributes])
    known = np.isfinite(logged)

    def settings(steps: Array) -> dict[str, float]:
        return dict(zip(names, np.clip(centre + std * steps, low, high).tolist(), strict=True))

    def errors(steps: Array) -> Array:
        try:
            predicted = candidate.predict(settings(steps), thinned.states)
        except InputError:
            return np.full(known.sum(), UNUSABLE)
        with np.errstate(all="ignore"):
            found = (np.log([predicted[name] for name in attributes]) - logged)[known]
        return np.where(np.isfinite(found), found, UNUSABLE)

    def misfit(steps: Array, sigma: float) -> Array:
        return np.r_[weight / sigma * errors(steps), steps]

    # The margin keeps an exclusive limit, also after rounding.
    lower, upper = (low - centre) / std + 1e-3, (high - centre) / std - 1e-3
    steps, sigma = np.clip(0, lower + 1e-2, upper - 1e-2), FIRST_ERROR
    for tolerance in (1e-3, 1e-5):
        steps = least_squares(
            misfit, steps, bounds=(lower, upper), ftol=tolerance, max_nfev=60, args=[sigma]
        ).x
        sigma = max(np.sqrt(np.mean(errors(steps) ** 2)), LEAST_ERROR)
    digits = 4 - np.floor(np.log10(std)).astype(int)
    return {
        name: round(value, int(n)) for (name, value), n in zip(settings(steps).items(), digits, strict=True)
    }
