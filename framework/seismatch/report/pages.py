"""Filling a template. Everything that is not Markup is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from seismatch import __version__
from seismatch.analysis.labels import number, percent
from seismatch.report.axes import typeset
from seismatch.store.files import write_text
from seismatch.store.replaceable import check_replaceable

SIGNATURE = b'<!doctype html>\n<html lang="en" data-by="seismatch">'


def write_page(path: Path, template: str, **content: Any) -> Path:
    write_text(path, _environment().get_template(template).render(version=__version__, **content))
    return path


def is_whole_page(path: Path) -> bool:
    return path.is_file() and path.read_bytes().rstrip().endswith(b"</html>")


def check_page_replaceable(page: Path, *beside: Path) -> None:
    """The files `beside` it are seismatch's if the page is."""
    check_replaceable(page, SIGNATURE)
    for path in () if page.exists() else beside:
        check_replaceable(path)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("seismatch.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "percent": percent, "unit": typeset, "count": "{:,}".format}
    return environment
