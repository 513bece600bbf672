"""Opening the files that users bring, so that every failure names the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seismatch.api import InputError

MAX_BYTES = 2_000_000_000


@contextmanager
def reading(path: Path, form: str, limit: float = MAX_BYTES) -> Iterator[None]:
    """Refuses an oversized file, and blames the file for whatever a library raises on it."""
    if path.stat().st_size > limit:
        raise InputError(f"a {form} file may have at most {limit:,} bytes", str(path))
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"this cannot be read as a {form} file ({error})", str(path)) from error


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8 text: save the file as UTF-8", f"{path}:{line}") from None
