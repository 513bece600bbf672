"""Scalar priors from the GEN_KW files of ERT."""

import re
from collections.abc import Callable, Mapping
from math import isfinite

from seismatch.api import Fault, InputError, InputFile, Model, Parameter, Prior
from seismatch_plugins.maths import distributions
from seismatch_plugins.maths.distributions import Distribution
from seismatch_plugins.priors.scalars import LARGEST_LOG_STD, Scalar

MAX_BYTES = 10_000_000
LARGEST_LOG_MEAN = 100.0

DISTRIBUTIONS: dict[str, tuple[str, Callable[..., Distribution]]] = {
    "NORMAL": ("mean std", distributions.Normal),
    "LOGNORMAL": ("mean std", distributions.LogNormal),
    "TRUNCATED_NORMAL": ("mean std min max", distributions.Normal),
    "UNIFORM": ("min max", distributions.Uniform),
    "LOGUNIF": ("min max", distributions.LogUniform),
    "TRIANGULAR": ("min mode max", distributions.Triangular),
    "PERT": ("min mode max scale", distributions.Pert),
    "DUNIF": ("steps min max", distributions.Levels),
    "ERRF": ("min max skew width", distributions.Uniform),
    "DERRF": ("steps min max skew width", distributions.Levels),
    "CONST": ("value", distributions.Constant),
    "RAW": ("", lambda: distributions.Normal(0.0, 1.0)),
}


class GenKw(Prior):
    """The scalars of an ERT GEN_KW file, each under the name that the file gives it."""

    file: InputFile
    """One parameter a line: name, distribution, numbers. At most 10 MB."""
    update: bool = True
    """With false, each member keeps the values that it drew, as under ERT's `UPDATE:FALSE`."""
    leave_out: list[str] = []
    """Names to pass over, such as those that a design matrix sets."""

    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> list[Parameter]:
        if self.file.stat().st_size > MAX_BYTES:
            raise InputError(f"a GEN_KW file may have at most {MAX_BYTES:,} bytes", str(self.file))
        try:
            text = self.file.read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            number = error.object.count(b"\n", 0, error.start) + 1
            message = "this is not UTF-8 text: save the file as UTF-8"
            raise InputError(message, f"{self.file}:{number}") from None
        parameters: dict[str, Parameter] = {}
        faults, unseen = [], set(self.leave_out)
        for number, line in enumerate(text.split("\n"), 1):
            if not (words := line.partition("--")[0].split()):
                continue
            if words[0] in self.leave_out:
                unseen.discard(words[0])
                continue
            try:
                if words[0] in parameters or words[0] in earlier:
                    raise ValueError("this parameter is already defined")
                parameters[words[0]] = new = Scalar(name=words[0], distribution=_distribution(words[1:]))
                new.held = not (self.update or new.constant)
            except ValueError as error:
                faults.append(Fault(f"{words[0]}: {error}", f"{self.file}:{number}"))
        faults += [Fault(f"{self.file.name} has no {each}", setting="leave_out") for each in sorted(unseen)]
        if faults or not (parameters or self.leave_out):
            raise InputError(faults or "this file defines no parameters", str(self.file))
        return list(parameters.values())


def _distribution(words: list[str]) -> Distribution:
    kind = words[0].upper() if words else "nothing"
    if kind not in DISTRIBUTIONS:
        raise ValueError(f"expected a distribution, found {kind}. Use one of {', '.join(DISTRIBUTIONS)}")
    signature, make = DISTRIBUTIONS[kind]
    names = signature.split()
    if kind == "PERT" and len(words) == len(names):
        names.remove("scale")
    if len(words) - 1 != len(names):
        raise ValueError(f"{kind} takes {len(names)} numbers ({signature or 'none'}), not {len(words) - 1}")
    arguments = {name: _number(name, word) for name, word in zip(names, words[1:], strict=True)}
    _check(kind, arguments)
    return make(*arguments.values())


def _number(name: str, word: str) -> float:
    try:
        if isfinite(number := float(re.sub("[dD]", "e", word))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{name} must be a finite number, with a decimal point and no commas, not {word}")


def _check(kind: str, given: Mapping[str, float]) -> None:
    for name in ("std", "width", "scale", *(["min"] if kind == "LOGUNIF" else [])):
        if given.get(name, 1) <= 0:
            raise ValueError(f"the {name} of {kind} must be above 0, not {given[name]:g}")
    if "min" in given and given["min"] >= given["max"]:
        raise ValueError(f"min ({given['min']:g}) must be below max ({given['max']:g})")
    if "mode" in given and not given["min"] <= given["mode"] <= given["max"]:
        raise ValueError(f"mode ({given['mode']:g}) must lie between min and max")
    if kind == "TRUNCATED_NORMAL":
        outside = max(given["min"] - given["mean"], given["mean"] - given["max"])
        if outside > 3 * given["std"]:
            raise ValueError("the mean is so far outside min and max that every member would lie on a bound")
    if "steps" in given and (given["steps"] < 2 or given["steps"] % 1):
        raise ValueError(f"steps must be a whole number of at least 2, not {given['steps']:g}")
    if kind == "LOGNORMAL" and (abs(given["mean"]) > LARGEST_LOG_MEAN or given["std"] > LARGEST_LOG_STD):
        raise ValueError(
            "the mean and std of LOGNORMAL are those of the natural log; these are far too large"
        )
