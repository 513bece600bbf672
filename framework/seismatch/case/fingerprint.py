"""Everything that shapes a study's result, as a flat mapping that two starts can compare."""

import hashlib
import inspect
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.case.faults import Faults
from seismatch.case.loading import Case, Choice

Fingerprint = dict[str, Any]


def fingerprint(case: Case) -> Fingerprint:
    settings = case.settings
    whole = settings.model_dump(include={"seed", "ensemble_size", "conflicting_data"})
    whole["order of parameters"] = ", ".join(settings.parameters)
    if settings.twin:
        whole["twin"] = settings.twin.model_dump(exclude={"simulator", "rock_physics"})
    found = dict(_flat(whole, "", case))
    faults = Faults(case.document)
    for keys, choice in case.choices.items():
        if keys != ("executor",):
            with faults.at(*keys):
                found |= _flat(_described(choice), ".".join(map(str, keys)), case)
    faults.raise_any()
    return found


def part(whole: Fingerprint, prefix: str) -> Fingerprint:
    return {key.removeprefix(prefix): value for key, value in whole.items() if key.startswith(prefix)}


def changes(stored: Fingerprint, current: Fingerprint, case: Case) -> list[str]:
    """What differs, apart from limits that were raised."""
    limits = {
        ".".join(map(str, [*keys, setting]))
        for keys, choice in case.choices.items()
        for setting in choice.kind.extendable
    }
    found = []
    for key in dict.fromkeys([*stored, *current]):
        before, now = stored.get(key), current.get(key)
        if before == now or (key in limits and None not in (before, now) and now > before):  # type: ignore[operator]
            continue
        owner, is_file, name = key.partition(".(content).")
        if is_file:
            found.append(f"{owner}: the content of {name} has changed")
        else:
            found.append(f"{key} was {_shown(before)} and is now {_shown(now)}")
    return found


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _shown(value: object) -> str:
    return "not set" if value is None else str(value)


def _described(choice: Choice) -> dict[str, Any]:
    described: dict[str, Any] = {"use": choice.name}
    if choice.uncertain:
        described |= choice.settings
        named = (choice.folder / value for value in choice.settings.values() if isinstance(value, str))
        files = [path for path in named if path.is_file()]
    else:
        described |= choice.built.model_dump(exclude=set(choice.kind.operational))
        files = choice.built.files()
    for path in files:
        # Files of one name in several folders share an entry.
        key = f"(content).{path.name}"
        with path.open("rb") as file:
            described[key] = digest([described.get(key), hashlib.file_digest(file, "sha256").hexdigest()])
    if not choice.origin.built_in:
        described["(content).its plugin"] = digest(_source_code(choice))
    return described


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


def _flat(value: Any, key: str, case: Case) -> Iterator[tuple[str, Any]]:
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, Mapping | list | tuple):
        for name, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _flat(item, f"{key}.{name}" if key else str(name), case)
    elif isinstance(value, np.ndarray):
        yield key, digest([value.shape, value.tobytes().hex()])
    elif isinstance(value, Path):
        # The content counts, not the folder, so a case may move.
        yield key, value.name
    elif isinstance(value, bool | int) or (isinstance(value, float) and np.isfinite(value)):
        yield key, value
    elif value is not None:
        text = str(getattr(value, "__qualname__", value))
        # The environment may hold secrets, which have no place in a study's folder.
        written = case.document.data.get(key.partition(".")[0])
        private = any(
            secret in text and f"${{{name}}}" in str(written) for name, secret in case.environment.items()
        )
        yield key, f"a value from the environment ({digest(text)[:8]})" if private else text
