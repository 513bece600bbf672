"""A row's summary key, from its column `key` and the columns that complete it."""

import re
from collections.abc import Mapping

from seismatch_adapters.observations.table_cells import as_text, is_blank
from seismatch_adapters.tables import TableCell

KEY_COLUMNS: tuple[str, ...] = ("key", "well", "group", "lgr", "number", "region", "segment", "completion")
KEY_COLUMNS += ("i", "j", "k", "nx", "ny", "nz")
CELL = re.compile(r"\d+,\d+,\d+")
RFT = re.compile(rf"RFT:[^:]+(:{CELL.pattern}(@-?\d+(\.\d+)?)?)?", re.IGNORECASE)
# By mnemonic: the columns that can give the number that ends such a key.
NUMBERED = {
    r"W[OWGLV][PI][RT]L|W(WCT|GOR|GLR|WGR|OGR)L": ("completion", "number"),
    r"S\w+": ("segment", "number"),
    r"R(?!FT$)\w+": ("region", "number"),
    r"A\w+": ("number",),
}


def row_key(row: Mapping[str, TableCell]) -> str:
    """Such as `WBHP:P1`, `RPR:3`, `SOFR:P1:4` or `RFT:P1:4,7,2`. An RFT may lack its cell.

    Raises ValueError.
    """
    cells = {column: "" if is_blank(cell) else as_text(cell) for column, cell in row.items()}
    if not (written := re.sub(r"\s*([:,])\s*", r"\1", as_text(row["key"]))):
        raise ValueError("this row has no key")
    mnemonic, *parts = written.split(":")
    kind = mnemonic.upper()
    number, cell = _number(kind, cells), _cell(kind, cells)
    # A region or a block is no well's, though a table may note the well beside it.
    of_a_well = not (cell and kind.startswith(("B", "LB"))) and not (number and kind.startswith(("R", "A")))
    name = (kind.startswith("G") and cells.get("group")) or (cells.get("well", "") if of_a_well else "")
    if name and parts and not kind.startswith(("W", "C", "S", "LW", "LC", "RFT")):
        name = ""
    if cells.get("lgr") and not kind.startswith("L"):
        raise ValueError(f"{written} is no vector of a local grid, and the row names {cells['lgr']}")
    key = mnemonic + "".join(
        f":{part}" for part in _completed(written, [cells.get("lgr", ""), name, number or cell])
    )
    if re.search(r"[\x00-\x1f]", key):
        raise ValueError(f"the key {key!r} holds a line break or another control character")
    if kind == "RFT" and not RFT.fullmatch(key):
        raise ValueError(
            "an RFT pressure needs its well and cell or position: RFT:WELL:i,j,k, or well, x, y and tvd"
        )
    return key


def _completed(key: str, from_columns: list[str]) -> list[str]:
    """The key's own parts after its mnemonic, and the columns': local grid, well, number or cell."""
    parts, (*names, last) = key.split(":")[1:], from_columns
    known, named = [part.casefold() for part in parts], [name for name in names if name]
    if not parts:
        parts = named
    elif strangers := [name for name in named if name.casefold() not in known]:
        raise ValueError(f"the key {key} names another well than {strangers[0]}")
    # A well may be called 1, so a key's only part is its number only where it takes no well.
    takes_well = key.upper().startswith(("W", "S"))
    has_last = (
        len(known) > takes_well
        and re.fullmatch(r"[\d,]+", known[-1])
        and (CELL.match(known[-1]) or "," not in last)
    )
    if last and has_last and known[-1] != last:
        raise ValueError(f"the key {key} ends in {known[-1]}, and the row's other columns give {last}")
    return [*parts, last] if last and not has_last else parts


def _whole(cells: Mapping[str, str], columns: tuple[str, ...]) -> list[int]:
    texts = [cells.get(column, "").removesuffix(".0") for column in columns]
    if not all(text.isdecimal() and int(text) for text in texts):
        raise ValueError(f"{', '.join(columns)} must hold whole numbers, counted from 1")
    return [int(text) for text in texts]


def _number(kind: str, cells: Mapping[str, str]) -> str:
    columns = next((found for pattern, found in NUMBERED.items() if re.fullmatch(pattern, kind)), ())
    for column in ("completion", "segment"):
        own = cells.get(column, "").removesuffix(".0")
        if own.isdecimal() and column not in columns and kind[0] == "W" and not kind.endswith(f"_{own}"):
            advice = "Use its own vector, such as WOPRL or SOFR, or list the column in `ignore_columns`"
            raise ValueError(f"{kind} is not the vector of {column} {own}. {advice}")
    given = next((column for column in columns if cells.get(column)), None)
    return str(_whole(cells, (given,))[0]) if given else ""


def _cell(kind: str, cells: Mapping[str, str]) -> str:
    """As `i,j,k`. In ERT's tables it may be `nx`, `ny`, `nz`, or a `number` in a grid of `nx` by `ny`."""
    # Beside a well's own vectors, i and j can only be the well's position.
    if kind.startswith(("W", "F", "G", "LW")):
        return ""
    if any(cells.get(axis) for axis in "ijk"):
        indices = _whole(cells, ("i", "j", "k"))
    elif not kind.startswith(("B", "C", "RFT")) or not any(cells.get(size) for size in ("nx", "ny", "nz")):
        return ""
    elif cells.get("number"):
        number, nx, ny = _whole(cells, ("number", "nx", "ny"))
        indices = [(number - 1) % nx + 1, (number - 1) // nx % ny + 1, (number - 1) // (nx * ny) + 1]
    else:
        indices = _whole(cells, ("nx", "ny", "nz"))
    return ",".join(map(str, indices))
