"""One well, as the records of a schedule change it. The rules are Flow's."""

from dataclasses import dataclass, field

from seismatch.api import Array
from seismatch_adapters.eclipse.syntax import Record
from seismatch_adapters.eclipse.vectors import Vector

Cell = tuple[int, ...]
"""(i, j, k), from 1."""
Command = tuple[str, Record]
"""A keyword's name, and one of its records."""

RATES = ("OPR", "WPR", "GPR", "OIR", "WIR", "GIR")
# Each control, with the items of its status and of its VFP table.
CONTROLS = {"WCONHIST": (2, 7), "WCONINJH": (3, 7), "WCONPROD": (2, 11), "WCONINJE": (3, 9)}
RATE_TARGETS = {("WCONPROD", mode): n for n, mode in enumerate(("ORAT", "WRAT", "GRAT", "LRAT", "RESV"), 4)}
RATE_TARGETS |= {("WCONINJE", "RATE"): 5, ("WCONINJE", "RESV"): 6}
PATH_SLACK = 2  # Columns.
TARGETS = ("WELTARG", "WTMULT")
UNPLACED_CONNECTIONS = ("COMPDATL", "COMPDATM", "COMPTRAJ")
CHANGES = ("WELSPECS", "WELSPECL", "COMPDAT", "COMPLUMP", "WELOPEN", "WEFAC", *CONTROLS, *TARGETS)
CHANGES += UNPLACED_CONNECTIONS


@dataclass
class Connection:
    completion: int
    open: bool = True


@dataclass(frozen=True)
class Bore:
    """What sets the pressure in a well that stands still."""

    cells: tuple[Cell, ...]
    """Those of its open connections, or of all if none is open."""
    reference_depth: float | None
    fluid: str


@dataclass
class Well:
    head: tuple[int, int] | None = None
    """(i, j), from 1. None if a template or a local grid places it."""
    reference_depth: float | None = None
    phase: str = "OIL"
    status: str = "SHUT"
    commands: tuple[Command, ...] = ()
    """Its last control, and the changes of target since."""
    recorded: dict[str, float] = field(default_factory=dict)
    efficiency: float = 1.0
    connections: dict[Cell, Connection] = field(default_factory=dict)
    has_unplaced_connections: bool = False
    """In a local grid, along a trajectory, or where a template says."""
    completions: set[int] = field(default_factory=set)
    """The numbers that COMPLUMP has given."""
    segment_cells: dict[int, list[Cell]] = field(default_factory=dict)
    has_vfp_table: bool = False
    _nodes: dict[int, tuple[int, float]] = field(default_factory=dict)
    """Each segment's branch, and its length along the well."""

    def change(self, name: str, row: Record, active: Array) -> None:
        if name in ("WELSPECS", "WELSPECL"):
            self._define(row, local=name == "WELSPECL")
        elif name in UNPLACED_CONNECTIONS or (name == "COMPDAT" and not self._connect(row, active)):
            self.has_unplaced_connections = True
        elif name == "COMPLUMP" and not row.has_template(*range(2, 7)):
            self._lump(row)
        elif name == "WELOPEN" and not row.has_template(*range(3, 8)):
            self._open(row)
        elif name == "WEFAC":
            self.efficiency = _amount(row, 2) if row.text(2) else 1.0
        elif name in TARGETS:
            self._retarget(name, row)
        elif name in CONTROLS:
            status, table = CONTROLS[name]
            self.commands, self.recorded = ((name, row),), _recorded(name, row)
            self.has_vfp_table |= row.text(table, "0") != "0"
            self._set_status(row.word(status, "OPEN"))

    def divide(self, rows: list[Record]) -> None:
        """Takes the records of WELSEGS that follow the first."""
        incremental = rows[0].word(5) != "ABS"
        self._nodes = {1: (1, rows[0].number(3, 0.0))}
        for row in rows[1:]:
            outlet, numbers = row.integer(4), range(row.integer(1), row.integer(2) + 1)
            start = self._nodes.get(outlet, (1, 0.0))[1]
            each = row.number(5) if incremental else (row.number(5) - start) / max(len(numbers), 1)
            self._nodes |= {n: (row.integer(3), start + each * count) for count, n in enumerate(numbers, 1)}

    def attach(self, rows: list[Record]) -> None:
        """Takes those of COMPSEGS. By default a connection goes to the nearest segment of its branch."""
        for row in (row for row in rows if not row.has_template(1, 2, 3, 4, 11)):
            middle = (row.number(5, 0.0) + row.number(6, 0.0)) / 2
            gaps = {
                n: abs(at - middle) for n, (branch, at) in self._nodes.items() if branch == row.integer(4)
            }
            segment = row.integer(11, 0) or min(gaps, key=gaps.__getitem__, default=0)
            self.segment_cells.setdefault(segment, []).append(tuple(row.integer(item) for item in (1, 2, 3)))

    def end_step(self) -> None:
        """A well whose connections are all shut is shut itself, and stays so when they open again."""
        closed = self.connections and not any(each.open for each in self.connections.values())
        if closed and not self.has_unplaced_connections:
            self.status = "SHUT"

    @property
    def idle(self) -> bool:
        """Whether its records, or its only target, give it no rate."""
        if self.recorded:
            return not any(self.recorded.get(rate) for rate in RATES)
        if len(self.commands) != 1:
            return False
        name, row = self.commands[0]
        item = RATE_TARGETS.get((name, row.word(CONTROLS[name][0] + 1)))
        return bool(item and row.text(item) and _amount(row, item) == 0)

    @property
    def bore(self) -> Bore:
        """It holds the phase that the well injects, or else its preferred one."""
        injects = self.commands and "INJ" in self.commands[0][0]
        cells = tuple(cell for cell, each in self.connections.items() if each.open) or tuple(self.connections)
        return Bore(cells, self.reference_depth, self.commands[0][1].word(2) if injects else self.phase)

    def has_place(self, vector: Vector) -> bool:
        """Whether it has the connection, segment or completion that the vector names, if it names one."""
        if vector.kind == "S":
            return vector.index in self._nodes
        if self.has_unplaced_connections:
            return True
        if vector.cell:
            return vector.cell in self.connections
        return not vector.index or vector.index in self.completions or bool(self.cells_of(vector.index))

    def may_pass(self, cell: Cell) -> bool:
        """Whether the cell may be on its path, which can move a column for each layer from a connection."""
        known = [*self.connections, *([(*self.head, 1)] if self.head else [])]
        if self.has_unplaced_connections or not known:
            return True
        columns = min(max(abs(i - cell[0]), abs(j - cell[1])) for i, j, _ in known)
        return columns <= PATH_SLACK + min(abs(k - cell[2]) for *_, k in self.connections or known)

    def cells_of(self, completion: int) -> list[Cell]:
        return [cell for cell, each in self.connections.items() if each.completion == completion]

    def _set_status(self, status: str) -> None:
        if status != "OPEN" or self.connections or self.has_unplaced_connections:
            self.status = status

    def _define(self, row: Record, local: bool) -> None:
        if local or row.has_template(3, 4):
            self.head = None
        elif row.text(3) and row.text(4):
            self.head = row.integer(3), row.integer(4)
        depth = row.number(5 + local, -1.0)
        self.reference_depth = depth if depth >= 0 else self.reference_depth
        self.phase = row.word(6 + local, self.phase)

    def _connect(self, row: Record, active: Array) -> bool:
        """False if the record does not say in which cells."""
        if row.has_template(2, 3, 4, 5):
            return False
        i, j = (row.integer(item, 0) or own for item, own in zip((2, 3), self.head or (0, 0), strict=True))
        for k in range(max(row.integer(4), 1), min(row.integer(5), len(active)) + 1):
            if active[k - 1, j - 1 : j, i - 1 : i].any():
                connection = self.connections.setdefault((i, j, k), Connection(len(self.connections) + 1))
                connection.open = row.word(6, "OPEN") != "SHUT"
        return i > 0 and j > 0

    def _lump(self, row: Record) -> None:
        i, j, top, bottom = (row.integer(item, 0) for item in (2, 3, 4, 5))
        self.completions.add(row.integer(6))
        for cell, connection in self.connections.items():
            if i in (0, cell[0]) and j in (0, cell[1]) and top <= cell[2] <= (bottom or cell[2]):
                connection.completion = row.integer(6)

    def _open(self, row: Record) -> None:
        status, wanted = row.word(2, "OPEN"), [row.integer(item, -1) for item in range(3, 8)]
        if max(wanted) < 0:
            self._set_status(status)
            return
        first, last = wanted[3:]
        for cell, connection in self.connections.items():
            inside = all(index <= 0 or index == own for index, own in zip(wanted, cell, strict=False))
            if inside and first <= connection.completion and (last <= 0 or connection.completion <= last):
                connection.open = status not in ("SHUT", "STOP")

    def _retarget(self, name: str, row: Record) -> None:
        if not self.commands:
            return
        self.commands += ((name, row),)
        rate = row.word(2)[:1] + ("IR" if "INJ" in self.commands[0][0] else "PR")
        if row.word(2) in ("ORAT", "WRAT", "GRAT") and rate in self.recorded:
            value = _amount(row, 3) * (self.recorded[rate] if name == "WTMULT" else 1.0)
            self.recorded = self.recorded | {rate: value}


def _amount(row: Record, item: int) -> float:
    """NaN for a user-defined quantity, which only the simulator knows."""
    return float("nan") if row.word(item)[1:2] == "U" else row.number(item, 0.0)


def _recorded(name: str, row: Record) -> dict[str, float]:
    if name == "WCONHIST":
        items = {"OPR": 4, "WPR": 5, "GPR": 6, "THP": 9, "BHP": 10}
    elif name == "WCONINJH":
        items = {row.word(2)[:1] + "IR": 4, "BHP": 5, "THP": 6}
    else:
        return {}
    return {quantity: _amount(row, item) for quantity, item in items.items()}
