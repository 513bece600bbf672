"""Which files of a study are missing, cut short or corrupt."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seismatch.store import geometry
from seismatch.store.files import DamagedFileError, is_intact, read_json
from seismatch.store.study import Study


@dataclass(frozen=True)
class Damage:
    files: list[Path]
    """Of the iterations, only the first damaged file, since all later ones are rebuilt with it."""
    intact_iterations: int
    """How many iterations, from the prior on, are whole."""


def find_damage(study: Study) -> Damage:
    """Reads every file that the accepted ensembles rest on."""
    folder, count = study.folder, study.iterations
    manifests = [folder.manifest, *[folder.manifest_copy] * (study.manifest["format_version"] > 1)]
    files = [path for path in (*manifests, folder.summary) if not _is_json(path)]
    for iteration in range(count):
        if damaged := next((path for path in _files_of(study, iteration) if not is_intact(path)), None):
            return Damage([*files, damaged], iteration)
        files += [path for _, path in study.runs(iteration) if not is_intact(path)]
    return Damage(files, count)


def _files_of(study: Study, iteration: int) -> Iterator[Path]:
    """Lazily, since the list of the fields is in one of them."""
    folder = study.folder
    yield folder.ensemble(iteration)
    if iteration == 0:
        yield from (folder.data, folder.residual)
        if study.manifest["format_version"] > 1:
            yield folder.path / geometry.FILE
    for number in range(len(study.fields)):
        yield from (folder.field(iteration, number, space) for space in ("gaussian", "physical"))


def _is_json(path: Path) -> bool:
    try:
        read_json(path)
    except DamagedFileError:
        return False
    return True
