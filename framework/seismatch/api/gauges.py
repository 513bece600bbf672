"""Pressures that are measured at a depth within a cell, as by an RFT."""

import re
from dataclasses import dataclass

KEY = re.compile(r"RFT:([^:]+):(\d{1,9}),(\d{1,9}),(\d{1,9})@(-?\d{1,9}(?:\.\d+)?)", re.IGNORECASE)


@dataclass(frozen=True)
class Gauge:
    """The series `RFT:WELL:i,j,k@DEPTH`: the cell's pressure, plus the fluid's weight down to that depth."""

    well: str
    cell: tuple[int, ...]
    """(i, j, k), from 1."""
    depth: float
    """In the model's unit of length."""

    @classmethod
    def parse(cls, key: str) -> "Gauge | None":
        """None for a key of another form."""
        found = KEY.fullmatch(key)
        return found and cls(found[1], tuple(map(int, found.group(2, 3, 4))), float(found[5]))

    @property
    def key(self) -> str:
        """With the depth to three decimals."""
        depth = f"{self.depth:.3f}".rstrip("0").removesuffix(".")
        return f"RFT:{self.well}:{','.join(map(str, self.cell))}@{depth}"
