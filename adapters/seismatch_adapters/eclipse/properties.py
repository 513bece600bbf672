"""Cell arrays as the deck builds them: every keyword that sets or changes one, in order."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path

import numpy as np

from seismatch.api import Array, InputError
from seismatch_adapters.eclipse.arrays import read_input_arrays
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.keywords import BOX_EDITS, LOCAL_GRIDS, REGION_EDITS, SECTIONS, home_section
from seismatch_adapters.eclipse.syntax import Keyword, Record, placeholders

Box = tuple[int, ...]
"""i1, i2, j1, j2, k1, k2: from 1, ends included."""

COPIED_DOWN = ("PORO", "PERMX", "PERMY", "PERMZ")
"""Where the deck gives these for the top layer only, the cells below take that value."""
UNKNOWN = "UNKNOWN"
"""The equation of an operation whose cells a template chooses."""
REGION_SETS = {"M": "MULTNUM", "F": "FLUXNUM", "O": "OPERNUM"}
SCALAR_EQUATIONS = {"EQUALS": "SET", "EQUALREG": "SET", "ADD": "ADDX", "ADDREG": "ADDX"}
SCALAR_EQUATIONS |= {"MULTIPLY": "MULTX", "MULTIREG": "MULTX", "MINVALUE": "MINLIM", "MAXVALUE": "MAXLIM"}
# As OPERATE names them: r is the array that is written, x the one that is read.
EQUATIONS: dict[str, Callable[[Array, Array, float, float], Array | float]] = {
    "SET": lambda r, x, a, b: a,
    "COPY": lambda r, x, a, b: x,
    "ADDX": lambda r, x, a, b: x + a,
    "MULTX": lambda r, x, a, b: x * a,
    "MULTA": lambda r, x, a, b: a * x + b,
    "MULTP": lambda r, x, a, b: a * x**b,
    "MINLIM": lambda r, x, a, b: np.maximum(x, a),
    "MAXLIM": lambda r, x, a, b: np.minimum(x, a),
    "SLOG": lambda r, x, a, b: 10 ** (a + b * x),
    "LOG10": lambda r, x, a, b: np.log10(x),
    "LOGE": lambda r, x, a, b: np.log(x),
    "INV": lambda r, x, a, b: 1 / x,
    "ABS": lambda r, x, a, b: np.abs(x),
    "POLY": lambda r, x, a, b: r + a * x**b,
    "MULTIPLY": lambda r, x, a, b: r * x,
}


@dataclass(frozen=True, eq=False)
class Operation:
    position: int
    """Of its keyword in the deck."""
    target: str
    box: Box
    place: str
    values: Callable[[int], Array] | None = None
    """Reads at most so many values, if the deck lists them."""
    equation: str = ""
    source: str = ""
    constants: tuple[float, float] = (0.0, 0.0)
    region: tuple[str, int] | None = None
    record: Record | None = None
    """Its record, with the box spelt out."""

    @property
    def assigns(self) -> bool:
        """Whether the target's earlier values are lost."""
        return self.source != self.target and self.equation not in ("POLY", "MULTIPLY")

    @property
    def reads(self) -> set[str]:
        return {self.source, self.region[0] if self.region else ""} - {""}


def default_of(name: str) -> float:
    is_one = name == "NTG" or name.startswith(("MULT", "FIP")) or name.endswith("NUM")
    return 1.0 if is_one else np.nan


class Properties:
    def __init__(self, deck: Deck) -> None:
        self.deck = deck
        self.whole: Box = tuple(end for size in deck.shape for end in (1, size))
        self.boxes: list[Box] = []
        """The box in force before each keyword."""
        self.operations: list[Operation] = []
        self.incomplete: set[Operation] = set()
        """Those found so far that leave layers to be copied down."""
        box, local, templated = self.whole, False, False
        for position, keyword in enumerate(deck.keywords):
            self.boxes.append(box)
            if keyword.name in ("ENDBOX", "ENDFIN", *LOCAL_GRIDS, *SECTIONS):
                box, templated = self.whole, False
                local = keyword.name in LOCAL_GRIDS or (local and keyword.name == "ENDBOX")
            elif local or keyword.section not in SECTIONS[1:6]:
                continue
            elif keyword.name == "BOX":
                box, templated = self.box_in(keyword.first(), 1, box), bool(placeholders(keyword))
            else:
                for operation in self._operations(position, keyword, box):
                    # In EDIT a multiplier acts on top of the one from GRID.
                    if not (keyword.section == "EDIT" and operation.target.startswith("MULT")):
                        self.operations.append(_unknown(operation) if templated else operation)

    def replay(self, names: Iterable[str], arrays: dict[str, Array]) -> Iterator[tuple[Operation, Array]]:
        """Builds these arrays in `arrays`, and pauses after each operation with the cells that it wrote."""
        needed = set(names)
        while more := {name for o in self.operations if o.target in needed for name in o.reads} - needed:
            needed |= more
        arrays |= {name: np.full(prod(self.deck.shape), default_of(name)) for name in needed - set(arrays)}
        for operation in self.operations:
            if operation.target in needed:
                yield operation, self._apply(operation, arrays)

    def final(self, *names: str) -> list[Array]:
        """One value for every cell of the box, NaN where the deck gives none."""
        arrays: dict[str, Array] = {}
        for _ in self.replay(names, arrays):
            pass
        return [arrays[name] for name in names]

    def derived(self, name: str, sources: Collection[str]) -> Array:
        """The cells in which the deck computes an array from one of these others."""
        size = prod(self.deck.shape)
        follows = {source: np.ones(size, bool) for source in sources}
        for operation, cells in self.replay([name], {}):
            if operation.target not in sources:
                own = follows.setdefault(operation.target, np.zeros(size, bool))
                inherited = follows[operation.source][cells] if operation.source in follows else False
                own[cells] = inherited | (own[cells] & (not operation.assigns))
        return follows.get(name, np.zeros(size, bool))

    def cells(self, box: Box) -> Array:
        nx, ny, _ = self.deck.shape
        i, j, k = (np.arange(box[axis] - 1, box[axis + 1]) for axis in (0, 2, 4))
        return ((k[:, None, None] * ny + j[:, None]) * nx + i).ravel()

    def box_in(self, record: Record, item: int, current: Box) -> Box:
        items = range(item, item + 6)
        given = [0 if record.has_template(n) else record.integer(n, 0) for n in items]
        if max(given) <= 0 and not record.has_template(*items):
            return current
        box = tuple(own if own > 0 else whole for own, whole in zip(given, self.whole, strict=True))
        if not all(box[n] <= box[n + 1] <= self.whole[n + 1] for n in (0, 2, 4)):
            size = " × ".join(map(str, self.deck.shape))
            raise InputError(f"the box {' '.join(map(str, box))} does not fit {size} cells", record.place)
        return box

    def outside_box(self, position: int, keywords: list[Keyword]) -> list[Keyword]:
        """These keywords, made to act on the whole grid when they stand before that position."""
        if (box := self.boxes[position]) == self.whole:
            return keywords
        section = keywords[0].section
        again = Keyword.of("BOX", Record(tuple(map(str, box))), section=section)
        return [Keyword.of("ENDBOX", section=section), *keywords, again]

    def _apply(self, operation: Operation, arrays: dict[str, Array]) -> Array:
        cells, target = self.cells(operation.box), arrays[operation.target]
        if operation.region:
            cells = cells[arrays[operation.region[0]][cells] == operation.region[1]]
        if operation.values:
            values = self._listed(operation, operation.values(len(cells)), len(cells))
            keyword = self.deck.keywords[operation.position]
            defaulted = np.isnan(values) & (not placeholders(keyword))
            target[cells] = np.where(defaulted, target[cells], values)
        else:
            equation = EQUATIONS.get(operation.equation, lambda *_: np.nan)
            source = arrays.get(operation.source, target)
            with np.errstate(all="ignore"):
                target[cells] = equation(target[cells], source[cells], *operation.constants)
        if operation.target in COPIED_DOWN and operation.box[4] == 1 and not operation.source:
            return (
                np.union1d(cells, below)
                if len(below := self._copied_down(operation, target, cells))
                else cells
            )
        return cells

    def _copied_down(self, operation: Operation, values: Array, cells: Array) -> Array:
        """Fills the unset cells beneath these, and returns those that nothing assigns later."""
        if not np.isnan(values).any() or placeholders(self.deck.keywords[operation.position]):
            return cells[:0]
        nx, ny, nz = self.deck.shape
        unset, kept, is_later = np.isnan(values), np.ones(len(values), bool), False
        for other in self.operations:
            if other.target == operation.target and other.assigns and other is not operation:
                (kept if is_later else unset)[self.cells(other.box)] = False
            is_later |= other is operation
        top = cells[(cells < nx * ny) & ~np.isnan(values[cells])]
        below = (top + nx * ny * np.arange(1, nz)[:, None]).ravel()
        below = below[unset[below]]
        values[below] = values[below % (nx * ny)]
        if len(below := below[kept[below]]):
            self.incomplete.add(operation)
        return below

    def _listed(self, operation: Operation, values: Array, size: int) -> Array:
        """Layers that are left out repeat the last one given, or for TOPS lie below it."""
        if len(values) == size:
            return values
        layer = size // (operation.box[5] - operation.box[4] + 1)
        if not 0 < len(values) < size or len(values) % layer:
            raise InputError(
                f"{operation.target} has {len(values):,} values for {size:,} cells", operation.place
            )
        self.incomplete.add(operation)
        rest = np.full(layer, np.nan) if operation.target == "TOPS" else values[-layer:]
        return np.concatenate([values, np.tile(rest, (size - len(values)) // layer)])

    def _operations(self, position: int, keyword: Keyword, box: Box) -> Iterator[Operation]:
        name = keyword.name
        if home_section(name):
            yield Operation(position, name, box, keyword.place, keyword.numbers)
        elif name == "IMPORT":
            for target, values in read_input_arrays(Path(keyword.attachment), keyword).items():
                if home_section(target):
                    yield Operation(position, target, box, keyword.place, _constant(values))
        elif name in BOX_EDITS:
            item = {"OPERATE": 2, "COPYBOX": 8}.get(name, 3)
            templated = False
            for row in keyword.rows():
                items = range(item, item + 6)
                templated = row.has_template(*items) or (templated and not any(map(row.text, items)))
                box = self.box_in(row, item, box)
                operation = _edit(
                    position, name, row if templated else row.changed(item, *map(str, box)), box, None
                )
                yield _unknown(operation) if templated else operation
        elif name in REGION_EDITS:
            options = self.deck.last("GRIDOPTS")
            usual = "M" if options and options.first().integer(2, 0) else "F"
            for row in keyword.rows():
                if row.has_template(2 if name == "OPERATER" else 3):
                    yield _unknown(_edit(position, name, row, self.whole, None))
                    continue
                if name == "OPERATER":
                    region = row.word(7, "OPERNUM"), row.integer(2)
                else:
                    region = REGION_SETS.get(row.word(4, usual)[:1], "MULTNUM"), row.integer(3)
                yield _edit(position, name, row, self.whole, region)


def _unknown(operation: Operation) -> Operation:
    """It changes some of the cells in its box, and only a member's deck says which."""
    return replace(operation, values=None, equation=UNKNOWN, source=operation.target)


def _constant(values: Array) -> Callable[[int], Array]:
    return lambda most: np.asarray(values, float)


def _edit(position: int, name: str, row: Record, box: Box, region: tuple[str, int] | None) -> Operation:
    target, source, equation, constants = row.word(1), "", "", (0.0, 0.0)
    if name in SCALAR_EQUATIONS:
        equation, constants = SCALAR_EQUATIONS[name], (row.number(2), 0.0)
        source = "" if equation == "SET" else target
    elif name in ("COPY", "COPYREG"):
        target, source, equation = row.word(2), target, "COPY"
    elif name in ("OPERATE", "OPERATER"):
        item = 8 if name == "OPERATE" else 3
        equation, source = row.word(item), row.word(item + 1)
        constants = row.number(item + 2, 0.0), row.number(item + 3, 0.0)
    return Operation(position, target, box, row.place, None, equation, source, constants, region, row)
