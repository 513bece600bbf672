"""Noticing that a program or its data was edited while the study ran.

Runs read these files in place, so the results of two models would otherwise meet in one ensemble.
"""

import glob
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from seismatch.api import StudyError
from seismatch_adapters.command.names import CASE, ITERATION, MEMBER, filled

RECORD = "dependencies.json"


def matches(pattern: str, case: Path) -> list[Path]:
    relative = os.path.expanduser(pattern.removeprefix(f"{CASE}/"))  # noqa: PTH111
    literal = (case / relative).exists()
    names = [relative] if literal else glob.glob(relative, root_dir=case, recursive=True)  # noqa: PTH207
    return sorted(file for name in names for file in _files_under(case / name))


def read_by_step(source: str, case: Path) -> list[Path]:
    """For any member. A folder that holds the case may hold its studies too, and is passed over."""
    if not Path(source).is_absolute() or case.resolve().is_relative_to(Path(source).resolve()):
        return []
    return matches(filled(glob.escape(source), dict.fromkeys((MEMBER, ITERATION), "[0-9]*")), case)


def _files_under(path: Path) -> Iterator[Path]:
    """Without what running the program, or an editor, leaves beside it."""
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in path.iterdir():
            if child.name != "__pycache__" and not child.name.startswith("."):
                yield from _files_under(child)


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
