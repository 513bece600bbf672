"""FIELD lines as priors, and as the files that a `command` writes.

ERT updates INIT_TRANSFORM(file), and gives a run OUTPUT_TRANSFORM of that, within MIN and MAX. Here the
parameter is what the prior's files hold. Its normal scores are the same under any such transform.
"""

import re
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from seismatch_adapters.command.field_files import SUFFIXES, TRANSFORMS
from seismatch_adapters.ert_config.configuration import Configuration
from seismatch_adapters.ert_config.syntax import Line, actual, substituted

OPTIONS = ("INIT_FILES", "FORWARD_INIT", "INIT_TRANSFORM", "OUTPUT_TRANSFORM", "MIN", "MAX", "UPDATE")
WITHOUT_EFFECT = ("INPUT_TRANSFORM",)
FUNCTIONS = {"": "none", "LN": "ln", "LOG": "ln", "LOG10": "log10", "EXP": "exp", "POW10": "pow10"}
INVERSES = {"none": "none", "ln": "exp", "log10": "pow10", "exp": "ln", "pow10": "log10"}
TRUNCATED_POWER = 0.001
MEMBER = re.compile(r"<IENS>|%0?\d?d")
Settings = dict[str, Any]


def read_field(config: Configuration, line: Line, members: int) -> tuple[Settings, Settings, Path | None]:
    """Its prior, its entry under the simulator's `fields`, and the first member's file if there is one."""
    options = line.options(3, (*OPTIONS, *WITHOUT_EFFECT))
    file = config.run_file(MEMBER.sub("<IENS>", line.word(2)), line)
    if Path(file).suffix.lower() not in SUFFIXES:
        raise line.error(f"the suffix of {file} must be one of {', '.join(SUFFIXES)}")
    if not line.switch(options, "UPDATE", True):
        raise line.error("every field is updated here. For UPDATE:FALSE, let a step copy each member's file")
    if "INIT_FILES" not in options:
        raise line.error("it needs INIT_FILES")
    source, written, first = options["INIT_FILES"], {"file": file}, None
    if line.switch(options, "FORWARD_INIT", False):
        prior: Settings = {"use": "first_run"}
        written["first_run"] = config.portable(config.text(source.replace("%d", "<IENS>"), line))
    else:
        pattern, first = _files(config, line, source, members)
        prior = {"use": "ensemble", "pattern": pattern}
    scale, function, floor = _transforms(line, options)
    prior |= {"transform": scale} if scale != "none" else {}
    written |= {"transform": function} if function != "none" else {}
    return prior | _bounds(line, options, function, floor), written, first


def _files(config: Configuration, line: Line, source: str, members: int) -> tuple[str, Path]:
    """Their pattern, and the first of them."""
    source = actual(substituted(source, config.names, line)).replace("<ITER>", "0")
    if not MEMBER.search(source):
        raise line.error("INIT_FILES needs %d or <IENS>, or every member would have the same field")

    def file_of(member: int) -> Path:
        return config.folder / MEMBER.sub(lambda found: found[0].replace("<IENS>", "%d") % member, source)

    for member in range(members):
        if not (path := file_of(member)).is_file():
            raise line.error(f"there is no file {path} for member {member}")
    return config.relative(config.folder / MEMBER.sub("<IENS>", source)), file_of(0)


def _transforms(line: Line, options: dict[str, str]) -> tuple[str, str, float | None]:
    """The prior's scale, the function from its files to a run's, and the least value that this gives."""
    first, second = options.get("INIT_TRANSFORM", ""), options.get("OUTPUT_TRANSFORM", "")
    if (first, second) == ("LN0", "EXP0"):
        return "ln", "none", None
    floor = TRUNCATED_POWER if second == "TRUNC_POW10" else None
    inner, outer = FUNCTIONS.get(first), FUNCTIONS.get("POW10" if floor else second)
    if inner and outer and INVERSES[inner] == outer:
        return inner if inner in ("ln", "log10") else "none", "none", floor
    if inner and outer and "none" in (inner, outer):
        function = outer if inner == "none" else inner
        return function if function in ("ln", "log10") else "none", function, floor
    known = ", ".join(filter(None, FUNCTIONS))
    raise line.error(f"give one transform out of {known}, or two that undo each other")


def _bounds(line: Line, options: dict[str, str], function: str, floor: float | None) -> Settings:
    bounds = {}
    for key in (key for key in ("MIN", "MAX") if key in options):
        try:
            bounds[key.lower()] = float(options[key])
        except ValueError:
            raise line.error(f"{key} must be a number with a decimal point, not {options[key]}") from None
    if floor:
        bounds["min"] = max(bounds.get("min", floor), floor)
    with np.errstate(all="ignore"):
        own = {key: float(TRANSFORMS[INVERSES[function]](np.array(value))) for key, value in bounds.items()}
    # No exponential reaches a MIN of 0 or less.
    return {key: value for key, value in own.items() if isfinite(value)}
