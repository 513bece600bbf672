"""The files that a program finds in its folder."""

import json
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from seismatch.api import Fault, Inputs, Run, format_time

PARAMETERS, FIELDS, REQUEST = "parameters.json", "fields.npz", "request.json"
PLACEHOLDER = re.compile(r"<([^<>\n]+)>")
NAME = re.compile(r"[^\W\d][\w.:-]*")


def scalars_of(inputs: Inputs) -> dict[str, float | str]:
    return {name: v if isinstance(v, str) else float(v) for name, v in inputs.items() if not np.ndim(v)}


def write_inputs(run: Run, templates: Mapping[str, Path]) -> None:
    scalars = scalars_of(run.inputs)
    (run.folder / PARAMETERS).write_text(json.dumps(scalars) + "\n")
    series = {key: [format_time(time) for time in times] for key, times in run.request.series.items()}
    states = [format_time(time) for time in run.request.state_times]
    (run.folder / REQUEST).write_text(json.dumps({"series": series, "states": states}) + "\n")
    if fields := {name: value for name, value in run.inputs.items() if name not in scalars}:
        # Not np.savez, whose own argument names a field could not have.
        with zipfile.ZipFile(run.folder / FIELDS, "w") as archive:
            for name, field in fields.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, field)
    for name, template in templates.items():
        filled = PLACEHOLDER.sub(lambda m: str(scalars[m[1]]) if m[1] in scalars else m[0], _text(template))
        target = run.folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(filled.encode(errors="surrogateescape"))
        target.chmod(target.stat().st_mode | template.stat().st_mode & 0o111)


def template_faults(template: Path, inputs: Inputs) -> Iterator[Fault]:
    text, scalars = _text(template), scalars_of(inputs)
    if "\0" in text:
        yield Fault("a template must be plain text; save it as UTF-8", str(template))
        return
    for number, line in enumerate(text.split("\n"), 1):
        for name in PLACEHOLDER.findall(line):
            # What has a closing tag is XML.
            if name not in scalars and NAME.fullmatch(name) and f"</{name}>" not in text:
                known = ", ".join(scalars) or "none"
                why = (
                    f"is a field, and goes into {FIELDS}" if name in inputs else f"is no parameter ({known})"
                )
                yield Fault(f"<{name}> {why}", f"{template}:{number}")


def _text(template: Path) -> str:
    """Bytes of any encoding pass through unchanged."""
    return template.read_bytes().decode(errors="surrogateescape")
