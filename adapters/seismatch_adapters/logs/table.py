"""Logs in a CSV file or a workbook: a column for each curve, and perhaps one for the well."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from seismatch.api import Fault, InputError, LogCurve, WellLog
from seismatch_adapters.observations.table_cells import NumberReader, is_blank
from seismatch_adapters.tables import UNIT, Columns, TableCell, TableRow, plain_heading, read_table

POROSITY = "porosity (PHIE, PHIT or the name given with --curve)"
WELL_HEADINGS = ("well", "wellname", "wellbore", "wellid", "uwi")


class EveryColumn(Columns):
    """Each heading is a column, under "POSITION HEADING". The header is the row that names a porosity."""

    def match(self, cells: Sequence[TableCell]) -> dict[str, list[int]]:
        every = {f"{n} {UNIT.sub('', str(cell)).strip()}": [n] for n, cell in enumerate(cells) if cell != ""}
        known = {column: positions[:1] for column, positions in super().match(cells).items()}
        # A title such as "Porosity" is no header.
        return every | known if len(every) > 1 else {}


def read_log_table(path: Path, porosity_names: Sequence[str]) -> list[WellLog]:
    table = read_table(
        path, EveryColumn({POROSITY: [plain_heading(name) for name in porosity_names]}, [POROSITY])
    )
    units, rows = {column: unit for column, unit in table.units.items() if column != POROSITY}, table.rows
    if _holds_units(rows[0]):
        units = {column: str(rows[0].cells[column]).strip("()[]") or unit for column, unit in units.items()}
        rows = rows[1:]
    if not rows:
        raise InputError("there are no rows under the header", str(path))
    names = {column: column.partition(" ")[2] for column in units}
    well_column = next(
        (c for wanted in WELL_HEADINGS for c in names if plain_heading(names[c]) == wanted), None
    )
    cells = {column: [row.cells[column] for row in rows] for column in names if column != well_column}
    numbers = NumberReader({names[column]: cells[column] for column in cells}, table.separator, None)
    curves = [_curve(names[column], units[column], cells[column], rows, numbers) for column in cells]
    if well_column is None:
        return [WellLog(path.stem, str(path), curves)]
    # Tables are often typed with the name on a well's first row only.
    written = np.array([_text(row.cells[well_column]) for row in rows])
    if not written[0]:
        raise InputError("this row names no well", rows[0].place)
    wells = written[np.maximum.accumulate(np.where(written != "", np.arange(len(rows)), 0))]
    return [
        WellLog(well, str(path), [replace(curve, values=curve.values[wells == well]) for curve in curves])
        for well in dict.fromkeys(wells.tolist())
    ]


def _curve(
    name: str, unit: str, cells: list[TableCell], rows: list[TableRow], numbers: NumberReader
) -> LogCurve:
    values = np.empty(len(cells))
    for n, cell in enumerate(cells):
        try:
            if isinstance(cell, str) and cell.endswith("%"):
                values[n] = numbers.read(cell[:-1], name) / (1 if unit == "%" else 100)
            else:
                values[n] = numbers.read(cell, name)
        except ValueError as error:
            texts = np.array([_text(cell) for cell in cells])
            return LogCurve(name, texts, unit, fault=Fault(str(error), rows[n].place))
    return LogCurve(name, values, unit)


def _holds_units(row: TableRow) -> bool:
    return not any(re.match(r"[+.−-]?\d", str(cell)) for cell in row.cells.values())


def _text(cell: TableCell) -> str:
    return "" if is_blank(cell) else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
