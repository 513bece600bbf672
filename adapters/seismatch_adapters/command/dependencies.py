"""Noticing that a program or its data was edited while the study ran.

Runs read these files in place, so the results of two models would otherwise meet in one ensemble.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from seismatch.api import StudyError

RECORD = "dependencies.json"


def record(files: Sequence[Path], shared: Path) -> None:
    (shared / RECORD).write_text(json.dumps({_stamp(file): _digest(file) for file in files}))


def verify(files: Sequence[Path], shared: Path) -> None:
    if not (shared / RECORD).exists():
        return
    recorded = json.loads((shared / RECORD).read_bytes())
    digests = set(recorded.values())
    for file in files:
        if _stamp(file) not in recorded and _digest(file) not in digests:
            raise StudyError(f"{file} changed while the study ran; put it back, and run again")
    if len(files) < len(recorded):
        raise StudyError("a file of the simulator vanished while the study ran; put it back, and run again")


def _name(file: Path) -> str:
    """As a digest, since it may be the value of a `${NAME}`."""
    return hashlib.sha256(os.fsencode(file.name)).hexdigest()[:16]


def _stamp(file: Path) -> str:
    """Spares reading a large file after every run."""
    status = file.stat()
    return f"{_name(file)} {status.st_size} {status.st_mtime_ns}"


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return f"{_name(file)} {hashlib.file_digest(content, 'sha256').hexdigest()}"
