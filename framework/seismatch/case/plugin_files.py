"""Importing a Python file that a case lists."""

import hashlib
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from seismatch.case.imports import file_digest, imported_modules, users_folders

_folders: list[str] = []
"""Those that this module has put on the search path."""
_neighbours: dict[str, tuple[Path, str]] = {}
"""By name, the file and digest of each module that was imported from beside a plugin file."""


def import_file(path: Path) -> ModuleType:
    """The name depends on path and content, so that two cases' `model.py` never meet."""
    source = path.read_bytes()
    beside = {name: (file, file_digest(file)) for name, file in imported_modules(path, [path.parent]).items()}
    content = source + "".join(digest for _, digest in beside.values()).encode()
    name = "seismatch_case_" + hashlib.sha256(bytes(path.resolve()) + content).hexdigest()[:16]
    _make_importable(path.parent, beside)
    if name not in sys.modules:
        module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None, origin=str(path)))
        module.__file__ = str(path)
        sys.modules[name] = module
        # Nothing writes __pycache__ into the user's case.
        setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            exec(compile(source, str(path), "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            sys.dont_write_bytecode = setting
    return sys.modules[name]


def modules_of(path: Path) -> dict[str, Path]:
    """By name, the user's own modules that a plugin file or a script imports."""
    return imported_modules(path, [path.parent, *users_folders()])


def _make_importable(folder: Path, beside: Mapping[str, tuple[Path, str]]) -> None:
    """As for a script, modules beside the file can be imported, and not those of an earlier case or edit."""
    if str(folder) not in sys.path:
        _folders.append(str(folder))
    if str(folder) in _folders:
        sys.path[:] = [entry for entry in sys.path if entry != str(folder)]
        others = [index for index, entry in enumerate(sys.path) if entry in _folders]
        sys.path.insert(min(others, default=len(sys.path)), str(folder))
    if any(_neighbours.get(name, now) != now for name, now in beside.items()):
        for name in beside.keys() & _neighbours.keys():
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
    _neighbours.update({name: now for name, now in beside.items() if name not in sys.modules})
