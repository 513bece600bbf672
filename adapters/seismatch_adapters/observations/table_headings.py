"""What the headings of a table of well data mean. A column that could change a datum is used or refused."""

import re
from typing import Literal

from seismatch.api import Fault, InputError
from seismatch_adapters.observations.table_cells import as_text, is_blank
from seismatch_adapters.observations.table_keys import KEY_COLUMNS
from seismatch_adapters.observations.table_points import POINT_HEADINGS
from seismatch_adapters.observations.table_remarks import MENTION, check_well_remarks
from seismatch_adapters.observations.units import same_unit
from seismatch_adapters.tables import Table, TableCell

DEVIATIONS: tuple[str, ...] = (
    "error",
    "err",
    "std",
    "stdev",
    "stddev",
    "sd",
    "sigma",
    "σ",
    "uncertainty",
    "stderr",
    "stderror",
)
DEVIATIONS += (
    "stddeviation",
    "standarddeviation",
    "standarderror",
    "errorstd",
    "noise",
    "1sigma",
    "1σ",
    "se",
)
QUALIFIERS = (
    "obs",
    "observation",
    "measurement",
    "value",
    "abs",
    "absolute",
    "rel",
    "relative",
    "pct",
    "percent",
)
HEADINGS: dict[str, tuple[str, ...]] = {
    "key": ("key", "keyword", "vector"),
    "date": ("date", "datetime", "timestamp", "time"),
    "time": ("time", "timeofday", "clock", "hhmm", "hhmmss"),
    "value": ("value", "observed", "observation"),
    "error": (*DEVIATIONS, *(name for d in DEVIATIONS for q in QUALIFIERS for name in (q + d, d + q))),
    "well": ("well", "wellname"),
    "unit": ("unit", "units", "uom", "valueunit", "unitofmeasure"),
    "error_unit": ("errorunit", "errorunits"),
    "mode": ("errormode", "errortype"),
    "lgr": ("lgrname", "lgr"),
}
HEADINGS |= POINT_HEADINGS
HEADINGS |= {column: (column,) for column in KEY_COLUMNS if column not in HEADINGS}

# Words in the headings of other columns. The first three matter only above numbers.
ABOUT_ERRORS = (
    r"\w*err|\w*error\w*|std\w*|sd|\d*sigma|uncert\w*|var|variance|noise|tol|tolerance|accuracy|precision"
)
ABOUT_ERRORS += r"|\w*deviation|dev|unc|rmse?|spread|confidence|ci\d*|weights?|se|sem"
ABOUT_ERRORS += r"|usikkerhe[td]|feil|\w*avvik|\w*fehler|unsicherheit|erreur|erro|incert\w+"
ABOUT_VALUES = r"scale|scaling|factor|multiplier|mult|offset|shift|correction|corrected|bias"
ABOUT_TIMES = r"time|timestamp|datetime|hours?|hh|minutes?|seconds?"
SWITCHES = r"use|used|active|include|included|exclude|excluded|enabled?|disabled?|valid|ignore|skip"
# Numbers are passed over only under a heading made of such words, which name, place or count a datum.
DESCRIPTIVE = r"\d+|of|the|id|index|idx|row|line|record|no|nr|num|number|count|serial|version|code|name|label"
DESCRIPTIVE += r"|test|run|sample|gauge|report|source|ref|reference|page|well|wellbore|uwi|api|zone|layer"
DESCRIPTIVE += r"|region|block|year|quarter|month|week|days?|md|tvd|tvdss|tvdmsl|depth|m|ft|[xyzijk]|crs|epsg"
DESCRIPTIVE += r"|utm[enxy]?|east(ing)?|north(ing)?|lat(itude)?|lon(gitude)?|inline|iline|xline|crossline"
DESCRIPTIVE += r"|il|xl|cdp|trace|choke|date|on|at|created|updated|modified|exported|loaded"
PROSE = r"comments?|notes?|remarks?|description"
# What the cells show, whatever the heading.
CLOCK = re.compile(r"\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?")
NUMBER = re.compile(r"(±|\+/?-|[<>~+−-])? *[.,]?\d[\d\s.,'’:/+-]*([edt][\d:+-]+)?")
YES_OR_NO = re.compile(r"[ynxtf]|yes|no|true|false|on|off|ja|nei|nein|oui|non")
MODE = re.compile(r"rel|relative|relmin|percent|pct")
REJECTION = re.compile(r"reject(ed)?|bad|invalid|fail(ed)?|excluded?|discard(ed)?|outlier|not ok|do not use")
NEUTRAL = {"utc", "gmt", "z"}
FRACTIONS = re.compile(r"[FGWCS]WCTL?H?|WWCTL_+\d+|[BFR][OWG]SAT|BS(OIL|WAT|GAS)|[FR]OE")
ONE_DEVIATION = re.compile(r"(±|\+/?-)? *(1|one)?[ -]*(sigma|σ|sd|std|stdev|abs|absolute)?", re.IGNORECASE)
FACTOR = re.compile(
    r"^[x×*]? *\d+ *([^/ ]|$)|\b(thousands?|millions?|var|variance|ci|p\d\d|log\d*|ln)\b", re.IGNORECASE
)

ErrorKind = Literal["absolute", "share", "percent"]


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold())


def refuse_unread_columns(table: Table) -> None:
    faults = [
        Fault(
            f"the column {heading!r} {effect}. To go on without it, list it in `ignore_columns`", table.place
        )
        for heading, cells in table.other_columns.items()
        if (effect := _effect(heading, cells, len(table.rows)))
    ]
    if faults:
        raise InputError(faults)


def _effect(heading: str, cells: set[TableCell], rows: int) -> str:
    """What a column that is not read might do to the data, and how to say that instead."""
    words, texts = _words(heading), {as_text(cell).casefold() for cell in cells if not is_blank(cell)}

    def about(pattern: str) -> bool:
        return any(re.fullmatch(pattern, word) for word in words)

    if any(re.match(r"[±+.-]*\d", text) for text in texts):
        if about(ABOUT_ERRORS) or re.search(r"±|\+/?-|σ", heading):
            return "may bear on the errors: give one standard deviation, in one column `error`"
        if about(ABOUT_VALUES):
            return "may change the values: apply it to the column `value`"
        if about(ABOUT_TIMES):
            return "may change the times: give them in `date`, or in `date` and `time`"
    if texts and all(map(CLOCK.fullmatch, texts)):
        return "holds times of day: call it `time`"
    if not about(PROSE) and any(map(_is_unit, texts)):
        return "holds units: call it `unit`"
    if texts - NEUTRAL and "".join(words) in ("timezone", "tz", "utcoffset", "ampm"):
        return "may change the times: give them by the simulator's 24-hour clock"
    is_switch = texts and re.fullmatch(f"(is)?({SWITCHES})(flag)?", "".join(words))
    is_yes_or_no = len(texts) > 1 and all(map(YES_OR_NO.fullmatch, texts))
    if (
        is_switch
        or is_yes_or_no
        or any(map(REJECTION.fullmatch, texts))
        or (len(texts) > 1 and about("qc|flag"))
    ):
        return "may switch rows off: delete those rows"
    if any(map(MODE.fullmatch, texts)):
        return "may make errors relative: write such an error as 10%"
    describes = words not in ([], ["date"]) and all(re.fullmatch(DESCRIPTIVE, word) for word in words)
    if any(map(_is_number, texts)) and not (describes or about(PROSE) or _counts_rows(words, texts, rows)):
        return "holds numbers of unknown meaning: if they are the errors, call it `error`"
    return ""


def _is_number(text: str) -> bool:
    """With or without a unit. A date is one too."""
    number = NUMBER.match(text)
    return bool(number and (number.end() == len(text) or MENTION.fullmatch(text[number.end() :])))


def _is_unit(text: str) -> bool:
    found = MENTION.fullmatch(text)
    return bool(found and not found["number"])


def _counts_rows(words: list[str], texts: set[str], rows: int) -> bool:
    """Whether it is the index that pandas and R write, with no heading."""
    numbers = sorted(int(text) for text in texts if text.isdecimal() and len(text) < 10)
    return words[:1] in ([], ["unnamed"]) and len(numbers) == rows and numbers[0] <= 1


def error_kind(table: Table) -> ErrorKind:
    """What the heading of the errors, or the unit below it, says that they are."""
    said = f"{table.headings.get('error', '')} {table.units.get('error', '')}".casefold()
    if re.search("%|pct|percent", said):
        return "percent"
    return "share" if re.search(r"(?<![a-z])rel|rel(ative)?\b", said) else "absolute"


def check_units(table: Table, key: str, expected: str, value_unit: str, error_unit: str, mode: str) -> None:
    """Raises ValueError unless a row with these cells is in the model's unit, `expected` ("" if unknown)."""
    if mode.upper() not in ("", "ABS", "ABSOLUTE"):
        raise ValueError(
            "a table has no error modes: write a relative error as 10%, or set `error` in the case"
        )
    of_values = [unit for unit in (value_unit, table.units.get("value")) if unit and not is_blank(unit)]
    check_well_remarks(
        table, key, next(filter(None, [expected, *of_values]), ""), error_kind(table) != "absolute"
    )
    of_errors = [error_unit, table.units.get("error", "")]
    if "%" in error_unit:
        raise ValueError("write a relative error as 10%, and not with a unit")
    if error_kind(table) != "absolute":
        of_errors[1] = re.sub(
            r"%|pct|percent|rel(ative)?|fraction|of value|,", "", of_errors[1], flags=re.IGNORECASE
        )
    of_errors = [unit for unit in of_errors if not (is_blank(unit) or ONE_DEVIATION.fullmatch(unit.strip()))]
    for unit in of_values + of_errors:
        if expected and not same_unit(unit, expected):
            raise ValueError(f"{key} is given in {unit}, and the model's unit is {expected}: convert it")
        if not expected and unit != "1" and FACTOR.search(unit):
            raise ValueError(
                f"{key} is given in {unit}: give plain values, and errors of one standard deviation"
            )
        if of_values and not same_unit(unit, of_values[0]):
            raise ValueError(f"{key} is given both in {of_values[0]} and in {unit}: convert one")
    if any(re.fullmatch("%|pct|percent", unit.casefold()) for unit in of_values):
        if FRACTIONS.fullmatch(key.partition(":")[0].upper()):
            raise ValueError(f"{key} is given in %, and the model gives a fraction: divide by 100")
        if error_kind(table) == "percent":
            raise ValueError(
                f"{key} is in %, so its error could be relative or absolute: drop one of the two units"
            )
