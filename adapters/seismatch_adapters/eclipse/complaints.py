"""What Flow says of its failure, in one sentence, and the place in the user's files that it means."""

import re
import signal
import textwrap
from typing import NamedTuple

from seismatch_adapters.eclipse.flat_file import Origins

MESSAGE_LENGTH = 400
LAST_WORDS = re.compile(
    r"(?:Unrecoverable errors while loading input|Program threw an exception|"
    r"Simulation aborted as .*?exception|what\(\)|^\w+Error):",
    re.MULTILINE,
)
ERROR = re.compile(r"^\s*Error:", re.MULTILINE)
KEYWORD = re.compile(r"^Problem with keyword (\S+)$")
# Banners, backtraces, and lines that only give the place.
NOISE = re.compile(
    r"Problem with keyword|In <memory.*|In (file: )?\S+,? line \d+\.?|Failed to create valid.*"
)
BANNER = re.compile(r"=+.*|-+|\+[-+]+|\[\S+:\d+\] (\[ *\d+\]|\*\*\*|Signal|Failing|Associated).*")
PREFIX = re.compile(r"^(?:(?:Internal error|Error): *)+|\[\S+\.[ch]p*:\d+\] *")
# Flow names these only while it works on them, and not in its message.
WORK_ON_FAULTS = re.compile(r"^(?:Applying MULTFLT|Loading faults from FAULTS) in .*", re.MULTILINE)
TABLES_BY_COLUMN = {"SW": "SWOF SWFN", "SG": "SGOF SGFN SGWFN", "SO": "SOF2 SOF3"}


class Complaint(NamedTuple):
    message: str
    place: str
    """The user's file, relative to the deck, and line. Either may be empty."""


def ending(status: int) -> str:
    return (
        f"was ended by a signal ({signal.strsignal(-status)})"
        if status < 0
        else f"exited with status {status}"
    )


def complaint(log: str, origins: Origins) -> Complaint:
    found = [*LAST_WORDS.finditer(log)] or [*ERROR.finditer(log)]
    if not found:
        return Complaint("", "")
    before, text = log[: found[-1].start()], log[found[-1].end() :]
    lines = (PREFIX.sub("", line.strip()) for line in text.splitlines())
    kept = (
        KEYWORD.sub(r"\1:", line) for line in lines if not (NOISE.fullmatch(line) or BANNER.fullmatch(line))
    )
    message = origins.translated(" ".join(dict.fromkeys(filter(None, kept))))
    place = origins.first_place(text) or _implied_place(message, before, origins)
    return Complaint(textwrap.shorten(message, MESSAGE_LENGTH, placeholder=" ..."), place)


def _implied_place(message: str, before: str, origins: Origins) -> str:
    if re.search(r"\b(fault|face)\b", message) and (work := WORK_ON_FAULTS.findall(before)):
        return origins.first_place(work[-1])
    if unknown := re.search(r"Unknown keyword: (\S+)", message):
        return next(iter(origins.places_of(unknown[1].upper())), "")
    column = re.search(r"in column: (\w+)", message)
    names = (
        TABLES_BY_COLUMN.get(column[1], "").split() if column else re.findall(r"\b[A-Z]\w{2,7}\b", message)
    )
    places = origins.places_of(*names)
    return places[0] if len(places) == 1 else ""
