"""The steps that arrange files. They change nothing outside the run's folder."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from seismatch.api import SimulationError, StudyError
from seismatch_adapters.command.inputs import PARAMETERS
from seismatch_adapters.command.names import RunFile, RunPath, Word, Workplace
from seismatch_adapters.command.programs import Step


class Transfer(Step):
    use: Literal["copy", "copy_if_absent", "move", "link"]
    """Copies, moves or links a file or a folder."""
    source: Word
    """The file or folder. That of a link is relative to the link's own folder."""
    target: RunPath = "."
    """Its new name, or an existing folder to put it in. A folder that is moved replaces its target."""

    def sources(self, place: Workplace) -> list[str]:
        return [place.text(self.source)]

    def execute(self, place: Workplace) -> None:
        source, target = place.path(self.source), place.path(self.target)
        if self.use == "link":
            _link(
                Path(place.text(self.source)),
                target if target != place.folder else target / source.name,
                place,
            )
            return
        replaces = self.use == "move" and source.is_dir() and target != place.folder
        # As with cp, `data/` and `data/.` stand for what is in the folder.
        contents = source.is_dir() and self.source.endswith(("/", "/."))
        if not (replaces or contents) and (target.is_dir() or self.target.endswith("/")):
            target /= source.name
        if self.use == "copy_if_absent" and target.exists():
            return
        if self.use == "move":
            source = _own(source, place)
            if replaces and target.is_dir():
                _delete(_own(target, place))
            shutil.move(source, _own(target, place))
        else:
            _copy(source, target, place)


class MakeFolder(Step):
    use: Literal["make_folder"]
    """Makes a folder, and those above it."""
    folder: RunPath
    """Its name."""

    def execute(self, place: Workplace) -> None:
        place.path(self.folder).mkdir(parents=True, exist_ok=True)


class Delete(Step):
    use: Literal["delete"]
    """Deletes a file or a folder, if it is there."""
    path: RunFile
    """Its name."""

    def execute(self, place: Workplace) -> None:
        if (path := place.path(self.path)).exists() or path.is_symlink():
            _delete(_own(path, place))


class Render(Step):
    use: Literal["render"]
    """Writes a file from a Jinja template."""
    template: Word
    """The template. It sees parameters.json as `parameters`."""
    output: RunFile
    """The file to write."""
    data: list[Word] = []
    """JSON or YAML files, which the template sees under their names without the suffix."""

    def sources(self, place: Workplace) -> list[str]:
        return [place.text(word) for word in (self.template, *self.data)]

    def execute(self, place: Workplace) -> None:
        import jinja2
        import yaml

        class Unprintable(jinja2.Undefined):
            """It may be tested for. Printed as nothing, it would leave a gap in a deck."""

            def __str__(self) -> str:
                return self._fail_with_undefined_error()

        def load(file: Path) -> Any:
            return (json.loads if file.suffix.lower() == ".json" else yaml.safe_load)(file.read_bytes())

        template = place.path(self.template)
        files = [*filter(Path.exists, [place.path(PARAMETERS)]), *map(place.path, self.data)]
        jinja = jinja2.Environment(loader=jinja2.FileSystemLoader(template.parent), undefined=Unprintable)
        try:
            text = jinja.get_template(template.name).render({file.stem: load(file) for file in files})
        except (jinja2.TemplateError, yaml.YAMLError, ValueError) as error:
            raise SimulationError(f"{template.name} cannot be rendered: {error}", retry=False) from error
        _vacated(place.path(self.output), place).write_text(text, encoding="utf-8")


@contextmanager
def sparing(files: Sequence[Path], step: Step, number: int, place: Workplace) -> Iterator[None]:
    """Stops the study if the step puts something from outside the run in place of one of these files.

    They hold the member's parameters, and an old copy of one often lies in a folder of include files.
    """
    outside = isinstance(step, Transfer) and not (
        place.path(step.source).resolve().is_relative_to(place.folder.resolve())
    )
    before = {file: sha256(file.read_bytes()).digest() for file in files if outside and file.is_file()}
    yield
    for file, digest in before.items():
        if not file.is_file() or sha256(file.read_bytes()).digest() != digest:
            raise StudyError(
                f"step {number} replaces {file.relative_to(place.folder)}, which holds the member's "
                "parameters, so they would have no effect. Take that file out of what the step brings"
            )


def _own(path: Path, place: Workplace) -> Path:
    """An earlier step may have linked to a folder of the user's. The path's folder exists afterwards."""
    if not path.parent.resolve().is_relative_to(place.folder.resolve()):
        raise SimulationError(f"{path} lies outside the run's folder, so no step may change it", retry=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _vacated(path: Path, place: Workplace) -> Path:
    """Writing to a link would change the file behind it."""
    if _own(path, place).is_symlink():
        path.unlink()
    return path


def _copy(source: Path, target: Path, place: Workplace) -> None:
    if not source.is_dir():
        shutil.copyfile(source, _vacated(target, place))
        target.chmod(target.stat().st_mode | source.stat().st_mode & 0o111)
        return
    if place.folder.resolve().is_relative_to(source.resolve()):
        raise SimulationError(f"{source} holds the run's own folder, so it cannot be copied", retry=False)
    children = list(source.iterdir())
    if not target.is_dir():
        _own(target, place).mkdir()
    for child in children:
        _copy(child, target / child.name, place)


def _link(source: Path, link: Path, place: Workplace) -> None:
    if not (_vacated(link, place).parent / source).exists():
        raise SimulationError(f"there is no {source} for the link {link.name} to lead to")
    link.symlink_to(source)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
