"""The files that a program finds in its folder."""

import json
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np

from seismatch.api import Array, Fault, Inputs, Request, SimulationError, format_time
from seismatch_adapters.command.names import PLACEHOLDER, filled

PARAMETERS, FIELDS, REQUEST = "parameters.json", "fields.npz", "request.json"
NAME = re.compile(r"[^\W\d][\w.:-]*")
MOST_ROUNDS, MOST_GROWTH = 20, 10_000_000
Scalars = Mapping[str, float | str]


def scalars_of(inputs: Inputs) -> dict[str, float | str]:
    return {
        name: value if isinstance(value, str) else float(value)
        for name, value in inputs.items()
        if not np.ndim(value)
    }


def fields_of(inputs: Inputs) -> dict[str, Array]:
    return {name: np.asarray(value) for name, value in inputs.items() if np.ndim(value)}


def write_request(path: Path, request: Request) -> None:
    series = {key: [format_time(time) for time in times] for key, times in request.series.items()}
    states = [format_time(time) for time in request.state_times]
    path.write_text(json.dumps({"series": series, "states": states}) + "\n")


def write_archive(path: Path, fields: Mapping[str, Array]) -> None:
    # Not np.savez, whose own argument names a field could not have.
    with zipfile.ZipFile(path, "w") as archive:
        for name, field in fields.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, field)


def write_template(template: Path, target: Path, values: Mapping[str, str], nested: bool = False) -> None:
    """With `nested`, as in ERT, names that arise from filling others in are filled in too."""
    text = filled(template_text(template), values)
    longest, rounds = len(text) + MOST_GROWTH, 0
    while nested and (further := filled(text, values)) != text:
        text, rounds = further, rounds + 1
        if rounds > MOST_ROUNDS or len(text) > longest:
            raise SimulationError(f"the names in {template.name} lead in a circle", retry=False)
    target.write_bytes(text.encode(errors="surrogateescape"))
    target.chmod(target.stat().st_mode | template.stat().st_mode & 0o111)


def placeholders(text: str) -> Iterator[tuple[int, str]]:
    """The line and the name of each `<NAME>`."""
    for number, line in enumerate(text.split("\n"), 1):
        # What has a closing tag is XML.
        names = (name for name in PLACEHOLDER.findall(line) if NAME.fullmatch(name))
        yield from ((number, name) for name in names if f"</{name}>" not in text)


def template_faults(template: Path, inputs: Inputs, others: Collection[str]) -> Iterator[Fault]:
    """`others` are the names that it may hold besides the scalars."""
    text, scalars = template_text(template), scalars_of(inputs)
    if "\0" in text:
        yield Fault("a template must be plain text; save it as UTF-8", str(template))
        return
    for number, name in placeholders(text):
        if name not in scalars and name not in others:
            known = ", ".join(scalars) or "none"
            why = f"is a field, and goes into {FIELDS}" if name in inputs else f"is no parameter ({known})"
            yield Fault(f"<{name}> {why}", f"{template}:{number}")


def template_text(template: Path) -> str:
    """Bytes of any encoding pass through unchanged."""
    return template.read_bytes().decode(errors="surrogateescape")
