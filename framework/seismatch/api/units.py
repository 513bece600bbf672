"""Units as people and programs spell them."""

import re

SPELLINGS = [
    ("[µμ]", "u"),
    ("³", "3"),
    ("²", "2"),
    (r"[\s*·×^()\[\]._-]", ""),
    ("sec(ond)?s?", "s"),
    ("days?", "d"),
    ("met(er|re)s?", "m"),
    (r"feet|foot|(?<!c)f(?![a-z])", "ft"),
    ("^uspft$", "us/ft"),
    ("cm3", "cc"),
    ("gm?/(c3|cc)|gr/cc|^gcc$", "g/cc"),
    ("^k/m3$", "kg/m3"),
    ("(?<![a-z])sm3", "m3"),
    ("bbls?", "stb"),
    ("mcf", "mscf"),
    (r"^(v/v.*|dec(imal|p)?|frac(tion)?|fr|m3/m3|ft3/ft3|cfcf|1|ratio)$", "fraction"),
    (r"^(pu|percent|perc|pct|su)$", "%"),
    (r"^(bara|barsa|bars)$", "bar"),
    ("^psia$", "psi"),
    ("^(unitless|none|unk|unknown)$", ""),
]


def plain_unit(unit: str) -> str:
    """One spelling for all the usual ones of a unit, so that `Sm³/day` compares equal to `m3/d`."""
    unit = unit.casefold()
    for pattern, replacement in SPELLINGS:
        unit = re.sub(pattern, replacement, unit)
    return unit
