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
from typing import NamedTuple

OWN_PACKAGES = frozenset({"seismatch", "seismatch_plugins", "seismatch_adapters"})
IMPORTING_CALLS = ("import_module", "__import__")
SEARCH_PATH = ("sys.path", "site.addsitedir")


class SourceFacts(NamedTuple):
    modules: frozenset[str] = frozenset()
    """Every dotted name that may be a module which it imports, with the packages above it."""
    path_texts: tuple[str, ...] | None = None
    """Its string constants in their order, or None if it leaves `sys.path` alone."""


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
    added: list[Path] = []
    while unread:
        importer, path = unread.pop()
        parent = importer if path.stem == "__init__" else importer.rpartition(".")[0]
        facts = _facts(path.read_bytes(), parent) if path.suffix == ".py" else SourceFacts()
        if not package and facts.path_texts is not None:
            added += _added_folders(path, facts.path_texts)
        for module in facts.modules:
            top = module.partition(".")[0]
            wanted = top == package if package else top not in OWN_PACKAGES | sys.stdlib_module_names
            if not wanted or module in found:
                continue
            # A script may add its folders before or after the others, so a namesake in each counts.
            namesakes = dict.fromkeys(_source(module, each) for each in (folders, added))
            sources = [source for source in namesakes if source and source != file]
            found |= zip((module, f"{module} (on an added path)"), sources, strict=False)
            unread += [(module, source) for source in sources]
    return dict(sorted(found.items()))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _added_folders(file: Path, texts: Sequence[str]) -> list[Path]:
    """Where a file that changes the search path may point it: up, and to the folders that its texts name."""
    found = dict.fromkeys([file.absolute().parent, file.absolute().parent.parent])
    for text in texts:
        # "/lib" may be a whole path, or the end of one.
        ends = (text, text.lstrip("/"))
        named = [Path(os.path.normpath(folder / end)) for folder in found for end in ends]
        # Unlike Path.is_dir, it takes any text, however long.
        found |= dict.fromkeys(filter(os.path.isdir, named))
    above = file.absolute().parent.parent
    return sorted(found, key=lambda folder: folder == above)


@lru_cache(maxsize=512)
def _facts(source: bytes, parent: str) -> SourceFacts:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return SourceFacts()
    return SourceFacts(_names(nodes, parent), _path_texts(nodes))


def _path_texts(nodes: Sequence[ast.AST]) -> tuple[str, ...] | None:
    if not any(isinstance(node, ast.Attribute) and ast.unparse(node) in SEARCH_PATH for node in nodes):
        return None
    constants = sorted(
        (n for n in nodes if isinstance(n, ast.Constant)), key=lambda n: (n.lineno, n.col_offset)
    )
    return tuple(n.value for n in constants if isinstance(n.value, str) and n.value.strip("/"))


def _source(module: str, folders: Sequence[Path]) -> Path | None:
    for stem in (folder.joinpath(*module.split(".")) for folder in folders):
        for path in (stem / "__init__.py", *(Path(f"{stem}{suffix}") for suffix in all_suffixes())):
            if os.path.isfile(path):  # noqa: PTH113  (a folder that may not be read is no error)
                return path
    return None


def _names(nodes: Sequence[ast.AST], parent: str) -> frozenset[str]:
    names = [name.split(".") for node in nodes for name in _imported(node, parent)]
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
