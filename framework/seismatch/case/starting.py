"""`init`: a new case from a deck, from another program's set-up or from a shipped example."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import seismatch
from seismatch.api import Fault, InputError
from seismatch.case.registry import Registry, suggestion

LEFT_BY_USE = ("__pycache__", "studies", "build")


def examples() -> dict[str, Path]:
    package = Path(seismatch.__file__).parent
    # A wheel holds them inside the package, and a checkout beside it.
    home = package / "examples" if (package / "examples").is_dir() else package.parents[1] / "cases"
    return {path.name: path for path in sorted(home.glob("*/")) if path.name not in LEFT_BY_USE}


def start_case(folder: Path, deck: Path | None, example: str | None) -> list[Path]:
    if deck is not None and example is None:
        files = _for_deck(deck, folder)
    elif example is not None and deck is None:
        files = _example(example)
    else:
        raise InputError(f"give one of --deck, --ert, and --example with one of: {', '.join(examples())}")
    return _write(folder, files)


def convert_case(folder: Path, program: str, file: Path) -> tuple[list[Path], Sequence[Fault]]:
    """The files that were written, and notes on what was not carried over."""
    if not file.is_file():
        raise InputError("there is no such file", str(file))
    converted = Registry().manager.hook.seismatch_converted_case(
        program=program, file=file.absolute(), folder=folder.absolute()
    )
    if converted is None:
        raise InputError("no installed plugin reads this kind of file", str(file))
    return _write(folder, {name: text.encode() for name, text in converted.files.items()}), converted.notes


def _write(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    if taken := [name for name in files if (folder / name).exists()]:
        raise InputError("this file exists, and init overwrites nothing", str(folder / taken[0]))
    if folder.is_file():
        raise InputError("this is a file, and a case needs a folder", str(folder))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


def _for_deck(deck: Path, folder: Path) -> dict[str, bytes]:
    if not deck.is_file():
        raise InputError("there is no such file", str(deck))
    files = Registry().manager.hook.seismatch_starter_case(deck=deck.absolute(), folder=folder.absolute())
    if files is None:
        raise InputError("no installed simulator knows this kind of deck", str(deck))
    return {name: text.encode() for name, text in files.items()}


def _example(name: str) -> dict[str, bytes]:
    known = examples()
    if name not in known:
        raise InputError(
            f"there is no example {name}{suggestion(name, known)}; there are: {', '.join(known)}"
        )
    files = {path.relative_to(known[name]): path for path in sorted(known[name].rglob("*")) if path.is_file()}
    return {
        str(name): path.read_bytes() for name, path in files.items() if not set(name.parts) & set(LEFT_BY_USE)
    }
