"""From a case file and its overrides to validated components."""

import re
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import AliasChoices

from seismatch.api import Component, Fault, InputError, SimulationError, Simulator, StudyError
from seismatch.case.case_file import CaseFile
from seismatch.case.document import Document, Keys, copied
from seismatch.case.environment import Environment
from seismatch.case.faults import Faults, validated
from seismatch.case.registry import DATA_SET_KINDS, KINDS, Origin, Registry, suggestion

PLACEHOLDER = re.compile(r"<([^<>]+)>")
CaseSource = str | Path | Mapping[str, Any]
Overrides = Mapping[str, Any] | Sequence[str]


@dataclass(frozen=True)
class Choice:
    """One `{use: ...}` of the case, or an object in its place."""

    keys: Keys
    name: str
    kind: type[Component]
    origin: Origin
    settings: dict[str, Any]
    folder: Path
    built: Any
    """None if some settings are uncertain."""
    uncertain: dict[str, str] = field(default_factory=dict)
    """The parameter that each such setting takes. The key of a nested setting is dotted."""
    context: dict[str, Any] = field(default_factory=dict)

    def build(self, values: Mapping[str, Any]) -> Any:
        if not self.uncertain:
            return self.built
        return validated(self.kind, _filled(self.settings, values), self.context)


def _placeholders(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _placeholders(value, f"{prefix}{key}.")
        elif match := PLACEHOLDER.fullmatch(str(value)):
            yield f"{prefix}{key}", match[1]


def _spelled_twice(kind: type[Component], settings: Mapping[str, Any]) -> list[list[str]]:
    """The names of each setting that is given under several, as `max_iterations` and `steps`."""
    aliases = (each.validation_alias for each in kind.model_fields.values())
    given = (
        [name for name in alias.choices if isinstance(name, str) and name in settings]
        for alias in aliases
        if isinstance(alias, AliasChoices)
    )
    return [names for names in given if len(names) > 1]


def _filled(setting: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(setting, Mapping):
        return {key: _filled(value, values) for key, value in setting.items()}
    match = PLACEHOLDER.fullmatch(str(setting))
    return float(values[match[1]]) if match else setting


@dataclass
class Case:
    document: Document
    """As written, with overrides applied and the environment not yet read."""
    environment: Environment
    registry: Registry
    settings: CaseFile
    choices: dict[Keys, Choice] = field(default_factory=dict)
    made: Mapping[str, Any] = field(default_factory=dict)
    """The fields that a study's first runs made, as `Model.made` holds them."""

    @property
    def simulator(self) -> Simulator:
        return self.component("simulator")

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.document.folder.resolve().name, self.settings.variant]))

    def component(self, *keys: str) -> Any:
        """None for one that is optional, and that the case leaves out."""
        return self.choices[keys].built if keys in self.choices else None

    def default(self, kind: str, needs_taper: bool = False) -> Choice:
        return self.choose((kind,), self.registry.default(kind, needs_taper))

    def pinned(self) -> dict[str, dict[str, Any]]:
        """By the dotted key of each component, its `Component.pinned`."""
        found = {".".join(map(str, k)): each.built.pinned() for k, each in self.choices.items() if each.built}
        return {key: settings for key, settings in found.items() if settings}

    def pin(self, stored: Mapping[str, Mapping[str, Any]]) -> None:
        """Applies what `pinned` gave at a study's first start, where the case does not say otherwise."""
        for keys, choice in self.choices.items():
            if choice.built and (settings := stored.get(".".join(map(str, keys)))):
                free = choice.kind.operational - choice.built.model_fields_set
                update = {name: value for name, value in settings.items() if name in free}
                self.choices[keys] = replace(choice, built=choice.built.model_copy(update=update))

    def faults(self) -> Faults:
        return Faults(self.document, self._as_bug)

    def _as_bug(self, error: Exception) -> StudyError | None:
        """For an error that came out of a plugin's own code. An unreadable file is the user's to mend."""
        plugins = {each.kind.__module__: each for each in self.choices.values() if not each.origin.built_in}
        for frame, line in reversed(
            [] if isinstance(error, OSError) else list(traceback.walk_tb(error.__traceback__))
        ):
            if (choice := plugins.get(frame.f_globals.get("__name__", ""))) and "self" in frame.f_locals:
                choice = next((c for c in self.choices.values() if c.built is frame.f_locals["self"]), choice)
                name = f"{'.'.join(map(str, choice.keys))} {choice.name} ({choice.origin.label})"
                place = f"line {line} of {Path(frame.f_code.co_filename).name}"
                return StudyError(
                    f"{name} failed: {type(error).__name__}: {error} (a bug in the plugin, at {place})"
                )
        return None

    @contextmanager
    def blaming(self, *keys: str) -> Iterator[None]:
        """An error that the component did not mean to raise stops the study, and names the component."""
        try:
            yield
        except (InputError, SimulationError, StudyError, OSError, MemoryError):
            raise
        except Exception as error:
            choice, kind = self.choices.get(keys), ".".join(keys)
            name = f"{kind} {choice.name} ({choice.origin.label})" if choice else kind
            raise StudyError(f"{name} failed: {type(error).__name__}: {error}") from error

    def choose(self, keys: Keys, written: Any) -> Choice:
        kind = str(keys[0] if len(keys) == 2 and keys[0] != "twin" else keys[-1])
        folder = self.document.folder
        if isinstance(written, KINDS[kind][1]):
            name = type(written).__name__
            known = [entry for entry in self.registry.entries if entry.component is type(written)]
            name, origin = (known[0].name, known[0].origin) if known else (name, Origin("Python", None))
            return Choice(keys, name, type(written), origin, {}, folder, written)
        settings = {"use": written} if isinstance(written, str) else written
        if isinstance(settings, dict) and "use" not in settings and len(keys) == 1:
            settings = {"use": self.registry.default(kind, needs_taper=True), **settings}
        if not isinstance(settings, dict) or not isinstance(settings.get("use"), str):
            raise InputError("name a component, as in {use: NAME, ...}")
        try:
            entry = self.registry.find(kind, settings["use"])
        except InputError as error:
            raise InputError(str(error), setting="use") from error
        settings = {key: value for key, value in settings.items() if key != "use"}
        for spellings in _spelled_twice(entry.component, settings):
            kept = self.document.settle_spelling(keys, spellings)
            settings = {key: value for key, value in settings.items() if key == kept or key not in spellings}
        uncertain = dict(_placeholders(settings)) if kind == "rock_physics" else {}
        # With `find`, a component can hold others of its kind by name.
        context = {"case": folder, "find": lambda name: self.registry.find(kind, name).component}
        built = None if uncertain else validated(entry.component, settings, context)
        return Choice(
            keys, entry.name, entry.component, entry.origin, settings, folder, built, uncertain, context
        )


def read_document(source: CaseSource | Document, overrides: Overrides = (), /, **keys: Any) -> Document:
    if isinstance(source, Document):
        document = replace(source, data=copied(source.data), places=dict(source.places))
    elif isinstance(source, Mapping):
        document = Document(Path.cwd(), "the case", copied(source))
    else:
        document = Document.read(Path(source))
    entries = [*(overrides.items() if isinstance(overrides, Mapping) else overrides), *keys.items()]

    document.overrides = [*document.overrides, *entries]

    def apply(entries: Iterable[Any]) -> None:
        for entry in entries:
            if isinstance(entry, str):
                document.assign(entry)
            else:
                document.override(entry[0], entry[1], f"override {entry[0]}")

    def names_variant(entry: Any) -> bool:
        return (entry if isinstance(entry, str) else entry[0]).strip().startswith("variant")

    apply(filter(names_variant, entries))
    _apply_variant(document)
    apply(entry for entry in entries if not names_variant(entry))
    return document


def _apply_variant(document: Document) -> None:
    name, variants = document.data.get("variant"), document.data.get("variants") or {}
    if name is None:
        return
    document.data["variant"] = name = str(name)
    if not isinstance(variants, dict):
        raise InputError("`variants` is a mapping of names to overrides", document.place("variants"))
    if name not in variants:
        raise InputError(f"there is no variant {name}{suggestion(name, variants)}", document.place("variant"))
    if not isinstance(variants[name], dict | None):
        raise InputError("a variant is a mapping of overrides", document.place("variants", name))
    for dotted, value in (variants[name] or {}).items():
        document.override(dotted, value, document.place("variants", name, dotted))


def load_case(document: Document, plugins: Sequence[object] = ()) -> Case:
    faults = Faults(document)
    environment: dict[str, str] = {}
    data = {
        key: value if key == "variants" else document.expanded(value, (key,), environment)
        for key, value in document.data.items()
        if value is not None
    }
    with faults.at():
        settings = validated(CaseFile, data, {"case": document.folder})
    faults.raise_any()

    case = Case(document, Environment(environment), Registry(), settings)
    for index, plugin in enumerate([*settings.plugins, *plugins]):
        with faults.at("plugins", index):
            case.registry.add(plugin)
    faults.raise_any()

    for keys, written in _written_components(settings):
        with faults.at(*keys):
            case.choices[keys] = case.choose(keys, written)
    for name in settings.observations:
        for kind in DATA_SET_KINDS:
            with faults.at(*(keys := ("observations", name, kind))):
                if (written := _part_of_a_data_set(case, name, kind)) is not None:
                    case.choices[keys] = case.choose(keys, written)
    for name in [*settings.twin.data, *settings.twin.noise] if settings.twin else []:
        if name not in settings.observations:
            faults.add(Fault(f"there is no data set {name}{suggestion(name, settings.observations)}"), "twin")
    faults.raise_any()
    return case


def _part_of_a_data_set(case: Case, name: str, kind: str) -> Any:
    """As written, or else as implied. A `null` in the case says that there is none."""
    reader = case.component("observations", name)
    unwritten = reader is not None and kind not in reader.model_fields_set and getattr(reader, kind) is None
    if unwritten and kind == "seismic_model" and (stated := reader.stated_quantity()):
        return case.registry.implied_seismic_model(stated)
    return getattr(reader, kind, None)


def _written_components(settings: CaseFile) -> Iterable[tuple[Keys, Any]]:
    for kind in (kind for kind in KINDS if kind not in DATA_SET_KINDS):
        written = getattr(settings, kind)
        if kind in ("parameters", "observations"):
            yield from (((kind, name), entry) for name, entry in written.items())
        # The default localization depends on the parameters, and so waits for the plan.
        elif written is not None or kind != "localization":
            yield (kind,), {} if written is None else written
        if (written := getattr(settings.twin, kind, None)) is not None:
            yield ("twin", kind), written
