"""Scalars whose prior members are the rows of a table."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from seismatch.api import Array, Fault, InputError, InputFile, Model, Parameter, Prior
from seismatch_adapters.design import dependence
from seismatch_adapters.design.columns import FollowingColumn, HeldColumn, UpdatedColumn
from seismatch_adapters.design.table import Design, read_design
from seismatch_adapters.grid_files.normal_scores import NormalScores
from seismatch_adapters.observations.table_cells import DecimalMark

SEED = re.compile(r"seed(?![a-z])", re.IGNORECASE)
WIDE_RATIO = 20.0
CURE = "List under `update` only the columns that may move on their own"


class DesignMatrix(Prior):
    """A table with a row for each member and a column for each scalar, as ERT's DESIGN_MATRIX.

    The update keeps each column within its range, and discrete ones on their values. Text and seeds stay
    with their member.
    """

    file: InputFile
    """xlsx or CSV, with at most 20,000 rows and 200 columns. Members take the rows in the order of `REAL`."""
    sheet: str | None = None
    """By default `DesignSheet`, or else the only sheet that could be meant."""
    default_sheet: str | None = None
    """A sheet with a name and a value in each row. Those that the design lacks become constants."""
    update: bool | list[str] = True
    """The columns to update: by default all numbers but seeds. The others stay with their member."""
    leave_out: list[str] = []
    """Columns and defaults to pass over, such as `SENSNAME`."""
    decimal: DecimalMark | None = None
    """The decimal mark in 1,234 or 1.234, if nothing else in the table shows it."""
    literal: bool = False
    """Read cells as ERT does. Texts such as `1,5`, `10%`, `NA` and `--` are then passed on as they are."""

    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> list[Parameter]:
        design = read_design(
            self.file, self.sheet, self.default_sheet, self.decimal, self.leave_out, self.literal
        )
        if taken := [each for each in design.columns if each in earlier]:
            message = f"{taken[0]} is already defined: list it under `leave_out` in one of the two places"
            raise InputError(message, str(self.file))
        if not design.columns:
            raise InputError("this design defines no parameters", str(self.file))
        moving = _moving(design, self._updated(design))
        held = [_held(each, design) for each in design.columns if each not in moving]
        updated = [each for each in moving.values() if isinstance(each, UpdatedColumn)]
        if faults := list(self._broken_ties(updated, held)):
            raise InputError(faults)
        built = moving | {each.name: each for each in held}
        return [built[each] for each in design.columns]

    def _updated(self, design: Design) -> list[str]:
        numeric = [name for name, values in design.columns.items() if values.dtype.kind == "f"]
        if isinstance(self.update, bool):
            chosen = [name for name in numeric if self.update and not _is_label(name, design.columns[name])]
        elif odd := [name for name in self.update if name not in numeric]:
            problem = "is text, which is never updated" if odd[0] in design.columns else "is no column"
            raise InputError(f"{odd[0]} {problem}", setting="update")
        else:
            chosen = [name for name in numeric if name in self.update]
        return [name for name in chosen if np.ptp(design.columns[name]) > 0]

    def _broken_ties(self, updated: list[UpdatedColumn], held: list[HeldColumn]) -> Iterator[Fault]:
        """What holds in every row, or in each case of a held column, and would not hold after the update."""
        if not updated:
            return
        values, scores = _tables(updated)
        for column, each in enumerate(updated):
            if len(parts := dependence.summands(values[:, :column], values[:, column])) > 1:
                names = ", ".join(updated[part].name for part in parts)
                message = (
                    f"in every row {each.name} follows from {names}, and the update would break that tie"
                )
                yield Fault(f"{message}. {CURE}, or let the model compute {each.name}", str(self.file))
                return
        causes = [each for each in held if each.held and not _is_label(each.name, each.values)]
        for cause in causes:
            chances = dependence.chance_of_tie(cause.values, bool(cause.texts), scores)
            if chances.min() * len(causes) * len(updated) < dependence.FALSE_REFUSALS:
                message = (
                    f"{updated[chances.argmin()].name} depends on {cause.name}, which stays with its member, "
                    "and the update would break that tie"
                )
                yield Fault(f"{message}. {CURE}, or leave {cause.name} out", str(self.file))


def _is_label(name: str, values: Array) -> bool:
    """Whether it holds seeds, or counts the rows. The model is no smooth function of either."""
    counts = len(values) >= dependence.LEAST_ROWS and (np.diff(values) == 1).all()
    return not (values % 1).any() and bool(counts or SEED.search(name))


def _held(name: str, design: Design) -> HeldColumn:
    values, texts = design.columns[name], []
    if values.dtype.kind != "f":
        distinct, values = np.unique(values, return_inverse=True)
        texts = distinct.tolist()
    varies = bool(np.ptp(values))
    return HeldColumn(
        name=name,
        values=values.astype(float),
        texts=texts,
        held=varies,
        constant=not varies,
        realizations=design.numbers,
    )


def _moving(design: Design, names: list[str]) -> dict[str, Parameter]:
    found: dict[str, Parameter] = {}
    updated: list[UpdatedColumn] = []
    for name in names:
        values = design.columns[name]
        logarithmic = _is_logarithmic(values)
        curves = ((each.name, dependence.curve(design.columns[each.name], values)) for each in updated)
        if leader := next(((source, curve) for source, curve in curves if curve is not None), None):
            found[name] = FollowingColumn(
                name=name, sources=leader[:1], curve=leader[1], logarithmic=logarithmic
            )
            continue
        # Equal values are ranked at random, and each column needs an order of its own.
        shuffled = np.random.default_rng(len(found)).permutation(len(values))
        table = _scores(values, shuffled, logarithmic)
        found[name] = new = UpdatedColumn(
            name=name, table=table, logarithmic=logarithmic, realizations=design.numbers
        )
        updated.append(new)
    for each, (weights, variance) in zip(
        updated, dependence.links(*_tables(updated)) if updated else (), strict=True
    ):
        each.weights = {updated[column].name: weight for column, weight in weights.items()}
        each.variance = variance
    return found


def _scores(values: Array, shuffled: Array, logarithmic: bool) -> NormalScores:
    table = NormalScores.of(values[shuffled, None], np.zeros((1, 3), int), logarithmic)
    back = np.argsort(shuffled)
    return replace(table, values=table.values[back], ranks=table.ranks[back], order=shuffled[table.order])


def _tables(columns: list[UpdatedColumn]) -> tuple[Array, Array]:
    """Their values and their normal scores, (rows, columns)."""
    tables = [each.table for each in columns]
    return np.hstack([t.values for t in tables]), np.hstack([t.scores[t.ranks] for t in tables])


def _is_logarithmic(values: Array) -> bool:
    """Whether it spans orders of magnitude, and lies more evenly about its median on a log scale."""
    if values.min() <= 0 or values.max() < WIDE_RATIO * values.min():
        return False
    skews = [abs(each.mean() - np.median(each)) / each.std() for each in (np.log(values), values)]
    return bool(skews[0] < skews[1])
