"""The values that `${NAME}` gave a case. They may be secrets, so none is written into a study's folder."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from seismatch.api import StudyError

SHORTEST_SECRET = 4  # A shorter value, such as a number of threads, occurs in any text by chance.
MARKER = re.compile(r"\0(\w+)(/?)\0")


@dataclass(frozen=True)
class Environment:
    values: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Iterable[str]) -> "Environment":
        return cls({name: os.environ[name] for name in names if name in os.environ})

    @property
    def has_secrets(self) -> bool:
        return bool(self._markers)

    def masked(self, content: Any) -> Any:
        """Text, or lists and mappings of it, with `${NAME}` in place of each value. For people to read."""
        if not self.has_secrets:
            return content
        for form in (*self._quoted, self):
            content = _in_texts(form.concealed(content), lambda text: MARKER.sub(r"${\1}", text))
        return content

    def concealed(self, content: Any) -> Any:
        """With a marker in place of each value, which `revealed` fills in again in another process."""
        if not self.has_secrets:
            return content
        return _in_texts(content, lambda text: self._pattern.sub(lambda found: self._markers[found[0]], text))

    def concealed_settings(self, settings: Any) -> Any:
        """Numbers are concealed too. They come back as text, as the case first gave them."""
        if isinstance(settings, dict):
            return {key: self.concealed_settings(item) for key, item in settings.items()}
        if isinstance(settings, list):
            return [self.concealed_settings(item) for item in settings]
        if type(settings) in (int, float):
            return self._markers.get(str(settings)) or self._markers.get(
                f"{settings}".removesuffix(".0"), settings
            )
        return self.concealed(settings)

    @cached_property
    def _quoted(self) -> list["Environment"]:
        """The values that read differently inside a string of Python or JSON, as error messages have them."""
        return [
            Environment({name: text})
            for name, value in self.values.items()
            for text in (repr(value)[1:-1], json.dumps(value)[1:-1])
            if text != value and len(value) >= SHORTEST_SECRET
        ]

    @cached_property
    def _markers(self) -> dict[str, str]:
        """By value, also as it reads once it has been made a path."""
        markers = {str(Path(value)): f"\0{name}/\0" for name, value in self.values.items()}
        markers |= {value: f"\0{name}\0" for name, value in self.values.items()}
        return {value: marker for value, marker in markers.items() if len(value) >= SHORTEST_SECRET}

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(self._markers, key=len, reverse=True))))


def revealed(content: Any) -> Any:
    """The inverse of `Environment.concealed`, from this process's environment."""

    def value(marker: re.Match[str]) -> str:
        if not (text := os.environ.get(marker[1])):
            raise StudyError(f"the environment variable {marker[1]} is not set here; jobs must inherit it")
        return str(Path(text)) if marker[2] else text

    return _in_texts(content, lambda text: MARKER.sub(value, text))


def _in_texts(content: Any, change: Callable[[str], str]) -> Any:
    if isinstance(content, Mapping):
        return {key: _in_texts(item, change) for key, item in content.items()}
    if isinstance(content, list | tuple):
        return [_in_texts(item, change) for item in content]
    return change(content) if isinstance(content, str) else content
