"""A prior ensemble that already exists, as one file per member."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from seismatch.api import Array, Grid, InputError, Model, Parameter
from seismatch_adapters.grid_files.fields import FieldPrior, covered_cells
from seismatch_adapters.grid_files.normal_scores import NormalScores
from seismatch_adapters.grid_files.properties import read_property
from seismatch_adapters.grid_files.stored_fields import StoredField, joined


class EnsembleFiles(FieldPrior):
    """A field whose prior members are read from files. Each cell keeps its histogram through the update.

    Cells that are equal in all files stay fixed. Unless `min` and `max` are given, updated values stay
    within the lowest and highest in the files.
    """

    operational: ClassVar[frozenset[str]] = frozenset({"realizations"})

    pattern: str
    """GRDECL, ROFF, npy or npz files, with `*` for the realization's number: `prior/real-*/poro.roff`.
    Members take them in the order of those numbers. `<IENS>` in its place matches nothing but digits."""
    realizations: list[int] | None = None
    """Only the files with these numbers. A study keeps to those that it found at its first start."""

    def _numbered(self) -> list[tuple[int, Path]]:
        starred = self.pattern.replace("<IENS>", "*")
        pattern = str(self.case_folder.absolute() / Path(starred).expanduser())
        if "*" not in starred:
            raise InputError("the pattern needs a * in place of the realization's number", setting="pattern")
        first, *rest = pattern.rsplit("*", starred.count("*"))
        shape = re.compile("(.*)".join(map(re.escape, [first, *rest])))
        numbered = []
        for path in glob.glob("*".join(map(glob.escape, [first, *rest]))):  # noqa: PTH207
            match = shape.fullmatch(path)
            if "*" not in self.pattern and match and not all(map(str.isdecimal, match.groups())):
                continue
            if not match or not (number := re.search(r"\d+", " ".join(match.groups()))):
                raise InputError(f"{path} matches the pattern, with no number for its *", setting="pattern")
            if self.realizations is None or int(number[0]) in self.realizations:
                numbered.append((int(number[0]), Path(path)))
        if missing := sorted(set(self.realizations or ()) - dict(numbered).keys()):
            raise InputError(f"no file of realization {missing[0]} matches {pattern}", setting="pattern")
        if len(numbered) < 2:
            message = f"an ensemble needs at least 2 files, and {len(numbered)} match {pattern}"
            raise InputError(message, setting="pattern")
        if len(dict(numbered)) < len(numbered):
            raise InputError(f"{pattern} matches several files with the same number", setting="pattern")
        return sorted(numbered)

    def files(self) -> list[Path]:
        return [path for _, path in self._numbered()]

    def pinned(self) -> dict[str, Any]:
        return {"realizations": [number for number, _ in self._numbered()]}

    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> list[Parameter]:
        grid, cells = covered_cells(name, model, self.layers)
        paths = dict(self._numbered())
        partners = [
            other for other in earlier.values() if isinstance(other, StoredField) and not other.by_number
        ]
        for other in partners:
            if any(a != b for a, b in zip(other.numbers, paths, strict=False)):
                odd = min(set(other.numbers) ^ set(paths))
                message = (
                    f"only one of {other.name} and {name} has realization {odd}, so they would not pair up"
                )
                raise InputError(message, setting="pattern")
        values = np.empty((len(paths), len(cells)))
        for row, path in zip(values, paths.values(), strict=True):
            row[:] = read_property(path, grid, self.property, self.keyword or name)[cells]
            self.check_values(name, row, grid, cells, str(path))
        new = stored_field(self, name, values, list(paths), grid, cells)
        if not new.table.varies.any():
            raise InputError(f"within its bounds, {name} is the same in all the files", setting="pattern")
        new.realizations = list(paths)
        return joined(new, earlier)


def stored_field(
    prior: FieldPrior, name: str, values: Array, numbers: list[int], grid: Grid, cells: Array
) -> StoredField:
    """`values`, (realizations, cells), are clipped in place."""
    bounds = prior.bounds(values.min(), values.max())
    table = NormalScores.of(np.clip(values, *bounds, out=values), grid.ijk[cells], prior.transform != "none")
    return StoredField(
        name=name,
        cells=cells,
        ijk=grid.ijk[cells],
        target=prior.keyword or "",
        logarithmic=table.logarithmic,
        table=table,
        bounds=bounds,
        numbers=numbers,
    )
