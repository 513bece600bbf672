"""Everything that shapes a study's result, as a flat mapping that two starts can compare."""

import hashlib
import inspect
import json
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.api import Simulator
from seismatch.case.environment import SHORTEST_SECRET, Environment
from seismatch.case.imports import file_digest, imported_modules, users_folders
from seismatch.case.loading import Case, Choice
from seismatch.case.plugin_files import modules_of

Fingerprint = dict[str, Any]
CONTENT, VERSION = "(content)", "(version)"
PLUGIN, MODULE = f"{CONTENT}.its plugin", f"{CONTENT}.module "
METHOD_KINDS = ("rock_physics", "residual", "reduction", "updater", "localization")


@dataclass(frozen=True)
class Change:
    key: str
    before: Any
    now: Any

    @property
    def kind(self) -> str:
        """The top-level key of the case."""
        return self.key.partition(".")[0]

    @property
    def is_content(self) -> bool:
        """Whether a file changed, and no setting."""
        return f".{CONTENT}." in self.key

    def __str__(self) -> str:
        owner, is_file, name = self.key.partition(f".{CONTENT}.")
        if is_file:
            return f"{owner}: the content of {name} has changed"
        before, now = ("not set" if value is None else value for value in (self.before, self.now))
        return f"{self.key} was {before} and is now {now}"


def fingerprint(case: Case) -> Fingerprint:
    settings = case.settings
    whole = settings.model_dump(include={"seed", "ensemble_size", "conflicting_data"})
    whole["order of parameters"] = ", ".join(settings.parameters)
    if settings.twin:
        whole["twin"] = settings.twin.model_dump(exclude={"simulator", "rock_physics"})
    found: Fingerprint = {}
    for key, value in whole.items():
        found |= _flat(value, key, _variables(case, [key]))
    faults = case.faults()
    for keys, choice in case.choices.items():
        if keys != ("executor",):
            with faults.at(*keys):
                variables = _variables(case, keys, choice.kind.operational)
                found |= _flat(_described(choice, case, variables), ".".join(map(str, keys)), variables)
    faults.raise_any()
    return found


def algorithms(case: Case) -> dict[str, str]:
    """For each built-in part of the method, a digest of its source code. A plugin's is in the fingerprint."""
    found = {}
    for kind in METHOD_KINDS:
        if (choice := case.choices.get((kind,))) and choice.origin.built_in:
            files = [Path(inspect.getfile(choice.kind)), *_package_modules(choice).values()]
            found[kind] = digest([file_digest(path) for path in files if path.stem != "__init__"])
    return found


def imported_code(choice: Choice) -> dict[str, Path]:
    """By name, the modules that a component's plugin and its scripts import, apart from libraries."""
    source, found = choice.origin.source, dict[str, Path]()
    if isinstance(source, Path):
        found |= modules_of(source)
    elif source and not choice.origin.built_in:
        found |= imported_modules(Path(inspect.getfile(choice.kind)), users_folders()) | _package_modules(
            choice
        )
    for script in (path for path in _files(choice) if path.suffix == ".py"):
        found |= imported_modules(script, [choice.folder]) | modules_of(script)
    return found


def part(whole: Fingerprint, prefix: str) -> Fingerprint:
    return {key.removeprefix(prefix): value for key, value in whole.items() if key.startswith(prefix)}


def differences(stored: Fingerprint, current: Fingerprint) -> list[Change]:
    keys = dict.fromkeys([*stored, *current])
    return [
        Change(key, stored.get(key), current.get(key))
        for key in keys
        if current.get(key) not in (stored.get(key), _hidden(stored.get(key)))
        and stored.get(key) != _hidden(current.get(key))
    ]


def lets_it_go_on(change: Change, case: Case) -> bool:
    """Whether it only raises a limit or lowers a threshold, which leaves the steps so far as they were."""
    owner, _, setting = change.key.rpartition(".")
    choice = case.choices.get(tuple(owner.split(".")))
    if choice is None or not all(isinstance(value, int | float) for value in (change.before, change.now)):
        return False
    return setting in (choice.kind.extendable if change.now > change.before else choice.kind.relaxable)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _hidden(value: object) -> str:
    return f"a value from the environment ({digest(str(value))[:8]})"


def _variables(case: Case, keys: Sequence[Any], left_out: Collection[str] = ()) -> Environment:
    """Those that this entry of the case names. Another's value can occur in it only by chance."""
    written: Any = case.document.data
    for key in keys:
        written = written.get(key) if isinstance(written, Mapping) else None
    if isinstance(written, Mapping):
        written = [value for name, value in written.items() if name not in left_out]
    return Environment({k: v for k, v in case.environment.values.items() if f"${{{k}}}" in str(written)})


def _files(choice: Choice) -> list[Path]:
    if not choice.uncertain:
        return choice.built.files()
    return [path for text in _texts(choice.settings) if (path := choice.folder / text).is_file()]


def _texts(settings: Any) -> Iterator[str]:
    if isinstance(settings, Mapping | list):
        for item in settings.values() if isinstance(settings, Mapping) else settings:
            yield from _texts(item)
    elif isinstance(settings, str):
        yield settings


def _described(choice: Choice, case: Case, variables: Environment) -> dict[str, Any]:
    described: dict[str, Any] = {"use": choice.name}
    operational = set(choice.kind.operational)
    described |= choice.settings if choice.uncertain else choice.built.model_dump(exclude=operational)
    for path in _files(choice):
        # Files of one name in several folders share an entry.
        key = f"{CONTENT}.{variables.masked(path.name)}"
        described[key] = digest([described.get(key), file_digest(path)])
    if not choice.origin.built_in:
        described[PLUGIN] = digest(_source_code(choice))
    described |= {MODULE + name: file_digest(path)[:32] for name, path in imported_code(choice).items()}
    if isinstance(choice.built, Simulator):
        version = choice.built.version() or None
        is_plain = _variables(case, choice.keys).masked(version) == version
        described[VERSION] = version if is_plain else _hidden(version)
    return described


def _package_modules(choice: Choice) -> dict[str, Path]:
    """Those that the component's module imports from its own package."""
    name, file = choice.kind.__module__, Path(inspect.getfile(choice.kind))
    folder = file.parents[name.count(".") + (file.stem == "__init__")]
    return imported_modules(file, [folder], name, name.partition(".")[0])


def _source_code(choice: Choice) -> str:
    source = choice.origin.source
    if isinstance(source, Path):
        return source.read_bytes().hex()
    try:
        # A script holds more than the class, and may rightly change.
        return inspect.getsource(sys.modules[choice.kind.__module__] if source else choice.kind)
    except (OSError, TypeError):
        methods = (value.__code__ for value in vars(choice.kind).values() if inspect.isfunction(value))
        return repr(
            [(code.co_code, [c for c in code.co_consts if not inspect.iscode(c)]) for code in methods]
        )


def _flat(value: Any, key: str, variables: Environment) -> Iterator[tuple[str, Any]]:
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, Mapping | list | tuple):
        for name, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _flat(item, f"{key}.{name}", variables)
    elif isinstance(value, np.ndarray):
        yield key, digest([value.shape, value.tobytes().hex()])
    elif isinstance(value, Path):
        # The content counts, not the folder, so a case may move.
        yield key, variables.masked(value.name)
    elif value is not None:
        text = str(getattr(value, "__qualname__", value))
        is_number = isinstance(value, int) or (isinstance(value, float) and np.isfinite(value))
        shortest = SHORTEST_SECRET if is_number else 1
        if any(len(secret) >= shortest and secret in text for secret in variables.values.values()):
            yield key, _hidden(text)
        else:
            yield key, value if is_number else text
