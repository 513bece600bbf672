"""A prior ensemble that already exists, as one file per member."""

import glob
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, InputError, Model, Parameter
from seismatch_adapters.grid_files.fields import FieldParameter, FieldPrior, transformed
from seismatch_adapters.grid_files.properties import read_property


@dataclass(eq=False, kw_only=True)
class StoredField(FieldParameter):
    scores: Array
    """(files, cells), in the Gaussian space."""
    numbers: list[int]
    """The realization number in each file's name."""
    partners: list["StoredField"]
    """Earlier fields from the same realizations."""

    def draw(self, rng: Generator, member: int | None, earlier: Mapping[str, Array]) -> Array:
        count = len(self.scores)
        if member is None:
            return self._blend(rng, earlier) @ self.scores / np.sqrt(count - 1)
        if member >= count:
            raise InputError(f"{self.name} has files for only {count} members: lower ensemble_size to that")
        return self.scores[member].astype(float)

    def _blend(self, rng: Generator, earlier: Mapping[str, Array]) -> Array:
        """A truth is a random blend of the files. All fields share it, which keeps their correlation."""
        weights = rng.standard_normal(count := len(self.scores))
        if partners := [field for field in self.partners if field.name in earlier]:
            known = np.hstack([field.scores for field in partners]).T / np.sqrt(count - 1)
            drawn = np.concatenate([earlier[field.name] for field in partners])
            weights += np.linalg.lstsq(known, drawn - known @ weights, rcond=1e-5)[0]
        return weights


class EnsembleFiles(FieldPrior):
    """A field whose prior members are read from files. Cells that are equal in all of them stay fixed.

    Unless `min` and `max` are given, updated values stay within the lowest and highest in the files.
    """

    pattern: str
    """GRDECL, ROFF, npy or npz files, with `*` for the realization's number: `prior/real-*/poro.roff`.
    Members take them in the order of those numbers."""

    def _numbered(self) -> list[tuple[int, Path]]:
        pattern = str(self.case_folder.absolute() / Path(self.pattern).expanduser())
        if "*" not in self.pattern:
            raise InputError("the pattern needs a * in place of the realization's number", setting="pattern")
        first, *rest = pattern.rsplit("*", self.pattern.count("*"))
        shape = re.compile("(.*)".join(map(re.escape, [first, *rest])))
        numbered = []
        for path in glob.glob("*".join(map(glob.escape, [first, *rest]))):  # noqa: PTH207
            match = shape.fullmatch(path)
            if not match or not (number := re.search(r"\d+", " ".join(match.groups()))):
                raise InputError(f"{path} matches the pattern, with no number for its *", setting="pattern")
            numbered.append((int(number[0]), Path(path)))
        if len(numbered) < 2:
            message = f"an ensemble needs at least 2 files, and {len(numbered)} match {pattern}"
            raise InputError(message, setting="pattern")
        if len(dict(numbered)) < len(numbered):
            raise InputError(f"{pattern} matches several files with the same number", setting="pattern")
        return sorted(numbered)

    def files(self) -> list[Path]:
        return [path for _, path in self._numbered()]

    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> list[Parameter]:
        grid, cells = self.covered(name, model)
        paths = dict(self._numbered())
        for other in earlier.values():
            if isinstance(other, StoredField) and any(
                a != b for a, b in zip(other.numbers, paths, strict=False)
            ):
                odd = min(set(other.numbers) ^ set(paths))
                message = (
                    f"only one of {other.name} and {name} has realization {odd}, so they would not pair up"
                )
                raise InputError(message, setting="pattern")
        values = np.empty((len(paths), len(cells)))
        for row, path in zip(values, paths.values(), strict=True):
            row[:] = read_property(path, grid, self.property, self.keyword or name)[cells]
            self.check_values(name, row, grid, cells, str(path))
        bounds = self.bounds(values.min(), values.max())
        values = transformed(self.transform, np.clip(values, *bounds))
        varies = (values != values[0]).any(axis=0)
        if not varies.any():
            raise InputError(f"within its bounds, {name} is the same in all the files", setting="pattern")
        if not np.isfinite(varying := values[:, varies]).all():
            message = f"{name} is 0 in some files and not in others, and 0 has no {self.transform}"
            raise InputError(f"{message}: set min to a small positive value", setting="transform")
        mean, std, scores = values[0].copy(), np.zeros(len(cells)), np.zeros(values.shape, np.float32)
        mean[varies], std[varies] = varying.mean(axis=0), varying.std(axis=0, ddof=1)
        scores[:, varies] = (varying - mean[varies]) / std[varies]
        field = StoredField(
            name=name,
            cells=cells,
            target=self.keyword or "",
            mean=mean,
            std=std,
            transform=self.transform,
            bounds=bounds,
            scores=scores,
            numbers=list(paths),
            partners=[p for p in earlier.values() if isinstance(p, StoredField) and p.numbers == list(paths)],
        )
        return [field]
