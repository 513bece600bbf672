"""Why a run failed, and whether that was the member's fault or the disk's."""

import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from seismatch.runs.attempts import Attempt, Outcome

TAIL_BYTES = 8192
TAIL_LINES = 30
PROBE_BYTES = 256 * 1024
COMPLAINT = re.compile(r"error|fatal|exception|fail|abort|cannot|not found|denied", re.IGNORECASE)
# Such as "Errors 0" and "(Failed: 3; 1.5%)", which also stand in the logs of good runs.
TALLY = re.compile(
    r"\b(errors|failed|failures)\b[ :=]*\d+|\b\d+ (errors|failed|failures)\b|error summary", re.I
)
NO_ROOM = re.compile("No space left on device|Disk quota exceeded|File too large|File size limit exceeded")
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def diagnosed(outcome: Outcome, attempt: Attempt) -> Outcome:
    """A failure with the telling line of its log, or a fatal outcome if the disk was full."""
    lines = _last_lines(attempt.log)
    if no_room := NO_ROOM.search("\n".join([outcome.reason, *lines])):
        return Outcome("fatal", f"its output could not be written: {no_room[0]}")
    if trouble := disk_trouble(attempt.job_folder):
        return Outcome("fatal", f"its output could not be written: {trouble}")
    telling = [line for line in lines if COMPLAINT.search(TALLY.sub("", line))]
    quoted = (telling or lines or [""])[-1]
    if quoted in outcome.reason or " ".join(outcome.reason.split()) in quoted:
        return outcome
    return replace(outcome, reason=f"{outcome.reason}; its log {'says' if telling else 'ends'}: {quoted}")


def disk_trouble(folder: Path) -> str | None:
    """Writes a file, since free space says nothing of a quota."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(PROBE_BYTES))
            probe.flush()
            os.fsync(probe.fileno())
    except OSError as error:
        return error.strerror
    return None


def tail(log: Path) -> str:
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - TAIL_BYTES))
            return file.read(TAIL_BYTES).decode(errors="replace")
    except FileNotFoundError:
        return ""


def _last_lines(log: Path) -> list[str]:
    """Whole ones only. One that ends in a colon is joined with the next, which it announces."""
    text = tail(log)
    if text and log.stat().st_size > TAIL_BYTES and "\n" in text.rstrip():
        text = text.partition("\n")[2]
    text = re.sub(r":\s*\n(?=\s*\S)", ": ", COLOUR.sub("", text))
    lines = ("".join(filter(str.isprintable, " ".join(line.split()))) for line in text.splitlines())
    return [line for line in lines if line][-TAIL_LINES:]
