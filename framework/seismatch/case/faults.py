"""Giving each fault its place in the case, and showing them all together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from seismatch.api import Fault, InputError, StudyError
from seismatch.case.document import Document
from seismatch.case.registry import suggestion


class Faults:
    def __init__(
        self, document: Document, as_bug: Callable[[Exception], StudyError | None] | None = None
    ) -> None:
        """`as_bug` gives the error to raise for one that is a plugin's own, and no fault of the input."""
        self._document, self._as_bug = document, as_bug
        self._found: list[Fault] = []

    def add(self, fault: Fault, *keys: str | int) -> None:
        if not fault.place:
            keys += tuple(int(key) if key.isdecimal() else key for key in fault.setting.split(".") if key)
            prefix = ".".join(map(str, keys))
            fault = Fault(
                f"{prefix}: {fault.message}" if keys else fault.message, self._document.place(*keys)
            )
        self._found.append(fault)

    @contextmanager
    def at(self, *keys: str | int) -> Iterator[None]:
        """Collect whatever goes wrong in the block as a fault of that entry."""
        try:
            yield
        except InputError as error:
            for fault in error.faults:
                self.add(fault, *keys)
        except StudyError:
            raise
        except Exception as error:
            if self._as_bug and (bug := self._as_bug(error)):
                raise bug from error
            self.add(Fault(f"{type(error).__name__}: {error}"), *keys)

    def raise_any(self) -> None:
        if self._found:
            raise InputError(dict.fromkeys(self._found))


def validated(model: type[BaseModel], settings: dict[str, Any], context: dict[str, Any]) -> Any:
    try:
        return model.model_validate(settings, context=context)
    except ValidationError as error:
        messages: dict[str, list[str]] = {}
        for problem in error.errors():
            keys = _keys_in(settings, problem["loc"], problem["type"] == "missing")
            messages.setdefault(".".join(keys), []).append(_message(problem, model))
        # A value that fits no branch of a union is best explained by the branch that got furthest.
        deepest = [key for key in messages if not any(other.startswith(f"{key}.") for other in messages)]
        faults = [Fault(", or ".join(dict.fromkeys(messages[key])), setting=key) for key in deepest]
        raise InputError(faults) from error


def _keys_in(value: Any, location: tuple[str | int, ...], missing: bool) -> list[str]:
    """Without the labels that pydantic gives to the branches of a union."""
    keys = []
    for position, key in enumerate(location, 1):
        in_list = isinstance(value, list) and isinstance(key, int) and key < len(value)
        if in_list or (isinstance(value, dict) and key in value):
            keys.append(str(key))
            value = value[key]
        elif missing and position == len(location):
            keys.append(str(key))
    return keys


def _message(problem: Any, model: type[BaseModel]) -> str:
    if problem["type"] == "extra_forbidden":
        key = str(problem["loc"][-1])
        names = set(model.model_fields) if len(problem["loc"]) == 1 else _nested_names(model, 0)
        hint = "; write decimals with a point" if key.isdecimal() else suggestion(key, names)
        return f"unknown key{hint or '; there are: ' + ', '.join(sorted(names))}"
    if problem["type"] == "missing":
        return "this key is required"
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    given = "" if isinstance(problem["input"], dict | list) else f", not {str(problem['input'])[:60]!r}"
    return problem["msg"].replace("Input should", "should") + given


def _nested_names(annotation: Any, depth: int) -> set[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel) and depth < 4:
        fields = annotation.model_fields
        inner = (_nested_names(field.annotation, depth + 1) for field in fields.values())
        return set(fields if depth else ()).union(*inner)
    return set().union(*(_nested_names(argument, depth) for argument in get_args(annotation)))
