"""Output never takes the place of somebody else's file."""

from pathlib import Path

from seismatch.api import InputError


def check_replaceable(path: Path, signature: bytes | None = None) -> None:
    """A file may be replaced if it is empty, or starts with the `signature` of seismatch's own output."""
    if blocking := next((parent for parent in path.parents if parent.is_file()), None):
        raise InputError("this is a file, and a folder is needed", str(blocking))
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(signature or b" ")) in (b"", signature):
                return
    if path.exists():
        raise InputError("this exists already, and would be overwritten; choose another place", str(path))
