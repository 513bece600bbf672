"""Finding components. A plugin that is broken harms only the studies that use it."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from seismatch import api
from seismatch.api import InputError
from seismatch.api.hooks import Hooks
from seismatch.case.listeners import EVENTS, GuardedListener
from seismatch.case.plugin_files import import_file

logger = logging.getLogger("seismatch")

# By the key of the case file that takes them.
KINDS: dict[str, tuple[str, type[api.Component]]] = {
    "simulator": ("seismatch_simulators", api.Simulator),
    "parameters": ("seismatch_priors", api.Prior),
    "observations": ("seismatch_observation_readers", api.ObservationReader),
    "error_correlation": ("seismatch_error_correlations", api.ErrorCorrelation),
    "seismic_model": ("seismatch_seismic_models", api.SeismicModel),
    "rock_physics": ("seismatch_rock_physics", api.RockPhysics),
    "residual": ("seismatch_residuals", api.Residual),
    "reduction": ("seismatch_reductions", api.Reduction),
    "updater": ("seismatch_updaters", api.Updater),
    "localization": ("seismatch_localizations", api.Localization),
    "executor": ("seismatch_executors", api.Executor),
}
DATA_SET_KINDS = ("error_correlation", "seismic_model")


@dataclass(frozen=True)
class Origin:
    label: str
    source: Path | str | None
    """A plugin file, a module's name, or None for an object."""
    built_in: bool = False


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    component: type[api.Component]
    origin: Origin


class Registry:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.broken: list[str] = []
        self.manager = pluggy.PluginManager("seismatch")
        self.manager.add_hookspecs(Hooks)
        for point in sorted(entry_points(group="seismatch"), key=lambda point: point.value):
            package = f"{point.dist.name} {point.dist.version}" if point.dist else point.module
            origin = Origin(package, point.module, package.startswith("seismatch "))
            try:
                self._register(point.load(), origin)
            except (Exception, SystemExit) as error:
                self.broken.append(f"plugin {point.name} of {package} is broken: {_described(error)}")

    def add(self, plugin: Path | object) -> None:
        """A plugin that the study itself names, and which therefore must work."""
        source = plugin if isinstance(plugin, Path) else None
        origin = Origin(source.name if source else getattr(plugin, "__name__", type(plugin).__name__), source)
        try:
            added = self._register(import_file(source) if source else plugin, origin)
        except (Exception, SystemExit) as error:
            raise InputError(f"plugin {origin.label} is broken: {_described(error, source)}") from error
        for entry in added:
            self.find(entry.kind, entry.name)

    def find(self, kind: str, name: str) -> Entry:
        found = [entry for entry in self.entries if (entry.kind, entry.name) == (kind, name)]
        if len(found) > 1:
            origins = " and ".join(entry.origin.label for entry in found)
            raise InputError(f"the name {name} is registered twice for {kind}, by {origins}")
        if not found:
            names = sorted({entry.name for entry in self.entries if entry.kind == kind})
            message = f"unknown component {name!r}{suggestion(name, names)}; there are: {', '.join(names)}"
            raise InputError("; ".join([message, *self.broken]))
        return found[0]

    def field_writers(self) -> dict[str, api.FieldWriter]:
        offers = self.manager.hook.seismatch_field_writers()
        return {name: writer for offer in offers for name, writer in offer.items()}

    def default(self, kind: str, needs_taper: bool = False) -> str | None:
        offers = self.manager.hook.seismatch_defaults(needs_taper=needs_taper)
        if len(names := [offer[kind] for offer in offers if kind in offer]) > 1:
            raise InputError(f"plugins name both {' and '.join(names)} as the default {kind}; choose one")
        return next(iter(names), None)

    def implied_seismic_model(self, stated: api.StatedQuantity) -> str | None:
        if len(names := self.manager.hook.seismatch_implied_seismic_model(stated=stated)) > 1:
            raise InputError(f"plugins offer both {' and '.join(names)} for these data; name one")
        return next(iter(names), None)

    def notify(self, event: str, /, **arguments: Any) -> None:
        """A listener that fails is named once and hears no more, since it cannot change the result."""
        getattr(self.manager.hook, f"seismatch_{event}")(**arguments)

    def _register(self, plugin: object, origin: Origin) -> list[Entry]:
        if self.manager.is_registered(plugin):
            return []
        try:
            self.manager.register(plugin, f"{origin.label} ({len(self.manager.get_plugins())})")
            self._check_hook_names(plugin)
            added = [entry for kind in KINDS for entry in self._offered(plugin, kind, origin)]
        except BaseException:
            if self.manager.is_registered(plugin):
                self.manager.unregister(plugin)
            raise
        self.entries += added
        for event in EVENTS:
            for listener in getattr(self.manager.hook, event).get_hookimpls():
                if listener.plugin is plugin:
                    listener.function = GuardedListener(listener, partial(_warn_of_listener, origin, event))
        return added

    def _check_hook_names(self, plugin: object) -> None:
        hooks = [name for name in vars(Hooks) if name.startswith("seismatch_")]
        marked = {caller.name for caller in self.manager.get_hookcallers(plugin) or []}
        if unknown := sorted(marked - set(hooks)):
            raise TypeError(f"there is no hook {unknown[0]}{suggestion(unknown[0], hooks)}")
        if unmarked := [name for name in hooks if hasattr(plugin, name) and name not in marked]:
            raise TypeError(f"{unmarked[0]} lacks the @hookimpl decorator")

    def _offered(self, plugin: object, kind: str, origin: Origin) -> Iterable[Entry]:
        hook, base = KINDS[kind]
        for implementation in getattr(self.manager.hook, hook).get_hookimpls():
            if implementation.plugin is not plugin:
                continue
            offer = implementation.function() or {}
            if not isinstance(offer, Mapping):
                raise TypeError(f"{hook} must return a dict of classes by name")
            for name, component in offer.items():
                if not (isinstance(component, type) and issubclass(component, base)):
                    raise TypeError(f"{name} is not a subclass of seismatch.api.{base.__name__}")
                if missing := sorted(component.__abstractmethods__):
                    raise TypeError(f"{name} lacks the method {missing[0]}")
                yield Entry(kind, name, component, origin)


def _warn_of_listener(origin: Origin, event: str, error: Exception) -> None:
    logger.warning(
        "plugin %s failed on %s: %s", origin.label, event.removeprefix("seismatch_"), _described(error)
    )


def suggestion(word: str, known: Iterable[str]) -> str:
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold()[:100], by_folded, 1)
    return f" (did you mean {by_folded[close[0]]}?)" if close else ""


def _described(error: BaseException, file: Path | None = None) -> str:
    line, trace = "", error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == str(file):
            line = f" (line {trace.tb_lineno})"
        trace = trace.tb_next
    return f"{type(error).__name__}: {error}{line}"
