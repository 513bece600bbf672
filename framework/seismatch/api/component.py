"""The base of all components, and the types of their settings."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, PrivateAttr, ValidationInfo

Array = NDArray[Any]
"""A NumPy array. Each docstring gives the shape."""
Arrays = Mapping[str, Array]
"""Arrays by name."""


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    found = (Path((info.context or {}).get("case", ".")) / path.expanduser()).absolute()
    if not found.is_file():
        raise ValueError(f"there is no file {found}")
    return found


InputFile = Annotated[Path, AfterValidator(_existing_file)]
"""A file that must exist, relative to the case. A study refuses to resume if its content changes."""


class Settings(BaseModel):
    """Typed settings. The docstring under a field is its entry in the reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Component(Settings):
    """Settings plus the methods of one kind of component."""

    operational: ClassVar[frozenset[str]] = frozenset()
    """Settings that cannot change a result, and so may change when a study resumes."""
    extendable: ClassVar[frozenset[str]] = frozenset()
    """Limits that may be raised when a study resumes."""
    relaxable: ClassVar[frozenset[str]] = frozenset()
    """Thresholds of a stop, which may be lowered when a study resumes."""

    _case_folder: Path = PrivateAttr(default_factory=Path.cwd)

    def model_post_init(self, context: Any) -> None:
        if context and "case" in context:
            self._case_folder = Path(context["case"])

    @property
    def case_folder(self) -> Path:
        """The folder of case.yaml, to which the paths in a case are relative."""
        return self._case_folder

    def files(self) -> list[Path]:
        """Files that shape the results. Extend it with those that no `InputFile` setting names."""
        return list(_paths(self.model_dump(exclude=set(self.operational))))

    def pinned(self) -> dict[str, Any]:
        """Operational settings that fix what it finds today, such as the files that a pattern matches.

        A study stores them as JSON at its first start, and applies them at every later one.
        """
        return {}


def _paths(value: object) -> Iterator[Path]:
    if isinstance(value, Path) and value.is_file():
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths(item)
