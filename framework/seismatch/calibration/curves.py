"""Finding a well's curves by name, and turning them into SI units or into labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seismatch.api import Array, InputError, LogCurve, WellLog, plain_unit
from seismatch.calibration.quantities import FRACTIONS, QUANTITIES, LoggedQuantity, plain_name, pore_system

MOST_BAD_READINGS = 0.2
NULL_CODES = (-999.0, -999.25, -9999.0, -99999.0)
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class CurveChoice:
    """What `--curve QUANTITY=NAME[,NAME...][:UNIT]` says. A number in place of the name is a constant."""

    names: Sequence[str]
    unit: str = ""
    stated: bool = False

    @classmethod
    def parse(cls, written: str) -> Self:
        names, _, unit = (part.strip() for part in written.partition(":"))
        return cls([] if names.lower() == "none" else [name.strip() for name in names.split(",")], unit, True)


@dataclass(frozen=True)
class Reading:
    """One quantity of one well."""

    values: Array
    """(samples,) in SI units, NaN in gaps."""
    curve: str
    unit: str
    inferred: bool
    """Whether the unit was inferred from the values."""
    bad: int
    """The number of impossible values, which have become gaps."""


def choose_curves(stated: Mapping[str, str], logs: Sequence[WellLog]) -> dict[str, CurveChoice]:
    """A name that all wells have comes first, so that total and effective porosity are not mixed."""
    choices = {}
    for quantity, known in QUANTITIES.items():
        names = f"{known.names} {known.slowness_names}".split()
        # One well without a vertical depth is no reason to take the others' measured depth.
        if quantity != "depth":
            names.sort(key=lambda name: not all(find_curve(log, [name]) for log in logs))
        choices[quantity] = CurveChoice(names)
    return choices | {quantity: CurveChoice.parse(written) for quantity, written in stated.items()}


def check_one_pore_system(porosity: CurveChoice, logs: Sequence[WellLog]) -> None:
    """Effective and total porosity are mixed only if the user names both."""
    found = {pore_system(c.name): (c.name, log) for log in logs if (c := find_curve(log, porosity.names))}
    found.pop("", None)
    if len(found) > 1 and not porosity.stated:
        (first, one), (second, other) = found.values()
        message = f"the well {one.well} has {first}, and {other.well} has {second}, which count other pores"
        raise InputError(f"{message}. To fit them together, give --curve porosity={first},{second}")


def matching_saturation(log: WellLog, porosity: CurveChoice, water: CurveChoice) -> CurveChoice:
    """The water saturation that is a share of this well's porosity."""
    pores = find_curve(log, porosity.names)
    if water.stated or not pores or not (system := pore_system(pores.name)):
        return water
    matching = [name for wanted in (system, "") for name in water.names if pore_system(name) == wanted]
    if not find_curve(log, matching) and (curve := find_curve(log, water.names)):
        message = f"{pores.name} is the {system} porosity, and {curve.name} is a share of other pores"
        remedy = f"Name its own with --curve porosity=NAME, or accept --curve water_saturation={curve.name}"
        raise InputError(f"{message}. {remedy}", log.file)
    return CurveChoice(matching)


def find_curve(log: WellLog, names: Sequence[str]) -> LogCurve | None:
    """The first of these that the well has any value of."""
    for name in names:
        if NUMBER.fullmatch(name):
            return LogCurve(name, np.full(len(log.curves[0].values), float(name)))
        found = [curve for curve in log.curves if plain_name(curve.name) == plain_name(name)]
        found = [curve for curve in found if curve.fault or not _is_gap(curve.values, True).all()]
        if len(found) > 1:
            raise InputError(f"{len(found)} curves are named {name}: rename all but one", log.file)
        if found:
            return found[0]
    return None


def no_such_curve(log: WellLog, what: str, remedy: str) -> InputError:
    names = ", ".join(curve.name for curve in log.curves[:60])
    return InputError(
        f"the well {log.well} has no values of {what}; its curves are {names}. {remedy}", log.file
    )


def read_quantity(
    log: WellLog, quantity: str, choice: CurveChoice, rows: Array, vp: Array | None = None
) -> Reading | None:
    """At the `rows` chosen, or None if the well has no value there. `vp` helps to tell the unit of vs."""
    if (curve := find_curve(log, choice.names)) is None:
        return None
    if curve.fault:
        raise InputError([curve.fault])
    values = np.where(_is_gap(curve.values, quantity == "depth"), np.nan, curve.values)[rows]
    known = QUANTITIES.get(quantity)
    if known and known.possible[0] > 0:
        values[values <= 0] = np.nan
    if np.isnan(values).all():
        return None
    if known is None:
        return Reading(values, curve.name, "as written", False, 0)
    if quantity == "depth" and np.nanmedian(values) < 0:
        values = -values
    if vp is not None and np.isfinite(vp).any():
        # A foot is a factor of 3.3, and vp/vs spans less than that.
        known = replace(known, typical=(np.nanmedian(vp) / 4.2, np.nanmedian(vp) / 1.3))
    written = choice.unit or curve.unit
    try:
        unit = _unit(quantity, known, curve.name, values[np.isfinite(values)], written, bool(choice.unit))
    except ValueError as error:
        remedy = f"State its unit with --curve {quantity}={curve.name}:UNIT, or name another curve"
        raise InputError(f"{curve.name} of the well {log.well} {error}. {remedy}", log.file) from error
    values = known.in_si(values, unit)
    bad = (values < known.possible[0]) | (values > known.possible[1])
    if bad.sum() > MOST_BAD_READINGS * np.isfinite(values).sum():
        message = f"{bad.sum():,} values of {curve.name} in the well {log.well} are impossible as {quantity}"
        raise InputError(f"{message} in {unit}. Does the unit change, or is a code used for gaps?", log.file)
    values[bad] = np.nan
    values = np.clip(values, 0, 1) if known.units is FRACTIONS else values
    return Reading(values, curve.name, unit, not plain_unit(written), int(bad.sum()))


def _is_gap(values: Array, signed: bool) -> Array:
    if values.dtype.kind != "f":
        return values == ""
    # An elevation is far below zero, and nothing else is.
    coded = np.isin(values, NULL_CODES) if signed else values <= -99
    return coded | ~(np.abs(values) < 1e20)


def _unit(
    quantity: str, known: LoggedQuantity, curve: str, values: Array, written: str, trusted: bool
) -> str:
    """The written unit if the values bear it out, or else the only one that fits. Raises ValueError."""
    median = np.median(values)
    if known.units is FRACTIONS:
        top = np.quantile(np.where(values <= 105, values, 0), 0.99)
        fitting = ["%"] if top > 1.5 else ["fraction", "%"] if top <= 0 else ["fraction"]
    else:
        low, high = known.typical
        fitting = [u for u in (*known.units, *known.slowness_units) if low <= known.in_si(median, u) <= high]
    if plain_unit(written):
        if (unit := known.unit_named(written)) is None:
            known_units = ", ".join([*known.units, *known.slowness_units])
            raise ValueError(f"is in {written!r}, and {quantity} can be read in {known_units}")
        if unit not in fitting and not trusted:
            raise ValueError(f"is said to be in {written}, but its median of {median:.4g} does not fit that")
        return unit
    if quantity == "depth" or known.units is FRACTIONS:
        return (fitting or ["m"])[0]
    allowed = [unit for unit in fitting if unit in known.units_for(curve)]
    distinct = list({float(known.in_si(median, unit)): unit for unit in reversed(allowed)}.values())
    if len(distinct) != 1:
        verdict = f"could be in {' or '.join(distinct)}" if distinct else f"fits no unit of {quantity}"
        raise ValueError(f"has no unit, and its median of {median:.4g} {verdict}")
    return distinct[0]


@dataclass(frozen=True)
class Labels:
    """A discrete curve, such as zone or facies. Both arrays hold texts, and "" where nothing is known."""

    names: Array
    codes: Array

    def among(self, wanted: Sequence[str]) -> Array:
        folded = [each.strip().casefold() for each in wanted]
        return np.isin(np.strings.lower(self.names), folded) | np.isin(self.codes, folded)


def read_labels(log: WellLog, name: str) -> Labels:
    if (curve := find_curve(log, [name])) is None:
        raise no_such_curve(log, name, "Leave the file out, or name another curve")
    if curve.values.dtype.kind != "f":
        texts = np.where(np.strings.startswith(curve.values, "-999"), "", curve.values)
        return Labels(texts, np.where(np.strings.isdecimal(texts), texts, ""))
    gaps = _is_gap(curve.values, False)
    numbers = np.where(gaps, 0, curve.values)
    # Resampling leaves fractions where one code passes into the next. They belong to neither.
    gaps |= numbers != np.rint(numbers)
    if gaps.all():
        raise InputError(f"{curve.name} of the well {log.well} holds no whole numbers or names", log.file)
    codes = np.rint(numbers).astype(np.int64)
    names = np.array([curve.labels.get(code, str(code)) for code in codes.tolist()])
    return Labels(np.where(gaps, "", names), np.where(gaps, "", codes.astype(str)))
