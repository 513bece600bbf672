"""Importing a Python file that a case lists."""

import hashlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType


def import_file(path: Path) -> ModuleType:
    """The name depends on path and content, so that two cases' `model.py` never meet."""
    source = path.read_bytes()
    name = "seismatch_case_" + hashlib.sha256(bytes(path.resolve()) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None, origin=str(path)))
        module.__file__ = str(path)
        sys.modules[name] = module
        # As for a script, modules beside the file can be imported.
        sys.path.append(str(path.parent))
        try:
            # Compiled here, since an import would write __pycache__ into the user's case.
            exec(compile(source, str(path), "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
