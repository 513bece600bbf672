"""The modules that a Python file imports, found by reading it. Nothing is run."""

import ast
import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.machinery import all_suffixes
from pathlib import Path

OWN_PACKAGES = frozenset({"seismatch", "seismatch_plugins", "seismatch_adapters"})
IMPORTING_CALLS = ("import_module", "__import__")


def users_folders() -> list[Path]:
    """The entries of the module search path that hold neither Python itself nor installed packages."""
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    entries = [*sys.path, *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    folders = dict.fromkeys(Path(entry).absolute() for entry in entries if entry)
    return [folder for folder in folders if not any(map(folder.is_relative_to, installed))]


def imported_modules(
    file: Path, folders: Sequence[Path], name: str = "", package: str | None = None
) -> dict[str, Path]:
    """By name, the modules in `folders` that the file imports, itself or through others.

    `name` is the file's own, if it is part of a package. `package` confines the search to that one.
    """
    found: dict[str, Path] = {}
    unread = [(name, file)]
    while unread:
        importer, path = unread.pop()
        parent = importer if path.stem == "__init__" else importer.rpartition(".")[0]
        for module in _names(path.read_bytes(), parent) if path.suffix == ".py" else ():
            top = module.partition(".")[0]
            wanted = top == package if package else top not in OWN_PACKAGES | sys.stdlib_module_names
            if wanted and module not in found and (source := _source(module, folders)) and source != file:
                found[module] = source
                unread.append((module, source))
    return dict(sorted(found.items()))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _source(module: str, folders: Sequence[Path]) -> Path | None:
    for stem in (folder.joinpath(*module.split(".")) for folder in folders):
        for path in (stem / "__init__.py", *(Path(f"{stem}{suffix}") for suffix in all_suffixes())):
            if path.is_file():
                return path
    return None


@lru_cache(maxsize=512)
def _names(source: bytes, parent: str) -> frozenset[str]:
    """Every dotted name that may be a module which the source imports, with the packages above it."""
    try:
        names = [name.split(".") for node in ast.walk(ast.parse(source)) for name in _imported(node, parent)]
    except (SyntaxError, ValueError):
        return frozenset()
    plain = (parts for parts in names if all(part.isidentifier() for part in parts))
    return frozenset(".".join(parts[:end]) for parts in plain for end in range(1, len(parts) + 1))


def _imported(node: ast.AST, parent: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        above = parent.rsplit(".", node.level - 1)[0] if node.level else ""
        yield (module := ".".join(filter(None, [above, node.module])))
        yield from (f"{module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        if called in IMPORTING_CALLS:
            yield str(node.args[0].value)
