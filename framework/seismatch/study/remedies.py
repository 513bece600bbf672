"""Changes to a case that mend the common causes of a bad match. The verdict picks among them.

They are worked out while the case is loaded, and stored, since a study is read without its plugins.
"""

from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

from seismatch.api import InputError
from seismatch.case.case_file import MAX_MEMBERS
from seismatch.case.loading import Case, Choice
from seismatch.study.plan import MAX_ENSEMBLE_VALUES, Plan

WIDER = 3.0
ENOUGH_MEMBERS = 100
Remedy = dict[str, Any]
"""New values by dotted key, as for `--set`."""


def remedies_for(plan: Plan) -> dict[str, Any]:
    """`other sign` has a remedy for each data set. One that does not apply to this case is empty."""
    case = plan.case
    priors = [case.choices["parameters", name] for name in case.settings.parameters]
    data_sets = {name: case.choices["observations", name] for name in case.settings.observations}
    localization = case.registry.default("localization", needs_taper=True)
    residual = case.registry.default("residual")
    lacks_taper = case.component("updater").needs_taper and not plan.localization.built.localizes
    lacks_residual = plan.data.seismic and case.choices["residual",].name != residual
    return {
        "wider prior": {key: value for prior in priors for key, value in _wider(prior, case).items()},
        "more members": _more_members(plan),
        "other sign": {name: _other_sign(choice) for name, choice in data_sets.items()},
        "localization": {"localization": localization} if lacks_taper else {},
        "residual": {"residual": residual} if lacks_residual else {},
    }


def _more_members(plan: Plan) -> Remedy:
    """Unless the prior, which may come from files, or the store has no more."""
    settings = plan.case.settings
    members = max(2 * settings.ensemble_size, ENOUGH_MEMBERS)
    largest = max([*plan.space.sizes.values(), *plan.data.counts().values()])
    with suppress(InputError):
        plan.space.draw(settings.seed, members - 1)
        if members <= MAX_MEMBERS and members * largest <= MAX_ENSEMBLE_VALUES:
            return {"ensemble_size": members}
    return {}


def _wider(prior: Choice, case: Case) -> Remedy:
    """By the names that priors commonly give their width: `std`, or else `min` and `max`."""
    std, low, high = (prior.settings.get(name) for name in ("std", "min", "max"))
    tries: list[dict[str, float]] = []
    if isinstance(std, int | float):
        tries = [{"std": WIDER * std}]
    elif isinstance(low, int | float) and isinstance(high, int | float):
        more = (WIDER - 1) / 2 * (high - low)
        # A bound does not cross 0, since the quantity may be one that cannot be negative.
        tries = [{"min": low / WIDER if 0 <= low <= more else low - more, "max": high + more}]
    for settings in tries:
        with suppress(InputError):
            case.choose(prior.keys, {"use": prior.name, **prior.settings, **settings})
            return {_key(prior, name): float(f"{value:.3g}") for name, value in settings.items()}
    return {}


def _other_sign(reader: Choice) -> Remedy:
    """For a reader whose `sign` is one of two words."""
    if (sign := reader.settings.get("sign")) is None:
        return {}
    annotation = reader.kind.model_fields["sign"].annotation
    literals = (each for each in (annotation, *get_args(annotation)) if get_origin(each) is Literal)
    others = [word for each in literals for word in get_args(each) if word != sign]
    return {_key(reader, "sign"): others[0]} if len(others) == 1 else {}


def _key(choice: Choice, setting: str) -> str:
    return ".".join(map(str, [*choice.keys, setting]))
