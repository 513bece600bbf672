"""Output never takes the place of somebody else's file."""

import os
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from seismatch.api import InputError

ATTRIBUTE = "user.seismatch.sha256"


def check_replaceable(path: Path, signature: bytes | None = None) -> None:
    """A file may be replaced if it is empty, or starts with the `signature` of seismatch's own output."""
    if blocking := next((parent for parent in path.parents if parent.is_file()), None):
        raise InputError("this is a file, and a folder is needed", str(blocking))
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(signature or b" ")) in (b"", signature):
                return
    if path.exists() or path.is_symlink():
        raise InputError("this exists already, and would be overwritten; choose another place", str(path))


def mark_as_own(path: Path) -> None:
    """For a table, which has no room for a signature. It is noted where the file system has attributes."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(path, ATTRIBUTE, sha256(path.read_bytes()).digest())


def is_marked_as_own(path: Path) -> bool:
    """And has not been edited since."""
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(path, ATTRIBUTE) == sha256(path.read_bytes()).digest()
    return False
