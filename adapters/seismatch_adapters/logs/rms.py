"""RMS's ASCII well format: four lines of header, a line for each log, then x, y, z and the logs."""

import re
from pathlib import Path

import numpy as np

from seismatch.api import InputError, LogCurve, WellLog
from seismatch_adapters.tables import MAX_BYTES
from seismatch_adapters.user_files import read_text, reading

POSITION = ("X_UTME", "Y_UTMN", "Z_TVDSS")
CODE_AND_NAME = re.compile(r"(-?\d+) (\S+(?: (?!-?\d+ )\S+)*)")


def read_rms(path: Path) -> WellLog:
    with reading(path, "RMS well", MAX_BYTES):
        numbered = enumerate(read_text(path).split("\n"), 1)
    # The second line, the type of the well, may be empty.
    lines = [(number, line.split()) for number, line in numbered if line.strip()]
    count = next((n for n in (2, 3) if n < len(lines) and re.fullmatch(r"\d+", " ".join(lines[n][1]))), None)
    if count is None:
        raise InputError("the fourth line of an RMS well must be its number of logs", str(path))
    end = count + 1 + int(lines[count][1][0])
    names, labels = list(POSITION), {}
    for _, (name, *words) in lines[count + 1 : end]:
        names.append(name)
        if words and words[0].upper() == "DISC":
            labels[name] = {int(code): label for code, label in CODE_AND_NAME.findall(" ".join(words[1:]))}
    rows = [_row(words, len(names), f"{path}:{number}") for number, words in lines[end:]]
    if not rows:
        raise InputError("there are no rows under the header", str(path))
    curves = [
        LogCurve(name, values, labels=labels.get(name, {}))
        for name, values in zip(names, np.array(rows).T, strict=True)
    ]
    # The name is followed by x, y and perhaps the height of the rig.
    well = re.sub(r"( [-+]?[\d.]+([eE][-+]?\d+)?){2,3}$", "", " ".join(lines[count - 1][1]))
    return WellLog(well, str(path), curves)


def _row(words: list[str], size: int, place: str) -> list[float]:
    if len(words) != size:
        raise InputError(f"this row has {len(words)} values, for x, y, z and {size - 3} logs", place)
    try:
        return [float(word) for word in words]
    except ValueError as error:
        raise InputError(f"a value is not a number with a decimal point ({error})", place) from error
