"""Where each file of a study lies, and who may write there."""

import errno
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
from seismatch.store.migrations import current_manifest

LOCK = ".seismatch-lock"
LOCK_SECONDS = 1.0  # `status` holds the lock for an instant.
ENOTSUPP = 524  # Linux's own, which the compute nodes of Cray machines pass on.
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, ENOTSUPP)  # From file systems without locks.
KEY = re.compile(r"(\d+|mean|truth)-[0-9a-f]{24}")


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "study.json"

    @property
    def manifest_copy(self) -> Path:
        """The manifest is the one file that the runs cannot give back."""
        return self.path / "study.copy.json"

    @property
    def has_manifest(self) -> bool:
        return self.manifest.exists() or self.manifest_copy.exists()

    @property
    def has_runs(self) -> bool:
        return bool(self.keys("simulations") or self.keys("reused"))

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def data(self) -> Path:
        return self.path / "data.nc"

    @property
    def made_fields(self) -> Path:
        return self.path / "made.nc"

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
        """Up to the last one whose file is there. An earlier one may be damaged."""
        folders = (path.parent.name for path in self.path.glob(f"iterations/*/{self.ensemble(0).name}"))
        return max((int(name) + 1 for name in folders if name.isdecimal()), default=0)

    def read_manifest(self) -> dict[str, Any]:
        """In today's format, whose `format_version` still says how the study was stored."""
        manifest = None
        for path in (self.manifest, self.manifest_copy):
            with suppress(DamagedFileError):
                manifest = manifest or read_json(path)
        if manifest is None and self.has_runs:
            advice = f"Its runs are intact: run the case with another --out and `--reuse {self.path}`"
            raise InputError(
                f"the study's {self.manifest.name} is missing or damaged. {advice}", str(self.path)
            )
        if not isinstance(manifest, dict) or "seismatch" not in manifest:
            raise InputError("this is not the folder of a seismatch study", str(self.path))
        if manifest["format_version"] > FORMAT_VERSION:
            message = f"the study has format {manifest['format_version']}, from a later seismatch; upgrade"
            raise InputError(message, str(self.path))
        return current_manifest(manifest)

    def has_driver(self) -> bool:
        """Where the file system has no locks, a driver cannot be ruled out."""
        try:
            with (self.path / LOCK).open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            return True
        return False

    def check_donor(self) -> None:
        """Runs can be taken over even from a study that has lost its manifest."""
        if not self.has_runs:
            self.read_manifest()

    def check_usable(self) -> None:
        """Refuse a folder that holds somebody else's files, which a study could overwrite."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError("this is a file, and a study needs a folder", str(self.path))
        names = [p.name for p in self.path.glob("*") if p.name != LOCK and p.suffix != PARTIAL_SUFFIX]
        if self.has_manifest or self.has_runs:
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
                except OSError as error:
                    if error.errno not in NO_LOCKS:
                        raise
                    break
            yield

    def remove_unfinished_files(self, jobs_ended: bool = False) -> None:
        """In `simulations`, jobs that outlived their driver may still be writing."""
        for place in ["", "shared/", "reused/", "failures/", "iterations/*/"] + ["simulations/"] * jobs_ended:
            for path in self.path.glob(f"{place}.*{PARTIAL_SUFFIX}"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
