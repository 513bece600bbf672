"""Units that a table states in words: in its title, in a comment or in a footnote. They must fit the data."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from seismatch.api import InputError, plain_unit
from seismatch_adapters.tables import Table

VOLUME = r"(?:[km]{0,2}[srn]?m\^?[3³]|m{0,2}(?:stb|bbls?|rb)|m{0,2}s?cf|[bt]s?cf|barrels?)"
PER_TIME = r"(?: ?(?:/|per) ?(?:d|days?|h|hr|hours?|s|sec|months?|mo|y|yr|years?|a))"
SPEED, DENSITY = r"(?:k?m|ft)/s(?:ec)?", r"(?:g/cc|g/cm[3³]|kg/m[3³]|lb/ft[3³])"
SYSTEM = r"(?:(?:oil ?)?field|imperial|metric|si)"
# Short names count only where they cannot be a word or a well's name.
MARKED = r"(?:(?<=[(\[])|(?<=\bin )|(?<=[:=] ))"
# The first that matches holds.
QUANTITIES = {
    "elastic": rf"{SPEED}[ *·×x.]+{DENSITY}|{DENSITY}[ *·×x.]+{SPEED}|kg/\(?m[2²][/ ]s\)?|k?pa[ .]?s/m|m?rayl"
    rf"|{SPEED}|{DENSITY}",
    "ratio": rf"{VOLUME}/{VOLUME}",
    "amount": rf"{VOLUME}{PER_TIME}?|m?b[owlf]?pd|m{{0,2}}s?cfd|(?:kg|lbs?|[km]?t|tonnes?|tons?){PER_TIME}"
    rf"|{MARKED}(?:kg|lbs?|[km]t|tonnes|tons|lit(?:re|er)s)",
    "pressure": r"bar(?:s?a|s|g)?|psi[ag]?|[km]pa|(?-i:Pa)|pascals?|atm|kgf?/cm[2²]",
    "time": rf"ms|msec|milliseconds|{MARKED}(?:s|seconds)",
    "length": rf"feet|met(?:re|er)s|{MARKED}(?:k?m|ft)",
    "percent": r"%|per ?cent",
    "system": rf"{SYSTEM} units|(?<=units[:=] ){SYSTEM}",
    "factor": r"thousands?|millions?|[x×*] ?10(?:00+|\^\d+)|1,?000'?s",
    "errors": r"(?:[2-9]|two|three)[ -]?(?:sigmas?|σ|standard deviations)|variances?"
    r"|9\d ?% ?(?:ci|confidence)|relative (?:errors?|uncertaint(?:y|ies))|errors (?:are )?relative",
}
MENTION = re.compile(
    r"(?<![^\W_])(?P<number>\d[\d.,^e]{0,20} ?)??(?:"
    + "|".join(f"(?P<{quantity}>{pattern})" for quantity, pattern in QUANTITIES.items())
    + r")(?![^\W_]|-\d)",
    re.IGNORECASE,
)
POWER_OF_TEN = re.compile(r"(1(,?000)+|10\^\d+|1e\d+) ?", re.IGNORECASE)
ANNOUNCED = re.compile(r"\bunits? ?[:=] ?(?P<unit>[^\s,;]+)", re.IGNORECASE)
RATE_NAMES = {r"b[owlf]?pd$": "stb/d", r"cfd$": "cf/d", "per": "/", "barrels?": "stb"}
SYSTEMS = {
    "metric": {"bar", "m3", "m3/d", "rm3", "rm3/d", "kg", "kg/d", "fraction"},
    "field": {"psi", "stb", "stb/d", "mscf", "mscf/d", "rb", "rb/d", "lb", "lb/d", "mscf/stb", "stb/mscf"},
}


class Mention(NamedTuple):
    quantity: str
    unit: str
    """In its plain spelling."""
    written: str
    place: str


_found: WeakKeyDictionary[Table, list[Mention]] = WeakKeyDictionary()


def mentions(table: Table) -> list[Mention]:
    """The first of each unit. A number with its unit, such as a choke at 20 bar, says nothing of the data."""
    if table not in _found:
        every = [each for line, place in table.remarks.items() for each in _mentions(line, place)]
        _found[table] = [*{(each.quantity, each.unit): each for each in reversed(every)}.values()][::-1]
    return _found[table]


def _mentions(line: str, place: str) -> Iterator[Mention]:
    found = list(MENTION.finditer(line))
    for each in found:
        if not each["number"] or POWER_OF_TEN.fullmatch(each["number"]):
            unit = each[0].casefold()
            for pattern, replacement in RATE_NAMES.items() if each.lastgroup == "amount" else ():
                unit = re.sub(pattern, replacement, unit)
            yield Mention(str(each.lastgroup), plain_unit(unit), each[0], place)
    if not found and (announced := ANNOUNCED.search(line)):
        yield Mention("unknown", plain_unit(announced["unit"]), announced["unit"], place)


def check_well_remarks(table: Table, key: str, unit: str, relative_errors: bool) -> None:
    """`unit` is that in which the key's values are taken, if it is known."""
    own = next(_mentions(f"({unit})", ""), None)
    system = next((name for name, units in SYSTEMS.items() if own and own.unit in units), None)
    stated = {each.unit for each in mentions(table)}
    for each in mentions(table):
        _check_errors(table, each, relative_errors)
        if each.quantity == "percent" and not relative_errors and plain_unit(unit) != "%":
            raise _refusal(each, "give percentages with their sign, as 10%, or under the heading `error (%)`")
        if each.quantity == "system":
            fits = not system or system == ("field" if re.search("field|imperial", each.unit) else "metric")
        elif each.quantity == "unknown":
            fits = not unit or each.unit == plain_unit(unit)
        elif own and each.quantity == own.quantity:
            # A title may list the units of several vectors, and a rate's implies that of its total.
            akin = SYSTEMS.get(system or "", {own.unit})
            fits = each.unit in akin and bool({own.unit, f"{own.unit}/d"} & stated)
        else:
            continue
        if not fits:
            raise _refusal(each, f"{key} is taken in {unit}: convert the data")


def check_map_remarks(table: Table, unit: str | None, relative_errors: bool) -> None:
    for each in mentions(table):
        _check_errors(table, each, relative_errors)
        about_values = each.quantity not in ("length", "system", "errors")
        if (
            unit
            and about_values
            and each.unit != plain_unit(unit)
            and not (each.unit == "%" and relative_errors)
        ):
            raise _refusal(each, f"the data set is in {unit}: correct its `unit`, or convert the data")


def check_length_remarks(table: Table, units: Collection[str]) -> None:
    """For a table of points in a grid whose positions and depths are in these units."""
    for each in mentions(table):
        if each.quantity == "length" and each.unit not in units:
            raise _refusal(
                each, f"the grid is in {' and '.join(sorted(units))}: convert the positions and depths"
            )


def stated_position_units(table: Table) -> set[str]:
    lines = [
        (line, place) for line, place in table.remarks.items() if not re.search("(?i)depth|tvd|thick", line)
    ]
    return {each.unit for line in lines for each in _mentions(*line) if each.quantity == "length"}


def _check_errors(table: Table, mention: Mention, relative_errors: bool) -> None:
    if mention.quantity == "factor":
        raise _refusal(mention, "values and errors are taken as they stand: multiply them out")
    if mention.quantity == "errors" and "error" in table.headings:
        if "relative" not in mention.written.casefold():
            raise _refusal(mention, "an error is taken as one standard deviation: convert the errors")
        if not relative_errors:
            raise _refusal(mention, "the errors are taken as absolute: call their column `error (relative)`")


def _refusal(mention: Mention, cure: str) -> InputError:
    otherwise = "If that does not apply to these data, remove those words"
    return InputError(f"this line says {mention.written!r}, but {cure}. {otherwise}", mention.place)
