"""Where each file of a study lies, and who may write there."""

import fcntl
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seismatch.api import InputError
from seismatch.store.files import FORMAT_VERSION, PARTIAL_SUFFIX, DamagedFileError, read_json

LOCK = ".seismatch-lock"
LOCK_SECONDS = 1.0  # `status` holds the lock for an instant.
KEY = re.compile(r"(\d+|mean|truth)-[0-9a-f]{24}")


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "study.json"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def data(self) -> Path:
        return self.path / "data.nc"

    @property
    def residual(self) -> Path:
        return self.path / "residual.nc"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def ensemble(self, iteration: int) -> Path:
        """Written last: an iteration exists once this file does."""
        return self.path / "iterations" / str(iteration) / "ensemble.nc"

    def field(self, iteration: int, number: int, space: str) -> Path:
        return self.ensemble(iteration).with_name(f"field-{number}-{space}.nc")

    def ran(self, key: str) -> Path:
        return self.path / "simulations" / f"{key}.nc"

    def reused(self, key: str) -> Path:
        return self.path / "reused" / f"{key}.nc"

    def simulation(self, key: str) -> Path:
        return self.reused(key) if self.reused(key).exists() else self.ran(key)

    def failure(self, key: str) -> Path:
        return self.path / "failures" / f"{key}.json"

    def keys(self, kind: str) -> list[str]:
        """In `simulations`, `reused` or `failures`."""
        return [path.stem for path in (self.path / kind).glob("*") if KEY.fullmatch(path.stem)]

    def count(self, *kinds: str) -> int:
        """A twin's true run is no cost of the method."""
        return sum(not key.startswith("truth") for kind in kinds for key in self.keys(kind))

    def iterations(self) -> int:
        count = 0
        while self.ensemble(count).exists():
            count += 1
        return count

    def read_manifest(self) -> dict[str, Any]:
        manifest = None
        with suppress(FileNotFoundError, NotADirectoryError, DamagedFileError):
            manifest = read_json(self.manifest)
        if not isinstance(manifest, dict) or "seismatch" not in manifest:
            raise InputError("this is not the folder of a seismatch study", str(self.path))
        if manifest["format_version"] > FORMAT_VERSION:
            message = f"the study has format {manifest['format_version']}, from a later seismatch; upgrade"
            raise InputError(message, str(self.path))
        # Early studies do not say, and were localized unless their case named none.
        return {"localized": manifest["fingerprint"].get("localization.use") != "none"} | manifest

    def has_driver(self) -> bool:
        try:
            with (self.path / LOCK).open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def check_usable(self) -> None:
        """Refuse a folder that holds somebody else's files, which a study could overwrite."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError("this is a file, and a study needs a folder", str(self.path))
        names = [p.name for p in self.path.glob("*") if p.name != LOCK and p.suffix != PARTIAL_SUFFIX]
        if self.manifest.exists():
            self.read_manifest()
        elif names:
            message = f"the folder holds other files, such as {min(names)}; choose a new or empty one"
            raise InputError(message, str(self.path))

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = (self.path / LOCK).open("ab")
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(f"cannot write here: {error.strerror}", str(self.path)) from error
        with lock:
            deadline = time.monotonic() + LOCK_SECONDS
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise InputError("another seismatch is running this study", str(self.path)) from None
                    time.sleep(0.05)
            yield

    def remove_unfinished_files(self, jobs_ended: bool = False) -> None:
        """In `simulations`, jobs that outlived their driver may still be writing."""
        for place in ["", "shared/", "reused/", "failures/", "iterations/*/"] + ["simulations/"] * jobs_ended:
            for path in self.path.glob(f"{place}.*{PARTIAL_SUFFIX}"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
